# The mapping gives g1.u1, and no queue is called g1. Hadoop passes on, and allot creates both below root.
keys:
  root.queues: default
  root.default.capacity: 1w
  root.auto-queue-creation-v2.enabled: true
  queue-mappings: u:%user:%primary_group.%user
nodes: [{count: 1, size: {memory: 8192, cores: 8}}]
jobs: [{name: job, master: {memory: 1024, cores: 1}, count: 2}]
hadoop: {job: root.default / master / 2 running}
allot: {job: root.g1.u1 / master / 2 running}
