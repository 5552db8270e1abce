queues: fair-scheduler.xml
settings: yarn-site.xml
nodes: [{yarnNodes: nodes.json}]
jobs: [{yarnApps: apps-*.json}]
