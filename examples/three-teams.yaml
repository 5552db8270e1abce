# An hour of three teams on six nodes, one of which fails. docs/reference/scenarios.md explains each key.
queues: queues.yaml
until: 1h
nodes:
  - {name: node, count: 4, resources: {cpu: 16, memory: 64Gi}}
  - name: gpu
    count: 2
    resources: {cpu: 32, memory: 256Gi, nvidia.com/gpu: 8}
    taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
jobs:
  - name: nightly-etl
    queue: root.analytics.etl
    tasks:
      - {name: driver, driver: true, resources: {cpu: 2, memory: 4Gi}}
      - {name: executor, count: 80, duration: 4m, resources: {cpu: 4, memory: 16Gi}}
  - name: query
    queue: root.analytics.adhoc
    at: 10m
    tasks:
      - {name: worker, count: 12, duration: 90s, resources: {cpu: 2, memory: 8Gi}}
  - name: train
    queue: root.research
    at: 5m
    gang: true
    tasks:
      - name: worker
        count: 2
        duration: 40m
        resources: {cpu: 16, memory: 128Gi, nvidia.com/gpu: 8}
        tolerations: [{key: nvidia.com/gpu, operator: Exists}]
  - csv: builds.csv
    queue: root.ci
    columns: {name: build, at: submitted, duration: seconds, count: shards, resources: {cpu: cores}}
    resources: {memory: 2Gi}
events:
  - {at: 20m, remove: node-3}
expect:
  - {job: nightly-etl, task: executor, finished: 80}
  - {job: train, finished: 2, evicted: 0}
  - {queue: root.ci, running: [1, 12]}
