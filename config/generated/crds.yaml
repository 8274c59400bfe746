# Generated from charts/chandler by 'make generate'. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: chandler
    app.kubernetes.io/name: chandler
    app.kubernetes.io/version: 0.2.0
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
        description: A ClusterSecretRefresh mints tokens for ServiceAccounts of the
          provisioner and keeps each in a Secret on every cluster that has the account's
          namespace.
        properties:
          spec:
            description: Which accounts get tokens, where those go, and how long they
              last.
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
                      - message: values must be given for In and NotIn, and left out
                          for Exists and DoesNotExist
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && size(self.values) > 0)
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
                    - message: each key must be a name of at most 63 letters, digits,
                        '-', '_' and '.', after an optional prefix/
                      rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                type: object
                x-kubernetes-map-type: atomic
              platform:
                description: The Platform that this belongs to. It cannot be changed.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: 'must be a DNS label: use at most 63 lower-case letters,
                    digits and ''-'', with no ''-'' at either end'
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                - message: 'platform is immutable: delete this object and create it
                    under the other Platform'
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
                - message: must be a length of time in h, m and s, such as 12h, 90s
                    or 1h30m
                  rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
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
                      - message: values must be given for In and NotIn, and left out
                          for Exists and DoesNotExist
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && size(self.values) > 0)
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
                    - message: each key must be a name of at most 63 letters, digits,
                        '-', '_' and '.', after an optional prefix/
                      rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: 'must not be empty, which would select every account: add
                    matchLabels or matchExpressions'
                  rule: (has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions)
                    && size(self.matchExpressions) > 0)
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
                - message: must be a length of time in h, m and s, such as 12h, 90s
                    or 1h30m
                  rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                - message: must be from 10m, the shortest token that Kubernetes issues,
                    to 8760h
                  rule: duration(self) >= duration('10m') && duration(self) <= duration('8760h')
            required:
            - platform
            - serviceAccountSelector
            type: object
            x-kubernetes-validations:
            - message: 'this takes out clusterNames and clusterSelector, which would
                select every cluster: write `clusterSelector: {}` if you mean that,
                or `clusterNames: []` for none'
              rule: (has(self.clusterNames) || has(self.clusterSelector)) || !(has(oldSelf.clusterNames)
                || has(oldSelf.clusterSelector))
            - message: 'this empties clusterSelector, which would select every cluster:
                write `clusterSelector: {}` if you mean that, or `clusterNames: []`
                for none'
              rule: '!(has(self.clusterSelector) && has(oldSelf.clusterSelector) &&
                (has(self.clusterSelector.matchLabels) || has(self.clusterSelector.matchExpressions))
                && ((has(oldSelf.clusterSelector.matchLabels) && size(oldSelf.clusterSelector.matchLabels)
                > 0) || (has(oldSelf.clusterSelector.matchExpressions) && size(oldSelf.clusterSelector.matchExpressions)
                > 0))) || ((has(self.clusterSelector.matchLabels) && size(self.clusterSelector.matchLabels)
                > 0) || (has(self.clusterSelector.matchExpressions) && size(self.clusterSelector.matchExpressions)
                > 0))'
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
                    description: Where something is wrong, or a rollout has failed,
                      such as 1-3,7.
                    type: string
                  pending:
                    description: Where it is on its way.
                    type: string
                  undone:
                    description: Where an undo or a rollback has withdrawn the spec's
                      revision, and an earlier one is healthy.
                    type: string
                  unsynced:
                    description: Where it is ready, but a store, a copy or a Certificate
                      does not work.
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
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                      description: The field that it concerns, such as spec.secrets[0].from.name.
                        The field is the owner's, if an owner is given.
                      nullable: true
                      type: string
                    message:
                      description: The subject, the cause and the next step, for a
                        person. A program should read the other fields.
                      type: string
                    object:
                      description: The object that it concerns, if it concerns one.
                      nullable: true
                      properties:
                        group:
                          description: The object's API group. Absent for the core
                            group.
                          type: string
                        kind:
                          description: The object's kind.
                          type: string
                        name:
                          description: The object's name.
                          type: string
                        namespace:
                          description: The object's namespace. Absent for a cluster-scoped
                            object.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    owner:
                      description: 'The Chandler object to correct, if it is not this
                        one: a namespace''s class, or a namespace that uses this class.'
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
                description: How many clusters have everything that this generation
                  asks for. For a Platform, how many are reached.
                format: uint32
                minimum: 0
                type: integer
              syncProblem:
                description: Why SecretsSynced is False, in the form of an entry of
                  problems. Absent otherwise.
                nullable: true
                properties:
                  cluster:
                    description: The cluster that it concerns, if it concerns one.
                    nullable: true
                    type: string
                  field:
                    description: The field that it concerns, such as spec.secrets[0].from.name.
                      The field is the owner's, if an owner is given.
                    nullable: true
                    type: string
                  message:
                    description: The subject, the cause and the next step, for a person.
                      A program should read the other fields.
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
                        description: The object's namespace. Absent for a cluster-scoped
                          object.
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                  owner:
                    description: 'The Chandler object to correct, if it is not this
                      one: a namespace''s class, or a namespace that uses this class.'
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
                minimum: 0
                type: integer
              totalClusters:
                default: 0
                description: How many clusters this is for.
                format: uint32
                minimum: 0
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: chandler
    app.kubernetes.io/name: chandler
    app.kubernetes.io/version: 0.2.0
  name: managednamespaces.chandler.dev
spec:
  group: chandler.dev
  names:
    categories:
    - chandler
    kind: ManagedNamespace
    plural: managednamespaces
    shortNames:
    - mns
    singular: managednamespace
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
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A ManagedNamespace puts the namespace of its own name on the
          provisioner and on workload clusters, each with a SecretStore that reads
          that namespace's Secrets from the provisioner.
        properties:
          spec:
            description: Where the namespace goes, and what it holds.
            properties:
              annotations:
                additionalProperties:
                  type: string
                description: Annotations for the Namespace, by the same rules as labels.
                maxProperties: 64
                nullable: true
                type: object
                x-kubernetes-validations:
                - message: each key must be a name of at most 63 letters, digits,
                    '-', '_' and '.', after an optional prefix/
                  rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
              classes:
                description: |-
                  NamespaceClasses whose contents this namespace gets too. A ManagedNamespace with no placement takes that of the
                  first class that has one. If an edit drops that class, or puts a wider class in its place, the namespace is held
                  with InvalidSpec until it states a placement. A service's namespaces always go where the service does.
                items:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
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
                      - message: values must be given for In and NotIn, and left out
                          for Exists and DoesNotExist
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && size(self.values) > 0)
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
                    - message: each key must be a name of at most 63 letters, digits,
                        '-', '_' and '.', after an optional prefix/
                      rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                type: object
                x-kubernetes-map-type: atomic
              deletionPolicy:
                default: Retain
                description: |-
                  What happens to the Namespace on a member where it is no longer declared. Retain leaves it, with its
                  NetworkPolicies, quotas and LimitRanges but without its bindings. Delete removes it with all that it holds,
                  volumes included, if Chandler created it, no other owner has something in it, and all that declare it say
                  Delete, also a service that is switched off. Once an owner with Retain has let go, the Namespace stays for good.
                  It is never deleted on the provisioner.
                enum:
                - Retain
                - Delete
                type: string
              labels:
                additionalProperties:
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  type: string
                description: |-
                  Labels for the Namespace. The provisioner's Namespace gets them only if Chandler created it and it is not
                  guarded. Other people's keys are left alone.
                maxProperties: 64
                nullable: true
                type: object
                x-kubernetes-validations:
                - message: each key must be a name of at most 63 letters, digits,
                    '-', '_' and '.', after an optional prefix/
                  rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
              platform:
                description: The Platform that this belongs to. It cannot be changed.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: 'must be a DNS label: use at most 63 lower-case letters,
                    digits and ''-'', with no ''-'' at either end'
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                - message: 'platform is immutable: delete this object and create it
                    under the other Platform'
                  rule: self == oldSelf
              requestedBy:
                description: |-
                  The namespace of the NamespaceRequest that this was made for. The operator sets it, and deletes this object with
                  that request, or if this object is suspended once it is resumed. You may set suspend, labels, annotations,
                  resources, secretStore and rollout on such an object. Its other fields follow the request.
                maxLength: 63
                nullable: true
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: requestedBy is immutable
                  rule: self == oldSelf
              resources:
                description: Further objects, such as quotas, policies and bindings.
                  Their namespace defaults to this one.
                items:
                  description: One object to keep in place.
                  properties:
                    manifest:
                      description: |-
                        The object. Any string may hold ${{ CEL }}, which is evaluated for each member. A namespaced kind needs
                        metadata.namespace, except in the resources of a namespace. A List stands for its items. The object waits for
                        its Namespace and its CRD. chandler.dev/force never recreates a Namespace, a CRD or a volume, nor anything for a
                        manifest that is invalid.
                      properties:
                        apiVersion:
                          description: The object's API group and version.
                          type: string
                        kind:
                          description: The object's kind.
                          type: string
                      required:
                      - apiVersion
                      - kind
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    target:
                      default: Workload
                      description: |-
                        Where the object goes: on each member, or on the provisioner once for each different result. In a guarded
                        namespace of the provisioner, a Role, a RoleBinding or a ServiceAccount token Secret stalls its owner, and a
                        manifest of the Namespace adds no labels or annotations.
                      enum:
                      - Workload
                      - Provisioner
                      type: string
                    when:
                      description: A CEL condition. The object is left out on the
                        members where it is false.
                      maxLength: 4096
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - manifest
                  type: object
                maxItems: 500
                type: array
              rollout:
                description: |-
                  The stages in which a new value of a staged secret reaches the members. Defaults to that of the secret's class,
                  or else the Platform's; {} means at once. An edit of this spec itself is not staged.
                nullable: true
                properties:
                  onFailure:
                    default: Halt
                    description: |-
                      Halt updates no more members, and goes on if the failed member recovers. Rollback returns the updated members to
                      the last complete revision as an undo does, and does not try again by itself. With no complete revision,
                      Rollback halts.
                    enum:
                    - Halt
                    - Rollback
                    type: string
                  stages:
                    description: |-
                      A member is in the first stage that selects it, and the rest form a last stage. With no stages, a change goes to
                      all members at once. An edit counts at once, so removing the stages releases the revision to all. While the
                      rollout is invalid, no further member is updated. An unreachable or suspended member is skipped and caught up
                      later, but a member that stops answering just after it got the revision is first waited for, until timeout. A
                      stage whose members are all skipped does not pass.
                    items:
                      description: Clusters that get a change together.
                      properties:
                        approval:
                          default: false
                          description: Wait for chandler rollout promote before this
                            stage begins.
                          type: boolean
                        clusterSelector:
                          description: |-
                            The stage's members, by their labels. Omit it for every member that is left. If it matches no member of the
                            Platform, the stage waits for a promotion, since that is probably a typo. If it matches only members where the
                            object is not placed, the stage is passed over with the remark StageEmpty.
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
                                - message: values must be given for In and NotIn,
                                    and left out for Exists and DoesNotExist
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                    && size(self.values) > 0)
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
                              - message: each key must be a name of at most 63 letters,
                                  digits, '-', '_' and '.', after an optional prefix/
                                rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          type: object
                          x-kubernetes-map-type: atomic
                        maxConcurrent:
                          description: |-
                            How many members may have the change and not be healthy yet: a number, or a share of the stage such as 25%,
                            which is rounded down to at least one. Defaults to all.
                          nullable: true
                          x-kubernetes-int-or-string: true
                        name:
                          description: The stage's name.
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be a DNS label: use at most 63 lower-case
                              letters, digits and ''-'', with no ''-'' at either end'
                            rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                        soak:
                          description: How long the stage's members must stay healthy
                            before it passes.
                          maxLength: 32
                          minLength: 2
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a length of time in h, m and s, such
                              as 12h, 90s or 1h30m
                            rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                        window:
                          description: When the stage's members may be given a change.
                            Soaks, repairs and an undo go on outside the window.
                          nullable: true
                          properties:
                            days:
                              description: The days on which the window opens. Omit
                                it for every day.
                              items:
                                enum:
                                - Mon
                                - Tue
                                - Wed
                                - Thu
                                - Fri
                                - Sat
                                - Sun
                                type: string
                              maxItems: 7
                              nullable: true
                              type: array
                            from:
                              description: When the window opens, such as "09:00".
                              maxLength: 5
                              type: string
                            timeZone:
                              description: The zone of both times, such as Europe/Berlin,
                                with its summer time. Defaults to UTC.
                              maxLength: 64
                              nullable: true
                              type: string
                            to:
                              description: When the window closes, up to "24:00".
                                A time before from is on the next day.
                              maxLength: 5
                              type: string
                          required:
                          - from
                          - to
                          type: object
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-validations:
                    - message: each stage needs a name of its own
                      rule: self.all(a, self.exists_one(b, b.name == a.name))
                  timeout:
                    default: 600s
                    description: How long each member has to become healthy.
                    maxLength: 32
                    minLength: 2
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time in h, m and s, such as 12h,
                        90s or 1h30m
                      rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                type: object
                x-kubernetes-map-type: atomic
              secretStore:
                default:
                  enabled: true
                  writer: false
                description: |-
                  The SecretStores, and what their tokens may do. A store is v1 where the member's ESO serves that, and otherwise
                  v1beta1. A member without ESO gets all else, and gets its stores when ESO's CRDs appear.
                properties:
                  access:
                    description: |-
                      Namespace lets a member read every Secret of this namespace, through the Role chandler:eso-reader. Declared lets
                      it read only the source Secrets that secrets lists for it and that its ESO delivers, through a Role of its own.
                      If no owner states an access, a member gets Namespace only if all of these hold: a ManagedNamespace gives it a
                      store here; Chandler created the provisioner's Namespace; this is not the ingress namespace; no entry has keys,
                      or a source Secret that differs by member; and the provisioner, as a member, has no shared copy here that this
                      member is not to get. Access that is not stated never widens by itself: once access: Declared, enabled: false or
                      such an entry has limited a member, it stays limited until you state Namespace. A narrowing counts even while
                      the owner is invalid.
                    enum:
                    - Declared
                    - Namespace
                    - null
                    nullable: true
                    type: string
                  enabled:
                    default: true
                    description: |-
                      Give each member the SecretStore default, which reads from the provisioner. With false, no member gets an
                      account here, so the secrets must be delivered Direct, unless another owner gives the namespace a store.
                    type: boolean
                  writer:
                    default: false
                    description: |-
                      Also give members the SecretStore writer for PushSecrets, with an account eso-writer-<member>. A Direct member
                      gets none. With Declared access a writer can create any Secret, but read, change and delete only the declared
                      ones. When a Namespace is deleted, its writer is revoked first, so Chandler sets the deletionPolicy of the
                      writer's PushSecrets to None to let them go. What they pushed stays on the provisioner.
                    type: boolean
                  writerPlacement:
                    description: |-
                      Which of the placed members get the writer. Defaults to all of them. An edit cannot take this out while writer
                      is true.
                    nullable: true
                    properties:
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
                              - message: values must be given for In and NotIn, and
                                  left out for Exists and DoesNotExist
                                rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                  && size(self.values) > 0)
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
                            - message: each key must be a name of at most 63 letters,
                                digits, '-', '_' and '.', after an optional prefix/
                              rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                type: object
                x-kubernetes-validations:
                - message: 'writer needs enabled: true'
                  rule: self.enabled || !self.writer
                - message: 'writerPlacement needs writer: true'
                  rule: self.writer || !has(self.writerPlacement)
                - message: 'this takes out writerPlacement, which would let every
                    placed cluster write: write `writerPlacement: {clusterSelector:
                    {}}` if you mean that'
                  rule: '!self.writer || (has(self.writerPlacement) && (has(self.writerPlacement.clusterNames)
                    || has(self.writerPlacement.clusterSelector))) || !(has(oldSelf.writerPlacement)
                    && (has(oldSelf.writerPlacement.clusterNames) || has(oldSelf.writerPlacement.clusterSelector)))'
              secrets:
                description: |-
                  Secrets of the provisioner to copy into this namespace on each member. If you remove an entry, its copies stop
                  following the source Secret at once, and are deleted once the other entries are delivered. A member that is the
                  provisioner gets each copy Direct, except a copy that would replace its own source Secret.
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
                          - message: must be a length of time in h, m and s, such
                              as 12h, 90s or 1h30m
                            rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                        keys:
                          description: |-
                            The keys to make. A key that you add is made at once. Any other edit counts from the next rotation, and a key
                            that you remove keeps its value.
                          items:
                            description: One key to make, from the operating system's
                              random generator.
                            properties:
                              alphabet:
                                description: The characters that a password is drawn
                                  from, each written out. Defaults to ASCII letters
                                  and digits.
                                maxLength: 256
                                minLength: 2
                                nullable: true
                                type: string
                              format:
                                default: Password
                                description: Password for characters of the alphabet,
                                  Bytes for random bytes, and Hex or Base64 for random
                                  bytes as text.
                                enum:
                                - Password
                                - Bytes
                                - Hex
                                - Base64
                                type: string
                              length:
                                default: 32
                                description: How many characters a password has, or
                                  how many random bytes the other formats hold.
                                format: uint16
                                maximum: 4096
                                minimum: 4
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
                            description: The key in the copy. Defaults to name. No
                              two entries may write the same key.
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
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              suspend:
                default: false
                description: |-
                  Freeze what this puts on clusters: no apply, no prune. Tokens are still renewed, and copies that are not staged
                  still follow their source Secrets. Access can shrink, but not grow. A changed entry of secrets, a repair and a restart wait. An
                  account that someone deletes meanwhile comes back as it was, unless the operator was down.
                type: boolean
              values:
                description: Values that its classes declare, in place of their defaults.
                  Expressions read them as ns.values.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - platform
            type: object
            x-kubernetes-validations:
            - message: 'this takes out clusterNames and clusterSelector, which would
                select every cluster: write `clusterSelector: {}` if you mean that,
                or `clusterNames: []` for none'
              rule: has(self.requestedBy) || (has(self.clusterNames) || has(self.clusterSelector))
                || !(has(oldSelf.clusterNames) || has(oldSelf.clusterSelector))
            - message: 'this empties clusterSelector, which would select every cluster:
                write `clusterSelector: {}` if you mean that, or `clusterNames: []`
                for none'
              rule: '!(has(self.clusterSelector) && has(oldSelf.clusterSelector) &&
                (has(self.clusterSelector.matchLabels) || has(self.clusterSelector.matchExpressions))
                && ((has(oldSelf.clusterSelector.matchLabels) && size(oldSelf.clusterSelector.matchLabels)
                > 0) || (has(oldSelf.clusterSelector.matchExpressions) && size(oldSelf.clusterSelector.matchExpressions)
                > 0))) || ((has(self.clusterSelector.matchLabels) && size(self.clusterSelector.matchLabels)
                > 0) || (has(self.clusterSelector.matchExpressions) && size(self.clusterSelector.matchExpressions)
                > 0))'
          status:
            default:
              observedGeneration: -1
            description: What the operator last saw.
            nullable: true
            properties:
              clusterStates:
                description: |-
                  For a ManagedNamespace, service, class or refresh: the indexes of the clusters on which it is not ready or
                  not synced, however many they are. Absent if there is none, and on the other kinds.
                nullable: true
                properties:
                  failing:
                    description: Where something is wrong, or a rollout has failed,
                      such as 1-3,7.
                    type: string
                  pending:
                    description: Where it is on its way.
                    type: string
                  undone:
                    description: Where an undo or a rollback has withdrawn the spec's
                      revision, and an earlier one is healthy.
                    type: string
                  unsynced:
                    description: Where it is ready, but a store, a copy or a Certificate
                      does not work.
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
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
              keptDeclared:
                description: Where the access has been Declared, and stays so until
                  secretStore.access says Namespace.
                nullable: true
                properties:
                  clusterNames:
                    description: Or else on these.
                    items:
                      type: string
                    type: array
                  everywhere:
                    description: It is so on every cluster.
                    type: boolean
                type: object
              moreProblems:
                description: There are more problems than are listed.
                type: boolean
              observedGeneration:
                default: 0
                description: The generation that this status describes.
                format: int64
                type: integer
              placedBy:
                description: While its spec cannot be planned, the class that last
                  decided its clusters.
                nullable: true
                properties:
                  class:
                    description: The class's name.
                    type: string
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
                          - message: values must be given for In and NotIn, and left
                              out for Exists and DoesNotExist
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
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
                        - message: each key must be a name of at most 63 letters,
                            digits, '-', '_' and '.', after an optional prefix/
                          rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    type: object
                    x-kubernetes-map-type: atomic
                required:
                - class
                type: object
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
                      description: The field that it concerns, such as spec.secrets[0].from.name.
                        The field is the owner's, if an owner is given.
                      nullable: true
                      type: string
                    message:
                      description: The subject, the cause and the next step, for a
                        person. A program should read the other fields.
                      type: string
                    object:
                      description: The object that it concerns, if it concerns one.
                      nullable: true
                      properties:
                        group:
                          description: The object's API group. Absent for the core
                            group.
                          type: string
                        kind:
                          description: The object's kind.
                          type: string
                        name:
                          description: The object's name.
                          type: string
                        namespace:
                          description: The object's namespace. Absent for a cluster-scoped
                            object.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    owner:
                      description: 'The Chandler object to correct, if it is not this
                        one: a namespace''s class, or a namespace that uses this class.'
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
                description: How many clusters have everything that this generation
                  asks for. For a Platform, how many are reached.
                format: uint32
                minimum: 0
                type: integer
              rotations:
                description: The rollouts of its staged secrets; at most 64.
                items:
                  description: The rollout of one staged secret.
                  properties:
                    name:
                      description: The copy's name.
                      type: string
                    namespace:
                      description: The copy's namespace.
                      type: string
                    rollout:
                      description: How far its latest value has got, and the versions
                        that are kept.
                      properties:
                        history:
                          description: The revisions that are kept, newest first.
                          items:
                            description: One version of the content.
                            properties:
                              complete:
                                default: false
                                description: It has been healthy on every cluster
                                  that could be reached.
                                type: boolean
                              found:
                                description: What its Git refs and ranges of versions
                                  were found to be; at most 20.
                                items:
                                  type: string
                                type: array
                              manager:
                                description: The field manager that made the change.
                                nullable: true
                                type: string
                              revision:
                                description: Its digest.
                                type: string
                              sources:
                                description: What its sources were resolved to.
                                items:
                                  description: What a source was resolved to.
                                  properties:
                                    digest:
                                      description: The SHA-256 of the file, the artifact
                                        or the chart's archive, or the Git commit.
                                      type: string
                                    name:
                                      description: The source's name.
                                      type: string
                                  required:
                                  - digest
                                  - name
                                  type: object
                                type: array
                              time:
                                description: When the spec last came to it.
                                format: date-time
                                type: string
                            required:
                            - revision
                            - time
                            type: object
                          type: array
                        ignored:
                          description: For a class, the namespaces whose own settings
                            fail and that are not waited for; at most 20.
                          items:
                            description: Something that a rollout does not wait for.
                            properties:
                              message:
                                description: Why.
                                type: string
                              name:
                                description: The cluster, or what declares the namespace.
                                type: string
                            required:
                            - message
                            - name
                            type: object
                          type: array
                        message:
                          description: What it waits for, or what went wrong.
                          type: string
                        paused:
                          description: No further cluster is updated.
                          type: boolean
                        phase:
                          description: |-
                            Ready needs Complete. Halted and RolledBack are Stalled. NotApplied says that no cluster could get a revision
                            that no stage holds back. Such a revision is Complete once it is Ready, or has been healthy on every cluster
                            that could be reached.
                          enum:
                          - Progressing
                          - Soaking
                          - Waiting
                          - Paused
                          - Halted
                          - RolledBack
                          - NotApplied
                          - Complete
                          type: string
                        promotion:
                          description: While a stage waits for approval, the value
                            of the annotation chandler.dev/promote that releases it.
                          nullable: true
                          type: string
                        revision:
                          description: The revision that the clusters are to have.
                          nullable: true
                          type: string
                        skipped:
                          description: The clusters that are passed over until they
                            are back, or that an undo leaves alone; at most 20.
                          items:
                            description: Something that a rollout does not wait for.
                            properties:
                              message:
                                description: Why.
                                type: string
                              name:
                                description: The cluster, or what declares the namespace.
                                type: string
                            required:
                            - message
                            - name
                            type: object
                          type: array
                        stage:
                          description: The first stage that is not done.
                          nullable: true
                          type: string
                        stages:
                          description: Each stage, in order.
                          items:
                            description: How far one stage has got.
                            properties:
                              healthyClusters:
                                description: How many of those have become healthy
                                  on it.
                                format: uint32
                                minimum: 0
                                type: integer
                              name:
                                description: The stage's name.
                                type: string
                              passed:
                                description: It has proved the revision.
                                type: boolean
                              totalClusters:
                                description: How many clusters it has.
                                format: uint32
                                minimum: 0
                                type: integer
                              updatedClusters:
                                description: How many of them have been given the
                                  revision.
                                format: uint32
                                minimum: 0
                                type: integer
                            required:
                            - healthyClusters
                            - name
                            - passed
                            - totalClusters
                            - updatedClusters
                            type: object
                          type: array
                        updatedClusters:
                          default: 0
                          description: How many clusters have been given the revision.
                          format: uint32
                          minimum: 0
                          type: integer
                        withdrawnRevision:
                          description: After an undo or a rollback, the revision that
                            the spec still states.
                          nullable: true
                          type: string
                      required:
                      - phase
                      type: object
                  required:
                  - name
                  - namespace
                  - rollout
                  type: object
                type: array
              syncProblem:
                description: Why SecretsSynced is False, in the form of an entry of
                  problems. Absent otherwise.
                nullable: true
                properties:
                  cluster:
                    description: The cluster that it concerns, if it concerns one.
                    nullable: true
                    type: string
                  field:
                    description: The field that it concerns, such as spec.secrets[0].from.name.
                      The field is the owner's, if an owner is given.
                    nullable: true
                    type: string
                  message:
                    description: The subject, the cause and the next step, for a person.
                      A program should read the other fields.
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
                        description: The object's namespace. Absent for a cluster-scoped
                          object.
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                  owner:
                    description: 'The Chandler object to correct, if it is not this
                      one: a namespace''s class, or a namespace that uses this class.'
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
                minimum: 0
                type: integer
            type: object
        required:
        - spec
        title: ManagedNamespace
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name must be a DNS label: use at most 63 lower-case letters,
            digits and ''-'', with no ''-'' at either end'
          rule: size(self.metadata.name) <= 63 && self.metadata.name.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: chandler
    app.kubernetes.io/name: chandler
    app.kubernetes.io/version: 0.2.0
  name: namespaceclasses.chandler.dev
