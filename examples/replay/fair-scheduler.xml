<?xml version="1.0"?>
<!-- The queues under which the apps have run. Reports run one at a time. -->
<allocations>
  <queue name="prod">
    <weight>2</weight>
    <queue name="etl"/>
    <queue name="reports"><maxRunningApps>1</maxRunningApps></queue>
  </queue>
  <queue name="adhoc"/>
  <queue name="ml"/>
</allocations>
