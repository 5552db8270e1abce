# The late job is stopped by its queue's maximum. Hadoop kills elsewhere, which does not help it, and does so for ever.
policy: |
  <allocations>
    <defaultFairSharePreemptionTimeout>5</defaultFairSharePreemptionTimeout>
    <defaultFairSharePreemptionThreshold>1.0</defaultFairSharePreemptionThreshold>
    <queue name="spare"><weight>0</weight></queue>
    <queue name="limited"><maxResources>8192 mb, 8 vcores</maxResources></queue>
  </allocations>
settings: {yarn.scheduler.fair.preemption: true}
nodes: [{count: 1, size: {memory: 131072, cores: 128}}]
jobs:
  - {name: other, queue: spare, count: 120}
  - {name: early, queue: limited, count: 8}
  - {name: late, queue: limited, count: 8, at: 30}
looks: [0, 5, 300]
hadoop:
  other: root.spare / 120 running / 27 killed
  early: root.limited / 6 running / 2 killed
  late: root.limited / 2 running
allot: {other: root.spare / 120 running, early: root.limited / 4 running / 4 killed, late: root.limited / 4 running}