spec:
  group: chandler.dev
  names:
    categories:
    - chandler
    kind: NamespaceClass
    plural: namespaceclasses
    shortNames:
    - nsc
    singular: namespaceclass
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.platform
      name: Platform
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.namespaces
      name: Namespaces
      type: string
    - jsonPath: .status.rollout.phase
      name: Rollout
      type: string
    - jsonPath: .status.rollout.stage
      name: Stage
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
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A NamespaceClass holds the labels, secrets and resources that
          many namespaces share. A namespace gets them by listing the class in its
          classes.
        properties:
          spec:
            description: What each namespace of the class gets.
            properties:
              annotations:
                additionalProperties:
                  type: string
                description: Annotations for the Namespace. A value may hold ${{ CEL
                  }} that reads what a validation may.
                maxProperties: 64
                nullable: true
                type: object
                x-kubernetes-validations:
                - message: each key must be a name of at most 63 letters, digits,
                    '-', '_' and '.', after an optional prefix/
                  rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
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
                      - message: values must be given for In and NotIn, and left out
                          for Exists and DoesNotExist
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && size(self.values) > 0)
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
                    - message: each key must be a name of at most 63 letters, digits,
                        '-', '_' and '.', after an optional prefix/
                      rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                type: object
                x-kubernetes-map-type: atomic
              deletionPolicy:
                description: |-
                  Retain keeps each Namespace, whatever its own deletionPolicy says. Delete leaves the choice to each
                  ManagedNamespace, and is the policy of each namespace that a team requested.
                enum:
                - Retain
                - Delete
                - null
                nullable: true
                type: string
              healthChecks:
                description: |-
                  Your own rules for when a resource in a namespace of this class is healthy, which decides the class's rollout. The
                  first that matches takes the place of the built-in rule. The Platform's come next.
                items:
                  description: When the objects of one kind are healthy.
                  properties:
                    failed:
                      description: |-
                        A CEL condition on object, which is true if the object has failed. It comes before healthy, and halts a stage at
                        once. If it reads a field that is not there, it is false.
                      maxLength: 4096
                      minLength: 1
                      nullable: true
                      type: string
                    healthy:
                      description: |-
                        A CEL condition on object, which is true once the object is healthy. If it reads a field that is not there yet,
                        the object is not healthy. It is not asked while the object is being deleted, or while status.observedGeneration
                        is behind. Of a Secret it sees only the metadata.
                      maxLength: 4096
                      minLength: 1
                      type: string
                    target:
                      description: |-
                        The objects that it is for. A field that is omitted matches any, and none may hold an expression. It never
                        matches a Namespace, a chart's hook, or a ServiceAccount of the provisioner.
                      properties:
                        group:
                          description: The API group; empty for the core group.
                          nullable: true
                          type: string
                        kind:
                          description: The kind.
                          nullable: true
                          type: string
                        name:
                          description: The object's name.
                          nullable: true
                          type: string
                        namespace:
                          description: The object's namespace.
                          nullable: true
                          type: string
                        version:
                          description: The API version, without the group.
                          nullable: true
                          type: string
                      type: object
                  required:
                  - healthy
                  - target
                  type: object
                maxItems: 64
                type: array
              labels:
                additionalProperties:
                  type: string
                description: |-
                  Labels for the Namespace. A value may hold ${{ CEL }} that reads what a validation may. For a label that differs
                  by member, put a manifest of the Namespace in resources.
                maxProperties: 64
                nullable: true
                type: object
                x-kubernetes-validations:
                - message: each key must be a name of at most 63 letters, digits,
                    '-', '_' and '.', after an optional prefix/
                  rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
              platform:
                description: The Platform that this belongs to. It cannot be changed.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: 'must be a DNS label: use at most 63 lower-case letters,
                    digits and ''-'', with no ''-'' at either end'
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                - message: 'platform is immutable: delete this object and create it
                    under the other Platform'
                  rule: self == oldSelf
              requests:
                description: |-
                  Lets teams ask for namespaces of this class with a NamespaceRequest. If the class stops selecting a team, the
                  team's ManagedNamespaces get the selector chandler.dev/withdrawn, which no member matches. Their access and
                  rotations end at once, and their objects stay until an approval, whatever the budget. A class that is missing or
                  unreadable withdraws nothing.
                nullable: true
                properties:
                  maxPerNamespace:
                    default: 5
                    description: |-
                      How many namespaces of this class each team may have. A deletion that waits for approval keeps its place, and
                      the oldest request gets the next free place.
                    format: uint32
                    maximum: 100
                    minimum: 0
                    type: integer
                  namespaceSelector:
                    description: The namespaces of the provisioner from which requests
                      are accepted. {} selects all.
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
                          - message: values must be given for In and NotIn, and left
                              out for Exists and DoesNotExist
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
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
                        - message: each key must be a name of at most 63 letters,
                            digits, '-', '_' and '.', after an optional prefix/
                          rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    type: object
                    x-kubernetes-map-type: atomic
                required:
                - namespaceSelector
                type: object
              resources:
                description: Objects for each namespace, such as quotas, policies
                  and bindings. Their namespace defaults to that one.
                items:
                  description: One object to keep in place.
                  properties:
                    manifest:
                      description: |-
                        The object. Any string may hold ${{ CEL }}, which is evaluated for each member. A namespaced kind needs
                        metadata.namespace, except in the resources of a namespace. A List stands for its items. The object waits for
                        its Namespace and its CRD. chandler.dev/force never recreates a Namespace, a CRD or a volume, nor anything for a
                        manifest that is invalid.
                      properties:
                        apiVersion:
                          description: The object's API group and version.
                          type: string
                        kind:
                          description: The object's kind.
                          type: string
                      required:
                      - apiVersion
                      - kind
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    target:
                      default: Workload
                      description: |-
                        Where the object goes: on each member, or on the provisioner once for each different result. In a guarded
                        namespace of the provisioner, a Role, a RoleBinding or a ServiceAccount token Secret stalls its owner, and a
                        manifest of the Namespace adds no labels or annotations.
                      enum:
                      - Workload
                      - Provisioner
                      type: string
                    when:
                      description: A CEL condition. The object is left out on the
                        members where it is false.
                      maxLength: 4096
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - manifest
                  type: object
                maxItems: 500
                type: array
              rollout:
                description: |-
                  The stages in which a change of content reaches the members. All of the class's namespaces on one member change
                  together. Defaults to the Platform's; {} means at once.
                nullable: true
                properties:
                  onFailure:
                    default: Halt
                    description: |-
                      Halt updates no more members, and goes on if the failed member recovers. Rollback returns the updated members to
                      the last complete revision as an undo does, and does not try again by itself. With no complete revision,
                      Rollback halts.
                    enum:
                    - Halt
                    - Rollback
                    type: string
                  stages:
                    description: |-
                      A member is in the first stage that selects it, and the rest form a last stage. With no stages, a change goes to
                      all members at once. An edit counts at once, so removing the stages releases the revision to all. While the
                      rollout is invalid, no further member is updated. An unreachable or suspended member is skipped and caught up
                      later, but a member that stops answering just after it got the revision is first waited for, until timeout. A
                      stage whose members are all skipped does not pass.
                    items:
                      description: Clusters that get a change together.
                      properties:
                        approval:
                          default: false
                          description: Wait for chandler rollout promote before this
                            stage begins.
                          type: boolean
                        clusterSelector:
                          description: |-
                            The stage's members, by their labels. Omit it for every member that is left. If it matches no member of the
                            Platform, the stage waits for a promotion, since that is probably a typo. If it matches only members where the
                            object is not placed, the stage is passed over with the remark StageEmpty.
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
                                - message: values must be given for In and NotIn,
                                    and left out for Exists and DoesNotExist
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                    && size(self.values) > 0)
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
                              - message: each key must be a name of at most 63 letters,
                                  digits, '-', '_' and '.', after an optional prefix/
                                rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          type: object
                          x-kubernetes-map-type: atomic
                        maxConcurrent:
                          description: |-
                            How many members may have the change and not be healthy yet: a number, or a share of the stage such as 25%,
                            which is rounded down to at least one. Defaults to all.
                          nullable: true
                          x-kubernetes-int-or-string: true
                        name:
                          description: The stage's name.
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be a DNS label: use at most 63 lower-case
                              letters, digits and ''-'', with no ''-'' at either end'
                            rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                        soak:
                          description: How long the stage's members must stay healthy
                            before it passes.
                          maxLength: 32
                          minLength: 2
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a length of time in h, m and s, such
                              as 12h, 90s or 1h30m
                            rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                        window:
                          description: When the stage's members may be given a change.
                            Soaks, repairs and an undo go on outside the window.
                          nullable: true
                          properties:
                            days:
                              description: The days on which the window opens. Omit
                                it for every day.
                              items:
                                enum:
                                - Mon
                                - Tue
                                - Wed
                                - Thu
                                - Fri
                                - Sat
                                - Sun
                                type: string
                              maxItems: 7
                              nullable: true
                              type: array
                            from:
                              description: When the window opens, such as "09:00".
                              maxLength: 5
                              type: string
                            timeZone:
                              description: The zone of both times, such as Europe/Berlin,
                                with its summer time. Defaults to UTC.
                              maxLength: 64
                              nullable: true
                              type: string
                            to:
                              description: When the window closes, up to "24:00".
                                A time before from is on the next day.
                              maxLength: 5
                              type: string
                          required:
                          - from
                          - to
                          type: object
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-validations:
                    - message: each stage needs a name of its own
                      rule: self.all(a, self.exists_one(b, b.name == a.name))
                  timeout:
                    default: 600s
                    description: How long each member has to become healthy.
                    maxLength: 32
                    minLength: 2
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time in h, m and s, such as 12h,
                        90s or 1h30m
                      rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                type: object
                x-kubernetes-map-type: atomic
              secretStore:
                description: |-
                  The SecretStores, and what their tokens may do. This decides for each namespace that leaves the field alone.
                  Where several classes or the namespace state a setting, the widest counts.
                nullable: true
                properties:
                  access:
                    description: |-
                      Namespace lets a member read every Secret of this namespace, through the Role chandler:eso-reader. Declared lets
                      it read only the source Secrets that secrets lists for it and that its ESO delivers, through a Role of its own.
                      If no owner states an access, a member gets Namespace only if all of these hold: a ManagedNamespace gives it a
                      store here; Chandler created the provisioner's Namespace; this is not the ingress namespace; no entry has keys,
                      or a source Secret that differs by member; and the provisioner, as a member, has no shared copy here that this
                      member is not to get. Access that is not stated never widens by itself: once access: Declared, enabled: false or
                      such an entry has limited a member, it stays limited until you state Namespace. A narrowing counts even while
                      the owner is invalid.
                    enum:
                    - Declared
                    - Namespace
                    - null
                    nullable: true
                    type: string
                  enabled:
                    default: true
                    description: |-
                      Give each member the SecretStore default, which reads from the provisioner. With false, no member gets an
                      account here, so the secrets must be delivered Direct, unless another owner gives the namespace a store.
                    type: boolean
                  writer:
                    default: false
                    description: |-
                      Also give members the SecretStore writer for PushSecrets, with an account eso-writer-<member>. A Direct member
                      gets none. With Declared access a writer can create any Secret, but read, change and delete only the declared
                      ones. When a Namespace is deleted, its writer is revoked first, so Chandler sets the deletionPolicy of the
                      writer's PushSecrets to None to let them go. What they pushed stays on the provisioner.
                    type: boolean
                  writerPlacement:
                    description: |-
                      Which of the placed members get the writer. Defaults to all of them. An edit cannot take this out while writer
                      is true.
                    nullable: true
                    properties:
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
                              - message: values must be given for In and NotIn, and
                                  left out for Exists and DoesNotExist
                                rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                  && size(self.values) > 0)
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
                            - message: each key must be a name of at most 63 letters,
                                digits, '-', '_' and '.', after an optional prefix/
                              rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                type: object
                x-kubernetes-validations:
                - message: 'writer needs enabled: true'
                  rule: self.enabled || !self.writer
                - message: 'writerPlacement needs writer: true'
                  rule: self.writer || !has(self.writerPlacement)
                - message: 'this takes out writerPlacement, which would let every
                    placed cluster write: write `writerPlacement: {clusterSelector:
                    {}}` if you mean that'
                  rule: '!self.writer || (has(self.writerPlacement) && (has(self.writerPlacement.clusterNames)
                    || has(self.writerPlacement.clusterSelector))) || !(has(oldSelf.writerPlacement)
                    && (has(oldSelf.writerPlacement.clusterNames) || has(oldSelf.writerPlacement.clusterSelector)))'
              secrets:
                description: |-
                  Secrets of the provisioner to copy into each namespace on each member. For a request, an entry whose from.name
                  has an expression needs the source Secret's chandler.dev/share-with, also in the team's own namespace.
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
                          - message: must be a length of time in h, m and s, such
                              as 12h, 90s or 1h30m
                            rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                        keys:
                          description: |-
                            The keys to make. A key that you add is made at once. Any other edit counts from the next rotation, and a key
                            that you remove keeps its value.
                          items:
                            description: One key to make, from the operating system's
                              random generator.
                            properties:
                              alphabet:
                                description: The characters that a password is drawn
                                  from, each written out. Defaults to ASCII letters
                                  and digits.
                                maxLength: 256
                                minLength: 2
                                nullable: true
                                type: string
                              format:
                                default: Password
                                description: Password for characters of the alphabet,
                                  Bytes for random bytes, and Hex or Base64 for random
                                  bytes as text.
                                enum:
                                - Password
                                - Bytes
                                - Hex
                                - Base64
                                type: string
                              length:
                                default: 32
                                description: How many characters a password has, or
                                  how many random bytes the other formats hold.
                                format: uint16
                                maximum: 4096
                                minimum: 4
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
                            description: The key in the copy. Defaults to name. No
                              two entries may write the same key.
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
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              suspend:
                default: false
                description: Suspend every ManagedNamespace and OptionalService that
                  uses this class.
                type: boolean
              validations:
                description: Conditions that each namespace must meet. A namespace
                  that fails one keeps what it has, and the others carry on.
                items:
                  description: One condition on a namespace.
                  properties:
                    expression:
                      description: |-
                        A CEL condition, such as ns.values.pods <= 200. It may read ns, model and platform, but not the clusters or
                        which is the primary.
                      maxLength: 4096
                      minLength: 1
                      type: string
                    message:
                      description: What to tell the author of a namespace for which
                        it is false.
                      maxLength: 256
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - expression
                  type: object
                maxItems: 64
                type: array
              values:
                description: |-
                  Every value that a namespace may set, with its default. Expressions read them as ns.values. Values merge by key,
                  also within maps: first those of the classes in order, then the namespace's own. A list is replaced whole. A
                  value that no class declares, or of another type than its default, is an error, but a map whose default is {}
                  takes any keys. In a value, ${{ }} is text.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - platform
            type: object
            x-kubernetes-validations:
            - message: 'this takes out clusterNames and clusterSelector, which would
                select every cluster: write `clusterSelector: {}` if you mean that,
                or `clusterNames: []` for none'
              rule: (has(self.clusterNames) || has(self.clusterSelector)) || !(has(oldSelf.clusterNames)
                || has(oldSelf.clusterSelector))
            - message: 'this empties clusterSelector, which would select every cluster:
                write `clusterSelector: {}` if you mean that, or `clusterNames: []`
                for none'
              rule: '!(has(self.clusterSelector) && has(oldSelf.clusterSelector) &&
                (has(self.clusterSelector.matchLabels) || has(self.clusterSelector.matchExpressions))
                && ((has(oldSelf.clusterSelector.matchLabels) && size(oldSelf.clusterSelector.matchLabels)
                > 0) || (has(oldSelf.clusterSelector.matchExpressions) && size(oldSelf.clusterSelector.matchExpressions)
                > 0))) || ((has(self.clusterSelector.matchLabels) && size(self.clusterSelector.matchLabels)
                > 0) || (has(self.clusterSelector.matchExpressions) && size(self.clusterSelector.matchExpressions)
                > 0))'
          status:
            default:
              observedGeneration: -1
            description: What the operator last saw.
            nullable: true
            properties:
              clusterStates:
                description: |-
                  For a ManagedNamespace, service, class or refresh: the indexes of the clusters on which it is not ready or
                  not synced, however many they are. Absent if there is none, and on the other kinds.
                nullable: true
                properties:
                  failing:
                    description: Where something is wrong, or a rollout has failed,
                      such as 1-3,7.
                    type: string
                  pending:
                    description: Where it is on its way.
                    type: string
                  undone:
                    description: Where an undo or a rollback has withdrawn the spec's
                      revision, and an earlier one is healthy.
                    type: string
                  unsynced:
                    description: Where it is ready, but a store, a copy or a Certificate
                      does not work.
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
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
              namespaces:
                default: ""
                description: Both counts as ready/total, for kubectl get.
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
                      description: The field that it concerns, such as spec.secrets[0].from.name.
                        The field is the owner's, if an owner is given.
                      nullable: true
                      type: string
                    message:
                      description: The subject, the cause and the next step, for a
                        person. A program should read the other fields.
                      type: string
                    object:
                      description: The object that it concerns, if it concerns one.
                      nullable: true
                      properties:
                        group:
                          description: The object's API group. Absent for the core
                            group.
                          type: string
                        kind:
                          description: The object's kind.
                          type: string
                        name:
                          description: The object's name.
                          type: string
                        namespace:
                          description: The object's namespace. Absent for a cluster-scoped
                            object.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    owner:
                      description: 'The Chandler object to correct, if it is not this
                        one: a namespace''s class, or a namespace that uses this class.'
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
                description: How many clusters have everything that this generation
                  asks for. For a Platform, how many are reached.
                format: uint32
                minimum: 0
                type: integer
              readyNamespaces:
                default: 0
                description: How many of the namespaces that use the class are ready.
                format: uint32
                minimum: 0
                type: integer
              rollout:
                description: How far the latest change has got, and the revisions
                  that are kept.
                nullable: true
                properties:
                  history:
                    description: The revisions that are kept, newest first.
                    items:
                      description: One version of the content.
                      properties:
                        complete:
                          default: false
                          description: It has been healthy on every cluster that could
                            be reached.
                          type: boolean
                        found:
                          description: What its Git refs and ranges of versions were
                            found to be; at most 20.
                          items:
                            type: string
                          type: array
                        manager:
                          description: The field manager that made the change.
                          nullable: true
                          type: string
                        revision:
                          description: Its digest.
                          type: string
                        sources:
                          description: What its sources were resolved to.
                          items:
                            description: What a source was resolved to.
                            properties:
                              digest:
                                description: The SHA-256 of the file, the artifact
                                  or the chart's archive, or the Git commit.
                                type: string
                              name:
                                description: The source's name.
                                type: string
                            required:
                            - digest
                            - name
                            type: object
                          type: array
                        time:
                          description: When the spec last came to it.
                          format: date-time
                          type: string
                      required:
                      - revision
                      - time
                      type: object
                    type: array
                  ignored:
                    description: For a class, the namespaces whose own settings fail
                      and that are not waited for; at most 20.
                    items:
                      description: Something that a rollout does not wait for.
                      properties:
                        message:
                          description: Why.
                          type: string
                        name:
                          description: The cluster, or what declares the namespace.
                          type: string
                      required:
                      - message
                      - name
                      type: object
                    type: array
                  message:
                    description: What it waits for, or what went wrong.
                    type: string
                  paused:
                    description: No further cluster is updated.
                    type: boolean
                  phase:
                    description: |-
                      Ready needs Complete. Halted and RolledBack are Stalled. NotApplied says that no cluster could get a revision
                      that no stage holds back. Such a revision is Complete once it is Ready, or has been healthy on every cluster
                      that could be reached.
                    enum:
                    - Progressing
                    - Soaking
                    - Waiting
                    - Paused
                    - Halted
                    - RolledBack
                    - NotApplied
                    - Complete
                    type: string
                  promotion:
                    description: While a stage waits for approval, the value of the
                      annotation chandler.dev/promote that releases it.
                    nullable: true
                    type: string
                  revision:
                    description: The revision that the clusters are to have.
                    nullable: true
                    type: string
                  skipped:
                    description: The clusters that are passed over until they are
                      back, or that an undo leaves alone; at most 20.
                    items:
                      description: Something that a rollout does not wait for.
                      properties:
                        message:
                          description: Why.
                          type: string
                        name:
                          description: The cluster, or what declares the namespace.
                          type: string
                      required:
                      - message
                      - name
                      type: object
                    type: array
                  stage:
                    description: The first stage that is not done.
                    nullable: true
                    type: string
                  stages:
                    description: Each stage, in order.
                    items:
                      description: How far one stage has got.
                      properties:
                        healthyClusters:
                          description: How many of those have become healthy on it.
                          format: uint32
                          minimum: 0
                          type: integer
                        name:
                          description: The stage's name.
                          type: string
                        passed:
                          description: It has proved the revision.
                          type: boolean
                        totalClusters:
                          description: How many clusters it has.
                          format: uint32
                          minimum: 0
                          type: integer
                        updatedClusters:
                          description: How many of them have been given the revision.
                          format: uint32
                          minimum: 0
                          type: integer
                      required:
                      - healthyClusters
                      - name
                      - passed
                      - totalClusters
                      - updatedClusters
                      type: object
                    type: array
                  updatedClusters:
                    default: 0
                    description: How many clusters have been given the revision.
                    format: uint32
                    minimum: 0
                    type: integer
                  withdrawnRevision:
                    description: After an undo or a rollback, the revision that the
                      spec still states.
                    nullable: true
                    type: string
                required:
                - phase
                type: object
              syncProblem:
                description: Why SecretsSynced is False, in the form of an entry of
                  problems. Absent otherwise.
                nullable: true
                properties:
                  cluster:
                    description: The cluster that it concerns, if it concerns one.
                    nullable: true
                    type: string
                  field:
                    description: The field that it concerns, such as spec.secrets[0].from.name.
                      The field is the owner's, if an owner is given.
                    nullable: true
                    type: string
                  message:
                    description: The subject, the cause and the next step, for a person.
                      A program should read the other fields.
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
                        description: The object's namespace. Absent for a cluster-scoped
                          object.
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                  owner:
                    description: 'The Chandler object to correct, if it is not this
                      one: a namespace''s class, or a namespace that uses this class.'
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
                minimum: 0
                type: integer
              totalNamespaces:
                default: 0
                description: How many namespaces use the class.
                format: uint32
                minimum: 0
                type: integer
            type: object
        required:
        - spec
        title: NamespaceClass
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name must be a DNS label: use at most 63 lower-case letters,
            digits and ''-'', with no ''-'' at either end'
          rule: size(self.metadata.name) <= 63 && self.metadata.name.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: chandler
    app.kubernetes.io/name: chandler
    app.kubernetes.io/version: 0.2.0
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
        description: A NamespaceRequest asks for the namespace of its own name, as
          a NamespaceClass offers it. The name must start with that of the request's
          own namespace and a '-'.
        properties:
          spec:
            description: What the team asks for. Nothing in it is evaluated, and it
              may take 8 KiB.
            properties:
              class:
                description: |-
                  The NamespaceClass. It says what the namespace holds, and which members it may be on. It can later be changed
                  only to a class with the same Platform and placement.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: 'must be a DNS label: use at most 63 lower-case letters,
                    digits and ''-'', with no ''-'' at either end'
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
                      - message: values must be given for In and NotIn, and left out
                          for Exists and DoesNotExist
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && size(self.values) > 0)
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
                    - message: each key must be a name of at most 63 letters, digits,
                        '-', '_' and '.', after an optional prefix/
                      rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                type: object
                x-kubernetes-map-type: atomic
              review:
                description: |-
                  Makes this a question, which is answered in status.review and never granted. chandler validate and chandler
                  classes write it, and delete the object again.
                nullable: true
                properties:
                  batch:
                    description: Reviews that have the same batch compete for the
                      last places of a class, as their requests would.
                    maxLength: 63
                    nullable: true
                    type: string
                  name:
                    description: The name of the request that is tried. Without it,
                      the answer lists the classes that the team may ask for.
                    maxLength: 63
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be a DNS label: use at most 63 lower-case letters,
                        digits and ''-'', with no ''-'' at either end'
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
                          - message: must be a length of time in h, m and s, such
                              as 12h, 90s or 1h30m
                            rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                        keys:
                          description: |-
                            The keys to make. A key that you add is made at once. Any other edit counts from the next rotation, and a key
                            that you remove keeps its value.
                          items:
                            description: One key to make, from the operating system's
                              random generator.
                            properties:
                              alphabet:
                                description: The characters that a password is drawn
                                  from, each written out. Defaults to ASCII letters
                                  and digits.
                                maxLength: 256
                                minLength: 2
                                nullable: true
                                type: string
                              format:
                                default: Password
                                description: Password for characters of the alphabet,
                                  Bytes for random bytes, and Hex or Base64 for random
                                  bytes as text.
                                enum:
                                - Password
                                - Bytes
                                - Hex
                                - Base64
                                type: string
                              length:
                                default: 32
                                description: How many characters a password has, or
                                  how many random bytes the other formats hold.
                                format: uint16
                                maximum: 4096
                                minimum: 4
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
                            description: The key in the copy. Defaults to name. No
                              two entries may write the same key.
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
            - message: 'this takes out clusterNames and clusterSelector, which would
                select every cluster: write `clusterSelector: {}` if you mean that,
                or `clusterNames: []` for none'
              rule: (has(self.clusterNames) || has(self.clusterSelector)) || !(has(oldSelf.clusterNames)
                || has(oldSelf.clusterSelector))
            - message: 'this empties clusterSelector, which would select every cluster:
                write `clusterSelector: {}` if you mean that, or `clusterNames: []`
                for none'
              rule: '!(has(self.clusterSelector) && has(oldSelf.clusterSelector) &&
                (has(self.clusterSelector.matchLabels) || has(self.clusterSelector.matchExpressions))
                && ((has(oldSelf.clusterSelector.matchLabels) && size(oldSelf.clusterSelector.matchLabels)
                > 0) || (has(oldSelf.clusterSelector.matchExpressions) && size(oldSelf.clusterSelector.matchExpressions)
                > 0))) || ((has(self.clusterSelector.matchLabels) && size(self.clusterSelector.matchLabels)
                > 0) || (has(self.clusterSelector.matchExpressions) && size(self.clusterSelector.matchExpressions)
                > 0))'
          status:
            default:
              observedGeneration: -1
            description: What became of the request.
            nullable: true
            properties:
              authorizedGeneration:
                description: The last generation whose author is known to have been
                  allowed to read the Secrets that it names.
                format: int64
                nullable: true
                type: integer
              clusterNames:
                description: The clusters that the namespace is placed on; at most
                  100 are named.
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
                    description: Where something is wrong, or a rollout has failed,
                      such as 1-3,7.
                    type: string
                  pending:
                    description: Where it is on its way.
                    type: string
                  undone:
                    description: Where an undo or a rollback has withdrawn the spec's
                      revision, and an earlier one is healthy.
                    type: string
                  unsynced:
                    description: Where it is ready, but a store, a copy or a Certificate
                      does not work.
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
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                      description: The field that it concerns, such as spec.secrets[0].from.name.
                        The field is the owner's, if an owner is given.
                      nullable: true
                      type: string
                    message:
                      description: The subject, the cause and the next step, for a
                        person. A program should read the other fields.
                      type: string
                    object:
                      description: The object that it concerns, if it concerns one.
                      nullable: true
                      properties:
                        group:
                          description: The object's API group. Absent for the core
                            group.
                          type: string
                        kind:
                          description: The object's kind.
                          type: string
                        name:
                          description: The object's name.
                          type: string
                        namespace:
                          description: The object's namespace. Absent for a cluster-scoped
                            object.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    owner:
                      description: 'The Chandler object to correct, if it is not this
                        one: a namespace''s class, or a namespace that uses this class.'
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
                description: How many clusters have everything that this generation
                  asks for. For a Platform, how many are reached.
                format: uint32
                minimum: 0
                type: integer
              review:
                description: The answer to spec.review.
                nullable: true
                properties:
                  classes:
                    description: For a review without a name, the classes that the
                      team may ask for.
                    items:
                      description: What a team may know of a class that selects it.
                      properties:
                        clusterNames:
                          description: The clusters that a namespace may be on; at
                            most 100 are named.
                          items:
                            type: string
                          type: array
                        clustersUnknown:
                          description: Another installation serves the class, so its
                            clusters are not named.
                          type: boolean
                        deletionPolicy:
                          description: What becomes of a namespace when its request
                            is deleted.
                          enum:
                          - Retain
                          - Delete
                          type: string
                        maxPerNamespace:
                          description: How many namespaces of the class the team may
                            have.
                          format: uint32
                          minimum: 0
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
                          description: The Secrets that the class copies into each
                            namespace.
                          items:
                            type: string
                          type: array
                        used:
                          description: How many it has.
                          format: uint32
                          minimum: 0
                          type: integer
                        values:
                          description: The values that a request may set, with their
                            defaults. Absent if they are too large to be listed.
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
                    description: The clusters that the namespace would be on; at most
                      100 are named.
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
                    description: Why the request would be refused, or would not reach
                      a cluster that it names.
                    nullable: true
                    type: string
                type: object
              syncProblem:
                description: Why SecretsSynced is False, in the form of an entry of
                  problems. Absent otherwise.
                nullable: true
                properties:
                  cluster:
                    description: The cluster that it concerns, if it concerns one.
                    nullable: true
                    type: string
                  field:
                    description: The field that it concerns, such as spec.secrets[0].from.name.
                      The field is the owner's, if an owner is given.
                    nullable: true
                    type: string
                  message:
                    description: The subject, the cause and the next step, for a person.
                      A program should read the other fields.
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
                        description: The object's namespace. Absent for a cluster-scoped
                          object.
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                  owner:
                    description: 'The Chandler object to correct, if it is not this
                      one: a namespace''s class, or a namespace that uses this class.'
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
                minimum: 0
                type: integer
            type: object
        required:
        - spec
        title: NamespaceRequest
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name must be a DNS label: use at most 63 lower-case letters,
            digits and ''-'', with no ''-'' at either end'
          rule: size(self.metadata.name) <= 63 && self.metadata.name.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
        - message: 'metadata.name of a review has no ''-'': remove spec.review to
            make this a request'
          rule: '!has(self.spec.review) || !self.metadata.name.contains(''-'')'
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: chandler
    app.kubernetes.io/name: chandler
    app.kubernetes.io/version: 0.2.0
  name: optionalservices.chandler.dev
