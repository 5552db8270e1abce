# The user u2 waits only for a cap on jobs. Hadoop divides the queue with that user, and leaves most of it idle.
keys:
  root.queues: default
  root.default.capacity: 100
  root.default.minimum-user-limit-percent: 25
  root.default.maximum-am-resource-percent: 1
  root.default.max-parallel-apps: 2
nodes: [{count: 1, size: {memory: 20480, cores: 20}}]
jobs:
  - {name: small, user: u2, master: {memory: 1024, cores: 1}, count: 1}
  - {name: large, master: {memory: 1024, cores: 1}, count: 20}
  - {name: held, user: u2, master: {memory: 1024, cores: 1}, count: 20}
hadoop: {small: root.default / master / 1 running, large: root.default / master / 5 running, held: root.default}
allot: {small: root.default / master / 1 running, large: root.default / master / 17 running, held: root.default}
