<?xml version="1.0"?>
<allocations>
  <defaultFairSharePreemptionTimeout>3</defaultFairSharePreemptionTimeout>
  <defaultFairSharePreemptionThreshold>0.8</defaultFairSharePreemptionThreshold>
  <queue name="prod">
    <weight>2</weight>
    <queue name="etl"/>
    <queue name="reports"><maxRunningApps>1</maxRunningApps></queue>
  </queue>
  <queue name="adhoc"/>
  <queue name="ml"/>
  <queuePlacementPolicy>
    <rule name="specified" create="false"/>
    <rule name="reject"/>
  </queuePlacementPolicy>
</allocations>
