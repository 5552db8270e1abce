# allot simulate examples/autoscale.yaml --report report.html
# A burst of jobs makes the autoscaler buy six nodes. allot packs the few jobs that follow, so the autoscaler can remove
# four of those nodes.
until: 3h
nodes:
  - {name: cpu, count: 0, resources: {cpu: 16, memory: 64Gi}, autoscale: {max: 20, startup: 1m, idle: 10m}}
jobs:
  - {name: burst, tasks: [{count: 24, resources: {cpu: 4, memory: 8Gi}, duration: 20m}]}
  - {name: first, at: 25m, tasks: [{count: 3, resources: {cpu: 4, memory: 8Gi}}]}
  - {name: second, at: 27m, tasks: [{count: 3, resources: {cpu: 4, memory: 8Gi}}]}
  - {name: third, at: 29m, tasks: [{count: 2, resources: {cpu: 4, memory: 8Gi}}]}
expect:
  - {finished: 24, running: 8}
