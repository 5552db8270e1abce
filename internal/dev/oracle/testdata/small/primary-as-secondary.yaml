# The user's only group is g1. Hadoop takes it for a secondary group, against its own manual.
policy: |
  <allocations>
    <queue name="g1"/>
    <queuePlacementPolicy>
      <rule name="secondaryGroupExistingQueue" create="false"/>
      <rule name="default"/>
    </queuePlacementPolicy>
  </allocations>
nodes: [{count: 1, size: {memory: 8192, cores: 8}}]
jobs: [{name: job, count: 2}]
hadoop: {job: root.g1 / 2 running}
allot: {job: root.default / 2 running}
