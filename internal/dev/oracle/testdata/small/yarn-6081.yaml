# YARN-6081. Only one queue has jobs, and one of them waits for a whole node. Hadoop used to count that container both
# as reserved and as pending, and so preempted the queue for itself. That is fixed.
keys:
  root.queues: a,b,c
  root.a.capacity: 40
  root.a.user-limit-factor: 3
  root.a.ordering-policy: fair
  root.b.capacity: 40
  root.c.capacity: 20
  maximum-am-resource-percent: 1
settings:
  yarn.resourcemanager.scheduler.monitor.enable: true
  yarn.scheduler.maximum-allocation-mb: 51200
nodes: [{count: 2, size: {memory: 51200, cores: 50}}]
jobs:
  - {name: one, queue: a, count: 40, size: {memory: 5120, cores: 1}, duration: 17}
  - {name: two, queue: a, count: 40, size: {memory: 5120, cores: 1}, duration: 23}
  - {name: three, queue: a, count: 40, size: {memory: 5120, cores: 1}, duration: 31}
  - {name: large, queue: a, count: 1, size: {memory: 51200, cores: 1}, at: 6}
looks: [0, 5, 600]
hadoop: {one: root.a, two: root.a, three: root.a, large: root.a / 1 running}
allot: {one: root.a, two: root.a, three: root.a, large: root.a / 1 running}
