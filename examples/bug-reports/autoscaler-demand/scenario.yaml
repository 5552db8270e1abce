# Based on YUNIKORN-3148. Fourteen tasks wait under a parent whose maximum admits eight more. A scheduler that offers
# the same eight to every job makes the autoscaler buy nodes that nothing may use. allot requests nodes for eight tasks,
# at most three of them for vision.
queues: queues.yaml
until: 2m
nodes:
  - {name: node, resources: {cpu: 2, memory: 16Gi}}
jobs:
  - {name: v1, queue: root.research.vision, tasks: &four [{name: worker, count: 4, resources: {cpu: 1, memory: 1Gi}}]}
  - {name: v2, queue: root.research.vision, tasks: *four}
  - {name: s1, queue: root.research.speech, tasks: *four}
  - {name: s2, queue: root.research.speech, tasks: *four}
expect:
  - {running: 2, pending: 14, needsNode: 8, evicted: 0}
  - {queue: root.research.vision, needsNode: [1, 3]}
