# Based on YARN-11428. app3 waits because app1 has filled their queue's maximum. A search that only checks whether app3
# fits the node sees no need for a victim. allot evicts one task of app1, which is all that app1 uses above its half of
# the queue.
queues: fair-scheduler.xml
settings: yarn-site.xml
until: 10m
nodes:
  - {name: node, resources: {cpu: 18, memory: 9216Mi}}
jobs:
  - {name: app2, queue: open, tasks: [{count: 4, resources: &task {cpu: 1, memory: 1000Mi}}]}
  - {name: app1, queue: limited, at: 1s, tasks: [{count: 3, resources: *task}]}
  - {name: app3, queue: limited, at: 30s, tasks: [{count: 3, resources: *task}]}
expect:
  - {job: app3, running: 1, evicted: 0}
  - {job: app1, running: 2, evicted: 1}
  - {job: app2, running: 4, evicted: 0}
