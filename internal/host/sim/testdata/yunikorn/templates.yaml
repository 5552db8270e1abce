# A created leaf takes the nearest template whole, also through a created parent. A declared leaf takes none.
queues: policies/templates.yaml
until: 60s
nodes:
  - {name: node, resources: {cpu: 100}}
jobs:
  - {name: ann1, user: ann.lee, groups: [students], namespace: algebra, tasks: &one [{resources: {cpu: 1}}]}
  - {name: ann2, user: ann.lee, groups: [students], namespace: algebra, at: 1s, tasks: &six [{count: 6, resources: {cpu: 1}}]}
  - {name: bo, user: bo, groups: [students], namespace: algebra, tasks: *six}
  - {name: web1, user: cy, namespace: web, tasks: *one}
  - {name: web2, user: cy, namespace: web, at: 1s, tasks: *one}
  - {name: shop, user: cy, namespace: shop, tasks: *six}
  - {name: declared, user: cy, namespace: declared, tasks: *six}
expect:
  - {queue: root.courses.algebra.ann_dot_lee, running: 2}
  - {job: ann2, running: 1} # root's maxapplications is not in the nearer template
  - {queue: root.courses.algebra.bo, running: 2}
  - {queue: root.web, running: 1, pending: 1}
  - {queue: root.shop, running: 4}
  - {queue: root.declared, running: 6}
