# A parent's cap counts the jobs of all its leaves, and a user's counts them in all queues. The others wait their turn.
queues: policies/running-apps.xml
until: 2m
nodes:
  - {name: node, resources: {cpu: 100, memory: 100Gi}}
jobs:
  - {name: short, queue: team.x, user: ann, tasks: [{duration: 1m, resources: &small {cpu: 1, memory: 1Gi}}]}
  - {name: long, queue: team.y, user: bo, tasks: [{count: 3, resources: *small}]}
  - {name: next, queue: team.x, user: ann, at: 10s, tasks: [{resources: *small}]}
  - {name: over-the-queues-cap, queue: team.x, user: ann, at: 20s, tasks: [{resources: *small}]}
  - {name: over-the-users-cap, queue: other, user: bo, at: 20s, tasks: [{resources: *small}]}
  - {name: within-her-own-cap, queue: other, user: ann, at: 20s, tasks: [{resources: *small}]}
expect:
  - {job: short, finished: 1}
  - {job: long, running: 3}
  - {job: next, running: 1}
  - {job: over-the-queues-cap, pending: 1, needsNode: 0}
  - {job: over-the-users-cap, pending: 1, needsNode: 0}
  - {job: within-her-own-cap, running: 1}
