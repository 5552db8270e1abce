<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>capped,plain,idle</value></property>
  <property><name>yarn.scheduler.capacity.root.capped.capacity</name><value>25</value></property>
  <property><name>yarn.scheduler.capacity.root.capped.maximum-capacity</name><value>50</value></property>
  <property><name>yarn.scheduler.capacity.root.capped.user-limit-factor</name><value>-1</value></property>
  <property><name>yarn.scheduler.capacity.root.plain.capacity</name><value>25</value></property>
  <property><name>yarn.scheduler.capacity.root.idle.capacity</name><value>50</value></property>
</configuration>
