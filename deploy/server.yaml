# The server's settings. "stockman server --help" describes each.

# Other hosts need both of these.
#listen: :7443
#url: https://stockman.example.com:7443

#tls-cert-file: tls.crt
#tls-key-file: tls.key
#release-mirror: https://mirror.example.com/kubernetes
#ssh-agent: /run/stockman/ssh-agent.sock
#cloud-identity: infra
#allow-local-machines: false
#nat: false
#register-cluster-api: true
#disable-dialects: capi,rancher

# Replicas on an existing Kubernetes need the first two. The chart sets all three.
#store-kubeconfig: store.kubeconfig
#shared-dir: /mnt/stockman
#webhook-url: https://stockman-webhook.example.com:7444

# Backups need the first two. Nobody can open this key: make yours with
# "stockman server backup-key".
#backup-to: s3://backups/stockman
#backup-recipients: age1g0xc6wrw6ued3cfrel33akzd4ldy0jhxpnf6879rlkgcewq8y5msyjzfwz
#backup-schedule: "0 */6 * * *"
#backup-retention: 28
