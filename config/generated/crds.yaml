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
                description: Who the tokens are for. Defaults to the provisioner's
                  API.
                items:
                  maxLength: 1024
                  minLength: 1
                  type: string
                maxItems: 16
                type: array
              clusterNames:
                description: |-
                  Clusters by name, in any letter case. The placement is the union of this and clusterSelector.
                  An empty list alone means none. With both omitted it is every cluster, or where a class has a placement, that
                  one. For writerPlacement it is then every placed cluster. An edit cannot take both out: write
                  clusterSelector: {} for every cluster.
                items:
                  maxLength: 63
                  pattern: ^[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                  type: string
                maxItems: 2000
                nullable: true
                type: array
              clusterSelector:
                description: Clusters by the labels that the Platform gives them.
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
                description: How often a token is renewed; at least 10s. It is renewed
                  sooner once two thirds of its life are over.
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
                  The ServiceAccounts, in any namespace that is not guarded. An account's label chandler.dev/cluster pins it
                  to one cluster, and its annotation chandler.dev/secret-name renames the Secret.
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
                description: Stop minting, renewing and pruning these tokens.
                type: boolean
              tokenTTL:
                default: 12h
                description: How long a token lasts; at least 10m. The API server
                  may grant less.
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
                    description: Where something is wrong, such as 1-3,7.
                    type: string
                  pending:
                    description: Where it is on its way.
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
                    message:
                      description: The object, the cause and the next step.
                      type: string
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
                description: Annotations for the Namespace, likewise. Other people's
                  keys are left alone.
                maxProperties: 64
                nullable: true
                type: object
                x-kubernetes-validations:
                - message: each key must be a name of at most 63 letters, digits,
                    '-', '_' and '.', after an optional prefix/
                  rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
              classes:
                description: NamespaceClasses whose contents this namespace gets too.
                items:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                maxItems: 16
                type: array
              clusterNames:
                description: |-
                  Clusters by name, in any letter case. The placement is the union of this and clusterSelector.
                  An empty list alone means none. With both omitted it is every cluster, or where a class has a placement, that
                  one. For writerPlacement it is then every placed cluster. An edit cannot take both out: write
                  clusterSelector: {} for every cluster.
                items:
                  maxLength: 63
                  pattern: ^[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                  type: string
                maxItems: 2000
                nullable: true
                type: array
              clusterSelector:
                description: Clusters by the labels that the Platform gives them.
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
                  What happens to the Namespace on a cluster where it is no longer declared. Delete removes it with
                  all that it holds, if Chandler created it. It is never deleted on the provisioner.
                enum:
                - Retain
                - Delete
                type: string
              labels:
                additionalProperties:
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  type: string
                description: Labels for the Namespace; on the provisioner, only if
                  Chandler created it. Other people's keys are left alone.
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
                  The namespace of the NamespaceRequest that this was made for. The operator sets it, and deletes this object
                  with that request.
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
                      description: The object. Any string may hold ${{ CEL }}, which
                        is evaluated for each cluster.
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
                      description: 'Where it goes: on each workload cluster, or on
                        the provisioner once for each different result.'
                      enum:
                      - Workload
                      - Provisioner
                      type: string
                    when:
                      description: A CEL condition. The object is left out for the
                        clusters where it is false.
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
                description: The SecretStores, and what their tokens may do.
                properties:
                  access:
                    description: |-
                      Namespace lets a cluster use any Secret of this namespace; Declared, only those listed in secrets
                      for that cluster. Unstated, it is Namespace only where a ManagedNamespace places a namespace that Chandler
                      created on the provisioner, and no entry has keys or a source that differs by cluster. It never widens by itself.
                    enum:
                    - Declared
                    - Namespace
                    - null
                    nullable: true
                    type: string
                  enabled:
                    default: true
                    description: Give each cluster the SecretStore default, which
                      reads from the provisioner.
                    type: boolean
                  writer:
                    default: false
                    description: Also give each cluster the SecretStore writer, for
                      PushSecret.
                    type: boolean
                  writerPlacement:
                    description: Which of the placed clusters get the writer. Defaults
                      to all of them.
                    nullable: true
                    properties:
                      clusterNames:
                        description: |-
                          Clusters by name, in any letter case. The placement is the union of this and clusterSelector.
                          An empty list alone means none. With both omitted it is every cluster, or where a class has a placement, that
                          one. For writerPlacement it is then every placed cluster. An edit cannot take both out: write
                          clusterSelector: {} for every cluster.
                        items:
                          maxLength: 63
                          pattern: ^[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                          type: string
                        maxItems: 2000
                        nullable: true
                        type: array
                      clusterSelector:
                        description: Clusters by the labels that the Platform gives
                          them.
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
                description: Secrets of the provisioner to copy into this namespace
                  on each cluster.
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
                      description: Who writes this copy. Defaults to the cluster's
                        secretDelivery. A request's copies are always Direct.
                      enum:
                      - ExternalSecrets
                      - Direct
                      - null
                      nullable: true
                      type: string
                    from:
                      description: |-
                        The source on the provisioner. Defaults to the Secret of the copy's name and namespace.
                        A request's sources are all in the request's own namespace.
                      nullable: true
                      properties:
                        name:
                          description: The source's name. Defaults to the copy's.
                          maxLength: 1024
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                          type: string
                        namespace:
                          description: |-
                            The source's namespace. A source in another namespace must list this one in its annotation
                            chandler.dev/share-with, and is always delivered Direct. A request may name only its own namespace.
                          maxLength: 1024
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                          type: string
                      type: object
                    keys:
                      description: |-
                        The keys to copy. Defaults to every key, under its own name. With keys, the entry grants nothing and is
                        delivered Direct, unless secretStore.access is stated as Namespace.
                      items:
                        description: One key to copy.
                        properties:
                          as:
                            description: The key in the copy. Defaults to name.
                            maxLength: 1024
                            minLength: 1
                            nullable: true
                            type: string
                          name:
                            description: The key in the source.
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
                      description: The name of the copy on each cluster.
                      maxLength: 1024
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                      type: string
                    restart:
                      description: Workloads of the copy's namespace to restart once
                        the copy has new content.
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
                    type:
                      description: The copy's type, such as kubernetes.io/tls. Defaults
                        to the source's, or with keys to Opaque.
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
                  Freeze what this puts on clusters: no apply, no prune. Tokens are still renewed, and access is
                  still revoked.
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
                    description: Where something is wrong, such as 1-3,7.
                    type: string
                  pending:
                    description: Where it is on its way.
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
                    message:
                      description: The object, the cause and the next step.
                      type: string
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
                  }} that is the same on every cluster.
                maxProperties: 64
                nullable: true
                type: object
                x-kubernetes-validations:
                - message: each key must be a name of at most 63 letters, digits,
                    '-', '_' and '.', after an optional prefix/
                  rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
              clusterNames:
                description: |-
                  Clusters by name, in any letter case. The placement is the union of this and clusterSelector.
                  An empty list alone means none. With both omitted it is every cluster, or where a class has a placement, that
                  one. For writerPlacement it is then every placed cluster. An edit cannot take both out: write
                  clusterSelector: {} for every cluster.
                items:
                  maxLength: 63
                  pattern: ^[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                  type: string
                maxItems: 2000
                nullable: true
                type: array
              clusterSelector:
                description: Clusters by the labels that the Platform gives them.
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
                  Retain keeps each Namespace, whatever its own deletionPolicy says. Delete leaves that to the namespace,
                  and is the policy of each one that a request asked for.
                enum:
                - Retain
                - Delete
                - null
                nullable: true
                type: string
              labels:
                additionalProperties:
                  type: string
                description: Labels for the Namespace. A value may hold ${{ CEL }}
                  that is the same on every cluster.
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
                description: Lets teams ask for namespaces of this class with a NamespaceRequest.
                nullable: true
                properties:
                  maxPerNamespace:
                    default: 5
                    description: How many namespaces of this class each of them may
                      have.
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
                      description: The object. Any string may hold ${{ CEL }}, which
                        is evaluated for each cluster.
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
                      description: 'Where it goes: on each workload cluster, or on
                        the provisioner once for each different result.'
                      enum:
                      - Workload
                      - Provisioner
                      type: string
                    when:
                      description: A CEL condition. The object is left out for the
                        clusters where it is false.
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
                description: The stages in which a change of content reaches the clusters.
                  Defaults to the Platform's; {} means at once.
                nullable: true
                properties:
                  onFailure:
                    default: Halt
                    description: |-
                      Halt updates no more clusters, and goes on if the failed one recovers. Rollback returns the updated ones to
                      the last complete revision.
                    enum:
                    - Halt
                    - Rollback
                    type: string
                  stages:
                    description: |-
                      A cluster is in the first stage that selects it, and the rest form a last one. With no stages, a change goes
                      to all clusters at once.
                    items:
                      description: Clusters that get a change together.
                      properties:
                        approval:
                          default: false
                          description: Wait for chandler rollout promote before this
                            stage begins.
                          type: boolean
                        clusterSelector:
                          description: Its clusters, by their labels. Omit it for
                            every cluster that is left.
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
                            How many clusters may have the change and not be healthy yet: a number, or a share of the stage such as 25%,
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
                          description: How long its clusters must stay healthy before
                            the stage passes.
                          maxLength: 32
                          minLength: 2
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a length of time in h, m and s, such
                              as 12h, 90s or 1h30m
                            rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                        window:
                          description: When its clusters may be given a change.
                          nullable: true
                          properties:
                            days:
                              description: The days on which it opens. Omit it for
                                every day.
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
                              description: When it opens, such as "09:00".
                              maxLength: 5
                              type: string
                            timeZone:
                              description: The zone of both times, such as Europe/Berlin.
                                Defaults to UTC.
                              maxLength: 64
                              nullable: true
                              type: string
                            to:
                              description: When it closes, up to "24:00". A time before
                                from is on the next day.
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
                    description: How long a cluster has to become healthy.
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
                description: The SecretStores, and what their tokens may do. Omit
                  it to leave that to the namespace.
                nullable: true
                properties:
                  access:
                    description: |-
                      Namespace lets a cluster use any Secret of this namespace; Declared, only those listed in secrets
                      for that cluster. Unstated, it is Namespace only where a ManagedNamespace places a namespace that Chandler
                      created on the provisioner, and no entry has keys or a source that differs by cluster. It never widens by itself.
                    enum:
                    - Declared
                    - Namespace
                    - null
                    nullable: true
                    type: string
                  enabled:
                    default: true
                    description: Give each cluster the SecretStore default, which
                      reads from the provisioner.
                    type: boolean
                  writer:
                    default: false
                    description: Also give each cluster the SecretStore writer, for
                      PushSecret.
                    type: boolean
                  writerPlacement:
                    description: Which of the placed clusters get the writer. Defaults
                      to all of them.
                    nullable: true
                    properties:
                      clusterNames:
                        description: |-
                          Clusters by name, in any letter case. The placement is the union of this and clusterSelector.
                          An empty list alone means none. With both omitted it is every cluster, or where a class has a placement, that
                          one. For writerPlacement it is then every placed cluster. An edit cannot take both out: write
                          clusterSelector: {} for every cluster.
                        items:
                          maxLength: 63
                          pattern: ^[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                          type: string
                        maxItems: 2000
                        nullable: true
                        type: array
                      clusterSelector:
                        description: Clusters by the labels that the Platform gives
                          them.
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
                description: Secrets of the provisioner to copy into each namespace
                  on each cluster.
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
                      description: Who writes this copy. Defaults to the cluster's
                        secretDelivery. A request's copies are always Direct.
                      enum:
                      - ExternalSecrets
                      - Direct
                      - null
                      nullable: true
                      type: string
                    from:
                      description: |-
                        The source on the provisioner. Defaults to the Secret of the copy's name and namespace.
                        A request's sources are all in the request's own namespace.
                      nullable: true
                      properties:
                        name:
                          description: The source's name. Defaults to the copy's.
                          maxLength: 1024
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                          type: string
                        namespace:
                          description: |-
                            The source's namespace. A source in another namespace must list this one in its annotation
                            chandler.dev/share-with, and is always delivered Direct. A request may name only its own namespace.
                          maxLength: 1024
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                          type: string
                      type: object
                    keys:
                      description: |-
                        The keys to copy. Defaults to every key, under its own name. With keys, the entry grants nothing and is
                        delivered Direct, unless secretStore.access is stated as Namespace.
                      items:
                        description: One key to copy.
                        properties:
                          as:
                            description: The key in the copy. Defaults to name.
                            maxLength: 1024
                            minLength: 1
                            nullable: true
                            type: string
                          name:
                            description: The key in the source.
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
                      description: The name of the copy on each cluster.
                      maxLength: 1024
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                      type: string
                    restart:
                      description: Workloads of the copy's namespace to restart once
                        the copy has new content.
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
                    type:
                      description: The copy's type, such as kubernetes.io/tls. Defaults
                        to the source's, or with keys to Opaque.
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
                description: Conditions that each namespace must meet. One that does
                  not keeps what it has.
                items:
                  description: One condition on a namespace.
                  properties:
                    expression:
                      description: A CEL condition, such as ns.values.pods <= 200.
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
                description: Every value that a namespace may set, with its default.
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
                    description: Where something is wrong, such as 1-3,7.
                    type: string
                  pending:
                    description: Where it is on its way.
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
                    message:
                      description: The object, the cause and the next step.
                      type: string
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
                                  or the chart's archive.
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
                    description: Ready needs Complete. Halted and RolledBack are Stalled.
                    enum:
                    - Progressing
                    - Soaking
                    - Waiting
                    - Paused
                    - Halted
                    - RolledBack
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
                description: The NamespaceClass. It says what the namespace holds,
                  and which clusters it may be on.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: 'must be a DNS label: use at most 63 lower-case letters,
                    digits and ''-'', with no ''-'' at either end'
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
              clusterNames:
                description: |-
                  Clusters by name, in any letter case. The placement is the union of this and clusterSelector.
                  An empty list alone means none. With both omitted it is every cluster, or where a class has a placement, that
                  one. For writerPlacement it is then every placed cluster. An edit cannot take both out: write
                  clusterSelector: {} for every cluster.
                items:
                  maxLength: 63
                  pattern: ^[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                  type: string
                maxItems: 2000
                nullable: true
                type: array
              clusterSelector:
                description: Clusters by the labels that the Platform gives them.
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
              secrets:
                description: |-
                  Secrets of the request's own namespace to copy into the new one on each cluster. Whoever writes the
                  request must be allowed to read them. They need no annotation, and are delivered Direct. Here ${{ }} is text.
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
                      description: Who writes this copy. Defaults to the cluster's
                        secretDelivery. A request's copies are always Direct.
                      enum:
                      - ExternalSecrets
                      - Direct
                      - null
                      nullable: true
                      type: string
                    from:
                      description: |-
                        The source on the provisioner. Defaults to the Secret of the copy's name and namespace.
                        A request's sources are all in the request's own namespace.
                      nullable: true
                      properties:
                        name:
                          description: The source's name. Defaults to the copy's.
                          maxLength: 1024
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                          type: string
                        namespace:
                          description: |-
                            The source's namespace. A source in another namespace must list this one in its annotation
                            chandler.dev/share-with, and is always delivered Direct. A request may name only its own namespace.
                          maxLength: 1024
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                          type: string
                      type: object
                    keys:
                      description: |-
                        The keys to copy. Defaults to every key, under its own name. With keys, the entry grants nothing and is
                        delivered Direct, unless secretStore.access is stated as Namespace.
                      items:
                        description: One key to copy.
                        properties:
                          as:
                            description: The key in the copy. Defaults to name.
                            maxLength: 1024
                            minLength: 1
                            nullable: true
                            type: string
                          name:
                            description: The key in the source.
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
                      description: The name of the copy on each cluster.
                      maxLength: 1024
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                      type: string
                    restart:
                      description: Workloads of the copy's namespace to restart once
                        the copy has new content.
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
                    type:
                      description: The copy's type, such as kubernetes.io/tls. Defaults
                        to the source's, or with keys to Opaque.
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
                    description: Where something is wrong, such as 1-3,7.
                    type: string
                  pending:
                    description: Where it is on its way.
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
                    message:
                      description: The object, the cause and the next step.
                      type: string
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
                description: cert-manager Certificates on the provisioner. Any string
                  may hold ${{ CEL }}.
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
                  Clusters by name, in any letter case. The placement is the union of this and clusterSelector.
                  An empty list alone means none. With both omitted it is every cluster, or where a class has a placement, that
                  one. For writerPlacement it is then every placed cluster. An edit cannot take both out: write
                  clusterSelector: {} for every cluster.
                items:
                  maxLength: 63
                  pattern: ^[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                  type: string
                maxItems: 2000
                nullable: true
                type: array
              clusterSelector:
                description: Clusters by the labels that the Platform gives them.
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
                  Services whose resources must be ready on a cluster before this one's are applied there. They are
                  withdrawn only after this one.
                items:
                  maxLength: 63
                  minLength: 1
                  type: string
                maxItems: 32
                type: array
              enabled:
                default: false
                description: Switch the service on. Switching it off withdraws it,
                  within the Platform's deletionBudget.
                type: boolean
              failoverAfter:
                default: 60s
                description: Under mode Single, how long the holder may be unreachable
                  before the service moves.
                maxLength: 32
                minLength: 2
                type: string
                x-kubernetes-validations:
                - message: must be a length of time in h, m and s, such as 12h, 90s
                    or 1h30m
                  rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
              ignore:
                description: Fields that are set when an object is created, and then
                  left to others.
                items:
                  description: Fields of some of the service's objects.
                  properties:
                    paths:
                      description: JSON pointers, such as /spec/replicas. In a list,
                        a step is a position, an item's name, or *.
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
                description: Namespaces for each cluster of the placement. Several
                  declarations of one namespace merge.
                items:
                  description: One namespace, with the fields of a ManagedNamespace.
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: Annotations for the Namespace, likewise. Other
                        people's keys are left alone.
                      maxProperties: 64
                      nullable: true
                      type: object
                      x-kubernetes-validations:
                      - message: each key must be a name of at most 63 letters, digits,
                          '-', '_' and '.', after an optional prefix/
                        rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    classes:
                      description: NamespaceClasses whose contents this namespace
                        gets too.
                      items:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      maxItems: 16
                      type: array
                    deletionPolicy:
                      default: Retain
                      description: |-
                        What happens to the Namespace on a cluster where it is no longer declared. Delete removes it with
                        all that it holds, if Chandler created it. It is never deleted on the provisioner.
                      enum:
                      - Retain
                      - Delete
                      type: string
                    labels:
                      additionalProperties:
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                        type: string
                      description: Labels for the Namespace; on the provisioner, only
                        if Chandler created it. Other people's keys are left alone.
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
                            description: The object. Any string may hold ${{ CEL }},
                              which is evaluated for each cluster.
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
                            description: 'Where it goes: on each workload cluster,
                              or on the provisioner once for each different result.'
                            enum:
                            - Workload
                            - Provisioner
                            type: string
                          when:
                            description: A CEL condition. The object is left out for
                              the clusters where it is false.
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
                      description: The SecretStores, and what their tokens may do.
                      properties:
                        access:
                          description: |-
                            Namespace lets a cluster use any Secret of this namespace; Declared, only those listed in secrets
                            for that cluster. Unstated, it is Namespace only where a ManagedNamespace places a namespace that Chandler
                            created on the provisioner, and no entry has keys or a source that differs by cluster. It never widens by itself.
                          enum:
                          - Declared
                          - Namespace
                          - null
                          nullable: true
                          type: string
                        enabled:
                          default: true
                          description: Give each cluster the SecretStore default,
                            which reads from the provisioner.
                          type: boolean
                        writer:
                          default: false
                          description: Also give each cluster the SecretStore writer,
                            for PushSecret.
                          type: boolean
                        writerPlacement:
                          description: Which of the placed clusters get the writer.
                            Defaults to all of them.
                          nullable: true
                          properties:
                            clusterNames:
                              description: |-
                                Clusters by name, in any letter case. The placement is the union of this and clusterSelector.
                                An empty list alone means none. With both omitted it is every cluster, or where a class has a placement, that
                                one. For writerPlacement it is then every placed cluster. An edit cannot take both out: write
                                clusterSelector: {} for every cluster.
                              items:
                                maxLength: 63
                                pattern: ^[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                                type: string
                              maxItems: 2000
                              nullable: true
                              type: array
                            clusterSelector:
                              description: Clusters by the labels that the Platform
                                gives them.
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
                      description: Secrets of the provisioner to copy into this namespace
                        on each cluster.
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
                            description: Who writes this copy. Defaults to the cluster's
                              secretDelivery. A request's copies are always Direct.
                            enum:
                            - ExternalSecrets
                            - Direct
                            - null
                            nullable: true
                            type: string
                          from:
                            description: |-
                              The source on the provisioner. Defaults to the Secret of the copy's name and namespace.
                              A request's sources are all in the request's own namespace.
                            nullable: true
                            properties:
                              name:
                                description: The source's name. Defaults to the copy's.
                                maxLength: 1024
                                nullable: true
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                                type: string
                              namespace:
                                description: |-
                                  The source's namespace. A source in another namespace must list this one in its annotation
                                  chandler.dev/share-with, and is always delivered Direct. A request may name only its own namespace.
                                maxLength: 1024
                                nullable: true
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                                type: string
                            type: object
                          keys:
                            description: |-
                              The keys to copy. Defaults to every key, under its own name. With keys, the entry grants nothing and is
                              delivered Direct, unless secretStore.access is stated as Namespace.
                            items:
                              description: One key to copy.
                              properties:
                                as:
                                  description: The key in the copy. Defaults to name.
                                  maxLength: 1024
                                  minLength: 1
                                  nullable: true
                                  type: string
                                name:
                                  description: The key in the source.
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
                            description: The name of the copy on each cluster.
                            maxLength: 1024
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|[$][{][{]
                            type: string
                          restart:
                            description: Workloads of the copy's namespace to restart
                              once the copy has new content.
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
                          type:
                            description: The copy's type, such as kubernetes.io/tls.
                              Defaults to the source's, or with keys to Opaque.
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
                  The service is Ready once this many clusters are. Defaults to all of them, or to the one holder
                  under modes Primary and Single.
                format: uint32
                maximum: 1000000
                minimum: 1
                nullable: true
                type: integer
              mode:
                default: All
                description: |-
                  Which clusters of the placement get the resources and the Gateway: All; only the Primary; or a
                  Single reachable one. Namespaces, stores and secrets go to all of them in every mode.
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
                        A list of JSON 6902 operations, or a merge patch. Any string may hold ${{ CEL }}. {$patch: delete} leaves the
                        object out.
                      x-kubernetes-preserve-unknown-fields: true
                    strategy:
                      description: |-
                        How a map is applied. Merge replaces lists. Strategic merges the lists of built-in kinds by their keys, as
                        kustomize does. If omitted it is Merge, but a patch that would drop named items of a list is refused.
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
                        matches any.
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
                      description: A CEL condition. The patch is left out for the
                        clusters where it is false.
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
                description: Any other objects.
                items:
                  description: One object to keep in place.
                  properties:
                    manifest:
                      description: The object. Any string may hold ${{ CEL }}, which
                        is evaluated for each cluster.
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
                      description: 'Where it goes: on each workload cluster, or on
                        the provisioner once for each different result.'
                      enum:
                      - Workload
                      - Provisioner
                      type: string
                    when:
                      description: A CEL condition. The object is left out for the
                        clusters where it is false.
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
                description: The stages in which a change of content reaches the clusters.
                  Defaults to the Platform's; {} means at once.
                nullable: true
                properties:
                  onFailure:
                    default: Halt
                    description: |-
                      Halt updates no more clusters, and goes on if the failed one recovers. Rollback returns the updated ones to
                      the last complete revision.
                    enum:
                    - Halt
                    - Rollback
                    type: string
                  stages:
                    description: |-
                      A cluster is in the first stage that selects it, and the rest form a last one. With no stages, a change goes
                      to all clusters at once.
                    items:
                      description: Clusters that get a change together.
                      properties:
                        approval:
                          default: false
                          description: Wait for chandler rollout promote before this
                            stage begins.
                          type: boolean
                        clusterSelector:
                          description: Its clusters, by their labels. Omit it for
                            every cluster that is left.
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
                            How many clusters may have the change and not be healthy yet: a number, or a share of the stage such as 25%,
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
                          description: How long its clusters must stay healthy before
                            the stage passes.
                          maxLength: 32
                          minLength: 2
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a length of time in h, m and s, such
                              as 12h, 90s or 1h30m
                            rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                        window:
                          description: When its clusters may be given a change.
                          nullable: true
                          properties:
                            days:
                              description: The days on which it opens. Omit it for
                                every day.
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
                              description: When it opens, such as "09:00".
                              maxLength: 5
                              type: string
                            timeZone:
                              description: The zone of both times, such as Europe/Berlin.
                                Defaults to UTC.
                              maxLength: 64
                              nullable: true
                              type: string
                            to:
                              description: When it closes, up to "24:00". A time before
                                from is on the next day.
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
                    description: How long a cluster has to become healthy.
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
                        The hosts that it answers for. namespace/host admits routes from that namespace only, and */host from all.
                        A plain host admits the service's own namespaces under Gateway API, and all under Istio.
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
                description: 'Objects to fetch: files, OCI artifacts and Helm charts.'
                items:
                  description: Objects as their makers ship them. Give one of url,
                    oci and helm.
                  properties:
                    digest:
                      description: The SHA-256 that the file, the artifact or the
                        chart's archive must have.
                      maxLength: 71
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be sha256: and 64 lower-case hex digits'
                        rule: self.matches('^sha256:[0-9a-f]{64}$')
                    helm:
                      description: A Helm chart.
                      nullable: true
                      properties:
                        chart:
                          description: The chart's name.
                          maxLength: 253
                          pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                          type: string
                        namespace:
                          description: The release's namespace. Defaults to the source's,
                            and else to default.
                          maxLength: 63
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be a DNS label: use at most 63 lower-case
                              letters, digits and ''-'', with no ''-'' at either end'
                            rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                        releaseName:
                          description: The release's name, as templates see it. Defaults
                            to the source's name.
                          maxLength: 53
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        repository:
                          description: The URL of a chart repository, or an oci://
                            path without the chart's name.
                          maxLength: 1024
                          type: string
                          x-kubernetes-validations:
                          - message: must be an https://, http:// or oci:// URL, with
                              any password in secretRef
                            rule: self.matches('^(https?|oci)://[^/@ ]+(/[^ ]*)?$')
                        values:
                          description: The chart's values. Any string may hold ${{
                            CEL }}, which is evaluated for each cluster.
                          type: object
                          x-kubernetes-map-type: atomic
                          x-kubernetes-preserve-unknown-fields: true
                        version:
                          description: One exact version.
                          maxLength: 128
                          type: string
                          x-kubernetes-validations:
                          - message: must be one exact version, such as 2.9.0
                            rule: self.matches('^v?[0-9]+([.][0-9]+)*([-+][-+.A-Za-z0-9]+)?$')
                      required:
                      - chart
                      - repository
                      - version
                      type: object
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
                      maxLength: 63
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be a DNS label: use at most 63 lower-case letters,
                          digits and ''-'', with no ''-'' at either end'
                        rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                    oci:
                      description: An OCI artifact, such as registry.example.com/monitoring:0.18.
                      maxLength: 1024
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: must be like registry.example.com/name:tag
                        rule: self.matches('^(oci://|http://)?[^/@ ]+/[-a-z0-9_./]+(:[-A-Za-z0-9_.]+)?(@sha256:[0-9a-f]{64})?$')
                    path:
                      description: The folder or file to read in an archive or artifact.
                        Defaults to all of it.
                      maxLength: 1024
                      minLength: 1
                      nullable: true
                      type: string
                    secretRef:
                      description: |-
                        A Secret of the operator's namespace, with username and password, bearerToken or .dockerconfigjson, and
                        perhaps ca.crt.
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
                      description: A file of YAML or JSON, or a .tar.gz of such files.
                        It needs a digest.
                      maxLength: 2048
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: must be an https:// or http:// URL, with any password
                          in secretRef
                        rule: self.matches('^https?://[^/@ ]+(/[^ ]*)?$')
                    when:
                      description: A CEL condition. The source is left out for the
                        clusters where it is false.
                      maxLength: 4096
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: give exactly one of url, oci and helm
                    rule: '(has(self.url) ? 1 : 0) + (has(self.oci) ? 1 : 0) + (has(self.helm)
                      ? 1 : 0) == 1'
                  - message: 'url needs a digest: `chandler import` works it out'
                    rule: '!has(self.url) || has(self.digest)'
                  - message: 'plain HTTP needs a digest: add one, or use HTTPS'
                    rule: has(self.digest) || !((has(self.oci) && self.oci.startsWith('http:'))
                      || (has(self.helm) && self.helm.repository.startsWith('http:')))
                  - message: 'path is for url and oci: remove it'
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
                description: Count a resource as ready only once it is healthy by
                  the kstatus rules, not once it is applied.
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
                    description: Where something is wrong, such as 1-3,7.
                    type: string
                  pending:
                    description: Where it is on its way.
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
                    message:
                      description: The object, the cause and the next step.
                      type: string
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
                                  or the chart's archive.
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
                    description: Ready needs Complete. Halted and RolledBack are Stalled.
                    enum:
                    - Progressing
                    - Soaking
                    - Waiting
                    - Paused
                    - Halted
                    - RolledBack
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
              sources:
                description: What each source was resolved to.
                items:
                  description: What a source was resolved to.
                  properties:
                    digest:
                      description: The SHA-256 of the file, the artifact or the chart's
                        archive.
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
              totalClusters:
                default: 0
                description: How many clusters this is for.
                format: uint32
                minimum: 0
                type: integer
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
                  Take over objects that someone else made, and clusters that belong to another Platform,
                  instead of reporting a Conflict.
                type: boolean
              clusters:
                description: The workload clusters.
                items:
                  description: One workload cluster.
                  properties:
                    index:
                      description: |-
                        A number that is the cluster's alone, such as a mesh id. One is allocated if this is omitted.
                        It never changes once it is recorded.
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
                        The Secret that holds the cluster's kubeconfig, which must have its credentials inline.
                        A discovered cluster needs none.
                      nullable: true
                      properties:
                        context:
                          description: The context to use. Defaults to the current
                            one, or else the only one.
                          maxLength: 1024
                          minLength: 1
                          nullable: true
                          type: string
                        key:
                          description: |-
                            The key that holds the kubeconfig. Defaults to the first of value, value.yaml, kubeconfig,
                            config and admin.conf, or else the only key.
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
                      description: The cluster's name, a DNS label.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: 'the name provisioner is reserved: choose another'
                        rule: self != 'provisioner'
                      - message: 'must be a DNS label: use at most 63 lower-case letters,
                          digits and ''-'', with no ''-'' at either end'
                        rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                    secretDelivery:
                      description: Who writes this cluster's copies of Secrets. Defaults
                        to the Platform's secretDelivery.
                      enum:
                      - ExternalSecrets
                      - Direct
                      - null
                      nullable: true
                      type: string
                    suspend:
                      description: |-
                        Freeze this cluster: no apply, no prune, no move. Tokens are still renewed, and access is
                        still revoked.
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
                maxItems: 2000
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              deletionBudget:
                default: 5
                description: |-
                  How many deletions may happen within ten minutes without approval. Each Namespace deleted on a
                  cluster counts one, and so does each cluster from which a service is withdrawn, and each ManagedNamespace
                  whose withdrawal deletes a copy or a resource.
                format: uint32
                maximum: 1000000
                minimum: 0
                type: integer
              discovery:
                description: Where to find further clusters. An entry of clusters
                  with the same name adds its settings to one.
                items:
                  description: One place to look for clusters. Whoever may write such
                    objects there can add a cluster to the Platform.
                  properties:
                    argoCD:
                      description: Argo CD cluster Secrets, each named by its key
                        name.
                      nullable: true
                      properties:
                        namespaces:
                          description: The namespaces to look in, which become guarded.
                            Defaults to the operator's.
                          items:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 2000
                          type: array
                        selector:
                          description: The labels that an object must have. A cluster
                            takes all of its object's labels.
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
                      description: Cluster API Clusters, each with its kubeconfig
                        in the Secret <name>-kubeconfig beside it.
                      nullable: true
                      properties:
                        namespaces:
                          description: The namespaces to look in, which become guarded.
                            Defaults to the operator's.
                          items:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 2000
                          type: array
                        selector:
                          description: The labels that an object must have. A cluster
                            takes all of its object's labels.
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
                    secrets:
                      description: Secrets that hold a kubeconfig, each named as the
                        Secret is, less a final -kubeconfig.
                      nullable: true
                      properties:
                        namespaces:
                          description: The namespaces to look in, which become guarded.
                            Defaults to the operator's.
                          items:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 2000
                          type: array
                        selector:
                          description: The labels that an object must have. A cluster
                            takes all of its object's labels.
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
                  - message: give exactly one of clusterAPI, argoCD and secrets
                    rule: '[has(self.clusterAPI), has(self.argoCD), has(self.secrets)].filter(given,
                      given).size() == 1'
                  - message: secrets.selector must not be empty, which would take
                      every Secret for a kubeconfig
                    rule: '!has(self.secrets) || (has(self.secrets.selector) && ((has(self.secrets.selector.matchLabels)
                      && size(self.secrets.selector.matchLabels) > 0) || (has(self.secrets.selector.matchExpressions)
                      && size(self.secrets.selector.matchExpressions) > 0)))'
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
                    && size(it.secrets.selector.matchExpressions) > 0)).size() - self.filter(it,
                    (has(it.clusterAPI) && has(it.clusterAPI.selector) && has(it.clusterAPI.selector.matchLabels)
                    && size(it.clusterAPI.selector.matchLabels) > 0) || (has(it.clusterAPI)
                    && has(it.clusterAPI.selector) && has(it.clusterAPI.selector.matchExpressions)
                    && size(it.clusterAPI.selector.matchExpressions) > 0) || (has(it.argoCD)
                    && has(it.argoCD.selector) && has(it.argoCD.selector.matchLabels)
                    && size(it.argoCD.selector.matchLabels) > 0) || (has(it.argoCD)
                    && has(it.argoCD.selector) && has(it.argoCD.selector.matchExpressions)
                    && size(it.argoCD.selector.matchExpressions) > 0) || (has(it.secrets)
                    && has(it.secrets.selector) && has(it.secrets.selector.matchLabels)
                    && size(it.secrets.selector.matchLabels) > 0) || (has(it.secrets)
                    && has(it.secrets.selector) && has(it.secrets.selector.matchExpressions)
                    && size(it.secrets.selector.matchExpressions) > 0)).size() <=
                    (size(oldSelf) > size(self) ? size(oldSelf) - size(self) : 0)'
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
                    description: The namespace of the Gateways and their certificates.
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
                description: Free-form settings, for expressions to read as model.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              modelFrom:
                description: More of the model. All sources are merged, and two different
                  values for one path are an error.
                items:
                  description: One source of the model.
                  properties:
                    configMapRef:
                      description: A ConfigMap, each key of which is a JSON or YAML
                        document.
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
                  The one primary cluster; every other is a standby. On a change, the old primary is demoted
                  before the new one is promoted.
                maxLength: 63
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: 'must be a cluster''s name: use at most 63 letters, digits
                    and ''-'', with no ''-'' at either end'
                  rule: self.matches('^[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?$')
              provisioner:
                description: How workload clusters reach this cluster.
                properties:
                  caBundle:
                    description: The CA that signed the certificate at that URL, as
                      base64 PEM. Defaults to this cluster's own.
                    maxLength: 65536
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be base64 of a PEM certificate: use the output
                        of base64 < ca.crt'
                      rule: self.matches('^[A-Za-z0-9+/=[:space:]]+$')
                  url:
                    description: The URL of this cluster's API, as workload clusters
                      reach it.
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
                description: The rollout of each OptionalService and NamespaceClass
                  that has none of its own.
                nullable: true
                properties:
                  onFailure:
                    default: Halt
                    description: |-
                      Halt updates no more clusters, and goes on if the failed one recovers. Rollback returns the updated ones to
                      the last complete revision.
                    enum:
                    - Halt
                    - Rollback
                    type: string
                  stages:
                    description: |-
                      A cluster is in the first stage that selects it, and the rest form a last one. With no stages, a change goes
                      to all clusters at once.
                    items:
                      description: Clusters that get a change together.
                      properties:
                        approval:
                          default: false
                          description: Wait for chandler rollout promote before this
                            stage begins.
                          type: boolean
                        clusterSelector:
                          description: Its clusters, by their labels. Omit it for
                            every cluster that is left.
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
                            How many clusters may have the change and not be healthy yet: a number, or a share of the stage such as 25%,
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
                          description: How long its clusters must stay healthy before
                            the stage passes.
                          maxLength: 32
                          minLength: 2
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a length of time in h, m and s, such
                              as 12h, 90s or 1h30m
                            rule: self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                        window:
                          description: When its clusters may be given a change.
                          nullable: true
                          properties:
                            days:
                              description: The days on which it opens. Omit it for
                                every day.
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
                              description: When it opens, such as "09:00".
                              maxLength: 5
                              type: string
                            timeZone:
                              description: The zone of both times, such as Europe/Berlin.
                                Defaults to UTC.
                              maxLength: 64
                              nullable: true
                              type: string
                            to:
                              description: When it closes, up to "24:00". A time before
                                from is on the next day.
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
                    description: How long a cluster has to become healthy.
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
                  Who writes the copies of Secrets: the External Secrets Operator on each cluster, or with Direct, Chandler
                  itself. A Direct cluster gets no account, token or SecretStore, unless a secret asks for ExternalSecrets.
                enum:
                - ExternalSecrets
                - Direct
                type: string
              suspend:
                default: false
                description: |-
                  Freeze every cluster: no apply, no prune, no move. Tokens are still renewed, and access is
                  still revoked.
                type: boolean
              tokens:
                default:
                  refreshInterval: 8h
                  ttl: 12h
                description: The tokens that the SecretStores use.
                properties:
                  refreshInterval:
                    default: 8h
                    description: How often a token is renewed; at least 10s. It is
                      renewed sooner once two thirds of its life are over.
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
                    description: How long a token lasts; at least 10m. The API server
                      may grant less.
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
            required:
            - provisioner
            type: object
            x-kubernetes-validations:
            - message: each of clusters needs a kubeconfigSecretRef, unless discovery
                finds it
              rule: has(self.discovery) || !has(self.clusters) || self.clusters.all(c,
                has(c.kubeconfigSecretRef))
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
                    description: Where something is wrong, such as 1-3,7.
                    type: string
                  pending:
                    description: Where it is on its way.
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
                    message:
                      description: The object, the cause and the next step.
                      type: string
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
              clusterStates:
                description: |-
                  For a ManagedNamespace, service, class or refresh: the indexes of the clusters on which it is not ready or
                  not synced, however many they are. Absent if there is none, and on the other kinds.
                nullable: true
                properties:
                  failing:
                    description: Where something is wrong, such as 1-3,7.
                    type: string
                  pending:
                    description: Where it is on its way.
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
              earliestTokenExpiry:
                description: When the first of its tokens expires.
                format: date-time
                nullable: true
                type: string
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
                    message:
                      description: The object, the cause and the next step.
                      type: string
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
              totalClusters:
                default: 0
                description: How many clusters this is for.
                format: uint32
                minimum: 0
                type: integer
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
