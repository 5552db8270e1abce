# Mappings place the jobs that name no queue. The created queues divide their parent evenly, and follow its template.
queues: policies/mappings.xml
until: 60s
nodes:
  - {name: node, resources: {memory: 60Gi}}
jobs:
  - {name: nightly, user: airflow, groups: [analysts], tasks: [{count: 60, resources: {memory: 1Gi}}]}
  - {name: ann-1, user: ann, groups: [staff, analysts], tasks: [{count: 5, resources: {memory: 1Gi}}]}
  - {name: ann-2, user: ann, groups: [staff, analysts], tasks: [{count: 5, resources: {memory: 1Gi}}]}
  - {name: bo, user: bo, groups: [analysts], tasks: [{count: 60, resources: {memory: 1Gi}}]}
  - {name: j-doe, user: j.doe, groups: [analysts], tasks: [{count: 60, resources: {memory: 1Gi}}]}
  - {name: unmapped, user: cy, tasks: [{count: 60, resources: {memory: 1Gi}}]}
expect:
  - {queue: root.etl, running: 20}
  - {queue: root.default, running: 10}
  - {queue: root.people.ann, running: 5, pending: 5}
  - {queue: root.people.bo, running: [12, 13]}
  - {queue: root.people.j_dot_doe, running: [12, 13]}
