# The user may have one master. Hadoop admits the job that it hears of first, and allot the more urgent of those that wait.
keys:
  root.queues: a,b
  root.a.capacity: 50
  root.b.capacity: 50
settings: {yarn.cluster.max-application-priority: 5}
nodes: [{count: 1, size: {memory: 20480, cores: 20}}]
jobs:
  - {name: first, queue: a, master: {memory: 1024, cores: 1}, count: 4}
  - {name: urgent, queue: a, priority: 5, master: {memory: 1024, cores: 1}, count: 4}
hadoop: {first: root.a / master / 4 running, urgent: root.a}
allot: {first: root.a, urgent: root.a / master / 4 running}
