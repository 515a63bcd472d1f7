# A cluster in Amazon EKS, as a Crossplane managed resource. Put your keys in the Secret.
apiVersion: v1
kind: Secret
metadata:
  name: aws
stringData:
  id: YOUR-ACCESS-KEY-ID
  secret: YOUR-SECRET-ACCESS-KEY
---
apiVersion: rancher.rancher2.m.contrib.crossplane.io/v1
kind: CloudCredential
metadata:
  name: aws
spec:
  forProvider:
    name: aws
    amazonec2CredentialConfig:
    - accessKeySecretRef: {name: aws, key: id}
      secretKeySecretRef: {name: aws, key: secret}
---
apiVersion: rancher.rancher2.m.contrib.crossplane.io/v1
kind: Cluster
metadata:
  name: shop
spec:
  forProvider:
    name: shop
    desiredAgentImage: registry.example.com/stockman/agent # from "stockman image push"
    eksConfigV2:
    - cloudCredentialId: cc-aws # or in full, NAMESPACE:cc-aws
      region: us-west-2
      kubernetesVersion: "1.34"
      loggingTypes: [audit, authenticator]
      nodeGroups:
      - {name: main, instanceType: m7g.large, minSize: 2, desiredSize: 3, maxSize: 6}
      # With no desiredSize, an autoscaler may size it.
      - {name: batch, requestSpotInstances: true, spotInstanceTypes: [m6i.large, m6a.large], minSize: 0, maxSize: 10}
  writeConnectionSecretToRef:
    name: shop-connection
