# The first job has root.teams.u2 created. Hadoop then finds that queue by its last name, so where the second job goes
# depends on whether the first has come. allot looks for a short name among the declared queues only.
keys:
  root.queues: default,teams
  root.default.capacity: 1w
  root.teams.capacity: 1w
  root.teams.auto-queue-creation-v2.enabled: true
  queue-mappings: u:%user:%user
nodes: [{count: 1, size: {memory: 8192, cores: 8}}]
jobs:
  - {name: first, queue: root.teams.u2, master: {memory: 1024, cores: 1}, count: 1}
  - {name: second, user: u2, master: {memory: 1024, cores: 1}, count: 1}
hadoop: {first: root.teams.u2 / master / 1 running, second: root.teams.u2 / master / 1 running}
allot: {first: root.teams.u2 / master / 1 running, second: root.default / master / 1 running}
