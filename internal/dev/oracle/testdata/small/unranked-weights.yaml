# Outside legacy mode, Hadoop serves a queue that has a weight as one without a capacity. So 1 and 3 get the same.
keys:
  legacy-queue-mode.enabled: false
  user-limit-factor: -1
  root.queues: a,b
  root.a.capacity: 1w
  root.a.maximum-applications: 10
  root.b.capacity: 3w
  root.b.maximum-applications: 10
nodes: [{count: 1, size: {memory: 16384, cores: 16}}]
jobs:
  - {name: light, queue: a, master: {memory: 1024, cores: 1}, count: 20}
  - {name: heavy, queue: b, master: {memory: 1024, cores: 1}, count: 20}
hadoop: {light: root.a / master / 7 running, heavy: root.b / master / 7 running}
allot: {light: root.a / master / 3 running, heavy: root.b / master / 11 running}
