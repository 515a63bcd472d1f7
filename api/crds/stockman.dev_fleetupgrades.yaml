---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: fleetupgrades.stockman.dev
spec:
  group: stockman.dev
  names:
    categories:
    - stockman
    kind: FleetUpgrade
    listKind: FleetUpgradeList
    plural: fleetupgrades
    shortNames:
    - smfu
    singular: fleetupgrade
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.kubernetesVersion
      name: Version
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.currentWave
      name: Wave
      type: string
    - jsonPath: .status.summary
      name: Clusters
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          FleetUpgrade takes Clusters of its own namespace to one version of Kubernetes, in
          waves. Whoever makes or changes one must be able to update every Cluster there.
          Deleting it stops it: a cluster that has begun finishes, and no other begins.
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
            description: Spec says which clusters go to which version, and in what
              order.
            properties:
              approvedWaveNames:
                description: ApprovedWaveNames names the waves that need approval
                  and have it.
                items:
                  maxLength: 63
                  type: string
                maxItems: 20
                nullable: true
                type: array
                x-kubernetes-list-type: set
              clusterSelector:
                description: |-
                  ClusterSelector picks Clusters by their labels, once, at the start. An
                  empty one picks all in the namespace.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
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
              healthTimeout:
                description: |-
                  HealthTimeout is how long a cluster has to be healthy, when its turn comes and
                  again once it runs the version, before that counts as a failure; 10m if omitted.
                  The upgrade between the two fails only if the cluster is Stalled.
                maxLength: 16
                type: string
                x-kubernetes-validations:
                - message: write a time above zero, such as 90s, 10m or 1h30m
                  rule: '!self.matches(''^[0hms]+$'')'
                - message: is not a duration; write hours, minutes and seconds, such
                    as 90s, 1h30m, or 2160h for 90 days
                  rule: self.matches('^([0-9]{1,6}[hms])+$')
              kubernetesVersion:
                description: |-
                  KubernetesVersion is a patch version such as v1.37.2, or a minor such as v1.37.
                  A cloud that takes only minors is given the minor. An imported k3s or RKE2
                  cluster needs a patch, and gets its distribution's first build of it, unless
                  this names another, as v1.37.2+k3s2 does.
                maxLength: 32
                minLength: 1
                type: string
              paused:
                description: Paused lets no further cluster begin. Those that have
                  begun finish.
                type: boolean
              retryGeneration:
                description: RetryGeneration, each time that it is raised, tries the
                  clusters that have failed again.
                format: int32
                minimum: 0
                type: integer
              skippedClusterNames:
                description: |-
                  SkippedClusterNames names clusters to leave out from now on, which cannot be taken
                  back. One that has begun goes on upgrading, but is no longer waited for or checked.
                items:
                  maxLength: 63
                  type: string
                maxItems: 2000
                nullable: true
                type: array
                x-kubernetes-list-type: set
              waves:
                description: |-
                  Waves go one after another. Each takes from the clusters that those before it
                  left, in order of name, and a cluster that none takes is skipped. If omitted
                  there is one, named all.
                items:
                  description: Wave is some clusters that are upgraded, and then watched,
                    before any others are.
                  properties:
                    concurrency:
                      description: Concurrency is how many of its clusters may be
                        upgraded at once; 1 if omitted.
                      format: int32
                      maximum: 1000
                      minimum: 1
                      type: integer
                    count:
                      anyOf:
                      - type: integer
                      - type: string
                      description: |-
                        Count limits it to so many clusters, or to a percentage such as 25%, rounded up,
                        of all that are to be upgraded and match its selector. With neither this nor a
                        selector it takes all that are left.
                      maxLength: 4
                      pattern: ^(100|[1-9][0-9]?)%$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: write a count from 1, or a percentage from 1% to
                          100%
                        rule: type(self) in [string] || self >= 1
                    name:
                      description: Name is what it is shown and approved by.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    needsApproval:
                      description: NeedsApproval holds it back until approvedWaveNames
                        names it.
                      type: boolean
                    selector:
                      description: Selector limits it to the clusters with these labels.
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
                    soak:
                      description: |-
                        Soak is how long all of its clusters must stay healthy, once the last is
                        upgraded; 5m if omitted.
                      maxLength: 16
                      type: string
                      x-kubernetes-validations:
                      - message: is not a duration; write hours, minutes and seconds,
                          such as 90s, 1h30m, or 2160h for 90 days
                        rule: self.matches('^([0-9]{1,6}[hms])+$')
                  required:
                  - name
                  type: object
                maxItems: 20
                nullable: true
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              workloads:
                description: |-
                  Workloads must be available in each cluster before it is upgraded, afterwards,
                  and throughout its wave's soak.
                items:
                  description: Workload is something that runs in each cluster.
                  properties:
                    kind:
                      description: Kind is Deployment, StatefulSet or DaemonSet.
                      enum:
                      - Deployment
                      - StatefulSet
                      - DaemonSet
                      type: string
                    name:
                      description: Name is its name.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    namespace:
                      description: Namespace is the one that it is in.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - kind
                  - name
                  - namespace
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
            required:
            - clusterSelector
            - kubernetesVersion
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status is how it has gone.
            properties:
              conditions:
                description: Conditions are Ready, Reconciling and Stalled, which
                  is true while it is halted.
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
              currentWave:
                description: CurrentWave names the first wave that has not succeeded.
                type: string
              endTime:
                description: EndTime is when the last wave succeeded.
                format: date-time
                type: string
              message:
                description: Message says what it waits for, why it halted, or how
                  it ended.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status is about.
                format: int64
                type: integer
              phase:
                description: Phase is Running, Soaking, AwaitingApproval, Paused,
                  Halted or Succeeded.
                type: string
              retryGeneration:
                description: RetryGeneration is the spec's, as last acted on.
                format: int32
                type: integer
              skipped:
                description: Skipped lists the clusters that were picked and are in
                  no wave, each with the reason.
                items:
                  description: FleetMember is one cluster's part in a FleetUpgrade.
                  properties:
                    endTime:
                      description: EndTime is when it was found upgraded and healthy.
                      format: date-time
                      type: string
                    fromVersion:
                      description: FromVersion is what it ran at the start.
                      type: string
                    message:
                      description: Message says what it waits for, why it failed,
                        or why it is skipped.
                      type: string
                    name:
                      description: Name is the Cluster's.
                      type: string
                    phase:
                      description: Phase is Pending, Upgrading, Upgraded, Failed or
                        Skipped.
                      type: string
                    startTime:
                      description: StartTime is when its upgrade was decided on.
                      format: date-time
                      type: string
                    toVersion:
                      description: ToVersion is what its spec is given.
                      type: string
                    uid:
                      description: UID tells it from a later Cluster of that name.
                      type: string
                    unhealthyTime:
                      description: UnhealthyTime is since when it has been unhealthy,
                        while healthTimeout runs.
                      format: date-time
                      type: string
                  required:
                  - name
                  - phase
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              startTime:
                description: StartTime is when the clusters were chosen.
                format: date-time
                type: string
              summary:
                description: Summary counts the clusters, in a line.
                type: string
              waves:
                description: Waves are the spec's, in order, with their clusters.
                items:
                  description: WaveStatus is how one wave has gone.
                  properties:
                    clusters:
                      description: Clusters are its members, in the order of their
                        turns.
                      items:
                        description: FleetMember is one cluster's part in a FleetUpgrade.
                        properties:
                          endTime:
                            description: EndTime is when it was found upgraded and
                              healthy.
                            format: date-time
                            type: string
                          fromVersion:
                            description: FromVersion is what it ran at the start.
                            type: string
                          message:
                            description: Message says what it waits for, why it failed,
                              or why it is skipped.
                            type: string
                          name:
                            description: Name is the Cluster's.
                            type: string
                          phase:
                            description: Phase is Pending, Upgrading, Upgraded, Failed
                              or Skipped.
                            type: string
                          startTime:
                            description: StartTime is when its upgrade was decided
                              on.
                            format: date-time
                            type: string
                          toVersion:
                            description: ToVersion is what its spec is given.
                            type: string
                          uid:
                            description: UID tells it from a later Cluster of that
                              name.
                            type: string
                          unhealthyTime:
                            description: UnhealthyTime is since when it has been unhealthy,
                              while healthTimeout runs.
                            format: date-time
                            type: string
                        required:
                        - name
                        - phase
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    endTime:
                      description: EndTime is when it succeeded.
                      format: date-time
                      type: string
                    name:
                      description: Name is the wave's.
                      type: string
                    phase:
                      description: Phase is Pending until its turn, then the FleetUpgrade's,
                        and then Succeeded.
                      type: string
                    soakStartTime:
                      description: SoakStartTime is since when all its clusters have
                        been seen upgraded and healthy.
                      format: date-time
                      type: string
                    startTime:
                      description: StartTime is when its first cluster's turn came.
                      format: date-time
                      type: string
                  required:
                  - name
                  - phase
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
