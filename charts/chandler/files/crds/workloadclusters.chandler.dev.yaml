apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadclusters.chandler.dev
spec:
  group: chandler.dev
  names:
    categories:
    - chandler
    kind: WorkloadCluster
    plural: workloadclusters
    shortNames:
    - wlc
    singular: workloadcluster
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.reachable
      name: Reachable
      type: boolean
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.primary
      name: Primary
      type: boolean
    - jsonPath: .status.namespaces
      name: Namespaces
      type: integer
    - jsonPath: .status.earliestTokenExpiry
      name: Token-Expiry
      type: string
    - jsonPath: .status.conditions[?(@.type=="SecretsSynced")].status
      name: Synced
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.credentialExpiry
      name: Credential-Expiry
      priority: 1
      type: string
    - jsonPath: .status.index
      name: Index
      priority: 1
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .status.syncProblem.message
      name: Sync-Problem
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A WorkloadCluster reports on one member of a Platform. The operator writes it,
          named <platform>.<cluster>.
        properties:
          spec:
            description: Which member this is. The operator writes it; change the Platform instead.
            properties:
              cluster:
                description: The cluster's name in that Platform.
                type: string
              platform:
                description: The Platform that lists the cluster.
                type: string
            required:
            - cluster
            - platform
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the operator last saw of the cluster.
            nullable: true
            properties:
              apis:
                description: |-
                  While a chart is placed on it, the APIs that it serves. Each API version is followed by its kinds, such as
                  apps/v1,DaemonSet,Deployment.
                nullable: true
                type: string
              clusterStates:
                description: |-
                  For a ManagedNamespace, service, class or refresh: the indexes of the clusters on which it is not ready or
                  not synced, however many they are. Absent if there is none, and on the other kinds.
                nullable: true
                properties:
                  failing:
                    description: Where something is wrong, or a rollout has failed, such as 1-3,7.
                    type: string
                  pending:
                    description: Where it is on its way.
                    type: string
                  undone:
                    description: >-
                      Where an undo or a rollback has withdrawn the spec's revision, and an earlier
                      one is healthy.
                    type: string
                  unsynced:
                    description: Where it is ready, but a store, a copy or a Certificate does not work.
                    type: string
                type: object
              clusters:
                default: ""
                description: Both counts as ready/total, for kubectl get.
                type: string
              conditions:
                description: |-
                  Ready, Reconciling and Stalled follow kstatus. SecretsSynced is True while every store
                  and Certificate works, and every copy is of its source's current version. A refresh and a class do not have it.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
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
              credentialExpiry:
                description: When the token or client certificate of its kubeconfig expires, if that says.
                format: date-time
                nullable: true
                type: string
              discovered:
                description: For a discovered member, the object that it was found in.
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: >-
                      Those of its annotations that expressions read, but for any whose name suggests
                      a credential.
                    type: object
                  kubeconfig:
                    description: The Secret that holds its kubeconfig.
                    properties:
                      name:
                        description: The Secret's name.
                        type: string
                      namespace:
                        description: The Secret's namespace.
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: The object's labels.
                    type: object
                  object:
                    description: The object's name.
                    type: string
                  origin:
                    description: The kind of search that found it, as spec.discovery of the Platform calls it.
                    type: string
                required:
                - kubeconfig
                - object
                - origin
                type: object
              earliestTokenExpiry:
                description: When the first of its tokens expires.
                format: date-time
                nullable: true
                type: string
              endpoint:
                description: Where its kubeconfig points.
                nullable: true
                properties:
                  key:
                    description: The key of the Secret that holds the kubeconfig.
                    type: string
                  url:
                    description: The address of its API server, which expressions read as cluster.apiServer.
                    type: string
                required:
                - key
                - url
                type: object
              identity:
                description: The UID of its kube-system namespace, by which Chandler knows it.
                nullable: true
                type: string
              index:
                description: Its number within the Platform.
                format: uint32
                minimum: 0.0
                nullable: true
                type: integer
              moreProblems:
                description: There are more problems than are listed.
                type: boolean
              namespaces:
                default: 0
                description: How many managed namespaces are placed on it.
                format: uint32
                minimum: 0.0
                type: integer
              observedGeneration:
                default: 0
                description: The generation that this status describes.
                format: int64
                type: integer
              primary:
                default: false
                description: Whether it is the primary.
                type: boolean
              problems:
                description: What is wrong; at most 20 entries.
                items:
                  description: One thing that is wrong.
                  properties:
                    cluster:
                      description: The cluster that it concerns, if it concerns one.
                      nullable: true
                      type: string
                    field:
                      description: >-
                        The field that it concerns, such as spec.secrets[0].from.name. The field is the
                        owner's, if an owner is given.
                      nullable: true
                      type: string
                    message:
                      description: >-
                        The subject, the cause and the next step, for a person. A program should read
                        the other fields.
                      type: string
                    object:
                      description: The object that it concerns, if it concerns one.
                      nullable: true
                      properties:
                        group:
                          description: The object's API group. Absent for the core group.
                          type: string
                        kind:
                          description: The object's kind.
                          type: string
                        name:
                          description: The object's name.
                          type: string
                        namespace:
                          description: The object's namespace. Absent for a cluster-scoped object.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    owner:
                      description: "The Chandler object to correct, if it is not this one: a namespace's class, or a namespace that uses this class."
                      nullable: true
                      properties:
                        kind:
                          description: The owner's kind, such as NamespaceClass.
                          type: string
                        name:
                          description: The owner's name.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    reason:
                      description: The kind of problem, as in a condition.
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                type: array
              reachable:
                default: false
                description: Whether its API answers to the stored kubeconfig.
                type: boolean
              readyClusters:
                default: 0
                description: >-
                  How many clusters have everything that this generation asks for. For a
                  Platform, how many are reached.
                format: uint32
                minimum: 0.0
                type: integer
              syncProblem:
                description: >-
                  Why SecretsSynced is False, in the form of an entry of problems. Absent
                  otherwise.
                nullable: true
                properties:
                  cluster:
                    description: The cluster that it concerns, if it concerns one.
                    nullable: true
                    type: string
                  field:
                    description: >-
                      The field that it concerns, such as spec.secrets[0].from.name. The field is the
                      owner's, if an owner is given.
                    nullable: true
                    type: string
                  message:
                    description: >-
                      The subject, the cause and the next step, for a person. A program should read
                      the other fields.
                    type: string
                  object:
                    description: The object that it concerns, if it concerns one.
                    nullable: true
                    properties:
                      group:
                        description: The object's API group. Absent for the core group.
                        type: string
                      kind:
                        description: The object's kind.
                        type: string
                      name:
                        description: The object's name.
                        type: string
                      namespace:
                        description: The object's namespace. Absent for a cluster-scoped object.
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                  owner:
                    description: "The Chandler object to correct, if it is not this one: a namespace's class, or a namespace that uses this class."
                    nullable: true
                    properties:
                      kind:
                        description: The owner's kind, such as NamespaceClass.
                        type: string
                      name:
                        description: The owner's name.
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                  reason:
                    description: The kind of problem, as in a condition.
                    type: string
                required:
                - message
                - reason
                type: object
              totalClusters:
                default: 0
                description: How many clusters this is for.
                format: uint32
                minimum: 0.0
                type: integer
              tunnel:
                description: Whether it is behind a tunnel, so that only the operator can reach it.
                type: boolean
              version:
                description: Its Kubernetes version.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: WorkloadCluster
        type: object
    served: true
    storage: true
    subresources:
      status: {}
