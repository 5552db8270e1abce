# Outside legacy mode, Hadoop does not give a created queue the maximum of its template.
keys:
  legacy-queue-mode.enabled: false
  root.queues: teams
  root.teams.capacity: 100
  root.teams.auto-queue-creation-v2.enabled: true
  root.teams.auto-queue-creation-v2.leaf-template.maximum-capacity: 50
  root.teams.auto-queue-creation-v2.leaf-template.maximum-applications: 10
nodes: [{count: 1, size: {memory: 16384, cores: 16}}]
jobs: [{name: job, queue: root.teams.red, master: {memory: 1024, cores: 1}, count: 20}]
hadoop: {job: root.teams.red / master / 15 running}
allot: {job: root.teams.red / master / 7 running}
