# One pod that needs 8 H100s, which the queue research is guaranteed.
apiVersion: v1
kind: Namespace
metadata: {name: research}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train, namespace: research}
spec:
  completions: 1
  parallelism: 1
  template:
    spec:
      schedulerName: allot
      restartPolicy: Never
      nodeSelector: {nvidia.com/gpu.product: H100}
      containers:
        - {name: main, image: busybox, command: [sleep, 1h], resources: {limits: {nvidia.com/gpu: 8}}}
