<allocations>
  <queue name="capped"><maxAMShare>0.2</maxAMShare></queue>
  <queue name="free"><maxAMShare>-1</maxAMShare></queue>
</allocations>
