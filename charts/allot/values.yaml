# The image that you have built from the Dockerfile, with its tag or digest. There is no published one.
image: ""
imagePullSecrets: []

# One schedules, and the others stand by.
replicas: 2

# The values of spec.schedulerName to answer to. Namespaces are routed to the first.
schedulerNames: [allot]

# The policy, in any format that allot reads: --set-file policy=queues.yaml. This one gives each namespace a queue.
policy: |
  version: 1
# The yarn-site.xml that goes with a policy of YARN's.
settings: ""
# Or ConfigMaps of your own in place of both, each as NAMESPACE/NAME. Later ones override.
policyConfigMaps: []

# If false, allot may create no placeholder pods, and autoscalers do not see the members of a gang that are yet to be made.
standInPods: true
# The image that placeholders name, and never pull. The default is allot's own, which a list of allowed registries has.
placeholderImage: ""
# If true, allot may not write the status of Volcano's PodGroups.
besideVolcano: false

# The service account of each operator that you run, as NAMESPACE/NAME. Its pods then count toward whoever has submitted
# them, and not toward the operator. The keys are jobset, kuberay, leaderWorkerSet, mpi, spark and training.
operators: {}
# Further kinds that own pods, and may name their queue or gang: [{group: flink.apache.org, resources: [flinkdeployments]}].
owners: []

# The dashboard and the API, as an aggregated API. Each user sees the namespaces whose pods they may list.
views:
  enabled: true
  # Who sees every namespace and the policy, besides those who may list all pods.
  users: []
  groups: []

metrics:
  # These two need the Prometheus Operator, and have the labels by which your Prometheus picks them.
  serviceMonitor: false
  alerts: false
  labels: {}
  # A ConfigMap with the label grafana_dashboard, for Grafana's sidecar.
  grafanaDashboard: false
  # Adds yunikorn_queue_resource.
  yuniKorn: false

# More flags for allot serve, such as --log-format=json.
extraArgs: []

admission:
  # Without it, a pod's user is its service account, and its labels and annotations are not guarded.
  enabled: true
  # Who may name another user, besides Kubernetes's workload controllers and allot itself.
  trustedUsers: []
  trustedGroups: []
  # The kinds of the operators among those, whose pod templates must be guarded: [{group: ray.io, resources: [rayjobs]}].
  workloads: []
  # If false, only a PriorityClass can opt pods out of preemption.
  podsMayOptOut: true
  # Nothing is recorded or refused in these, nor in allot's own.
  exemptNamespaces: [kube-system]
  # The views and the metrics use this port and certificate too, even if admission is not enabled.
  port: 9443
  # A TLS Secret of your own for RELEASE.NAMESPACE.svc, and its authority in PEM. Else the chart makes and keeps one.
  secretName: ""
  authority: ""
  # If true, cert-manager issues and renews the certificate, and injects its authority.
  certManager: false
  # For each object that has the authority. One such as cert-manager.io/inject-ca-from takes the place of authority.
  annotations: {}

# This memory is enough for 5,000 nodes and 150,000 running pods. A small cluster needs far less.
resources:
  requests: {cpu: 500m, memory: 1Gi}
# allot must not wait behind, or be evicted for, the pods that it schedules.
priorityClassName: system-cluster-critical
# For a control plane that cannot reach the pod network, as on EKS with another network plugin.
hostNetwork: false
nodeSelector: {}
tolerations: []
podAnnotations: {}
