apiVersion: v1
kind: Service
metadata:
  name: stockman
  labels: {{- include "stockman.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  {{- if eq .Values.service.type "LoadBalancer" }}
  # The gateway's limits and its audit log go by each caller's own address.
  externalTrafficPolicy: Local
  {{- end }}
  selector: {{- include "stockman.selector" . | nindent 4 }}
  ports:
  - name: gateway
    port: {{ .Values.service.port }}
    targetPort: gateway
    {{- with .Values.service.nodePort }}
    nodePort: {{ . }}
    {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: stockman-webhook
  labels: {{- include "stockman.labels" . | nindent 4 }}
spec:
  selector: {{- include "stockman.selector" . | nindent 4 }}
  ports:
  - {name: webhook, port: 443, targetPort: inner}
{{- with .Values.apiServerCIDRs }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: stockman
  labels: {{- include "stockman.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "stockman.selector" $ | nindent 6 }}
  ingress:
  - ports: [{port: 7443}]
  - ports: [{port: 7444}]
    from:
    - podSelector:
        matchLabels: {{- include "stockman.selector" $ | nindent 10 }}
    {{- range . }}
    - ipBlock: {cidr: {{ quote . }}}
    {{- end }}
{{- end }}
