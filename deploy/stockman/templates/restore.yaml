{{- if .Values.restore.from }}
# A backup holds its users' namespaces and roles, which only an administrator may write.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: stockman-restore
  labels: {{- include "stockman.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stockman:restore
  labels: {{- include "stockman.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
- {kind: ServiceAccount, name: stockman-restore, namespace: stockman-system}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: stockman-restore-{{ .Release.Revision }}
  labels: {{- include "stockman.labels" . | nindent 4 }}
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {app.kubernetes.io/name: stockman, app.kubernetes.io/component: restore}
    spec:
      serviceAccountName: stockman-restore
      restartPolicy: Never
      {{- include "stockman.pod" . | nindent 6 }}
      - {name: restore, secret: {secretName: {{ quote .Values.restore.secretName }}}}
      containers:
      - name: restore
        {{- $args := list "server" "restore" "--config=/etc/stockman/server.yaml" "--key-file=/etc/stockman/restore/key" (print "--from=" .Values.restore.from) }}
        args: {{ concat $args .Values.restore.args | toJson }}
        env:
        {{- range $name, $key := dict "AWS_ACCESS_KEY_ID" "accessKey" "AWS_SECRET_ACCESS_KEY" "secretKey" }}
        - {name: {{ $name }}, valueFrom: {secretKeyRef: {name: {{ quote $.Values.restore.secretName }}, key: {{ $key }}, optional: true}}}
        {{- end }}
        {{- range .Values.env }}
        - {{ toJson . }}
        {{- end }}
        {{- include "stockman.container" . | nindent 8 }}
        - {name: restore, mountPath: /etc/stockman/restore, readOnly: true}
{{- end }}
