# A TrainJob as Kubeflow Trainer makes it with "podGroupPolicy: {coscheduling: {}}": a PodGroup, and the Job of its
# JobSet.
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata:
  name: bert
spec:
  minMember: 2
  minResources: {cpu: "16", nvidia.com/gpu: "8"}
  scheduleTimeoutSeconds: 60 # has no effect, as an event on the group says
---
apiVersion: batch/v1
kind: Job
metadata:
  name: bert-node-0
spec:
  completions: 2
  parallelism: 2
  completionMode: Indexed
  template:
    metadata:
      labels:
        jobset.sigs.k8s.io/jobset-name: bert
        jobset.sigs.k8s.io/replicatedjob-name: node
        scheduling.x-k8s.io/pod-group: bert
    spec:
      schedulerName: allot
      restartPolicy: Never
      containers:
        - name: node
          image: busybox
          command: [sleep, "60"]
          resources:
            limits: {cpu: 8, nvidia.com/gpu: 4}
