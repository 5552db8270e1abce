# In a label, Hadoop gives the masters their part of the guarantee. allot takes what the queue could use, as in other nodes.
keys:
  root.queues: a,b
  root.a.capacity: 50
  root.a.accessible-node-labels.big.capacity: 25
  root.b.capacity: 50
  root.b.accessible-node-labels.big.capacity: 75
settings: {yarn.node-labels.enabled: true}
nodes: [{count: 1, size: {memory: 8192, cores: 8}}, {count: 1, size: {memory: 40960, cores: 40}, label: big}]
jobs:
  - {name: first, queue: a, label: big, master: {memory: 1024, cores: 1}, count: 3}
  - {name: second, queue: a, user: u2, label: big, master: {memory: 1024, cores: 1}, count: 3}
hadoop: {first: root.a / master / 3 running, second: root.a}
allot: {first: root.a / master / 3 running, second: root.a / master / 3 running}
