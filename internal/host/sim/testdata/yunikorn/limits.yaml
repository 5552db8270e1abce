# User * gives each unnamed user an amount of their own, while group * is one pool. A job is charged to one group only.
queues: policies/limits.yaml
until: 60s
nodes:
  - {name: node, resources: {cpu: 100}}
jobs:
  - {name: ann, user: ann, queue: by-user, tasks: &six [{count: 6, resources: {cpu: 1}}]}
  - {name: bo, user: bo, queue: by-user, tasks: *six}
  - {name: cy, user: cy, queue: by-user, tasks: *six}

  - {name: both, user: di, groups: [ops, dev], queue: by-group, tasks: [{count: 3, resources: {cpu: 1}}]}
  - {name: dev, user: ed, groups: [dev], queue: by-group, at: 10s, tasks: *six}
  - {name: ops, user: flo, groups: [ops], queue: by-group, at: 10s, tasks: *six}
  - {name: web, user: gus, groups: [web], queue: by-group, tasks: [{count: 2, resources: {cpu: 1}}]}
  - {name: sales, user: hal, groups: [sales], queue: by-group, at: 10s, tasks: *six}
expect:
  - {job: ann, running: 5}
  - {job: bo, running: 2}
  - {job: cy, running: 2}
  - {job: both, running: 3} # charged to dev, which the policy lists first
  - {job: dev, running: 1}
  - {job: ops, running: 4}
  - {job: web, running: 2}
  - {job: sales, running: 1}
  - {needsNode: 0}
