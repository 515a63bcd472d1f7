# A cluster in Oracle's Kubernetes Engine, with a VCN of its own, as a Crossplane managed
# resource. Put your API key in the Secret, and your OCIDs below.
apiVersion: v1
kind: Secret
metadata:
  name: oci
stringData:
  key: YOUR-PRIVATE-KEY-IN-PEM
---
apiVersion: rancher.rancher2.m.contrib.crossplane.io/v1
kind: Cluster
metadata:
  name: shop
spec:
  forProvider:
    name: shop
    desiredAgentImage: registry.example.com/stockman/agent # from "stockman image push"
    okeConfig:
    - tenancyId: ocid1.tenancy.oc1..example
      userOcid: ocid1.user.oc1..example
      privateKeyContentsSecretRef: {name: oci, key: key}
      compartmentId: ocid1.compartment.oc1..example
      region: us-ashburn-1
      kubernetesVersion: v1.34.1
      enablePrivateNodes: true
      nodeImage: Oracle-Linux-8.10
      nodeShape: VM.Standard.E5.Flex
      flexOcpus: 2
      quantityPerSubnet: 1
  writeConnectionSecretToRef:
    name: shop-connection
