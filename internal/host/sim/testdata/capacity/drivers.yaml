# Drivers may take a tenth of 40Gi. One that does not fit waits with its workers, and a smaller one passes it.
queues: policies/drivers.xml
until: 60s
nodes:
  - {name: node, resources: {memory: 40Gi}}
jobs:
  - name: first
    user: ann
    tasks: [{name: driver, driver: true, resources: {memory: 3Gi}}, {count: 3, resources: {memory: 1Gi}}]
  - name: large
    user: ann
    tasks: [{name: driver, driver: true, resources: {memory: 2Gi}}, {count: 3, resources: {memory: 1Gi}}]
  - name: small
    user: ann
    tasks: [{name: driver, driver: true, resources: {memory: 1Gi}}, {count: 3, resources: {memory: 1Gi}}]
  - name: last
    user: ann
    tasks: [{name: driver, driver: true, resources: {memory: 1Gi}}, {count: 3, resources: {memory: 1Gi}}]
expect:
  - {job: first, running: 4}
  - {job: large, running: 0, pending: 1}
  - {job: small, running: 4}
  - {job: last, running: 0, pending: 1}
