{{- if .Values.admission.enabled }}
{{- if ne (empty .Values.admission.secretName) (empty .Values.admission.authority) }}
{{- fail "admission.secretName and admission.authority go together" }}
{{- end }}
{{- $authority := b64enc .Values.admission.authority }}
{{- if not .Values.admission.secretName }}
{{- /* An upgrade keeps the certificate, since the running pods would not have a new one for a minute. */}}
{{- $keys := (lookup "v1" "Secret" .Release.Namespace .Release.Name).data }}
{{- if not $keys }}
{{- $host := printf "%s.%s.svc" .Release.Name .Release.Namespace }}
{{- $signer := genCA "allot" 3650 }}
{{- $pair := genSignedCert "allot" nil (list $host) 3650 $signer }}
{{- $keys = dict "ca.crt" (b64enc $signer.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key) }}
{{- end }}
{{- $authority = get $keys "ca.crt" }}
apiVersion: v1
kind: Secret
metadata: {{- include "allot.metadata" . | nindent 2 }}
type: kubernetes.io/tls
data: {{- toYaml $keys | nindent 2 }}
---
{{- end }}
apiVersion: v1
kind: Service
metadata: {{- include "allot.metadata" . | nindent 2 }}
spec:
  selector: {{ include "allot.selector" . }}
  ports: [{name: admission, port: {{ .Values.admission.port }}, targetPort: admission}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {{- include "allot.globalMetadata" . | nindent 2 }}
webhooks:
- name: route.allot.dev
  {{- include "allot.webhook" (dict "chart" . "authority" $authority "path" (printf "/route/%s" (first .Values.schedulerNames))) | nindent 2 }}
  namespaceSelector:
    matchExpressions:
      - {{ include "allot.notExempt" . }}
      - {operator: In, {{ include "allot.routeLabel" . }}}
  rules:
    - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  matchConditions:
    - name: for-another
      expression: "!(object.spec.schedulerName in {{ toJson .Values.schedulerNames | replace `"` "'" }})"
{{- include "allot.submitterWebhooks" (dict "chart" . "authority" $authority "path" "/record") }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{- include "allot.globalMetadata" . | nindent 2 }}
webhooks:
{{- include "allot.submitterWebhooks" (dict "chart" . "authority" $authority "path" "/verify") }}
{{- end }}
