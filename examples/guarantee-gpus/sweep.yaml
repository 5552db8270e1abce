# Four pods of 4 GPUs of any model. The maximum of the queue students admits three.
apiVersion: v1
kind: Namespace
metadata: {name: students}
---
apiVersion: batch/v1
kind: Job
metadata: {name: sweep, namespace: students}
spec:
  completions: 4
  parallelism: 4
  # A preemption does not count as a failure of the Job.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
  template:
    spec:
      schedulerName: allot
      restartPolicy: Never
      containers:
        - {name: main, image: busybox, command: [sleep, 1h], resources: {limits: {nvidia.com/gpu: 4}}}
