# The capacity is a percentage and the maximum an amount. Hadoop passes over the maximum without a word.
keys:
  root.queues: a,b
  root.a.capacity: 25
  root.a.maximum-capacity: "[memory=8192,vcores=8]"
  root.a.user-limit-factor: -1
  root.b.capacity: 75
nodes: [{count: 1, size: {memory: 16384, cores: 16}}]
jobs: [{name: job, queue: a, master: {memory: 1024, cores: 1}, count: 20}]
hadoop: {job: root.a / master / 15 running}
allot: {job: root.a / master / 7 running}
