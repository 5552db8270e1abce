# Either ACL of a queue or of any ancestor lets a user in. A job that is kept out falls to root.default.
queues: policies/acls.yaml
until: 60s
nodes:
  - {name: node, resources: {cpu: 100}}
jobs:
  - {name: by-name, user: ann, queue: root.finance.payroll, tasks: &two [{count: 2, resources: {cpu: 1}}]}
  - {name: by-group, user: cy, groups: [staff, accountants], queue: root.finance.payroll, tasks: *two}
  - {name: as-admin, user: di, groups: [admins], queue: root.finance.payroll, tasks: *two}
  - {name: own-leaf, user: bo, queue: root.finance.reports, tasks: *two}
  - {name: other-leaf, user: bo, queue: root.finance.payroll, tasks: *two}
  - {name: named-like-a-group, user: admins, groups: [staff], queue: root.finance.payroll, at: 1s, tasks: *two}
expect:
  - {queue: root.finance.payroll, running: 6, pending: 0}
  - {queue: root.finance.reports, running: 2}
  - {queue: root.default, running: 1, pending: 3}
  - {job: other-leaf, running: 1}
