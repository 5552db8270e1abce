# The user's cap is the guarantee of 4 GiB. Hadoop stops only a user who is above it already.
keys:
  root.queues: a,b
  root.a.capacity: 25
  root.b.capacity: 75
nodes: [{count: 1, size: {memory: 16384, cores: 16}}]
jobs:
  - {name: first, queue: a, master: {memory: 1024, cores: 1}, count: 10}
  - {name: second, queue: b, master: {memory: 1024, cores: 1}, count: 1}
