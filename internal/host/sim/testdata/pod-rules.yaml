nodes:
  - {name: a, count: 3, resources: {cpu: 8}, labels: {zone: a}}
  - {name: b, resources: {cpu: 1}, labels: {zone: b}}
  - {name: tainted, resources: {cpu: 8}, taints: [{key: gpu, effect: NoSchedule}]}
jobs:
  - name: spread
    tasks:
      - count: 6
        resources: {cpu: 1}
        labels: {app: spread}
        topologySpreadConstraints:
          - {topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: spread}}}
  # Each revision avoids only its own pods, and only the new one tolerates the taint.
  - name: apart
    tasks:
      - name: old
        count: 6
        labels: {app: apart, revision: old}
        affinity: &apart
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart}}, matchLabelKeys: [revision]}
      - {name: new, count: 6, labels: {app: apart, revision: new}, affinity: *apart, tolerations: [{key: gpu, operator: Exists}]}
expect:
  - {job: spread, running: 3}
  - {task: old, running: 4}
  - {task: new, running: 5}
