# A RayJob's cluster as KubeRay makes it for YuniKorn. The head's autoscaler container makes it larger than its task
# group declares, and one group has no members. The submitter comes only once the cluster is up, so a placeholder
# reserves its resources.
apiVersion: v1
kind: Pod
metadata:
  name: tune-head
  labels: {applicationId: tune, ray.io/cluster: tune, ray.io/node-type: head, ray.io/group: headgroup}
  annotations:
    yunikorn.apache.org/task-group-name: headgroup
    yunikorn.apache.org/task-groups: |
      [{"name": "headgroup", "minMember": 1, "minResource": {"cpu": "2", "memory": "4Gi"}},
       {"name": "workers", "minMember": 2, "minResource": {"cpu": "4", "memory": "8Gi"}},
       {"name": "gpu-workers", "minMember": 0, "minResource": {"cpu": "8", "nvidia.com/gpu": "1"}},
       {"name": "submittergroup", "minMember": 1, "minResource": {"cpu": "500m", "memory": "200Mi"}}]
spec:
  schedulerName: yunikorn
  restartPolicy: Never
  containers:
    - {name: ray-head, image: busybox, command: [sleep, "600"], resources: {requests: {cpu: 2, memory: 4Gi}}}
    - {name: autoscaler, image: busybox, resources: {requests: {cpu: 500m, memory: 512Mi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: tune-worker-1
  labels: {applicationId: tune, ray.io/cluster: tune, ray.io/node-type: worker, ray.io/group: workers}
  annotations:
    yunikorn.apache.org/task-group-name: workers
    yunikorn.apache.org/task-groups: |
      [{"name": "headgroup", "minMember": 1, "minResource": {"cpu": "2", "memory": "4Gi"}},
       {"name": "workers", "minMember": 2, "minResource": {"cpu": "4", "memory": "8Gi"}},
       {"name": "gpu-workers", "minMember": 0, "minResource": {"cpu": "8", "nvidia.com/gpu": "1"}},
       {"name": "submittergroup", "minMember": 1, "minResource": {"cpu": "500m", "memory": "200Mi"}}]
spec:
  schedulerName: yunikorn
  restartPolicy: Never
  containers:
    - {name: ray-worker, image: busybox, command: [sleep, "600"], resources: {requests: {cpu: 4, memory: 8Gi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: tune-worker-2
  labels: {applicationId: tune, ray.io/cluster: tune, ray.io/node-type: worker, ray.io/group: workers}
  annotations:
    yunikorn.apache.org/task-group-name: workers
    yunikorn.apache.org/task-groups: |
      [{"name": "headgroup", "minMember": 1, "minResource": {"cpu": "2", "memory": "4Gi"}},
       {"name": "workers", "minMember": 2, "minResource": {"cpu": "4", "memory": "8Gi"}},
       {"name": "gpu-workers", "minMember": 0, "minResource": {"cpu": "8", "nvidia.com/gpu": "1"}},
       {"name": "submittergroup", "minMember": 1, "minResource": {"cpu": "500m", "memory": "200Mi"}}]
spec:
  schedulerName: yunikorn
  restartPolicy: Never
  containers:
    - {name: ray-worker, image: busybox, command: [sleep, "600"], resources: {requests: {cpu: 4, memory: 8Gi}}}
