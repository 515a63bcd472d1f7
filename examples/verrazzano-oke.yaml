# Verrazzano's way to make a cluster in OKE. Put in your API key, compartment and registry. Then:
#   stockman image push registry.example.com/stockman/agent
#   kubectl apply -f examples/verrazzano-oke.yaml
#   kubectl wait okequickcreate/shop --for=jsonpath='{.status.phase}'=Complete --timeout=30m
apiVersion: v1
kind: Secret
metadata:
  name: oke-maker
stringData:
  tenancy: ocid1.tenancy.oc1..example
  user: ocid1.user.oc1..example
  fingerprint: the key's fingerprint
  key: the private key, in PEM
  region: us-ashburn-1
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OCIClusterIdentity
metadata:
  name: oke-maker
spec:
  type: UserPrincipal
  principalSecret: {name: oke-maker}
  allowedNamespaces:
    list: [default]
---
apiVersion: clusters.verrazzano.io/v1alpha1
kind: OKEQuickCreate
metadata:
  name: shop
  annotations:
    stockman.dev/agent-image: registry.example.com/stockman/agent
spec:
  identityRef: {name: oke-maker, namespace: default}
  kubernetes:
    version: v1.34.1
  oke:
    compartment: ocid1.compartment.oc1..example
    network:
      cniType: OCI_VCN_IP_NATIVE
      config: {createVCN: true}
    nodePools:
      - {name: main, shape: VM.Standard.E5.Flex, ocpus: 2, memoryGbs: 16, replicas: 3}
    virtualNodePools:
      - {name: burst, replicas: 3}
