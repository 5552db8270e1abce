# Under drf, Hadoop divides an idle queue's use by its weight. For 0 that is no number, and the queue is served as an equal.
policy: |
  <allocations>
    <defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
    <queue name="a"><weight>0</weight></queue>
    <queue name="b"/>
    <queue name="c"/>
  </allocations>
nodes: [{count: 1, size: {memory: 16384, cores: 16}}]
jobs:
  - {name: first, queue: a, count: 16}
  - {name: second, queue: b, count: 16}
  - {name: third, queue: c, count: 16}
