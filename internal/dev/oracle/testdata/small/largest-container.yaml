# The queue allows larger containers than Hadoop's default of 8 GiB for the cluster. allot has no such default.
keys:
  root.queues: default
  root.default.capacity: 100
  root.default.maximum-allocation-mb: 16384
nodes: [{count: 1, size: {memory: 32768, cores: 8}}]
jobs: [{name: job, master: {memory: 1024, cores: 1}, count: 1, size: {memory: 16384, cores: 1}}]
hadoop: {policy: refused}
allot: {job: root.default / master / 1 running}
