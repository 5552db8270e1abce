# The replicas of web leave the tainted node alone, and take one each of the others. So only one is lost with a node.
until: 10m
nodes:
  - {name: a-spot, resources: {cpu: 8}, taints: [{key: spot, effect: PreferNoSchedule}]}
  - {name: b, resources: {cpu: 8}}
  - {name: c, resources: {cpu: 8}}
jobs:
  - {name: on-spot, tasks: [{startOn: a-spot, resources: {cpu: 4}}]}
  - {name: on-b, tasks: [{startOn: b, resources: {cpu: 2}}]}
  - {name: on-c, tasks: [{startOn: c, resources: {cpu: 1}}]}
  - {name: web, at: 1m, tasks: [{count: 2, service: web, resources: {cpu: 1}}]}
events:
  - {at: 2m, remove: a-spot}
  - {at: 3m, remove: b}
expect:
  - {job: web, running: 2, evicted: 1}
