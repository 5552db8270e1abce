# A task that ends just as its node is lost has finished.
nodes:
  - {name: node, resources: {cpu: 1}}
jobs:
  - {name: job, tasks: [{duration: 10s}]}
events:
  - {at: 10s, remove: node}
expect:
  - {finished: 1, evicted: 0}
