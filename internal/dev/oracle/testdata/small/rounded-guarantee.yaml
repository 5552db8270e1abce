# root.a is guaranteed a third of a container. Hadoop ranks it as if that were a whole one, and so lends it more.
keys:
  user-limit-factor: -1
  root.a.capacity: 1
  root.b.capacity: 4
  root.queues: a,b,idle
  root.idle.capacity: 95
nodes: [{count: 1, size: {memory: 32768, cores: 32}}]
jobs:
  - {name: first, queue: a, master: {memory: 1024, cores: 1}, count: 32}
  - {name: second, queue: b, master: {memory: 1024, cores: 1}, count: 32}
hadoop: {first: root.a / master / 13 running, second: root.b / master / 17 running}
allot: {first: root.a / master / 6 running, second: root.b / master / 24 running}
