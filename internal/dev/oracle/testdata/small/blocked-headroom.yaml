# root.a is at its maximum of memory, with cores to spare. Hadoop keeps those from root.b, and they stay idle.
keys:
  resource-calculator: org.apache.hadoop.yarn.util.resource.DominantResourceCalculator
  user-limit-factor: -1
  root.queues: a,b
  root.a.capacity: 50
  root.a.maximum-capacity: 50
  root.b.capacity: 50
nodes: [{count: 1, size: {memory: 65536, cores: 32}}]
jobs:
  - {name: memory, queue: a, master: {memory: 1024, cores: 1}, count: 20, size: {memory: 4096, cores: 1}}
  - {name: cores, queue: b, master: {memory: 1024, cores: 1}, count: 40}
hadoop: {memory: root.a / master / 7 running, cores: root.b / master / 15 running}
allot: {memory: root.a / master / 7 running, cores: root.b / master / 23 running}
