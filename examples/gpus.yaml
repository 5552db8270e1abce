# A move, and then a gang with a topology, on eight nodes of 8 GPUs in two blocks of two racks.
queues: gpu-queues.yaml
until: 30m
nodes:
  - {name: a1, count: 2, resources: {cpu: 64, nvidia.com/gpu: 8}, labels: {block: a, rack: a1}}
  - {name: a2, count: 2, resources: {cpu: 64, nvidia.com/gpu: 8}, labels: {block: a, rack: a2}}
  - {name: b1, count: 2, resources: {cpu: 64, nvidia.com/gpu: 8}, labels: {block: b, rack: b1}}
  - {name: b2, count: 2, resources: {cpu: 64, nvidia.com/gpu: 8}, labels: {block: b, rack: b2}}
jobs:
  # These two pods are within their queue's guarantee, and one runs in each block.
  - {name: chat, queue: root.serving, tasks: [{startOn: a1-0, resources: {cpu: 4, nvidia.com/gpu: 2}}]}
  - {name: search, queue: root.serving, tasks: [{startOn: b2-1, resources: {cpu: 4, nvidia.com/gpu: 2}}]}
  # This gang needs a whole block, with each pair of its workers in one rack. So allot moves one of the two pods above
  # into the other's block.
  - name: train
    queue: root.training
    at: 5m
    gang: true
    together: block
    tasks:
      - {name: worker, count: 4, resources: {cpu: 32, nvidia.com/gpu: 8}, parts: {size: 2, together: rack}}
expect:
  - {job: train, running: 4}
  - {queue: root.serving, running: 2, evicted: 1}
