# For "allot-sandbox --dra-nodes 2 --no-demo". The queue root.training has a maximum of 8 GPUs, and these pods ask for
# 10.
# Each "trainer" claims two H100s, or else two A100s. Each "notebook" claims a quarter of a GPU.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: two-gpus
spec:
  spec:
    devices:
      requests:
        - name: gpus
          firstAvailable:
            - name: h100
              deviceClassName: gpu.nvidia.com
              count: 2
              selectors:
                - cel: {expression: 'device.attributes["gpu.nvidia.com"].productName == "H100"'}
            - name: a100
              deviceClassName: gpu.nvidia.com
              count: 2
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: quarter-gpu
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: gpu.nvidia.com
            capacity:
              requests: {memory: 20Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: trainer
spec:
  completions: 4
  parallelism: 4
  template:
    metadata:
      labels:
        allot.dev/queue: root.training
    spec:
      schedulerName: allot
      restartPolicy: Never
      resourceClaims:
        - {name: gpus, resourceClaimTemplateName: two-gpus}
      containers:
        - name: main
          image: busybox
          command: [sleep, "60"]
          resources:
            requests: {cpu: 2}
            claims: [{name: gpus}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: notebook
spec:
  completions: 8
  parallelism: 8
  template:
    metadata:
      labels:
        allot.dev/queue: root.training
    spec:
      schedulerName: allot
      restartPolicy: Never
      resourceClaims:
        - {name: gpu, resourceClaimTemplateName: quarter-gpu}
      containers:
        - name: main
          image: busybox
          command: [sleep, "60"]
          resources:
            requests: {cpu: 1}
            claims: [{name: gpu}]
