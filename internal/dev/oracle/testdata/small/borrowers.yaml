# Both queues borrow the label's idle nodes. Hadoop lends first to a queue that may use the label, and allot to each in turn.
keys:
  user-limit-factor: -1
  root.queues: a,b
  root.a.capacity: 50
  root.a.accessible-node-labels.big.capacity: 100
  root.b.capacity: 50
  root.b.accessible-node-labels: " "
settings: {yarn.node-labels.enabled: true}
nodes: [{count: 1, size: {memory: 8192, cores: 8}}, {count: 1, size: {memory: 8192, cores: 8}, label: big, lent: true}]
jobs:
  - {name: first, queue: a, master: {memory: 1024, cores: 1}, count: 20}
  - {name: second, queue: b, master: {memory: 1024, cores: 1}, count: 20}
hadoop: {first: root.a / master / 11 running, second: root.b / master / 3 running}
allot: {first: root.a / master / 7 running, second: root.b / master / 7 running}
