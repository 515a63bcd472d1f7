# An RKE1 cluster.yml. Rehearse it on this host, or print it as a native manifest:
#   stockman up -f examples/rke1-cluster.yml --local
#   stockman convert -f examples/rke1-cluster.yml
cluster_name: shop
ssh_key_path: ~/.ssh/shop_ed25519

nodes:
  - address: 192.0.2.11
    hostname_override: shop-main
    user: ubuntu
    role: [controlplane, etcd]
  - address: 192.0.2.21
    hostname_override: shop-web
    user: ubuntu
    role: [worker]
    labels:
      example.com/tier: web
  - address: 192.0.2.22
    hostname_override: shop-batch
    user: ubuntu
    role: [worker]
    taints:
      - {key: example.com/batch, value: "true", effect: NoSchedule}

authentication:
  sans: [shop.example.com]

network:
  plugin: flannel

services:
  kube-api:
    service_cluster_ip_range: 10.63.0.0/16
  kube-controller:
    cluster_cidr: 10.62.0.0/16
    service_cluster_ip_range: 10.63.0.0/16
  kubelet:
    extra_args:
      max-pods: 200
