# An evicted task is asked for again once it has left, and starts its duration afresh.
until: 119s
nodes:
  - {name: node, count: 2, resources: {cpu: 4}}
jobs:
  - name: job
    tasks:
      - {name: usual, duration: 80s, startOn: node-0}
      - {name: prompt, duration: 80s, startOn: node-0, gracePeriod: 29s}
events:
  - {at: 10s, drain: node-0}
expect:
  - {task: usual, evicted: 1, running: 1}
  - {task: prompt, evicted: 1, finished: 1}
