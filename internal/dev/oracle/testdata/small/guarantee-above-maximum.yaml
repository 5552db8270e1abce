# Outside legacy mode, Hadoop cuts the guarantee of root.a to its maximum of 4 GiB. In allot it stays 12 GiB, of which
# the maximum lets it have 4.
keys:
  legacy-queue-mode.enabled: false
  root.queues: a,b
  root.a.capacity: 3w
  root.a.maximum-capacity: 25
  root.b.capacity: 1w
  root.b.maximum-applications: 10
nodes: [{count: 1, size: {memory: 16384, cores: 16}}]
jobs: [{name: job, queue: b, master: {memory: 1024, cores: 1}, count: 15}]
hadoop: {job: root.b / master / 4 running}
allot: {job: root.b / master / 3 running}
