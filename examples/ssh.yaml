# Five hosts of your own, behind a bastion. Put in their addresses, then:
#   stockman kubectl -- create secret generic prod-ssh --from-file=ssh-privatekey=KEY_FILE
#   stockman apply -f examples/ssh.yaml
# Or rehearse it on local machines:
#   stockman up -f examples/ssh.yaml --local
apiVersion: stockman.dev/v1
kind: Cluster
metadata:
  name: prod
spec:
  selfManaged:
    pools:
      - name: control
        roles: [etcd, control-plane]
        ssh:
          user: ubuntu
          keySecretRef: {name: prod-ssh}
          bastion: {address: bastion.example.com, user: jump}
          hosts:
            - {name: cp-1, address: 192.0.2.11, failureDomain: rack-1}
            - {name: cp-2, address: 192.0.2.12, failureDomain: rack-2}
            - {name: cp-3, address: 192.0.2.13, failureDomain: rack-3}
      - name: work
        roles: [worker]
        ssh:
          user: ubuntu
          keySecretRef: {name: prod-ssh}
          bastion: {address: bastion.example.com, user: jump}
          hosts:
            - {name: work-1, address: 192.0.2.21, failureDomain: rack-1}
            - name: work-2
              address: 192.0.2.22
              failureDomain: rack-2
              labels: {example.com/disk: ssd}
