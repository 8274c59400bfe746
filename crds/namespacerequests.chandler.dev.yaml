apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: namespacerequests.chandler.dev
spec:
  group: chandler.dev
  names:
    categories:
    - chandler
    kind: NamespaceRequest
    plural: namespacerequests
    shortNames:
    - nsr
    singular: namespacerequest
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.class
      name: Class
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.clusters
      name: Clusters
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
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .status.syncProblem.message
      name: Sync-Problem
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A NamespaceRequest asks for the namespace of its own name, as a NamespaceClass
          offers it. The name must start with that of the request's own namespace and a '-'.
        properties:
          spec:
            description: What the team asks for. Nothing in it is evaluated, and it may take 8 KiB.
            properties:
              class:
                description: |-
                  The NamespaceClass. It says what the namespace holds, and which members it may be on. It can later be changed
                  only to a class with the same Platform and placement.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: "must be a DNS label: use at most 63 lower-case letters, digits and '-', with no '-' at either end"
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
              clusterNames:
                description: |-
                  Members by name, in any letter case. The placement is the union of this and clusterSelector. An empty list alone
                  means none. With both omitted it is every member, or where a class has a placement, the class's. For
                  writerPlacement it is then every placed member. An edit cannot take both out: write clusterSelector: {} for
                  every member. If a client-side apply leaves either field null, the owner is held with InvalidSpec. A request
                  chooses only among its class's members.
                items:
                  maxLength: 63
                  pattern: ^[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                  type: string
                maxItems: 2000
                nullable: true
                type: array
              clusterSelector:
                description: |-
                  Members by the labels that the Platform gives them. If the selector matches no member, what it would withdraw
                  waits for approval.
                nullable: true
                properties:
                  matchExpressions:
                    description: Further requirements on labels.
                    items:
                      description: One requirement on one label.
                      properties:
                        key:
                          description: The label's key.
                          maxLength: 317
                          minLength: 1
                          type: string
                        operator:
                          description: How the label is compared.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: The values for In and NotIn.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 2000
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: values must be given for In and NotIn, and left out for Exists and DoesNotExist
                        rule: >-
                          (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) >
                          0)
                    maxItems: 64
                    type: array
                  matchLabels:
                    additionalProperties:
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: Labels that must have exactly these values.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: >-
                        each key must be a name of at most 63 letters, digits, '-', '_' and '.', after
                        an optional prefix/
                      rule: >-
                        self.all(key,
                        key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                type: object
                x-kubernetes-map-type: atomic
              review:
                description: |-
                  Makes this a question, which is answered in status.review and never granted. chandler validate and chandler
                  classes write it, and delete the object again.
                nullable: true
                properties:
                  batch:
                    description: >-
                      Reviews that have the same batch compete for the last places of a class, as
                      their requests would.
                    maxLength: 63
                    nullable: true
                    type: string
                  name:
                    description: >-
                      The name of the request that is tried. Without it, the answer lists the classes
                      that the team may ask for.
                    maxLength: 63
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a DNS label: use at most 63 lower-case letters, digits and '-', with no '-' at either end"
                      rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                type: object
              secrets:
                description: |-
                  Secrets of the request's own namespace to copy into the new namespace on each member. They need no annotation,
                  and are delivered Direct. Whoever writes the request must be allowed to get each, and may list 24 at most if
                  allowed only by name. A request that was written while the admission policy was not installed is granted no new
                  entry until it is edited. A ServiceAccount token or a bootstrap token is never copied. An entry cannot have the
                  name of one of the class's. Here ${{ }} is text.
                items:
                  description: One Secret to copy. Any string may hold ${{ CEL }}.
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: Annotations for the copy.
                      maxProperties: 64
                      nullable: true
                      type: object
                    delivery:
                      description: |-
                        Who writes this copy. Defaults to the member's secretDelivery. ExternalSecrets on a Direct member brings the
                        store along. A request's copies are always Direct. Chandler repairs a Direct copy, and removes keys that its
                        source Secret does not have. When the delivery changes, the copy stays in place.
                      enum:
                      - ExternalSecrets
                      - Direct
                      - null
                      nullable: true
                      type: string
                    from:
                      description: |-
                        The source Secret on the provisioner. Defaults to the Secret of the copy's name and namespace, or for a request
                        to that name in the request's own namespace. While the source Secret is missing or lacks a key, a copy that
                        exists stays as it is.
                      nullable: true
                      properties:
                        cluster:
                          description: |-
                            The member that has the source Secret, if the provisioner does not. That Secret must list the copy's namespace in
                            chandler.dev/share-with, even if it is its own, and may have 256 KiB in 256 keys. Its last value is kept while the
                            member is away. It is always delivered Direct. A request cannot set this.
                          maxLength: 1024
                          minLength: 1
                          nullable: true
                          type: string
                        name:
                          description: The source Secret's name. Defaults to the copy's.
                          maxLength: 1024
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                          type: string
                        namespace:
                          description: |-
                            The source Secret's namespace. A Secret in another namespace must list the copy's namespace in its annotation
                            chandler.dev/share-with, with commas and perhaps a * for any text. It is always delivered Direct, so that no
                            member gains a right in its namespace. A request may name only its own namespace.
                          maxLength: 1024
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                          type: string
                      type: object
                    generate:
                      description: |-
                        Have the operator make the source Secret, in the entry's own namespace. With a from.name that differs by member,
                        each member has values of its own. Someone else's Secret of that name stays as it is, and is a Conflict until you
                        adopt it. A source Secret that was made once and is missing is not made again until you run chandler rotate. A
                        request cannot set this.
                      nullable: true
                      properties:
                        every:
                          description: |-
                            How long a value is used before the next is made; at least 1s. The value before stays in <key>.previous. A
                            rotation waits until every member has the current value. Without this, only chandler rotate makes a new one.
                          maxLength: 32
                          minLength: 2
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a length of time in h, m and s, such as 12h, 90s or 1h30m
                            rule: >-
                              self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                        keys:
                          description: |-
                            The keys to make. A key that you add is made at once. Any other edit counts from the next rotation, and a key
                            that you remove keeps its value.
                          items:
                            description: One key to make, from the operating system's random generator.
                            properties:
                              alphabet:
                                description: >-
                                  The characters that a password is drawn from, each written out. Defaults to
                                  ASCII letters and digits.
                                maxLength: 256
                                minLength: 2
                                nullable: true
                                type: string
                              format:
                                default: Password
                                description: >-
                                  Password for characters of the alphabet, Bytes for random bytes, and Hex or
                                  Base64 for random bytes as text.
                                enum:
                                - Password
                                - Bytes
                                - Hex
                                - Base64
                                type: string
                              length:
                                default: 32
                                description: >-
                                  How many characters a password has, or how many random bytes the other formats
                                  hold.
                                format: uint16
                                maximum: 4096.0
                                minimum: 4.0
                                type: integer
                              name:
                                description: The key in the source Secret.
                                maxLength: 1024
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          maxItems: 32
                          minItems: 1
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                      required:
                      - keys
                      type: object
                    keys:
                      description: |-
                        The keys to copy. Defaults to every key, under its own name. A Role cannot be limited to some keys, so with keys
                        the entry grants nothing and is delivered Direct, unless secretStore.access is stated as Namespace.
                      items:
                        description: One key to copy.
                        properties:
                          as:
                            description: The key in the copy. Defaults to name. No two entries may write the same key.
                            maxLength: 1024
                            minLength: 1
                            nullable: true
                            type: string
                          name:
                            description: The key in the source Secret.
                            maxLength: 1024
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      maxItems: 256
                      minItems: 1
                      type: array
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels for the copy.
                      maxProperties: 64
                      nullable: true
                      type: object
                    name:
                      description: |-
                        The name of the copy on each member. If someone else's Secret has that name, the copy is a Conflict until you
                        adopt that Secret, which drops its other keys.
                      maxLength: 1024
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                      type: string
                    restart:
                      description: |-
                        Workloads of the copy's namespace to restart once the copy has new content, also after a change that was made
                        while the operator was down. Their Pod template gets a new chandler.dev/secrets-checksum, which says nothing of
                        the value. The first delivery, a repair and a write that changes no copied key restart nothing. Chandler needs
                        get and patch on the workloads.
                      items:
                        description: A workload in the copy's namespace.
                        properties:
                          kind:
                            description: The workload's kind.
                            enum:
                            - Deployment
                            - StatefulSet
                            - DaemonSet
                            type: string
                          name:
                            description: The workload's name.
                            maxLength: 1024
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      maxItems: 32
                      type: array
                    staged:
                      description: |-
                        Have each new value of the source Secret go through the stages of the owner's rollout, or else of the entry's
                        class's, or else of the Platform's. A stage passes once the workloads of restart are healthy and have soaked.
                        The other members keep the earlier value, and chandler rollout undo brings it back. The first delivery is not
                        staged. The copy is delivered Direct, so the entry grants nothing.
                      type: boolean
                    type:
                      description: |-
                        The copy's type, such as kubernetes.io/tls. Defaults to the source Secret's, or with keys to Opaque. A copy of a
                        ServiceAccount token or a bootstrap token is always Opaque, so that it never becomes a credential of the member.
                        A copy of another type is deleted and made again, through ESO only once the store is valid.
                      maxLength: 1024
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              values:
                description: Values that the class declares, in place of their defaults.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - class
            type: object
            x-kubernetes-validations:
            - message: "this takes out clusterNames and clusterSelector, which would select every cluster: write `clusterSelector: {}` if you mean that, or `clusterNames: []` for none"
              rule: >-
                (has(self.clusterNames) || has(self.clusterSelector)) ||
                !(has(oldSelf.clusterNames) || has(oldSelf.clusterSelector))
            - message: "this empties clusterSelector, which would select every cluster: write `clusterSelector: {}` if you mean that, or `clusterNames: []` for none"
              rule: "!(has(self.clusterSelector) && has(oldSelf.clusterSelector) && (has(self.clusterSelector.matchLabels) || has(self.clusterSelector.matchExpressions)) && ((has(oldSelf.clusterSelector.matchLabels) && size(oldSelf.clusterSelector.matchLabels) > 0) || (has(oldSelf.clusterSelector.matchExpressions) && size(oldSelf.clusterSelector.matchExpressions) > 0))) || ((has(self.clusterSelector.matchLabels) && size(self.clusterSelector.matchLabels) > 0) || (has(self.clusterSelector.matchExpressions) && size(self.clusterSelector.matchExpressions) > 0))"
          status:
            default:
              observedGeneration: -1
            description: What became of the request.
            nullable: true
            properties:
              authorizedGeneration:
                description: >-
                  The last generation whose author is known to have been allowed to read the
                  Secrets that it names.
                format: int64
                nullable: true
                type: integer
              clusterNames:
                description: The clusters that the namespace is placed on; at most 100 are named.
                items:
                  type: string
                type: array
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
              moreProblems:
                description: There are more problems than are listed.
                type: boolean
              observedGeneration:
                default: 0
                description: The generation that this status describes.
                format: int64
                type: integer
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
              readyClusters:
                default: 0
                description: >-
                  How many clusters have everything that this generation asks for. For a
                  Platform, how many are reached.
                format: uint32
                minimum: 0.0
                type: integer
              review:
                description: The answer to spec.review.
                nullable: true
                properties:
                  classes:
                    description: For a review without a name, the classes that the team may ask for.
                    items:
                      description: What a team may know of a class that selects it.
                      properties:
                        clusterNames:
                          description: The clusters that a namespace may be on; at most 100 are named.
                          items:
                            type: string
                          type: array
                        clustersUnknown:
                          description: Another installation serves the class, so its clusters are not named.
                          type: boolean
                        deletionPolicy:
                          description: What becomes of a namespace when its request is deleted.
                          enum:
                          - Retain
                          - Delete
                          type: string
                        maxPerNamespace:
                          description: How many namespaces of the class the team may have.
                          format: uint32
                          minimum: 0.0
                          type: integer
                        name:
                          description: The class's name.
                          type: string
                        rules:
                          description: The messages of the class's validations.
                          items:
                            type: string
                          type: array
                        secrets:
                          description: The Secrets that the class copies into each namespace.
                          items:
                            type: string
                          type: array
                        used:
                          description: How many it has.
                          format: uint32
                          minimum: 0.0
                          type: integer
                        values:
                          description: >-
                            The values that a request may set, with their defaults. Absent if they are too
                            large to be listed.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - deletionPolicy
                      - maxPerNamespace
                      - name
                      - used
                      type: object
                    type: array
                  clusterNames:
                    description: The clusters that the namespace would be on; at most 100 are named.
                    items:
                      type: string
                    type: array
                  field:
                    description: The field that is to be corrected, if one is.
                    nullable: true
                    type: string
                  granted:
                    default: false
                    description: Whether the request would be granted.
                    type: boolean
                  message:
                    description: Why the request would be refused, or would not reach a cluster that it names.
                    nullable: true
                    type: string
                type: object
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
            type: object
        required:
        - spec
        title: NamespaceRequest
        type: object
        x-kubernetes-validations:
        - message: "metadata.name must be a DNS label: use at most 63 lower-case letters, digits and '-', with no '-' at either end"
          rule: >-
            size(self.metadata.name) <= 63 &&
            self.metadata.name.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
        - message: "metadata.name of a review has no '-': remove spec.review to make this a request"
          rule: "!has(self.spec.review) || !self.metadata.name.contains('-')"
    served: true
    storage: true
    subresources:
      status: {}
