# The user's cap is 16 GiB and 4 cores. Hadoop compares only the larger parts of the cluster, so it allows 16 cores.
keys:
  resource-calculator: org.apache.hadoop.yarn.util.resource.DominantResourceCalculator
  root.queues: a,b
  root.a.capacity: "[memory=16384,vcores=4]"
  root.b.capacity: "[memory=16384,vcores=28]"
nodes: [{count: 1, size: {memory: 32768, cores: 32}}]
jobs: [{name: job, queue: a, master: {memory: 1024, cores: 1}, count: 30}]
hadoop: {job: root.a / master / 15 running}
allot: {job: root.a / master / 3 running}
