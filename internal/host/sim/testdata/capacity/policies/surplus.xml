<configuration>
  <property><name>yarn.scheduler.capacity.user-limit-factor</name><value>-1</value></property>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>idle,large,small</value></property>
  <property><name>yarn.scheduler.capacity.root.idle.capacity</name><value>60</value></property>
  <property><name>yarn.scheduler.capacity.root.large.capacity</name><value>30</value></property>
  <property><name>yarn.scheduler.capacity.root.small.capacity</name><value>10</value></property>
</configuration>
