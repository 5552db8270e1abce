# A pod as a usual workload makes it, with the status that a kubelet gives it. The API server adds the rest.
metadata:
  name: usual
  labels: {app.kubernetes.io/part-of: recommendations, app.kubernetes.io/version: 2.14.1, environment: production}
  annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090", checksum/config: 5f1d7a0c9be34c2a8d6e}
spec:
  schedulerName: allot
  serviceAccountName: ranker
  nodeSelector: {kubernetes.io/os: linux}
  securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: main
      image: registry.example.com/recommendations/ranker:2.14.1
      args: [--config=/etc/ranker/config.yaml, --log-format=json]
      env:
        - {name: LOG_LEVEL, value: info}
        - {name: MODEL_STORE, value: "s3://models.example.com/ranker/current"}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: DATABASE_PASSWORD, valueFrom: {secretKeyRef: {name: database, key: password}}}
      ports: [{name: http, containerPort: 8080}]
      resources: {requests: {cpu: 400m, memory: 1Gi}, limits: {memory: 1Gi}}
      readinessProbe: {httpGet: {path: /ready, port: http}}
      volumeMounts:
        - {name: config, mountPath: /etc/ranker}
        - {name: scratch, mountPath: /tmp}
        - &token {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
    - name: metrics
      image: registry.example.com/platform/exporter:0.9.3
      ports: [{name: metrics, containerPort: 9090}]
      resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {memory: 64Mi}}
      volumeMounts: [*token]
  volumes:
    - {name: config, configMap: {name: ranker}}
    - {name: scratch, emptyDir: {}}
    - name: token
      projected:
        sources:
          - serviceAccountToken: {path: token, expirationSeconds: 3607}
          - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
          - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
status:
  phase: Running
  qosClass: Burstable
  hostIP: 192.0.2.1
  podIP: 198.51.100.1
  startTime: &started "2026-01-01T00:00:00Z"
  conditions:
    - {type: PodReadyToStartContainers, status: "True", lastTransitionTime: *started}
    - {type: Initialized, status: "True", lastTransitionTime: *started}
    - {type: Ready, status: "True", lastTransitionTime: *started}
    - {type: ContainersReady, status: "True", lastTransitionTime: *started}
    - {type: PodScheduled, status: "True", lastTransitionTime: *started}
  containerStatuses:
    - name: main
      image: registry.example.com/recommendations/ranker:2.14.1
      imageID: registry.example.com/recommendations/ranker@sha256:9c1185a5c5e9fc54612808977ee8f548b2258d31
      containerID: containerd://b3a8e0e1f9ab1bfe3a36f231f676f78bb30a519d2b21e6c530c0eee8ebb4a5d0
      ready: true
      started: true
      state: {running: {startedAt: *started}}
      allocatedResources: {cpu: 400m, memory: 1Gi}
      resources: {requests: {cpu: 400m, memory: 1Gi}, limits: {memory: 1Gi}}
    - name: metrics
      image: registry.example.com/platform/exporter:0.9.3
      imageID: registry.example.com/platform/exporter@sha256:35a9e381b1a27567549b5f8a6f783c167ebf809f
      containerID: containerd://3608bca1e44ea6c4d268eb6db02260269892c0b42b86bbf1e77a6fa16c3c9282
      ready: true
      started: true
      state: {running: {startedAt: *started}}
      allocatedResources: {cpu: 100m, memory: 64Mi}
      resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {memory: 64Mi}}
