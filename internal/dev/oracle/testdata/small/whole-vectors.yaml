# root.a may have 25% of each resource. Hadoop compares the larger parts alone, so the memory, of which less is used, is free.
keys:
  resource-calculator: org.apache.hadoop.yarn.util.resource.DominantResourceCalculator
  root.queues: a,b
  user-limit-factor: 1
  root.a.capacity: "[memory=16384,vcores=4]"
  root.b.capacity: "[memory=16384,vcores=28]"
nodes: [{count: 1, size: {memory: 32768, cores: 32}}]
jobs: [{name: job, queue: a, master: {memory: 1024, cores: 1}, count: 30, size: {memory: 1024, cores: 2}}]
