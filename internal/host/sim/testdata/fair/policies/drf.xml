<allocations>
  <defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
  <queue name="memory-bound"/>
  <queue name="cpu-bound"/>
</allocations>
