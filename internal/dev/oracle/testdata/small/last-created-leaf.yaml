# Five leaves of 20% fit their parent exactly. Hadoop adds them up in floats, finds no room for the last, and gives it 0.
keys:
  root.queues: teams
  root.teams.capacity: 100
  root.teams.auto-create-child-queue.enabled: true
  root.teams.leaf-queue-template.capacity: 20
  queue-mappings: u:%user:teams.%user
nodes: [{count: 1, size: {memory: 20480, cores: 20}}]
jobs:
  - {name: first, user: u1, master: {memory: 1024, cores: 1}, count: 3}
  - {name: second, user: u2, master: {memory: 1024, cores: 1}, count: 3}
  - {name: third, user: u3, master: {memory: 1024, cores: 1}, count: 3}
  - {name: fourth, user: u.4, master: {memory: 1024, cores: 1}, count: 3}
  - {name: fifth, user: b, master: {memory: 1024, cores: 1}, count: 3}
