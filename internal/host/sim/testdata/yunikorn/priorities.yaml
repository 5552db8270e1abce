# Offsets add up along the path, and a fence shows its offset alone. With offsets of 5 and 3, a job of priority 5 counts
# as 13, or behind a fence as 8: the numbers of TestPriorityCalc and TestPriorityCalcWithFencedQueue in yunikorn-core.
#
# One task runs at a time, and the run ends during the fourth.
queues: policies/priorities.yaml
until: 35s
nodes:
  - {name: node, resources: {cpu: 1}}
jobs:
  - {name: fenced-0, queue: root.fenced.leaf, tasks: &one [{duration: 10s, resources: {cpu: 1}}]}
  - {name: fenced-5, queue: root.fenced.leaf, priority: 5, tasks: *one}
  - {name: plain-7, queue: plain, priority: 7, tasks: *one}
  - {name: plain-9, queue: plain, priority: 9, tasks: *one}
  - {name: plain-12, queue: plain, priority: 12, tasks: *one}
  - {name: open-5, queue: root.open.leaf, priority: 5, tasks: *one}
expect:
  - {job: open-5, finished: 1}
  - {job: plain-12, finished: 1}
  - {job: plain-9, finished: 1}
  - {job: fenced-5, running: 1} # priority still counts within the fence
  - {job: fenced-0, pending: 1}
  - {job: plain-7, pending: 1}
