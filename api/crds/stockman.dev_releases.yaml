---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: releases.stockman.dev
spec:
  group: stockman.dev
  names:
    categories:
    - stockman
    kind: Release
    listKind: ReleaseList
    plural: releases
    shortNames:
    - smr
    singular: release
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.source
      name: Source
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          Release is one Kubernetes version's programs, which the server holds by
          digest and hands to machines. Its name is the version, such as v1.37.2.
          Changing or deleting it does not touch the clusters that were made from it.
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
            description: Spec lists the programs.
            properties:
              programs:
                description: |-
                  Programs are the release's own. Any that it lacks, other than Kubernetes'
                  five, come from the built-in release.
                items:
                  description: Program is one executable for one architecture.
                  properties:
                    arch:
                      description: Arch is the processor architecture, as Go names
                        it.
                      enum:
                      - amd64
                      - arm64
                      type: string
                    digest:
                      description: Digest identifies the executable.
                      pattern: ^sha256:[0-9a-f]{64}$
                      type: string
                    name:
                      description: Name is what the program is called by, such as
                        kube-apiserver.
                      maxLength: 64
                      pattern: ^[a-z][-a-z0-9]*$
                      type: string
                  required:
                  - arch
                  - digest
                  - name
                  type: object
                maxItems: 100
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                - arch
                x-kubernetes-list-type: map
              source:
                description: Source is where the programs came from.
                enum:
                - BuiltIn
                - Folder
                type: string
            required:
            - programs
            - source
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
