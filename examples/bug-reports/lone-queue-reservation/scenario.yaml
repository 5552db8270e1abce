# Based on YARN-6081. Queue a has the cluster to itself, and one of its tasks needs a whole node. A scheduler that
# counts that task twice, as reserved and as waiting, finds the queue above its share and evicts its tasks needlessly.
# allot reserves a node until the small tasks on it have ended, and evicts nothing.
queues: capacity-scheduler.xml
settings: yarn-site.xml
until: 3m
nodes:
  - {name: node, count: 2, resources: {cpu: 50, memory: 50Gi}}
jobs:
  - {name: stream17, queue: a, tasks: [{count: 500, duration: 17s, resources: &small {cpu: 1, memory: 5Gi}}]}
  - {name: stream23, queue: a, tasks: [{count: 500, duration: 23s, resources: *small}]}
  - {name: stream31, queue: a, tasks: [{count: 500, duration: 31s, resources: *small}]}
  - {name: large, queue: a, at: 5s, tasks: [{resources: {cpu: 1, memory: 50Gi}}]}
expect:
  - {job: large, running: 1}
  - {evicted: 0}
