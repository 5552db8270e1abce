# Four pods in one zone. The indexes 0 and 1 share a node, and so do 2 and 3.
apiVersion: batch/v1
kind: Job
metadata:
  name: pairs
  annotations:
    allot.dev/gang-minimum: "4"
    allot.dev/gang-within: zone
    allot.dev/gang-part-size: "2"
    allot.dev/gang-part-within: node
spec:
  completions: 4
  parallelism: 4
  completionMode: Indexed
  template:
    spec:
      schedulerName: allot
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "60"]
          resources:
            requests: {cpu: 1, memory: 1Gi}
