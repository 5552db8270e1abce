# Two pods of 8 CPUs, which is within the guarantee of the queue research.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: research
spec:
  completions: 2
  parallelism: 2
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
        - name: main
          image: busybox
          command: [sleep, 2h]
          resources:
            requests: {cpu: 8}
