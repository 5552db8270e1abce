# The rights that allot serve needs, and the admission policies that keep those from being more. Apply all of this file,
# and bind the role to allot's user or service account with a ClusterRoleBinding, as the Helm chart does.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allot
rules:
  - {apiGroups: [""], resources: [nodes, namespaces], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, delete]}
  - {apiGroups: [""], resources: [pods/binding, events], verbs: [create]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
  # Without this, a pod that has grown in place past a maximum is evicted, and not resized back.
  - {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
  # This is no real resource. The policy below knows the role's holders by it.
  - {apiGroups: [confinement.allot.dev], resources: [schedulers], verbs: [be]}
  # Optional: a new leader reads its evictions back from their events, so that links to evicted pods keep working.
  - {apiGroups: [""], resources: [events], verbs: [list]}
  # Optional: placeholder pods, which show autoscalers the members of a gang that do not exist yet.
  - {apiGroups: [""], resources: [pods], verbs: [create]}
  # Optional: marks on nodes, without which autoscalers remove the nodes that allot has reserved.
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  # Optional: the PodGroups of scheduler-plugins and Volcano. Some releases have no status subresource.
  - {apiGroups: [scheduling.x-k8s.io, scheduling.volcano.sh], resources: [podgroups], verbs: [list, watch]}
  - {apiGroups: [scheduling.x-k8s.io, scheduling.volcano.sh], resources: [podgroups, podgroups/status], verbs: [patch]}
  # Optional: Kubernetes's own PodGroups. Where the cluster has them, a pod that names one waits without these.
  - {apiGroups: [scheduling.k8s.io], resources: [podgroups], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [podgroups/status], verbs: [patch]}
  # Optional: for pods with persistent volumes.
  - {apiGroups: [""], resources: [persistentvolumes, persistentvolumeclaims], verbs: [list, watch, update]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments], verbs: [list, watch]}
  # Optional: for pods with resource claims.
  - {apiGroups: [resource.k8s.io], resources: [resourceslices, deviceclasses, devicetaintrules], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get, list, watch, update]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims/status, resourceclaims/binding], verbs: [update, patch]}
  # Only for extended resources that DRA serves. allot makes a claim for each such pod.
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [create, delete]}
  # With --tls-listen: to learn who calls, and what they may see. The ConfigMap is the API server's, in kube-system.
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [extension-apiserver-authentication], verbs: [list, watch]}
  # Optional: the saved state, which has the last good policy and the queues that drain. Change the name if the Lease's,
  # or without one the first scheduler name, is not allot. The chart grants this in its own namespace alone.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [allot-state], verbs: [get, create, patch]}
  # Optional: allot's own kinds, which it installs. Without these, usage is kept only in memory and no queue can be paused.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [queues.allot.dev, namespacequeues.allot.dev, usagerecords.allot.dev]
    verbs: [create, patch]
  - {apiGroups: [allot.dev], resources: [queues, namespacequeues], verbs: [list, watch, create, patch, delete]}
  # The chart grants this in its own namespace alone.
  - {apiGroups: [allot.dev], resources: [usagerecords], verbs: [get, list, create, update, patch, delete]}
  # With --queues-configmap, add "get" on those ConfigMaps. With --lease, add "get", "create" and "update" on that Lease.
  # Optional: with these, a label on a workload names the queue, job or gang of its pods.
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [replicasets, deployments, statefulsets, daemonsets], verbs: [list, watch]}
  # Optional: the same for operators' workloads. Add any other kind that owns your pods.
  - {apiGroups: [jobset.x-k8s.io, leaderworkerset.x-k8s.io, ray.io, sparkoperator.k8s.io], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [kubeflow.org], resources: [pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mpijobs, notebooks], verbs: [list, watch]}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [list, watch]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [argoproj.io], resources: [workflows, cronworkflows, rollouts], verbs: [list, watch]}
  - {apiGroups: [tekton.dev], resources: [taskruns, pipelineruns], verbs: [list, watch]}
