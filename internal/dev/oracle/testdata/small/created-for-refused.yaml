# Hadoop creates a queue for a job that it then refuses. That queue halves the guarantee of root.a, and so its user's cap.
keys:
  root.queues: a
  root.auto-queue-creation-v2.enabled: true
  root.a.capacity: 1w
  root.auto-queue-creation-v2.leaf-template.state: STOPPED
nodes: [{count: 1, size: {memory: 16384, cores: 16}}]
jobs:
  - {name: refused, queue: root.new, user: u2, master: {memory: 1024, cores: 1}, count: 20}
  - {name: job, queue: a, master: {memory: 1024, cores: 1}, count: 20}
hadoop: {refused: no queue, job: root.a / master / 8 running}
allot: {refused: no queue, job: root.a / master / 15 running}
