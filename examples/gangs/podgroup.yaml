# Kubernetes's own PodGroup, as of 1.37: two pods that start together in one zone, and are only preempted together.
apiVersion: scheduling.k8s.io/v1beta1
kind: PodGroup
metadata:
  name: mesh
spec:
  schedulingPolicy:
    gang: {minCount: 2}
  schedulingConstraints:
    topology: [{key: topology.kubernetes.io/zone}]
  disruptionMode: {all: {}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: mesh
spec:
  completions: 2
  parallelism: 2
  template:
    spec:
      schedulerName: allot
      schedulingGroup: {podGroupName: mesh}
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "60"]
          resources:
            requests: {cpu: 1, memory: 1Gi}
