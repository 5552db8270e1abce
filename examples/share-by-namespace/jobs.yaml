# A Job in each of three namespaces. No pod names a queue.
apiVersion: v1
kind: Namespace
metadata: {name: analytics}
---
apiVersion: v1
kind: Namespace
metadata: {name: ml}
---
apiVersion: v1
kind: Namespace
metadata: {name: web}
---
apiVersion: batch/v1
kind: Job
metadata: {name: etl, namespace: analytics}
spec:
  completions: 4
  parallelism: 4
  template:
    spec:
      schedulerName: allot
      restartPolicy: Never
      containers:
        - {name: main, image: busybox, command: [sleep, 1h], resources: {requests: {cpu: 4}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train, namespace: ml}
spec:
  completions: 4
  parallelism: 4
  template:
    spec:
      schedulerName: allot
      restartPolicy: Never
      containers:
        - {name: main, image: busybox, command: [sleep, 1h], resources: {requests: {cpu: 4}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: builds, namespace: web}
spec:
  completions: 4
  parallelism: 4
  template:
    spec:
      schedulerName: allot
      restartPolicy: Never
      containers:
        - {name: main, image: busybox, command: [sleep, 1h], resources: {requests: {cpu: 4}}}
