---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: templatedclusters.stockman.dev
spec:
  group: stockman.dev
  names:
    categories:
    - stockman
    kind: TemplatedCluster
    listKind: TemplatedClusterList
    plural: templatedclusters
    shortNames:
    - smtc
    singular: templatedcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: State
      type: string
    - jsonPath: .spec.templateName
      name: Template
      type: string
    - jsonPath: .status.revisionName
      name: Revision
      type: string
    - jsonPath: .spec.follow
      name: Follows
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: TemplatedCluster makes the Cluster of its own name from a ClusterTemplate,
          and owns it.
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
            description: Spec chooses a revision and answers its questions.
            properties:
              answers:
                description: Answers are to the revision's questions.
                items:
                  description: Answer is to one question.
                  properties:
                    name:
                      description: Name is the question's.
                      maxLength: 253
                      minLength: 1
                      type: string
                    secretKeyRef:
                      description: SecretKeyRef answers a Password whose field takes
                        one value of a Secret.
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
                    secretRef:
                      description: SecretRef answers a Password whose field takes
                        a whole Secret.
                      properties:
                        name:
                          description: Name is the Secret's name.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    value:
                      description: 'Value is the answer, as text: "3" for an Integer.
                        An empty one is no answer.'
                      maxLength: 4096
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-map-type: atomic
                  x-kubernetes-validations:
                  - message: has more than one answer; keep one of value, secretRef
                      and secretKeyRef
                    rule: '[has(self.value), has(self.secretRef), has(self.secretKeyRef)].filter(set,
                      set).size() <= 1'
                maxItems: 128
                nullable: true
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              deletionPolicy:
                description: |-
                  DeletionPolicy is Delete, as it is if omitted, to delete the Cluster with this
                  object; or Orphan, to leave it as an ordinary Cluster.
                enum:
                - Delete
                - Orphan
                type: string
              deletionProtection:
                default: true
                description: DeletionProtection makes the API refuse to delete this
                  object, and so its cluster.
                type: boolean
              follow:
                description: Follow moves the cluster to the template's default revision
                  whenever that changes.
                type: boolean
              labels:
                additionalProperties:
                  type: string
                description: Labels are the Cluster's, by which Addons and Grants
                  choose it.
                maxProperties: 64
                nullable: true
                type: object
              revisionName:
                description: RevisionName is the revision that the cluster keeps to.
                  Change it to move the cluster.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              templateName:
                description: TemplateName names a ClusterTemplate in this namespace.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
            required:
            - templateName
            type: object
            x-kubernetes-validations:
            - message: 'needs exactly one way to choose a revision; set revisionName,
                or follow: true'
              rule: has(self.revisionName) != (has(self.follow) && self.follow)
          status:
            default:
              observedGeneration: -1
            description: Status says what has been made of that.
            properties:
              conditions:
                description: |-
                  Conditions are Accepted, which is true once the Cluster's spec is as asked, and
                  Ready, which is then the Cluster's own.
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
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status is about.
                format: int64
                type: integer
              revisionName:
                description: RevisionName is the revision that the Cluster's spec
                  was last made from.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
