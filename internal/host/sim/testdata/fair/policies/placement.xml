<allocations>
  <queue name="batch"/>
  <queue name="research" type="parent">
    <maxChildResources>2048 mb, 2 vcores</maxChildResources>
  </queue>
  <queue name="oncall"/>
  <queuePlacementPolicy>
    <rule name="specified" create="false"/>
    <rule name="nestedUserQueue">
      <rule name="primaryGroup" create="false"/>
    </rule>
    <rule name="secondaryGroupExistingQueue"/>
    <rule name="default"/>
  </queuePlacementPolicy>
</allocations>
