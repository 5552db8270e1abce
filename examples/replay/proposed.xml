<?xml version="1.0"?>
<!-- Reports may run side by side, and ETL is capped at half of the cluster. -->
<allocations>
  <queue name="prod">
    <weight>2</weight>
    <queue name="etl"><maxResources>50%</maxResources></queue>
    <queue name="reports"/>
  </queue>
  <queue name="adhoc"/>
  <queue name="ml"/>
</allocations>
