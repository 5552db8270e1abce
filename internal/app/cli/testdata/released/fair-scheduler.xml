<?xml version="1.0"?>
<!-- A policy for YARN's Fair Scheduler, which allot reads as it is. Try: allot check examples/fair-scheduler.xml -->
<allocations>
  <defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
  <userMaxAppsDefault>10</userMaxAppsDefault>

  <queue name="analytics">
    <weight>2</weight>
    <minResources>131072 mb, 32 vcores</minResources>
    <queue name="etl">
      <minResources>98304 mb, 24 vcores</minResources>
      <schedulingPolicy>fifo</schedulingPolicy>
    </queue>
    <queue name="adhoc">
      <maxResources>25%</maxResources>
      <maxRunningApps>20</maxRunningApps>
      <maxAMShare>0.2</maxAMShare>
    </queue>
  </queue>

  <queue name="research">
    <minResources>yarn.io/gpu=8</minResources>
  </queue>

  <!-- Each user gets a queue here, for as long as it has jobs. -->
  <queue name="users" type="parent">
    <weight>0.5</weight>
    <maxChildResources>memory-mb=32768, vcores=8</maxChildResources>
  </queue>

  <user name="nightly">
    <maxRunningApps>50</maxRunningApps>
  </user>

  <queuePlacementPolicy>
    <rule name="specified" create="false"/>
    <rule name="nestedUserQueue">
      <rule name="default" queue="users" create="false"/>
    </rule>
    <rule name="default"/>
  </queuePlacementPolicy>
</allocations>
