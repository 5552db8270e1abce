# The first job takes its node, then its rack. That leaves nothing for the strict job, and the third goes elsewhere.
nodes:
  - {name: far, resources: {cpu: 8}, rack: r2}
  - {name: near, count: 2, resources: {cpu: 1}, rack: r1}
  - {name: wanted, resources: {cpu: 1}, rack: r1}
jobs:
  - {name: first, tasks: [{count: 3, resources: {cpu: 1}, prefer: {nodes: [wanted], racks: [r1]}}]}
  - {name: strict, at: 1s, tasks: [{resources: {cpu: 1}, prefer: {racks: [r1], relax: false}}]}
  - {name: relaxed, at: 1s, tasks: [{resources: {cpu: 1}, prefer: {racks: [r1], relax: true}}]}
expect:
  - {job: strict, pending: 1}
  - {running: 4}
