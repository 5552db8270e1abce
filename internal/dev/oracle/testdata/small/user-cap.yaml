# Each user's cap is half the guarantee, or four containers. Hadoop stops only a user who is above it already.
keys:
  root.queues: a,b
  root.a.capacity: 25
  root.a.user-limit-factor: 0.5
  root.a.maximum-am-resource-percent: 1
  root.b.capacity: 75
nodes: [{count: 1, size: {memory: 32768, cores: 32}}]
jobs:
  - {name: first, queue: a, master: {memory: 1024, cores: 1}, count: 10}
  - {name: second, queue: a, user: u2, master: {memory: 1024, cores: 1}, count: 10}
hadoop: {first: root.a / master / 4 running, second: root.a / master / 4 running}
allot: {first: root.a / master / 3 running, second: root.a / master / 3 running}
