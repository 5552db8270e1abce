# Two leaves are called x. With preemption within queues on, each round of Hadoop's monitor ends in an exception.
keys:
  user-limit-factor: -1
  root.queues: a,b
  root.a.capacity: 50
  root.a.queues: x
  root.a.x.capacity: 100
  root.b.capacity: 50
  root.b.queues: x
  root.b.x.capacity: 100
settings:
  yarn.resourcemanager.scheduler.monitor.enable: true
  yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled: true
nodes: [{count: 1, size: {memory: 16384, cores: 16}}]
jobs:
  - {name: early, queue: root.a.x, master: {memory: 1024, cores: 1}, count: 16}
  - {name: late, queue: root.b.x, master: {memory: 1024, cores: 1}, count: 16, at: 10}
looks: [0, 5, 600]
hadoop: {early: root.a.x / master / 15 running, late: root.b.x}
allot: {early: root.a.x / master / 7 running / 8 killed, late: root.b.x / master / 7 running}
