# Three minutes of a small cluster, as a ResourceManager of Hadoop 3.5.0 has listed them.
# docs/tasks/replay-yarn-history.md explains it.
# Try: allot simulate examples/replay/scenario.yaml --compare examples/replay/proposed.xml
queues: fair-scheduler.xml
nodes:
  - yarnNodes: nodes.json
jobs:
  - yarnApps: apps.json