---
# The right to create any pod would give allot every Secret and every node. So it may create only placeholders.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: account.allot.dev
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status]}
  matchConditions:
    # An administrator has every right, and so also one that the role does not give.
    - name: by-allot
      expression: >-
        !("system:nodes" in request.userInfo.?groups.orValue([])) &&
        authorizer.group("confinement.allot.dev").resource("schedulers").check("be").allowed() &&
        !authorizer.group("confinement.allot.dev").resource("administrators").check("be").allowed()
  variables:
    # If you give allot --placeholder-image, name that here.
    - name: images
      expression: '["registry.k8s.io/pause:3.10"]'
    - name: isForAllot
      expression: object.spec.schedulerName != "default-scheduler"
    - name: spec
      expression: dyn(object.spec)
    - name: container
      expression: dyn(object.spec.containers[0])
    - name: annotations
      expression: object.metadata.?annotations.orValue({})
    - name: oldAnnotations
      expression: oldObject.metadata.?annotations.orValue({})
  validations:
    - expression: >-
        oldObject != null || variables.isForAllot && object.metadata.name.matches("^stand-in-[0-9a-f]{12}-") &&
        object.metadata.?labels[?"allot.dev/stand-in"].orValue("") != ""
      message: allot may create only placeholders, which have its scheduler name and their own label and form of name
      reason: Forbidden
    # These are the fields that allot sets, and those that Kubernetes's defaults and admission plugins add.
    - expression: >-
        oldObject != null || variables.spec.all(field, field in [
          "affinity", "automountServiceAccountToken", "containers", "dnsConfig", "dnsPolicy", "enableServiceLinks",
          "hostUsers", "imagePullSecrets", "nodeSelector", "os", "overhead", "preemptionPolicy", "priority",
          "priorityClassName", "resourceClaims", "restartPolicy", "runtimeClassName", "schedulerName", "schedulingGates",
          "securityContext", "serviceAccount", "serviceAccountName", "terminationGracePeriodSeconds", "tolerations", "topologySpreadConstraints"])
      message: a placeholder has no node, volumes, init containers or access to its host
      reason: Forbidden
    - expression: >-
        oldObject != null ||
        size(object.spec.containers) == 1 && variables.container.image in variables.images &&
        variables.container.all(field, field in [
          "image", "imagePullPolicy", "name", "resizePolicy", "resources", "securityContext",
          "terminationMessagePath", "terminationMessagePolicy"])
      messageExpression: >-
        "a placeholder has one container of the image " + variables.images[0] + ", with no command, environment or ports"
      reason: Forbidden
    - expression: >-
        oldObject != null ||
        !object.spec.?automountServiceAccountToken.orValue(true) &&
        object.spec.?serviceAccountName.orValue("default") == "default"
      message: a placeholder has the default service account, and no token
      reason: Forbidden
    - expression: >-
        oldObject != null ||
        object.spec.?securityContext.?runAsNonRoot.orValue(false) &&
        !object.spec.?securityContext.?sysctls.hasValue() && !object.spec.?securityContext.?windowsOptions.hasValue() &&
        !variables.container.?securityContext.?allowPrivilegeEscalation.orValue(true) &&
        variables.container.securityContext.?runAsNonRoot.orValue(true) &&
        !variables.container.securityContext.?privileged.orValue(false) &&
        !variables.container.securityContext.?windowsOptions.hasValue() &&
        !variables.container.securityContext.?capabilities.?add.hasValue()
      message: a placeholder has no privileges
      reason: Forbidden
    # A write to the status can change labels too. Those and a pod's address decide where a Service's traffic goes.
    - expression: >-
        oldObject == null ||
        object.spec == oldObject.spec && object.metadata.?labels == oldObject.metadata.?labels &&
        object.status.?podIP == oldObject.status.?podIP && object.status.?podIPs == oldObject.status.?podIPs &&
        variables.annotations.all(key,
          key.startsWith("allot.dev/") || variables.annotations[?key] == variables.oldAnnotations[?key]) &&
        variables.oldAnnotations.all(key, key.startsWith("allot.dev/") || key in variables.annotations)
      message: allot may change only its own annotations on a pod, and neither its spec, its labels nor its address
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: account.allot.dev
spec: {policyName: account.allot.dev, validationActions: [Deny]}
---
# The right to patch a node would let allot drain it, or draw pods to it. So it may write only its mark.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nodes.allot.dev
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [nodes]}
  matchConditions:
    - name: by-allot
      expression: >-
        !("system:nodes" in request.userInfo.?groups.orValue([])) &&
        authorizer.group("confinement.allot.dev").resource("schedulers").check("be").allowed() &&
        !authorizer.group("confinement.allot.dev").resource("administrators").check("be").allowed()
  variables:
    - name: marks
      expression: '["allot.dev/reserved", "karpenter.sh/do-not-disrupt", "cluster-autoscaler.kubernetes.io/scale-down-disabled"]'
    - name: specs
      expression: "[dyn(object).?spec.orValue({}), dyn(oldObject).?spec.orValue({})]"
    - name: annotations
      expression: "[object.metadata.?annotations.orValue({}), oldObject.metadata.?annotations.orValue({})]"
    - name: taints
      expression: >-
        variables.specs.map(spec,
          spec.?taints.orValue([]).filter(t, t.key != "allot.dev/reserved" || t.effect != "PreferNoSchedule"))
  validations:
    - expression: >-
        variables.taints[0] == variables.taints[1] &&
        variables.specs.all(spec, spec.all(field,
          field == "taints" || variables.specs[0][?field] == variables.specs[1][?field])) &&
        variables.annotations.all(some, some.all(key,
          key in variables.marks || variables.annotations[0][?key] == variables.annotations[1][?key])) &&
        ["labels", "ownerReferences", "finalizers"].all(field,
          dyn(object.metadata)[?field] == dyn(oldObject.metadata)[?field])
      message: allot may change only its mark for autoscalers on a node
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nodes.allot.dev
spec: {policyName: nodes.allot.dev, validationActions: [Deny]}
---
# A binding shows only its pod's name, which is why a placeholder's has a form of its own.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: placeholders.allot.dev
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [bindings, pods/binding]}
  validations:
    - expression: '!object.metadata.name.matches("^stand-in-[0-9a-f]{12}-")'
      message: a pod with the name of one of allot's placeholders is never bound
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: placeholders.allot.dev
spec: {policyName: placeholders.allot.dev, validationActions: [Deny]}
---
# A webhook in a definition would have the API server call any address.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kinds.allot.dev
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - operations: [CREATE, UPDATE]
        apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        resourceNames: [queues.allot.dev, namespacequeues.allot.dev, usagerecords.allot.dev]
  validations:
    - expression: dyn(object).spec.?conversion.?strategy.orValue("None") == "None"
      message: allot's own kinds have no conversion webhook
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kinds.allot.dev
spec: {policyName: kinds.allot.dev, validationActions: [Deny]}
---
# Whoever may view a namespace may read the copies of its queues.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenant.allot.dev
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
  - {apiGroups: [allot.dev], resources: [namespacequeues], verbs: [get, list, watch]}
