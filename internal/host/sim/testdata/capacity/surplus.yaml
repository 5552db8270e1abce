# What an idle queue leaves goes to the others in the proportions of their capacities.
queues: policies/surplus.xml
until: 60s
nodes:
  - {name: node, count: 4, resources: {memory: 10Gi}}
jobs:
  - {name: small, queue: small, user: ann, tasks: [{count: 50, resources: {memory: 1Gi}}]}
  - {name: large, queue: large, user: bo, tasks: [{count: 50, resources: {memory: 1Gi}}]}
expect:
  - {queue: root.large, running: 30}
  - {queue: root.small, running: 10}
