# One job for each rule, and a second user below "research", since each created queue has the child maximum to itself.
queues: policies/placement.xml
until: 1m
nodes:
  - {name: node, resources: {cpu: 100, memory: 100Gi}}
jobs:
  - {name: asks, queue: batch, user: ann, groups: [research], tasks: &tasks [{count: 8, resources: {cpu: 1, memory: 1Gi}}]}
  - {name: asks-for-default, queue: default, user: ann, groups: [research], tasks: *tasks}
  - {name: dotted, user: bo.b, groups: [research], tasks: *tasks}
  - {name: further-group, user: cy, groups: [staff, oncall], tasks: *tasks}
  - {name: misspelt, queue: bacth, user: di, groups: [staff], tasks: *tasks}
expect:
  - {queue: root.batch, running: 8}
  - {queue: root.research.ann, running: 2, pending: 6}
  - {queue: root.research.bo_dot_b, running: 2, pending: 6}
  - {queue: root.oncall, running: 8}
  - {queue: root.default, running: 8}
