{{- if .Values.admission.enabled }}
{{- $authority := include "allot.authority" . }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "allot.globalMetadata" . | nindent 2 }}
  annotations: {{ include "allot.webhookAnnotations" . }}
webhooks:
# This is sent the pods that name allot too, since only a webhook that was called is called again after a later one.
# It may fail, so that those pods do not depend on it. The policy in guard.yaml refuses the others.
- name: route.allot.dev
  {{- $path := printf "/route/%s" (include "allot.schedulerNames" . | fromJsonArray | join "/") }}
  {{- include "allot.webhook" (dict "chart" . "authority" $authority "path" $path "failurePolicy" "Ignore") | nindent 2 }}
  timeoutSeconds: 5
  namespaceSelector:
    matchExpressions:
      - {{ include "allot.notExempt" . }}
      - {operator: In, {{ include "allot.routeLabel" . }}}
  rules:
    - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
# A pod from a backup has what its binding once wrote.
- name: unbind.allot.dev
  {{- include "allot.webhook" (dict "chart" . "authority" $authority "path" "/unbind") | nindent 2 }}
  namespaceSelector:
    matchExpressions: [{{ include "allot.notExempt" . }}]
  rules:
    - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  matchConditions:
    - name: for-allot
      expression: object.spec.schedulerName in {{ include "allot.schedulerNames" . }}
    - name: was-bound
      expression: >-
        ["allot.dev/requested-queue", "allot.dev/bound-job", "allot.dev/gang-member", "allot.dev/granted-size"].exists(key,
          key in object.metadata.?annotations.orValue({}))
{{- include "allot.submitterWebhooks" (dict "chart" . "authority" $authority "path" "/record") }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "allot.globalMetadata" . | nindent 2 }}
  annotations: {{ include "allot.webhookAnnotations" . }}
webhooks:
{{- include "allot.submitterWebhooks" (dict "chart" . "authority" $authority "path" "/verify") }}
{{- end }}
