# Weights alone would give 25, 25 and 50. The minimum lifts a, the maximum holds c, and b has the rest.
# That b's tasks take ten times the CPU plays no part under the policy "fair".
queues: policies/weights-and-minimums.xml
until: 1m
nodes:
  - {name: node, resources: {cpu: 100, memory: 100Gi}}
jobs:
  - {name: a, queue: a, user: ann, tasks: [{count: 100, resources: {cpu: 200m, memory: 1Gi}}]}
  - {name: b, queue: b, user: bo, tasks: [{count: 100, resources: {cpu: 2, memory: 1Gi}}]}
  - {name: c, queue: c, user: cy, tasks: [{count: 100, resources: {cpu: 200m, memory: 1Gi}}]}
expect:
  - {queue: root.a, running: 40}
  - {queue: root.b, running: 30}
  - {queue: root.c, running: 30}
