# The late job may preempt for its minimum of two containers. Hadoop goes on until it has its fair share.
policy: |
  <allocations>
    <queue name="a"/>
    <queue name="b">
      <minResources>2048 mb, 2 vcores</minResources>
      <minSharePreemptionTimeout>5</minSharePreemptionTimeout>
    </queue>
  </allocations>
settings: {yarn.scheduler.fair.preemption: true}
nodes: [{count: 1, size: {memory: 16384, cores: 16}}]
jobs:
  - {name: early, queue: a, count: 16}
  - {name: late, queue: b, count: 16, at: 10}
looks: [0, 5, 600]
hadoop: {early: root.a / 8 running / 8 killed, late: root.b / 8 running}
allot: {early: root.a / 14 running / 2 killed, late: root.b / 2 running}
