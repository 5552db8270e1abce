# The proposed policy serves research sooner, and caps analytics and web, so its run ends later.
queues: present/queues.yaml
nodes:
  - name: n
    count: 2
    resources: {cpu: 8, memory: 64Gi, nvidia.com/gpu: 4, google.com/tpu: 4, example.com/fpga: 1}
jobs:
  - {name: etl, queue: analytics, at: 10m, tasks: [{count: 14, duration: 1h, resources: {cpu: 1, memory: 2Gi}}]}
  - {name: site, queue: web, at: 10m, tasks: [{count: 3, resources: {cpu: 250m, memory: 100Mi}}]}
  - {name: notebook, at: 15m, tasks: [{duration: 20m, resources: {cpu: 1}}]}
  - name: train
    queue: research
    at: 20m
    tasks:
      - count: 2
        duration: 30m
        resources: {cpu: 4, memory: 8Gi, nvidia.com/gpu: 2, google.com/tpu: 1, example.com/fpga: 1}
  - {name: huge, queue: research, at: 30m, tasks: [{duration: 20m, resources: {cpu: 100}}]}
expect:
  - {job: site, running: 3}
