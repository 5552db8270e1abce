# The image, with its tag or digest, as scripts/push-image prints it. Only a chart packaged with an image has a default.
image: ""
# The Secrets for pulling the image, as in a pod spec.
imagePullSecrets: []

# One replica schedules, and the others stand by. A PodDisruptionBudget lets one replica be evicted at a time.
replicas: 2

# allot schedules the pods that have one of these scheduler names. Namespaces are routed to the first name. Do not list
# default-scheduler, because allot's own pods need another scheduler. Label namespaces instead.
schedulerNames: [allot]

# The text of the policy, in any format that allot reads. Set it with --set-file policy=queues.yaml. The default gives
# each namespace a queue.
policy: |
  version: 1
# The text of the yarn-site.xml that goes with a YARN policy.
settings: ""
# Your own ConfigMaps to read in place of policy and settings, each as NAMESPACE/NAME. Later ones override earlier ones.
policyConfigMaps: []

# Lets allot create placeholder pods in every namespace. Without placeholder pods, autoscalers do not see the members of
# a gang that do not exist yet.
standInPods: true
# The image of placeholder pods, which is never pulled. If it is empty, they use allot's own image.
placeholderImage: ""
# Set this if Volcano runs in the cluster too. allot then may not write the status of Volcano's PodGroups.
besideVolcano: false

# The service account of each operator that you run, as NAMESPACE/NAME. The operator's pods then count toward the user
# who submitted the workload. The keys are jobset, kuberay, leaderWorkerSet, mpi, spark and training.
operators: {}
# More kinds that own pods and may name a queue or a gang, such as
# [{group: flink.apache.org, resources: [flinkdeployments]}].
owners: []

views:
  # Serves the dashboard and the APIs. Each user sees the namespaces in which they may list pods.
  enabled: true
  # Users who see every namespace and the policy, besides the users who may list all pods.
  users: []
  # Groups whose members see every namespace and the policy.
  groups: []

metrics:
  # Installs a ServiceMonitor, for the Prometheus Operator.
  serviceMonitor: false
  # Installs the alerts as a PrometheusRule, for the Prometheus Operator.
  alerts: false
  # The labels by which your Prometheus selects the ServiceMonitor and the PrometheusRule.
  labels: {}
  # Installs the Grafana dashboard as a ConfigMap with the label grafana_dashboard, for Grafana's sidecar.
  grafanaDashboard: false
  # Adds the metric yunikorn_queue_resource.
  yuniKorn: false

# More flags for allot serve, such as --log-format=json.
extraArgs: []

admission:
  # Records who submitted each pod. If it is false, a pod's user is its service account, no namespace is routed, and
  # allot's labels and annotations are not guarded.
  enabled: true
  # The exact names of users who may name another user as a submitter. Kubernetes's workload controllers and allot
  # itself are always trusted.
  trustedUsers: []
  # The exact names of groups whose members are trusted in the same way.
  trustedGroups: []
  # The kinds that trusted operators read, such as [{group: ray.io, resources: [rayjobs]}]. The webhook records the
  # submitter in their pod templates.
  workloads: []
  # Lets a pod opt out of preemption by a label or an annotation. If it is false, only a PriorityClass can opt pods out.
  podsMayOptOut: true
  # Nothing is recorded, routed or refused in these namespaces, or in allot's own.
  exemptNamespaces: [kube-system]
  # The HTTPS port of the webhook, the dashboard, the APIs and the metrics. It is used without admission control too.
  port: 9443
  # Your own TLS Secret for RELEASE.NAMESPACE.svc. If it is empty, the chart makes a certificate. A renewed certificate
  # needs no restart.
  secretName: ""
  # The certificate authority of your own Secret, in PEM. admission.secretName needs it,
  # unless an annotation injects it.
  authority: ""
  # Has cert-manager create an authority, issue and renew the certificate, and inject the authority.
  certManager: false
  # Annotations for the webhook configurations and the APIService. An annotation that injects the authority, such as
  # cert-manager.io/inject-ca-from, replaces admission.authority.
  annotations: {}

# The resources of each replica. The default is enough for 5,000 nodes and 150,000 running pods.
resources:
  requests: {cpu: 500m, memory: 1Gi}
# The replicas' priority class. allot must not wait behind, or be evicted for, the pods that it schedules.
priorityClassName: system-cluster-critical
# Set this if the control plane cannot reach the pod network, as on EKS with another network plugin.
hostNetwork: false
# The replicas' node selector.
nodeSelector: {}
# The replicas' tolerations.
tolerations: []
# Annotations for the replicas' pods.
podAnnotations: {}
