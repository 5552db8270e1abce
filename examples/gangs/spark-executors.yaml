# The executors of spark-driver.yaml. Each replaces a placeholder.
apiVersion: v1
kind: Pod
metadata:
  name: pi-exec-1
  labels: {spark-app-selector: spark-7c1e, spark-role: executor}
  annotations: {yunikorn.apache.org/task-group-name: spark-executor}
spec:
  schedulerName: yunikorn
  restartPolicy: Never
  containers:
    - {name: spark-kubernetes-executor, image: busybox, command: [sleep, "300"], resources: {requests: {cpu: 2, memory: 4505Mi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: pi-exec-2
  labels: {spark-app-selector: spark-7c1e, spark-role: executor}
  annotations: {yunikorn.apache.org/task-group-name: spark-executor}
spec:
  schedulerName: yunikorn
  restartPolicy: Never
  containers:
    - {name: spark-kubernetes-executor, image: busybox, command: [sleep, "300"], resources: {requests: {cpu: 2, memory: 4505Mi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: pi-exec-3
  labels: {spark-app-selector: spark-7c1e, spark-role: executor}
  annotations: {yunikorn.apache.org/task-group-name: spark-executor}
spec:
  schedulerName: yunikorn
  restartPolicy: Never
  containers:
    - {name: spark-kubernetes-executor, image: busybox, command: [sleep, "300"], resources: {requests: {cpu: 2, memory: 4505Mi}}}
