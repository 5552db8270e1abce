<allocations>
  <queue name="a"><minResources>40960 mb, 0 vcores</minResources></queue>
  <queue name="b"/>
  <queue name="c">
    <weight>2</weight>
    <maxResources>memory-mb=30720</maxResources>
  </queue>
</allocations>
