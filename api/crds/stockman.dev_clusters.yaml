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
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: Cluster is a Kubernetes cluster that Stockman runs.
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
              deletionProtection:
                default: true
                description: |-
                  DeletionProtection makes the API refuse to delete this Cluster, so that a
                  GitOps prune or a deleted namespace cannot take it. "stockman delete"
                  lifts it after asking.
                type: boolean
              kubernetesVersion:
                description: |-
                  KubernetesVersion is a patch version such as v1.37.2, or a minor such as
                  v1.37 for the newest patch that the server holds. Omitted, it is the
                  built-in release. The version is pinned when the cluster is created.
                maxLength: 32
                type: string
              selfManaged:
                description: SelfManaged describes a cluster that Stockman builds
                  on machines.
                properties:
                  api:
                    description: API sets how clients reach the Kubernetes API.
                    properties:
                      sans:
                        description: SANs are further DNS names and IP addresses for
                          the API's certificate.
                        items:
                          maxLength: 253
                          type: string
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: set
                    type: object
                    x-kubernetes-map-type: atomic
                  components:
                    description: |-
                      Components tunes the Kubernetes programs. A change restarts only the
                      programs that it names, one machine at a time.
                    properties:
                      apiServer:
                        description: APIServer is kube-apiserver, on control-plane
                          machines.
                        properties:
                          extraArgs:
                            additionalProperties:
                              type: string
                            description: |-
                              ExtraArgs maps a flag's name, without dashes in front, to its value. It
                              replaces Stockman's own value for the same flag.
                            maxProperties: 200
                            type: object
                        type: object
                      controllerManager:
                        description: ControllerManager is kube-controller-manager,
                          on control-plane machines.
                        properties:
                          extraArgs:
                            additionalProperties:
                              type: string
                            description: |-
                              ExtraArgs maps a flag's name, without dashes in front, to its value. It
                              replaces Stockman's own value for the same flag.
                            maxProperties: 200
                            type: object
                        type: object
                      etcd:
                        description: Etcd runs on machines with the etcd role.
                        properties:
                          extraArgs:
                            additionalProperties:
                              type: string
                            description: |-
                              ExtraArgs maps a flag's name, without dashes in front, to its value. It
                              replaces Stockman's own value for the same flag.
                            maxProperties: 200
                            type: object
                        type: object
                      kubelet:
                        description: Kubelet runs on every machine.
                        properties:
                          extraArgs:
                            additionalProperties:
                              type: string
                            description: |-
                              ExtraArgs maps a flag's name, without dashes in front, to its value. It
                              replaces Stockman's own value for the same flag.
                            maxProperties: 200
                            type: object
                        type: object
                      proxy:
                        description: Proxy is kube-proxy, on every machine.
                        properties:
                          extraArgs:
                            additionalProperties:
                              type: string
                            description: |-
                              ExtraArgs maps a flag's name, without dashes in front, to its value. It
                              replaces Stockman's own value for the same flag.
                            maxProperties: 200
                            type: object
                        type: object
                      scheduler:
                        description: Scheduler is kube-scheduler, on control-plane
                          machines.
                        properties:
                          extraArgs:
                            additionalProperties:
                              type: string
                            description: |-
                              ExtraArgs maps a flag's name, without dashes in front, to its value. It
                              replaces Stockman's own value for the same flag.
                            maxProperties: 200
                            type: object
                        type: object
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
                  network:
                    default: {}
                    description: Network sets the cluster's address ranges and how
                      pods reach each other.
                    properties:
                      backend:
                        default: vxlan
                        description: |-
                          Backend carries pods' traffic between nodes: vxlan works on any network
                          that passes UDP port 8472; host-gw is faster, and needs every node on one
                          layer-2 network. It cannot be changed.
                        enum:
                        - vxlan
                        - host-gw
                        type: string
                        x-kubernetes-validations:
                        - message: cannot be changed, since nodes on different backends
                            cannot reach each other; put the old value back, or create
                            a new cluster
                          rule: self == oldSelf
                      podCIDR:
                        default: 10.42.0.0/16
                        description: |-
                          PodCIDR is the IPv4 range for pods. Each node takes a /24 of it. It cannot
                          be changed.
                        maxLength: 43
                        type: string
                        x-kubernetes-validations:
                        - message: cannot be changed, since pods hold addresses from
                            it; put the old value back, or create a new cluster
                          rule: self == oldSelf
                      serviceCIDR:
                        default: 10.43.0.0/16
                        description: |-
                          ServiceCIDR is the IPv4 range for Services. Its first address is the API's
                          and its tenth is DNS's. It cannot be changed.
                        maxLength: 43
                        type: string
                        x-kubernetes-validations:
                        - message: cannot be changed, since Services hold addresses
                            from it; put the old value back, or create a new cluster
                          rule: self == oldSelf
                    type: object
                  pools:
                    description: |-
                      Pools are groups of like machines. The list may be empty, when Machines
                      are added one by one.
                    items:
                      description: Pool is a group of like machines from one source.
                      properties:
                        count:
                          description: Count is how many local machines to make; one
                            if omitted.
                          format: int32
                          maximum: 1000
                          minimum: 0
                          type: integer
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels are kept on the Node. A host's own win
                            over its pool's.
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
                                  labels:
                                    additionalProperties:
                                      type: string
                                    description: Labels are kept on the Node. A host's
                                      own win over its pool's.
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
                                      own add to its pool's.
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
                                          type: string
                                        value:
                                          description: Value has the form of a label's
                                            value.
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
                        roles:
                          description: Roles are the jobs of the pool's machines.
                            They cannot be changed.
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
                          x-kubernetes-validations:
                          - message: a pool's roles cannot be changed; add a pool
                              with another name
                            rule: self == oldSelf
                        ssh:
                          description: SSH lists hosts that exist already.
                          properties:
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
                                  internalAddress:
                                    description: InternalAddress is the IP address
                                      that other nodes use, if it differs.
                                    maxLength: 45
                                    type: string
                                  labels:
                                    additionalProperties:
                                      type: string
                                    description: Labels are kept on the Node. A host's
                                      own win over its pool's.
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
                                      own add to its pool's.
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
                                          type: string
                                        value:
                                          description: Value has the form of a label's
                                            value.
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
                            keySecretRef:
                              description: |-
                                KeySecretRef names a Secret in the same namespace that holds the private
                                key under ssh-privatekey.
                              properties:
                                name:
                                  description: Name is the Secret's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              type: object
                            user:
                              default: root
                              description: User is the account to sign in as.
                              maxLength: 64
                              type: string
                          required:
                          - hosts
                          type: object
                        taints:
                          description: Taints are kept on the Node. A host's own add
                            to its pool's.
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
                                type: string
                              value:
                                description: Value has the form of a label's value.
                                type: string
                            required:
                            - effect
                            - key
                            type: object
                          maxItems: 100
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - name
                      - roles
                      type: object
                      x-kubernetes-validations:
                      - message: 'needs exactly one source: set local: {} or ssh'
                        rule: has(self.local) != has(self.ssh)
                      - message: count is only for a local pool with no hosts list;
                          remove count
                        rule: '!has(self.count) || (has(self.local) && !has(self.local.hosts))'
                      - message: a pool's source cannot be changed; add a pool with
                          another name
                        rule: has(self.local) == has(oldSelf.local)
                    maxItems: 100
                    nullable: true
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
            required:
            - selfManaged
            type: object
          status:
            description: Status is the cluster that runs.
            properties:
              conditions:
                description: Conditions are Available, Ready, Reconciling, Stalled
                  and AgentConnected.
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
                description: Endpoint is the URL of the cluster's API, on one control-plane
                  machine.
                type: string
              etcdMembers:
                description: EtcdMembers names the machines that vote in etcd.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              id:
                description: ID names the cluster for its whole life.
                type: string
              kubernetesVersion:
                description: KubernetesVersion is the version that runs, once the
                  API has answered.
                type: string
              machines:
                description: Machines counts the cluster's Machines.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status is about.
                format: int64
                type: integer
              readyMachines:
                description: ReadyMachines counts those that match the spec and are
                  healthy.
                format: int32
                type: integer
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
