# Each queue has 120Gi. With a minimum of 25%, two users get a half each, three a third, and four a quarter. A fifth
# waits. A user is stopped only once above the limit, so the earlier ones have a task more at the last one's cost.
queues: policies/minimum-percent.xml
until: 60s
nodes:
  - {name: node, count: 4, resources: {memory: 120Gi}}
jobs:
  - {name: two-ann, queue: two, user: ann, tasks: [{count: 130, resources: {memory: 1Gi}}]}
  - {name: two-bo, queue: two, user: bo, tasks: [{count: 130, resources: {memory: 1Gi}}]}
  - {name: three-ann, queue: three, user: ann, tasks: [{count: 130, resources: {memory: 1Gi}}]}
  - {name: three-bo, queue: three, user: bo, tasks: [{count: 130, resources: {memory: 1Gi}}]}
  - {name: three-cy, queue: three, user: cy, tasks: [{count: 130, resources: {memory: 1Gi}}]}
  - {name: four-ann, queue: four, user: ann, tasks: [{count: 130, resources: {memory: 1Gi}}]}
  - {name: four-bo, queue: four, user: bo, tasks: [{count: 130, resources: {memory: 1Gi}}]}
  - {name: four-cy, queue: four, user: cy, tasks: [{count: 130, resources: {memory: 1Gi}}]}
  - {name: four-di, queue: four, user: di, tasks: [{count: 130, resources: {memory: 1Gi}}]}
  - {name: five-ann, queue: five, user: ann, tasks: [{count: 130, resources: {memory: 1Gi}}]}
  - {name: five-bo, queue: five, user: bo, tasks: [{count: 130, resources: {memory: 1Gi}}]}
  - {name: five-cy, queue: five, user: cy, tasks: [{count: 130, resources: {memory: 1Gi}}]}
  - {name: five-di, queue: five, user: di, tasks: [{count: 130, resources: {memory: 1Gi}}]}
  - {name: five-ed, queue: five, user: ed, tasks: [{count: 130, resources: {memory: 1Gi}}]}
expect:
  - {job: two-ann, running: 61}
  - {job: two-bo, running: 59}
  - {job: three-ann, running: 41}
  - {job: three-bo, running: 41}
  - {job: three-cy, running: 38}
  - {job: four-ann, running: 31}
  - {job: four-di, running: 27}
  - {job: five-ann, running: 31}
  - {job: five-di, running: 27}
  - {job: five-ed, running: 0}
