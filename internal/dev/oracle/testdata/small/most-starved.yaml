# Two jobs are starved, and root.a can spare only eight containers. Hadoop gives them to one job, and allot to each in turn.
policy: |
  <allocations>
    <queue name="a"><minResources>8192 mb, 8 vcores</minResources></queue>
    <queue name="b">
      <minResources>16384 mb, 16 vcores</minResources>
      <fairSharePreemptionTimeout>5</fairSharePreemptionTimeout>
      <fairSharePreemptionThreshold>1.0</fairSharePreemptionThreshold>
    </queue>
  </allocations>
settings: {yarn.scheduler.fair.preemption: true}
nodes: [{count: 1, size: {memory: 16384, cores: 16}}]
jobs:
  - {name: early, queue: a, count: 16}
  - {name: one, queue: b, count: 16, at: 10}
  - {name: two, queue: b, count: 16, at: 10}
looks: [0, 5, 600]
hadoop: {early: root.a / 8 running / 8 killed, one: root.b, two: root.b / 8 running}
allot: {early: root.a / 8 running / 8 killed, one: root.b / 4 running, two: root.b / 4 running}
