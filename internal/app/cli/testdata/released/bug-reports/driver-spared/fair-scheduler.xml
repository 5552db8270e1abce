<allocations>
  <queue name="scavenger"/>
  <queue name="locked">
    <allowPreemptionFrom>false</allowPreemptionFrom>
    <minResources>memory-mb=4096, vcores=4</minResources>
  </queue>
  <queue name="prod">
    <minSharePreemptionTimeout>5</minSharePreemptionTimeout>
    <minResources>memory-mb=4096, vcores=4</minResources>
  </queue>
</allocations>
