# The first rule leads to a parent. Hadoop refuses the job, and allot tries the next rule.
policy: |
  <allocations>
    <queue name="g1" type="parent"/>
    <queuePlacementPolicy>
      <rule name="primaryGroup" create="false"/>
      <rule name="default"/>
    </queuePlacementPolicy>
  </allocations>
nodes: [{count: 1, size: {memory: 8192, cores: 8}}]
jobs: [{name: job, count: 2}]
hadoop: {job: no queue}
allot: {job: root.default / 2 running}
