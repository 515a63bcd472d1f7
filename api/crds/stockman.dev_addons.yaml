---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: addons.stockman.dev
spec:
  group: stockman.dev
  names:
    categories:
    - stockman
    kind: Addon
    listKind: AddonList
    plural: addons
    shortNames:
    - sma
    singular: addon
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: State
      type: string
    - jsonPath: .status.selectedClusters
      name: Clusters
      type: integer
    - jsonPath: .status.readyClusters
      name: Ready Clusters
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          Addon keeps manifests or a Helm chart installed in Clusters of its own namespace.
          Whoever makes, changes or deletes one must be able to administer those clusters.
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
            description: Spec says what to install, and where.
            properties:
              chart:
                description: Chart is a Helm chart.
                properties:
                  caBundle:
                    description: CABundle holds PEM certificates to trust, besides
                      the host's.
                    maxLength: 65536
                    type: string
                  credentialsSecretRef:
                    description: CredentialsSecretRef names a Secret with the keys
                      username and password.
                    properties:
                      name:
                        description: Name is the Secret's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  name:
                    description: Name is the chart's in the repository.
                    maxLength: 250
                    type: string
                  repository:
                    description: |-
                      Repository is the URL of a chart repository, or of a folder of an OCI registry, such
                      as oci://ghcr.io/example/charts. It needs name and version.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  secretKeyRef:
                    description: SecretKeyRef names a value that holds such an archive.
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
                  sha256:
                    description: SHA256 is the digest that the file or archive must
                      have, in hexadecimal.
                    maxLength: 64
                    type: string
                  url:
                    description: URL is that of an archive which "helm package" made.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  version:
                    description: Version is an exact one, such as 1.2.3.
                    maxLength: 128
                    type: string
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: needs exactly one of repository, url and secretKeyRef
                  rule: '(has(self.repository) ? 1 : 0) + (has(self.url) ? 1 : 0)
                    + (has(self.secretKeyRef) ? 1 : 0) == 1'
              clusterName:
                description: ClusterName names one Cluster.
                maxLength: 63
                minLength: 1
                type: string
              clusterSelector:
                description: |-
                  ClusterSelector picks Clusters by their labels, now and later. An empty
                  one picks all in the namespace.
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
              interval:
                description: Interval is how often a cluster is checked for health
                  and drift; 5m if omitted.
                maxLength: 16
                type: string
                x-kubernetes-validations:
                - message: is not a duration; write hours, minutes and seconds, such
                    as 90s, 1h30m, or 2160h for 90 days
                  rule: self.matches('^([0-9]{1,6}[hms])+$')
              manifests:
                description: |-
                  Manifests are Kubernetes objects in YAML or JSON. Namespaces and
                  CustomResourceDefinitions are applied before the rest.
                items:
                  description: Manifest is one file of objects.
                  properties:
                    caBundle:
                      description: CABundle holds PEM certificates to trust, besides
                        the host's.
                      maxLength: 65536
                      type: string
                    credentialsSecretRef:
                      description: CredentialsSecretRef names a Secret with the keys
                        username and password.
                      properties:
                        name:
                          description: Name is the Secret's name.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    inline:
                      description: Inline is the file's text.
                      maxLength: 1048576
                      minLength: 1
                      type: string
                    secretKeyRef:
                      description: SecretKeyRef names a value that holds it.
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
                    sha256:
                      description: SHA256 is the digest that the file or archive must
                        have, in hexadecimal.
                      maxLength: 64
                      type: string
                    url:
                      description: URL is where the server fetches it. Without sha256,
                        it follows what is served there.
                      maxLength: 2048
                      minLength: 1
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: needs exactly one of inline, secretKeyRef and url
                    rule: '(has(self.inline) ? 1 : 0) + (has(self.secretKeyRef) ?
                      1 : 0) + (has(self.url) ? 1 : 0) == 1'
                maxItems: 50
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              namespace:
                description: |-
                  Namespace is that of the Helm release, and of objects that name none. It is made
                  if it is missing. If omitted it is the preset's own, or "default". It cannot be changed.
                maxLength: 63
                type: string
              order:
                description: |-
                  Order makes it wait, in each cluster, until the Addons with a lower number are
                  ready or have failed. They are removed in the opposite order.
                format: int32
                maximum: 1000
                minimum: -1000
                type: integer
              preset:
                description: Preset is a Helm chart that Stockman knows.
                properties:
                  cloud:
                    description: Cloud holds the settings of a cloud controller.
                    properties:
                      clusterName:
                        description: |-
                          ClusterName is the one in the names and tags of what it makes in the cloud; the
                          Cluster's if omitted. A change strands the load balancers that it has made. The
                          controllers of AWS and OCI take none.
                        maxLength: 63
                        type: string
                    type: object
                  ingress:
                    description: Ingress holds the settings of ingress-nginx and traefik.
                    properties:
                      defaultBackend:
                        description: DefaultBackend runs a pod that answers what no
                          Ingress matches. Only ingress-nginx has it.
                        type: boolean
                      defaultClass:
                        description: DefaultClass makes it the controller of Ingresses
                          that name no class; true if omitted.
                        type: boolean
                      extraArgs:
                        additionalProperties:
                          type: string
                        description: ExtraArgs are the controller's further arguments,
                          by name without leading dashes.
                        maxProperties: 100
                        type: object
                      httpPort:
                        description: HTTPPort is the one that clients connect to;
                          80 if omitted, or any for NodePort.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      httpsPort:
                        description: HTTPSPort is the same for TLS; 443 if omitted,
                          or any for NodePort.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      networkMode:
                        description: |-
                          NetworkMode is how traffic reaches it. With HostPort, as if omitted, and HostNetwork,
                          a pod on each worker takes that node's ports. With NodePort and LoadBalancer, two pods
                          stand behind a Service of that type.
                        enum:
                        - HostPort
                        - HostNetwork
                        - NodePort
                        - LoadBalancer
                        type: string
                      options:
                        additionalProperties:
                          type: string
                        description: Options are the entries of ingress-nginx's ConfigMap,
                          such as use-forwarded-headers.
                        maxProperties: 200
                        type: object
                      priorityClassName:
                        description: PriorityClassName names a PriorityClass that
                          the cluster has.
                        maxLength: 253
                        type: string
                    type: object
                  name:
                    description: Name says which.
                    enum:
                    - calico
                    - cilium
                    - ingress-nginx
                    - traefik
                    - aws-cloud-controller
                    - azure-cloud-controller
                    - openstack-cloud-controller
                    - vsphere-cloud-controller
                    - oci-cloud-controller
                    type: string
                  network:
                    description: Network holds the settings of calico and cilium.
                    properties:
                      encapsulation:
                        description: |-
                          Encapsulation wraps pods' traffic between nodes; vxlan if omitted. Only calico has
                          ipip, and only cilium geneve. With none, every node must be on one layer-2 network.
                        enum:
                        - vxlan
                        - ipip
                        - geneve
                        - none
                        type: string
                      wireGuard:
                        description: WireGuard encrypts pods' traffic between nodes.
                        type: boolean
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: |-
                      NodeSelector keeps the pods to nodes with these labels. If omitted, a cloud controller
                      runs on control planes. A network's agent runs on every node, whatever this says.
                    maxProperties: 50
                    type: object
                  tolerations:
                    description: Tolerations add to those without which the pods could
                      not do their work.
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
                required:
                - name
                type: object
                x-kubernetes-map-type: atomic
              prune:
                description: |-
                  Prune removes it from a cluster that is no longer picked, and from all when the
                  Addon is deleted, and removes objects that have left the manifests; true if omitted.
                type: boolean
              releaseName:
                description: |-
                  ReleaseName is the Helm release's. If omitted it is the preset's own, or the Addon's
                  name. It cannot be changed.
                maxLength: 53
                type: string
              repairDrift:
                description: RepairDrift puts back what somebody has changed or deleted
                  in a cluster; true if omitted.
                type: boolean
              timeout:
                description: |-
                  Timeout is how long it may take to become healthy, or to be removed, before that
                  counts as a failure; 5m if omitted.
                maxLength: 16
                type: string
                x-kubernetes-validations:
                - message: is not a duration; write hours, minutes and seconds, such
                    as 90s, 1h30m, or 2160h for 90 days
                  rule: self.matches('^([0-9]{1,6}[hms])+$')
              values:
                description: Values go over those of the chart or preset.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              valuesSecretKeyRefs:
                description: ValuesSecretKeyRefs name YAML files of values. Each goes
                  over Values, and over those before it.
                items:
                  description: SecretKeyRef names one value of a Secret in the namespace
                    of the object that holds it.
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
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
            type: object
            x-kubernetes-validations:
            - message: needs exactly one of clusterName and clusterSelector
              rule: has(self.clusterName) != has(self.clusterSelector)
            - message: needs exactly one of manifests, chart and preset
              rule: '(has(self.manifests) ? 1 : 0) + (has(self.chart) ? 1 : 0) + (has(self.preset)
                ? 1 : 0) == 1'
          status:
            default:
              observedGeneration: -1
            description: Status says how it stands in the clusters.
            properties:
              clusters:
                description: |-
                  Clusters lists at most 50 of those that it picks or is leaving, failures first.
                  Each Cluster's own status lists all its add-ons.
                items:
                  description: AddonCluster is how an Addon stands in one cluster.
                  properties:
                    message:
                      description: Message gives the cause.
                      type: string
                    name:
                      description: Name is the Cluster's.
                      type: string
                    state:
                      description: |-
                        State is Pending, Installing, Ready or Removing, or a failure: FetchFailed,
                        RenderFailed, ApplyFailed, Unhealthy, RemoveFailed, Unreachable or ReadOnly.
                      type: string
                  required:
                  - name
                  - state
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: |-
                  Conditions are Ready, which is true when every cluster is as the spec says;
                  Reconciling, while it is being installed in or removed from one; and Stalled, while
                  it has failed in one.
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
              readyClusters:
                description: ReadyClusters counts those in which it is installed and
                  healthy.
                format: int32
                type: integer
              selectedClusters:
                description: SelectedClusters counts the Clusters that it picks.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
