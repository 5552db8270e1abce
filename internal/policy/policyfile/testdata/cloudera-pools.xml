<allocations>
  <defaultFairSharePreemptionThreshold>0.7</defaultFairSharePreemptionThreshold>
  <defaultFairSharePreemptionTimeout>120</defaultFairSharePreemptionTimeout>
  <defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
  <queueMaxAMShareDefault>0.3</queueMaxAMShareDefault>
  <queuePlacementPolicy>
    <rule name="specified" create="false"/>
    <rule name="nestedUserQueue"><rule name="primaryGroup" create="false"/></rule>
    <rule name="default" queue="web"/>
  </queuePlacementPolicy>
  <queue name="root">
    <aclAdministerApps> ops</aclAdministerApps>
    <aclSubmitApps> </aclSubmitApps>
    <queue name="web">
      <aclSubmitApps>ann,bo web</aclSubmitApps>
      <allowPreemptionFrom>false</allowPreemptionFrom>
      <minSharePreemptionTimeout>30</minSharePreemptionTimeout>
      <maxAMShare>-1</maxAMShare>
      <maxResources>40.0% cpu, 62.5% memory</maxResources>
      <maxRunningApps>20</maxRunningApps>
      <minResources>4096 mb, 2 vcores</minResources>
      <weight>2.5</weight>
      <schedulingPolicy>fair</schedulingPolicy>
    </queue>
    <queue name="analysts" type="parent">
      <aclSubmitApps>*</aclSubmitApps>
      <maxChildResources>10000 mb, 8 vcores</maxChildResources>
      <maxResources>memory-mb=65536</maxResources>
    </queue>
  </queue>
  <userMaxAppsDefault>5</userMaxAppsDefault>
  <user name="etl"><maxRunningApps>50</maxRunningApps></user>
</allocations>
