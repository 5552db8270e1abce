# Percentages follow the cluster from 8Gi to 24Gi: a maximum of a half, and one user's cap at a guarantee of a quarter.
queues: policies/growth.xml
until: 60s
nodes:
  - {name: first, resources: {memory: 8Gi}}
  - {name: later, count: 2, at: 30s, resources: {memory: 8Gi}}
jobs:
  - {name: capped, queue: capped, user: ann, tasks: [{count: 30, resources: {memory: 1Gi}}]}
  - {name: plain, queue: plain, user: bo, tasks: [{count: 30, resources: {memory: 1Gi}}]}
expect:
  - {queue: root.capped, running: 12}
  - {queue: root.plain, running: 6}
