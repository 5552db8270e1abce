{{/* CEL: the request is from someone who may name another user as the submitter. */}}
{{- define "allot.isTrusted" -}}
{{- $users := concat (list "system:kube-controller-manager" (include "allot.user" .)) .Values.admission.trustedUsers }}
{{- range list "cronjob" "daemon-set" "deployment" "job" "replicaset" "replication" "statefulset" }}
{{- $users = append $users (printf "system:serviceaccount:kube-system:%s-controller" .) }}
{{- end }}
{{- range .Values.operators }}
{{- $users = append $users (printf "system:serviceaccount:%s" (replace "/" ":" .)) }}
{{- end -}}
(request.userInfo.username in {{ toJson $users }}
{{- with .Values.admission.trustedGroups }} || request.userInfo.?groups.orValue([]).exists(g, g in {{ toJson . }}){{ end }})
{{- end }}

{{/* CEL: the pod template of the named variable, which is a pod or one of Kubernetes's workloads. */}}
{{- define "allot.templateOf" -}}
{{ . }}.spec.?jobTemplate.?spec.?template.or({{ . }}.spec.?template).orValue({{ . }})
{{- end }}

{{- define "allot.notExempt" -}}
{key: kubernetes.io/metadata.name, operator: NotIn, values: {{ append .Values.admission.exemptNamespaces .Release.Namespace | toJson }}}
{{- end }}

{{- define "allot.routeLabel" -}}
key: allot.dev/scheduler, values: [{{ first .Values.schedulerNames | quote }}]
{{- end }}

{{/* The annotations, as JSON, of a webhook configuration. Without the first, AKS edits it, and Helm 4 cannot upgrade it. */}}
{{- define "allot.webhookAnnotations" -}}
{{- merge (include "allot.authorityAnnotations" . | fromJson) (dict "admissions.enforcer/disabled" "true") | toJson }}
{{- end }}

{{/* What every webhook has. It takes the chart's context as "chart", a "path", the "authority" and perhaps a "failurePolicy". */}}
{{- define "allot.webhook" -}}
admissionReviewVersions: [v1]
sideEffects: None
failurePolicy: {{ .failurePolicy | default "Fail" }}
{{- if ne .path "/verify" }}
reinvocationPolicy: IfNeeded
{{- end }}
clientConfig:
  {{- with .authority }}
  caBundle: {{ . }}
  {{- end }}
  service:
    name: {{ quote .chart.Release.Name }}
    namespace: {{ quote .chart.Release.Namespace }}
    port: {{ .chart.Values.admission.port }}
    path: {{ .path }}
{{- end }}

{{/* The webhooks that are sent each new or changed template of a pod for allot. It takes what allot.webhook does. */}}
{{- define "allot.submitterWebhooks" -}}
{{- $chart := .chart }}
{{- $untrusted := printf "!%s" (include "allot.isTrusted" $chart) }}
{{- $template := include "allot.templateOf" "object" }}
{{- range $scope, $operator := dict "routed" "In" "named" "NotIn" }}
- name: {{ $scope }}.submitter.allot.dev
  {{- include "allot.webhook" $ | nindent 2 }}
  namespaceSelector:
    matchExpressions:
      - {{ include "allot.notExempt" $chart }}
      - {operator: {{ $operator }}, {{ include "allot.routeLabel" $chart }}}
  rules:
    - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [replicationcontrollers]}
    - {operations: [CREATE, UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [daemonsets, deployments, replicasets, statefulsets]}
    - {operations: [CREATE, UPDATE], apiGroups: [batch], apiVersions: [v1], resources: [cronjobs, jobs]}
  matchConditions:
    - name: untrusted
      expression: {{ quote $untrusted }}
    - name: changed
      expression: oldObject == null || {{ $template }} != {{ include "allot.templateOf" "oldObject" }}
    {{- if eq $scope "named" }}
    - name: for-allot
      expression: {{ $template }}.?spec.?schedulerName.orValue("") in {{ include "allot.schedulerNames" $chart }}
    {{- end }}
{{- end }}
{{- $workloads := $chart.Values.admission.workloads }}
{{- range $name, $account := $chart.Values.operators }}
{{- $workloads = append $workloads (get ($chart.Files.Get "files/operators.yaml" | fromYaml) $name) }}
{{- end }}
{{- with $workloads }}
# An operator may name the scheduler itself, so every template of these kinds is sent.
- name: operators.submitter.allot.dev
  {{- include "allot.webhook" $ | nindent 2 }}
  namespaceSelector:
    matchExpressions: [{{ include "allot.notExempt" $chart }}]
  rules:
    {{- range . }}
    - {operations: [CREATE, UPDATE], apiGroups: [{{ quote .group }}], apiVersions: ["*"], resources: {{ toJson .resources }}}
    {{- end }}
  matchConditions:
    - name: untrusted
      expression: {{ quote $untrusted }}
    - name: changed
      expression: oldObject == null || object.?spec != oldObject.?spec || object.metadata.?annotations != oldObject.metadata.?annotations
{{- end }}
{{- end }}
