# Three nodes on this host, with one etcd member:
#   stockman up -f examples/local.yaml
apiVersion: stockman.dev/v1
kind: Cluster
metadata:
  name: demo
spec:
  selfManaged:
    pools:
      - name: control
        roles: [etcd, control-plane, worker]
        count: 1
        local: {}
      - name: work
        roles: [worker]
        count: 2
        local: {}
