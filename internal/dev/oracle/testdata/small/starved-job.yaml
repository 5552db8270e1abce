# This is YARN-11428 with more containers. Hadoop stops at the first that it may not take, since the node has room.
policy: |
  <allocations>
    <defaultFairSharePreemptionTimeout>5</defaultFairSharePreemptionTimeout>
    <defaultFairSharePreemptionThreshold>1.0</defaultFairSharePreemptionThreshold>
    <queue name="open"/>
    <queue name="limited"><maxResources>8192 mb, 8 vcores</maxResources></queue>
  </allocations>
settings:
  yarn.scheduler.fair.preemption: true
  yarn.scheduler.fair.preemption.cluster-utilization-threshold: 0.5
nodes: [{count: 1, size: {memory: 24576, cores: 24}}]
jobs:
  - {name: other, queue: open, count: 12}
  - {name: early, queue: limited, count: 8, at: 2}
  - {name: late, queue: limited, count: 8, at: 30}
looks: [0, 5, 600]
hadoop: {other: root.open / 12 running, early: root.limited / 7 running / 1 killed, late: root.limited / 1 running}
allot: {other: root.open / 12 running, early: root.limited / 4 running / 4 killed, late: root.limited / 4 running}
