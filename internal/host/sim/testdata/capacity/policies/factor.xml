<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>plain,wide,idle</value></property>
  <property><name>yarn.scheduler.capacity.root.plain.capacity</name><value>10</value></property>
  <property><name>yarn.scheduler.capacity.root.wide.capacity</name><value>10</value></property>
  <property><name>yarn.scheduler.capacity.root.wide.user-limit-factor</name><value>2.5</value></property>
  <property><name>yarn.scheduler.capacity.root.idle.capacity</name><value>80</value></property>
</configuration>
