<allocations>
  <defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
  <defaultFairSharePreemptionThreshold>1</defaultFairSharePreemptionThreshold>
  <defaultFairSharePreemptionTimeout>5</defaultFairSharePreemptionTimeout>
  <queue name="open"/>
  <queue name="limited">
    <maxResources>33%</maxResources>
  </queue>
</allocations>
