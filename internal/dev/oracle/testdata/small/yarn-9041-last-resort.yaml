# YARN-9041. The report prefers the node that has a master, and nothing on the other node may be preempted. A search
# that widens must not forget the master, which is the only victim that will do.
policy: |
  <allocations>
    <queueMaxAMShareDefault>-1</queueMaxAMShareDefault>
    <queue name="prod">
      <minResources>4096 mb, 1 vcores</minResources>
      <minSharePreemptionTimeout>5</minSharePreemptionTimeout>
    </queue>
    <queue name="locked">
      <minResources>4096 mb, 1 vcores</minResources>
      <allowPreemptionFrom>false</allowPreemptionFrom>
    </queue>
    <queue name="scavenger"/>
  </allocations>
settings: {yarn.scheduler.fair.preemption: true}
nodes: [{count: 2, size: {memory: 4096, cores: 4}}]
jobs:
  - {name: etl, queue: scavenger, master: {memory: 4096, cores: 1}, count: 1, size: {memory: 4096, cores: 1}}
  - {name: ledger, queue: locked, count: 1, size: {memory: 4096, cores: 1}, at: 2}
  - {name: report, queue: prod, count: 1, size: {memory: 4096, cores: 1}, at: 30, prefers: 0}
looks: [0, 5, 600]
hadoop: {etl: root.scavenger / 1 killed / master killed, ledger: root.locked / 1 running, report: root.prod / 1 running}
allot: {etl: root.scavenger / 1 killed / master killed, ledger: root.locked / 1 running, report: root.prod / 1 running}
