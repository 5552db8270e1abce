# On an idle cluster a user stops at the queue's guarantee times the factor, however many jobs the user has.
queues: policies/factor.xml
until: 60s
nodes:
  - {name: node, resources: {memory: 100Gi}}
jobs:
  - {name: first, queue: plain, user: ann, tasks: [{count: 7, resources: {memory: 1Gi}}]}
  - {name: second, queue: plain, user: ann, tasks: [{count: 7, resources: {memory: 1Gi}}]}
  - {name: wide, queue: wide, user: ann, tasks: [{count: 50, resources: {memory: 1Gi}}]}
expect:
  - {job: first, running: 7}
  - {job: second, running: 3}
  - {job: wide, running: 25}
