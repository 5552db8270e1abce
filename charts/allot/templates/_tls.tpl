{{- define "allot.host" -}}
{{ .Release.Name }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "allot.secretName" -}}
{{- if .Values.admission.certManager }}
{{- .Release.Name }}-tls
{{- else }}
{{- .Values.admission.secretName | default .Release.Name }}
{{- end }}
{{- end }}

{{/* The data of the chart's own Secret, as YAML. It is kept among the values, so that all templates get the same keys. */}}
{{- define "allot.keys" -}}
{{- if not .Values.generatedKeys }}
{{- /* An upgrade keeps the certificate, since the running pods would not have a new one for a minute. */}}
{{- $keys := (lookup "v1" "Secret" .Release.Namespace .Release.Name).data }}
{{- if not $keys }}
{{- $signer := genCA "allot-ca" 3650 }}
{{- $pair := genSignedCert "allot" nil (list (include "allot.host" .)) 3650 $signer }}
{{- $keys = dict "ca.crt" (b64enc $signer.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key) }}
{{- end }}
{{- $_ := set .Values "generatedKeys" $keys }}
{{- end }}
{{- toYaml .Values.generatedKeys }}
{{- end }}

{{/* The authority that has signed the replicas' certificate, as PEM in base64. It is empty if that is injected. */}}
{{- define "allot.authority" -}}
{{- if or .Values.admission.secretName .Values.admission.certManager }}
{{- b64enc .Values.admission.authority }}
{{- else }}
{{- get (include "allot.keys" . | fromYaml) "ca.crt" }}
{{- end }}
{{- end }}

{{/* The annotations, as JSON, of each object that tells the API server of that authority. */}}
{{- define "allot.authorityAnnotations" -}}
{{- $annotations := dict }}
{{- if .Values.admission.certManager }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" .Release.Namespace .Release.Name) }}
{{- end }}
{{- merge $annotations (.Values.admission.annotations | default dict) | toJson }}
{{- end }}
