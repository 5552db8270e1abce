# YARN-11428. The node has room for the late job, but its queue is at its maximum. Hadoop ends its search for victims
# once the node has room, which is before it has found any that would help, so the late job never starts.
policy: |
  <allocations>
    <defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
    <defaultFairSharePreemptionTimeout>5</defaultFairSharePreemptionTimeout>
    <defaultFairSharePreemptionThreshold>1.0</defaultFairSharePreemptionThreshold>
    <queue name="open"/>
    <queue name="limited"><maxResources>33%</maxResources></queue>
  </allocations>
settings:
  yarn.scheduler.fair.preemption: true
  yarn.scheduler.fair.preemption.cluster-utilization-threshold: 0.5
  yarn.scheduler.minimum-allocation-mb: 100
  yarn.scheduler.increment-allocation-mb: 100
nodes: [{count: 1, size: {memory: 9216, cores: 18}}]
jobs:
  - {name: other, queue: open, count: 4, size: {memory: 1000, cores: 1}}
  - {name: early, queue: limited, count: 3, size: {memory: 1000, cores: 1}, at: 2}
  - {name: late, queue: limited, count: 3, size: {memory: 1000, cores: 1}, at: 30}
looks: [0, 5, 600]
hadoop: {other: root.open / 4 running, early: root.limited / 3 running, late: root.limited}
allot: {other: root.open / 4 running, early: root.limited / 2 running / 1 killed, late: root.limited / 1 running}
