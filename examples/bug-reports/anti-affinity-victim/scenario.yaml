# Based on YUNIKORN-3442. Two pods keep the database off the node: "big" uses the CPU, and the database has an
# anti-affinity to "noisy". A scheduler that picks victims by resources alone evicts "big" over and over, and the
# database never starts. allot evicts both in one preemption, and leaves the bystander alone.
queues: queues.yaml
until: 10m
nodes:
  - {name: node, resources: {cpu: 4, memory: 8Gi}}
jobs:
  - {name: noisy, queue: batch, tasks: [{resources: {cpu: 500m, memory: 256Mi}, labels: {app: noisy}}]}
  - {name: bystander, queue: batch, at: 1s, tasks: [{resources: {cpu: 500m, memory: 256Mi}}]}
  - {name: big, queue: batch, at: 2s, tasks: [{resources: {cpu: 3, memory: 4Gi}}]}
  - name: database
    queue: prod
    at: 10s
    tasks:
      - resources: {cpu: 2, memory: 2Gi}
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: noisy}}}
expect:
  - {job: database, running: 1}
  - {job: noisy, running: 0, evicted: 1}
  - {job: big, evicted: 1}
  - {job: bystander, running: 1, evicted: 0}
