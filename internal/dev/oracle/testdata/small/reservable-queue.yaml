# Hadoop makes a parent of a queue that can be booked in advance, with a leaf for other jobs. In allot it stays a leaf.
policy: <allocations><queue name="booked"><reservation/></queue></allocations>
nodes: [{count: 1, size: {memory: 8192, cores: 8}}]
jobs: [{name: job, queue: booked, count: 2}]
hadoop: {job: root.booked.booked-default / 2 running}
allot: {job: root.booked / 2 running}
