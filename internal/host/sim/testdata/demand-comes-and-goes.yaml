# Two tasks ask for a node, and get it after five minutes. A gang that is too large asks from 10m until its hard timeout.
# Nothing waits at the end.
nodes:
  - {name: node, resources: {cpu: 1}}
  - {name: bought, at: 5m, resources: {cpu: 2}}
jobs:
  - {name: early, tasks: [{count: 3, duration: 6m, resources: {cpu: 1}}]}
  - {name: large, at: 10m, gang: true, gangTimeout: 2m, gangStyle: hard, tasks: [{count: 4, resources: {cpu: 1}}]}
expect:
  - {job: early, scaleUpRequests: 2, scaleUpsWithdrawn: 0}
  - {job: large, scaleUpRequests: 4, scaleUpsWithdrawn: 4}
  - {needsNode: 0}
