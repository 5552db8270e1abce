# Hadoop tests a minimum in the resource that the queue uses most. That is GPUs, of which the minimum has none.
policy: |
  <allocations>
    <defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
    <queue name="a"><minResources>12288 mb, 12 vcores</minResources></queue>
    <queue name="b"/>
  </allocations>
settings: {yarn.resource-types: yarn.io/gpu}
nodes: [{count: 1, size: {memory: 16384, cores: 16, gpus: 12}}]
jobs:
  - {name: training, queue: a, count: 12, size: {memory: 1024, cores: 1, gpus: 1}}
  - {name: other, queue: b, count: 16}
hadoop: {training: root.a / 7 running, other: root.b / 9 running}
allot: {training: root.a / 12 running, other: root.b / 4 running}
