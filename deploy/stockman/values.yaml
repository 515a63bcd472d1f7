# Where hosts, imported clusters and people reach the Service: https://HOST[:PORT].
# Agents keep it, so use a DNS name.
url: ""

replicas: 3

image:
  repository: stockman.local/stockman
  tag: "" # the chart's own version
  pullPolicy: IfNotPresent
  pullSecrets: []

service:
  type: LoadBalancer
  port: 7443
  nodePort: null
  annotations: {}

# Releases, images and the audit log. Every replica mounts it, so it must be ReadWriteMany.
# Uninstalling keeps it.
storage:
  existingClaim: ""
  className: ""
  size: 20Gi

# The server's config file, but for what the chart sets: listen, url, store-kubeconfig,
# webhook-url and shared-dir.
settings: {}

# A Secret whose keys are files that settings may name, as files/KEY.
filesSecretName: ""

# The CIDRs from which the API servers call. With any, a NetworkPolicy keeps all else but
# the replicas from the inner port.
apiServerCIDRs: []

# While "from" is set, no replica runs, and a Job restores that backup as cluster-admin.
restore:
  # s3://BUCKET[/FOLDER], or a folder under /mnt/shared, or one backup in either
  from: ""
  # It has the age key as "key", and for a bucket "accessKey" and "secretKey".
  secretName: stockman-restore
  # More flags of "stockman server restore"
  args: []

serviceAccountAnnotations: {}
env: []
resources:
  requests: {cpu: 100m, memory: 256Mi}
priorityClassName: ""
nodeSelector: {}
tolerations: []
