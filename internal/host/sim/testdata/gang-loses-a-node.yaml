# A gang that loses a member runs on. The replacement waits alone, for longer than a partly bound gang would be kept,
# and starts when a node joins.
nodes:
  - {name: node, count: 3, resources: {nvidia.com/gpu: 8}}
  - {name: late, at: 10m, resources: {nvidia.com/gpu: 8}}
jobs:
  - {name: train, gang: true, tasks: [{name: worker, count: 3, resources: {nvidia.com/gpu: 8}}]}
  - {name: small, at: 2m, tasks: [{name: worker, resources: {nvidia.com/gpu: 1}}]}
events:
  - {at: 1m, remove: node-1}
expect:
  - {job: train, evicted: 1, running: 3}
  - {job: small, needsNode: 1}
