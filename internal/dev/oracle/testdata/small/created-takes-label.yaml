# A created queue has no weight for the label. Hadoop gives it one, and so halves what root.a is guaranteed there.
keys:
  root.queues: a
  root.auto-queue-creation-v2.enabled: true
  root.a.capacity: 1w
  root.a.accessible-node-labels: big
  root.a.accessible-node-labels.big.capacity: 1w
settings: {yarn.node-labels.enabled: true}
nodes: [{count: 1, size: {memory: 8192, cores: 8}}, {count: 1, size: {memory: 8192, cores: 8}, label: big}]
jobs:
  - {name: creator, queue: root.new, master: {memory: 1024, cores: 1}, count: 1}
  - {name: labelled, queue: a, label: big, master: {memory: 1024, cores: 1}, count: 10}
hadoop: {creator: root.new / master / 1 running, labelled: root.a / master / 4 running}
allot: {creator: root.new / master / 1 running, labelled: root.a / master / 7 running}
