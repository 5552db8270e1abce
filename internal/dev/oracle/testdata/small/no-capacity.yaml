# Hadoop gives each queue its capacity's part of 10,000 applications, so a queue with no capacity takes none.
keys:
  root.queues: default,spare
  root.default.capacity: 100
  root.spare.capacity: 0
nodes: [{count: 1, size: {memory: 8192, cores: 8}}]
jobs: [{name: job, queue: spare, master: {memory: 1024, cores: 1}, count: 2}]
hadoop: {job: no queue}
allot: {job: root.spare / master / 2 running}
