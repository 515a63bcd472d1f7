---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusters.stockman.dev
spec:
  group: stockman.dev
  names:
    categories:
    - stockman
    kind: Cluster
    listKind: ClusterList
    plural: clusters
    shortNames:
    - smc
    singular: cluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: State
      type: string
    - jsonPath: .status.kubernetesVersion
      name: Version
      type: string
    - jsonPath: .status.machines
      name: Machines
      type: integer
    - jsonPath: .status.readyMachines
      name: Ready Machines
      type: integer
    - jsonPath: .status.endpoint
      name: Endpoint
      type: string
    - jsonPath: .spec.managedBy.kind
      name: Managed By
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: Cluster is a Kubernetes cluster that Stockman runs, or has imported.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is the cluster that you want.
            properties:
              aks:
                description: AKS describes a cluster in Azure Kubernetes Service.
                properties:
                  aadProfile:
                    description: |-
                      AADProfile sets up sign-in through Microsoft Entra ID, which a new cluster always has.
                      Given for an adopted cluster that lacks it, even empty, it turns that on for good.
                    properties:
                      adminGroupObjectIDs:
                        description: |-
                          AdminGroupObjectIDs are the groups whose members administer the cluster. Omitted, an
                          adopted cluster's are left as they are.
                        items:
                          maxLength: 36
                          type: string
                        maxItems: 20
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                    x-kubernetes-map-type: atomic
                  adopt:
                    description: |-
                      Adopt manages a cluster that exists already, and never makes one. What the spec
                      omits is left as it is, and the cluster keeps running when this object is deleted.
                      It cannot be changed.
                    type: boolean
                  agent:
                    description: Agent holds the settings of the pods of the cluster's
                      agent.
                    properties:
                      affinity:
                        description: |-
                          Affinity is the pods', in the form that a Pod has it. If omitted, they prefer
                          to be on different nodes.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      disruptionBudget:
                        description: DisruptionBudget, if given, limits how many of
                          the pods a drain may evict.
                        properties:
                          maxUnavailable:
                            anyOf:
                            - type: integer
                            - type: string
                            description: 'MaxUnavailable is how many may be away:
                              a count, or a percentage.'
                            x-kubernetes-int-or-string: true
                          minAvailable:
                            anyOf:
                            - type: integer
                            - type: string
                            description: 'MinAvailable is how many pods must stay:
                              a count, or a percentage.'
                            x-kubernetes-int-or-string: true
                        type: object
                      env:
                        description: Env holds environment variables, such as HTTPS_PROXY.
                        items:
                          description: EnvVar is one environment variable.
                          properties:
                            name:
                              description: Name is the variable's name.
                              maxLength: 253
                              pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                              type: string
                            value:
                              description: 'Value is taken as it is: $(NAME) in it
                                is not expanded.'
                              maxLength: 16384
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 100
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      envSecretRef:
                        description: |-
                          EnvSecretRef names a Secret whose keys are further variables, for values that
                          hold a password. It is copied into the cluster.
                        properties:
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      image:
                        description: |-
                          Image is what "stockman image push" or "save" made. With no tag, the tag
                          follows the server's version. If omitted it is stockman.local/agent, which
                          must have been loaded onto the nodes.
                        maxLength: 512
                        type: string
                      priorityClass:
                        description: PriorityClass describes one that is made for
                          the pods, in place of that.
                        properties:
                          preemptionPolicy:
                            description: PreemptionPolicy is Never, or PreemptLowerPriority,
                              as it is if omitted.
                            enum:
                            - Never
                            - PreemptLowerPriority
                            type: string
                          value:
                            description: Value is the pods' priority.
                            format: int32
                            maximum: 1000000000
                            minimum: -1000000000
                            type: integer
                        required:
                        - value
                        type: object
                      priorityClassName:
                        description: PriorityClassName names a PriorityClass that
                          the cluster has.
                        maxLength: 253
                        type: string
                      pullSecretRef:
                        description: |-
                          PullSecretRef names a Secret with the key .dockerconfigjson, which is copied
                          into the cluster for pulling the image.
                        properties:
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      replicas:
                        description: Replicas is how many pods run; one if omitted.
                          The others stand by, connected.
                        format: int32
                        maximum: 3
                        minimum: 1
                        type: integer
                      resources:
                        description: Resources are the container's. If omitted, it
                          asks for 10m of CPU and 32Mi.
                        properties:
                          claims:
                            description: |-
                              Claims lists the names of resources, defined in spec.resourceClaims,
                              that are used by this container.

                              This field depends on the
                              DynamicResourceAllocation feature gate.

                              This field is immutable. It can only be set for containers.
                            items:
                              description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                              properties:
                                name:
                                  description: |-
                                    Name must match the name of one entry in pod.spec.resourceClaims of
                                    the Pod where this field is used. It makes that resource available
                                    inside a container.
                                  type: string
                                request:
                                  description: |-
                                    Request is the name chosen for a request in the referenced claim.
                                    If empty, everything from the claim is made available, otherwise
                                    only the result of this request.
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          limits:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            description: |-
                              Limits describes the maximum amount of compute resources allowed.
                              More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                            type: object
                          requests:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            description: |-
                              Requests describes the minimum amount of compute resources required.
                              If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                              otherwise to an implementation-defined value. Requests cannot exceed Limits.
                              More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                            type: object
                        type: object
                      serverURL:
                        description: |-
                          ServerURL is the URL at which the agent reaches the gateway, if that is not the
                          server's --url.
                        maxLength: 300
                        type: string
                      tolerations:
                        description: Tolerations are the pods'. If omitted, they tolerate
                          control planes' taints.
                        items:
                          description: |-
                            The pod this Toleration is attached to tolerates any taint that matches
                            the triple <key,value,effect> using the matching operator <operator>.
                          properties:
                            effect:
                              description: |-
                                Effect indicates the taint effect to match. Empty means match all taint effects.
                                When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: |-
                                Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                              type: string
                            operator:
                              description: |-
                                Operator represents a key's relationship to the value.
                                Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                Exists is equivalent to wildcard for value, so that a pod can
                                tolerate all taints of a particular category.
                                Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                              type: string
                            tolerationSeconds:
                              description: |-
                                TolerationSeconds represents the period of time the toleration (which must be
                                of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                it is not set, which means tolerate the taint forever (do not evict). Zero and
                                negative values will be treated as 0 (evict immediately) by the system.
                              format: int64
                              type: integer
                            value:
                              description: |-
                                Value is the taint value the toleration matches to.
                                If the operator is Exists, the value should be empty, otherwise just a regular string.
                              type: string
                          type: object
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                    x-kubernetes-map-type: atomic
                  credentials:
                    description: Credentials say how the cloud is called.
                    properties:
                      role:
                        description: Role is assumed with those credentials, in AWS
                          or Google Cloud.
                        properties:
                          id:
                            description: ID is the ARN of a role in AWS, or the email
                              address of a service account in Google Cloud.
                            maxLength: 2048
                            minLength: 1
                            type: string
                        required:
                        - id
                        type: object
                      secretRef:
                        description: SecretRef names a Secret with the cloud's keys.
                        properties:
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      serverIdentity:
                        description: |-
                          ServerIdentity uses the identity that the server itself has in the cloud. The
                          server's operator must allow that to this namespace.
                        type: boolean
                    type: object
                    x-kubernetes-validations:
                    - message: 'needs exactly one of secretRef and serverIdentity:
                        true'
                      rule: has(self.secretRef) != (has(self.serverIdentity) && self.serverIdentity)
                  disableLocalAccounts:
                    description: |-
                      DisableLocalAccounts refuses the cluster's static administrator's credentials.
                      A new cluster's default is true.
                    type: boolean
                  dnsPrefix:
                    description: |-
                      DNSPrefix starts the host name of the cluster's API. Omitted, it comes from the
                      cluster's name. It cannot be changed.
                    maxLength: 54
                    type: string
                  endpointAccess:
                    description: EndpointAccess says from where the cluster's API
                      can be reached.
                    nullable: true
                    properties:
                      private:
                        description: Private gives the API an address within the cluster's
                          network.
                        type: boolean
                      public:
                        description: Public gives the API an address on the Internet.
                        type: boolean
                      publicCIDRs:
                        description: PublicCIDRs are the only ranges that may use
                          the public address. 0.0.0.0/0 allows all.
                        items:
                          maxLength: 43
                          type: string
                        maxItems: 200
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  environment:
                    description: |-
                      Environment is which of Azure's clouds to use. Omitted, it is the one that the
                      credentials' Secret names, or else AzurePublic. It cannot be changed.
                    enum:
                    - AzurePublic
                    - AzureGovernment
                    - AzureChina
                    type: string
                  httpApplicationRouting:
                    description: |-
                      HTTPApplicationRouting turns the add-on of that name on or off. Azure has retired it,
                      and may refuse to turn it on. Omitted, it is left as it is.
                    type: boolean
                  linuxProfile:
                    description: LinuxProfile lets someone sign in to the Linux machines
                      by SSH. It cannot be changed.
                    properties:
                      adminUsername:
                        description: AdminUsername is its name. Omitted, it is azureuser.
                        maxLength: 32
                        type: string
                      sshPublicKey:
                        description: SSHPublicKey is one key, as a line of authorized_keys.
                        maxLength: 8192
                        type: string
                    required:
                    - sshPublicKey
                    type: object
                  location:
                    description: Location is the region, or in GKE a region or a zone.
                      It cannot be changed.
                    maxLength: 63
                    pattern: ^[a-z][a-z0-9-]*$
                    type: string
                  monitoring:
                    description: Monitoring sends logs and metrics to Log Analytics.
                      Omitted, that is left as it is.
                    properties:
                      enabled:
                        description: Enabled turns it on or off.
                        type: boolean
                      workspaceName:
                        description: |-
                          WorkspaceName names an existing Log Analytics workspace. Omitted, the cluster keeps
                          the one that it sends to, or else gets one that is deleted with it.
                        maxLength: 63
                        type: string
                      workspaceResourceGroup:
                        description: WorkspaceResourceGroup holds that workspace.
                          Omitted, it is the cluster's.
                        maxLength: 90
                        type: string
                    required:
                    - enabled
                    type: object
                  name:
                    description: Name is the cluster's in the cloud. Omitted, it is
                      the Cluster's. It cannot be changed.
                    maxLength: 255
                    type: string
                  networkProfile:
                    description: NetworkProfile describes the network of pods and
                      Services. It cannot be changed.
                    nullable: true
                    properties:
                      dnsServiceIP:
                        description: DNSServiceIP is the address of the cluster's
                          DNS. Omitted, it is the tenth of serviceCIDR.
                        maxLength: 39
                        type: string
                      loadBalancerSKU:
                        description: LoadBalancerSKU is the kind of load balancer.
                          Omitted, it is standard. Azure has retired basic.
                        enum:
                        - standard
                        - basic
                        type: string
                      networkPlugin:
                        description: NetworkPlugin connects the pods. Omitted, it
                          is azure, in overlay mode.
                        enum:
                        - azure
                        - kubenet
                        - none
                        type: string
                      networkPluginMode:
                        description: |-
                          NetworkPluginMode overlay has the azure plugin give pods addresses from podCIDR, and
                          not from the subnet.
                        enum:
                        - overlay
                        type: string
                      networkPolicy:
                        description: NetworkPolicy enforces NetworkPolicies. azure
                          and cilium need the azure plugin.
                        enum:
                        - azure
                        - calico
                        - cilium
                        - none
                        type: string
                      outboundType:
                        description: OutboundType is how traffic leaves the cluster.
                          Omitted, it is loadBalancer.
                        enum:
                        - loadBalancer
                        - managedNATGateway
                        - userAssignedNATGateway
                        - userDefinedRouting
                        type: string
                      podCIDR:
                        description: PodCIDR is the range of pods' addresses, with
                          kubenet or an overlay.
                        maxLength: 43
                        type: string
                      serviceCIDR:
                        description: ServiceCIDR is the range of Services' addresses.
                        maxLength: 43
                        type: string
                    type: object
                  nodeResourceGroup:
                    description: |-
                      NodeResourceGroup names the group that AKS makes for the machines, and deletes with
                      the cluster. It must not exist yet, and cannot be changed.
                    maxLength: 80
                    type: string
                  pools:
                    description: Pools are its groups of like machines.
                    items:
                      description: AKSPool is a group of like machines.
                      properties:
                        autoscaling:
                          description: Autoscaling gives the bounds within which an
                            autoscaler may size the pool.
                          properties:
                            max:
                              description: Max is the most.
                              format: int32
                              minimum: 1
                              type: integer
                            min:
                              description: Min is the fewest machines.
                              format: int32
                              minimum: 0
                              type: integer
                          required:
                          - max
                          - min
                          type: object
                          x-kubernetes-validations:
                          - message: min is more than max
                            rule: self.min <= self.max
                        availabilityZones:
                          description: AvailabilityZones spreads the machines over
                            zones, such as "1". It cannot be changed.
                          items:
                            maxLength: 8
                            type: string
                          maxItems: 10
                          type: array
                          x-kubernetes-list-type: atomic
                        count:
                          description: |-
                            Count is how many machines it has; in GKE, in each of its zones. With autoscaling it
                            is only the first size. Omitted, a new pool starts with the fewest that autoscaling
                            allows, or else two, and its size is then left alone.
                          format: int32
                          minimum: 0
                          type: integer
                        kubernetesVersion:
                          description: KubernetesVersion holds the pool at a version.
                            Omitted, it follows the cluster's.
                          maxLength: 32
                          type: string
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels are put on the pool's Nodes by the cloud.
                          maxProperties: 100
                          type: object
                          x-kubernetes-map-type: atomic
                        machineType:
                          description: MachineType is the cloud's name for the instance
                            type, VM size or shape.
                          maxLength: 100
                          type: string
                        maxPods:
                          description: MaxPods is the most that one machine runs.
                            It cannot be changed.
                          format: int32
                          maximum: 250
                          minimum: 10
                          type: integer
                        maxSurge:
                          anyOf:
                          - type: integer
                          - type: string
                          description: MaxSurge is how many extra machines an upgrade
                            uses, such as 1 or 33%.
                          x-kubernetes-int-or-string: true
                        mode:
                          description: |-
                            Mode System has the pool run the cluster's own pods, and one pool must. Omitted, it is
                            System if the cluster would otherwise have none and this is the first pool that can be.
                          enum:
                          - System
                          - User
                          type: string
                        name:
                          description: Name is the pool's in the cloud.
                          maxLength: 63
                          minLength: 1
                          type: string
                        osDiskSizeGB:
                          description: OSDiskSizeGB is the size of each machine's
                            disk. It cannot be changed.
                          format: int32
                          maximum: 2048
                          minimum: 1
                          type: integer
                        osDiskType:
                          description: |-
                            OSDiskType is where that disk is kept. Omitted, it is Ephemeral if the machine type
                            allows. It cannot be changed.
                          enum:
                          - Managed
                          - Ephemeral
                          type: string
                        osType:
                          description: OSType is the machines' system. Omitted, it
                            is Linux. It cannot be changed.
                          enum:
                          - Linux
                          - Windows
                          type: string
                        scaleSetPriority:
                          description: ScaleSetPriority Spot uses cheaper machines
                            that Azure may take back. It cannot be changed.
                          enum:
                          - Regular
                          - Spot
                          type: string
                        taints:
                          description: Taints are put on the pool's Nodes by the cloud.
                          items:
                            description: Taint keeps pods that do not tolerate it
                              off a Node.
                            properties:
                              effect:
                                description: Effect is what happens to such pods.
                                enum:
                                - NoSchedule
                                - PreferNoSchedule
                                - NoExecute
                                type: string
                              key:
                                description: Key has the form of a label's key.
                                maxLength: 317
                                type: string
                              value:
                                description: Value has the form of a label's value.
                                maxLength: 63
                                type: string
                            required:
                            - effect
                            - key
                            type: object
                          maxItems: 50
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - name
                      type: object
                    maxItems: 100
                    nullable: true
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  resourceGroup:
                    description: |-
                      ResourceGroup holds the cluster, and is made if it does not exist. Omitted, it has
                      the cluster's name. It cannot be changed.
                    maxLength: 90
                    type: string
                  subnet:
                    description: |-
                      Subnet is an existing one for the machines. Omitted, AKS makes a network in the node
                      resource group. It cannot be changed.
                    properties:
                      name:
                        description: Name is the subnet's.
                        maxLength: 80
                        type: string
                      resourceGroup:
                        description: ResourceGroup holds that network. Omitted, it
                          is the cluster's.
                        maxLength: 90
                        type: string
                      virtualNetwork:
                        description: VirtualNetwork is the name of its network.
                        maxLength: 64
                        type: string
                    required:
                    - name
                    - virtualNetwork
                    type: object
                  subscriptionID:
                    description: |-
                      SubscriptionID takes the place of the one in the credentials' Secret, and is needed
                      with serverIdentity. It cannot be changed.
                    maxLength: 36
                    type: string
                  tags:
                    additionalProperties:
                      type: string
                    description: Tags are kept on the cluster. In GKE they are its
                      resource labels.
                    maxProperties: 49
                    nullable: true
                    type: object
                  tier:
                    description: Tier is the control plane's pricing tier. A new cluster's
                      default is Free.
                    enum:
                    - Free
                    - Standard
                    - Premium
                    type: string
                  unlistedPools:
                    description: |-
                      UnlistedPools is what becomes of pools that the cloud has and the spec does not.
                      Omitted, it is Keep for an adopted cluster and Delete for any other.
                    enum:
                    - Keep
                    - Delete
                    type: string
                  userAssignedIdentityID:
                    description: |-
                      UserAssignedIdentityID is the resource ID of the managed identity with which the
                      control plane calls Azure. Omitted, the cluster gets one of its own, which is allowed
                      to use the subnet. It cannot be changed.
                    maxLength: 512
                    type: string
                required:
                - credentials
                - location
                type: object
              deletionPolicy:
                description: |-
                  DeletionPolicy is Delete, as it is if omitted, to wipe the machines when this
                  Cluster is deleted; or Orphan, to leave them running. An imported cluster
                  or an adopted one loses only its agent, under either.
                enum:
                - Delete
                - Orphan
                type: string
              deletionProtection:
                default: true
                description: |-
                  DeletionProtection makes the API refuse to delete this Cluster, so that a
                  GitOps prune or a deleted namespace cannot take it. "stockman delete"
                  lifts it after asking.
                type: boolean
              eks:
                description: EKS describes a cluster in Amazon's Elastic Kubernetes
                  Service.
                properties:
                  adopt:
                    description: |-
                      Adopt manages a cluster that exists already, and never makes one. What the spec
                      omits is left as it is, and the cluster keeps running when this object is deleted.
                      It cannot be changed.
                    type: boolean
                  agent:
                    description: Agent holds the settings of the pods of the cluster's
                      agent.
                    properties:
                      affinity:
                        description: |-
                          Affinity is the pods', in the form that a Pod has it. If omitted, they prefer
                          to be on different nodes.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      disruptionBudget:
                        description: DisruptionBudget, if given, limits how many of
                          the pods a drain may evict.
                        properties:
                          maxUnavailable:
                            anyOf:
                            - type: integer
                            - type: string
                            description: 'MaxUnavailable is how many may be away:
                              a count, or a percentage.'
                            x-kubernetes-int-or-string: true
                          minAvailable:
                            anyOf:
                            - type: integer
                            - type: string
                            description: 'MinAvailable is how many pods must stay:
                              a count, or a percentage.'
                            x-kubernetes-int-or-string: true
                        type: object
                      env:
                        description: Env holds environment variables, such as HTTPS_PROXY.
                        items:
                          description: EnvVar is one environment variable.
                          properties:
                            name:
                              description: Name is the variable's name.
                              maxLength: 253
                              pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                              type: string
                            value:
                              description: 'Value is taken as it is: $(NAME) in it
                                is not expanded.'
                              maxLength: 16384
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 100
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      envSecretRef:
                        description: |-
                          EnvSecretRef names a Secret whose keys are further variables, for values that
                          hold a password. It is copied into the cluster.
                        properties:
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      image:
                        description: |-
                          Image is what "stockman image push" or "save" made. With no tag, the tag
                          follows the server's version. If omitted it is stockman.local/agent, which
                          must have been loaded onto the nodes.
                        maxLength: 512
                        type: string
                      priorityClass:
                        description: PriorityClass describes one that is made for
                          the pods, in place of that.
                        properties:
                          preemptionPolicy:
                            description: PreemptionPolicy is Never, or PreemptLowerPriority,
                              as it is if omitted.
                            enum:
                            - Never
                            - PreemptLowerPriority
                            type: string
                          value:
                            description: Value is the pods' priority.
                            format: int32
                            maximum: 1000000000
                            minimum: -1000000000
                            type: integer
                        required:
                        - value
                        type: object
                      priorityClassName:
                        description: PriorityClassName names a PriorityClass that
                          the cluster has.
                        maxLength: 253
                        type: string
                      pullSecretRef:
                        description: |-
                          PullSecretRef names a Secret with the key .dockerconfigjson, which is copied
                          into the cluster for pulling the image.
                        properties:
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      replicas:
                        description: Replicas is how many pods run; one if omitted.
                          The others stand by, connected.
                        format: int32
                        maximum: 3
                        minimum: 1
                        type: integer
                      resources:
                        description: Resources are the container's. If omitted, it
                          asks for 10m of CPU and 32Mi.
                        properties:
                          claims:
                            description: |-
                              Claims lists the names of resources, defined in spec.resourceClaims,
                              that are used by this container.

                              This field depends on the
                              DynamicResourceAllocation feature gate.

                              This field is immutable. It can only be set for containers.
                            items:
                              description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                              properties:
                                name:
                                  description: |-
                                    Name must match the name of one entry in pod.spec.resourceClaims of
                                    the Pod where this field is used. It makes that resource available
                                    inside a container.
                                  type: string
                                request:
                                  description: |-
                                    Request is the name chosen for a request in the referenced claim.
                                    If empty, everything from the claim is made available, otherwise
                                    only the result of this request.
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          limits:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            description: |-
                              Limits describes the maximum amount of compute resources allowed.
                              More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                            type: object
                          requests:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            description: |-
                              Requests describes the minimum amount of compute resources required.
                              If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                              otherwise to an implementation-defined value. Requests cannot exceed Limits.
                              More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                            type: object
                        type: object
                      serverURL:
                        description: |-
                          ServerURL is the URL at which the agent reaches the gateway, if that is not the
                          server's --url.
                        maxLength: 300
                        type: string
                      tolerations:
                        description: Tolerations are the pods'. If omitted, they tolerate
                          control planes' taints.
                        items:
                          description: |-
                            The pod this Toleration is attached to tolerates any taint that matches
                            the triple <key,value,effect> using the matching operator <operator>.
                          properties:
                            effect:
                              description: |-
                                Effect indicates the taint effect to match. Empty means match all taint effects.
                                When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: |-
                                Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                              type: string
                            operator:
                              description: |-
                                Operator represents a key's relationship to the value.
                                Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                Exists is equivalent to wildcard for value, so that a pod can
                                tolerate all taints of a particular category.
                                Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                              type: string
                            tolerationSeconds:
                              description: |-
                                TolerationSeconds represents the period of time the toleration (which must be
                                of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                it is not set, which means tolerate the taint forever (do not evict). Zero and
                                negative values will be treated as 0 (evict immediately) by the system.
                              format: int64
                              type: integer
                            value:
                              description: |-
                                Value is the taint value the toleration matches to.
                                If the operator is Exists, the value should be empty, otherwise just a regular string.
                              type: string
                          type: object
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                    x-kubernetes-map-type: atomic
                  credentials:
                    description: Credentials say how the cloud is called.
                    properties:
                      role:
                        description: Role is assumed with those credentials, in AWS
                          or Google Cloud.
                        properties:
                          id:
                            description: ID is the ARN of a role in AWS, or the email
                              address of a service account in Google Cloud.
                            maxLength: 2048
                            minLength: 1
                            type: string
                        required:
                        - id
                        type: object
                      secretRef:
                        description: SecretRef names a Secret with the cloud's keys.
                        properties:
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      serverIdentity:
                        description: |-
                          ServerIdentity uses the identity that the server itself has in the cloud. The
                          server's operator must allow that to this namespace.
                        type: boolean
                    type: object
                    x-kubernetes-validations:
                    - message: 'needs exactly one of secretRef and serverIdentity:
                        true'
                      rule: has(self.secretRef) != (has(self.serverIdentity) && self.serverIdentity)
                  endpointAccess:
                    description: EndpointAccess says from where the cluster's API
                      can be reached.
                    nullable: true
                    properties:
                      private:
                        description: Private gives the API an address within the cluster's
                          network.
                        type: boolean
                      public:
                        description: Public gives the API an address on the Internet.
                        type: boolean
                      publicCIDRs:
                        description: PublicCIDRs are the only ranges that may use
                          the public address. 0.0.0.0/0 allows all.
                        items:
                          maxLength: 43
                          type: string
                        maxItems: 200
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  kmsKeyARN:
                    description: |-
                      KMSKeyARN is a key of yours that encrypts the cluster's data, in place of one of
                      Amazon's, or the ARN of its alias. It can be added later, but never changed or taken off.
                    maxLength: 2048
                    type: string
                  location:
                    description: Location is the region, or in GKE a region or a zone.
                      It cannot be changed.
                    maxLength: 63
                    pattern: ^[a-z][a-z0-9-]*$
                    type: string
                  logTypes:
                    description: |-
                      LogTypes are the control plane's logs that go to CloudWatch: any of api, audit,
                      authenticator, controllerManager and scheduler. Omitted, none do, but an adopted
                      cluster's are left alone.
                    items:
                      maxLength: 32
                      type: string
                    maxItems: 5
                    type: array
                    x-kubernetes-list-type: atomic
                  name:
                    description: Name is the cluster's in the cloud. Omitted, it is
                      the Cluster's. It cannot be changed.
                    maxLength: 255
                    type: string
                  pools:
                    description: Pools are its managed node groups.
                    items:
                      description: EKSPool is a managed node group.
                      properties:
                        amiType:
                          description: |-
                            AMIType is the family of Amazon's images, such as AL2023_x86_64_NVIDIA or
                            BOTTLEROCKET_ARM_64. Omitted, it is the Amazon Linux 2023 that suits the machines'
                            processor and GPU, unless there is a launchTemplate. It cannot be changed.
                          maxLength: 63
                          type: string
                        autoscaling:
                          description: Autoscaling gives the bounds within which an
                            autoscaler may size the pool.
                          properties:
                            max:
                              description: Max is the most.
                              format: int32
                              minimum: 1
                              type: integer
                            min:
                              description: Min is the fewest machines.
                              format: int32
                              minimum: 0
                              type: integer
                          required:
                          - max
                          - min
                          type: object
                          x-kubernetes-validations:
                          - message: min is more than max
                            rule: self.min <= self.max
                        capacityType:
                          description: CapacityType is how machines are bought. Omitted,
                            it is OnDemand. It cannot be changed.
                          enum:
                          - OnDemand
                          - Spot
                          type: string
                        count:
                          description: |-
                            Count is how many machines it has; in GKE, in each of its zones. With autoscaling it
                            is only the first size. Omitted, a new pool starts with the fewest that autoscaling
                            allows, or else two, and its size is then left alone.
                          format: int32
                          minimum: 0
                          type: integer
                        diskSize:
                          description: DiskSize is each machine's, in GiB. Omitted,
                            it is the image's. A change replaces the nodes.
                          format: int32
                          maximum: 65536
                          minimum: 1
                          type: integer
                        ec2SSHKey:
                          description: |-
                            EC2SSHKey names a key pair in EC2 that may log in. No port is opened for it. A change
                            replaces the nodes.
                          maxLength: 255
                          type: string
                        holdCount:
                          description: |-
                            HoldCount keeps the pool at count though it has autoscaling, which then only sets the
                            node group's bounds. It would undo an autoscaler's work.
                          type: boolean
                        imageID:
                          description: |-
                            ImageID is an image of your own, in place of amiType. It or userData must join the
                            machine to the cluster, and the pool is upgraded by changing it, which replaces the nodes.
                          maxLength: 32
                          type: string
                        instanceTypes:
                          description: |-
                            InstanceTypes are several to choose among, in place of machineType, as is wise with
                            Spot. They cannot be changed.
                          items:
                            maxLength: 100
                            type: string
                          maxItems: 20
                          type: array
                          x-kubernetes-list-type: atomic
                        kubernetesVersion:
                          description: KubernetesVersion holds the pool at a version.
                            Omitted, it follows the cluster's.
                          maxLength: 32
                          type: string
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels are put on the pool's Nodes by the cloud.
                          maxProperties: 100
                          type: object
                          x-kubernetes-map-type: atomic
                        launchTemplate:
                          description: |-
                            LaunchTemplate is one of your own, in place of imageID, diskSize, ec2SSHKey, userData
                            and resourceTags. Omitted, one is made of those and machineType.
                          properties:
                            id:
                              description: ID is the template's, such as lt-0123456789abcdef0.
                              maxLength: 32
                              type: string
                            name:
                              description: Name finds it if there is no ID.
                              maxLength: 128
                              type: string
                            version:
                              description: |-
                                Version is the one to use. Omitted, a new pool takes the default and stays with it. A
                                change replaces the nodes.
                              format: int64
                              minimum: 1
                              type: integer
                          type: object
                          x-kubernetes-map-type: atomic
                        machineType:
                          description: MachineType is the cloud's name for the instance
                            type, VM size or shape.
                          maxLength: 100
                          type: string
                        name:
                          description: Name is the pool's in the cloud.
                          maxLength: 63
                          minLength: 1
                          type: string
                        nodeRoleARN:
                          description: NodeRoleARN is the machines' IAM role. Omitted,
                            one is made for all such pools. It cannot be changed.
                          maxLength: 2048
                          type: string
                        resourceTags:
                          additionalProperties:
                            type: string
                          description: ResourceTags are put on the instances and their
                            volumes. A change replaces the nodes.
                          maxProperties: 40
                          nullable: true
                          type: object
                        subnetIDs:
                          description: SubnetIDs are where the machines go. Omitted,
                            they are the cluster's. They cannot be changed.
                          items:
                            maxLength: 32
                            type: string
                          maxItems: 30
                          nullable: true
                          type: array
                          x-kubernetes-list-type: set
                        tags:
                          additionalProperties:
                            type: string
                          description: Tags are kept on the node group itself, and
                            do not reach its instances.
                          maxProperties: 49
                          nullable: true
                          type: object
                        taints:
                          description: Taints are put on the pool's Nodes by the cloud.
                          items:
                            description: Taint keeps pods that do not tolerate it
                              off a Node.
                            properties:
                              effect:
                                description: Effect is what happens to such pods.
                                enum:
                                - NoSchedule
                                - PreferNoSchedule
                                - NoExecute
                                type: string
                              key:
                                description: Key has the form of a label's key.
                                maxLength: 317
                                type: string
                              value:
                                description: Value has the form of a label's value.
                                maxLength: 63
                                type: string
                            required:
                            - effect
                            - key
                            type: object
                          maxItems: 50
                          type: array
                          x-kubernetes-list-type: atomic
                        userData:
                          description: |-
                            UserData is given to each machine, and is written here without base64. For Amazon Linux it
                            is a MIME multi-part document. Whoever can read the Cluster can read it, so keep secrets
                            out of it. A change replaces the nodes.
                          maxLength: 16384
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 100
                    nullable: true
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  roleARN:
                    description: |-
                      RoleARN is the IAM role of the control plane, or only its name if it is in the
                      cluster's account. Omitted, one is made. It cannot be changed.
                    maxLength: 2048
                    type: string
                  securityGroupIDs:
                    description: |-
                      SecurityGroupIDs are put on the control plane's network interfaces, beside the group
                      that EKS makes. They need subnetIDs. Omitted, they are left alone.
                    items:
                      maxLength: 32
                      type: string
                    maxItems: 5
                    nullable: true
                    type: array
                    x-kubernetes-list-type: set
                  subnetIDs:
                    description: |-
                      SubnetIDs are where the control plane meets the nodes, in two zones or more of one VPC.
                      Omitted, a VPC with public subnets is made. They can be changed within the VPC.
                    items:
                      maxLength: 32
                      type: string
                    maxItems: 30
                    nullable: true
                    type: array
                    x-kubernetes-list-type: set
                  tags:
                    additionalProperties:
                      type: string
                    description: Tags are kept on the cluster. In GKE they are its
                      resource labels.
                    maxProperties: 49
                    nullable: true
                    type: object
                  unlistedPools:
                    description: |-
                      UnlistedPools is what becomes of pools that the cloud has and the spec does not.
                      Omitted, it is Keep for an adopted cluster and Delete for any other.
                    enum:
                    - Keep
                    - Delete
                    type: string
                required:
                - credentials
                - location
                type: object
              gke:
                description: GKE describes a cluster in Google Kubernetes Engine.
                properties:
                  addonsConfig:
                    description: AddonsConfig turns GKE's own add-ons on and off.
                    properties:
                      horizontalPodAutoscaling:
                        description: HorizontalPodAutoscaling serves the metrics by
                          which pods are scaled.
                        type: boolean
                      httpLoadBalancing:
                        description: HTTPLoadBalancing runs the controller that gives
                          each Ingress a load balancer.
                        type: boolean
                      networkPolicyConfig:
                        description: |-
                          NetworkPolicyConfig is the control plane's part of networkPolicy. Omitted, it is
                          turned on when that is.
                        type: boolean
                    type: object
                    x-kubernetes-map-type: atomic
                  adopt:
                    description: |-
                      Adopt manages a cluster that exists already, and never makes one. What the spec
                      omits is left as it is, and the cluster keeps running when this object is deleted.
                      It cannot be changed.
                    type: boolean
                  agent:
                    description: Agent holds the settings of the pods of the cluster's
                      agent.
                    properties:
                      affinity:
                        description: |-
                          Affinity is the pods', in the form that a Pod has it. If omitted, they prefer
                          to be on different nodes.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      disruptionBudget:
                        description: DisruptionBudget, if given, limits how many of
                          the pods a drain may evict.
                        properties:
                          maxUnavailable:
                            anyOf:
                            - type: integer
                            - type: string
                            description: 'MaxUnavailable is how many may be away:
                              a count, or a percentage.'
                            x-kubernetes-int-or-string: true
                          minAvailable:
                            anyOf:
                            - type: integer
                            - type: string
                            description: 'MinAvailable is how many pods must stay:
                              a count, or a percentage.'
                            x-kubernetes-int-or-string: true
                        type: object
                      env:
                        description: Env holds environment variables, such as HTTPS_PROXY.
                        items:
                          description: EnvVar is one environment variable.
                          properties:
                            name:
                              description: Name is the variable's name.
                              maxLength: 253
                              pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                              type: string
                            value:
                              description: 'Value is taken as it is: $(NAME) in it
                                is not expanded.'
                              maxLength: 16384
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 100
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      envSecretRef:
                        description: |-
                          EnvSecretRef names a Secret whose keys are further variables, for values that
                          hold a password. It is copied into the cluster.
                        properties:
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      image:
                        description: |-
                          Image is what "stockman image push" or "save" made. With no tag, the tag
                          follows the server's version. If omitted it is stockman.local/agent, which
                          must have been loaded onto the nodes.
                        maxLength: 512
                        type: string
                      priorityClass:
                        description: PriorityClass describes one that is made for
                          the pods, in place of that.
                        properties:
                          preemptionPolicy:
                            description: PreemptionPolicy is Never, or PreemptLowerPriority,
                              as it is if omitted.
                            enum:
                            - Never
                            - PreemptLowerPriority
                            type: string
                          value:
                            description: Value is the pods' priority.
                            format: int32
                            maximum: 1000000000
                            minimum: -1000000000
                            type: integer
                        required:
                        - value
                        type: object
                      priorityClassName:
                        description: PriorityClassName names a PriorityClass that
                          the cluster has.
                        maxLength: 253
                        type: string
                      pullSecretRef:
                        description: |-
                          PullSecretRef names a Secret with the key .dockerconfigjson, which is copied
                          into the cluster for pulling the image.
                        properties:
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      replicas:
                        description: Replicas is how many pods run; one if omitted.
                          The others stand by, connected.
                        format: int32
                        maximum: 3
                        minimum: 1
                        type: integer
                      resources:
                        description: Resources are the container's. If omitted, it
                          asks for 10m of CPU and 32Mi.
                        properties:
                          claims:
                            description: |-
                              Claims lists the names of resources, defined in spec.resourceClaims,
                              that are used by this container.

                              This field depends on the
                              DynamicResourceAllocation feature gate.

                              This field is immutable. It can only be set for containers.
                            items:
                              description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                              properties:
                                name:
                                  description: |-
                                    Name must match the name of one entry in pod.spec.resourceClaims of
                                    the Pod where this field is used. It makes that resource available
                                    inside a container.
                                  type: string
                                request:
                                  description: |-
                                    Request is the name chosen for a request in the referenced claim.
                                    If empty, everything from the claim is made available, otherwise
                                    only the result of this request.
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          limits:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            description: |-
                              Limits describes the maximum amount of compute resources allowed.
                              More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                            type: object
                          requests:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            description: |-
                              Requests describes the minimum amount of compute resources required.
                              If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                              otherwise to an implementation-defined value. Requests cannot exceed Limits.
                              More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                            type: object
                        type: object
                      serverURL:
                        description: |-
                          ServerURL is the URL at which the agent reaches the gateway, if that is not the
                          server's --url.
                        maxLength: 300
                        type: string
                      tolerations:
                        description: Tolerations are the pods'. If omitted, they tolerate
                          control planes' taints.
                        items:
                          description: |-
                            The pod this Toleration is attached to tolerates any taint that matches
                            the triple <key,value,effect> using the matching operator <operator>.
                          properties:
                            effect:
                              description: |-
                                Effect indicates the taint effect to match. Empty means match all taint effects.
                                When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: |-
                                Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                              type: string
                            operator:
                              description: |-
                                Operator represents a key's relationship to the value.
                                Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                Exists is equivalent to wildcard for value, so that a pod can
                                tolerate all taints of a particular category.
                                Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                              type: string
                            tolerationSeconds:
                              description: |-
                                TolerationSeconds represents the period of time the toleration (which must be
                                of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                it is not set, which means tolerate the taint forever (do not evict). Zero and
                                negative values will be treated as 0 (evict immediately) by the system.
                              format: int64
                              type: integer
                            value:
                              description: |-
                                Value is the taint value the toleration matches to.
                                If the operator is Exists, the value should be empty, otherwise just a regular string.
                              type: string
                          type: object
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                    x-kubernetes-map-type: atomic
                  credentials:
                    description: Credentials say how the cloud is called.
                    properties:
                      role:
                        description: Role is assumed with those credentials, in AWS
                          or Google Cloud.
                        properties:
                          id:
                            description: ID is the ARN of a role in AWS, or the email
                              address of a service account in Google Cloud.
                            maxLength: 2048
                            minLength: 1
                            type: string
                        required:
                        - id
                        type: object
                      secretRef:
                        description: SecretRef names a Secret with the cloud's keys.
                        properties:
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      serverIdentity:
                        description: |-
                          ServerIdentity uses the identity that the server itself has in the cloud. The
                          server's operator must allow that to this namespace.
                        type: boolean
                    type: object
                    x-kubernetes-validations:
                    - message: 'needs exactly one of secretRef and serverIdentity:
                        true'
                      rule: has(self.secretRef) != (has(self.serverIdentity) && self.serverIdentity)
                  description:
                    description: Description is shown in Google's console. It cannot
                      be changed.
                    maxLength: 1024
                    type: string
                  enableKubernetesAlpha:
                    description: |-
                      EnableKubernetesAlpha turns on every alpha feature. Such a cluster cannot be upgraded,
                      and GKE deletes it after 30 days. It cannot be changed.
                    type: boolean
                  endpointAccess:
                    description: EndpointAccess says from where the cluster's API
                      can be reached.
                    nullable: true
                    properties:
                      private:
                        description: Private gives the API an address within the cluster's
                          network.
                        type: boolean
                      public:
                        description: Public gives the API an address on the Internet.
                        type: boolean
                      publicCIDRs:
                        description: PublicCIDRs are the only ranges that may use
                          the public address. 0.0.0.0/0 allows all.
                        items:
                          maxLength: 43
                          type: string
                        maxItems: 200
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  ipAllocationPolicy:
                    description: IPAllocationPolicy says where addresses come from.
                      It cannot be changed.
                    properties:
                      clusterIpv4CidrBlock:
                        description: ClusterIPv4CIDRBlock is the pods' block, such
                          as 10.96.0.0/14 or /14.
                        maxLength: 18
                        type: string
                      clusterSecondaryRangeName:
                        description: ClusterSecondaryRangeName is a range that the
                          given subnetwork has, for pods.
                        maxLength: 63
                        type: string
                      createSubnetwork:
                        description: |-
                          CreateSubnetwork has GKE make a subnetwork, and delete it with the cluster. It does
                          so anyway in a network that is made for the cluster.
                        type: boolean
                      nodeIpv4CidrBlock:
                        description: NodeIPv4CIDRBlock is the machines' block in the
                          subnetwork that GKE makes.
                        maxLength: 18
                        type: string
                      servicesIpv4CidrBlock:
                        description: ServicesIPv4CIDRBlock is the Services' block.
                        maxLength: 18
                        type: string
                      servicesSecondaryRangeName:
                        description: ServicesSecondaryRangeName is a range that the
                          given subnetwork has, for Services.
                        maxLength: 63
                        type: string
                      subnetworkName:
                        description: SubnetworkName names the subnetwork that GKE
                          makes.
                        maxLength: 63
                        type: string
                      useIpAliases:
                        description: |-
                          UseIPAliases gives pods addresses of the subnetwork. With false they are reached by
                          routes, and of the other fields only clusterIpv4CidrBlock applies. Omitted, it is true.
                        type: boolean
                    type: object
                    x-kubernetes-map-type: atomic
                  location:
                    description: Location is the region, or in GKE a region or a zone.
                      It cannot be changed.
                    maxLength: 63
                    pattern: ^[a-z][a-z0-9-]*$
                    type: string
                  locations:
                    description: |-
                      Locations are the zones of every pool's machines. Omitted, they are the cluster's
                      zone, or three of its region's.
                    items:
                      maxLength: 63
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  loggingService:
                    description: LoggingService is logging.googleapis.com/kubernetes
                      or none.
                    maxLength: 63
                    type: string
                  maintenanceWindow:
                    description: MaintenanceWindow is when GKE's own upgrades may
                      start each day, as HH:MM in UTC, or Any.
                    maxLength: 5
                    type: string
                  masterAuthorizedNetworksConfig:
                    description: |-
                      MasterAuthorizedNetworksConfig is endpointAccess.publicCIDRs in GKE's own form, for
                      ranges that have names or that use the private address.
                    properties:
                      cidrBlocks:
                        description: CIDRBlocks are allowed beside endpointAccess.publicCIDRs.
                        items:
                          description: GKECIDRBlock is an authorized network.
                          properties:
                            cidrBlock:
                              description: CIDRBlock is a range such as 10.8.0.0/16.
                              maxLength: 43
                              type: string
                            displayName:
                              description: DisplayName is shown in Google's console.
                              maxLength: 255
                              type: string
                          required:
                          - cidrBlock
                          type: object
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: atomic
                      enabled:
                        description: 'Enabled is for when no range is listed: true
                          then allows none, and false allows all.'
                        type: boolean
                    type: object
                    x-kubernetes-map-type: atomic
                  monitoringService:
                    description: MonitoringService is monitoring.googleapis.com/kubernetes
                      or none.
                    maxLength: 63
                    type: string
                  name:
                    description: Name is the cluster's in the cloud. Omitted, it is
                      the Cluster's. It cannot be changed.
                    maxLength: 255
                    type: string
                  network:
                    description: |-
                      Network is a VPC network's name, or for a shared one projects/HOST/global/networks/NAME.
                      Omitted, one is made for the cluster and deleted with it. It cannot be changed.
                    maxLength: 255
                    type: string
                  networkPolicy:
                    description: NetworkPolicy has Calico enforce NetworkPolicies.
                      A change replaces every node.
                    type: boolean
                  pools:
                    description: Pools are its groups of like machines.
                    items:
                      description: GKEPool is a node pool.
                      properties:
                        autoscaling:
                          description: Autoscaling gives the bounds within which an
                            autoscaler may size the pool.
                          properties:
                            max:
                              description: Max is the most.
                              format: int32
                              minimum: 1
                              type: integer
                            min:
                              description: Min is the fewest machines.
                              format: int32
                              minimum: 0
                              type: integer
                          required:
                          - max
                          - min
                          type: object
                          x-kubernetes-validations:
                          - message: min is more than max
                            rule: self.min <= self.max
                        count:
                          description: |-
                            Count is how many machines it has; in GKE, in each of its zones. With autoscaling it
                            is only the first size. Omitted, a new pool starts with the fewest that autoscaling
                            allows, or else two, and its size is then left alone.
                          format: int32
                          minimum: 0
                          type: integer
                        diskSizeGb:
                          description: DiskSizeGB is the size of each machine's boot
                            disk. A change replaces the nodes.
                          format: int32
                          minimum: 10
                          type: integer
                        diskType:
                          description: DiskType is such as pd-balanced or pd-ssd.
                            A change replaces the nodes.
                          maxLength: 63
                          type: string
                        imageType:
                          description: ImageType is such as COS_CONTAINERD or UBUNTU_CONTAINERD.
                            A change replaces the nodes.
                          maxLength: 63
                          type: string
                        kubernetesVersion:
                          description: KubernetesVersion holds the pool at a version.
                            Omitted, it follows the cluster's.
                          maxLength: 32
                          type: string
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels are put on the pool's Nodes by the cloud.
                          maxProperties: 100
                          type: object
                          x-kubernetes-map-type: atomic
                        localSsdCount:
                          description: LocalSSDCount is how many local disks each
                            machine has. It cannot be changed.
                          format: int32
                          minimum: 0
                          type: integer
                        machineType:
                          description: MachineType is the cloud's name for the instance
                            type, VM size or shape.
                          maxLength: 100
                          type: string
                        management:
                          description: Management says what GKE does to the machines
                            unasked.
                          properties:
                            autoRepair:
                              description: AutoRepair replaces machines that stay
                                unhealthy.
                              type: boolean
                            autoUpgrade:
                              description: AutoUpgrade has the pool follow the control
                                plane's version, past its own.
                              type: boolean
                          type: object
                          x-kubernetes-map-type: atomic
                        maxPodsPerNode:
                          description: |-
                            MaxPodsPerNode bounds the pods of each machine, and so the addresses that it takes.
                            It cannot be changed.
                          format: int32
                          minimum: 8
                          type: integer
                        name:
                          description: Name is the pool's in the cloud.
                          maxLength: 63
                          minLength: 1
                          type: string
                        oauthScopes:
                          description: |-
                            OAuthScopes limit what the machines may do with that identity. Omitted, they may
                            pull images and write logs and metrics. They cannot be changed.
                          items:
                            maxLength: 255
                            type: string
                          maxItems: 50
                          type: array
                          x-kubernetes-list-type: atomic
                        preemptible:
                          description: Preemptible uses cheaper machines that last
                            a day at most. It cannot be changed.
                          type: boolean
                        serviceAccount:
                          description: |-
                            ServiceAccount is the email address of the machines' identity. Omitted, it is the
                            project's default one for Compute Engine. It cannot be changed.
                          maxLength: 254
                          type: string
                        spot:
                          description: Spot uses cheaper machines that Google may
                            take back at any time. It cannot be changed.
                          type: boolean
                        tags:
                          description: |-
                            Tags are the machines' network tags, by which firewall rules pick them. Omitted, they
                            are removed, unless the cluster was adopted.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 63
                          type: array
                          x-kubernetes-list-type: atomic
                        taints:
                          description: Taints are put on the pool's Nodes by the cloud.
                          items:
                            description: Taint keeps pods that do not tolerate it
                              off a Node.
                            properties:
                              effect:
                                description: Effect is what happens to such pods.
                                enum:
                                - NoSchedule
                                - PreferNoSchedule
                                - NoExecute
                                type: string
                              key:
                                description: Key has the form of a label's key.
                                maxLength: 317
                                type: string
                              value:
                                description: Value has the form of a label's value.
                                maxLength: 63
                                type: string
                            required:
                            - effect
                            - key
                            type: object
                          maxItems: 50
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - name
                      type: object
                    maxItems: 100
                    nullable: true
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  privateClusterConfig:
                    description: PrivateClusterConfig keeps machines off the Internet.
                      For the API, see endpointAccess.
                    properties:
                      enablePrivateNodes:
                        description: |-
                          EnablePrivateNodes gives machines no public address. A network that is made for the
                          cluster then gets Cloud NAT. A change replaces the nodes of every listed pool.
                        type: boolean
                      masterIpv4CidrBlock:
                        description: MasterIPv4CIDRBlock is a /28 for the control
                          plane's private address. It cannot be changed.
                        maxLength: 18
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  projectId:
                    description: ProjectID is the project that holds the cluster.
                      It cannot be changed.
                    maxLength: 100
                    type: string
                  releaseChannel:
                    description: |-
                      ReleaseChannel decides which versions are offered, and when GKE upgrades the cluster
                      itself. Omitted, GKE picks one, unless a pool turns autoUpgrade or autoRepair off.
                    enum:
                    - None
                    - Rapid
                    - Regular
                    - Stable
                    - Extended
                    type: string
                  subnetwork:
                    description: |-
                      Subnetwork is the name or path of the one in that network that holds the machines.
                      It cannot be changed.
                    maxLength: 255
                    type: string
                  tags:
                    additionalProperties:
                      type: string
                    description: Tags are kept on the cluster. In GKE they are its
                      resource labels.
                    maxProperties: 49
                    nullable: true
                    type: object
                  unlistedPools:
                    description: |-
                      UnlistedPools is what becomes of pools that the cloud has and the spec does not.
                      Omitted, it is Keep for an adopted cluster and Delete for any other.
                    enum:
                    - Keep
                    - Delete
                    type: string
                required:
                - credentials
                - location
                - projectId
                type: object
              imported:
                description: Imported describes a cluster that something else made.
                properties:
                  agent:
                    description: |-
                      Agent holds the settings of the agent's pods. After a change the old pods stay
                      until the new have connected.
                    properties:
                      affinity:
                        description: |-
                          Affinity is the pods', in the form that a Pod has it. If omitted, they prefer
                          to be on different nodes.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      disruptionBudget:
                        description: DisruptionBudget, if given, limits how many of
                          the pods a drain may evict.
                        properties:
                          maxUnavailable:
                            anyOf:
                            - type: integer
                            - type: string
                            description: 'MaxUnavailable is how many may be away:
                              a count, or a percentage.'
                            x-kubernetes-int-or-string: true
                          minAvailable:
                            anyOf:
                            - type: integer
                            - type: string
                            description: 'MinAvailable is how many pods must stay:
                              a count, or a percentage.'
                            x-kubernetes-int-or-string: true
                        type: object
                      env:
                        description: Env holds environment variables, such as HTTPS_PROXY.
                        items:
                          description: EnvVar is one environment variable.
                          properties:
                            name:
                              description: Name is the variable's name.
                              maxLength: 253
                              pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                              type: string
                            value:
                              description: 'Value is taken as it is: $(NAME) in it
                                is not expanded.'
                              maxLength: 16384
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 100
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      envSecretRef:
                        description: |-
                          EnvSecretRef names a Secret whose keys are further variables, for values that
                          hold a password. It is copied into the cluster.
                        properties:
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      image:
                        description: |-
                          Image is what "stockman image push" or "save" made. With no tag, the tag
                          follows the server's version. If omitted it is stockman.local/agent, which
                          must have been loaded onto the nodes.
                        maxLength: 512
                        type: string
                      priorityClass:
                        description: PriorityClass describes one that is made for
                          the pods, in place of that.
                        properties:
                          preemptionPolicy:
                            description: PreemptionPolicy is Never, or PreemptLowerPriority,
                              as it is if omitted.
                            enum:
                            - Never
                            - PreemptLowerPriority
                            type: string
                          value:
                            description: Value is the pods' priority.
                            format: int32
                            maximum: 1000000000
                            minimum: -1000000000
                            type: integer
                        required:
                        - value
                        type: object
                      priorityClassName:
                        description: PriorityClassName names a PriorityClass that
                          the cluster has.
                        maxLength: 253
                        type: string
                      pullSecretRef:
                        description: |-
                          PullSecretRef names a Secret with the key .dockerconfigjson, which is copied
                          into the cluster for pulling the image.
                        properties:
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      replicas:
                        description: Replicas is how many pods run; one if omitted.
                          The others stand by, connected.
                        format: int32
                        maximum: 3
                        minimum: 1
                        type: integer
                      resources:
                        description: Resources are the container's. If omitted, it
                          asks for 10m of CPU and 32Mi.
                        properties:
                          claims:
                            description: |-
                              Claims lists the names of resources, defined in spec.resourceClaims,
                              that are used by this container.

                              This field depends on the
                              DynamicResourceAllocation feature gate.

                              This field is immutable. It can only be set for containers.
                            items:
                              description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                              properties:
                                name:
                                  description: |-
                                    Name must match the name of one entry in pod.spec.resourceClaims of
                                    the Pod where this field is used. It makes that resource available
                                    inside a container.
                                  type: string
                                request:
                                  description: |-
                                    Request is the name chosen for a request in the referenced claim.
                                    If empty, everything from the claim is made available, otherwise
                                    only the result of this request.
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          limits:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            description: |-
                              Limits describes the maximum amount of compute resources allowed.
                              More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                            type: object
                          requests:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            description: |-
                              Requests describes the minimum amount of compute resources required.
                              If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                              otherwise to an implementation-defined value. Requests cannot exceed Limits.
                              More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                            type: object
                        type: object
                      serverURL:
                        description: |-
                          ServerURL is the URL at which the agent reaches the gateway, if that is not the
                          server's --url.
                        maxLength: 300
                        type: string
                      tolerations:
                        description: Tolerations are the pods'. If omitted, they tolerate
                          control planes' taints.
                        items:
                          description: |-
                            The pod this Toleration is attached to tolerates any taint that matches
                            the triple <key,value,effect> using the matching operator <operator>.
                          properties:
                            effect:
                              description: |-
                                Effect indicates the taint effect to match. Empty means match all taint effects.
                                When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: |-
                                Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                              type: string
                            operator:
                              description: |-
                                Operator represents a key's relationship to the value.
                                Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                Exists is equivalent to wildcard for value, so that a pod can
                                tolerate all taints of a particular category.
                                Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                              type: string
                            tolerationSeconds:
                              description: |-
                                TolerationSeconds represents the period of time the toleration (which must be
                                of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                it is not set, which means tolerate the taint forever (do not evict). Zero and
                                negative values will be treated as 0 (evict immediately) by the system.
                              format: int64
                              type: integer
                            value:
                              description: |-
                                Value is the taint value the toleration matches to.
                                If the operator is Exists, the value should be empty, otherwise just a regular string.
                              type: string
                          type: object
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                    x-kubernetes-map-type: atomic
                  endpoint:
                    description: Endpoint is the URL at which users reach the cluster's
                      API without Stockman.
                    maxLength: 300
                    type: string
                  kubeconfigSecretKeyRef:
                    description: |-
                      KubeconfigSecretKeyRef holds an administrator's kubeconfig for the cluster, with
                      which the server sets up the agent itself, in place of "stockman import".
                    properties:
                      key:
                        description: Key is the value's key.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: Name is the Secret's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  manifestSecret:
                    description: |-
                      ManifestSecret keeps what "stockman import" prints in a Secret beside the Cluster,
                      with a token that works.
                    properties:
                      lifetime:
                        description: |-
                          Lifetime is how long each token lasts, from 10m to 720h; 24h if omitted. It is
                          replaced halfway through, and once it has been used.
                        maxLength: 16
                        type: string
                        x-kubernetes-validations:
                        - message: write a time from 10m to 720h, such as 24h for
                            a day
                          rule: '!self.matches(''^([0-9]{1,6}[hms])+$'') || duration(self)
                            >= duration(''10m'') && duration(self) <= duration(''720h'')'
                        - message: is not a duration; write hours, minutes and seconds,
                            such as 90s, 1h30m, or 2160h for 90 days
                          rule: self.matches('^([0-9]{1,6}[hms])+$')
                      name:
                        description: Name is what the Secret is called. One that something
                          else has made is left alone.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-map-type: atomic
                  readOnly:
                    default: false
                    description: |-
                      ReadOnly gives the agent no right to change the cluster. Everyone who uses it
                      through the gateway acts as one viewer. It cannot be changed.
                    type: boolean
                    x-kubernetes-validations:
                    - message: cannot be changed, since it decides the agent's rights;
                        delete the Cluster and import it again
                      rule: self == oldSelf
                  upgradeStrategy:
                    description: UpgradeStrategy says how a k3s or RKE2 cluster is
                      taken to kubernetesVersion.
                    properties:
                      controlPlane:
                        description: |-
                          ControlPlane is for the servers: nodes with the control-plane or etcd role.
                          They go first.
                        properties:
                          concurrency:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              Concurrency is how many may be upgraded at once: a count, or a percentage
                              such as 25%, which is rounded up. One if omitted. Members of etcd always go
                              one at a time.
                            maxLength: 4
                            pattern: ^(100|[1-9][0-9]?)%$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: write a count from 1, or a percentage from
                                1% to 100%
                              rule: type(self) in [string] || self >= 1
                          drain:
                            description: |-
                              Drain says whether a node's pods are moved off it first. A node is cordoned
                              either way.
                            properties:
                              deleteEmptyDirData:
                                description: |-
                                  DeleteEmptyDirData also evicts pods that have emptyDir volumes, and so
                                  deletes what those hold.
                                type: boolean
                              disableEviction:
                                description: DisableEviction deletes pods, whatever
                                  their disruption budgets say.
                                type: boolean
                              enabled:
                                description: Enabled drains each node before it is
                                  upgraded.
                                type: boolean
                              force:
                                description: Force also evicts pods that nothing would
                                  make again.
                                type: boolean
                              gracePeriod:
                                description: GracePeriod is how long each pod has
                                  to stop; its own if omitted.
                                maxLength: 16
                                type: string
                                x-kubernetes-validations:
                                - message: is not a duration; write hours, minutes
                                    and seconds, such as 90s, 1h30m, or 2160h for
                                    90 days
                                  rule: self.matches('^([0-9]{1,6}[hms])+$')
                              timeout:
                                description: |-
                                  Timeout is how long the drain may take; 10m if omitted. A node's Job
                                  has this and five minutes more, and then the cluster is Stalled.
                                maxLength: 16
                                type: string
                                x-kubernetes-validations:
                                - message: write a time above zero, such as 90s, 10m
                                    or 1h30m
                                  rule: '!self.matches(''^[0hms]+$'')'
                                - message: is not a duration; write hours, minutes
                                    and seconds, such as 90s, 1h30m, or 2160h for
                                    90 days
                                  rule: self.matches('^([0-9]{1,6}[hms])+$')
                            type: object
                        type: object
                      registry:
                        description: |-
                          Registry is HOST[:PORT][/PATH] of a registry that holds the upgrade's
                          images, under their usual names. Docker Hub if omitted.
                        maxLength: 255
                        pattern: ^([a-zA-Z0-9][-a-zA-Z0-9.]*(:[0-9]+)?(/[a-z0-9][-a-z0-9._]*)*)?$
                        type: string
                      workers:
                        description: Workers is for the rest.
                        properties:
                          concurrency:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              Concurrency is how many may be upgraded at once: a count, or a percentage
                              such as 25%, which is rounded up. One if omitted. Members of etcd always go
                              one at a time.
                            maxLength: 4
                            pattern: ^(100|[1-9][0-9]?)%$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: write a count from 1, or a percentage from
                                1% to 100%
                              rule: type(self) in [string] || self >= 1
                          drain:
                            description: |-
                              Drain says whether a node's pods are moved off it first. A node is cordoned
                              either way.
                            properties:
                              deleteEmptyDirData:
                                description: |-
                                  DeleteEmptyDirData also evicts pods that have emptyDir volumes, and so
                                  deletes what those hold.
                                type: boolean
                              disableEviction:
                                description: DisableEviction deletes pods, whatever
                                  their disruption budgets say.
                                type: boolean
                              enabled:
                                description: Enabled drains each node before it is
                                  upgraded.
                                type: boolean
                              force:
                                description: Force also evicts pods that nothing would
                                  make again.
                                type: boolean
                              gracePeriod:
                                description: GracePeriod is how long each pod has
                                  to stop; its own if omitted.
                                maxLength: 16
                                type: string
                                x-kubernetes-validations:
                                - message: is not a duration; write hours, minutes
                                    and seconds, such as 90s, 1h30m, or 2160h for
                                    90 days
                                  rule: self.matches('^([0-9]{1,6}[hms])+$')
                              timeout:
                                description: |-
                                  Timeout is how long the drain may take; 10m if omitted. A node's Job
                                  has this and five minutes more, and then the cluster is Stalled.
                                maxLength: 16
                                type: string
                                x-kubernetes-validations:
                                - message: write a time above zero, such as 90s, 10m
                                    or 1h30m
                                  rule: '!self.matches(''^[0hms]+$'')'
                                - message: is not a duration; write hours, minutes
                                    and seconds, such as 90s, 1h30m, or 2160h for
                                    90 days
                                  rule: self.matches('^([0-9]{1,6}[hms])+$')
                            type: object
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
              integrations:
                description: Integrations tells other tools about the cluster.
                nullable: true
                properties:
                  argoCD:
                    description: |-
                      ArgoCD keeps a cluster Secret for Argo CD, with the Cluster's labels and an
                      administrator's token.
                    properties:
                      caBundle:
                        description: |-
                          CABundle holds the PEM certificates that Argo CD trusts there, in place of the
                          gateway's or the cluster's. An ingress that ends TLS needs this, or publicCA.
                        maxLength: 65536
                        type: string
                      clusterRef:
                        description: ClusterRef names the one that has the namespace;
                          Stockman's own API if omitted.
                        properties:
                          name:
                            description: Name is the Cluster's name.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          namespace:
                            description: Namespace is the Cluster's; that of the object
                              that names it, if omitted.
                            maxLength: 63
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                            type: string
                        required:
                        - name
                        type: object
                      direct:
                        description: |-
                          Direct sends Argo CD straight to the cluster's API, with a service account's
                          token. Otherwise it goes through the gateway.
                        type: boolean
                      name:
                        description: |-
                          Name is what Argo CD calls the cluster. If omitted it is the Cluster's name,
                          after its namespace and a dot unless that is "default".
                        maxLength: 253
                        type: string
                      namespace:
                        description: Namespace is one that exists there.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      project:
                        description: Project, if given, is the one Argo CD project
                          that may use the cluster.
                        maxLength: 253
                        type: string
                      publicCA:
                        description: PublicCA has Argo CD trust its own system's CAs
                          there.
                        type: boolean
                      secretName:
                        description: SecretName names the Secret; "stockman-" and
                          the cluster's ID if omitted.
                        maxLength: 253
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                        type: string
                      serverURL:
                        description: |-
                          ServerURL is the URL at which Argo CD reaches the gateway or, if it goes direct,
                          the cluster's API. If omitted it is the server's --url, or the status's endpoint.
                          Going direct with caBundle or publicCA needs it.
                        maxLength: 300
                        pattern: ^(https://[^\s@?#]+)?$
                        type: string
                      tokenLifetime:
                        description: |-
                          TokenLifetime is how long each token lasts, from 10m to 2160h; 168h, a week, if
                          omitted. It is replaced halfway through.
                        maxLength: 16
                        type: string
                        x-kubernetes-validations:
                        - message: write a time from 10m to 2160h, such as 168h for
                            a week
                          rule: '!self.matches(''^([0-9]{1,6}[hms])+$'') || duration(self)
                            >= duration(''10m'') && duration(self) <= duration(''2160h'')'
                        - message: is not a duration; write hours, minutes and seconds,
                            such as 90s, 1h30m, or 2160h for 90 days
                          rule: self.matches('^([0-9]{1,6}[hms])+$')
                    required:
                    - namespace
                    type: object
                    x-kubernetes-map-type: atomic
                  kubeconfigSecret:
                    description: |-
                      KubeconfigSecret keeps an administrator's kubeconfig for a self-managed cluster in
                      a Secret beside the Cluster. It leads straight to the status's endpoint.
                    properties:
                      key:
                        description: |-
                          Key is the one that holds the kubeconfig; "value" if omitted, where Cluster API
                          and Flux look.
                        maxLength: 253
                        type: string
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels are kept on the Secret.
                        maxProperties: 50
                        type: object
                      lifetime:
                        description: |-
                          Lifetime is how long each client certificate lasts, from 10m to 8760h; 720h,
                          thirty days, if omitted. It is replaced halfway through.
                        maxLength: 16
                        type: string
                        x-kubernetes-validations:
                        - message: write a time from 10m to 8760h, such as 720h for
                            thirty days
                          rule: '!self.matches(''^([0-9]{1,6}[hms])+$'') || duration(self)
                            >= duration(''10m'') && duration(self) <= duration(''8760h'')'
                        - message: is not a duration; write hours, minutes and seconds,
                            such as 90s, 1h30m, or 2160h for 90 days
                          rule: self.matches('^([0-9]{1,6}[hms])+$')
                      name:
                        description: Name is what the Secret is called. One that something
                          else has made is left alone.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      type:
                        description: Type is the Secret's; Opaque if omitted.
                        maxLength: 253
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-map-type: atomic
                  prometheus:
                    description: Prometheus lists the cluster's own Prometheus as
                      a federation target.
                    properties:
                      caBundle:
                        description: |-
                          CABundle holds the PEM certificates to trust at url. The gateway gives them to
                          whoever may scrape the cluster.
                        maxLength: 65536
                        type: string
                      service:
                        description: Service is its Service, which is scraped through
                          the tunnel.
                        properties:
                          name:
                            description: Name is the Service's name.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          namespace:
                            description: Namespace is the Service's.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          pathPrefix:
                            description: PathPrefix is Prometheus' route prefix, such
                              as /prometheus.
                            maxLength: 200
                            pattern: ^(/[-a-zA-Z0-9_][-a-zA-Z0-9._]*)*$
                            type: string
                          port:
                            description: Port is one of the Service's; 9090 if omitted.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                          tls:
                            description: TLS says that the port speaks HTTPS.
                            type: boolean
                        required:
                        - name
                        - namespace
                        type: object
                      url:
                        description: URL is where it is scraped directly, without
                          /federate.
                        maxLength: 300
                        pattern: ^https?://([-a-zA-Z0-9.]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?(/[-a-zA-Z0-9._~]*)*$
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-validations:
                    - message: give either url, to be scraped directly, or service,
                        to be scraped through the tunnel
                      rule: has(self.url) != has(self.service)
                  thanos:
                    description: Thanos lists the cluster's store endpoints for Thanos
                      Query.
                    properties:
                      configMap:
                        description: |-
                          ConfigMap, if given, is one whose file lists the stores, with those of the
                          other clusters that name it.
                        properties:
                          clusterRef:
                            description: ClusterRef names the one that has the namespace;
                              Stockman's own API if omitted.
                            properties:
                              name:
                                description: Name is the Cluster's name.
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                              namespace:
                                description: Namespace is the Cluster's; that of the
                                  object that names it, if omitted.
                                maxLength: 63
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                                type: string
                            required:
                            - name
                            type: object
                          name:
                            description: Name is the ConfigMap's; "stockman-thanos-stores"
                              if omitted.
                            maxLength: 253
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                            type: string
                          namespace:
                            description: Namespace is one that exists there.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - namespace
                        type: object
                      stores:
                        description: Stores are the HOST:PORT at which Thanos Query
                          reaches the cluster's Store API.
                        items:
                          maxLength: 259
                          pattern: ^([-a-zA-Z0-9.]+|\[[0-9a-fA-F:]+\]):[0-9]{1,5}$
                          type: string
                        maxItems: 20
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: set
                    required:
                    - stores
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
              kubernetesVersion:
                description: |-
                  KubernetesVersion is a patch version such as v1.37.2, or a minor such as
                  v1.37 for the newest patch that the server holds. Omitted, it is the
                  built-in release. It is pinned when the cluster is created. Raising it
                  upgrades the cluster, one minor at a time. An imported cluster is left as it
                  is unless this is given, and only k3s and RKE2 can be upgraded. For a hosted
                  cluster it is one that the cloud offers; omitted, the cloud chooses.
                maxLength: 32
                type: string
              maintenance:
                description: |-
                  Maintenance limits when machines are taken out for an upgrade or a change of
                  settings. Omitted, that is at any time. With it, a kubernetesVersion that names
                  only a minor takes that minor's new patches, inside a window.
                properties:
                  timeZone:
                    description: |-
                      TimeZone is an IANA name such as Europe/Berlin; UTC if omitted. Windows follow
                      its clocks through daylight saving.
                    maxLength: 64
                    type: string
                  windows:
                    description: Windows recur each week. Those that touch or overlap
                      count as one.
                    items:
                      description: MaintenanceWindow is a stretch of the clock, on
                        some days of the week.
                      properties:
                        days:
                          description: Days are those on which it opens; every day
                            if omitted.
                          items:
                            description: Weekday is a day of the week.
                            enum:
                            - Monday
                            - Tuesday
                            - Wednesday
                            - Thursday
                            - Friday
                            - Saturday
                            - Sunday
                            type: string
                          maxItems: 7
                          type: array
                          x-kubernetes-list-type: set
                        end:
                          description: |-
                            End is when it closes, as HH:MM. One that is before Start is on the next day,
                            and 24:00 is the end of the day.
                          maxLength: 16
                          type: string
                        start:
                          description: Start is when it opens, as HH:MM.
                          maxLength: 16
                          type: string
                      required:
                      - end
                      - start
                      type: object
                    maxItems: 20
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - windows
                type: object
                x-kubernetes-map-type: atomic
              managedBy:
                description: ManagedBy names the object that this spec is made from.
                  Change that, not this.
                properties:
                  apiGroup:
                    description: APIGroup is the group of its kind, such as rke.cattle.io.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  kind:
                    description: Kind is its kind, such as RKEControlPlane.
                    maxLength: 63
                    pattern: ^[A-Z][A-Za-z0-9]*$
                    type: string
                  name:
                    description: Name is its name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - apiGroup
                - kind
                - name
                type: object
                x-kubernetes-map-type: atomic
              oke:
                description: OKE describes a cluster in Oracle's Kubernetes Engine.
                properties:
                  adopt:
                    description: |-
                      Adopt manages a cluster that exists already, and never makes one. What the spec
                      omits is left as it is, and the cluster keeps running when this object is deleted.
                      It cannot be changed.
                    type: boolean
                  agent:
                    description: Agent holds the settings of the pods of the cluster's
                      agent.
                    properties:
                      affinity:
                        description: |-
                          Affinity is the pods', in the form that a Pod has it. If omitted, they prefer
                          to be on different nodes.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      disruptionBudget:
                        description: DisruptionBudget, if given, limits how many of
                          the pods a drain may evict.
                        properties:
                          maxUnavailable:
                            anyOf:
                            - type: integer
                            - type: string
                            description: 'MaxUnavailable is how many may be away:
                              a count, or a percentage.'
                            x-kubernetes-int-or-string: true
                          minAvailable:
                            anyOf:
                            - type: integer
                            - type: string
                            description: 'MinAvailable is how many pods must stay:
                              a count, or a percentage.'
                            x-kubernetes-int-or-string: true
                        type: object
                      env:
                        description: Env holds environment variables, such as HTTPS_PROXY.
                        items:
                          description: EnvVar is one environment variable.
                          properties:
                            name:
                              description: Name is the variable's name.
                              maxLength: 253
                              pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                              type: string
                            value:
                              description: 'Value is taken as it is: $(NAME) in it
                                is not expanded.'
                              maxLength: 16384
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 100
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      envSecretRef:
                        description: |-
                          EnvSecretRef names a Secret whose keys are further variables, for values that
                          hold a password. It is copied into the cluster.
                        properties:
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      image:
                        description: |-
                          Image is what "stockman image push" or "save" made. With no tag, the tag
                          follows the server's version. If omitted it is stockman.local/agent, which
                          must have been loaded onto the nodes.
                        maxLength: 512
                        type: string
                      priorityClass:
                        description: PriorityClass describes one that is made for
                          the pods, in place of that.
                        properties:
                          preemptionPolicy:
                            description: PreemptionPolicy is Never, or PreemptLowerPriority,
                              as it is if omitted.
                            enum:
                            - Never
                            - PreemptLowerPriority
                            type: string
                          value:
                            description: Value is the pods' priority.
                            format: int32
                            maximum: 1000000000
                            minimum: -1000000000
                            type: integer
                        required:
                        - value
                        type: object
                      priorityClassName:
                        description: PriorityClassName names a PriorityClass that
                          the cluster has.
                        maxLength: 253
                        type: string
                      pullSecretRef:
                        description: |-
                          PullSecretRef names a Secret with the key .dockerconfigjson, which is copied
                          into the cluster for pulling the image.
                        properties:
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      replicas:
                        description: Replicas is how many pods run; one if omitted.
                          The others stand by, connected.
                        format: int32
                        maximum: 3
                        minimum: 1
                        type: integer
                      resources:
                        description: Resources are the container's. If omitted, it
                          asks for 10m of CPU and 32Mi.
                        properties:
                          claims:
                            description: |-
                              Claims lists the names of resources, defined in spec.resourceClaims,
                              that are used by this container.

                              This field depends on the
                              DynamicResourceAllocation feature gate.

                              This field is immutable. It can only be set for containers.
                            items:
                              description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                              properties:
                                name:
                                  description: |-
                                    Name must match the name of one entry in pod.spec.resourceClaims of
                                    the Pod where this field is used. It makes that resource available
                                    inside a container.
                                  type: string
                                request:
                                  description: |-
                                    Request is the name chosen for a request in the referenced claim.
                                    If empty, everything from the claim is made available, otherwise
                                    only the result of this request.
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          limits:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            description: |-
                              Limits describes the maximum amount of compute resources allowed.
                              More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                            type: object
                          requests:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            description: |-
                              Requests describes the minimum amount of compute resources required.
                              If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                              otherwise to an implementation-defined value. Requests cannot exceed Limits.
                              More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                            type: object
                        type: object
                      serverURL:
                        description: |-
                          ServerURL is the URL at which the agent reaches the gateway, if that is not the
                          server's --url.
                        maxLength: 300
                        type: string
                      tolerations:
                        description: Tolerations are the pods'. If omitted, they tolerate
                          control planes' taints.
                        items:
                          description: |-
                            The pod this Toleration is attached to tolerates any taint that matches
                            the triple <key,value,effect> using the matching operator <operator>.
                          properties:
                            effect:
                              description: |-
                                Effect indicates the taint effect to match. Empty means match all taint effects.
                                When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: |-
                                Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                              type: string
                            operator:
                              description: |-
                                Operator represents a key's relationship to the value.
                                Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                Exists is equivalent to wildcard for value, so that a pod can
                                tolerate all taints of a particular category.
                                Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                              type: string
                            tolerationSeconds:
                              description: |-
                                TolerationSeconds represents the period of time the toleration (which must be
                                of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                it is not set, which means tolerate the taint forever (do not evict). Zero and
                                negative values will be treated as 0 (evict immediately) by the system.
                              format: int64
                              type: integer
                            value:
                              description: |-
                                Value is the taint value the toleration matches to.
                                If the operator is Exists, the value should be empty, otherwise just a regular string.
                              type: string
                          type: object
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                    x-kubernetes-map-type: atomic
                  autoscalerAuthType:
                    description: |-
                      AutoscalerAuthType is as whom OKE's autoscaler acts, while any pool autoscales. With
                      Workload, the default, Stockman makes the IAM policy that it needs. With Instance, you
                      give the nodes those rights.
                    enum:
                    - Workload
                    - Instance
                    type: string
                  cniType:
                    description: |-
                      CNIType is how pods get addresses: from an overlay, or from a subnet with the role
                      pod. Omitted, it is FlannelOverlay. It cannot be changed.
                    enum:
                    - FlannelOverlay
                    - VCNIPNative
                    type: string
                  compartmentID:
                    description: CompartmentID is the OCID of the cluster's compartment.
                      It cannot be changed.
                    maxLength: 255
                    minLength: 1
                    type: string
                  credentials:
                    description: Credentials say how the cloud is called.
                    properties:
                      role:
                        description: Role is assumed with those credentials, in AWS
                          or Google Cloud.
                        properties:
                          id:
                            description: ID is the ARN of a role in AWS, or the email
                              address of a service account in Google Cloud.
                            maxLength: 2048
                            minLength: 1
                            type: string
                        required:
                        - id
                        type: object
                      secretRef:
                        description: SecretRef names a Secret with the cloud's keys.
                        properties:
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      serverIdentity:
                        description: |-
                          ServerIdentity uses the identity that the server itself has in the cloud. The
                          server's operator must allow that to this namespace.
                        type: boolean
                    type: object
                    x-kubernetes-validations:
                    - message: 'needs exactly one of secretRef and serverIdentity:
                        true'
                      rule: has(self.secretRef) != (has(self.serverIdentity) && self.serverIdentity)
                  endpointAccess:
                    description: EndpointAccess says from where the cluster's API
                      can be reached.
                    nullable: true
                    properties:
                      private:
                        description: Private gives the API an address within the cluster's
                          network.
                        type: boolean
                      public:
                        description: Public gives the API an address on the Internet.
                        type: boolean
                      publicCIDRs:
                        description: PublicCIDRs are the only ranges that may use
                          the public address. 0.0.0.0/0 allows all.
                        items:
                          maxLength: 43
                          type: string
                        maxItems: 200
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  imagePolicyKeyIDs:
                    description: |-
                      ImagePolicyKeyIDs are the OCIDs of keys, one of which must have signed each image
                      from OCI's registry that the cluster runs.
                    items:
                      maxLength: 255
                      type: string
                    maxItems: 5
                    type: array
                    x-kubernetes-list-type: atomic
                  kmsKeyID:
                    description: KMSKeyID is the OCID of the key that encrypts Secrets.
                      It cannot be changed.
                    maxLength: 255
                    type: string
                  kubernetesDashboard:
                    description: KubernetesDashboard has OKE install the dashboard.
                      It cannot be changed.
                    type: boolean
                  location:
                    description: Location is the region, or in GKE a region or a zone.
                      It cannot be changed.
                    maxLength: 63
                    pattern: ^[a-z][a-z0-9-]*$
                    type: string
                  name:
                    description: Name is the cluster's in the cloud. Omitted, it is
                      the Cluster's. It cannot be changed.
                    maxLength: 255
                    type: string
                  network:
                    description: Network is a VCN and subnets to use. Omitted, they
                      are made.
                    nullable: true
                    properties:
                      compartmentID:
                        description: CompartmentID is the OCID of the VCN's compartment.
                          Omitted, it is the cluster's.
                        maxLength: 255
                        type: string
                      newVCN:
                        description: NewVCN shapes the VCN that is made when none
                          is given.
                        nullable: true
                        properties:
                          cidr:
                            description: CIDR is its range, an IPv4 /16. Omitted,
                              it is 10.0.0.0/16.
                            maxLength: 18
                            type: string
                          keep:
                            description: Keep leaves the VCN and all its parts in
                              place when the cluster is deleted.
                            type: boolean
                          publicWorkers:
                            description: PublicWorkers gives workers addresses on
                              the Internet, in place of a way out by NAT.
                            type: boolean
                          serviceDNSLabel:
                            description: ServiceDNSLabel is the DNS label of the load
                              balancers' subnet. Omitted, it is services.
                            maxLength: 15
                            pattern: ^[a-zA-Z][a-zA-Z0-9]*$
                            type: string
                          workerDNSLabel:
                            description: |-
                              WorkerDNSLabel is the DNS label of the workers' subnet; further ones add 2 and 3.
                              Omitted, it is workers.
                            maxLength: 14
                            pattern: ^[a-zA-Z][a-zA-Z0-9]*$
                            type: string
                          workerIngressCIDRs:
                            description: WorkerIngressCIDRs are ranges outside the
                              cluster that may reach workers on any port.
                            items:
                              maxLength: 18
                              type: string
                            maxItems: 20
                            type: array
                            x-kubernetes-list-type: atomic
                          workerSubnetName:
                            description: |-
                              WorkerSubnetName is the display name of the workers' subnet; further ones add 2 and 3.
                              Omitted, it comes from the cluster's name.
                            maxLength: 254
                            type: string
                          workerSubnets:
                            description: |-
                              WorkerSubnets is how many regional subnets the workers have. Availability domains take
                              them in turn. Omitted, there is one.
                            format: int32
                            maximum: 3
                            minimum: 1
                            type: integer
                        type: object
                      subnets:
                        description: Subnets are those of that VCN, by what they are
                          for. One may have several roles.
                        items:
                          description: OCISubnet is a subnet that exists.
                          properties:
                            displayName:
                              description: DisplayName is what it is called, for when
                                no ID is given.
                              maxLength: 255
                              type: string
                            id:
                              description: ID is its OCID.
                              maxLength: 255
                              type: string
                            role:
                              description: Role is what it is for.
                              enum:
                              - control-plane-endpoint
                              - control-plane
                              - worker
                              - pod
                              - service-lb
                              type: string
                          required:
                          - role
                          type: object
                        maxItems: 12
                        type: array
                        x-kubernetes-list-type: atomic
                      vcn:
                        description: VCN is one that exists. Stockman changes nothing
                          in it. Omitted, one is made.
                        nullable: true
                        properties:
                          displayName:
                            description: DisplayName is what it is called, for when
                              no ID is given.
                            maxLength: 255
                            type: string
                          id:
                            description: ID is its OCID.
                            maxLength: 255
                            type: string
                        type: object
                    type: object
                  podsCIDR:
                    description: PodsCIDR is the overlay's range. Omitted, it is 10.244.0.0/16.
                      It cannot be changed.
                    maxLength: 18
                    type: string
                  pools:
                    description: Pools are its groups of like nodes, managed or virtual.
                    items:
                      description: |-
                        OKEPool is a group of like nodes. Its machineType is a shape: VM.Standard.E4.Flex if it
                        is omitted, or for virtual nodes Pod.Standard.E4.Flex.
                      properties:
                        autoscaling:
                          description: Autoscaling gives the bounds within which an
                            autoscaler may size the pool.
                          properties:
                            max:
                              description: Max is the most.
                              format: int32
                              minimum: 1
                              type: integer
                            min:
                              description: Min is the fewest machines.
                              format: int32
                              minimum: 0
                              type: integer
                          required:
                          - max
                          - min
                          type: object
                          x-kubernetes-validations:
                          - message: min is more than max
                            rule: self.min <= self.max
                        availabilityDomains:
                          description: |-
                            AvailabilityDomains are where its nodes go, each in full or as its end, such as AD-1.
                            Omitted, a new pool uses all that its subnets reach.
                          items:
                            maxLength: 100
                            minLength: 1
                            type: string
                          maxItems: 3
                          type: array
                          x-kubernetes-list-type: atomic
                        bootVolumeSizeInGBs:
                          description: BootVolumeSizeInGBs is the size of each machine's
                            disk. Omitted, it is the image's.
                          format: int64
                          maximum: 32768
                          minimum: 50
                          type: integer
                        count:
                          description: |-
                            Count is how many machines it has; in GKE, in each of its zones. With autoscaling it
                            is only the first size. Omitted, a new pool starts with the fewest that autoscaling
                            allows, or else two, and its size is then left alone.
                          format: int32
                          minimum: 0
                          type: integer
                        countLimit:
                          description: CountLimit is the most nodes that countPerDomain
                            may come to.
                          format: int32
                          minimum: 1
                          type: integer
                        countPerDomain:
                          description: CountPerDomain sizes the pool, in place of
                            count, by its nodes in each availability domain.
                          format: int32
                          maximum: 5000
                          minimum: 0
                          type: integer
                        evictionGracePeriod:
                          description: |-
                            EvictionGracePeriod is how long a node's drain may take: whole minutes, up to an hour,
                            which is OKE's default. With 0m there is no drain.
                          maxLength: 16
                          type: string
                          x-kubernetes-validations:
                          - message: is not a duration; write hours, minutes and seconds,
                              such as 90s, 1h30m, or 2160h for 90 days
                            rule: self.matches('^([0-9]{1,6}[hms])+$')
                        forceDeleteAfterGrace:
                          description: ForceDeleteAfterGrace deletes a node that has
                            not drained by then.
                          type: boolean
                        image:
                          description: |-
                            Image is what its machines boot. A displayName may be only the start of one, such as
                            Oracle-Linux-8.10, and then means the latest. Omitted, it is the latest Oracle Linux 8
                            when the pool is made or upgraded.
                          nullable: true
                          properties:
                            displayName:
                              description: DisplayName is what it is called, for when
                                no ID is given.
                              maxLength: 255
                              type: string
                            id:
                              description: ID is its OCID.
                              maxLength: 255
                              type: string
                          type: object
                        kubernetesVersion:
                          description: KubernetesVersion holds the pool at a version.
                            Omitted, it follows the cluster's.
                          maxLength: 32
                          type: string
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels are put on the pool's Nodes by the cloud.
                          maxProperties: 100
                          type: object
                          x-kubernetes-map-type: atomic
                        machineType:
                          description: MachineType is the cloud's name for the instance
                            type, VM size or shape.
                          maxLength: 100
                          type: string
                        name:
                          description: Name is the pool's in the cloud.
                          maxLength: 63
                          minLength: 1
                          type: string
                        shapeConfig:
                          description: ShapeConfig sizes a flexible shape.
                          nullable: true
                          properties:
                            memoryInGBs:
                              description: MemoryInGBs is each machine's memory. Omitted,
                                OCI goes by the OCPUs.
                              format: int32
                              maximum: 4096
                              minimum: 1
                              type: integer
                            ocpus:
                              description: OCPUs is how many each machine has. Omitted,
                                a new one has two.
                              format: int32
                              maximum: 999
                              minimum: 1
                              type: integer
                          type: object
                        sshPublicKey:
                          description: SSHPublicKey may log in to its machines.
                          maxLength: 8192
                          type: string
                        startupScript:
                          description: |-
                            StartupScript is run by bash, as root, before a machine joins. If it fails, the machine
                            does not join. Whoever can read the pool in OCI can read it.
                          maxLength: 16000
                          type: string
                        taints:
                          description: Taints are put on the pool's Nodes by the cloud.
                          items:
                            description: Taint keeps pods that do not tolerate it
                              off a Node.
                            properties:
                              effect:
                                description: Effect is what happens to such pods.
                                enum:
                                - NoSchedule
                                - PreferNoSchedule
                                - NoExecute
                                type: string
                              key:
                                description: Key has the form of a label's key.
                                maxLength: 317
                                type: string
                              value:
                                description: Value has the form of a label's value.
                                maxLength: 63
                                type: string
                            required:
                            - effect
                            - key
                            type: object
                          maxItems: 50
                          type: array
                          x-kubernetes-list-type: atomic
                        userData:
                          description: |-
                            UserData takes the place of OKE's own cloud-init, and so must join the machine itself.
                            It excludes startupScript and taints.
                          maxLength: 23000
                          type: string
                        virtual:
                          description: |-
                            Virtual makes it a pool of virtual nodes, which have no machines, and so none of the
                            settings of machines. It needs the cniType VCNIPNative, and cannot be changed.
                          type: boolean
                      required:
                      - name
                      type: object
                    maxItems: 100
                    nullable: true
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  servicesCIDR:
                    description: ServicesCIDR is the range of Services. Omitted, it
                      is 10.96.0.0/16. It cannot be changed.
                    maxLength: 18
                    type: string
                  tags:
                    additionalProperties:
                      type: string
                    description: Tags are kept on the cluster. In GKE they are its
                      resource labels.
                    maxProperties: 49
                    nullable: true
                    type: object
                  type:
                    description: |-
                      Type is the kind of cluster. Autoscaling and virtual nodes need Enhanced, which a new
                      one is if this is omitted. Basic can become Enhanced, but not the other way.
                    enum:
                    - Basic
                    - Enhanced
                    type: string
                  unlistedPools:
                    description: |-
                      UnlistedPools is what becomes of pools that the cloud has and the spec does not.
                      Omitted, it is Keep for an adopted cluster and Delete for any other.
                    enum:
                    - Keep
                    - Delete
                    type: string
                required:
                - compartmentID
                - credentials
                - location
                type: object
              paused:
                description: |-
                  Paused stops Stockman from changing the cluster, short of deleting it. Its
                  status is still kept, and its certificates renewed.
                type: boolean
              selfManaged:
                description: SelfManaged describes a cluster that Stockman builds
                  on machines.
                properties:
                  admission:
                    description: Admission sets what the API lets in.
                    properties:
                      configuration:
                        description: Configuration is an AdmissionConfiguration, for
                          what the fields above cannot say.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      disablePlugins:
                        description: DisablePlugins are turned off, even if they are
                          on by default.
                        items:
                          maxLength: 63
                          pattern: ^[A-Za-z]+$
                          type: string
                        maxItems: 50
                        type: array
                        x-kubernetes-list-type: set
                      enablePlugins:
                        description: EnablePlugins are admission plugins beside Kubernetes'
                          defaults and NodeRestriction.
                        items:
                          maxLength: 63
                          pattern: ^[A-Za-z]+$
                          type: string
                        maxItems: 50
                        type: array
                        x-kubernetes-list-type: set
                      eventRateLimits:
                        description: EventRateLimits bound how fast Events are written.
                        items:
                          description: EventRateLimit bounds the Events that one API
                            server takes.
                          properties:
                            burst:
                              description: Burst is how many are taken at once.
                              format: int32
                              minimum: 1
                              type: integer
                            cacheSize:
                              description: CacheSize is how many budgets are remembered;
                                4096 if omitted.
                              format: int32
                              minimum: 1
                              type: integer
                            qps:
                              description: QPS is how many are taken each second.
                              format: int32
                              minimum: 1
                              type: integer
                            type:
                              description: Type says what has a budget of its own.
                              enum:
                              - Server
                              - Namespace
                              - User
                              - SourceAndObject
                              type: string
                          required:
                          - burst
                          - qps
                          - type
                          type: object
                        maxItems: 4
                        type: array
                        x-kubernetes-list-map-keys:
                        - type
                        x-kubernetes-list-type: map
                      podSecurity:
                        description: PodSecurity holds the levels of namespaces that
                          have no labels of their own.
                        properties:
                          audit:
                            description: Audit is the level below which the audit
                              log has a note; Enforce if omitted.
                            enum:
                            - privileged
                            - baseline
                            - restricted
                            type: string
                          enforce:
                            description: Enforce is the level below which a pod is
                              refused; privileged if omitted.
                            enum:
                            - privileged
                            - baseline
                            - restricted
                            type: string
                          exemptNamespaces:
                            description: ExemptNamespaces are not checked. kube-system
                              never is.
                            items:
                              maxLength: 63
                              type: string
                            maxItems: 200
                            type: array
                            x-kubernetes-list-type: set
                          exemptRuntimeClasses:
                            description: ExemptRuntimeClasses are not checked.
                            items:
                              maxLength: 253
                              type: string
                            maxItems: 200
                            type: array
                            x-kubernetes-list-type: set
                          exemptUsers:
                            description: ExemptUsers are not checked.
                            items:
                              maxLength: 512
                              minLength: 1
                              type: string
                            maxItems: 200
                            type: array
                            x-kubernetes-list-type: set
                          version:
                            description: Version is the Kubernetes minor whose standards
                              apply, such as v1.34; latest if omitted.
                            maxLength: 8
                            pattern: ^(latest|v1\.(0|[1-9][0-9]*))$
                            type: string
                          warn:
                            description: Warn is the level below which the user is
                              warned; Enforce if omitted.
                            enum:
                            - privileged
                            - baseline
                            - restricted
                            type: string
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  api:
                    description: API sets how clients reach the Kubernetes API.
                    properties:
                      bindPort:
                        description: BindPort is where each API server listens; 6443
                          if omitted. It cannot be changed.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      endpoint:
                        description: |-
                          Endpoint is HOST or HOST:PORT of your own balancer, or a DNS name of the
                          virtual IP. Kubeconfigs point at it. A balancer must pass TCP to the bind port.
                        maxLength: 259
                        type: string
                      sans:
                        description: SANs are further DNS names and IP addresses for
                          the API's certificate.
                        items:
                          maxLength: 253
                          type: string
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: set
                      virtualIP:
                        description: |-
                          VirtualIP is a spare IPv4 address on the control planes' own network. One
                          whose API answers holds it, and kubeconfigs point at it.
                        maxLength: 15
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  audit:
                    description: 'Audit has each API server keep a log of requests.
                      "audit: {}" is enough.'
                    properties:
                      format:
                        description: Format is json if omitted.
                        enum:
                        - json
                        - legacy
                        type: string
                      maxAgeDays:
                        description: MaxAgeDays is how long they are kept; 30 if omitted.
                        format: int32
                        minimum: 1
                        type: integer
                      maxBackups:
                        description: MaxBackups is how many old files are kept; 10
                          if omitted.
                        format: int32
                        minimum: 1
                        type: integer
                      maxSizeMiB:
                        description: MaxSizeMiB is the size at which a new file is
                          begun; 100 if omitted.
                        format: int32
                        minimum: 1
                        type: integer
                      path:
                        description: |-
                          Path is the log's, on each control-plane machine, or - for the API server's own
                          output; /var/log/kubernetes/audit.log if omitted.
                        maxLength: 1024
                        type: string
                      policy:
                        description: Policy is an audit.k8s.io/v1 Policy. If omitted,
                          every request's metadata is logged.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-map-type: atomic
                  authentication:
                    description: Authentication adds ways for the API to know its
                      callers.
                    properties:
                      webhook:
                        description: Webhook is asked about bearer tokens that the
                          API does not know.
                        properties:
                          cacheTTL:
                            description: CacheTTL is how long an answer holds; 2m
                              if omitted.
                            maxLength: 16
                            type: string
                            x-kubernetes-validations:
                            - message: is not a duration; write hours, minutes and
                                seconds, such as 90s, 1h30m, or 2160h for 90 days
                              rule: self.matches('^([0-9]{1,6}[hms])+$')
                          kubeconfigSecretKeyRef:
                            description: KubeconfigSecretKeyRef holds a kubeconfig
                              whose server is the webhook's URL.
                            properties:
                              key:
                                description: Key is the value's key.
                                maxLength: 253
                                minLength: 1
                                type: string
                              name:
                                description: Name is the Secret's name.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - key
                            - name
                            type: object
                        required:
                        - kubeconfigSecretKeyRef
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  backup:
                    description: Backup says when snapshots are taken, and where they
                      are kept.
                    properties:
                      disabled:
                        description: |-
                          Disabled turns the schedule off. Snapshots that you ask for, and those that
                          operations take first, are still taken.
                        type: boolean
                      recipients:
                        description: |-
                          Recipients are age public keys (age1...) that can open new snapshots, as the
                          cluster's recovery key can.
                        items:
                          maxLength: 200
                          type: string
                        maxItems: 20
                        type: array
                        x-kubernetes-list-type: set
                      retention:
                        description: |-
                          Retention is how many scheduled snapshots each etcd machine keeps, and how
                          many others besides; 5 if omitted.
                        format: int32
                        maximum: 1000
                        minimum: 1
                        type: integer
                      s3:
                        description: S3 is a bucket that gets a copy of each snapshot.
                        properties:
                          bucket:
                            description: Bucket names a bucket that exists.
                            maxLength: 63
                            type: string
                          caBundle:
                            description: CABundle holds PEM certificates to trust
                              for the endpoint, in place of the host's.
                            maxLength: 65536
                            type: string
                          credentialsSecretRef:
                            description: |-
                              CredentialsSecretRef names a Secret in the same namespace, with the keys
                              accessKey and secretKey.
                            properties:
                              name:
                                description: Name is the Secret's name.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          endpoint:
                            description: Endpoint is the service's URL; Amazon's if
                              omitted.
                            maxLength: 300
                            type: string
                          folder:
                            description: |-
                              Folder is a path in the bucket. Snapshots go in a folder below it that is
                              named by the cluster's ID, so clusters may share one.
                            maxLength: 512
                            type: string
                          insecureSkipVerify:
                            description: InsecureSkipVerify takes any certificate
                              from the endpoint.
                            type: boolean
                          region:
                            description: Region is the bucket's. If omitted, the service
                              is asked.
                            maxLength: 64
                            pattern: ^[-A-Za-z0-9_]*$
                            type: string
                          retention:
                            description: |-
                              Retention is how many scheduled snapshots the bucket keeps, and how many
                              others besides; the backup's own retention if omitted.
                            format: int32
                            maximum: 1000
                            minimum: 1
                            type: integer
                        required:
                        - bucket
                        - credentialsSecretRef
                        type: object
                      schedule:
                        description: |-
                          Schedule is five cron fields in UTC, or a form such as "@daily" or
                          "@every 90m"; "0 */6 * * *" if omitted.
                        maxLength: 200
                        type: string
                      timeout:
                        description: Timeout is how long etcd may take to hand over
                          its database; 1h if omitted.
                        maxLength: 16
                        type: string
                        x-kubernetes-validations:
                        - message: is not a duration; write hours, minutes and seconds,
                            such as 90s, 1h30m, or 2160h for 90 days
                          rule: self.matches('^([0-9]{1,6}[hms])+$')
                    type: object
                    x-kubernetes-map-type: atomic
                  certificates:
                    description: Certificates sets how long machines' certificates
                      last.
                    properties:
                      lifetime:
                        description: |-
                          Lifetime is how long each lasts, from 90s to 87600h; 8760h, a year, if omitted.
                          A change restarts nothing, and applies from each one's next renewal, which a
                          shorter life brings forward.
                        maxLength: 16
                        type: string
                        x-kubernetes-validations:
                        - message: write a time from 90s to 87600h, such as 2160h
                            for 90 days
                          rule: '!self.matches(''^([0-9]{1,6}[hms])+$'') || duration(self)
                            >= duration(''90s'') && duration(self) <= duration(''87600h'')'
                        - message: is not a duration; write hours, minutes and seconds,
                            such as 90s, 1h30m, or 2160h for 90 days
                          rule: self.matches('^([0-9]{1,6}[hms])+$')
                    type: object
                    x-kubernetes-map-type: atomic
                  cloudProvider:
                    description: |-
                      CloudProvider leaves nodes' addresses, zones and load balancers to a cloud
                      controller, which an Addon installs. "cloudProvider: {}" is enough.
                    properties:
                      configSecretKeyRef:
                        description: |-
                          ConfigSecretKeyRef holds the provider's configuration file. Each machine has it as
                          /etc/kubernetes/cloud-config.
                        properties:
                          key:
                            description: Key is the value's key.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - key
                        - name
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  components:
                    description: Components tunes the programs.
                    properties:
                      apiServer:
                        description: APIServer is kube-apiserver, on control-plane
                          machines.
                        properties:
                          env:
                            description: Env is added to the program's environment.
                            items:
                              description: EnvVar is one environment variable.
                              properties:
                                name:
                                  description: Name is the variable's name.
                                  maxLength: 253
                                  pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                  type: string
                                value:
                                  description: 'Value is taken as it is: $(NAME) in
                                    it is not expanded.'
                                  maxLength: 16384
                                  type: string
                              required:
                              - name
                              type: object
                            maxItems: 100
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          extraArgs:
                            additionalProperties:
                              type: string
                            description: |-
                              ExtraArgs maps a flag's name, without dashes in front, to its value. It
                              replaces Stockman's own value for the same flag.
                            maxProperties: 200
                            type: object
                          repeatedArgs:
                            additionalProperties:
                              items:
                                type: string
                              type: array
                            description: RepeatedArgs is like ExtraArgs, for flags
                              that are given once for each value.
                            maxProperties: 50
                            type: object
                        type: object
                      containerd:
                        description: Containerd runs on every machine.
                        properties:
                          env:
                            description: Env is added to the program's environment.
                            items:
                              description: EnvVar is one environment variable.
                              properties:
                                name:
                                  description: Name is the variable's name.
                                  maxLength: 253
                                  pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                  type: string
                                value:
                                  description: 'Value is taken as it is: $(NAME) in
                                    it is not expanded.'
                                  maxLength: 16384
                                  type: string
                              required:
                              - name
                              type: object
                            maxItems: 100
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          extraArgs:
                            additionalProperties:
                              type: string
                            description: |-
                              ExtraArgs maps a flag's name, without dashes in front, to its value. It
                              replaces Stockman's own value for the same flag.
                            maxProperties: 200
                            type: object
                          repeatedArgs:
                            additionalProperties:
                              items:
                                type: string
                              type: array
                            description: RepeatedArgs is like ExtraArgs, for flags
                              that are given once for each value.
                            maxProperties: 50
                            type: object
                        type: object
                      controllerManager:
                        description: ControllerManager is kube-controller-manager,
                          on control-plane machines.
                        properties:
                          env:
                            description: Env is added to the program's environment.
                            items:
                              description: EnvVar is one environment variable.
                              properties:
                                name:
                                  description: Name is the variable's name.
                                  maxLength: 253
                                  pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                  type: string
                                value:
                                  description: 'Value is taken as it is: $(NAME) in
                                    it is not expanded.'
                                  maxLength: 16384
                                  type: string
                              required:
                              - name
                              type: object
                            maxItems: 100
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          extraArgs:
                            additionalProperties:
                              type: string
                            description: |-
                              ExtraArgs maps a flag's name, without dashes in front, to its value. It
                              replaces Stockman's own value for the same flag.
                            maxProperties: 200
                            type: object
                          repeatedArgs:
                            additionalProperties:
                              items:
                                type: string
                              type: array
                            description: RepeatedArgs is like ExtraArgs, for flags
                              that are given once for each value.
                            maxProperties: 50
                            type: object
                        type: object
                      etcd:
                        description: Etcd runs on machines with the etcd role.
                        properties:
                          env:
                            description: Env is added to the program's environment.
                            items:
                              description: EnvVar is one environment variable.
                              properties:
                                name:
                                  description: Name is the variable's name.
                                  maxLength: 253
                                  pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                  type: string
                                value:
                                  description: 'Value is taken as it is: $(NAME) in
                                    it is not expanded.'
                                  maxLength: 16384
                                  type: string
                              required:
                              - name
                              type: object
                            maxItems: 100
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          extraArgs:
                            additionalProperties:
                              type: string
                            description: |-
                              ExtraArgs maps a flag's name, without dashes in front, to its value. It
                              replaces Stockman's own value for the same flag.
                            maxProperties: 200
                            type: object
                          repeatedArgs:
                            additionalProperties:
                              items:
                                type: string
                              type: array
                            description: RepeatedArgs is like ExtraArgs, for flags
                              that are given once for each value.
                            maxProperties: 50
                            type: object
                        type: object
                      kubeProxy:
                        description: KubeProxy runs on every machine.
                        properties:
                          env:
                            description: Env is added to the program's environment.
                            items:
                              description: EnvVar is one environment variable.
                              properties:
                                name:
                                  description: Name is the variable's name.
                                  maxLength: 253
                                  pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                  type: string
                                value:
                                  description: 'Value is taken as it is: $(NAME) in
                                    it is not expanded.'
                                  maxLength: 16384
                                  type: string
                              required:
                              - name
                              type: object
                            maxItems: 100
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          extraArgs:
                            additionalProperties:
                              type: string
                            description: |-
                              ExtraArgs maps a flag's name, without dashes in front, to its value. It
                              replaces Stockman's own value for the same flag.
                            maxProperties: 200
                            type: object
                          repeatedArgs:
                            additionalProperties:
                              items:
                                type: string
                              type: array
                            description: RepeatedArgs is like ExtraArgs, for flags
                              that are given once for each value.
                            maxProperties: 50
                            type: object
                        type: object
                      kubelet:
                        description: Kubelet runs on every machine.
                        properties:
                          env:
                            description: Env is added to the program's environment.
                            items:
                              description: EnvVar is one environment variable.
                              properties:
                                name:
                                  description: Name is the variable's name.
                                  maxLength: 253
                                  pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                  type: string
                                value:
                                  description: 'Value is taken as it is: $(NAME) in
                                    it is not expanded.'
                                  maxLength: 16384
                                  type: string
                              required:
                              - name
                              type: object
                            maxItems: 100
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          extraArgs:
                            additionalProperties:
                              type: string
                            description: |-
                              ExtraArgs maps a flag's name, without dashes in front, to its value. It
                              replaces Stockman's own value for the same flag.
                            maxProperties: 200
                            type: object
                          repeatedArgs:
                            additionalProperties:
                              items:
                                type: string
                              type: array
                            description: RepeatedArgs is like ExtraArgs, for flags
                              that are given once for each value.
                            maxProperties: 50
                            type: object
                        type: object
                      metricsServer:
                        description: MetricsServer runs on control-plane machines.
                        properties:
                          env:
                            description: Env is added to the program's environment.
                            items:
                              description: EnvVar is one environment variable.
                              properties:
                                name:
                                  description: Name is the variable's name.
                                  maxLength: 253
                                  pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                  type: string
                                value:
                                  description: 'Value is taken as it is: $(NAME) in
                                    it is not expanded.'
                                  maxLength: 16384
                                  type: string
                              required:
                              - name
                              type: object
                            maxItems: 100
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          extraArgs:
                            additionalProperties:
                              type: string
                            description: |-
                              ExtraArgs maps a flag's name, without dashes in front, to its value. It
                              replaces Stockman's own value for the same flag.
                            maxProperties: 200
                            type: object
                          repeatedArgs:
                            additionalProperties:
                              items:
                                type: string
                              type: array
                            description: RepeatedArgs is like ExtraArgs, for flags
                              that are given once for each value.
                            maxProperties: 50
                            type: object
                        type: object
                      scheduler:
                        description: Scheduler is kube-scheduler, on control-plane
                          machines.
                        properties:
                          env:
                            description: Env is added to the program's environment.
                            items:
                              description: EnvVar is one environment variable.
                              properties:
                                name:
                                  description: Name is the variable's name.
                                  maxLength: 253
                                  pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                  type: string
                                value:
                                  description: 'Value is taken as it is: $(NAME) in
                                    it is not expanded.'
                                  maxLength: 16384
                                  type: string
                              required:
                              - name
                              type: object
                            maxItems: 100
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          extraArgs:
                            additionalProperties:
                              type: string
                            description: |-
                              ExtraArgs maps a flag's name, without dashes in front, to its value. It
                              replaces Stockman's own value for the same flag.
                            maxProperties: 200
                            type: object
                          repeatedArgs:
                            additionalProperties:
                              items:
                                type: string
                              type: array
                            description: RepeatedArgs is like ExtraArgs, for flags
                              that are given once for each value.
                            maxProperties: 50
                            type: object
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  dataDirectories:
                    description: DataDirectories moves what takes room on a machine.
                      It cannot be changed.
                    properties:
                      containerd:
                        description: Containerd holds images and containers' files;
                          /var/lib/containerd if omitted.
                        maxLength: 200
                        type: string
                      etcd:
                        description: Etcd holds the database; /var/lib/stockman-agent/etcd
                          if omitted.
                        maxLength: 200
                        type: string
                      kubelet:
                        description: |-
                          Kubelet holds pods' volumes; /var/lib/kubelet if omitted, which is where most
                          storage drivers look unless they are told.
                        maxLength: 200
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  dns:
                    description: DNS sets up CoreDNS, which answers pods.
                    properties:
                      address:
                        description: |-
                          Address is the one that pods ask, in the first Service range; its tenth if
                          omitted. It cannot be changed.
                        maxLength: 39
                        type: string
                      autoscaling:
                        description: Autoscaling makes the number of pods follow the
                          cluster's size.
                        properties:
                          coresPerReplica:
                            description: CoresPerReplica is 128 if omitted.
                            format: int32
                            minimum: 1
                            type: integer
                          maxReplicas:
                            description: MaxReplicas is the number of nodes if omitted.
                            format: int32
                            minimum: 1
                            type: integer
                          minReplicas:
                            description: MinReplicas is 2 if omitted, so that one
                              node's failure leaves a pod.
                            format: int32
                            minimum: 1
                            type: integer
                          nodesPerReplica:
                            description: NodesPerReplica is 4 if omitted.
                            format: int32
                            minimum: 1
                            type: integer
                        type: object
                      disabled:
                        description: Disabled leaves the address to a server of your
                          own.
                        type: boolean
                      nodeLocalCache:
                        description: 'NodeLocalCache has each node answer its own
                          pods. "nodeLocalCache: {}" is enough.'
                        properties:
                          address:
                            description: |-
                              Address is the one that it has on every node, which nothing else may use;
                              169.254.20.10 if omitted.
                            maxLength: 39
                            type: string
                        type: object
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: NodeSelector keeps the pods to nodes with these
                          labels.
                        maxProperties: 50
                        type: object
                      priorityClassName:
                        description: PriorityClassName is the pods'; system-cluster-critical
                          if omitted.
                        maxLength: 253
                        type: string
                      replicas:
                        description: Replicas is the number of pods, at most one on
                          a node; two if omitted.
                        format: int32
                        maximum: 1000
                        minimum: 1
                        type: integer
                      reverseZones:
                        description: |-
                          ReverseZones are the address ranges, or names under arpa, in which the cluster
                          answers for its own addresses; all if omitted.
                        items:
                          maxLength: 253
                          type: string
                        maxItems: 50
                        type: array
                        x-kubernetes-list-type: atomic
                      stubDomains:
                        description: StubDomains have upstreams of their own.
                        items:
                          description: StubDomain is a domain with upstreams of its
                            own.
                          properties:
                            name:
                              description: Name is the domain, such as corp.example.
                              maxLength: 253
                              minLength: 1
                              type: string
                            upstreams:
                              description: Upstreams resolve it, each as IP or IP:PORT.
                              items:
                                maxLength: 47
                                type: string
                              maxItems: 15
                              minItems: 1
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - name
                          - upstreams
                          type: object
                        maxItems: 50
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      tolerations:
                        description: Tolerations are the pods'. If omitted, they tolerate
                          control planes' taints.
                        items:
                          description: |-
                            The pod this Toleration is attached to tolerates any taint that matches
                            the triple <key,value,effect> using the matching operator <operator>.
                          properties:
                            effect:
                              description: |-
                                Effect indicates the taint effect to match. Empty means match all taint effects.
                                When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: |-
                                Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                              type: string
                            operator:
                              description: |-
                                Operator represents a key's relationship to the value.
                                Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                Exists is equivalent to wildcard for value, so that a pod can
                                tolerate all taints of a particular category.
                                Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                              type: string
                            tolerationSeconds:
                              description: |-
                                TolerationSeconds represents the period of time the toleration (which must be
                                of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                it is not set, which means tolerate the taint forever (do not evict). Zero and
                                negative values will be treated as 0 (evict immediately) by the system.
                              format: int64
                              type: integer
                            value:
                              description: |-
                                Value is the taint value the toleration matches to.
                                If the operator is Exists, the value should be empty, otherwise just a regular string.
                              type: string
                          type: object
                        maxItems: 50
                        type: array
                        x-kubernetes-list-type: atomic
                      updateStrategy:
                        description: UpdateStrategy says how pods are replaced.
                        properties:
                          maxSurge:
                            anyOf:
                            - type: integer
                            - type: string
                            description: MaxSurge is a count or a percentage; 25%
                              if omitted.
                            x-kubernetes-int-or-string: true
                          maxUnavailable:
                            anyOf:
                            - type: integer
                            - type: string
                            description: MaxUnavailable is a count or a percentage;
                              1 if omitted.
                            x-kubernetes-int-or-string: true
                          type:
                            description: Type is RollingUpdate if omitted. Recreate
                              stops every pod first.
                            enum:
                            - RollingUpdate
                            - Recreate
                            type: string
                        type: object
                      upstreams:
                        description: Upstreams resolve outside names, each as IP or
                          IP:PORT. If omitted, the nodes' own do.
                        items:
                          maxLength: 47
                          type: string
                        maxItems: 15
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-validations:
                    - message: takes only one of replicas and autoscaling
                      rule: '!(has(self.replicas) && has(self.autoscaling))'
                  etcd:
                    description: Etcd sets up the cluster's database.
                    properties:
                      external:
                        description: |-
                          External is an etcd that you run. No machine then has the etcd role, and its
                          snapshots are yours to take.
                        properties:
                          endpoints:
                            description: Endpoints are its members' client URLs, such
                              as https://etcd-1.example:2379.
                            items:
                              maxLength: 300
                              type: string
                            maxItems: 15
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: set
                          prefix:
                            description: Prefix begins every key of the cluster's;
                              /registry if omitted. It cannot be changed.
                            maxLength: 200
                            pattern: ^(/[-A-Za-z0-9_.]+)+$
                            type: string
                          tlsSecretRef:
                            description: |-
                              TLSSecretRef names a Secret with its CA under ca.crt, and a client's pair under
                              tls.crt and tls.key.
                            properties:
                              name:
                                description: Name is the Secret's name.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                        required:
                        - endpoints
                        - tlsSecretRef
                        type: object
                      quotaMiB:
                        description: |-
                          QuotaMiB is how large the database may grow before it refuses writes; 4096
                          if omitted.
                        format: int32
                        maximum: 102400
                        minimum: 16
                        type: integer
                      user:
                        description: User runs etcd and owns its data; root if omitted.
                          It needs no account.
                        properties:
                          gid:
                            description: GID is the group's number.
                            format: int32
                            minimum: 0
                            type: integer
                          uid:
                            description: UID is the user's number.
                            format: int32
                            minimum: 1
                            type: integer
                        required:
                        - gid
                        - uid
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  files:
                    description: Files are kept on the machines, and deleted when
                      they leave this list.
                    items:
                      description: |-
                        File is one that machines hold. A program restarts for a change to it if one of its
                        arguments is the file's path, or if Restarts names it.
                      properties:
                        content:
                          description: Content is its text.
                          maxLength: 262144
                          type: string
                        dynamic:
                          description: |-
                            Dynamic says that programs reread it by themselves, so that an argument that names
                            it is no reason to restart.
                          type: boolean
                        mode:
                          description: Mode is its permissions in octal, within quotes;
                            "0600" if omitted.
                          maxLength: 4
                          pattern: ^0?[1-7][0-7][0-7]$
                          type: string
                        path:
                          description: |-
                            Path is absolute. A file that is there already is replaced, and put back when this
                            one is deleted.
                          maxLength: 1024
                          minLength: 2
                          type: string
                        restarts:
                          description: Restarts names further components that read
                            it as they start.
                          items:
                            description: ComponentName is the name of a field of Components.
                            enum:
                            - etcd
                            - apiServer
                            - controllerManager
                            - scheduler
                            - metricsServer
                            - containerd
                            - kubelet
                            - kubeProxy
                            type: string
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: set
                        secretKeyRef:
                          description: SecretKeyRef holds its bytes, in place of Content.
                          properties:
                            key:
                              description: Key is the value's key.
                              maxLength: 253
                              minLength: 1
                              type: string
                            name:
                              description: Name is the Secret's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - path
                      type: object
                      x-kubernetes-map-type: atomic
                    maxItems: 50
                    nullable: true
                    type: array
                    x-kubernetes-list-map-keys:
                    - path
                    x-kubernetes-list-type: map
                  hardening:
                    description: Hardening changes the defaults of other settings
                      to those of a profile.
                    enum:
                    - cis
                    type: string
                  httpProxy:
                    description: HTTPProxy is the one through which machines pull
                      images.
                    properties:
                      credentialsSecretRef:
                        description: CredentialsSecretRef names a Secret with the
                          proxy's username and password.
                        properties:
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      http:
                        description: HTTP is the proxy's URL for plain requests.
                        maxLength: 512
                        type: string
                      https:
                        description: HTTPS is the proxy's URL for requests over TLS.
                        maxLength: 512
                        type: string
                      noProxy:
                        description: |-
                          NoProxy lists hosts, domains and ranges that are reached directly. The cluster's
                          own always are.
                        items:
                          maxLength: 259
                          type: string
                        maxItems: 200
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                    x-kubernetes-map-type: atomic
                  images:
                    description: |-
                      Images are kept on every node, so that pods need no registry for them.
                      "stockman image load" uploads an archive and adds its entry.
                    items:
                      description: Image is an image archive that the server holds.
                      properties:
                        digest:
                          description: Digest identifies the archive.
                          pattern: ^sha256:[0-9a-f]{64}$
                          type: string
                        name:
                          description: Name is the image's reference, such as example.com/shop/web:1.4.
                          maxLength: 512
                          minLength: 1
                          type: string
                      required:
                      - digest
                      - name
                      type: object
                    maxItems: 200
                    nullable: true
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels are kept on the Node. A host's own win over
                      its pool's, and those over the cluster's.
                    maxProperties: 100
                    type: object
                    x-kubernetes-map-type: atomic
                  metricsServer:
                    description: MetricsServer serves the use of CPU and memory, to
                      "kubectl top" and autoscalers.
                    properties:
                      disabled:
                        description: Disabled leaves the metrics API to a server of
                          your own.
                        type: boolean
                    type: object
                    x-kubernetes-map-type: atomic
                  network:
                    default: {}
                    description: Network sets the cluster's address ranges and how
                      pods reach each other.
                    properties:
                      backend:
                        default: vxlan
                        description: |-
                          Backend carries pods' traffic between nodes: vxlan works on any network
                          that passes one UDP port; host-gw is faster, and needs every node on one
                          layer-2 network; none leaves it to an Addon. It cannot be changed.
                        enum:
                        - vxlan
                        - host-gw
                        - none
                        type: string
                        x-kubernetes-validations:
                        - message: cannot be changed, since nodes on different backends
                            cannot reach each other; put the old value back, or create
                            a new cluster
                          rule: self == oldSelf
                      interface:
                        description: |-
                          Interface names the one that carries pods' traffic on every machine. If omitted, it
                          is the one that has the machine's address.
                        maxLength: 15
                        type: string
                      kubeProxyMode:
                        description: |-
                          KubeProxyMode is how kube-proxy serves Services; none leaves them to an Addon. If
                          omitted, it is nftables in a cluster created at v1.33 or later, and otherwise iptables.
                        enum:
                        - iptables
                        - nftables
                        - ipvs
                        - none
                        type: string
                      mtu:
                        description: |-
                          MTU is that of pods' interfaces. If omitted, it is the machine's, less what the
                          backend needs. Pods that are running keep theirs.
                        format: int32
                        maximum: 9216
                        minimum: 576
                        type: integer
                      nodePortRange:
                        description: NodePortRange holds the ports of NodePort Services;
                          30000-32767 if omitted.
                        maxLength: 11
                        type: string
                      podCIDRs:
                        default:
                        - 10.42.0.0/16
                        description: |-
                          PodCIDRs are the ranges for pods: one of IPv4, one of IPv6, or one of each. The
                          first is of the cluster's primary family. Each node takes a /24 of IPv4 and a /64
                          of IPv6. They cannot be changed.
                        items:
                          maxLength: 43
                          type: string
                        maxItems: 2
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                        x-kubernetes-validations:
                        - message: cannot be changed, since pods hold addresses from
                            it; put the old value back, or create a new cluster
                          rule: self == oldSelf
                      policy:
                        description: |-
                          Policy says whether NetworkPolicies are enforced, as they are unless it says
                          otherwise or the backend is none.
                        properties:
                          disabled:
                            description: Disabled lets all traffic pass, whatever
                              the policies say.
                            type: boolean
                        type: object
                        x-kubernetes-map-type: atomic
                      serviceCIDRs:
                        default:
                        - 10.43.0.0/16
                        description: |-
                          ServiceCIDRs are the ranges for Services, of the same families in the same order.
                          The first address of the first is the API's. They cannot be changed.
                        items:
                          maxLength: 43
                          type: string
                        maxItems: 2
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                        x-kubernetes-validations:
                        - message: cannot be changed, since Services hold addresses
                            from it; put the old value back, or create a new cluster
                          rule: self == oldSelf
                      serviceDomain:
                        description: |-
                          ServiceDomain ends the DNS name of every Service; cluster.local if omitted. It
                          cannot be changed.
                        maxLength: 180
                        type: string
                      vxlanPort:
                        description: VXLANPort is that backend's UDP port; 8472 if
                          omitted. It cannot be changed.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                    type: object
                    x-kubernetes-validations:
                    - message: vxlanPort cannot be changed, since nodes on different
                        ports cannot reach each other; put the old value back, or
                        create a new cluster
                      rule: self.?vxlanPort.orValue(8472) == oldSelf.?vxlanPort.orValue(8472)
                    - message: serviceDomain cannot be changed, since pods and their
                        tokens hold it; put the old value back, or create a new cluster
                      rule: '(has(self.serviceDomain) ? self.serviceDomain : ''cluster.local'')
                        == (has(oldSelf.serviceDomain) ? oldSelf.serviceDomain : ''cluster.local'')'
                  oci:
                    description: OCI says where in Oracle's cloud the machines of
                      the source oci are made. It cannot be removed.
                    properties:
                      cloudControllerSecretRef:
                        description: |-
                          CloudControllerSecretRef names a Secret with an API key, which is given to the
                          control planes for the cloud controller. Omitted, that acts as its instance.
                        properties:
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      compartmentID:
                        description: CompartmentID is the OCID of the compartment
                          that holds all that is made. It cannot be changed.
                        maxLength: 255
                        minLength: 1
                        type: string
                      credentials:
                        description: Credentials say how the cloud is called. They
                          never reach the cluster.
                        properties:
                          role:
                            description: Role is assumed with those credentials, in
                              AWS or Google Cloud.
                            properties:
                              id:
                                description: ID is the ARN of a role in AWS, or the
                                  email address of a service account in Google Cloud.
                                maxLength: 2048
                                minLength: 1
                                type: string
                            required:
                            - id
                            type: object
                          secretRef:
                            description: SecretRef names a Secret with the cloud's
                              keys.
                            properties:
                              name:
                                description: Name is the Secret's name.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          serverIdentity:
                            description: |-
                              ServerIdentity uses the identity that the server itself has in the cloud. The
                              server's operator must allow that to this namespace.
                            type: boolean
                        type: object
                        x-kubernetes-validations:
                        - message: 'needs exactly one of secretRef and serverIdentity:
                            true'
                          rule: has(self.secretRef) != (has(self.serverIdentity) &&
                            self.serverIdentity)
                      loadBalancer:
                        description: |-
                          LoadBalancer says where the API's load balancer has its address. Omitted, that is
                          public unless its subnet is private. None makes none. It cannot be changed.
                        enum:
                        - Public
                        - Private
                        - None
                        type: string
                      location:
                        description: Location is the region. It cannot be changed.
                        maxLength: 63
                        pattern: ^[a-z][a-z0-9-]*$
                        type: string
                      network:
                        description: Network names a VCN and its subnets. Omitted,
                          they are made.
                        properties:
                          compartmentID:
                            description: CompartmentID is the OCID of the VCN's compartment.
                              Omitted, it is the cluster's.
                            maxLength: 255
                            type: string
                          newVCN:
                            description: NewVCN shapes the VCN that is made when none
                              is given.
                            nullable: true
                            properties:
                              cidr:
                                description: CIDR is its range, an IPv4 /16. Omitted,
                                  it is 10.0.0.0/16.
                                maxLength: 18
                                type: string
                              keep:
                                description: Keep leaves the VCN and all its parts
                                  in place when the cluster is deleted.
                                type: boolean
                              publicWorkers:
                                description: PublicWorkers gives workers addresses
                                  on the Internet, in place of a way out by NAT.
                                type: boolean
                              serviceDNSLabel:
                                description: ServiceDNSLabel is the DNS label of the
                                  load balancers' subnet. Omitted, it is services.
                                maxLength: 15
                                pattern: ^[a-zA-Z][a-zA-Z0-9]*$
                                type: string
                              workerDNSLabel:
                                description: |-
                                  WorkerDNSLabel is the DNS label of the workers' subnet; further ones add 2 and 3.
                                  Omitted, it is workers.
                                maxLength: 14
                                pattern: ^[a-zA-Z][a-zA-Z0-9]*$
                                type: string
                              workerIngressCIDRs:
                                description: WorkerIngressCIDRs are ranges outside
                                  the cluster that may reach workers on any port.
                                items:
                                  maxLength: 18
                                  type: string
                                maxItems: 20
                                type: array
                                x-kubernetes-list-type: atomic
                              workerSubnetName:
                                description: |-
                                  WorkerSubnetName is the display name of the workers' subnet; further ones add 2 and 3.
                                  Omitted, it comes from the cluster's name.
                                maxLength: 254
                                type: string
                              workerSubnets:
                                description: |-
                                  WorkerSubnets is how many regional subnets the workers have. Availability domains take
                                  them in turn. Omitted, there is one.
                                format: int32
                                maximum: 3
                                minimum: 1
                                type: integer
                            type: object
                          subnets:
                            description: Subnets are those of that VCN, by what they
                              are for. One may have several roles.
                            items:
                              description: OCISubnet is a subnet that exists.
                              properties:
                                displayName:
                                  description: DisplayName is what it is called, for
                                    when no ID is given.
                                  maxLength: 255
                                  type: string
                                id:
                                  description: ID is its OCID.
                                  maxLength: 255
                                  type: string
                                role:
                                  description: Role is what it is for.
                                  enum:
                                  - control-plane-endpoint
                                  - control-plane
                                  - worker
                                  - pod
                                  - service-lb
                                  type: string
                              required:
                              - role
                              type: object
                            maxItems: 12
                            type: array
                            x-kubernetes-list-type: atomic
                          vcn:
                            description: VCN is one that exists. Stockman changes
                              nothing in it. Omitted, one is made.
                            nullable: true
                            properties:
                              displayName:
                                description: DisplayName is what it is called, for
                                  when no ID is given.
                                maxLength: 255
                                type: string
                              id:
                                description: ID is its OCID.
                                maxLength: 255
                                type: string
                            type: object
                        type: object
                      tags:
                        additionalProperties:
                          type: string
                        description: Tags are put on all that is made from then on,
                          as free-form tags.
                        maxProperties: 7
                        type: object
                    required:
                    - compartmentID
                    - credentials
                    - location
                    type: object
                    x-kubernetes-map-type: atomic
                  overrides:
                    description: |-
                      Overrides add to the components, files, labels and taints of the machines that they pick. A
                      later one wins.
                    items:
                      description: |-
                        Override holds settings for some machines. Each argument, variable, file, label and
                        taint replaces an earlier one of its name.
                      properties:
                        components:
                          description: Components tunes the programs.
                          properties:
                            apiServer:
                              description: APIServer is kube-apiserver, on control-plane
                                machines.
                              properties:
                                env:
                                  description: Env is added to the program's environment.
                                  items:
                                    description: EnvVar is one environment variable.
                                    properties:
                                      name:
                                        description: Name is the variable's name.
                                        maxLength: 253
                                        pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                        type: string
                                      value:
                                        description: 'Value is taken as it is: $(NAME)
                                          in it is not expanded.'
                                        maxLength: 16384
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  maxItems: 100
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                                extraArgs:
                                  additionalProperties:
                                    type: string
                                  description: |-
                                    ExtraArgs maps a flag's name, without dashes in front, to its value. It
                                    replaces Stockman's own value for the same flag.
                                  maxProperties: 200
                                  type: object
                                repeatedArgs:
                                  additionalProperties:
                                    items:
                                      type: string
                                    type: array
                                  description: RepeatedArgs is like ExtraArgs, for
                                    flags that are given once for each value.
                                  maxProperties: 50
                                  type: object
                              type: object
                            containerd:
                              description: Containerd runs on every machine.
                              properties:
                                env:
                                  description: Env is added to the program's environment.
                                  items:
                                    description: EnvVar is one environment variable.
                                    properties:
                                      name:
                                        description: Name is the variable's name.
                                        maxLength: 253
                                        pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                        type: string
                                      value:
                                        description: 'Value is taken as it is: $(NAME)
                                          in it is not expanded.'
                                        maxLength: 16384
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  maxItems: 100
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                                extraArgs:
                                  additionalProperties:
                                    type: string
                                  description: |-
                                    ExtraArgs maps a flag's name, without dashes in front, to its value. It
                                    replaces Stockman's own value for the same flag.
                                  maxProperties: 200
                                  type: object
                                repeatedArgs:
                                  additionalProperties:
                                    items:
                                      type: string
                                    type: array
                                  description: RepeatedArgs is like ExtraArgs, for
                                    flags that are given once for each value.
                                  maxProperties: 50
                                  type: object
                              type: object
                            controllerManager:
                              description: ControllerManager is kube-controller-manager,
                                on control-plane machines.
                              properties:
                                env:
                                  description: Env is added to the program's environment.
                                  items:
                                    description: EnvVar is one environment variable.
                                    properties:
                                      name:
                                        description: Name is the variable's name.
                                        maxLength: 253
                                        pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                        type: string
                                      value:
                                        description: 'Value is taken as it is: $(NAME)
                                          in it is not expanded.'
                                        maxLength: 16384
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  maxItems: 100
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                                extraArgs:
                                  additionalProperties:
                                    type: string
                                  description: |-
                                    ExtraArgs maps a flag's name, without dashes in front, to its value. It
                                    replaces Stockman's own value for the same flag.
                                  maxProperties: 200
                                  type: object
                                repeatedArgs:
                                  additionalProperties:
                                    items:
                                      type: string
                                    type: array
                                  description: RepeatedArgs is like ExtraArgs, for
                                    flags that are given once for each value.
                                  maxProperties: 50
                                  type: object
                              type: object
                            etcd:
                              description: Etcd runs on machines with the etcd role.
                              properties:
                                env:
                                  description: Env is added to the program's environment.
                                  items:
                                    description: EnvVar is one environment variable.
                                    properties:
                                      name:
                                        description: Name is the variable's name.
                                        maxLength: 253
                                        pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                        type: string
                                      value:
                                        description: 'Value is taken as it is: $(NAME)
                                          in it is not expanded.'
                                        maxLength: 16384
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  maxItems: 100
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                                extraArgs:
                                  additionalProperties:
                                    type: string
                                  description: |-
                                    ExtraArgs maps a flag's name, without dashes in front, to its value. It
                                    replaces Stockman's own value for the same flag.
                                  maxProperties: 200
                                  type: object
                                repeatedArgs:
                                  additionalProperties:
                                    items:
                                      type: string
                                    type: array
                                  description: RepeatedArgs is like ExtraArgs, for
                                    flags that are given once for each value.
                                  maxProperties: 50
                                  type: object
                              type: object
                            kubeProxy:
                              description: KubeProxy runs on every machine.
                              properties:
                                env:
                                  description: Env is added to the program's environment.
                                  items:
                                    description: EnvVar is one environment variable.
                                    properties:
                                      name:
                                        description: Name is the variable's name.
                                        maxLength: 253
                                        pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                        type: string
                                      value:
                                        description: 'Value is taken as it is: $(NAME)
                                          in it is not expanded.'
                                        maxLength: 16384
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  maxItems: 100
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                                extraArgs:
                                  additionalProperties:
                                    type: string
                                  description: |-
                                    ExtraArgs maps a flag's name, without dashes in front, to its value. It
                                    replaces Stockman's own value for the same flag.
                                  maxProperties: 200
                                  type: object
                                repeatedArgs:
                                  additionalProperties:
                                    items:
                                      type: string
                                    type: array
                                  description: RepeatedArgs is like ExtraArgs, for
                                    flags that are given once for each value.
                                  maxProperties: 50
                                  type: object
                              type: object
                            kubelet:
                              description: Kubelet runs on every machine.
                              properties:
                                env:
                                  description: Env is added to the program's environment.
                                  items:
                                    description: EnvVar is one environment variable.
                                    properties:
                                      name:
                                        description: Name is the variable's name.
                                        maxLength: 253
                                        pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                        type: string
                                      value:
                                        description: 'Value is taken as it is: $(NAME)
                                          in it is not expanded.'
                                        maxLength: 16384
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  maxItems: 100
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                                extraArgs:
                                  additionalProperties:
                                    type: string
                                  description: |-
                                    ExtraArgs maps a flag's name, without dashes in front, to its value. It
                                    replaces Stockman's own value for the same flag.
                                  maxProperties: 200
                                  type: object
                                repeatedArgs:
                                  additionalProperties:
                                    items:
                                      type: string
                                    type: array
                                  description: RepeatedArgs is like ExtraArgs, for
                                    flags that are given once for each value.
                                  maxProperties: 50
                                  type: object
                              type: object
                            metricsServer:
                              description: MetricsServer runs on control-plane machines.
                              properties:
                                env:
                                  description: Env is added to the program's environment.
                                  items:
                                    description: EnvVar is one environment variable.
                                    properties:
                                      name:
                                        description: Name is the variable's name.
                                        maxLength: 253
                                        pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                        type: string
                                      value:
                                        description: 'Value is taken as it is: $(NAME)
                                          in it is not expanded.'
                                        maxLength: 16384
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  maxItems: 100
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                                extraArgs:
                                  additionalProperties:
                                    type: string
                                  description: |-
                                    ExtraArgs maps a flag's name, without dashes in front, to its value. It
                                    replaces Stockman's own value for the same flag.
                                  maxProperties: 200
                                  type: object
                                repeatedArgs:
                                  additionalProperties:
                                    items:
                                      type: string
                                    type: array
                                  description: RepeatedArgs is like ExtraArgs, for
                                    flags that are given once for each value.
                                  maxProperties: 50
                                  type: object
                              type: object
                            scheduler:
                              description: Scheduler is kube-scheduler, on control-plane
                                machines.
                              properties:
                                env:
                                  description: Env is added to the program's environment.
                                  items:
                                    description: EnvVar is one environment variable.
                                    properties:
                                      name:
                                        description: Name is the variable's name.
                                        maxLength: 253
                                        pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                        type: string
                                      value:
                                        description: 'Value is taken as it is: $(NAME)
                                          in it is not expanded.'
                                        maxLength: 16384
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  maxItems: 100
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                                extraArgs:
                                  additionalProperties:
                                    type: string
                                  description: |-
                                    ExtraArgs maps a flag's name, without dashes in front, to its value. It
                                    replaces Stockman's own value for the same flag.
                                  maxProperties: 200
                                  type: object
                                repeatedArgs:
                                  additionalProperties:
                                    items:
                                      type: string
                                    type: array
                                  description: RepeatedArgs is like ExtraArgs, for
                                    flags that are given once for each value.
                                  maxProperties: 50
                                  type: object
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        files:
                          description: Files are kept on the machines, and deleted
                            when they leave this list.
                          items:
                            description: |-
                              File is one that machines hold. A program restarts for a change to it if one of its
                              arguments is the file's path, or if Restarts names it.
                            properties:
                              content:
                                description: Content is its text.
                                maxLength: 262144
                                type: string
                              dynamic:
                                description: |-
                                  Dynamic says that programs reread it by themselves, so that an argument that names
                                  it is no reason to restart.
                                type: boolean
                              mode:
                                description: Mode is its permissions in octal, within
                                  quotes; "0600" if omitted.
                                maxLength: 4
                                pattern: ^0?[1-7][0-7][0-7]$
                                type: string
                              path:
                                description: |-
                                  Path is absolute. A file that is there already is replaced, and put back when this
                                  one is deleted.
                                maxLength: 1024
                                minLength: 2
                                type: string
                              restarts:
                                description: Restarts names further components that
                                  read it as they start.
                                items:
                                  description: ComponentName is the name of a field
                                    of Components.
                                  enum:
                                  - etcd
                                  - apiServer
                                  - controllerManager
                                  - scheduler
                                  - metricsServer
                                  - containerd
                                  - kubelet
                                  - kubeProxy
                                  type: string
                                maxItems: 8
                                type: array
                                x-kubernetes-list-type: set
                              secretKeyRef:
                                description: SecretKeyRef holds its bytes, in place
                                  of Content.
                                properties:
                                  key:
                                    description: Key is the value's key.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  name:
                                    description: Name is the Secret's name.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                            required:
                            - path
                            type: object
                            x-kubernetes-map-type: atomic
                          maxItems: 50
                          nullable: true
                          type: array
                          x-kubernetes-list-map-keys:
                          - path
                          x-kubernetes-list-type: map
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels are kept on the Node. A host's own win
                            over its pool's, and those over the cluster's.
                          maxProperties: 100
                          type: object
                          x-kubernetes-map-type: atomic
                        selector:
                          description: |-
                            Selector picks machines by the labels that their roles, pools and Machines give their
                            Nodes, by their Machines' own labels, and by kubernetes.io/hostname and kubernetes.io/arch.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        taints:
                          description: Taints are kept on the Node. A host's own add
                            to its pool's, and those to the cluster's.
                          items:
                            description: Taint keeps pods that do not tolerate it
                              off a Node.
                            properties:
                              effect:
                                description: Effect is what happens to such pods.
                                enum:
                                - NoSchedule
                                - PreferNoSchedule
                                - NoExecute
                                type: string
                              key:
                                description: Key has the form of a label's key.
                                maxLength: 317
                                type: string
                              value:
                                description: Value has the form of a label's value.
                                maxLength: 63
                                type: string
                            required:
                            - effect
                            - key
                            type: object
                          maxItems: 100
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - selector
                      type: object
                    maxItems: 50
                    nullable: true
                    type: array
                    x-kubernetes-list-type: atomic
                  pools:
                    description: |-
                      Pools are groups of like machines. The list may be empty, when Machines
                      are added one by one.
                    items:
                      description: Pool is a group of like machines from one source.
                      properties:
                        autoReplace:
                          description: AutoReplace replaces a counted pool's dead
                            machines, one at a time.
                          properties:
                            after:
                              description: After is how long that must have lasted,
                                such as 90s or 1h30m; 10m if omitted.
                              maxLength: 16
                              type: string
                              x-kubernetes-validations:
                              - message: write a time above zero, such as 90s, 10m
                                  or 1h30m
                                rule: '!self.matches(''^[0hms]+$'')'
                              - message: is not a duration; write hours, minutes and
                                  seconds, such as 90s, 1h30m, or 2160h for 90 days
                                rule: self.matches('^([0-9]{1,6}[hms])+$')
                            maxUnhealthy:
                              anyOf:
                              - type: integer
                              - type: string
                              description: |-
                                MaxUnhealthy is a count, or a percentage of the pool, which is rounded up.
                                While more than this are unhealthy none is replaced, since the cause is
                                unlikely to be theirs. 33% if omitted.
                              maxLength: 4
                              pattern: ^(100|[1-9][0-9]?)%$
                              x-kubernetes-int-or-string: true
                              x-kubernetes-validations:
                              - message: write a count from 1, or a percentage from
                                  1% to 100%
                                rule: type(self) in [string] || self >= 1
                          type: object
                          x-kubernetes-map-type: atomic
                        count:
                          description: Count is how many machines to make; one if
                            omitted.
                          format: int32
                          maximum: 1000
                          minimum: 0
                          type: integer
                        failureDomains:
                          description: |-
                            FailureDomains are what a counted pool is spread over. A new machine goes
                            to the one with the fewest, and stays there. Of a template's hosts, only
                            those in these domains are taken. In oci they are fault domains, and all three if omitted.
                          items:
                            maxLength: 63
                            minLength: 1
                            type: string
                          maxItems: 100
                          type: array
                          x-kubernetes-list-type: atomic
                        join:
                          description: Join takes the hosts on which "stockman join-command"
                            is run.
                          properties:
                            ignoreChecks:
                              description: IgnoreChecks turns these preflight checks'
                                problems into warnings.
                              items:
                                description: Check names a preflight check that can
                                  be ignored.
                                enum:
                                - ports
                                - peers
                                - clock
                                - cgroups
                                - kernel
                                - swap
                                - disk
                                - selinux
                                - firewalld
                                - network-manager
                                - resolver
                                - packages
                                type: string
                              maxItems: 20
                              type: array
                              x-kubernetes-list-type: atomic
                            skipPackages:
                              description: |-
                                SkipPackages forbids installing host packages. Those that are missing are
                                then reported, and waited for.
                              type: boolean
                          type: object
                          x-kubernetes-map-type: atomic
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels are kept on the Node. A host's own win
                            over its pool's, and those over the cluster's.
                          maxProperties: 100
                          type: object
                          x-kubernetes-map-type: atomic
                        local:
                          description: Local makes machines out of Linux namespaces
                            on the server's host.
                          properties:
                            copyRelease:
                              description: |-
                                CopyRelease makes the machine receive its programs through the tunnel, as
                                a real host does. Otherwise it reads the server's copy, which is faster
                                and saves disk and memory.
                              type: boolean
                            hosts:
                              description: Hosts lists the machines one by one, in
                                place of the pool's count.
                              items:
                                description: Host is what sets one machine of a pool
                                  apart.
                                properties:
                                  failureDomain:
                                    description: |-
                                      FailureDomain names the rack, room or zone that the host would fail with.
                                      It becomes the Node's label topology.kubernetes.io/zone.
                                    maxLength: 63
                                    type: string
                                  labels:
                                    additionalProperties:
                                      type: string
                                    description: Labels are kept on the Node. A host's
                                      own win over its pool's, and those over the
                                      cluster's.
                                    maxProperties: 100
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  name:
                                    description: Name is the Node's name. Omitted,
                                      it is the Machine's.
                                    maxLength: 63
                                    type: string
                                  taints:
                                    description: Taints are kept on the Node. A host's
                                      own add to its pool's, and those to the cluster's.
                                    items:
                                      description: Taint keeps pods that do not tolerate
                                        it off a Node.
                                      properties:
                                        effect:
                                          description: Effect is what happens to such
                                            pods.
                                          enum:
                                          - NoSchedule
                                          - PreferNoSchedule
                                          - NoExecute
                                          type: string
                                        key:
                                          description: Key has the form of a label's
                                            key.
                                          maxLength: 317
                                          type: string
                                        value:
                                          description: Value has the form of a label's
                                            value.
                                          maxLength: 63
                                          type: string
                                      required:
                                      - effect
                                      - key
                                      type: object
                                    maxItems: 100
                                    type: array
                                    x-kubernetes-list-type: atomic
                                type: object
                              maxItems: 1000
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                          x-kubernetes-map-type: atomic
                        name:
                          description: Name is unique in the cluster, and part of
                            the names of its Machines.
                          maxLength: 30
                          type: string
                          x-kubernetes-validations:
                          - message: use lower-case letters, digits and '-', with
                              no '-' at either end
                            rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                        oci:
                          description: OCI makes compute instances in Oracle's cloud.
                          properties:
                            availabilityDomain:
                              description: |-
                                AvailabilityDomain is a whole name, or its end, such as AD-2. Omitted, it is the first
                                that has a subnet for the machine.
                              maxLength: 100
                              type: string
                            bootVolumeSizeInGBs:
                              description: BootVolumeSizeInGBs is the size of its
                                disk; the image's if omitted.
                              format: int32
                              maximum: 32768
                              minimum: 50
                              type: integer
                            cloudInitScript:
                              description: |-
                                CloudInitScript is run by bash, as root, before the instance joins. If it ends in
                                failure, the instance does not join. Whoever can read the instance can read it.
                              maxLength: 10240
                              type: string
                            ignoreChecks:
                              description: IgnoreChecks turns these preflight checks'
                                problems into warnings.
                              items:
                                description: Check names a preflight check that can
                                  be ignored.
                                enum:
                                - ports
                                - peers
                                - clock
                                - cgroups
                                - kernel
                                - swap
                                - disk
                                - selinux
                                - firewalld
                                - network-manager
                                - resolver
                                - packages
                                type: string
                              maxItems: 20
                              type: array
                              x-kubernetes-list-type: atomic
                            image:
                              description: Image must have cloud-init, bash and curl.
                                Omitted, it is the latest Oracle Linux 8 for the shape.
                              properties:
                                displayName:
                                  description: DisplayName is what it is called, for
                                    when no ID is given.
                                  maxLength: 255
                                  type: string
                                id:
                                  description: ID is its OCID.
                                  maxLength: 255
                                  type: string
                              type: object
                            shape:
                              description: Shape is such as VM.Standard.E5.Flex.
                              maxLength: 100
                              minLength: 1
                              type: string
                            shapeConfig:
                              description: ShapeConfig sizes a flexible shape.
                              properties:
                                memoryInGBs:
                                  description: MemoryInGBs is each machine's memory.
                                    Omitted, OCI goes by the OCPUs.
                                  format: int32
                                  maximum: 4096
                                  minimum: 1
                                  type: integer
                                ocpus:
                                  description: OCPUs is how many each machine has.
                                    Omitted, a new one has two.
                                  format: int32
                                  maximum: 999
                                  minimum: 1
                                  type: integer
                              type: object
                            skipPackages:
                              description: |-
                                SkipPackages forbids installing host packages. Those that are missing are
                                then reported, and waited for.
                              type: boolean
                            sshPublicKey:
                              description: SSHPublicKey holds lines of authorized_keys
                                for the image's user. Stockman needs none.
                              maxLength: 4096
                              type: string
                          required:
                          - shape
                          type: object
                          x-kubernetes-map-type: atomic
                        paused:
                          description: |-
                            Paused keeps a counted pool from growing, shrinking or replacing machines. Those
                            that it has still follow the spec.
                          type: boolean
                        removalDrain:
                          description: |-
                            RemovalDrain replaces the upgrade strategy's drain, for a machine of this pool
                            that is being removed.
                          properties:
                            deleteEmptyDirData:
                              description: |-
                                DeleteEmptyDirData also evicts pods that have emptyDir volumes, and so
                                deletes what those hold.
                              type: boolean
                            disableEviction:
                              description: DisableEviction deletes pods, whatever
                                their disruption budgets say.
                              type: boolean
                            enabled:
                              description: |-
                                Enabled, if true, drains a machine before it restarts or is removed; if
                                false, before neither. Omitted, only removal drains, since a restart leaves
                                pods running.
                              type: boolean
                            force:
                              description: Force also evicts pods that nothing would
                                make again.
                              type: boolean
                            gracePeriod:
                              description: GracePeriod is how long each pod has to
                                stop, which may be 0s; its own if omitted.
                              maxLength: 16
                              type: string
                              x-kubernetes-validations:
                              - message: is not a duration; write hours, minutes and
                                  seconds, such as 90s, 1h30m, or 2160h for 90 days
                                rule: self.matches('^([0-9]{1,6}[hms])+$')
                            ignoreDaemonSets:
                              description: |-
                                IgnoreDaemonSets leaves DaemonSets' pods running, as it does if omitted.
                                If false, such a pod blocks the drain.
                              type: boolean
                            ignoreErrors:
                              description: IgnoreErrors goes on at the timeout, with
                                whatever pods are left.
                              type: boolean
                            postDrainHooks:
                              description: |-
                                PostDrainHooks are waited for once the machine is back, before it is
                                uncordoned; or, if it is being removed, once it is drained.
                              items:
                                description: Hook lets another program hold a machine
                                  at a stage.
                                properties:
                                  annotation:
                                    description: |-
                                      Annotation is a key. The hook is done once the Machine has that annotation,
                                      with the value of its status.maintenance.token.
                                    maxLength: 317
                                    minLength: 1
                                    type: string
                                required:
                                - annotation
                                type: object
                              maxItems: 20
                              type: array
                              x-kubernetes-list-type: atomic
                            preDrainHooks:
                              description: |-
                                PreDrainHooks are waited for once the Node is cordoned, even if it is not
                                to be drained.
                              items:
                                description: Hook lets another program hold a machine
                                  at a stage.
                                properties:
                                  annotation:
                                    description: |-
                                      Annotation is a key. The hook is done once the Machine has that annotation,
                                      with the value of its status.maintenance.token.
                                    maxLength: 317
                                    minLength: 1
                                    type: string
                                required:
                                - annotation
                                type: object
                              maxItems: 20
                              type: array
                              x-kubernetes-list-type: atomic
                            skipWaitForDeleteTimeout:
                              description: |-
                                SkipWaitForDeleteTimeout gives up waiting for a pod that is this far
                                past the time when it should have gone.
                              maxLength: 16
                              type: string
                              x-kubernetes-validations:
                              - message: is not a duration; write hours, minutes and
                                  seconds, such as 90s, 1h30m, or 2160h for 90 days
                                rule: self.matches('^([0-9]{1,6}[hms])+$')
                            timeout:
                              description: |-
                                Timeout is how long the drain may take before the cluster is Stalled;
                                10m if omitted. It is still tried after that.
                              maxLength: 16
                              type: string
                              x-kubernetes-validations:
                              - message: write a time above zero, such as 90s, 10m
                                  or 1h30m
                                rule: '!self.matches(''^[0hms]+$'')'
                              - message: is not a duration; write hours, minutes and
                                  seconds, such as 90s, 1h30m, or 2160h for 90 days
                                rule: self.matches('^([0-9]{1,6}[hms])+$')
                          type: object
                          x-kubernetes-map-type: atomic
                        roles:
                          description: Roles are the jobs of the pool's machines.
                            They change in place.
                          items:
                            description: |-
                              Role is a job that a machine does. Every machine is also a Node; one without
                              the worker role is tainted.
                            enum:
                            - etcd
                            - control-plane
                            - worker
                            maxLength: 16
                            type: string
                          maxItems: 3
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: set
                        ssh:
                          description: SSH lists hosts that exist already.
                          properties:
                            bastion:
                              description: Bastion is a host through which the others
                                are reached.
                              properties:
                                address:
                                  description: Address is the host's IP address or
                                    DNS name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                hostKey:
                                  description: |-
                                    HostKey is the host's public key, as in "ssh-ed25519 AAAA...", or its
                                    fingerprint, as in "SHA256:...". Omitted, the first key that it shows is
                                    recorded, and no other is accepted.
                                  maxLength: 4096
                                  type: string
                                keySecretRef:
                                  description: |-
                                    KeySecretRef names a Secret in the same namespace that holds the private
                                    key under ssh-privatekey and, if need be, passphrase and ssh-certificate.
                                  properties:
                                    name:
                                      description: Name is the Secret's name.
                                      maxLength: 253
                                      minLength: 1
                                      type: string
                                  required:
                                  - name
                                  type: object
                                port:
                                  description: Port is the SSH port; 22 if omitted.
                                  format: int32
                                  maximum: 65535
                                  minimum: 1
                                  type: integer
                                useAgent:
                                  description: UseAgent signs in with the server's
                                    SSH agent, if its operator allows that.
                                  type: boolean
                                user:
                                  default: root
                                  description: User is the account to sign in as.
                                    Any but root needs sudo with no password.
                                  maxLength: 64
                                  type: string
                              required:
                              - address
                              type: object
                            hosts:
                              description: Hosts are the pool's machines.
                              items:
                                description: SSHHost is one host of an SSH pool.
                                properties:
                                  address:
                                    description: Address is the host's IP address
                                      or DNS name.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  failureDomain:
                                    description: |-
                                      FailureDomain names the rack, room or zone that the host would fail with.
                                      It becomes the Node's label topology.kubernetes.io/zone.
                                    maxLength: 63
                                    type: string
                                  hostKey:
                                    description: |-
                                      HostKey is the host's public key, as in "ssh-ed25519 AAAA...", or its
                                      fingerprint, as in "SHA256:...". Omitted, the first key that it shows is
                                      recorded, and no other is accepted.
                                    maxLength: 4096
                                    type: string
                                  internalAddress:
                                    description: InternalAddress is the IP address
                                      that other nodes use, if it differs.
                                    maxLength: 45
                                    type: string
                                  labels:
                                    additionalProperties:
                                      type: string
                                    description: Labels are kept on the Node. A host's
                                      own win over its pool's, and those over the
                                      cluster's.
                                    maxProperties: 100
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  name:
                                    description: Name is the Node's name. Omitted,
                                      it is the Machine's.
                                    maxLength: 63
                                    type: string
                                  port:
                                    description: Port is the SSH port; 22 if omitted.
                                    format: int32
                                    maximum: 65535
                                    minimum: 1
                                    type: integer
                                  taints:
                                    description: Taints are kept on the Node. A host's
                                      own add to its pool's, and those to the cluster's.
                                    items:
                                      description: Taint keeps pods that do not tolerate
                                        it off a Node.
                                      properties:
                                        effect:
                                          description: Effect is what happens to such
                                            pods.
                                          enum:
                                          - NoSchedule
                                          - PreferNoSchedule
                                          - NoExecute
                                          type: string
                                        key:
                                          description: Key has the form of a label's
                                            key.
                                          maxLength: 317
                                          type: string
                                        value:
                                          description: Value has the form of a label's
                                            value.
                                          maxLength: 63
                                          type: string
                                      required:
                                      - effect
                                      - key
                                      type: object
                                    maxItems: 100
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - address
                                type: object
                              maxItems: 1000
                              minItems: 1
                              type: array
                              x-kubernetes-list-map-keys:
                              - address
                              x-kubernetes-list-type: map
                            ignoreChecks:
                              description: IgnoreChecks turns these preflight checks'
                                problems into warnings.
                              items:
                                description: Check names a preflight check that can
                                  be ignored.
                                enum:
                                - ports
                                - peers
                                - clock
                                - cgroups
                                - kernel
                                - swap
                                - disk
                                - selinux
                                - firewalld
                                - network-manager
                                - resolver
                                - packages
                                type: string
                              maxItems: 20
                              type: array
                              x-kubernetes-list-type: atomic
                            keySecretRef:
                              description: |-
                                KeySecretRef names a Secret in the same namespace that holds the private
                                key under ssh-privatekey and, if need be, passphrase and ssh-certificate.
                              properties:
                                name:
                                  description: Name is the Secret's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              type: object
                            skipPackages:
                              description: |-
                                SkipPackages forbids installing host packages. Those that are missing are
                                then reported, and waited for.
                              type: boolean
                            useAgent:
                              description: UseAgent signs in with the server's SSH
                                agent, if its operator allows that.
                              type: boolean
                            user:
                              default: root
                              description: User is the account to sign in as. Any
                                but root needs sudo with no password.
                              maxLength: 64
                              type: string
                          required:
                          - hosts
                          type: object
                        taints:
                          description: Taints are kept on the Node. A host's own add
                            to its pool's, and those to the cluster's.
                          items:
                            description: Taint keeps pods that do not tolerate it
                              off a Node.
                            properties:
                              effect:
                                description: Effect is what happens to such pods.
                                enum:
                                - NoSchedule
                                - PreferNoSchedule
                                - NoExecute
                                type: string
                              key:
                                description: Key has the form of a label's key.
                                maxLength: 317
                                type: string
                              value:
                                description: Value has the form of a label's value.
                                maxLength: 63
                                type: string
                            required:
                            - effect
                            - key
                            type: object
                          maxItems: 100
                          type: array
                          x-kubernetes-list-type: atomic
                        template:
                          description: Template takes machines from a MachineTemplate.
                          properties:
                            name:
                              description: Name is the MachineTemplate's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        upgradeStrategy:
                          description: UpgradeStrategy replaces, for this pool, the
                            cluster's for its role.
                          properties:
                            concurrency:
                              anyOf:
                              - type: integer
                              - type: string
                              description: |-
                                Concurrency is how many may be out at once: a count, or a percentage such
                                as 25%, which is rounded up. One if omitted.
                              maxLength: 4
                              pattern: ^(100|[1-9][0-9]?)%$
                              x-kubernetes-int-or-string: true
                              x-kubernetes-validations:
                              - message: write a count from 1, or a percentage from
                                  1% to 100%
                                rule: type(self) in [string] || self >= 1
                            drain:
                              description: Drain says what becomes of a machine's
                                pods first.
                              properties:
                                deleteEmptyDirData:
                                  description: |-
                                    DeleteEmptyDirData also evicts pods that have emptyDir volumes, and so
                                    deletes what those hold.
                                  type: boolean
                                disableEviction:
                                  description: DisableEviction deletes pods, whatever
                                    their disruption budgets say.
                                  type: boolean
                                enabled:
                                  description: |-
                                    Enabled, if true, drains a machine before it restarts or is removed; if
                                    false, before neither. Omitted, only removal drains, since a restart leaves
                                    pods running.
                                  type: boolean
                                force:
                                  description: Force also evicts pods that nothing
                                    would make again.
                                  type: boolean
                                gracePeriod:
                                  description: GracePeriod is how long each pod has
                                    to stop, which may be 0s; its own if omitted.
                                  maxLength: 16
                                  type: string
                                  x-kubernetes-validations:
                                  - message: is not a duration; write hours, minutes
                                      and seconds, such as 90s, 1h30m, or 2160h for
                                      90 days
                                    rule: self.matches('^([0-9]{1,6}[hms])+$')
                                ignoreDaemonSets:
                                  description: |-
                                    IgnoreDaemonSets leaves DaemonSets' pods running, as it does if omitted.
                                    If false, such a pod blocks the drain.
                                  type: boolean
                                ignoreErrors:
                                  description: IgnoreErrors goes on at the timeout,
                                    with whatever pods are left.
                                  type: boolean
                                postDrainHooks:
                                  description: |-
                                    PostDrainHooks are waited for once the machine is back, before it is
                                    uncordoned; or, if it is being removed, once it is drained.
                                  items:
                                    description: Hook lets another program hold a
                                      machine at a stage.
                                    properties:
                                      annotation:
                                        description: |-
                                          Annotation is a key. The hook is done once the Machine has that annotation,
                                          with the value of its status.maintenance.token.
                                        maxLength: 317
                                        minLength: 1
                                        type: string
                                    required:
                                    - annotation
                                    type: object
                                  maxItems: 20
                                  type: array
                                  x-kubernetes-list-type: atomic
                                preDrainHooks:
                                  description: |-
                                    PreDrainHooks are waited for once the Node is cordoned, even if it is not
                                    to be drained.
                                  items:
                                    description: Hook lets another program hold a
                                      machine at a stage.
                                    properties:
                                      annotation:
                                        description: |-
                                          Annotation is a key. The hook is done once the Machine has that annotation,
                                          with the value of its status.maintenance.token.
                                        maxLength: 317
                                        minLength: 1
                                        type: string
                                    required:
                                    - annotation
                                    type: object
                                  maxItems: 20
                                  type: array
                                  x-kubernetes-list-type: atomic
                                skipWaitForDeleteTimeout:
                                  description: |-
                                    SkipWaitForDeleteTimeout gives up waiting for a pod that is this far
                                    past the time when it should have gone.
                                  maxLength: 16
                                  type: string
                                  x-kubernetes-validations:
                                  - message: is not a duration; write hours, minutes
                                      and seconds, such as 90s, 1h30m, or 2160h for
                                      90 days
                                    rule: self.matches('^([0-9]{1,6}[hms])+$')
                                timeout:
                                  description: |-
                                    Timeout is how long the drain may take before the cluster is Stalled;
                                    10m if omitted. It is still tried after that.
                                  maxLength: 16
                                  type: string
                                  x-kubernetes-validations:
                                  - message: write a time above zero, such as 90s,
                                      10m or 1h30m
                                    rule: '!self.matches(''^[0hms]+$'')'
                                  - message: is not a duration; write hours, minutes
                                      and seconds, such as 90s, 1h30m, or 2160h for
                                      90 days
                                    rule: self.matches('^([0-9]{1,6}[hms])+$')
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      required:
                      - name
                      - roles
                      type: object
                      x-kubernetes-validations:
                      - message: 'needs exactly one source: set local: {}, ssh, join:
                          {}, oci or template'
                        rule: '[has(self.local), has(self.ssh), has(self.join), has(self.oci),
                          has(self.template)].exists_one(set, set)'
                      - message: count is only for a template, oci, or a local pool
                          with no hosts list; remove count
                        rule: '!has(self.count) || has(self.template) || has(self.oci)
                          || (has(self.local) && !has(self.local.hosts))'
                      - message: only a template, oci, or a local pool with no hosts
                          list, can make another machine; remove autoReplace, or put
                          the hosts in a MachineTemplate
                        rule: '!has(self.autoReplace) || has(self.template) || has(self.oci)
                          || (has(self.local) && !has(self.local.hosts))'
                      - message: paused is only for a template, oci, or a local pool
                          with no hosts list; remove it, or pause the whole cluster
                        rule: '!self.?paused.orValue(false) || has(self.template)
                          || has(self.oci) || (has(self.local) && !has(self.local.hosts))'
                      - message: failureDomains is only for a template, oci, or a
                          local pool with no hosts list; remove it, and give each
                          listed host a failureDomain
                        rule: '!has(self.failureDomains) || has(self.template) ||
                          has(self.oci) || (has(self.local) && !has(self.local.hosts))'
                      - message: a pool's source cannot be changed; add a pool with
                          another name
                        rule: has(self.local) == has(oldSelf.local) && has(self.ssh)
                          == has(oldSelf.ssh) && has(self.join) == has(oldSelf.join)
                          && has(self.oci) == has(oldSelf.oci)
                    maxItems: 100
                    nullable: true
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  registries:
                    description: Registries say where images are pulled from, and
                      with which credentials.
                    items:
                      description: Registry says how the images of one registry are
                        pulled.
                      properties:
                        caBundle:
                          description: CABundle holds, in PEM, CAs that are trusted
                            beside the machine's own.
                          maxLength: 65536
                          type: string
                        credentialsSecretRef:
                          description: CredentialsSecretRef names a Secret with username
                            and password, or identityToken.
                          properties:
                            name:
                              description: Name is the Secret's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        ecr:
                          description: |-
                            ECR has each machine fetch short-lived credentials from Amazon. "ecr: {}" uses the
                            machine's own role.
                          properties:
                            credentialsSecretRef:
                              description: |-
                                CredentialsSecretRef names a Secret with accessKey and secretKey, and with
                                sessionToken if they are temporary.
                              properties:
                                name:
                                  description: Name is the Secret's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              type: object
                          type: object
                        insecureSkipVerify:
                          description: InsecureSkipVerify takes any certificate from
                            it.
                          type: boolean
                        mirrors:
                          description: |-
                            Mirrors are URLs that are tried in order, before the registry itself. A mirror's
                            credentials and certificates are those of the entry for its own host.
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 10
                          type: array
                          x-kubernetes-list-type: atomic
                        name:
                          description: |-
                            Name is HOST or HOST:PORT, as images' names have it, or * for every registry
                            that has no entry.
                          maxLength: 259
                          minLength: 1
                          type: string
                        rewrites:
                          description: |-
                            Rewrites change the repository that mirrors are asked for. The first that matches
                            applies.
                          items:
                            description: Rewrite changes a repository's name.
                            properties:
                              pattern:
                                description: Pattern is a regular expression, such
                                  as ^library/(.*).
                                maxLength: 256
                                minLength: 1
                                type: string
                              replacement:
                                description: Replacement takes the place of what matched,
                                  such as hub/$1.
                                maxLength: 256
                                type: string
                            required:
                            - pattern
                            - replacement
                            type: object
                          maxItems: 50
                          type: array
                          x-kubernetes-list-type: atomic
                        tlsSecretRef:
                          description: TLSSecretRef names a Secret with a client's
                            pair, under tls.crt and tls.key.
                          properties:
                            name:
                              description: Name is the Secret's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                      required:
                      - name
                      type: object
                      x-kubernetes-map-type: atomic
                    maxItems: 50
                    nullable: true
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  restartGeneration:
                    description: |-
                      RestartGeneration restarts Kubernetes, etcd and containerd on every machine whenever
                      it changes, within the upgrade strategy.
                    format: int64
                    minimum: 0
                    type: integer
                  secretsEncryption:
                    description: |-
                      SecretsEncryption says whether Secrets are encrypted in etcd, as they are
                      unless it says otherwise.
                    properties:
                      disabled:
                        description: Disabled stores them in the clear. A change rewrites
                          every Secret.
                        type: boolean
                    type: object
                    x-kubernetes-map-type: atomic
                  taints:
                    description: Taints are kept on the Node. A host's own add to
                      its pool's, and those to the cluster's.
                    items:
                      description: Taint keeps pods that do not tolerate it off a
                        Node.
                      properties:
                        effect:
                          description: Effect is what happens to such pods.
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          type: string
                        key:
                          description: Key has the form of a label's key.
                          maxLength: 317
                          type: string
                        value:
                          description: Value has the form of a label's value.
                          maxLength: 63
                          type: string
                      required:
                      - effect
                      - key
                      type: object
                    maxItems: 100
                    type: array
                    x-kubernetes-list-type: atomic
                  upgradeStrategy:
                    description: |-
                      UpgradeStrategy says how many machines may be out at once, and whether they
                      are drained first.
                    properties:
                      controlPlane:
                        description: |-
                          ControlPlane is for machines with the etcd or control-plane role. Those
                          with the etcd role always go one at a time.
                        properties:
                          concurrency:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              Concurrency is how many may be out at once: a count, or a percentage such
                              as 25%, which is rounded up. One if omitted.
                            maxLength: 4
                            pattern: ^(100|[1-9][0-9]?)%$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: write a count from 1, or a percentage from
                                1% to 100%
                              rule: type(self) in [string] || self >= 1
                          drain:
                            description: Drain says what becomes of a machine's pods
                              first.
                            properties:
                              deleteEmptyDirData:
                                description: |-
                                  DeleteEmptyDirData also evicts pods that have emptyDir volumes, and so
                                  deletes what those hold.
                                type: boolean
                              disableEviction:
                                description: DisableEviction deletes pods, whatever
                                  their disruption budgets say.
                                type: boolean
                              enabled:
                                description: |-
                                  Enabled, if true, drains a machine before it restarts or is removed; if
                                  false, before neither. Omitted, only removal drains, since a restart leaves
                                  pods running.
                                type: boolean
                              force:
                                description: Force also evicts pods that nothing would
                                  make again.
                                type: boolean
                              gracePeriod:
                                description: GracePeriod is how long each pod has
                                  to stop, which may be 0s; its own if omitted.
                                maxLength: 16
                                type: string
                                x-kubernetes-validations:
                                - message: is not a duration; write hours, minutes
                                    and seconds, such as 90s, 1h30m, or 2160h for
                                    90 days
                                  rule: self.matches('^([0-9]{1,6}[hms])+$')
                              ignoreDaemonSets:
                                description: |-
                                  IgnoreDaemonSets leaves DaemonSets' pods running, as it does if omitted.
                                  If false, such a pod blocks the drain.
                                type: boolean
                              ignoreErrors:
                                description: IgnoreErrors goes on at the timeout,
                                  with whatever pods are left.
                                type: boolean
                              postDrainHooks:
                                description: |-
                                  PostDrainHooks are waited for once the machine is back, before it is
                                  uncordoned; or, if it is being removed, once it is drained.
                                items:
                                  description: Hook lets another program hold a machine
                                    at a stage.
                                  properties:
                                    annotation:
                                      description: |-
                                        Annotation is a key. The hook is done once the Machine has that annotation,
                                        with the value of its status.maintenance.token.
                                      maxLength: 317
                                      minLength: 1
                                      type: string
                                  required:
                                  - annotation
                                  type: object
                                maxItems: 20
                                type: array
                                x-kubernetes-list-type: atomic
                              preDrainHooks:
                                description: |-
                                  PreDrainHooks are waited for once the Node is cordoned, even if it is not
                                  to be drained.
                                items:
                                  description: Hook lets another program hold a machine
                                    at a stage.
                                  properties:
                                    annotation:
                                      description: |-
                                        Annotation is a key. The hook is done once the Machine has that annotation,
                                        with the value of its status.maintenance.token.
                                      maxLength: 317
                                      minLength: 1
                                      type: string
                                  required:
                                  - annotation
                                  type: object
                                maxItems: 20
                                type: array
                                x-kubernetes-list-type: atomic
                              skipWaitForDeleteTimeout:
                                description: |-
                                  SkipWaitForDeleteTimeout gives up waiting for a pod that is this far
                                  past the time when it should have gone.
                                maxLength: 16
                                type: string
                                x-kubernetes-validations:
                                - message: is not a duration; write hours, minutes
                                    and seconds, such as 90s, 1h30m, or 2160h for
                                    90 days
                                  rule: self.matches('^([0-9]{1,6}[hms])+$')
                              timeout:
                                description: |-
                                  Timeout is how long the drain may take before the cluster is Stalled;
                                  10m if omitted. It is still tried after that.
                                maxLength: 16
                                type: string
                                x-kubernetes-validations:
                                - message: write a time above zero, such as 90s, 10m
                                    or 1h30m
                                  rule: '!self.matches(''^[0hms]+$'')'
                                - message: is not a duration; write hours, minutes
                                    and seconds, such as 90s, 1h30m, or 2160h for
                                    90 days
                                  rule: self.matches('^([0-9]{1,6}[hms])+$')
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                      workers:
                        description: Workers is for the rest.
                        properties:
                          concurrency:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              Concurrency is how many may be out at once: a count, or a percentage such
                              as 25%, which is rounded up. One if omitted.
                            maxLength: 4
                            pattern: ^(100|[1-9][0-9]?)%$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: write a count from 1, or a percentage from
                                1% to 100%
                              rule: type(self) in [string] || self >= 1
                          drain:
                            description: Drain says what becomes of a machine's pods
                              first.
                            properties:
                              deleteEmptyDirData:
                                description: |-
                                  DeleteEmptyDirData also evicts pods that have emptyDir volumes, and so
                                  deletes what those hold.
                                type: boolean
                              disableEviction:
                                description: DisableEviction deletes pods, whatever
                                  their disruption budgets say.
                                type: boolean
                              enabled:
                                description: |-
                                  Enabled, if true, drains a machine before it restarts or is removed; if
                                  false, before neither. Omitted, only removal drains, since a restart leaves
                                  pods running.
                                type: boolean
                              force:
                                description: Force also evicts pods that nothing would
                                  make again.
                                type: boolean
                              gracePeriod:
                                description: GracePeriod is how long each pod has
                                  to stop, which may be 0s; its own if omitted.
                                maxLength: 16
                                type: string
                                x-kubernetes-validations:
                                - message: is not a duration; write hours, minutes
                                    and seconds, such as 90s, 1h30m, or 2160h for
                                    90 days
                                  rule: self.matches('^([0-9]{1,6}[hms])+$')
                              ignoreDaemonSets:
                                description: |-
                                  IgnoreDaemonSets leaves DaemonSets' pods running, as it does if omitted.
                                  If false, such a pod blocks the drain.
                                type: boolean
                              ignoreErrors:
                                description: IgnoreErrors goes on at the timeout,
                                  with whatever pods are left.
                                type: boolean
                              postDrainHooks:
                                description: |-
                                  PostDrainHooks are waited for once the machine is back, before it is
                                  uncordoned; or, if it is being removed, once it is drained.
                                items:
                                  description: Hook lets another program hold a machine
                                    at a stage.
                                  properties:
                                    annotation:
                                      description: |-
                                        Annotation is a key. The hook is done once the Machine has that annotation,
                                        with the value of its status.maintenance.token.
                                      maxLength: 317
                                      minLength: 1
                                      type: string
                                  required:
                                  - annotation
                                  type: object
                                maxItems: 20
                                type: array
                                x-kubernetes-list-type: atomic
                              preDrainHooks:
                                description: |-
                                  PreDrainHooks are waited for once the Node is cordoned, even if it is not
                                  to be drained.
                                items:
                                  description: Hook lets another program hold a machine
                                    at a stage.
                                  properties:
                                    annotation:
                                      description: |-
                                        Annotation is a key. The hook is done once the Machine has that annotation,
                                        with the value of its status.maintenance.token.
                                      maxLength: 317
                                      minLength: 1
                                      type: string
                                  required:
                                  - annotation
                                  type: object
                                maxItems: 20
                                type: array
                                x-kubernetes-list-type: atomic
                              skipWaitForDeleteTimeout:
                                description: |-
                                  SkipWaitForDeleteTimeout gives up waiting for a pod that is this far
                                  past the time when it should have gone.
                                maxLength: 16
                                type: string
                                x-kubernetes-validations:
                                - message: is not a duration; write hours, minutes
                                    and seconds, such as 90s, 1h30m, or 2160h for
                                    90 days
                                  rule: self.matches('^([0-9]{1,6}[hms])+$')
                              timeout:
                                description: |-
                                  Timeout is how long the drain may take before the cluster is Stalled;
                                  10m if omitted. It is still tried after that.
                                maxLength: 16
                                type: string
                                x-kubernetes-validations:
                                - message: write a time above zero, such as 90s, 10m
                                    or 1h30m
                                  rule: '!self.matches(''^[0hms]+$'')'
                                - message: is not a duration; write hours, minutes
                                    and seconds, such as 90s, 1h30m, or 2160h for
                                    90 days
                                  rule: self.matches('^([0-9]{1,6}[hms])+$')
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
                x-kubernetes-validations:
                - message: api.bindPort cannot be changed, since every machine reaches
                    the API by it; put the old value back, or create a new cluster
                  rule: self.?api.?bindPort.orValue(6443) == oldSelf.?api.?bindPort.orValue(6443)
                - message: dns.address cannot be changed, since pods hold it; put
                    the old value back, or create a new cluster
                  rule: '(has(self.dns) && has(self.dns.address) ? self.dns.address
                    : ''-'') == (has(oldSelf.dns) && has(oldSelf.dns.address) ? oldSelf.dns.address
                    : ''-'')'
                - message: dataDirectories cannot be changed, since machines hold
                    data there; put the old values back, or create a new cluster
                  rule: '(has(self.dataDirectories) && has(self.dataDirectories.etcd)
                    ? self.dataDirectories.etcd : ''-'') == (has(oldSelf.dataDirectories)
                    && has(oldSelf.dataDirectories.etcd) ? oldSelf.dataDirectories.etcd
                    : ''-'') && (has(self.dataDirectories) && has(self.dataDirectories.containerd)
                    ? self.dataDirectories.containerd : ''-'') == (has(oldSelf.dataDirectories)
                    && has(oldSelf.dataDirectories.containerd) ? oldSelf.dataDirectories.containerd
                    : ''-'') && (has(self.dataDirectories) && has(self.dataDirectories.kubelet)
                    ? self.dataDirectories.kubelet : ''-'') == (has(oldSelf.dataDirectories)
                    && has(oldSelf.dataDirectories.kubelet) ? oldSelf.dataDirectories.kubelet
                    : ''-'')'
                - message: a cluster cannot move to or from an external etcd; create
                    a new cluster
                  rule: self.?etcd.?external.hasValue() == oldSelf.?etcd.?external.hasValue()
                - message: etcd.external.prefix cannot be changed, since the cluster's
                    objects are under it; put the old value back
                  rule: '(has(self.etcd) && has(self.etcd.external) && has(self.etcd.external.prefix)
                    ? self.etcd.external.prefix : ''/registry'') == (has(oldSelf.etcd)
                    && has(oldSelf.etcd.external) && has(oldSelf.etcd.external.prefix)
                    ? oldSelf.etcd.external.prefix : ''/registry'')'
            type: object
            x-kubernetes-validations:
            - message: 'needs exactly one kind of cluster; set selfManaged, eks, aks,
                gke, oke, or imported: {}'
              rule: '[has(self.selfManaged), has(self.imported), has(self.eks), has(self.aks),
                has(self.gke), has(self.oke)].exists_one(set, set)'
            - message: a cluster cannot change its kind; make another Cluster
              rule: has(self.imported) == has(oldSelf.imported) && has(self.eks) ==
                has(oldSelf.eks) && has(self.aks) == has(oldSelf.aks) && has(self.gke)
                == has(oldSelf.gke) && has(self.oke) == has(oldSelf.oke)
          status:
            default:
              observedGeneration: -1
            description: Status is the cluster that runs.
            properties:
              addons:
                description: Addons lists those that pick the cluster, and those that
                  have yet to leave it.
                items:
                  description: ClusterAddon is how one of its Addons stands in a Cluster.
                  properties:
                    generation:
                      description: Generation is that of the Addon's spec which this
                        is about.
                      format: int64
                      type: integer
                    keep:
                      description: Keep is true if the Addon does not prune. It counts
                        once the Addon is gone.
                      type: boolean
                    message:
                      description: Message gives the cause.
                      type: string
                    name:
                      description: Name is the Addon's.
                      type: string
                    state:
                      description: State is as in the Addon's status.
                      type: string
                    touched:
                      description: Touched is true once the cluster may hold something
                        of it.
                      type: boolean
                    uid:
                      description: UID is the Addon's.
                      type: string
                  required:
                  - generation
                  - name
                  - state
                  - uid
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              authorities:
                description: Authorities are the CAs that the cluster trusts.
                items:
                  description: AuthorityStatus is one CA that a cluster trusts.
                  properties:
                    active:
                      description: |-
                        Active is true of the one that signs. While a CA is rotated, another of its
                        name is trusted too.
                      type: boolean
                    expirationTime:
                      description: ExpirationTime is when all that it has signed stops
                        working.
                      format: date-time
                      type: string
                    name:
                      description: Name is cluster-ca, kubelet-ca, etcd-ca or front-proxy-ca.
                      type: string
                  required:
                  - active
                  - expirationTime
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              components:
                description: Components lists the versions of the programs that are
                  pinned apart from Kubernetes.
                items:
                  description: |-
                    ComponentVersion is one program that is not Kubernetes' own. A version is read
                    from the program's Go build information, and is "unknown" if that does not tell.
                  properties:
                    availableVersion:
                      description: AvailableVersion is the version that the server
                        has for the cluster.
                      type: string
                    name:
                      description: Name is etcd, containerd, coredns, flannel or metrics-server.
                      type: string
                    pinnedVersion:
                      description: PinnedVersion is the version that the cluster is
                        pinned to.
                      type: string
                    problem:
                      description: Problem says why UpgradeComponents would be refused.
                      type: string
                    upgradable:
                      description: |-
                        Upgradable is true if UpgradeComponents would replace it, if only with another
                        build of the same version.
                      type: boolean
                  required:
                  - availableVersion
                  - name
                  - pinnedVersion
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: |-
                  Conditions are Available, Ready, Reconciling, Stalled, AgentConnected,
                  BackupCurrent and CertificatesCurrent. An imported or hosted cluster has AgentCurrent
                  in place of the last two. One that has Addons has AddonsReady.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              endpoint:
                description: Endpoint is the URL of the cluster's API.
                type: string
              endpointMachineName:
                description: |-
                  EndpointMachineName names the one machine that Endpoint leads to, if the spec
                  gives neither a virtual IP nor an endpoint.
                type: string
              etcd:
                description: Etcd describes the database, while a member answers.
                properties:
                  alarms:
                    description: 'Alarms are etcd''s own: NOSPACE or CORRUPT.'
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  quotaMiB:
                    description: QuotaMiB is the quota that the member runs with.
                    format: int32
                    type: integer
                  sizeMiB:
                    description: SizeMiB is the size of its file, which is what the
                      quota limits.
                    format: int32
                    type: integer
                required:
                - quotaMiB
                - sizeMiB
                type: object
              etcdMembers:
                description: EtcdMembers names the machines that vote in etcd.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              hosted:
                description: Hosted describes a cluster in a cloud.
                properties:
                  changes:
                    description: Changes are the first of those that stand between
                      the cloud and the spec, in order.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  cloudID:
                    description: CloudID is its ARN, resource ID, link or OCID.
                    type: string
                  observedGeneration:
                    description: ObservedGeneration is the generation of the spec
                      that the cloud was last compared with.
                    format: int64
                    type: integer
                  pools:
                    description: Pools lists all that the cloud has, unlisted ones
                      too.
                    items:
                      description: HostedPoolStatus is a pool as its cloud describes
                        it.
                      properties:
                        count:
                          description: Count is how many machines the cloud means
                            it to have, if it says.
                          format: int32
                          type: integer
                        kubernetesVersion:
                          description: KubernetesVersion is what its machines run.
                          type: string
                        name:
                          description: Name is the pool's.
                          type: string
                        state:
                          description: State is the cloud's own word for it.
                          type: string
                      required:
                      - name
                      - state
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  syncedGeneration:
                    description: SyncedGeneration is the last one that the cloud was
                      seen to match.
                    format: int64
                    type: integer
                  waitingFor:
                    description: WaitingFor is the cloud's part of the Cluster's waitingFor.
                    items:
                      description: Wait is one thing that a cluster waits for.
                      properties:
                        message:
                          description: Message gives the cause.
                          type: string
                        object:
                          description: Object is what is waited on, such as "machine
                            work-2".
                          type: string
                        reason:
                          description: Reason is a stable code for the kind of wait.
                          type: string
                        remedy:
                          description: Remedy says what would help if the wait does
                            not end.
                          type: string
                        since:
                          description: Since is when the wait began.
                          format: date-time
                          type: string
                        stalled:
                          description: Stalled is true once the wait has passed its
                            deadline.
                          type: boolean
                      required:
                      - message
                      - object
                      - reason
                      - since
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              id:
                description: ID names the cluster for its whole life.
                type: string
              imported:
                description: Imported describes an imported or hosted cluster as its
                  agent does.
                properties:
                  agentRevision:
                    description: AgentRevision identifies the settings that the agent's
                      pods have settled on.
                    type: string
                  agentVersion:
                    description: AgentVersion is the version of Stockman that the
                      agent is of.
                    type: string
                  allocatable:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: Allocatable is the part of it that pods may use.
                    type: object
                  capacity:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: Capacity is the nodes' total of cpu, memory and pods.
                    type: object
                  distribution:
                    description: |-
                      Distribution is k3s, rke2, rke, k0s, eks, aks, gke, oke, openshift, talos,
                      microk8s, minikube, kind or stockman; or kubernetes, for any other.
                    type: string
                  found:
                    description: Found is what the agent has found of the cluster's
                      addresses. A read-only one does not look.
                    properties:
                      caBundle:
                        description: CABundle holds the PEM certificates to trust
                          there, unless its CA is a public one.
                        type: string
                      prometheusHost:
                        description: PrometheusHost is that of the ingress of Verrazzano's
                          Prometheus.
                        type: string
                      thanosHost:
                        description: ThanosHost is that of the ingress of Verrazzano's
                          Thanos Store API.
                        type: string
                      url:
                        description: URL is that of Verrazzano's ingress or, with
                          none, the one that the API advertises.
                        type: string
                      verrazzanoVersion:
                        description: VerrazzanoVersion is the one that is installed.
                        type: string
                    type: object
                  installTime:
                    description: InstallTime is when the server itself last put the
                      agent in the cluster.
                    format: date-time
                    type: string
                  kubeletVersions:
                    additionalProperties:
                      format: int32
                      type: integer
                    description: KubeletVersions counts the nodes of each version.
                    type: object
                  outside:
                    description: Outside is true if the agent runs outside the cluster,
                      with a kubeconfig.
                    type: boolean
                  publicKeyDigest:
                    description: PublicKeyDigest is the digest of the key that the
                      agent enrolled with.
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                  refusal:
                    description: Refusal says why an agent with a good token was turned
                      away.
                    type: string
                  uid:
                    description: UID is that of the cluster's kube-system namespace,
                      by which it is known.
                    type: string
                type: object
              kubernetesVersion:
                description: KubernetesVersion is the version that runs, once the
                  API has answered.
                type: string
              machines:
                description: Machines counts the cluster's Machines, or an imported
                  or hosted one's nodes.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status is about.
                format: int64
                type: integer
              oci:
                description: OCI is what a self-managed cluster has in Oracle's cloud.
                properties:
                  address:
                    description: Address is that load balancer's.
                    type: string
                  id:
                    description: |-
                      ID is the value of the tag stockman-cluster-id on all that is made for it. It is set
                      before anything is made, and cleared once nothing is left.
                    type: string
                  loadBalancerID:
                    description: LoadBalancerID is the OCID of its API's network load
                      balancer.
                    type: string
                  network:
                    description: Network holds its VCN and subnets, once they can
                      be used.
                    properties:
                      compartmentID:
                        description: CompartmentID is the OCID of the VCN's compartment.
                          Omitted, it is the cluster's.
                        maxLength: 255
                        type: string
                      newVCN:
                        description: NewVCN shapes the VCN that is made when none
                          is given.
                        nullable: true
                        properties:
                          cidr:
                            description: CIDR is its range, an IPv4 /16. Omitted,
                              it is 10.0.0.0/16.
                            maxLength: 18
                            type: string
                          keep:
                            description: Keep leaves the VCN and all its parts in
                              place when the cluster is deleted.
                            type: boolean
                          publicWorkers:
                            description: PublicWorkers gives workers addresses on
                              the Internet, in place of a way out by NAT.
                            type: boolean
                          serviceDNSLabel:
                            description: ServiceDNSLabel is the DNS label of the load
                              balancers' subnet. Omitted, it is services.
                            maxLength: 15
                            pattern: ^[a-zA-Z][a-zA-Z0-9]*$
                            type: string
                          workerDNSLabel:
                            description: |-
                              WorkerDNSLabel is the DNS label of the workers' subnet; further ones add 2 and 3.
                              Omitted, it is workers.
                            maxLength: 14
                            pattern: ^[a-zA-Z][a-zA-Z0-9]*$
                            type: string
                          workerIngressCIDRs:
                            description: WorkerIngressCIDRs are ranges outside the
                              cluster that may reach workers on any port.
                            items:
                              maxLength: 18
                              type: string
                            maxItems: 20
                            type: array
                            x-kubernetes-list-type: atomic
                          workerSubnetName:
                            description: |-
                              WorkerSubnetName is the display name of the workers' subnet; further ones add 2 and 3.
                              Omitted, it comes from the cluster's name.
                            maxLength: 254
                            type: string
                          workerSubnets:
                            description: |-
                              WorkerSubnets is how many regional subnets the workers have. Availability domains take
                              them in turn. Omitted, there is one.
                            format: int32
                            maximum: 3
                            minimum: 1
                            type: integer
                        type: object
                      subnets:
                        description: Subnets are those of that VCN, by what they are
                          for. One may have several roles.
                        items:
                          description: OCISubnet is a subnet that exists.
                          properties:
                            displayName:
                              description: DisplayName is what it is called, for when
                                no ID is given.
                              maxLength: 255
                              type: string
                            id:
                              description: ID is its OCID.
                              maxLength: 255
                              type: string
                            role:
                              description: Role is what it is for.
                              enum:
                              - control-plane-endpoint
                              - control-plane
                              - worker
                              - pod
                              - service-lb
                              type: string
                          required:
                          - role
                          type: object
                        maxItems: 12
                        type: array
                        x-kubernetes-list-type: atomic
                      vcn:
                        description: VCN is one that exists. Stockman changes nothing
                          in it. Omitted, one is made.
                        nullable: true
                        properties:
                          displayName:
                            description: DisplayName is what it is called, for when
                              no ID is given.
                            maxLength: 255
                            type: string
                          id:
                            description: ID is its OCID.
                            maxLength: 255
                            type: string
                        type: object
                    type: object
                  pending:
                    description: Pending says what is being made, changed or deleted.
                    type: string
                  problem:
                    description: Problem says why that fails, in the cloud's words.
                    type: string
                type: object
              readyMachines:
                description: ReadyMachines counts those that match the spec and are
                  healthy.
                format: int32
                type: integer
              restored:
                description: Restored is set while a snapshot's version or settings
                  hold in place of the spec's.
                properties:
                  mode:
                    description: Mode is Version or All.
                    enum:
                    - Data
                    - Version
                    - All
                    maxLength: 16
                    type: string
                  snapshotName:
                    description: SnapshotName names the one that it came from.
                    type: string
                required:
                - mode
                - snapshotName
                type: object
              restores:
                description: Restores counts those that have replaced the cluster's
                  data.
                format: int64
                type: integer
              upgrade:
                description: Upgrade describes the one that is under way.
                properties:
                  kubernetesVersion:
                    description: KubernetesVersion is that version.
                    type: string
                  snapshotName:
                    description: SnapshotName names the one that was taken first.
                    type: string
                  step:
                    description: Step is Distribute, CheckAPIs, Snapshot, ControlPlane
                      or Nodes.
                    type: string
                  warning:
                    description: Warning names the APIs that have been in use and
                      that the version removes.
                    type: string
                required:
                - kubernetesVersion
                - step
                type: object
              waitingFor:
                description: WaitingFor lists what stands between the cluster and
                  Ready, causes first.
                items:
                  description: Wait is one thing that a cluster waits for.
                  properties:
                    message:
                      description: Message gives the cause.
                      type: string
                    object:
                      description: Object is what is waited on, such as "machine work-2".
                      type: string
                    reason:
                      description: Reason is a stable code for the kind of wait.
                      type: string
                    remedy:
                      description: Remedy says what would help if the wait does not
                        end.
                      type: string
                    since:
                      description: Since is when the wait began.
                      format: date-time
                      type: string
                    stalled:
                      description: Stalled is true once the wait has passed its deadline.
                      type: boolean
                  required:
                  - message
                  - object
                  - reason
                  - since
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
