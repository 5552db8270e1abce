# Outside legacy mode, Hadoop cuts a guarantee to the queue's maximum, and hands the rest to the next queues.
keys:
  legacy-queue-mode.enabled: false
  root.queues: a,b
  root.a.capacity: 3w
  root.a.maximum-capacity: 25
  root.b.capacity: 1w
nodes: [{count: 1, size: {memory: 16384, cores: 16}}]
jobs: [{name: job, queue: b, master: {memory: 1024, cores: 1}, count: 15}]
