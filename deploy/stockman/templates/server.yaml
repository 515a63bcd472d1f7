apiVersion: v1
kind: ConfigMap
metadata:
  name: stockman
  labels: {{- include "stockman.labels" . | nindent 4 }}
data:
  server.yaml: {{ include "stockman.settings" . | toJson }}
{{- if not .Values.storage.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: stockman
  labels: {{- include "stockman.labels" . | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteMany]
  {{- with .Values.storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources: {requests: {storage: {{ quote .Values.storage.size }}}}
{{- end }}
{{- if not .Values.restore.from }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stockman
  labels: {{- include "stockman.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "stockman.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "stockman.selector" . | nindent 8 }}
      annotations: {stockman.dev/settings: {{ include "stockman.settings" . | sha256sum | quote }}}
    spec:
      serviceAccountName: stockman
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {{- include "stockman.selector" . | nindent 12 }}
      {{- include "stockman.pod" . | nindent 6 }}
      containers:
      - name: server
        args: [server, --config=/etc/stockman/server.yaml]
        env: {{ toJson .Values.env }}
        ports:
        - {name: gateway, containerPort: 7443}
        - {name: inner, containerPort: 7444}
        # A follower is ready too: it answers webhooks, and passes the rest to the leader.
        readinessProbe:
          httpGet: {scheme: HTTPS, port: inner, path: /livez}
          periodSeconds: 2
          timeoutSeconds: 5
        # It goes on answering until the Services have dropped it.
        lifecycle: {preStop: {sleep: {seconds: 3}}}
        {{- include "stockman.container" . | nindent 8 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stockman
  labels: {{- include "stockman.labels" . | nindent 4 }}
spec:
  # Never the last one, since it may be what is to uncordon the node.
  minAvailable: {{ max 1 (sub .Values.replicas 1) }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "stockman.selector" . | nindent 6 }}
{{- end }}
