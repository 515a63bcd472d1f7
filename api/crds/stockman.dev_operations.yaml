---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: operations.stockman.dev
spec:
  group: stockman.dev
  names:
    categories:
    - stockman
    kind: Operation
    listKind: OperationList
    plural: operations
    shortNames:
    - smo
    singular: operation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterName
      name: Cluster
      type: string
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.summary
      name: Steps
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          Operation is one request for work on a Cluster. A cluster runs its Operations
          one at a time, oldest first, and each only once.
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
            description: Spec is the request. Only cancel can be changed.
            properties:
              cancel:
                description: |-
                  Cancel ends the operation, if it is at a step where that is safe. Otherwise
                  its status says why it goes on.
                type: boolean
              clusterName:
                description: ClusterName names the Cluster, in the same namespace.
                maxLength: 63
                minLength: 1
                type: string
              machineNames:
                description: MachineNames limits Reboot to the Machines of these names.
                items:
                  maxLength: 253
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              restore:
                description: Restore says what a Restore brings back.
                properties:
                  from:
                    description: From is where it is kept, if that is not the Cluster's
                      machines or bucket.
                    properties:
                      clusterID:
                        description: ClusterID was that cluster's status.id.
                        maxLength: 64
                        pattern: ^c-[a-z0-9]+$
                        type: string
                      s3:
                        description: S3 is the bucket, as that cluster's backup named
                          it.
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
                    required:
                    - clusterID
                    - s3
                    type: object
                  mode:
                    default: Data
                    description: |-
                      Mode is Data, for the database alone; Version, for its Kubernetes version too;
                      or All, for its settings as well, but for those that tie it to its machines and their
                      surroundings, such as pools, network, api, backup, registries and files. What is
                      restored besides the data holds until the spec's version or settings change.
                    enum:
                    - Data
                    - Version
                    - All
                    maxLength: 16
                    type: string
                  recoveryKeySecretRef:
                    description: |-
                      RecoveryKeySecretRef names a Secret in the same namespace, whose key "identity"
                      holds an age identity file that opens it. Another cluster's snapshot needs one.
                    properties:
                      name:
                        description: Name is the Secret's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  snapshotName:
                    description: SnapshotName names it, as "stockman get snapshots"
                      lists it.
                    maxLength: 100
                    minLength: 1
                    type: string
                required:
                - snapshotName
                type: object
              services:
                description: Services limits RotateCertificates to the certificates
                  of these.
                items:
                  description: Service is a program, or a few, whose certificates
                    are rotated together.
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
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              type:
                description: Type is the work to do.
                enum:
                - Snapshot
                - Restore
                - Recover
                - RotateCertificates
                - RotateCA
                - RotateEncryptionKeys
                - RotateServiceAccountKeys
                - Reboot
                - UpgradeComponents
                maxLength: 32
                type: string
            required:
            - clusterName
            - type
            type: object
            x-kubernetes-validations:
            - message: an operation cannot be changed, except to cancel it; create
                another
              rule: self.clusterName == oldSelf.clusterName && self.type == oldSelf.type
                && has(self.services) == has(oldSelf.services) && (!has(self.services)
                || self.services == oldSelf.services) && has(self.machineNames) ==
                has(oldSelf.machineNames) && (!has(self.machineNames) || self.machineNames
                == oldSelf.machineNames) && has(self.restore) == has(oldSelf.restore)
                && (!has(self.restore) || self.restore == oldSelf.restore)
            - message: a cancellation cannot be taken back; create another operation
              rule: self.?cancel.orValue(false) || !oldSelf.?cancel.orValue(false)
            - message: services is only for RotateCertificates; remove it
              rule: '!has(self.services) || self.type == ''RotateCertificates'''
            - message: machineNames is only for Reboot; remove it
              rule: '!has(self.machineNames) || self.type == ''Reboot'''
            - message: restore is needed for Restore, and is for no other type
              rule: has(self.restore) == (self.type == 'Restore')
          status:
            description: Status is how it has gone.
            properties:
              conditions:
                description: Conditions holds Reconciling until it has ended; then
                  Succeeded, and if that is false, Stalled.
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
              machineName:
                description: |-
                  MachineName names the Machine that was last asked to do a step's work, such as
                  taking the snapshot or rewriting Secrets.
                type: string
              message:
                description: Message says what it waits for, or how it ended.
                type: string
              phase:
                description: Phase is Pending, Running, Succeeded, Failed or Cancelled.
                type: string
              snapshotName:
                description: SnapshotName names the snapshot that it took, if any.
                type: string
              steps:
                description: Steps are those that have begun, in order.
                items:
                  description: OperationStep is one step that has begun.
                  properties:
                    endTime:
                      description: EndTime is when it ended.
                      format: date-time
                      type: string
                    name:
                      description: Name is the step's, which never changes for a type
                        of operation.
                      type: string
                    startTime:
                      description: StartTime is when it began.
                      format: date-time
                      type: string
                  required:
                  - name
                  - startTime
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              summary:
                description: Summary is the steps and their timings, in a line.
                type: string
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.clusterName
    served: true
    storage: true
    subresources:
      status: {}
