# With both queues active each has a fair share of 10Gi, of which the drivers of "capped" may take 2Gi.
queues: policies/am-share.xml
until: 1m
nodes:
  - {name: node, resources: {cpu: 100, memory: 20Gi}}
jobs:
  - {name: large, queue: free, user: bo, tasks: [{name: driver, driver: true, duration: 1h, resources: {cpu: 1, memory: 12Gi}}]}
  - name: first
    queue: capped
    user: ann
    at: 1s
    tasks: &tasks
      - {name: driver, driver: true, resources: {cpu: 1, memory: 1Gi}}
      - {name: worker, resources: {cpu: 1, memory: 1Gi}}
  - {name: second, queue: capped, user: ann, at: 2s, tasks: *tasks}
  - {name: third, queue: capped, user: ann, at: 3s, tasks: *tasks}
expect:
  - {job: large, running: 1}
  - {job: first, running: 2}
  - {job: second, running: 2}
  - {job: third, task: driver, pending: 1}
