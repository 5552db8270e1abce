# The job asks for a label that its queue may not use. Hadoop refuses it, and in allot it waits in its queue.
keys:
  root.queues: default,special
  root.default.capacity: 50
  root.default.accessible-node-labels: " "
  root.special.capacity: 50
  root.special.accessible-node-labels: big
  root.special.accessible-node-labels.big.capacity: 100
settings: {yarn.node-labels.enabled: true}
nodes: [{count: 1, size: {memory: 8192, cores: 8}}, {count: 1, size: {memory: 8192, cores: 8}, label: big}]
jobs: [{name: job, queue: default, label: big, master: {memory: 1024, cores: 1}, count: 2}]
hadoop: {job: no queue}
allot: {job: root.default}
