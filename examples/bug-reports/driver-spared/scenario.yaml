# Based on YARN-9041. The job "report" prefers node a, where it would evict a driver and so end a whole job. On node b
# it evicts only one worker. allot gives up the preference, and uses node b.
queues: fair-scheduler.xml
settings: yarn-site.xml
until: 10m
nodes:
  - {name: a, resources: &node {cpu: 4, memory: 4Gi}}
  - {name: b, resources: *node}
  - {name: c, resources: *node}
jobs:
  - name: etl
    queue: scavenger
    tasks:
      - {name: driver, driver: true, resources: *node, startOn: a}
      - {name: worker, resources: *node, startOn: b}
  - {name: ledger, queue: locked, tasks: [{resources: *node, startOn: c}]}
  - {name: report, queue: prod, at: 30s, tasks: [{resources: *node, prefer: {nodes: [a]}}]}
expect:
  - {job: report, running: 1}
  - {job: etl, task: driver, running: 1, evicted: 0}
  - {job: etl, task: worker, evicted: 1}
  - {job: ledger, evicted: 0}
