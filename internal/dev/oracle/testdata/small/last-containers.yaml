# The two are level when there is room for one large container or two small ones. Each side breaks that tie its own way.
policy: <allocations><queue name="a"/><queue name="b"/></allocations>
settings: {yarn.scheduler.fair.reservable-nodes: 0}
nodes: [{count: 1, size: {memory: 16384, cores: 40}}]
jobs:
  - {name: large, queue: b, count: 20, size: {memory: 3072, cores: 1}}
  - {name: small, queue: a, count: 20, size: {memory: 2048, cores: 1}}
hadoop: {large: root.b / 2 running, small: root.a / 5 running}
allot: {large: root.b / 3 running, small: root.a / 3 running}
