<?xml version="1.0"?>
<allocations>
  <queue name="a"/>
  <queue name="b"/>
  <defaultFairSharePreemptionTimeout>5</defaultFairSharePreemptionTimeout>
  <defaultFairSharePreemptionThreshold>1</defaultFairSharePreemptionThreshold>
</allocations>
