# One task gets its node at once, and the next when the first ends. The third gives up after 30s, and ends at 50s.
queues: policies/patient.yaml
until: 49s
nodes:
  - {name: far, resources: {cpu: 8}}
  - {name: wanted, resources: {cpu: 1}}
jobs:
  - {name: job, tasks: [{count: 3, duration: 20s, resources: {cpu: 1}, prefer: {nodes: [wanted]}}]}
expect:
  - {finished: 2, running: 1}
