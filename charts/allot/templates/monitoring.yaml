{{- with .Values.metrics }}
{{- if .serviceMonitor }}
apiVersion: v1
kind: Service
metadata: {{- include "allot.partMetadata" (list $ "metrics") | nindent 2 }}
spec:
  clusterIP: None
  # A replica that has lost the cluster is the one to hear from.
  publishNotReadyAddresses: true
  selector: {{ include "allot.selector" $ }}
  ports: [{name: http, port: 9080, targetPort: http}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "allot.partMetadata" (list $ "metrics" .labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/part-of: {{ quote $.Release.Name }}}
  endpoints: [{port: http, path: /metrics}]
{{- end }}
{{- if .alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "allot.partMetadata" (list $ "alerts" .labels) | nindent 2 }}
spec: {{- $.Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .grafanaDashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "allot.partMetadata" (list $ "grafana" (dict "grafana_dashboard" "1")) | nindent 2 }}
data:
  allot.json: {{ $.Files.Get "files/grafana.json" | quote }}
{{- end }}
{{- end }}
