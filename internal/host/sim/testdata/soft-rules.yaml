# The follower's preferred affinity takes it to the fuller node, which leaves the other whole for the large task.
nodes:
  - {name: node, count: 2, resources: {cpu: 4}}
jobs:
  - {name: cache, tasks: [{resources: {cpu: 1}, labels: {app: cache}}]}
  - name: follower
    at: 1s
    tasks:
      - resources: {cpu: 1}
        affinity:
          podAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - {weight: 1, podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: cache}}}}
  - {name: large, at: 2s, tasks: [{resources: {cpu: 4}}]}
expect:
  - {running: 3}
