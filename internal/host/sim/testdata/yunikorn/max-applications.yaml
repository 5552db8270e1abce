# A job waits for a place under its leaf's cap, its parent's and its user's, and starts when another job ends.
queues: policies/max-applications.yaml
until: 60s
nodes:
  - {name: node, resources: {cpu: 100}}
jobs:
  - {name: a1, queue: root.batch.a, tasks: &two [{count: 2, resources: {cpu: 1}}]}
  - {name: a2, queue: root.batch.a, at: 1s, tasks: *two}
  - {name: a3, queue: root.batch.a, at: 2s, tasks: *two}
  - {name: b1, queue: root.batch.b, at: 3s, tasks: *two}
  - {name: b2, queue: root.batch.b, at: 4s, tasks: *two}

  - {name: ann1, user: ann, queue: adhoc, tasks: [{duration: 30s, resources: {cpu: 1}}]}
  - {name: ann2, user: ann, queue: adhoc, at: 1s, tasks: *two}
  - {name: ann3, user: ann, queue: adhoc, at: 2s, tasks: *two}
  - {name: bo, user: bo, queue: adhoc, at: 3s, tasks: *two}
expect:
  - {queue: root.batch.a, running: 4}
  - {job: a3, pending: 2}
  - {job: b1, running: 2}
  - {job: b2, pending: 2}
  - {job: ann1, finished: 1}
  - {job: ann2, running: 2}
  - {job: ann3, pending: 2}
  - {job: bo, running: 2}
  - {needsNode: 0}
