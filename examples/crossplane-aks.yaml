# A cluster in Azure Kubernetes Service, as a Crossplane managed resource. Its credential is a
# Secret with Rancher's keys: put your service principal there.
apiVersion: v1
kind: Secret
metadata:
  name: azure
stringData:
  azurecredentialConfig-subscriptionId: YOUR-SUBSCRIPTION-ID
  azurecredentialConfig-clientId: YOUR-APPLICATION-ID
  azurecredentialConfig-clientSecret: YOUR-CLIENT-SECRET
---
apiVersion: rancher.rancher2.m.contrib.crossplane.io/v1
kind: Cluster
metadata:
  name: shop
spec:
  forProvider:
    name: shop
    desiredAgentImage: registry.example.com/stockman/agent # from "stockman image push"
    aksConfigV2:
    - cloudCredentialId: azure
      resourceGroup: shop
      resourceLocation: westeurope
      dnsPrefix: shop
      kubernetesVersion: "1.34"
      networkPlugin: azure
      nodePools:
      - {name: main, vmSize: Standard_D4ds_v5, count: 3, availabilityZones: ["1", "2", "3"]}
      - name: batch
        mode: User
        vmSize: Standard_D8ds_v5
        enableAutoScaling: true
        minCount: 0
        maxCount: 10
        taints: ["dedicated=batch:NoSchedule"]
  writeConnectionSecretToRef:
    name: shop-connection
