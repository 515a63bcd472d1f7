# A cluster in Google Kubernetes Engine, as a Crossplane managed resource. Put a service
# account's key file in the Secret.
apiVersion: v1
kind: Secret
metadata:
  name: google
stringData:
  key.json: '{"type": "service_account"}'
---
apiVersion: rancher.rancher2.m.contrib.crossplane.io/v1
kind: Cluster
metadata:
  name: shop
spec:
  forProvider:
    name: shop
    desiredAgentImage: registry.example.com/stockman/agent # from "stockman image push"
    gkeConfigV2:
    - googleCredentialSecretSecretRef: {name: google, key: key.json}
      projectId: shop-prod
      region: europe-west1
      kubernetesVersion: "1.34"
      maintenanceWindow: "03:00"
      nodePools:
      - name: main
        initialNodeCount: 1
        autoscaling: [{enabled: true, minNodeCount: 1, maxNodeCount: 4}]
        management: [{autoRepair: true, autoUpgrade: true}]
        config: [{machineType: e2-standard-4, diskSizeGb: 100}]
  writeConnectionSecretToRef:
    name: shop-connection
