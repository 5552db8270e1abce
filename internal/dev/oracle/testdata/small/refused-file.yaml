# Hadoop refuses a whole file for a key that older releases ignored. allot reads it, and warns of the key.
keys:
  root.queues: default
  root.ordering-policy: fifo
  root.default.capacity: 100
nodes: [{count: 1, size: {memory: 8192, cores: 8}}]
jobs: [{name: job, master: {memory: 1024, cores: 1}, count: 2}]
hadoop: {policy: refused}
allot: {job: root.default / master / 2 running}
