{{- $write := "[get, list, watch, create, update, patch, delete]" }}
{{- $own := list "accesstokens" "addons" "clusters" "clustertemplates" "fleetupgrades" "grants" "jointokens" "machines" "machinetemplates" "operations" "releases" "snapshots" "templatedclusters" }}
{{- $dialects := dict
  "cluster.x-k8s.io" (list "clusters")
  "clusters.verrazzano.io" (list "ocneociquickcreates" "okequickcreates" "verrazzanomanagedclusters")
  "infrastructure.cluster.x-k8s.io" (list "ociclusteridentities")
  "provisioning.cattle.io" (list "clusters")
  "rancher.rancher2.m.contrib.crossplane.io" (list "cloudcredentials" "clusters")
  "rancher2.m.contrib.crossplane.io" (list "clusterproviderconfigs" "providerconfigs")
  "rke.cattle.io" (list "etcdsnapshots" "rkeclusters" "rkecontrolplanes") }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: stockman
  labels: {{- include "stockman.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccountAnnotations }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stockman:server
  labels: {{- include "stockman.labels" . | nindent 4 }}
rules:
# Its own kinds, with the verbs that only RBAC has, which it hands on in Grants and roles.
- {apiGroups: [stockman.dev], resources: ["*"], verbs: ["*"]}
{{- range $group, $resources := $dialects }}
- apiGroups: [{{ $group }}]
  verbs: {{ $write }}
  resources:
  {{- range $resources }}
  - {{ . }}
  - {{ . }}/status
  - {{ . }}/finalizers
  {{- end }}
{{- end }}

# What it installs as it starts. It can delete no definition.
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [create, patch]
  resourceNames:
  {{- range $group, $resources := merge (dict "stockman.dev" $own) $dialects }}
  {{- range $resources }}
  - {{ . }}.{{ $group }}
  {{- end }}
  {{- end }}
- {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], verbs: [create, patch], resourceNames: [stockman]}
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  verbs: [create, patch, delete]
  resourceNames: [stockman-capi-is-off, stockman-crossplane-is-off, stockman-rancher-is-off, stockman-verrazzano-is-off]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  verbs: [create, patch]
  resourceNames: [stockman-cluster-api-provider, stockman-granter, stockman-manager, stockman-releases, stockman-viewer]
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings], verbs: [create, patch], resourceNames: [stockman-releases]}

# What stands beside a Cluster, in any namespace. With no "bind" or "escalate", its roles
# give nothing that it lacks.
- {apiGroups: [""], resources: [secrets, configmaps, serviceaccounts], verbs: {{ $write }}}
- {apiGroups: [""], resources: [secrets], verbs: [deletecollection]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: {{ $write }}}
- {apiGroups: ["", events.k8s.io], resources: [events], verbs: [get, list, watch, create, patch]}
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch, create, patch]}

# The gateway: who a caller is, what they may do, and their requests in their own name.
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [users, groups, serviceaccounts], verbs: [impersonate]}
---
# Cluster API's providers mark the roles that open their kinds to whatever runs Clusters.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stockman:providers
  labels: {{- include "stockman.labels" . | nindent 4 }}
aggregationRule:
  clusterRoleSelectors:
  - matchLabels: {cluster.x-k8s.io/aggregate-to-manager: "true"}
{{- range list "stockman:server" "stockman:providers" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ . }}
  labels: {{- include "stockman.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote . }}}
subjects:
- {kind: ServiceAccount, name: stockman, namespace: stockman-system}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: stockman
  labels: {{- include "stockman.labels" . | nindent 4 }}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, update], resourceNames: [stockman]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: stockman
  labels: {{- include "stockman.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: stockman}
subjects:
- {kind: ServiceAccount, name: stockman, namespace: stockman-system}
