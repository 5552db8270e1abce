# A driver as the Spark operator makes it with "batchScheduler: yunikorn". It starts once its three executors
# fit too, and placeholder pods show their nodes. Then apply spark-executors.yaml, as a real driver would.
apiVersion: v1
kind: Pod
metadata:
  name: pi-driver
  labels:
    spark-app-selector: spark-7c1e
    spark-role: driver
    sparkoperator.k8s.io/app-name: pi
  annotations:
    yunikorn.apache.org/task-group-name: spark-driver
    yunikorn.apache.org/task-groups: |
      [{"name": "spark-driver", "minMember": 1, "minResource": {"cpu": "1", "memory": "1408Mi"}},
       {"name": "spark-executor", "minMember": 3, "minResource": {"cpu": "2", "memory": "4505Mi"}}]
spec:
  schedulerName: yunikorn
  restartPolicy: Never
  containers:
    - name: spark-kubernetes-driver
      image: busybox
      command: [sleep, "600"]
      resources:
        requests: {cpu: 1, memory: 1408Mi}
