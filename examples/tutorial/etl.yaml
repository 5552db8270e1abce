# Eight pods of 8 CPUs, which is twice the guarantee of the queue analytics.
apiVersion: batch/v1
kind: Job
metadata:
  name: etl
  namespace: analytics
spec:
  completions: 8
  parallelism: 8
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
