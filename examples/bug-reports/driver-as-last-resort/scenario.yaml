# Based on YARN-9041. A protected queue fills two nodes, so the job "report" can start only by evicting a driver. A
# search that moves on to find a cheaper victim, and forgets the driver, leaves the job waiting. allot evicts the driver
# as a last resort.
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
      - {name: worker, resources: *node}
  - name: ledger
    queue: locked
    tasks:
      - {name: first, resources: *node, startOn: b}
      - {name: second, resources: *node, startOn: c}
  - {name: report, queue: prod, at: 30s, tasks: [{resources: *node, prefer: {nodes: [a]}}]}
expect:
  - {job: report, running: 1}
  - {job: etl, task: driver, evicted: 1}
  - {job: ledger, running: 2, evicted: 0}
