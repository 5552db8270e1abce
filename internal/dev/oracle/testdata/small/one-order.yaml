# Hadoop orders the queues anew for each label. allot ranks root.a by its first job, which is far above its guarantee in the
# plain nodes. So while that job still starts tasks, root.b has the label's nodes to itself.
keys:
  user-limit-factor: -1
  maximum-am-resource-percent: 1
  root.queues: a,b
  root.a.capacity: 10
  root.a.accessible-node-labels.big.capacity: 50
  root.b.capacity: 90
  root.b.accessible-node-labels.big.capacity: 50
settings: {yarn.node-labels.enabled: true}
nodes: [{count: 1, size: {memory: 20480, cores: 20}}, {count: 1, size: {memory: 20480, cores: 20}, label: big}]
jobs:
  - {name: plain, queue: a, master: {memory: 1024, cores: 1}, count: 20}
  - {name: labelled, queue: a, label: big, master: {memory: 1024, cores: 1}, count: 20}
  - {name: other, queue: b, label: big, master: {memory: 1024, cores: 1}, count: 20}
hadoop: {plain: root.a / master / 19 running, labelled: root.a / master / 9 running, other: root.b / master / 9 running}
allot: {plain: root.a / master / 19 running, labelled: root.a / master, other: root.b / master / 18 running}
