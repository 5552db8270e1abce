<allocations>
  <queue name="team">
    <maxRunningApps>2</maxRunningApps>
    <queue name="x"/>
    <queue name="y"/>
  </queue>
  <queue name="other"/>
  <userMaxAppsDefault>1</userMaxAppsDefault>
  <user name="ann"><maxRunningApps>5</maxRunningApps></user>
</allocations>
