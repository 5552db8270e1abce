# Each queue ends with two thirds of the resource that it needs most.
queues: policies/drf.xml
until: 1m
nodes:
  - {name: node, resources: {cpu: 90, memory: 180Gi}}
jobs:
  - {name: m, queue: memory-bound, user: ann, tasks: [{count: 100, resources: {cpu: 1, memory: 4Gi}}]}
  - {name: c, queue: cpu-bound, user: bo, tasks: [{count: 100, resources: {cpu: 3, memory: 1Gi}}]}
expect:
  - {job: m, running: 30}
  - {job: c, running: 20}
