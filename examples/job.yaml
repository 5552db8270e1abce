# Six pods of 2 CPUs in the sandbox's queue root.trial, whose maximum is 4 CPUs. They run two at a time.
apiVersion: batch/v1
kind: Job
metadata:
  name: trial
spec:
  completions: 6
  parallelism: 6
  template:
    metadata:
      labels:
        allot.dev/queue: root.trial
    spec:
      schedulerName: allot
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "3"]
          resources:
            requests: {cpu: 2, memory: 1Gi}
