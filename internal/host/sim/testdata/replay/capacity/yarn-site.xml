<?xml version="1.0"?>
<configuration>
  <property name="yarn.resource-types" value="yarn.io/gpu"/>
  <property name="yarn.cluster.max-application-priority" value="10"/>
  <property name="yarn.node-labels.enabled" value="true"/>
  <property name="yarn.resourcemanager.scheduler.monitor.enable" value="true"/>
  <property name="yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill" value="3000"/>
  <property name="yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor" value="1"/>
  <property name="yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round" value="0.5"/>
</configuration>
