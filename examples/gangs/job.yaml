# Four pods that start together in one zone, or not at all. If they cannot within ten minutes, they fail.
apiVersion: batch/v1
kind: Job
metadata:
  name: solver
  annotations:
    allot.dev/gang-minimum: "4"
    allot.dev/gang-within: zone
    allot.dev/gang-timeout: 10m
    allot.dev/gang-timeout-style: hard
spec:
  completions: 4
  parallelism: 4
  completionMode: Indexed
  template:
    spec:
      schedulerName: allot
      restartPolicy: Never
      # A declared run time lets the gang use resources that are reserved for a later start.
      activeDeadlineSeconds: 300
      containers:
        - name: main
          image: busybox
          command: [sleep, "60"]
          resources:
            requests: {cpu: 4, memory: 8Gi}
