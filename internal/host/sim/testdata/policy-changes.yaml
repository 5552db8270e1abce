# startOn passes the maximum of 24, nothing more starts under it, and a policy without it lets the rest in.
queues: ../../../../examples/queues.yaml
nodes:
  - {name: node, resources: {cpu: 100}}
jobs:
  - {name: found, queue: ci, tasks: [{count: 30, startOn: node, resources: {cpu: 1}}]}
  - {name: waits, queue: ci, tasks: [{count: 10, duration: 1h, resources: {cpu: 1}}]}
  - {name: stranded, queue: research, at: 90m, tasks: [{}]}
events:
  - {at: 1h, queues: policies/only-ci.yaml}
until: 119m
expect:
  - {queue: root.ci, running: 40, finished: 0}
  - {job: stranded, pending: 1, needsNode: 0}
