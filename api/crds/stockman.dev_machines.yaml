---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: machines.stockman.dev
spec:
  group: stockman.dev
  names:
    categories:
    - stockman
    kind: Machine
    listKind: MachineList
    plural: machines
    shortNames:
    - smm
    singular: machine
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterName
      name: Cluster
      type: string
    - jsonPath: .spec.roles
      name: Roles
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: State
      type: string
    - jsonPath: .status.address
      name: Address
      type: string
    - jsonPath: .status.kubernetesVersion
      name: Version
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: Machine is one host of a self-managed Cluster. Pools make Machines,
          and a user may add one.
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
            description: Spec is the machine that you want.
            properties:
              clusterName:
                description: ClusterName names the Cluster, in the same namespace.
                  It cannot be changed.
                maxLength: 63
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: a machine cannot move to another cluster; add another machine
                  rule: self == oldSelf
              drained:
                description: |-
                  Drained keeps the Node cordoned and its pods off it. A pool leaves this to
                  the user.
                type: boolean
              join:
                description: Join is a host that enrols itself, by "stockman join-command".
                properties:
                  ignoreChecks:
                    description: IgnoreChecks turns these preflight checks' problems
                      into warnings.
                    items:
                      description: Check names a preflight check that can be ignored.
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
                description: Labels are kept on the Node. A host's own win over its
                  pool's, and those over the cluster's.
                maxProperties: 100
                type: object
                x-kubernetes-map-type: atomic
              local:
                description: Local makes the machine out of Linux namespaces on the
                  server's host.
                properties:
                  copyRelease:
                    description: |-
                      CopyRelease makes the machine receive its programs through the tunnel, as
                      a real host does. Otherwise it reads the server's copy, which is faster
                      and saves disk and memory.
                    type: boolean
                  stopped:
                    description: Stopped powers the machine off. Its disk is kept.
                    type: boolean
                type: object
                x-kubernetes-map-type: atomic
              nodeName:
                description: NodeName is the Node's name; the Machine's if omitted.
                  It cannot be changed.
                maxLength: 63
                type: string
              oci:
                description: OCI makes a compute instance in Oracle's cloud.
                properties:
                  availabilityDomain:
                    description: |-
                      AvailabilityDomain is a whole name, or its end, such as AD-2. Omitted, it is the first
                      that has a subnet for the machine.
                    maxLength: 100
                    type: string
                  bootVolumeSizeInGBs:
                    description: BootVolumeSizeInGBs is the size of its disk; the
                      image's if omitted.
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
                  faultDomain:
                    description: FaultDomain is such as FAULT-DOMAIN-1. Omitted, the
                      cloud chooses.
                    maxLength: 14
                    pattern: ^FAULT-DOMAIN-[1-3]$
                    type: string
                  ignoreChecks:
                    description: IgnoreChecks turns these preflight checks' problems
                      into warnings.
                    items:
                      description: Check names a preflight check that can be ignored.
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
                    description: Image must have cloud-init, bash and curl. Omitted,
                      it is the latest Oracle Linux 8 for the shape.
                    properties:
                      displayName:
                        description: DisplayName is what it is called, for when no
                          ID is given.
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
                  skipPackages:
                    description: |-
                      SkipPackages forbids installing host packages. Those that are missing are
                      then reported, and waited for.
                    type: boolean
                  sshPublicKey:
                    description: SSHPublicKey holds lines of authorized_keys for the
                      image's user. Stockman needs none.
                    maxLength: 4096
                    type: string
                required:
                - shape
                type: object
                x-kubernetes-map-type: atomic
              roles:
                description: Roles are the machine's jobs. They change in place.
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
                description: SSH names a host that exists already.
                properties:
                  address:
                    description: Address is the host's IP address or DNS name.
                    maxLength: 253
                    minLength: 1
                    type: string
                  bastion:
                    description: Bastion is a host through which this one is reached.
                    properties:
                      address:
                        description: Address is the host's IP address or DNS name.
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
                        description: UseAgent signs in with the server's SSH agent,
                          if its operator allows that.
                        type: boolean
                      user:
                        default: root
                        description: User is the account to sign in as. Any but root
                          needs sudo with no password.
                        maxLength: 64
                        type: string
                    required:
                    - address
                    type: object
                  hostKey:
                    description: |-
                      HostKey is the host's public key, as in "ssh-ed25519 AAAA...", or its
                      fingerprint, as in "SHA256:...". Omitted, the first key that it shows is
                      recorded, and no other is accepted.
                    maxLength: 4096
                    type: string
                  ignoreChecks:
                    description: IgnoreChecks turns these preflight checks' problems
                      into warnings.
                    items:
                      description: Check names a preflight check that can be ignored.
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
                  internalAddress:
                    description: InternalAddress is the IP address that other nodes
                      use, if it differs.
                    maxLength: 45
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
                  skipPackages:
                    description: |-
                      SkipPackages forbids installing host packages. Those that are missing are
                      then reported, and waited for.
                    type: boolean
                  useAgent:
                    description: UseAgent signs in with the server's SSH agent, if
                      its operator allows that.
                    type: boolean
                  user:
                    default: root
                    description: User is the account to sign in as. Any but root needs
                      sudo with no password.
                    maxLength: 64
                    type: string
                required:
                - address
                type: object
              taints:
                description: Taints are kept on the Node. A host's own add to its
                  pool's, and those to the cluster's.
                items:
                  description: Taint keeps pods that do not tolerate it off a Node.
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
            - clusterName
            - roles
            type: object
            x-kubernetes-validations:
            - message: 'needs exactly one source: set local: {}, ssh, join: {} or
                oci'
              rule: '[has(self.local), has(self.ssh), has(self.join), has(self.oci)].exists_one(set,
                set)'
            - message: a machine's source cannot be changed; add another machine
              rule: has(self.local) == has(oldSelf.local) && has(self.ssh) == has(oldSelf.ssh)
                && has(self.oci) == has(oldSelf.oci)
            - message: nodeName cannot be changed; add another machine
              rule: '(has(self.nodeName) ? self.nodeName : "") == (has(oldSelf.nodeName)
                ? oldSelf.nodeName : "")'
          status:
            default:
              observedGeneration: -1
            description: Status is the machine that runs.
            properties:
              address:
                description: Address is the IP address that other nodes use.
                type: string
              certificates:
                description: |-
                  Certificates are those that it holds. Each is renewed with a third of its
                  life left.
                items:
                  description: CertificateStatus is one certificate on a machine.
                  properties:
                    expirationTime:
                      description: ExpirationTime is when it stops working.
                      format: date-time
                      type: string
                    name:
                      description: Name is that of its file.
                      type: string
                    service:
                      description: Service is what it is rotated with.
                      enum:
                      - etcd
                      - kube-apiserver
                      - kube-controller-manager
                      - kube-scheduler
                      - kubelet
                      - kube-proxy
                      - flannel
                      - stockman
                      maxLength: 32
                      type: string
                  required:
                  - expirationTime
                  - name
                  - service
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              components:
                description: |-
                  Components are the programs that the agent runs. The list is empty while
                  the agent is not connected.
                items:
                  description: ComponentStatus is the state of one program on a machine.
                  properties:
                    message:
                      description: Message says why the program is not Ready.
                      type: string
                    name:
                      description: Name is the program's name, as "stockman machine
                        logs" takes it.
                      type: string
                    state:
                      description: State is Waiting, Starting, Ready or Failing.
                      type: string
                  required:
                  - name
                  - state
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              conditions:
                description: Conditions are Ready and AgentConnected.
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
              hostProblem:
                description: HostProblem says why the machine's host could not be
                  provided.
                type: string
              identity:
                description: Identity is set when the machine's agent enrols, and
                  never changes.
                properties:
                  id:
                    description: ID is random. A reinstalled host gets a new one.
                    type: string
                  publicKeyDigest:
                    description: PublicKeyDigest is the digest of the public key that
                      the agent made.
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                required:
                - id
                - publicKeyDigest
                type: object
              joined:
                description: Joined is true once the machine has been Ready, whatever
                  has happened since.
                type: boolean
              kubernetesVersion:
                description: KubernetesVersion is the version that the kubelet reports.
                type: string
              maintenance:
                description: Maintenance is set while the machine is out, to restart
                  or be drained.
                properties:
                  drained:
                    description: Drained is true once its pods have left it.
                    type: boolean
                  reason:
                    description: Reason says what for.
                    type: string
                  since:
                    description: Since is when that stage began.
                    format: date-time
                    type: string
                  stage:
                    description: Stage is how far it has got.
                    type: string
                  token:
                    description: Token is what hooks answer with. Each stage of each
                      visit has its own.
                    type: string
                required:
                - reason
                - since
                - stage
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status is about.
                format: int64
                type: integer
              oci:
                description: OCI is its instance in Oracle's cloud.
                properties:
                  instanceID:
                    description: InstanceID is its OCID.
                    type: string
                  launchID:
                    description: LaunchID is saved before the instance is asked for,
                      and is the value of its tag stockman-launch.
                    type: string
                  launchTime:
                    description: LaunchTime is when the cloud was found to have taken
                      the request.
                    format: date-time
                    type: string
                  state:
                    description: State is the cloud's word for it, such as RUNNING.
                    type: string
                required:
                - launchID
                type: object
              outdated:
                description: |-
                  Outdated is true from when a change needs the machine to restart something, until
                  it is back in service.
                type: boolean
              ssh:
                description: SSH is what has been learnt of the host over SSH.
                properties:
                  endpoint:
                    description: Endpoint is the address and port at which it showed
                      that key.
                    type: string
                  hostKey:
                    description: |-
                      HostKey is the key that the host first showed, or the last that matched
                      the spec's hostKey.
                    type: string
                  installAttempted:
                    description: |-
                      InstallAttempted is set before anything is put on the host. Until then the
                      Machine can be removed without reaching it.
                    type: boolean
                type: object
              warnings:
                description: Warnings are what preflight found that does not stop
                  the host being used.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.clusterName
    - jsonPath: .spec.nodeName
    served: true
    storage: true
    subresources:
      status: {}
