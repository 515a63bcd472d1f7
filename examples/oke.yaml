# A cluster in Oracle's Kubernetes Engine, with a VCN of its own. Put in your registry, then:
#   stockman image push registry.example.com/stockman/agent
#   stockman kubectl -- create secret generic oci --from-literal=tenancy=... --from-literal=user=... --from-file=key=oci_api_key.pem
apiVersion: stockman.dev/v1
kind: Cluster
metadata:
  name: shop
spec:
  kubernetesVersion: v1.34
  oke:
    credentials:
      secretRef: {name: oci}
    location: us-ashburn-1
    compartmentID: ocid1.compartment.oc1..example
    cniType: VCNIPNative
    tags: {team: shop}
    agent: {image: registry.example.com/stockman/agent}
    pools:
      - name: main
        machineType: VM.Standard.E5.Flex
        shapeConfig: {ocpus: 2, memoryInGBs: 16}
        bootVolumeSizeInGBs: 100
        count: 3
      - name: batch
        machineType: VM.Standard.A1.Flex
        autoscaling: {min: 1, max: 10}
        taints:
          - {key: dedicated, value: batch, effect: NoSchedule}
