# A gang that loses a member ends whole, and does not start again in part.
nodes:
  - {name: node, count: 3, resources: {nvidia.com/gpu: 8}}
jobs:
  - {name: train, gang: true, tasks: [{name: worker, count: 3, resources: {nvidia.com/gpu: 8}}]}
  - {name: small, at: 1s, tasks: [{name: worker, resources: {nvidia.com/gpu: 1}}]}
events:
  - {at: 1m, remove: node-1}
expect:
  - {job: train, evicted: 3, running: 0, needsNode: 3}
  - {job: small, running: 1}
