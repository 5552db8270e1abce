{{- if not .Values.policyConfigMaps }}
{{- /* allot looks for a policy under the name that it has at home. */}}
{{- $key := "queues.yaml" }}
{{- if regexMatch `^\W*<` .Values.policy }}
{{- $key = contains "<allocations" .Values.policy | ternary "fair-scheduler.xml" "capacity-scheduler.xml" }}
{{- else if and .Values.settings (regexMatch `(?m)^(version|partitions):` .Values.policy) }}
{{- fail "settings needs a policy of YARN's" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "allot.metadata" . | nindent 2 }}
  # When this changes with the policy, the running replicas only warn of what they cannot read.
  annotations: {allot.dev/image: {{ quote .Values.image }}}
data:
  {{- dict $key .Values.policy | toYaml | nindent 2 }}
  {{- with .Values.settings }}
  {{- dict "yarn-site.xml" . | toYaml | nindent 2 }}
  {{- end }}
{{- else if or .Values.settings (ne (trim .Values.policy) "version: 1") }}
{{- fail "policyConfigMaps takes the place of policy and settings" }}
{{- end }}
