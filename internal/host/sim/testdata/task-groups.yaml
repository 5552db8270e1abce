# Spark's driver starts with placeholders for three executors. Two executors come after a minute, and take their places
# ahead of a job that has waited for longer. The third never comes, so its placeholder expires and that job gets a CPU.
nodes:
  - {name: node, resources: {cpu: 4}}
jobs:
  - name: spark
    gangTimeout: 5m
    taskGroups:
      - {name: driver, minMember: 1}
      - {name: executor, minMember: 3, minResource: {cpu: 1}}
    tasks:
      - {name: driver, driver: true, resources: {cpu: 1}}
      - {name: executor, count: 2, delay: 1m, resources: {cpu: 1}}
  - {name: other, at: 1s, priority: 9, tasks: [{count: 3, resources: {cpu: 1}}]}
expect:
  - {task: executor, running: 2, placeholders: 0, placeholdersExpired: 1}
  - {job: other, running: 1, pending: 2}
