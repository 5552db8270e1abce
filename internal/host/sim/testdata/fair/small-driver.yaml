# Each job's share is 50Gi. At 52Gi, "early" cannot spare a worker of 3Gi, but it could spare its driver's 1Gi. To evict
# the driver would end the job for the sake of 2Gi, and the job would then preempt to come back.
queues: policies/preemption.xml
settings: policies/preemption-site.xml
until: 30m
nodes:
  - {name: node, resources: {cpu: 200, memory: 100Gi}}
jobs:
  - name: early
    queue: a
    tasks:
      - {name: driver, driver: true, resources: {cpu: 1, memory: 1Gi}}
      - {name: worker, count: 40, resources: {cpu: 1, memory: 3Gi}}
  - {name: late, queue: b, at: 10s, tasks: [{name: worker, count: 40, resources: {cpu: 1, memory: 2Gi}}]}
expect:
  - {job: early, task: driver, running: 1, evicted: 0}
  - {job: early, task: worker, running: 17, evicted: 16}
  - {job: late, running: 24, evicted: 0}
