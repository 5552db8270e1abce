{{- define "allot.selector" -}}
{app.kubernetes.io/name: allot, app.kubernetes.io/instance: {{ quote .Release.Name }}}
{{- end }}

{{- define "allot.metadata" -}}
name: {{ quote .Release.Name }}
namespace: {{ quote .Release.Namespace }}
labels: {{ include "allot.selector" . }}
{{- end }}

{{/* For a list of the chart, the end of a name, and perhaps more labels. It lacks the selector, so that it is not taken for the policy. */}}
{{- define "allot.partMetadata" -}}
{{- $chart := first . -}}
name: {{ $chart.Release.Name }}-{{ index . 1 }}
namespace: {{ quote $chart.Release.Namespace }}
labels: {{ merge (dict "app.kubernetes.io/part-of" $chart.Release.Name) (slice . 2 | first | default dict) | toJson }}
{{- end }}

{{/* The name of an object outside the release's namespace. */}}
{{- define "allot.globalName" -}}
{{ .Release.Name }}.{{ .Release.Namespace }}
{{- end }}

{{- define "allot.globalMetadata" -}}
name: {{ include "allot.globalName" . }}
labels: {{ include "allot.selector" . }}
{{- end }}

{{/* The names that allot answers to, as JSON. As in allot serve, scheduler-plugins brings a second name. */}}
{{- define "allot.schedulerNames" -}}
{{- $aliases := has "scheduler-plugins" .Values.schedulerNames | ternary (list "scheduler-plugins-scheduler") list }}
{{- concat .Values.schedulerNames $aliases | uniq | toJson }}
{{- end }}

{{/* The commands find a release by this group. */}}
{{- define "allot.apiGroup" -}}
{{ include "allot.globalName" . }}.views.allot.dev
{{- end }}

{{- define "allot.subjects" -}}
[{kind: ServiceAccount, name: {{ quote .Release.Name }}, namespace: {{ quote .Release.Namespace }}}]
{{- end }}

{{- define "allot.flowSubjects" -}}
[{kind: ServiceAccount, serviceAccount: {name: {{ quote .Release.Name }}, namespace: {{ quote .Release.Namespace }}}}]
{{- end }}

{{- define "allot.user" -}}
system:serviceaccount:{{ .Release.Namespace }}:{{ .Release.Name }}
{{- end }}

{{/* A cluster that allows only some registries has allowed allot's own image. No placeholder is ever run. */}}
{{- define "allot.placeholderImage" -}}
{{ .Values.placeholderImage | default .Values.image }}
{{- end }}

{{/* Empty unless Helm can see a cluster, as helm template cannot. */}}
{{- define "allot.seesCluster" -}}
{{ if lookup "v1" "Namespace" "" "kube-system" }}true{{ end }}
{{- end }}

{{- define "allot.policyConfigMaps" -}}
{{ .Values.policyConfigMaps | default (list (printf "%s/%s" .Release.Namespace .Release.Name)) | join "," }}
{{- end }}
