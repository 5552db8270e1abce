# Each job waits for one change to the nodes, which for the first never comes.
nodes:
  - {name: a, resources: {cpu: 1}}
  - {name: b, resources: {cpu: 1}}
  - {name: c, resources: {cpu: 1, pods: 2}}
  - {name: late, at: 1h, resources: {cpu: 1}}
jobs:
  - {name: cordoned, tasks: [{nodeSelector: {kubernetes.io/hostname: a}}]}
  - {name: uncordoned, tasks: [{nodeSelector: {kubernetes.io/hostname: b}}]}
  - {name: resized, tasks: [{count: 3, resources: {cpu: 2}}]}
  - {name: patient, tasks: [{nodeSelector: {kubernetes.io/hostname: late}}]}
events:
  - {at: 0s, cordon: [a, b]}
  - {at: 1m, uncordon: b}
  - {at: 2m, resize: c, resources: {cpu: 16}}
expect:
  - {job: cordoned, pending: 1}
  - {job: uncordoned, running: 1}
  - {job: resized, running: 2, pending: 1}
  - {job: patient, running: 1}
