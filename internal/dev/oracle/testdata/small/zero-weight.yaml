# Under drf, Hadoop divides the use of root.idle by its weight. That is no number, so the others are ordered by name.
policy: |
  <allocations>
    <defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
    <queue name="idle"><weight>0</weight></queue>
  </allocations>
nodes: [{count: 1, size: {memory: 16384, cores: 16}}]
jobs:
  - {name: first, queue: a, count: 16}
  - {name: second, queue: z, count: 16}
hadoop: {first: root.a / 16 running, second: root.z}
allot: {first: root.a / 8 running, second: root.z / 8 running}
