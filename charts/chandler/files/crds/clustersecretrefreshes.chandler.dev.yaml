apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustersecretrefreshes.chandler.dev
spec:
  group: chandler.dev
  names:
    categories:
    - chandler
    kind: ClusterSecretRefresh
    plural: clustersecretrefreshes
    shortNames:
    - csrf
    singular: clustersecretrefresh
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.platform
      name: Platform
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.clusters
      name: Clusters
      type: string
    - jsonPath: .status.tokens
      name: Tokens
      type: integer
    - jsonPath: .status.nextRenewal
      name: Next-Renewal
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.earliestExpiry
      name: Expiry
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A ClusterSecretRefresh mints tokens for ServiceAccounts of the provisioner and
          keeps each in a Secret on every cluster that has the account's namespace.
        properties:
          spec:
            description: Which accounts get tokens, where those go, and how long they last.
            properties:
              audiences:
                description: |-
                  Who the tokens are for. Defaults to the provisioner's API. A service that checks only a token's signature
                  accepts a revoked token until it expires.
                items:
                  maxLength: 1024
                  minLength: 1
                  type: string
                maxItems: 16
                type: array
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
              platform:
                description: The Platform that this belongs to. It cannot be changed.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: "must be a DNS label: use at most 63 lower-case letters, digits and '-', with no '-' at either end"
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                - message: "platform is immutable: delete this object and create it under the other Platform"
                  rule: self == oldSelf
              refreshInterval:
                default: 8h
                description: |-
                  How often a token is renewed; at least 10s. It is renewed sooner once two thirds of its life are over, and up to
                  a tenth early to spread the load. It is replaced at once if its Secret is deleted or altered, or its account is
                  recreated.
                maxLength: 32
                minLength: 2
                type: string
                x-kubernetes-validations:
                - message: must be a length of time in h, m and s, such as 12h, 90s or 1h30m
                  rule: >-
                    self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                - message: must be at least 10s
                  rule: duration(self) >= duration('10s')
              serviceAccountSelector:
                description: |-
                  The ServiceAccounts, in any namespace that is not guarded. An account's label chandler.dev/cluster pins it to
                  one member, and its annotation chandler.dev/secret-name renames the Secret. If two refreshes would write one
                  Secret, the first keeps it. Each token is bound to an empty Secret chandler-token-<cluster>-<id> beside its
                  account. Chandler deletes that Secret to end the token when the member leaves or is taken off, or the account is
                  no longer selected. You can delete it to end a leaked token.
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
                x-kubernetes-validations:
                - message: "must not be empty, which would select every account: add matchLabels or matchExpressions"
                  rule: >-
                    (has(self.matchLabels) && size(self.matchLabels) > 0) ||
                    (has(self.matchExpressions) && size(self.matchExpressions) > 0)
              suspend:
                default: false
                description: |-
                  Stop minting, renewing and pruning these tokens. A member that is taken off still loses its own. On the
                  Platform's own refresh, whose other fields follow the Platform, this stops all renewals for the stores.
                type: boolean
              tokenTTL:
                default: 12h
                description: |-
                  How long a token lasts, from 10m to 8760h. The API server may grant less. The Secret's annotation
                  chandler.dev/expires-at has the expiry.
                maxLength: 32
                minLength: 2
                type: string
                x-kubernetes-validations:
                - message: must be a length of time in h, m and s, such as 12h, 90s or 1h30m
                  rule: >-
                    self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                - message: must be from 10m, the shortest token that Kubernetes issues, to 8760h
                  rule: duration(self) >= duration('10m') && duration(self) <= duration('8760h')
            required:
            - platform
            - serviceAccountSelector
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
            description: What the operator last saw of the tokens.
            nullable: true
            properties:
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
              earliestExpiry:
                description: When the first of them expires.
                format: date-time
                nullable: true
                type: string
              moreProblems:
                description: There are more problems than are listed.
                type: boolean
              nextRenewal:
                description: When the next one is renewed.
                format: date-time
                nullable: true
                type: string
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
              tokens:
                default: 0
                description: How many tokens are on clusters.
                format: uint32
                minimum: 0.0
                type: integer
              totalClusters:
                default: 0
                description: How many clusters this is for.
                format: uint32
                minimum: 0.0
                type: integer
            type: object
        required:
        - spec
        title: ClusterSecretRefresh
        type: object
    served: true
    storage: true
    subresources:
      status: {}
