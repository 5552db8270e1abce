# The driver's node is drained at 20s. That ends the workers too, and after the grace period the job starts afresh.
until: 55s
nodes:
  - {name: a, resources: {cpu: 1}}
  - {name: b, resources: {cpu: 4}}
jobs:
  - name: etl
    tasks:
      - {name: driver, driver: true, resources: {cpu: 1}, startOn: a}
      - {name: quick, duration: 10s}
      - {name: worker, count: 5, resources: {cpu: 1}}
events:
  - {at: 20s, drain: a}
expect:
  - {task: driver, evicted: 1, running: 1}
  - {task: quick, evicted: 0, finished: 0, running: 1}
  - {task: worker, evicted: 4, running: 3, pending: 2}
