<?xml version="1.0"?>
<configuration>
  <property name="yarn.scheduler.capacity.resource-calculator" value="org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"/>
  <property name="yarn.scheduler.capacity.maximum-am-resource-percent" value="0.5"/>
  <property name="yarn.scheduler.capacity.user-limit-factor" value="10"/>
  <property name="yarn.scheduler.capacity.root.queues" value="prod,adhoc,ml"/>
  <property name="yarn.scheduler.capacity.root.accessible-node-labels.gpu.capacity" value="100"/>
  <property name="yarn.scheduler.capacity.root.prod.capacity" value="60"/>
  <property name="yarn.scheduler.capacity.root.prod.queues" value="etl,reports"/>
  <property name="yarn.scheduler.capacity.root.prod.etl.capacity" value="70"/>
  <property name="yarn.scheduler.capacity.root.prod.reports.capacity" value="30"/>
  <property name="yarn.scheduler.capacity.root.prod.reports.max-parallel-apps" value="1"/>
  <property name="yarn.scheduler.capacity.root.adhoc.capacity" value="35"/>
  <property name="yarn.scheduler.capacity.root.ml.capacity" value="5"/>
  <property name="yarn.scheduler.capacity.root.ml.accessible-node-labels" value="gpu"/>
  <property name="yarn.scheduler.capacity.root.ml.accessible-node-labels.gpu.capacity" value="100"/>
</configuration>
