<?xml version="1.0"?>
<!-- Try: allot check examples/capacity-scheduler.xml. docs/reference/capacity-scheduler.md explains every key. -->
<configuration>
  <property>
    <name>yarn.scheduler.capacity.resource-calculator</name>
    <value>org.apache.hadoop.yarn.util.resource.DominantResourceCalculator</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.queues</name>
    <value>production,people,default</value>
  </property>

  <!-- Production has 60% of the cluster, and ETL three quarters of that. Its one user may take all that is idle. -->
  <property>
    <name>yarn.scheduler.capacity.root.production.capacity</name>
    <value>60</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.production.queues</name>
    <value>etl,reports</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.production.etl.capacity</name>
    <value>3w</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.production.etl.user-limit-factor</name>
    <value>-1</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.production.reports.capacity</name>
    <value>1w</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.production.reports.ordering-policy</name>
    <value>fair</value>
  </property>

  <!-- Each analyst gets a queue of equal weight on demand. Together they never pass half of the cluster. -->
  <property>
    <name>yarn.scheduler.capacity.root.people.capacity</name>
    <value>30</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.people.maximum-capacity</name>
    <value>50</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.people.auto-queue-creation-v2.enabled</name>
    <value>true</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.people.auto-queue-creation-v2.leaf-template.max-parallel-apps</name>
    <value>3</value>
  </property>

  <!-- Everyone else shares the rest, up to four users at a time. -->
  <property>
    <name>yarn.scheduler.capacity.root.default.capacity</name>
    <value>10</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.default.minimum-user-limit-percent</name>
    <value>25</value>
  </property>

  <property>
    <name>yarn.scheduler.capacity.queue-mappings</name>
    <value>u:airflow:etl,g:analysts:people.%user</value>
  </property>
</configuration>
