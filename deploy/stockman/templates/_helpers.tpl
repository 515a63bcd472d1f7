{{/* Names are fixed, since a cluster is the store of one server, which knows its service account by name. */}}

{{- define "stockman.labels" -}}
app.kubernetes.io/name: stockman
app.kubernetes.io/version: {{ .Chart.AppVersion | trunc 63 | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "stockman.selector" -}}
app.kubernetes.io/name: stockman
app.kubernetes.io/component: server
{{- end }}

{{- define "stockman.settings" -}}
{{- if ne .Release.Namespace "stockman-system" }}
{{- fail "install this chart with --namespace stockman-system, where the server keeps its keys" }}
{{- end }}
{{- $own := dict "listen" ":7443" "store-kubeconfig" "in-cluster" "shared-dir" "/mnt/shared" "webhook-url" "https://stockman-webhook.stockman-system.svc"
  "url" (required "set url to where hosts will reach the server, such as https://stockman.example.com:7443" .Values.url) }}
{{- range keys $own }}
{{- if hasKey $.Values.settings . }}{{ fail (printf "the chart sets %s: take it out of settings" .) }}{{ end }}
{{- end }}
{{- toYaml (merge $own .Values.settings) }}
{{- end }}

{{/* What the replicas' pods and the restore's have in common. Each goes on to add volumes. */}}
{{- define "stockman.pod" -}}
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
priorityClassName: {{ quote .Values.priorityClassName }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
volumes:
- {name: state, emptyDir: {}}
- {name: tmp, emptyDir: {}}
- {name: shared, persistentVolumeClaim: {claimName: {{ default "stockman" .Values.storage.existingClaim | quote }}}}
- {name: settings, configMap: {name: stockman}}
{{- with .Values.filesSecretName }}
- {name: files, secret: {secretName: {{ quote . }}}}
{{- end }}
{{- end }}

{{/* Likewise for their containers, which go on to add mounts. */}}
{{- define "stockman.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (default .Chart.AppVersion .Values.image.tag) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
resources: {{ toJson .Values.resources }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
- {name: state, mountPath: /var/lib/stockman}
- {name: tmp, mountPath: /tmp}
- {name: shared, mountPath: /mnt/shared}
- {name: settings, mountPath: /etc/stockman/server.yaml, subPath: server.yaml, readOnly: true}
{{- if .Values.filesSecretName }}
- {name: files, mountPath: /etc/stockman/files, readOnly: true}
{{- end }}
{{- end }}
