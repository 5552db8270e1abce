# One user's masters may take 1 GiB. Hadoop makes an exception for the queue's first master, and allot for each user's.
keys:
  root.queues: a,b
  root.a.capacity: 25
  root.a.maximum-am-resource-percent: 0.2
  root.b.capacity: 75
nodes: [{count: 1, size: {memory: 20480, cores: 20}}]
jobs:
  - {name: first, queue: a, master: {memory: 2048, cores: 1}, count: 2}
  - {name: second, queue: a, user: u2, master: {memory: 2048, cores: 1}, count: 2}
hadoop: {first: root.a / master / 2 running, second: root.a}
allot: {first: root.a / master / 2 running, second: root.a / master / 2 running}
