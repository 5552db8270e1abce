# All events of an instant apply before any decision, so the job that is listed first does not take the whole cluster.
nodes:
  - {name: node, resources: {cpu: 10}}
jobs:
  - {name: a, namespace: one, tasks: [{count: 10, resources: {cpu: 1}}]}
  - {name: b, namespace: two, tasks: [{count: 10, resources: {cpu: 1}}]}
expect:
  - {queue: root.one, running: 5}
  - {queue: root.two, running: 5}
