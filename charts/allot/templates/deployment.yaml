apiVersion: apps/v1
kind: Deployment
metadata: {{- include "allot.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  # A standby is ready once it has read the cluster, so a leader is stopped only when another can take over.
  strategy:
    {{- if .Values.hostNetwork }}
    # A node has ports for one replica, so there may be no node for one more.
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels: {{ include "allot.selector" . }}
  template:
    metadata:
      labels: {{ include "allot.selector" . }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ quote .Release.Name }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {{ include "allot.selector" $ }}}
          matchLabelKeys: [pod-template-hash]
        {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: allot
          image: {{ required "set image to the reference that scripts/push-image prints" .Values.image | quote }}
          args:
            - serve
            - --scheduler-name={{ join "," .Values.schedulerNames }}
            - --queues-configmap={{ include "allot.policyConfigMaps" . }}
            - --lease={{ .Release.Namespace }}/{{ .Release.Name }}
            - --placeholder-image={{ include "allot.placeholderImage" . }}
            - --listen=:9080
            - --tls-listen=:{{ .Values.admission.port }}
            - --tls-certificates=/etc/allot/tls
            {{- if .Values.views.enabled }}
            - --api-group={{ include "allot.apiGroup" . }}
            {{- else }}
            - --no-views
            {{- end }}
            {{- if .Values.metrics.yuniKorn }}
            - --yunikorn-metrics
            {{- end }}
            {{- if .Values.admission.enabled }}
            - --trust-user-annotation
            - --admission-listen=:{{ .Values.admission.port }}
            - --admission-certificates=/etc/allot/tls
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          # A standby passes requests for the views to the leader, at this address.
          env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
          ports:
            - {name: http, containerPort: 9080}
            - {name: admission, containerPort: {{ .Values.admission.port }}}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          # /healthz gives the scheduler 20 s to answer.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 25
            failureThreshold: 2
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # A replica answers until the Service has let go of the pod.
          lifecycle:
            preStop: {sleep: {seconds: 5}}
          volumeMounts: [{name: tls, mountPath: /etc/allot/tls, readOnly: true}]
      volumes:
        - name: tls
          secret: {secretName: {{ include "allot.secretName" . | quote }}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "allot.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ include "allot.selector" . }}
