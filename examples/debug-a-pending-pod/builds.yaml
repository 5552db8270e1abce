# Twenty pods of 2 CPUs for the sandbox's queue root.ci, whose maximum of 24 CPUs admits twelve.
apiVersion: v1
kind: Namespace
metadata: {name: ci}
---
apiVersion: batch/v1
kind: Job
metadata: {name: builds, namespace: ci}
spec:
  completions: 20
  parallelism: 20
  template:
    metadata:
      annotations: {allot.dev/run-time: 1h}
    spec:
      schedulerName: allot
      restartPolicy: Never
      containers:
        - {name: main, image: busybox, command: [sleep, 1h], resources: {requests: {cpu: 2}}}
