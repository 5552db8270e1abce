# One user's masters may take 1 GiB. Hadoop makes an exception for the queue's first master, and allot for each user's.
keys:
  root.queues: a,b
  root.a.capacity: 50
  root.a.maximum-am-resource-percent: 0.2
  root.a.minimum-user-limit-percent: 25
  root.b.capacity: 50
nodes: [{count: 1, size: {memory: 20480, cores: 20}}]
jobs:
  - {name: first, queue: a, master: {memory: 2048, cores: 1}, count: 2}
  - {name: second, queue: a, user: u2, master: {memory: 2048, cores: 1}, count: 2}
