<?xml version="1.0"?>
<configuration>
  <property name="yarn.resource-types" value="yarn.io/gpu"/>
  <property name="yarn.scheduler.fair.preemption" value="true"/>
  <property name="yarn.scheduler.fair.waitTimeBeforeKill" value="3000"/>
</configuration>