spec:
  group: chandler.dev
  names:
    categories:
    - chandler
    kind: OptionalService
    plural: optionalservices
    shortNames:
    - osvc
    singular: optionalservice
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.platform
      name: Platform
      type: string
    - jsonPath: .spec.enabled
      name: Enabled
      type: boolean
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.clusters
      name: Clusters
      type: string
    - jsonPath: .status.holder
      name: Holder
      type: string
    - jsonPath: .status.conditions[?(@.type=="SecretsSynced")].status
      name: Synced
      type: string
    - jsonPath: .status.rollout.phase
      name: Rollout
      type: string
    - jsonPath: .status.rollout.stage
      name: Stage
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
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: An OptionalService switches a feature on for some clusters, with
          its namespaces, certificates, gateway and resources.
        properties:
          spec:
            description: Where the service runs, and what it is made of.
            properties:
              certs:
                description: |-
                  cert-manager Certificates on the provisioner, each with dnsNames or a commonName. Any string may hold ${{ CEL
                  }}.
                items:
                  description: One Certificate.
                  properties:
                    commonName:
                      description: The subject's common name; at most 64 bytes.
                      nullable: true
                      type: string
                    dnsNames:
                      description: The names that the certificate is for.
                      items:
                        type: string
                      maxItems: 100
                      type: array
                    issuerRef:
                      description: The issuer that signs it.
                      properties:
                        group:
                          description: The API group of an external issuer.
                          nullable: true
                          type: string
                        kind:
                          description: Issuer, ClusterIssuer, or the kind of an external
                            issuer. cert-manager's default is Issuer.
                          nullable: true
                          type: string
                        name:
                          description: The issuer's name.
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    name:
                      description: The name of the Certificate and of its Secret.
                      maxLength: 1024
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                      type: string
                    namespace:
                      description: The Certificate's namespace. Defaults to the ingress
                        namespace.
                      maxLength: 1024
                      nullable: true
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                      type: string
                  required:
                  - issuerRef
                  - name
                  type: object
                maxItems: 64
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
                      - message: values must be given for In and NotIn, and left out
                          for Exists and DoesNotExist
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && size(self.values) > 0)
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
                    - message: each key must be a name of at most 63 letters, digits,
                        '-', '_' and '.', after an optional prefix/
                      rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                type: object
                x-kubernetes-map-type: atomic
              dependsOn:
                description: |-
                  Services whose resources must be ready, on a member and on the provisioner, before this service's resources and
                  Gateway are applied or updated there. A dependency counts as ready on its standbys. It is withdrawn only after
                  this service.
                items:
                  maxLength: 63
                  minLength: 1
                  type: string
                maxItems: 32
                type: array
              distribute:
                description: |-
                  Secrets and bundles of certificates for the namespaces that each placed member has, whoever made them. They go to
                  all placed members in every mode, and an edit is not staged.
                items:
                  description: One object to put into each selected namespace. Any
                    string but the selector's may hold ${{ CEL }}.
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: Annotations for each copy.
                      maxProperties: 64
                      type: object
                    from:
                      description: The source Secret on the provisioner. Its annotation
                        chandler.dev/share-with must cover each selected namespace.
                      properties:
                        name:
                          description: The source Secret's name. Defaults to the copy's.
                          maxLength: 1024
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                          type: string
                        namespace:
                          description: The source Secret's namespace.
                          maxLength: 1024
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                          type: string
                      required:
                      - namespace
                      type: object
                    keys:
                      description: The keys to copy. Defaults to every key, under
                        its own name.
                      items:
                        description: One key to copy.
                        properties:
                          as:
                            description: The key in the copy. Defaults to name. No
                              two entries may write the same key.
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
                    kind:
                      default: Secret
                      description: |-
                        The kind of each copy. A ConfigMap takes only PEM certificates. A CA that the source Secret drops stays in the
                        ConfigMap until it expires, or until you run chandler rotate --leaked or edit from or keys.
                      enum:
                      - Secret
                      - ConfigMap
                      type: string
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels for each copy.
                      maxProperties: 64
                      type: object
                    name:
                      description: |-
                        The name of each copy. If someone else's object has that name, the copy is a Conflict until you adopt that
                        object. A namespace whose own secrets have an entry of this name keeps that entry's copy.
                      maxLength: 1024
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                      type: string
                    namespaceSelector:
                      description: |-
                        The namespaces of each placed member that get a copy; {} means all. None is created. A namespace that stops
                        matching loses its copy at once.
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
                            - message: values must be given for In and NotIn, and
                                left out for Exists and DoesNotExist
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && size(self.values) > 0)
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
                          - message: each key must be a name of at most 63 letters,
                              digits, '-', '_' and '.', after an optional prefix/
                            rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      type: object
                      x-kubernetes-map-type: atomic
                    type:
                      description: The type of a Secret. Defaults to the source Secret's,
                        or with keys to Opaque.
                      maxLength: 1024
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - from
                  - name
                  - namespaceSelector
                  type: object
                maxItems: 32
                type: array
              enabled:
                default: false
                description: Switch the service on. Switching it off withdraws it,
                  within the Platform's deletionBudget.
                type: boolean
              failoverAfter:
                default: 60s
                description: |-
                  Under mode Single, how long the holder may be unreachable before the service moves. After the operator restarts,
                  the time counts from its first failed attempt. The service also waits this long if the holder's name comes to
                  lead to another cluster.
                maxLength: 32
                minLength: 2
                type: string
                x-kubernetes-validations:
                - message: must be a length of time in h, m and s, such as 12h, 90s
                    or 1h30m
                  rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
              healthChecks:
                description: |-
                  Your own rules for when a resource is healthy. The first that matches takes the place of the built-in rule. Those
                  of the service's classes come next, and then the Platform's.
                items:
                  description: When the objects of one kind are healthy.
                  properties:
                    failed:
                      description: |-
                        A CEL condition on object, which is true if the object has failed. It comes before healthy, and halts a stage at
                        once. If it reads a field that is not there, it is false.
                      maxLength: 4096
                      minLength: 1
                      nullable: true
                      type: string
                    healthy:
                      description: |-
                        A CEL condition on object, which is true once the object is healthy. If it reads a field that is not there yet,
                        the object is not healthy. It is not asked while the object is being deleted, or while status.observedGeneration
                        is behind. Of a Secret it sees only the metadata.
                      maxLength: 4096
                      minLength: 1
                      type: string
                    target:
                      description: |-
                        The objects that it is for. A field that is omitted matches any, and none may hold an expression. It never
                        matches a Namespace, a chart's hook, or a ServiceAccount of the provisioner.
                      properties:
                        group:
                          description: The API group; empty for the core group.
                          nullable: true
                          type: string
                        kind:
                          description: The kind.
                          nullable: true
                          type: string
                        name:
                          description: The object's name.
                          nullable: true
                          type: string
                        namespace:
                          description: The object's namespace.
                          nullable: true
                          type: string
                        version:
                          description: The API version, without the group.
                          nullable: true
                          type: string
                      type: object
                  required:
                  - healthy
                  - target
                  type: object
                maxItems: 64
                type: array
              ignore:
                description: |-
                  Fields that are set when an object is created, and then left to others. Neither an edit on the cluster nor a new
                  value in the manifest has Chandler write them.
                items:
                  description: Fields of some of the service's objects.
                  properties:
                    paths:
                      description: |-
                        JSON pointers, such as /spec/replicas. In a list, a step is a position, an item's name, or *. Of metadata you
                        can name only single labels and annotations, and none of Chandler's own.
                      items:
                        maxLength: 512
                        pattern: ^/.
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                    target:
                      default: {}
                      description: The objects, as for a patch.
                      properties:
                        group:
                          description: The API group; empty for the core group.
                          nullable: true
                          type: string
                        kind:
                          description: The kind.
                          nullable: true
                          type: string
                        name:
                          description: The object's name.
                          nullable: true
                          type: string
                        namespace:
                          description: The object's namespace.
                          nullable: true
                          type: string
                        version:
                          description: The API version, without the group.
                          nullable: true
                          type: string
                      type: object
                  required:
                  - paths
                  type: object
                maxItems: 100
                type: array
              managedNamespaces:
                description: |-
                  Namespaces for each placed member. Several declarations of one namespace merge. Unless access is stated, a
                  service lets members read only the source Secrets that it declares.
                items:
                  description: One namespace, with the fields of a ManagedNamespace.
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: Annotations for the Namespace, by the same rules
                        as labels.
                      maxProperties: 64
                      nullable: true
                      type: object
                      x-kubernetes-validations:
                      - message: each key must be a name of at most 63 letters, digits,
                          '-', '_' and '.', after an optional prefix/
                        rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    classes:
                      description: |-
                        NamespaceClasses whose contents this namespace gets too. A ManagedNamespace with no placement takes that of the
                        first class that has one. If an edit drops that class, or puts a wider class in its place, the namespace is held
                        with InvalidSpec until it states a placement. A service's namespaces always go where the service does.
                      items:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      maxItems: 16
                      type: array
                    deletionPolicy:
                      default: Retain
                      description: |-
                        What happens to the Namespace on a member where it is no longer declared. Retain leaves it, with its
                        NetworkPolicies, quotas and LimitRanges but without its bindings. Delete removes it with all that it holds,
                        volumes included, if Chandler created it, no other owner has something in it, and all that declare it say
                        Delete, also a service that is switched off. Once an owner with Retain has let go, the Namespace stays for good.
                        It is never deleted on the provisioner.
                      enum:
                      - Retain
                      - Delete
                      type: string
                    labels:
                      additionalProperties:
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                        type: string
                      description: |-
                        Labels for the Namespace. The provisioner's Namespace gets them only if Chandler created it and it is not
                        guarded. Other people's keys are left alone.
                      maxProperties: 64
                      nullable: true
                      type: object
                      x-kubernetes-validations:
                      - message: each key must be a name of at most 63 letters, digits,
                          '-', '_' and '.', after an optional prefix/
                        rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    name:
                      description: The namespace's name.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be a DNS label: use at most 63 lower-case letters,
                          digits and ''-'', with no ''-'' at either end'
                        rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                    resources:
                      description: Further objects, such as quotas, policies and bindings.
                        Their namespace defaults to this one.
                      items:
                        description: One object to keep in place.
                        properties:
                          manifest:
                            description: |-
                              The object. Any string may hold ${{ CEL }}, which is evaluated for each member. A namespaced kind needs
                              metadata.namespace, except in the resources of a namespace. A List stands for its items. The object waits for
                              its Namespace and its CRD. chandler.dev/force never recreates a Namespace, a CRD or a volume, nor anything for a
                              manifest that is invalid.
                            properties:
                              apiVersion:
                                description: The object's API group and version.
                                type: string
                              kind:
                                description: The object's kind.
                                type: string
                            required:
                            - apiVersion
                            - kind
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          target:
                            default: Workload
                            description: |-
                              Where the object goes: on each member, or on the provisioner once for each different result. In a guarded
                              namespace of the provisioner, a Role, a RoleBinding or a ServiceAccount token Secret stalls its owner, and a
                              manifest of the Namespace adds no labels or annotations.
                            enum:
                            - Workload
                            - Provisioner
                            type: string
                          when:
                            description: A CEL condition. The object is left out on
                              the members where it is false.
                            maxLength: 4096
                            minLength: 1
                            nullable: true
                            type: string
                        required:
                        - manifest
                        type: object
                      maxItems: 500
                      type: array
                    secretStore:
                      default:
                        enabled: true
                        writer: false
                      description: |-
                        The SecretStores, and what their tokens may do. A store is v1 where the member's ESO serves that, and otherwise
                        v1beta1. A member without ESO gets all else, and gets its stores when ESO's CRDs appear.
                      properties:
                        access:
                          description: |-
                            Namespace lets a member read every Secret of this namespace, through the Role chandler:eso-reader. Declared lets
                            it read only the source Secrets that secrets lists for it and that its ESO delivers, through a Role of its own.
                            If no owner states an access, a member gets Namespace only if all of these hold: a ManagedNamespace gives it a
                            store here; Chandler created the provisioner's Namespace; this is not the ingress namespace; no entry has keys,
                            or a source Secret that differs by member; and the provisioner, as a member, has no shared copy here that this
                            member is not to get. Access that is not stated never widens by itself: once access: Declared, enabled: false or
                            such an entry has limited a member, it stays limited until you state Namespace. A narrowing counts even while
                            the owner is invalid.
                          enum:
                          - Declared
                          - Namespace
                          - null
                          nullable: true
                          type: string
                        enabled:
                          default: true
                          description: |-
                            Give each member the SecretStore default, which reads from the provisioner. With false, no member gets an
                            account here, so the secrets must be delivered Direct, unless another owner gives the namespace a store.
                          type: boolean
                        writer:
                          default: false
                          description: |-
                            Also give members the SecretStore writer for PushSecrets, with an account eso-writer-<member>. A Direct member
                            gets none. With Declared access a writer can create any Secret, but read, change and delete only the declared
                            ones. When a Namespace is deleted, its writer is revoked first, so Chandler sets the deletionPolicy of the
                            writer's PushSecrets to None to let them go. What they pushed stays on the provisioner.
                          type: boolean
                        writerPlacement:
                          description: |-
                            Which of the placed members get the writer. Defaults to all of them. An edit cannot take this out while writer
                            is true.
                          nullable: true
                          properties:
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
                                    - message: values must be given for In and NotIn,
                                        and left out for Exists and DoesNotExist
                                      rule: (self.operator in ['In', 'NotIn']) ==
                                        (has(self.values) && size(self.values) > 0)
                                  maxItems: 64
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    maxLength: 63
                                    pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                    type: string
                                  description: Labels that must have exactly these
                                    values.
                                  maxProperties: 64
                                  type: object
                                  x-kubernetes-validations:
                                  - message: each key must be a name of at most 63
                                      letters, digits, '-', '_' and '.', after an
                                      optional prefix/
                                    rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: 'writer needs enabled: true'
                        rule: self.enabled || !self.writer
                      - message: 'writerPlacement needs writer: true'
                        rule: self.writer || !has(self.writerPlacement)
                      - message: 'this takes out writerPlacement, which would let
                          every placed cluster write: write `writerPlacement: {clusterSelector:
                          {}}` if you mean that'
                        rule: '!self.writer || (has(self.writerPlacement) && (has(self.writerPlacement.clusterNames)
                          || has(self.writerPlacement.clusterSelector))) || !(has(oldSelf.writerPlacement)
                          && (has(oldSelf.writerPlacement.clusterNames) || has(oldSelf.writerPlacement.clusterSelector)))'
                    secrets:
                      description: |-
                        Secrets of the provisioner to copy into this namespace on each member. If you remove an entry, its copies stop
                        following the source Secret at once, and are deleted once the other entries are delivered. A member that is the
                        provisioner gets each copy Direct, except a copy that would replace its own source Secret.
                      items:
                        description: One Secret to copy. Any string may hold ${{ CEL
                          }}.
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
                                description: The source Secret's name. Defaults to
                                  the copy's.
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
                                - message: must be a length of time in h, m and s,
                                    such as 12h, 90s or 1h30m
                                  rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                              keys:
                                description: |-
                                  The keys to make. A key that you add is made at once. Any other edit counts from the next rotation, and a key
                                  that you remove keeps its value.
                                items:
                                  description: One key to make, from the operating
                                    system's random generator.
                                  properties:
                                    alphabet:
                                      description: The characters that a password
                                        is drawn from, each written out. Defaults
                                        to ASCII letters and digits.
                                      maxLength: 256
                                      minLength: 2
                                      nullable: true
                                      type: string
                                    format:
                                      default: Password
                                      description: Password for characters of the
                                        alphabet, Bytes for random bytes, and Hex
                                        or Base64 for random bytes as text.
                                      enum:
                                      - Password
                                      - Bytes
                                      - Hex
                                      - Base64
                                      type: string
                                    length:
                                      default: 32
                                      description: How many characters a password
                                        has, or how many random bytes the other formats
                                        hold.
                                      format: uint16
                                      maximum: 4096
                                      minimum: 4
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
                                  description: The key in the copy. Defaults to name.
                                    No two entries may write the same key.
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
                      maxItems: 256
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    values:
                      description: Values that its classes declare, in place of their
                        defaults. Expressions read them as ns.values.
                      nullable: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              minReadyClusters:
                description: |-
                  The service is Ready once this many members are. Defaults to all of them, or to the one holder under modes
                  Primary and Single. status.problems still lists the others.
                format: uint32
                maximum: 1000000
                minimum: 1
                nullable: true
                type: integer
              mode:
                default: All
                description: |-
                  Which placed members get the resources and the Gateway: All; only the Primary; or a Single reachable member, the
                  first by name. A Single service moves when its holder is no longer placed or has not answered for failoverAfter,
                  and does not move back. A holder that returns is demoted before anything else is written to it. Namespaces with
                  their own resources, stores and secrets go to all placed members in every mode. A change between Primary and
                  Single is a handover, and a change to or from All is not.
                enum:
                - All
                - Primary
                - Single
                type: string
              patches:
                description: Changes to those objects, made in order.
                items:
                  description: A change to some of the service's objects.
                  properties:
                    patch:
                      description: |-
                        A map to merge, a list of JSON 6902 operations, or a string: the YAML text of either, or one expression that
                        gives either. A patch applies whole or not at all. Any string may hold ${{ CEL }}. Text is parsed before its
                        expressions are evaluated, so quote any that YAML would misread. {$patch: delete} leaves the object out, and
                        needs a kind or a name in target. "${{ null }}" removes a key. A plain null that a client-side apply has dropped
                        holds the change with InvalidSpec.
                      x-kubernetes-preserve-unknown-fields: true
                    strategy:
                      description: |-
                        How a map is applied. Merge replaces lists. Strategic merges the lists of built-in kinds by their keys, as
                        kustomize does, with $patch: delete and $patch: replace. If omitted, and for a custom resource under Strategic,
                        lists are replaced, but a patch that would drop a named item or a field of a container is refused.
                      enum:
                      - Merge
                      - Strategic
                      - null
                      nullable: true
                      type: string
                    target:
                      default: {}
                      description: |-
                        The objects to change: resources, those of sources, Certificates and the Gateway. A field that is omitted
                        matches any. If a patch has matched before and matches nothing, the change is held with PatchFailed, also after
                        an edit of either target or patch. A patch that has never matched is only a remark.
                      properties:
                        group:
                          description: The API group; empty for the core group.
                          nullable: true
                          type: string
                        kind:
                          description: The kind.
                          nullable: true
                          type: string
                        name:
                          description: The object's name.
                          nullable: true
                          type: string
                        namespace:
                          description: The object's namespace.
                          nullable: true
                          type: string
                        version:
                          description: The API version, without the group.
                          nullable: true
                          type: string
                      type: object
                    when:
                      description: A CEL condition. The patch is left out on the members
                        where it is false.
                      maxLength: 4096
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - patch
                  type: object
                maxItems: 100
                type: array
              platform:
                description: The Platform that this belongs to. It cannot be changed.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: 'must be a DNS label: use at most 63 lower-case letters,
                    digits and ''-'', with no ''-'' at either end'
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                - message: 'platform is immutable: delete this object and create it
                    under the other Platform'
                  rule: self == oldSelf
              resources:
                description: |-
                  Any other objects, in any order. An object that you remove is pruned only once the service's other objects on
                  that cluster are applied.
                items:
                  description: One object to keep in place.
                  properties:
                    manifest:
                      description: |-
                        The object. Any string may hold ${{ CEL }}, which is evaluated for each member. A namespaced kind needs
                        metadata.namespace, except in the resources of a namespace. A List stands for its items. The object waits for
                        its Namespace and its CRD. chandler.dev/force never recreates a Namespace, a CRD or a volume, nor anything for a
                        manifest that is invalid.
                      properties:
                        apiVersion:
                          description: The object's API group and version.
                          type: string
                        kind:
                          description: The object's kind.
                          type: string
                      required:
                      - apiVersion
                      - kind
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    target:
                      default: Workload
                      description: |-
                        Where the object goes: on each member, or on the provisioner once for each different result. In a guarded
                        namespace of the provisioner, a Role, a RoleBinding or a ServiceAccount token Secret stalls its owner, and a
                        manifest of the Namespace adds no labels or annotations.
                      enum:
                      - Workload
                      - Provisioner
                      type: string
                    when:
                      description: A CEL condition. The object is left out on the
                        members where it is false.
                      maxLength: 4096
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - manifest
                  type: object
                maxItems: 500
                type: array
              rollout:
                description: The stages in which a change of content reaches the members.
                  Defaults to the Platform's; {} means at once.
                nullable: true
                properties:
                  onFailure:
                    default: Halt
                    description: |-
                      Halt updates no more members, and goes on if the failed member recovers. Rollback returns the updated members to
                      the last complete revision as an undo does, and does not try again by itself. With no complete revision,
                      Rollback halts.
                    enum:
                    - Halt
                    - Rollback
                    type: string
                  stages:
                    description: |-
                      A member is in the first stage that selects it, and the rest form a last stage. With no stages, a change goes to
                      all members at once. An edit counts at once, so removing the stages releases the revision to all. While the
                      rollout is invalid, no further member is updated. An unreachable or suspended member is skipped and caught up
                      later, but a member that stops answering just after it got the revision is first waited for, until timeout. A
                      stage whose members are all skipped does not pass.
                    items:
                      description: Clusters that get a change together.
                      properties:
                        approval:
                          default: false
                          description: Wait for chandler rollout promote before this
                            stage begins.
                          type: boolean
                        clusterSelector:
                          description: |-
                            The stage's members, by their labels. Omit it for every member that is left. If it matches no member of the
                            Platform, the stage waits for a promotion, since that is probably a typo. If it matches only members where the
                            object is not placed, the stage is passed over with the remark StageEmpty.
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
                                - message: values must be given for In and NotIn,
                                    and left out for Exists and DoesNotExist
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                    && size(self.values) > 0)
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
                              - message: each key must be a name of at most 63 letters,
                                  digits, '-', '_' and '.', after an optional prefix/
                                rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          type: object
                          x-kubernetes-map-type: atomic
                        maxConcurrent:
                          description: |-
                            How many members may have the change and not be healthy yet: a number, or a share of the stage such as 25%,
                            which is rounded down to at least one. Defaults to all.
                          nullable: true
                          x-kubernetes-int-or-string: true
                        name:
                          description: The stage's name.
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be a DNS label: use at most 63 lower-case
                              letters, digits and ''-'', with no ''-'' at either end'
                            rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                        soak:
                          description: How long the stage's members must stay healthy
                            before it passes.
                          maxLength: 32
                          minLength: 2
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a length of time in h, m and s, such
                              as 12h, 90s or 1h30m
                            rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                        window:
                          description: When the stage's members may be given a change.
                            Soaks, repairs and an undo go on outside the window.
                          nullable: true
                          properties:
                            days:
                              description: The days on which the window opens. Omit
                                it for every day.
                              items:
                                enum:
                                - Mon
                                - Tue
                                - Wed
                                - Thu
                                - Fri
                                - Sat
                                - Sun
                                type: string
                              maxItems: 7
                              nullable: true
                              type: array
                            from:
                              description: When the window opens, such as "09:00".
                              maxLength: 5
                              type: string
                            timeZone:
                              description: The zone of both times, such as Europe/Berlin,
                                with its summer time. Defaults to UTC.
                              maxLength: 64
                              nullable: true
                              type: string
                            to:
                              description: When the window closes, up to "24:00".
                                A time before from is on the next day.
                              maxLength: 5
                              type: string
                          required:
                          - from
                          - to
                          type: object
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-validations:
                    - message: each stage needs a name of its own
                      rule: self.all(a, self.exists_one(b, b.name == a.name))
                  timeout:
                    default: 600s
                    description: How long each member has to become healthy.
                    maxLength: 32
                    minLength: 2
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time in h, m and s, such as 12h,
                        90s or 1h30m
                      rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                type: object
                x-kubernetes-map-type: atomic
              servers:
                description: |-
                  The HTTPS servers of one Gateway, named after the service, in the ingress namespace. Any string
                  may hold ${{ CEL }}.
                items:
                  description: One HTTPS server.
                  properties:
                    credentialName:
                      description: The TLS Secret, which is copied from the ingress
                        namespace of the provisioner.
                      maxLength: 1024
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                      type: string
                    hosts:
                      description: |-
                        The hosts that the server answers for. Under Gateway API each is a listener. namespace/host admits routes from
                        that namespace only, */host from all, and ./host from the ingress namespace. Under Istio a plain host admits
                        all. Under Gateway API it admits the namespaces that the service declares, makes or has a route in, or else the
                        ingress namespace.
                      items:
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                    name:
                      description: A name that is unique within the service.
                      minLength: 1
                      type: string
                    port:
                      default: 443
                      description: The port.
                      format: uint16
                      maximum: 65535
                      minimum: 1
                      type: integer
                  required:
                  - credentialName
                  - hosts
                  - name
                  type: object
                maxItems: 64
                type: array
              sources:
                description: 'Objects to fetch: files, OCI artifacts, Git repositories
                  and Helm charts.'
                items:
                  description: |-
                    Objects as their makers ship them. Give one of url, oci, git and helm. ${{ CEL }} is evaluated for each member in path,
                    namespace and git.ref, and in a chart's version, releaseName, namespace, valuesFrom and values.
                  properties:
                    auth:
                      description: |-
                        Sign in to this cloud's registry with the operator's own identity: ECR, Artifact Registry or Azure Container
                        Registry. For oci, and for a chart in a registry. Any other host is refused.
                      enum:
                      - aws
                      - gcp
                      - azure
                      - null
                      nullable: true
                      type: string
                    digest:
                      description: |-
                        The SHA-256 that the file, the artifact's manifest or the chart's archive must have. For a chart in a registry,
                        the digest of its manifest works too. Without a digest, Chandler trusts what it first fetches over HTTPS.
                        Chandler fetches again only when the address, chart, version or digest changes, so set the new digest to follow
                        a tag that has moved. Git and a range of versions take no digest.
                      maxLength: 71
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be sha256: and 64 lower-case hex digits'
                        rule: self.matches('^sha256:[0-9a-f]{64}$')
                    git:
                      description: A Git repository.
                      nullable: true
                      properties:
                        interval:
                          description: |-
                            How often a branch is looked up. Defaults to 5m. Changing the service's annotation chandler.dev/fetch looks at
                            once.
                          maxLength: 32
                          minLength: 2
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a length of time in h, m and s, such
                              as 12h, 90s or 1h30m
                            rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                          - message: must be at least 1s
                            rule: duration(self) >= duration('1s')
                        ref:
                          description: |-
                            A branch, a tag, or a commit's 40 hex digits. Defaults to the repository's default branch. Each new commit on a
                            branch is a revision. A tag is looked up once, so moving it changes nothing.
                          maxLength: 1024
                          minLength: 1
                          nullable: true
                          type: string
                        url:
                          description: The repository's address, as https://host/path
                            or ssh://user@host:port/path.
                          maxLength: 1024
                          type: string
                          x-kubernetes-validations:
                          - message: must be like https://host/path or ssh://git@host/path,
                              with any password in secretRef
                            rule: 'self.matches(''^(https://|ssh://([^/@: ]+@)?)[^/@
                              ]+(/[^ ]*)?$'')'
                      required:
                      - url
                      type: object
                    helm:
                      description: A Helm chart.
                      nullable: true
                      properties:
                        chart:
                          description: The chart's name.
                          maxLength: 253
                          pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                          type: string
                        interval:
                          description: |-
                            How often a range is looked up. Defaults to 1h. Changing the service's annotation chandler.dev/fetch looks at
                            once.
                          maxLength: 32
                          minLength: 2
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a length of time in h, m and s, such
                              as 12h, 90s or 1h30m
                            rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                          - message: must be at least 1s
                            rule: duration(self) >= duration('1s')
                        namespace:
                          description: |-
                            The release's namespace. Defaults to the source's, and else to default. List it in managedNamespaces to have it
                            made.
                          maxLength: 1024
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be a DNS label: use at most 63 lower-case
                              letters, digits and ''-'', with no ''-'' at either end'
                            rule: self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?|(?s:.*[$][{][{].*))$')
                        releaseName:
                          description: The release's name, as templates see it. Defaults
                            to the source's name.
                          maxLength: 1024
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9.]{0,51}[a-z0-9])?$|[$][{][{]
                          type: string
                        repository:
                          description: |-
                            The URL of a chart repository, or an oci:// path without the chart's name. A URL's query is sent with the index,
                            and with the charts beside it.
                          maxLength: 1024
                          type: string
                          x-kubernetes-validations:
                          - message: must be an https://, http:// or oci:// URL, with
                              any password in secretRef
                            rule: self.matches('^(https?|oci)://[^/@ ]+(/[^ ]*)?$')
                        values:
                          description: |-
                            The chart's values: a map, or one ${{ CEL }} that gives a map. Any string in the map may hold ${{ CEL }} too, which
                            is evaluated for each member. To remove one of the chart's defaults, write "${{ null }}", since a client-side
                            kubectl apply drops a plain null. Quote a version such as 1.10, which Helm would read as 1.1.
                          x-kubernetes-preserve-unknown-fields: true
                        valuesFrom:
                          description: |-
                            Values from ConfigMaps and Secrets of the provisioner. They are merged in order, as Helm merges files, and values
                            comes last. A change of their content is a revision.
                          items:
                            description: One key of a ConfigMap or a Secret on the
                              provisioner. Give one of configMapRef and secretRef.
                            properties:
                              configMapRef:
                                description: A key of a ConfigMap.
                                nullable: true
                                properties:
                                  key:
                                    description: Defaults to values.yaml.
                                    maxLength: 1024
                                    nullable: true
                                    pattern: ^[-._a-zA-Z0-9]+$|[$][{][{]
                                    type: string
                                  name:
                                    description: The object's name.
                                    maxLength: 1024
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                                    type: string
                                  namespace:
                                    description: |-
                                      A namespace of the provisioner that is not guarded. Defaults to the one with the name of the release's namespace.
                                      A Secret in any other must list the release's namespace in its annotation chandler.dev/share-with.
                                    maxLength: 1024
                                    nullable: true
                                    pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$|[$][{][{]
                                    type: string
                                required:
                                - name
                                type: object
                              optional:
                                description: |-
                                  Pass over this entry where the object or its key does not exist. Content that a chart has been given must be
                                  emptied before it is deleted.
                                type: boolean
                              secretRef:
                                description: A key of a Secret. Its values reach Helm
                                  and the member, and are shown nowhere.
                                nullable: true
                                properties:
                                  key:
                                    description: Defaults to values.yaml.
                                    maxLength: 1024
                                    nullable: true
                                    pattern: ^[-._a-zA-Z0-9]+$|[$][{][{]
                                    type: string
                                  name:
                                    description: The object's name.
                                    maxLength: 1024
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                                    type: string
                                  namespace:
                                    description: |-
                                      A namespace of the provisioner that is not guarded. Defaults to the one with the name of the release's namespace.
                                      A Secret in any other must list the release's namespace in its annotation chandler.dev/share-with.
                                    maxLength: 1024
                                    nullable: true
                                    pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$|[$][{][{]
                                    type: string
                                required:
                                - name
                                type: object
                              targetPath:
                                description: |-
                                  Take the key's content as the text of this one value, not as a file of values. The path is written as for
                                  helm --set, such as auth.password or users[0].token, with \. for a dot within a key.
                                maxLength: 1024
                                minLength: 1
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: give exactly one of configMapRef and secretRef
                              rule: has(self.configMapRef) != has(self.secretRef)
                          maxItems: 32
                          type: array
                        version:
                          description: |-
                            One version, or a range in Helm's syntax such as ~2.9 or ">=2.9.0 <4". Each new result of a range is a revision.
                            1.0.0 also finds 1.0.0+up2, and 2.9 is the one version 2.9.0. As in Helm, an index's digests are not checked, so
                            pin one version with the source's digest.
                          maxLength: 1024
                          type: string
                          x-kubernetes-validations:
                          - message: must be a version such as 2.9.0, or a range such
                              as ~2.9
                            rule: self.matches('^([ <>=!~^]*v?[0-9xX*][-+.,|*<>=!~^
                              A-Za-z0-9]*|(?s:.*[$][{][{].*))$')
                      required:
                      - chart
                      - repository
                      - version
                      type: object
                      x-kubernetes-map-type: atomic
                    name:
                      description: A name that is unique within the service.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be a DNS label: use at most 63 lower-case letters,
                          digits and ''-'', with no ''-'' at either end'
                        rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                    namespace:
                      description: The namespace of the namespaced objects that name
                        none.
                      maxLength: 1024
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be a DNS label: use at most 63 lower-case letters,
                          digits and ''-'', with no ''-'' at either end'
                        rule: self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?|(?s:.*[$][{][{].*))$')
                    oci:
                      description: |-
                        An OCI artifact by tag or digest, such as registry.example.com/monitoring:0.18. Its first layer is read like a
                        url, which suits what flux push artifact writes. An image index stands for its first manifest. For a registry
                        without TLS, write http:// before it and give a digest.
                      maxLength: 1024
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: must be like registry.example.com/name:tag
                        rule: self.matches('^(oci://|http://)?[^/@ ]+/[-a-z0-9_./]+(:[-A-Za-z0-9_.]+)?(@sha256:[0-9a-f]{64})?$')
                    path:
                      description: |-
                        The folder or file to read in a repository, archive or artifact. A folder with a kustomization.yaml is built by
                        kustomize, with no remote base, plugin or path that leaves the source. In any other folder every .yaml, .yml and
                        .json file counts, outside hidden folders.
                      maxLength: 1024
                      minLength: 1
                      nullable: true
                      type: string
                    secretRef:
                      description: |-
                        A Secret of the operator's namespace, with username and password, or bearerToken, or else a .dockerconfigjson
                        with an entry for the source's host. Its ca.crt is trusted beside the system's CAs. Chandler sends credentials
                        only over HTTPS, to the source's own host and port or to its registry's token service. They follow no redirect
                        or index to another host. For ssh:// it has identity and known_hosts, and password if the key has a
                        passphrase. If the Secret or the service changes, Chandler retries a failed source at once.
                      nullable: true
                      properties:
                        name:
                          description: The Secret's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    url:
                      description: |-
                        A file of YAML or JSON, or a .tar.gz of such files. It needs a digest. YAML is read as kubectl reads it, and ${{
                        in it is text. A List stands for its items, and of an object that is given twice the last counts. A source with
                        no objects is an error, since it would prune all that it had.
                      maxLength: 2048
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: must be an https:// or http:// URL, with any password
                          in secretRef
                        rule: self.matches('^https?://[^/@ ]+(/[^ ]*)?$')
                    verify:
                      description: Accept the content only if cosign has signed it
                        with one of your keys. For oci, and for a chart in a registry.
                      nullable: true
                      properties:
                        secretRef:
                          description: |-
                            A Secret of the operator's namespace. Each entry whose name ends in .pub is a public key, and one of them must
                            have signed the content. When the Secret changes, stored content is checked again.
                          properties:
                            name:
                              description: The Secret's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required:
                          - name
                          type: object
                      required:
                      - secretRef
                      type: object
                    when:
                      description: A CEL condition. The source is left out on the
                        members where it is false.
                      maxLength: 4096
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: give exactly one of url, oci, git and helm
                    rule: '(has(self.url) ? 1 : 0) + (has(self.oci) ? 1 : 0) + (has(self.git)
                      ? 1 : 0) + (has(self.helm) ? 1 : 0) == 1'
                  - message: 'url needs a digest: `chandler import` works it out'
                    rule: '!has(self.url) || has(self.digest)'
                  - message: 'a range of versions needs HTTPS and takes no digest:
                      change that, or give one exact version'
                    rule: '!(has(self.helm) && !self.helm.version.matches(''^v?[0-9]+([.][0-9]+)*([-+][-+.A-Za-z0-9]+)?$|[$][{][{]''))
                      || !(has(self.digest) || self.helm.repository.startsWith(''http:''))'
                  - message: 'git takes no digest: give a commit as git.ref'
                    rule: '!has(self.git) || !has(self.digest)'
                  - message: 'verify is for oci and for a chart in an oci:// repository:
                      remove it'
                    rule: '!has(self.verify) || has(self.oci) || (has(self.helm) &&
                      self.helm.repository.startsWith(''oci:''))'
                  - message: 'auth: aws is for oci or an oci:// repository in that
                      cloud''s own registry: use secretRef'
                    rule: '!has(self.auth) || self.auth != ''aws'' || (has(self.oci)
                      && self.oci.matches(''^(oci://)?[0-9]{12}[.]dkr[.-]ecr(-fips)?[.][a-z]+(-[a-z]+)+-[0-9]+[.](amazonaws[.]com([.]cn)?|on[.]aws)(/|$)''))
                      || (has(self.helm) && self.helm.repository.matches(''^(oci://)?[0-9]{12}[.]dkr[.-]ecr(-fips)?[.][a-z]+(-[a-z]+)+-[0-9]+[.](amazonaws[.]com([.]cn)?|on[.]aws)(/|$)''))'
                  - message: 'auth: gcp is for oci or an oci:// repository in that
                      cloud''s own registry: use secretRef'
                    rule: '!has(self.auth) || self.auth != ''gcp'' || (has(self.oci)
                      && self.oci.matches(''^(oci://)?([-a-z0-9]+-docker[.]pkg[.]dev|([a-z]+[.])?gcr[.]io)(/|$)''))
                      || (has(self.helm) && self.helm.repository.matches(''^(oci://)?([-a-z0-9]+-docker[.]pkg[.]dev|([a-z]+[.])?gcr[.]io)(/|$)''))'
                  - message: 'auth: azure is for oci or an oci:// repository in that
                      cloud''s own registry: use secretRef'
                    rule: '!has(self.auth) || self.auth != ''azure'' || (has(self.oci)
                      && self.oci.matches(''^(oci://)?[-a-z0-9]+[.]azurecr[.](io|cn|us)(/|$)''))
                      || (has(self.helm) && self.helm.repository.matches(''^(oci://)?[-a-z0-9]+[.]azurecr[.](io|cn|us)(/|$)''))'
                  - message: 'plain HTTP needs a digest: add one, or use HTTPS'
                    rule: has(self.digest) || !((has(self.oci) && self.oci.startsWith('http:'))
                      || (has(self.helm) && self.helm.repository.startsWith('http:')))
                  - message: 'path is for url, oci and git: remove it'
                    rule: '!has(self.helm) || !has(self.path)'
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              suspend:
                default: false
                description: |-
                  Freeze what this puts on clusters: no apply, no prune, no move. Tokens are still renewed, and
                  access is still revoked.
                type: boolean
              wait:
                default: true
                description: |-
                  Count a resource as ready only once it is healthy, not once it is applied. A workload's Pods must be ready, a Job
                  complete or suspended, and a custom resource accepted by its controller. What certs, servers and secrets make
                  shows in SecretsSynced instead.
                type: boolean
            required:
            - platform
            type: object
            x-kubernetes-validations:
            - message: 'this takes out clusterNames and clusterSelector, which would
                select every cluster: write `clusterSelector: {}` if you mean that,
                or `clusterNames: []` for none'
              rule: (has(self.clusterNames) || has(self.clusterSelector)) || !(has(oldSelf.clusterNames)
                || has(oldSelf.clusterSelector))
            - message: 'this empties clusterSelector, which would select every cluster:
                write `clusterSelector: {}` if you mean that, or `clusterNames: []`
                for none'
              rule: '!(has(self.clusterSelector) && has(oldSelf.clusterSelector) &&
                (has(self.clusterSelector.matchLabels) || has(self.clusterSelector.matchExpressions))
                && ((has(oldSelf.clusterSelector.matchLabels) && size(oldSelf.clusterSelector.matchLabels)
                > 0) || (has(oldSelf.clusterSelector.matchExpressions) && size(oldSelf.clusterSelector.matchExpressions)
                > 0))) || ((has(self.clusterSelector.matchLabels) && size(self.clusterSelector.matchLabels)
                > 0) || (has(self.clusterSelector.matchExpressions) && size(self.clusterSelector.matchExpressions)
                > 0))'
          status:
            default:
              observedGeneration: -1
            description: What the operator last saw of the service.
            nullable: true
            properties:
              clusterStates:
                description: |-
                  For a ManagedNamespace, service, class or refresh: the indexes of the clusters on which it is not ready or
                  not synced, however many they are. Absent if there is none, and on the other kinds.
                nullable: true
                properties:
                  failing:
                    description: Where something is wrong, or a rollout has failed,
                      such as 1-3,7.
                    type: string
                  pending:
                    description: Where it is on its way.
                    type: string
                  undone:
                    description: Where an undo or a rollback has withdrawn the spec's
                      revision, and an earlier one is healthy.
                    type: string
                  unsynced:
                    description: Where it is ready, but a store, a copy or a Certificate
                      does not work.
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
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
              holder:
                description: Under modes Primary and Single, the cluster that has
                  the resources.
                nullable: true
                type: string
              moreProblems:
                description: There are more problems than are listed.
                type: boolean
              observedFetch:
                description: |-
                  The last value of the annotation chandler.dev/fetch for which every branch and range has been looked up, so that
                  rollout covers what was found. A digest stands for a value of more than 256 bytes.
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
                      description: The field that it concerns, such as spec.secrets[0].from.name.
                        The field is the owner's, if an owner is given.
                      nullable: true
                      type: string
                    message:
                      description: The subject, the cause and the next step, for a
                        person. A program should read the other fields.
                      type: string
                    object:
                      description: The object that it concerns, if it concerns one.
                      nullable: true
                      properties:
                        group:
                          description: The object's API group. Absent for the core
                            group.
                          type: string
                        kind:
                          description: The object's kind.
                          type: string
                        name:
                          description: The object's name.
                          type: string
                        namespace:
                          description: The object's namespace. Absent for a cluster-scoped
                            object.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    owner:
                      description: 'The Chandler object to correct, if it is not this
                        one: a namespace''s class, or a namespace that uses this class.'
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
                description: How many clusters have everything that this generation
                  asks for. For a Platform, how many are reached.
                format: uint32
                minimum: 0
                type: integer
              rollout:
                description: How far the latest change has got, and the revisions
                  that are kept.
                nullable: true
                properties:
                  history:
                    description: The revisions that are kept, newest first.
                    items:
                      description: One version of the content.
                      properties:
                        complete:
                          default: false
                          description: It has been healthy on every cluster that could
                            be reached.
                          type: boolean
                        found:
                          description: What its Git refs and ranges of versions were
                            found to be; at most 20.
                          items:
                            type: string
                          type: array
                        manager:
                          description: The field manager that made the change.
                          nullable: true
                          type: string
                        revision:
                          description: Its digest.
                          type: string
                        sources:
                          description: What its sources were resolved to.
                          items:
                            description: What a source was resolved to.
                            properties:
                              digest:
                                description: The SHA-256 of the file, the artifact
                                  or the chart's archive, or the Git commit.
                                type: string
                              name:
                                description: The source's name.
                                type: string
                            required:
                            - digest
                            - name
                            type: object
                          type: array
                        time:
                          description: When the spec last came to it.
                          format: date-time
                          type: string
                      required:
                      - revision
                      - time
                      type: object
                    type: array
                  ignored:
                    description: For a class, the namespaces whose own settings fail
                      and that are not waited for; at most 20.
                    items:
                      description: Something that a rollout does not wait for.
                      properties:
                        message:
                          description: Why.
                          type: string
                        name:
                          description: The cluster, or what declares the namespace.
                          type: string
                      required:
                      - message
                      - name
                      type: object
                    type: array
                  message:
                    description: What it waits for, or what went wrong.
                    type: string
                  paused:
                    description: No further cluster is updated.
                    type: boolean
                  phase:
                    description: |-
                      Ready needs Complete. Halted and RolledBack are Stalled. NotApplied says that no cluster could get a revision
                      that no stage holds back. Such a revision is Complete once it is Ready, or has been healthy on every cluster
                      that could be reached.
                    enum:
                    - Progressing
                    - Soaking
                    - Waiting
                    - Paused
                    - Halted
                    - RolledBack
                    - NotApplied
                    - Complete
                    type: string
                  promotion:
                    description: While a stage waits for approval, the value of the
                      annotation chandler.dev/promote that releases it.
                    nullable: true
                    type: string
                  revision:
                    description: The revision that the clusters are to have.
                    nullable: true
                    type: string
                  skipped:
                    description: The clusters that are passed over until they are
                      back, or that an undo leaves alone; at most 20.
                    items:
                      description: Something that a rollout does not wait for.
                      properties:
                        message:
                          description: Why.
                          type: string
                        name:
                          description: The cluster, or what declares the namespace.
                          type: string
                      required:
                      - message
                      - name
                      type: object
                    type: array
                  stage:
                    description: The first stage that is not done.
                    nullable: true
                    type: string
                  stages:
                    description: Each stage, in order.
                    items:
                      description: How far one stage has got.
                      properties:
                        healthyClusters:
                          description: How many of those have become healthy on it.
                          format: uint32
                          minimum: 0
                          type: integer
                        name:
                          description: The stage's name.
                          type: string
                        passed:
                          description: It has proved the revision.
                          type: boolean
                        totalClusters:
                          description: How many clusters it has.
                          format: uint32
                          minimum: 0
                          type: integer
                        updatedClusters:
                          description: How many of them have been given the revision.
                          format: uint32
                          minimum: 0
                          type: integer
                      required:
                      - healthyClusters
                      - name
                      - passed
                      - totalClusters
                      - updatedClusters
                      type: object
                    type: array
                  updatedClusters:
                    default: 0
                    description: How many clusters have been given the revision.
                    format: uint32
                    minimum: 0
                    type: integer
                  withdrawnRevision:
                    description: After an undo or a rollback, the revision that the
                      spec still states.
                    nullable: true
                    type: string
                required:
                - phase
                type: object
              rotations:
                description: The rollouts of its staged secrets; at most 64.
                items:
                  description: The rollout of one staged secret.
                  properties:
                    name:
                      description: The copy's name.
                      type: string
                    namespace:
                      description: The copy's namespace.
                      type: string
                    rollout:
                      description: How far its latest value has got, and the versions
                        that are kept.
                      properties:
                        history:
                          description: The revisions that are kept, newest first.
                          items:
                            description: One version of the content.
                            properties:
                              complete:
                                default: false
                                description: It has been healthy on every cluster
                                  that could be reached.
                                type: boolean
                              found:
                                description: What its Git refs and ranges of versions
                                  were found to be; at most 20.
                                items:
                                  type: string
                                type: array
                              manager:
                                description: The field manager that made the change.
                                nullable: true
                                type: string
                              revision:
                                description: Its digest.
                                type: string
                              sources:
                                description: What its sources were resolved to.
                                items:
                                  description: What a source was resolved to.
                                  properties:
                                    digest:
                                      description: The SHA-256 of the file, the artifact
                                        or the chart's archive, or the Git commit.
                                      type: string
                                    name:
                                      description: The source's name.
                                      type: string
                                  required:
                                  - digest
                                  - name
                                  type: object
                                type: array
                              time:
                                description: When the spec last came to it.
                                format: date-time
                                type: string
                            required:
                            - revision
                            - time
                            type: object
                          type: array
                        ignored:
                          description: For a class, the namespaces whose own settings
                            fail and that are not waited for; at most 20.
                          items:
                            description: Something that a rollout does not wait for.
                            properties:
                              message:
                                description: Why.
                                type: string
                              name:
                                description: The cluster, or what declares the namespace.
                                type: string
                            required:
                            - message
                            - name
                            type: object
                          type: array
                        message:
                          description: What it waits for, or what went wrong.
                          type: string
                        paused:
                          description: No further cluster is updated.
                          type: boolean
                        phase:
                          description: |-
                            Ready needs Complete. Halted and RolledBack are Stalled. NotApplied says that no cluster could get a revision
                            that no stage holds back. Such a revision is Complete once it is Ready, or has been healthy on every cluster
                            that could be reached.
                          enum:
                          - Progressing
                          - Soaking
                          - Waiting
                          - Paused
                          - Halted
                          - RolledBack
                          - NotApplied
                          - Complete
                          type: string
                        promotion:
                          description: While a stage waits for approval, the value
                            of the annotation chandler.dev/promote that releases it.
                          nullable: true
                          type: string
                        revision:
                          description: The revision that the clusters are to have.
                          nullable: true
                          type: string
                        skipped:
                          description: The clusters that are passed over until they
                            are back, or that an undo leaves alone; at most 20.
                          items:
                            description: Something that a rollout does not wait for.
                            properties:
                              message:
                                description: Why.
                                type: string
                              name:
                                description: The cluster, or what declares the namespace.
                                type: string
                            required:
                            - message
                            - name
                            type: object
                          type: array
                        stage:
                          description: The first stage that is not done.
                          nullable: true
                          type: string
                        stages:
                          description: Each stage, in order.
                          items:
                            description: How far one stage has got.
                            properties:
                              healthyClusters:
                                description: How many of those have become healthy
                                  on it.
                                format: uint32
                                minimum: 0
                                type: integer
                              name:
                                description: The stage's name.
                                type: string
                              passed:
                                description: It has proved the revision.
                                type: boolean
                              totalClusters:
                                description: How many clusters it has.
                                format: uint32
                                minimum: 0
                                type: integer
                              updatedClusters:
                                description: How many of them have been given the
                                  revision.
                                format: uint32
                                minimum: 0
                                type: integer
                            required:
                            - healthyClusters
                            - name
                            - passed
                            - totalClusters
                            - updatedClusters
                            type: object
                          type: array
                        updatedClusters:
                          default: 0
                          description: How many clusters have been given the revision.
                          format: uint32
                          minimum: 0
                          type: integer
                        withdrawnRevision:
                          description: After an undo or a rollback, the revision that
                            the spec still states.
                          nullable: true
                          type: string
                      required:
                      - phase
                      type: object
                  required:
                  - name
                  - namespace
                  - rollout
                  type: object
                type: array
              sources:
                description: What each source was resolved to.
                items:
                  description: What a source was resolved to.
                  properties:
                    digest:
                      description: The SHA-256 of the file, the artifact or the chart's
                        archive, or the Git commit.
                      type: string
                    name:
                      description: The source's name.
                      type: string
                  required:
                  - digest
                  - name
                  type: object
                type: array
              successor:
                description: The cluster that gets them once the holder has given
                  them up.
                nullable: true
                type: string
              syncProblem:
                description: Why SecretsSynced is False, in the form of an entry of
                  problems. Absent otherwise.
                nullable: true
                properties:
                  cluster:
                    description: The cluster that it concerns, if it concerns one.
                    nullable: true
                    type: string
                  field:
                    description: The field that it concerns, such as spec.secrets[0].from.name.
                      The field is the owner's, if an owner is given.
                    nullable: true
                    type: string
                  message:
                    description: The subject, the cause and the next step, for a person.
                      A program should read the other fields.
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
                        description: The object's namespace. Absent for a cluster-scoped
                          object.
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                  owner:
                    description: 'The Chandler object to correct, if it is not this
                      one: a namespace''s class, or a namespace that uses this class.'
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
                minimum: 0
                type: integer
              valueDigests:
                additionalProperties:
                  type: string
                description: |-
                  For each thing that valuesFrom reads, a digest of its name and one of its content, which for a Secret is keyed.
                  chandler diff --plan tells by these whether a file has changed. Absent if there are more than 2,000.
                type: object
              versions:
                description: |-
                  Which version of each source the clusters run. A cluster that cannot be reached is listed as it was last seen.
                  chandler versions shows this by name.
                items:
                  description: One version of a source, and where it runs.
                  properties:
                    address:
                      description: The address of the file, the artifact, the repository
                        or the chart, without any user or query.
                      type: string
                    clusters:
                      description: The indexes of the clusters on which this is the
                        last version that was applied whole, such as 1-3,7.
                      type: string
                    digest:
                      description: The SHA-256 of the file, the artifact or the chart's
                        archive, or the Git commit.
                      type: string
                    source:
                      description: The source's name.
                      type: string
                    updating:
                      description: The indexes of the clusters that have been given
                        it, and may have only some of its objects.
                      type: string
                    version:
                      description: The chart's version, the artifact's tag, or the
                        Git ref with its commit. Absent for a file.
                      nullable: true
                      type: string
                  required:
                  - address
                  - digest
                  - source
                  type: object
                type: array
            type: object
        required:
        - spec
        title: OptionalService
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name must be a DNS label: use at most 63 lower-case letters,
            digits and ''-'', with no ''-'' at either end'
          rule: size(self.metadata.name) <= 63 && self.metadata.name.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: chandler
    app.kubernetes.io/name: chandler
    app.kubernetes.io/version: 0.2.0
  name: platforms.chandler.dev
spec:
  group: chandler.dev
  names:
    categories:
    - chandler
    kind: Platform
    plural: platforms
    shortNames:
    - plat
    singular: platform
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.clusters
      name: Clusters
      type: string
    - jsonPath: .status.primaryCluster
      name: Primary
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
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A Platform lists the workload clusters that this cluster, the
          provisioner, supplies.
        properties:
          spec:
            description: The clusters of a platform, and the settings that they share.
            properties:
              adoptExisting:
                default: false
                description: |-
                  Take over objects that someone else made, and clusters that belong to another Platform, instead of reporting a
                  Conflict. A Platform that has lost a cluster takes it back only after its own spec changes.
                type: boolean
              clusters:
                description: |-
                  The members. A member that chandler join has added stays when you apply a file that has never listed it. If the
                  Platform is applied client-side, an edit by hand that drops such an entry must also drop its annotation
                  joined.chandler.dev/<name>.
                items:
                  description: One workload cluster.
                  properties:
                    auth:
                      description: |-
                        Reach the member with the operator's own identity, in place of a stored kubeconfig. Give one of oidc, aws, gcp and
                        azure. A cloud's API gives the member's address and CA.
                      nullable: true
                      properties:
                        aws:
                          description: An EKS cluster, reached with the operator's
                            AWS identity.
                          nullable: true
                          properties:
                            cluster:
                              description: |-
                                The cluster's ARN, such as arn:aws:eks:eu-west-1:111122223333:cluster/one. The identity needs
                                eks:DescribeCluster on it.
                              maxLength: 256
                              pattern: ^arn:aws[-a-z]*:eks:[a-z]+(-[a-z]+)+-[0-9]+:[0-9]{12}:cluster/[A-Za-z0-9][-A-Za-z0-9_]*$
                              type: string
                            externalID:
                              description: The external ID that the role's trust policy
                                asks for.
                              maxLength: 1224
                              minLength: 2
                              nullable: true
                              type: string
                            roleARN:
                              description: A role to assume first. A cluster in another
                                account than the operator's needs one.
                              maxLength: 2048
                              nullable: true
                              pattern: ^arn:aws[-a-z]*:iam::[0-9]{12}:role/[!-~]+$
                              type: string
                          required:
                          - cluster
                          type: object
                        azure:
                          description: An AKS cluster with Microsoft Entra integration,
                            reached with the operator's Azure identity.
                          nullable: true
                          properties:
                            clientID:
                              description: |-
                                The client ID of the identity to use. It needs a federated credential for the operator's ServiceAccount.
                                Defaults to the operator's own.
                              maxLength: 64
                              nullable: true
                              pattern: ^[-A-Za-z0-9]+$
                              type: string
                            cluster:
                              description: |-
                                The cluster's resource ID, as az aks show --query id prints it. The identity needs the role Azure Kubernetes
                                Service Cluster User Role on it.
                              maxLength: 512
                              pattern: ^/subscriptions/[-A-Za-z0-9]+/resource[Gg]roups/[-A-Za-z0-9_.()]+/providers/[Mm]icrosoft[.][Cc]ontainer[Ss]ervice/managed[Cc]lusters/[-A-Za-z0-9_]+$
                              type: string
                            publicFQDN:
                              description: For a private cluster, use its public DNS
                                name, which resolves outside its private DNS zone.
                              type: boolean
                            tenantID:
                              description: The tenant of that identity. Defaults to
                                the operator's own.
                              maxLength: 253
                              nullable: true
                              pattern: ^[A-Za-z0-9][-A-Za-z0-9.]*$
                              type: string
                          required:
                          - cluster
                          type: object
                        gcp:
                          description: A GKE cluster, reached with the operator's
                            Google identity.
                          nullable: true
                          properties:
                            cluster:
                              description: |-
                                The cluster's name, such as projects/acme/locations/europe-west1/clusters/one. The identity needs
                                container.clusters.get on it.
                              maxLength: 256
                              pattern: ^projects/[a-z0-9][-a-z0-9.:]*/locations/[-a-z0-9]+/clusters/[-a-z0-9]+$
                              type: string
                            endpoint:
                              description: |-
                                Which of the control plane's addresses is used: Private for its internal IP address, or DNS for its DNS name.
                                Defaults to the one that GKE calls the cluster's endpoint.
                              enum:
                              - Private
                              - DNS
                              - null
                              nullable: true
                              type: string
                          required:
                          - cluster
                          type: object
                        oidc:
                          description: |-
                            A member that trusts the provisioner's ServiceAccount issuer. It gets ten-minute tokens of the account
                            chandler-member in the operator's namespace, which has no rights on the provisioner.
                          nullable: true
                          properties:
                            audience:
                              description: |-
                                The audience that the member accepts. Each member needs its own, and none of the provisioner's, since a member
                                could use its tokens wherever their audience is accepted.
                              maxLength: 253
                              minLength: 1
                              type: string
                            caBundle:
                              description: The CA that signed the certificate at that
                                URL, as PEM or as base64 of PEM. Defaults to the system's
                                roots.
                              maxLength: 65536
                              nullable: true
                              type: string
                            server:
                              description: The URL of the member's API server, such
                                as https://dc1.example.com:6443.
                              maxLength: 2048
                              pattern: ^https://[^/@?# ]+(/[^?# ]*)?$
                              type: string
                          required:
                          - audience
                          - server
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: give exactly one of oidc, aws, gcp and azure
                        rule: '(has(self.oidc) ? 1 : 0) + (has(self.aws) ? 1 : 0)
                          + (has(self.gcp) ? 1 : 0) + (has(self.azure) ? 1 : 0) ==
                          1'
                    index:
                      description: |-
                        A number that is the member's alone, such as a mesh id. It never changes once it is recorded. If it is omitted,
                        Chandler gives out indexes in the order of clusters once it has tried every member, each above all that it gave
                        before. The index of a cluster that has left cannot be had under another name.
                      format: uint32
                      maximum: 1000000000
                      minimum: 1
                      nullable: true
                      type: integer
                    ingressClassName:
                      description: For expressions to read as cluster.ingressClassName.
                      maxLength: 253
                      type: string
                    kubeconfigSecretRef:
                      description: |-
                        The Secret that holds the member's kubeconfig, with its credentials inline. A discovered member needs none. The
                        file may be YAML or JSON, in UTF-8 or UTF-16, and unknown fields are ignored. Its server may have a path. Its
                        certificate-authority-data holds a CA or the server's own certificate, and defaults to the system's roots. Its
                        proxy-url may be http, https or socks5. A client key may be RSA of 2048 to 4096 bits, ECDSA P-256, P-384 or
                        P-521, or Ed25519, with no passphrase.
                      nullable: true
                      properties:
                        context:
                          description: |-
                            The context to use. Defaults to the current one, or else the only one. Chandler judges only that context's
                            cluster and user.
                          maxLength: 1024
                          minLength: 1
                          nullable: true
                          type: string
                        key:
                          description: |-
                            The key that holds the kubeconfig. Defaults to the first of value, value.yaml, kubeconfig, config and
                            admin.conf, or else the only key. A key that is named but not found is an error.
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          type: string
                        name:
                          description: The Secret's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        namespace:
                          description: The Secret's namespace. Defaults to the operator's.
                          maxLength: 63
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be a DNS label: use at most 63 lower-case
                              letters, digits and ''-'', with no ''-'' at either end'
                            rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                      required:
                      - name
                      type: object
                    labels:
                      additionalProperties:
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                        type: string
                      description: Labels for clusterSelector to match.
                      maxProperties: 64
                      nullable: true
                      type: object
                      x-kubernetes-validations:
                      - message: each key must be a name of at most 63 letters, digits,
                          '-', '_' and '.', after an optional prefix/
                        rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    name:
                      description: |-
                        The member's name, a DNS label other than provisioner. If you rename a member, objects on the provisioner whose
                        names would change wait for approval. If two names reach one cluster, the name that had it is served, or else
                        the first.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: 'the name provisioner is reserved: choose another'
                        rule: self != 'provisioner'
                      - message: 'must be a DNS label: use at most 63 lower-case letters,
                          digits and ''-'', with no ''-'' at either end'
                        rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                    secretDelivery:
                      description: |-
                        Who writes this member's copies of Secrets. Defaults to Direct behind a tunnel, and otherwise to the Platform's
                        secretDelivery.
                      enum:
                      - ExternalSecrets
                      - Direct
                      - null
                      nullable: true
                      type: string
                    suspend:
                      description: |-
                        Freeze this member: no apply, no prune, no move. Access is still revoked. The tokens that the member has are
                        renewed, but it gets no further token. A token Secret that goes missing is replaced, unless the operator
                        restarts or reconnects first.
                      type: boolean
                    values:
                      description: Free-form settings, for expressions to read as
                        cluster.values.
                      nullable: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: give auth or kubeconfigSecretRef, not both
                    rule: '!has(self.auth) || !has(self.kubeconfigSecretRef)'
                maxItems: 2000
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              deletionBudget:
                default: 5
                description: |-
                  How many deletions may happen within ten minutes without approval. Each of these counts one: a Namespace that is
                  deleted on a member; a service that is withdrawn from a member; a ManagedNamespace whose withdrawal deletes a
                  copy or a resource; and a namespace that loses copies because their source Secret stops being shared. An owner
                  also counts as withdrawn where an edit, a label or a when leaves it with no resource, no workload or no copy. A
                  handover does not count. One edit goes ahead whole or waits whole, until you approve it, undo it or raise the
                  budget. Objects that you delete one after another are separate changes. Each team has a budget of this size for
                  the requests that it deletes or narrows, but the Platform's budget pays for what an edit of a class withdraws,
                  or empties for several teams. Teams' deletions are listed for approval only while nothing else waits.
                format: uint32
                maximum: 1000000
                minimum: 0
                type: integer
              discovery:
                description: |-
                  Where to find further members. A member takes its object's labels. An entry of clusters with the same name
                  overrides them, and with a kubeconfig or auth of its own replaces the discovered cluster. A name such as Prod_EU becomes
                  prod-eu, and a name of over 63 characters is cut and ends in a digest. The object's label or annotation
                  chandler.dev/cluster chooses the name, and chandler.dev/index the index. If two objects give one name, the
                  recorded one stays. A member leaves when its object goes or stops matching, but not while those objects cannot
                  be listed.
                items:
                  description: One place to look for clusters. Whoever may write such
                    objects there can add a cluster to the Platform.
                  properties:
                    allowAuth:
                      description: |-
                        The clouds in which the clusters that this entry finds may use the operator's own identity. Chandler then
                        recognises those clouds' exec stanzas, and never runs them. It takes the address and the CA from the cloud, and
                        refuses an object whose server is another.
                      items:
                        description: A cloud in which the operator has an identity.
                        enum:
                        - aws
                        - gcp
                        - azure
                        type: string
                      maxItems: 3
                      type: array
                    argoCD:
                      description: |-
                        Argo CD's cluster Secrets, each named by its key name. Its config must hold a token or a client certificate, or
                        sign in to a cloud that allowAuth lists. Argo CD's Secret for its own cluster has no credentials: join that
                        cluster under the same name, or leave it out with selector.
                      nullable: true
                      properties:
                        namespaces:
                          description: |-
                            The namespaces to look in, which become guarded. Defaults to the operator's. There is no way to ask for all,
                            because whoever can write such an object can add a cluster and receive secrets.
                          items:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 2000
                          type: array
                        selector:
                          description: |-
                            Only the objects with these labels. The API server refuses an edit that takes the selector out, since every
                            cluster there would join. If you mean that, add an entry without a selector, and remove this entry in a second
                            edit.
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
                                - message: values must be given for In and NotIn,
                                    and left out for Exists and DoesNotExist
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                    && size(self.values) > 0)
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
                              - message: each key must be a name of at most 63 letters,
                                  digits, '-', '_' and '.', after an optional prefix/
                                rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    clusterAPI:
                      description: |-
                        Cluster API's Clusters. Each has its kubeconfig under the key value of the Secret <name>-kubeconfig beside it,
                        and its WorkloadCluster waits until that exists.
                      nullable: true
                      properties:
                        namespaces:
                          description: |-
                            The namespaces to look in, which become guarded. Defaults to the operator's. There is no way to ask for all,
                            because whoever can write such an object can add a cluster and receive secrets.
                          items:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 2000
                          type: array
                        selector:
                          description: |-
                            Only the objects with these labels. The API server refuses an edit that takes the selector out, since every
                            cluster there would join. If you mean that, add an entry without a selector, and remove this entry in a second
                            edit.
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
                                - message: values must be given for In and NotIn,
                                    and left out for Exists and DoesNotExist
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                    && size(self.values) > 0)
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
                              - message: each key must be a name of at most 63 letters,
                                  digits, '-', '_' and '.', after an optional prefix/
                                rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    clusterProfiles:
                      description: |-
                        ClusterProfiles of multicluster.x-k8s.io. Chandler uses the first of these access providers that a profile has:
                        kubeconfig-secretreader, secretreader, aws, google and azure. Without one, the kubeconfig is in the Secret
                        <name>-kubeconfig. Chandler reads Secrets only beside the profile.
                      nullable: true
                      properties:
                        namespaces:
                          description: |-
                            The namespaces to look in, which become guarded. Defaults to the operator's. There is no way to ask for all,
                            because whoever can write such an object can add a cluster and receive secrets.
                          items:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 2000
                          type: array
                        selector:
                          description: |-
                            Only the objects with these labels. The API server refuses an edit that takes the selector out, since every
                            cluster there would join. If you mean that, add an entry without a selector, and remove this entry in a second
                            edit.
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
                                - message: values must be given for In and NotIn,
                                    and left out for Exists and DoesNotExist
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                    && size(self.values) > 0)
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
                              - message: each key must be a name of at most 63 letters,
                                  digits, '-', '_' and '.', after an optional prefix/
                                rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    gcpProjects:
                      description: With allowAuth gcp, the Google projects that the
                        clusters may be in. Defaults to the operator's own.
                      items:
                        maxLength: 128
                        pattern: ^[a-z0-9][-a-z0-9.:]*$
                        type: string
                      maxItems: 256
                      type: array
                    secrets:
                      description: Secrets that hold a kubeconfig, each named as the
                        Secret is, less a final -kubeconfig. This needs a selector.
                      nullable: true
                      properties:
                        namespaces:
                          description: |-
                            The namespaces to look in, which become guarded. Defaults to the operator's. There is no way to ask for all,
                            because whoever can write such an object can add a cluster and receive secrets.
                          items:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 2000
                          type: array
                        selector:
                          description: |-
                            Only the objects with these labels. The API server refuses an edit that takes the selector out, since every
                            cluster there would join. If you mean that, add an entry without a selector, and remove this entry in a second
                            edit.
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
                                - message: values must be given for In and NotIn,
                                    and left out for Exists and DoesNotExist
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                    && size(self.values) > 0)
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
                              - message: each key must be a name of at most 63 letters,
                                  digits, '-', '_' and '.', after an optional prefix/
                                rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: give exactly one of clusterAPI, argoCD, secrets and clusterProfiles
                    rule: '[has(self.clusterAPI), has(self.argoCD), has(self.secrets),
                      has(self.clusterProfiles)].filter(given, given).size() == 1'
                  - message: secrets.selector must not be empty, which would take
                      every Secret for a kubeconfig
                    rule: '!has(self.secrets) || (has(self.secrets.selector) && ((has(self.secrets.selector.matchLabels)
                      && size(self.secrets.selector.matchLabels) > 0) || (has(self.secrets.selector.matchExpressions)
                      && size(self.secrets.selector.matchExpressions) > 0)))'
                  - message: 'gcpProjects needs gcp in allowAuth: add that, or remove
                      gcpProjects'
                    rule: '!has(self.gcpProjects) || (has(self.allowAuth) && ''gcp''
                      in self.allowAuth)'
                maxItems: 16
                type: array
                x-kubernetes-validations:
                - message: 'this takes out a selector, so that every cluster there
                    would join: if you mean that, add an entry without one, and then
                    remove the other in a second edit'
                  rule: 'oldSelf.filter(it, (has(it.clusterAPI) && has(it.clusterAPI.selector)
                    && has(it.clusterAPI.selector.matchLabels) && size(it.clusterAPI.selector.matchLabels)
                    > 0) || (has(it.clusterAPI) && has(it.clusterAPI.selector) &&
                    has(it.clusterAPI.selector.matchExpressions) && size(it.clusterAPI.selector.matchExpressions)
                    > 0) || (has(it.argoCD) && has(it.argoCD.selector) && has(it.argoCD.selector.matchLabels)
                    && size(it.argoCD.selector.matchLabels) > 0) || (has(it.argoCD)
                    && has(it.argoCD.selector) && has(it.argoCD.selector.matchExpressions)
                    && size(it.argoCD.selector.matchExpressions) > 0) || (has(it.secrets)
                    && has(it.secrets.selector) && has(it.secrets.selector.matchLabels)
                    && size(it.secrets.selector.matchLabels) > 0) || (has(it.secrets)
                    && has(it.secrets.selector) && has(it.secrets.selector.matchExpressions)
                    && size(it.secrets.selector.matchExpressions) > 0) || (has(it.clusterProfiles)
                    && has(it.clusterProfiles.selector) && has(it.clusterProfiles.selector.matchLabels)
                    && size(it.clusterProfiles.selector.matchLabels) > 0) || (has(it.clusterProfiles)
                    && has(it.clusterProfiles.selector) && has(it.clusterProfiles.selector.matchExpressions)
                    && size(it.clusterProfiles.selector.matchExpressions) > 0)).size()
                    - self.filter(it, (has(it.clusterAPI) && has(it.clusterAPI.selector)
                    && has(it.clusterAPI.selector.matchLabels) && size(it.clusterAPI.selector.matchLabels)
                    > 0) || (has(it.clusterAPI) && has(it.clusterAPI.selector) &&
                    has(it.clusterAPI.selector.matchExpressions) && size(it.clusterAPI.selector.matchExpressions)
                    > 0) || (has(it.argoCD) && has(it.argoCD.selector) && has(it.argoCD.selector.matchLabels)
                    && size(it.argoCD.selector.matchLabels) > 0) || (has(it.argoCD)
                    && has(it.argoCD.selector) && has(it.argoCD.selector.matchExpressions)
                    && size(it.argoCD.selector.matchExpressions) > 0) || (has(it.secrets)
                    && has(it.secrets.selector) && has(it.secrets.selector.matchLabels)
                    && size(it.secrets.selector.matchLabels) > 0) || (has(it.secrets)
                    && has(it.secrets.selector) && has(it.secrets.selector.matchExpressions)
                    && size(it.secrets.selector.matchExpressions) > 0) || (has(it.clusterProfiles)
                    && has(it.clusterProfiles.selector) && has(it.clusterProfiles.selector.matchLabels)
                    && size(it.clusterProfiles.selector.matchLabels) > 0) || (has(it.clusterProfiles)
                    && has(it.clusterProfiles.selector) && has(it.clusterProfiles.selector.matchExpressions)
                    && size(it.clusterProfiles.selector.matchExpressions) > 0)).size()
                    <= (size(oldSelf) > size(self) ? size(oldSelf) - size(self) :
                    0)'
              healthChecks:
                description: |-
                  Your own rules for when a resource is healthy, where neither its service nor its class has one that matches. A
                  change takes effect at once, on every member.
                items:
                  description: When the objects of one kind are healthy.
                  properties:
                    failed:
                      description: |-
                        A CEL condition on object, which is true if the object has failed. It comes before healthy, and halts a stage at
                        once. If it reads a field that is not there, it is false.
                      maxLength: 4096
                      minLength: 1
                      nullable: true
                      type: string
                    healthy:
                      description: |-
                        A CEL condition on object, which is true once the object is healthy. If it reads a field that is not there yet,
                        the object is not healthy. It is not asked while the object is being deleted, or while status.observedGeneration
                        is behind. Of a Secret it sees only the metadata.
                      maxLength: 4096
                      minLength: 1
                      type: string
                    target:
                      description: |-
                        The objects that it is for. A field that is omitted matches any, and none may hold an expression. It never
                        matches a Namespace, a chart's hook, or a ServiceAccount of the provisioner.
                      properties:
                        group:
                          description: The API group; empty for the core group.
                          nullable: true
                          type: string
                        kind:
                          description: The kind.
                          nullable: true
                          type: string
                        name:
                          description: The object's name.
                          nullable: true
                          type: string
                        namespace:
                          description: The object's namespace.
                          nullable: true
                          type: string
                        version:
                          description: The API version, without the group.
                          nullable: true
                          type: string
                      type: object
                  required:
                  - healthy
                  - target
                  type: object
                maxItems: 64
                type: array
              ingress:
                default:
                  namespace: istio-ingress
                  provider: Istio
                description: Where and how the servers of an OptionalService are exposed.
                properties:
                  gatewayClassName:
                    description: The GatewayClass, for GatewayAPI.
                    maxLength: 253
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  namespace:
                    default: istio-ingress
                    description: |-
                      The namespace of the Gateways and their certificates. Chandler manages it wherever a service has servers, with
                      Declared access, so a member reads only the keys of its own servers.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be a DNS label: use at most 63 lower-case letters,
                        digits and ''-'', with no ''-'' at either end'
                      rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                  provider:
                    default: Istio
                    description: Whose Gateway kind is written.
                    enum:
                    - Istio
                    - GatewayAPI
                    type: string
                  selector:
                    additionalProperties:
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: 'The labels of the gateway Pods, for Istio. Defaults
                      to istio: ingressgateway.'
                    maxProperties: 64
                    minProperties: 1
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-validations:
                    - message: each key must be a name of at most 63 letters, digits,
                        '-', '_' and '.', after an optional prefix/
                      rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                type: object
                x-kubernetes-validations:
                - message: gatewayClassName is required with provider GatewayAPI
                  rule: self.provider != 'GatewayAPI' || has(self.gatewayClassName)
              model:
                description: |-
                  Free-form settings, for expressions to read as model. Quote a version such as 1.10, which kubectl would turn
                  into 1.1.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              modelFrom:
                description: |-
                  More of the model. Chandler merges all of it key by key, and two different values for one path are an error,
                  also for lists. YAML is read as kubectl reads it, so yes is true. A number whose text would change, such as 1.10
                  or 0644, is InvalidModel: quote it.
                items:
                  description: One part of the model.
                  properties:
                    configMapRef:
                      description: A ConfigMap, each key of which holds a JSON or
                        YAML map, or nothing.
                      properties:
                        name:
                          description: The ConfigMap's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        namespace:
                          description: The ConfigMap's namespace. Defaults to the
                            operator's.
                          maxLength: 63
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be a DNS label: use at most 63 lower-case
                              letters, digits and ''-'', with no ''-'' at either end'
                            rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                      required:
                      - name
                      type: object
                  required:
                  - configMapRef
                  type: object
                maxItems: 64
                type: array
              notifications:
                description: |-
                  Who is told when something waits for approval, a rollout halts or ends, a member is lost or back, a credential
                  nears its end, or a copy is stale. A receiver that fails is retried for 24 hours, and the Platform stays Ready
                  with the remark NotificationFailed.
                items:
                  description: One receiver of notifications.
                  properties:
                    events:
                      description: The events to send. Defaults to all.
                      items:
                        enum:
                        - ApprovalWaiting
                        - RolloutHalted
                        - RolledBack
                        - RolloutComplete
                        - MemberLost
                        - MemberBack
                        - CredentialExpiring
                        - CopyStale
                        type: string
                      maxItems: 16
                      minItems: 1
                      nullable: true
                      type: array
                    name:
                      description: The receiver's name, for statuses, metrics and
                        chandler notify.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be a DNS label: use at most 63 lower-case letters,
                          digits and ''-'', with no ''-'' at either end'
                        rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                    secretRef:
                      description: |-
                        A Secret of the operator's namespace. Its url is the receiver's address, which Chandler shows nowhere. Its
                        ca.crt is trusted beside the system's CAs. With a signingKey, a Webhook gets the HMAC-SHA256 of each body in the
                        header X-Signature. A line break at the end of url or signingKey is ignored. Chandler follows no redirect.
                      properties:
                        name:
                          description: The Secret's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    selector:
                      description: |-
                        Send only what concerns matching owners and clusters. The selector is tested for each cluster of an event, on
                        that member's labels together with the owner's metadata.labels. The owner's label wins where both have one key.
                        The owner is the service, the class, what declares the secret, or else the Platform. The message names only the
                        clusters that match.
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
                            - message: values must be given for In and NotIn, and
                                left out for Exists and DoesNotExist
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && size(self.values) > 0)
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
                          - message: each key must be a name of at most 63 letters,
                              digits, '-', '_' and '.', after an optional prefix/
                            rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      type: object
                      x-kubernetes-map-type: atomic
                    type:
                      description: Slack takes the URL of an incoming webhook, and
                        Teams that of a workflow. A Webhook gets JSON.
                      enum:
                      - Slack
                      - Teams
                      - Webhook
                      type: string
                  required:
                  - name
                  - secretRef
                  - type
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              org:
                description: The organisation, for expressions to read as platform.org.
                nullable: true
                properties:
                  displayName:
                    description: The name as people read it.
                    maxLength: 253
                    nullable: true
                    type: string
                  domain:
                    description: The DNS domain, such as example.com.
                    maxLength: 253
                    nullable: true
                    type: string
                  name:
                    description: A short name, such as acme.
                    maxLength: 253
                    nullable: true
                    type: string
                type: object
              primaryCluster:
                description: |-
                  The one primary; every other member is a standby. On a change, Chandler demotes the old primary before it
                  promotes the new one. The handover waits with HandoverHeld while the old primary cannot be reached, has left the
                  Platform, is another cluster under the same name, runs a suspended or stalled service, or has not stepped down
                  within two minutes. The handover goes on when that ends, or on approval.
                maxLength: 63
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: 'must be a cluster''s name: use at most 63 letters, digits
                    and ''-'', with no ''-'' at either end'
                  rule: self.matches('^[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?$')
              provisioner:
                description: How the members reach this cluster.
                properties:
                  caBundle:
                    description: |-
                      The CA that signed the certificate at that URL, as base64 PEM. Defaults to this cluster's own, from the
                      ConfigMap kube-root-ca.crt in the operator's namespace, and follows when that is rotated.
                    maxLength: 65536
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be base64 of a PEM certificate: use the output
                        of base64 < ca.crt'
                      rule: self.matches('^[A-Za-z0-9+/=[:space:]]+$')
                  url:
                    description: The URL of this cluster's API, as the members reach
                      it. It goes into every store.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an https:// URL with no user, query or fragment,
                        such as https://api.example.com:6443
                      rule: self.matches('^https://[^/@:?# ][^/@?# ]*(/[^?# ]*)?$')
                required:
                - url
                type: object
              rollout:
                description: |-
                  The rollout of each OptionalService, NamespaceClass and staged secret that has none of its own. An object with
                  its own takes nothing from this.
                nullable: true
                properties:
                  onFailure:
                    default: Halt
                    description: |-
                      Halt updates no more members, and goes on if the failed member recovers. Rollback returns the updated members to
                      the last complete revision as an undo does, and does not try again by itself. With no complete revision,
                      Rollback halts.
                    enum:
                    - Halt
                    - Rollback
                    type: string
                  stages:
                    description: |-
                      A member is in the first stage that selects it, and the rest form a last stage. With no stages, a change goes to
                      all members at once. An edit counts at once, so removing the stages releases the revision to all. While the
                      rollout is invalid, no further member is updated. An unreachable or suspended member is skipped and caught up
                      later, but a member that stops answering just after it got the revision is first waited for, until timeout. A
                      stage whose members are all skipped does not pass.
                    items:
                      description: Clusters that get a change together.
                      properties:
                        approval:
                          default: false
                          description: Wait for chandler rollout promote before this
                            stage begins.
                          type: boolean
                        clusterSelector:
                          description: |-
                            The stage's members, by their labels. Omit it for every member that is left. If it matches no member of the
                            Platform, the stage waits for a promotion, since that is probably a typo. If it matches only members where the
                            object is not placed, the stage is passed over with the remark StageEmpty.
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
                                - message: values must be given for In and NotIn,
                                    and left out for Exists and DoesNotExist
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                    && size(self.values) > 0)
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
                              - message: each key must be a name of at most 63 letters,
                                  digits, '-', '_' and '.', after an optional prefix/
                                rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          type: object
                          x-kubernetes-map-type: atomic
                        maxConcurrent:
                          description: |-
                            How many members may have the change and not be healthy yet: a number, or a share of the stage such as 25%,
                            which is rounded down to at least one. Defaults to all.
                          nullable: true
                          x-kubernetes-int-or-string: true
                        name:
                          description: The stage's name.
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be a DNS label: use at most 63 lower-case
                              letters, digits and ''-'', with no ''-'' at either end'
                            rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                        soak:
                          description: How long the stage's members must stay healthy
                            before it passes.
                          maxLength: 32
                          minLength: 2
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a length of time in h, m and s, such
                              as 12h, 90s or 1h30m
                            rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                        window:
                          description: When the stage's members may be given a change.
                            Soaks, repairs and an undo go on outside the window.
                          nullable: true
                          properties:
                            days:
                              description: The days on which the window opens. Omit
                                it for every day.
                              items:
                                enum:
                                - Mon
                                - Tue
                                - Wed
                                - Thu
                                - Fri
                                - Sat
                                - Sun
                                type: string
                              maxItems: 7
                              nullable: true
                              type: array
                            from:
                              description: When the window opens, such as "09:00".
                              maxLength: 5
                              type: string
                            timeZone:
                              description: The zone of both times, such as Europe/Berlin,
                                with its summer time. Defaults to UTC.
                              maxLength: 64
                              nullable: true
                              type: string
                            to:
                              description: When the window closes, up to "24:00".
                                A time before from is on the next day.
                              maxLength: 5
                              type: string
                          required:
                          - from
                          - to
                          type: object
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-validations:
                    - message: each stage needs a name of its own
                      rule: self.all(a, self.exists_one(b, b.name == a.name))
                  timeout:
                    default: 600s
                    description: How long each member has to become healthy.
                    maxLength: 32
                    minLength: 2
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time in h, m and s, such as 12h,
                        90s or 1h30m
                      rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                type: object
                x-kubernetes-map-type: atomic
              secretDelivery:
                default: ExternalSecrets
                description: |-
                  Who writes the copies of Secrets: the External Secrets Operator on each member, or with Direct, Chandler itself.
                  A Direct member gets no account, token or SecretStore, unless an entry of secrets asks for ExternalSecrets.
                enum:
                - ExternalSecrets
                - Direct
                type: string
              suspend:
                default: false
                description: |-
                  Freeze every member: no apply, no prune, no move. Tokens are still renewed, access is still revoked, and copies
                  still follow their source Secrets.
                type: boolean
              tokens:
                default:
                  refreshInterval: 8h
                  ttl: 12h
                description: The tokens that the SecretStores use.
                properties:
                  refreshInterval:
                    default: 8h
                    description: |-
                      How often a token is renewed; at least 10s. It is renewed sooner once two thirds of its life are over, and up to
                      a tenth early to spread the load.
                    maxLength: 32
                    minLength: 2
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time in h, m and s, such as 12h,
                        90s or 1h30m
                      rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                    - message: must be at least 10s
                      rule: duration(self) >= duration('10s')
                  ttl:
                    default: 12h
                    description: How long a token lasts, from 10m to 8760h. The API
                      server may grant less.
                    maxLength: 32
                    minLength: 2
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time in h, m and s, such as 12h,
                        90s or 1h30m
                      rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                    - message: must be from 10m, the shortest token that Kubernetes
                        issues, to 8760h
                      rule: duration(self) >= duration('10m') && duration(self) <=
                        duration('8760h')
                type: object
              tunnel:
                description: How members that accept no connection reach the operator,
                  for chandler join --tunnel.
                nullable: true
                properties:
                  url:
                    description: |-
                      The URL of the operator's tunnel port, as members reach it. It may lead to an Ingress that passes WebSockets on,
                      and may have a path. chandler join --tunnel writes it into each relay's settings, so a change reaches a relay
                      only when its cluster is joined again.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an https:// or http:// URL with no user, query
                        or fragment, such as https://tunnel.example.com
                      rule: self.matches('^https?://[^/@:?# ][^/@?# ]*(/[^?# ]*)?$')
                required:
                - url
                type: object
            required:
            - provisioner
            type: object
            x-kubernetes-validations:
            - message: each of clusters needs a kubeconfigSecretRef or auth, unless
                discovery finds it
              rule: has(self.discovery) || !has(self.clusters) || self.clusters.all(c,
                has(c.kubeconfigSecretRef) || has(c.auth))
          status:
            default:
              observedGeneration: -1
            description: What the operator last saw of the Platform.
            nullable: true
            properties:
              approval:
                description: What waits for approval.
                nullable: true
                properties:
                  count:
                    description: How many steps wait.
                    format: uint32
                    minimum: 0
                    type: integer
                  digest:
                    description: Set the annotation chandler.dev/approve on the Platform
                      to this value to release exactly this list.
                    type: string
                  waiting:
                    description: The steps, grouped by what they delete or move; at
                      most 50 lines.
                    items:
                      type: string
                    type: array
                required:
                - count
                - digest
                - waiting
                type: object
              clusterStates:
                description: |-
                  For a ManagedNamespace, service, class or refresh: the indexes of the clusters on which it is not ready or
                  not synced, however many they are. Absent if there is none, and on the other kinds.
                nullable: true
                properties:
                  failing:
                    description: Where something is wrong, or a rollout has failed,
                      such as 1-3,7.
                    type: string
                  pending:
                    description: Where it is on its way.
                    type: string
                  undone:
                    description: Where an undo or a rollback has withdrawn the spec's
                      revision, and an earlier one is healthy.
                    type: string
                  unsynced:
                    description: Where it is ready, but a store, a copy or a Certificate
                      does not work.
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
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
              modelDigest:
                description: With modelFrom, a digest of the whole model. chandler
                  diff --plan tells by it whether files change the model.
                nullable: true
                type: string
              moreProblems:
                description: There are more problems than are listed.
                type: boolean
              observedGeneration:
                default: 0
                description: The generation that this status describes.
                format: int64
                type: integer
              orphanCount:
                default: 0
                description: |-
                  How many objects are no longer declared, but were left in place: they were made for an earlier
                  Platform of this name or for a cluster that has left, have no valid seal, or came back after a deletion.
                format: uint32
                minimum: 0
                type: integer
              orphans:
                description: Up to 20 of those objects, from each cluster in turn.
                items:
                  type: string
                type: array
              primaryCluster:
                description: The cluster that is primary now. It follows spec.primaryCluster
                  once the old one is demoted.
                nullable: true
                type: string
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
                      description: The field that it concerns, such as spec.secrets[0].from.name.
                        The field is the owner's, if an owner is given.
                      nullable: true
                      type: string
                    message:
                      description: The subject, the cause and the next step, for a
                        person. A program should read the other fields.
                      type: string
                    object:
                      description: The object that it concerns, if it concerns one.
                      nullable: true
                      properties:
                        group:
                          description: The object's API group. Absent for the core
                            group.
                          type: string
                        kind:
                          description: The object's kind.
                          type: string
                        name:
                          description: The object's name.
                          type: string
                        namespace:
                          description: The object's namespace. Absent for a cluster-scoped
                            object.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    owner:
                      description: 'The Chandler object to correct, if it is not this
                        one: a namespace''s class, or a namespace that uses this class.'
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
                description: How many clusters have everything that this generation
                  asks for. For a Platform, how many are reached.
                format: uint32
                minimum: 0
                type: integer
              syncProblem:
                description: Why SecretsSynced is False, in the form of an entry of
                  problems. Absent otherwise.
                nullable: true
                properties:
                  cluster:
                    description: The cluster that it concerns, if it concerns one.
                    nullable: true
                    type: string
                  field:
                    description: The field that it concerns, such as spec.secrets[0].from.name.
                      The field is the owner's, if an owner is given.
                    nullable: true
                    type: string
                  message:
                    description: The subject, the cause and the next step, for a person.
                      A program should read the other fields.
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
                        description: The object's namespace. Absent for a cluster-scoped
                          object.
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                  owner:
                    description: 'The Chandler object to correct, if it is not this
                      one: a namespace''s class, or a namespace that uses this class.'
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
                minimum: 0
                type: integer
            type: object
        required:
        - spec
        title: Platform
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name must be a DNS label: use at most 63 lower-case letters,
            digits and ''-'', with no ''-'' at either end'
          rule: size(self.metadata.name) <= 63 && self.metadata.name.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: chandler
    app.kubernetes.io/name: chandler
    app.kubernetes.io/version: 0.2.0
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
        description: A WorkloadCluster reports on one member of a Platform. The operator
          writes it, named <platform>.<cluster>.
        properties:
          spec:
            description: Which member this is. The operator writes it; change the
              Platform instead.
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
                    description: Where something is wrong, or a rollout has failed,
                      such as 1-3,7.
                    type: string
                  pending:
                    description: Where it is on its way.
                    type: string
                  undone:
                    description: Where an undo or a rollback has withdrawn the spec's
                      revision, and an earlier one is healthy.
                    type: string
                  unsynced:
                    description: Where it is ready, but a store, a copy or a Certificate
                      does not work.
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
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                description: When the token or client certificate of its kubeconfig
                  expires, if that says.
                format: date-time
                nullable: true
                type: string
              discovered:
                description: For a discovered member, the object that it was found
                  in.
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Those of its annotations that expressions read, but
                      for any whose name suggests a credential.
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
                    description: The kind of search that found it, as spec.discovery
                      of the Platform calls it.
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
                    description: The address of its API server, which expressions
                      read as cluster.apiServer.
                    type: string
                required:
                - key
                - url
                type: object
              identity:
                description: The UID of its kube-system namespace, by which Chandler
                  knows it.
                nullable: true
                type: string
              index:
                description: Its number within the Platform.
                format: uint32
                minimum: 0
                nullable: true
                type: integer
              moreProblems:
                description: There are more problems than are listed.
                type: boolean
              namespaces:
                default: 0
                description: How many managed namespaces are placed on it.
                format: uint32
                minimum: 0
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
                      description: The field that it concerns, such as spec.secrets[0].from.name.
                        The field is the owner's, if an owner is given.
                      nullable: true
                      type: string
                    message:
                      description: The subject, the cause and the next step, for a
                        person. A program should read the other fields.
                      type: string
                    object:
                      description: The object that it concerns, if it concerns one.
                      nullable: true
                      properties:
                        group:
                          description: The object's API group. Absent for the core
                            group.
                          type: string
                        kind:
                          description: The object's kind.
                          type: string
                        name:
                          description: The object's name.
                          type: string
                        namespace:
                          description: The object's namespace. Absent for a cluster-scoped
                            object.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    owner:
                      description: 'The Chandler object to correct, if it is not this
                        one: a namespace''s class, or a namespace that uses this class.'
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
                description: How many clusters have everything that this generation
                  asks for. For a Platform, how many are reached.
                format: uint32
                minimum: 0
                type: integer
              syncProblem:
                description: Why SecretsSynced is False, in the form of an entry of
                  problems. Absent otherwise.
                nullable: true
                properties:
                  cluster:
                    description: The cluster that it concerns, if it concerns one.
                    nullable: true
                    type: string
                  field:
                    description: The field that it concerns, such as spec.secrets[0].from.name.
                      The field is the owner's, if an owner is given.
                    nullable: true
                    type: string
                  message:
                    description: The subject, the cause and the next step, for a person.
                      A program should read the other fields.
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
                        description: The object's namespace. Absent for a cluster-scoped
                          object.
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                  owner:
                    description: 'The Chandler object to correct, if it is not this
                      one: a namespace''s class, or a namespace that uses this class.'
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
                minimum: 0
                type: integer
              tunnel:
                description: Whether it is behind a tunnel, so that only the operator
                  can reach it.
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
