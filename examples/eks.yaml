# A cluster in Amazon EKS, with a VPC and roles of its own. Put in your registry, then:
#   stockman image push registry.example.com/stockman/agent
#   stockman kubectl -- create secret generic aws --from-literal=accessKey=... --from-literal=secretKey=...
apiVersion: stockman.dev/v1
kind: Cluster
metadata:
  name: shop
spec:
  kubernetesVersion: v1.34
  eks:
    credentials:
      secretRef: {name: aws}
    location: us-west-2
    logTypes: [audit, authenticator]
    tags: {team: shop}
    agent: {image: registry.example.com/stockman/agent}
    pools:
      - name: main
        machineType: m7g.large
        count: 3
        diskSize: 50
      - name: batch
        capacityType: Spot
        instanceTypes: [m6i.large, m6a.large]
        autoscaling: {min: 0, max: 10}
        taints:
          - {key: dedicated, value: batch, effect: NoSchedule}
