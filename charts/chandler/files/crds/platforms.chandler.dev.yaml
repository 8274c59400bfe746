apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
        description: >-
          A Platform lists the workload clusters that this cluster, the provisioner,
          supplies.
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
                      maximum: 1000000000.0
                      minimum: 1.0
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
                          description: The context to use. Defaults to the current one, or else the only one.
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
                          - message: "must be a DNS label: use at most 63 lower-case letters, digits and '-', with no '-' at either end"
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
                      - message: >-
                          each key must be a name of at most 63 letters, digits, '-', '_' and '.', after
                          an optional prefix/
                        rule: >-
                          self.all(key,
                          key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    name:
                      description: The cluster's name, a DNS label.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: "the name provisioner is reserved: choose another"
                        rule: self != 'provisioner'
                      - message: "must be a DNS label: use at most 63 lower-case letters, digits and '-', with no '-' at either end"
                        rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                    secretDelivery:
                      description: >-
                        Who writes this cluster's copies of Secrets. Defaults to the Platform's
                        secretDelivery.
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
                      description: Free-form settings, for expressions to read as cluster.values.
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
                maximum: 1000000.0
                minimum: 0.0
                type: integer
              discovery:
                description: >-
                  Where to find further clusters. An entry of clusters with the same name adds
                  its settings to one.
                items:
                  description: >-
                    One place to look for clusters. Whoever may write such objects there can add a
                    cluster to the Platform.
                  properties:
                    argoCD:
                      description: Argo CD cluster Secrets, each named by its key name.
                      nullable: true
                      properties:
                        namespaces:
                          description: The namespaces to look in, which become guarded. Defaults to the operator's.
                          items:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 2000
                          type: array
                        selector:
                          description: The labels that an object must have. A cluster takes all of its object's labels.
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
                      type: object
                    clusterAPI:
                      description: >-
                        Cluster API Clusters, each with its kubeconfig in the Secret <name>-kubeconfig
                        beside it.
                      nullable: true
                      properties:
                        namespaces:
                          description: The namespaces to look in, which become guarded. Defaults to the operator's.
                          items:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 2000
                          type: array
                        selector:
                          description: The labels that an object must have. A cluster takes all of its object's labels.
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
                      type: object
                    secrets:
                      description: >-
                        Secrets that hold a kubeconfig, each named as the Secret is, less a final
                        -kubeconfig.
                      nullable: true
                      properties:
                        namespaces:
                          description: The namespaces to look in, which become guarded. Defaults to the operator's.
                          items:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 2000
                          type: array
                        selector:
                          description: The labels that an object must have. A cluster takes all of its object's labels.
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
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: give exactly one of clusterAPI, argoCD and secrets
                    rule: "[has(self.clusterAPI), has(self.argoCD), has(self.secrets)].filter(given, given).size() == 1"
                  - message: >-
                      secrets.selector must not be empty, which would take every Secret for a
                      kubeconfig
                    rule: "!has(self.secrets) || (has(self.secrets.selector) && ((has(self.secrets.selector.matchLabels) && size(self.secrets.selector.matchLabels) > 0) || (has(self.secrets.selector.matchExpressions) && size(self.secrets.selector.matchExpressions) > 0)))"
                maxItems: 16
                type: array
                x-kubernetes-validations:
                - message: "this takes out a selector, so that every cluster there would join: if you mean that, add an entry without one, and then remove the other in a second edit"
                  rule: "oldSelf.filter(it, (has(it.clusterAPI) && has(it.clusterAPI.selector) && has(it.clusterAPI.selector.matchLabels) && size(it.clusterAPI.selector.matchLabels) > 0) || (has(it.clusterAPI) && has(it.clusterAPI.selector) && has(it.clusterAPI.selector.matchExpressions) && size(it.clusterAPI.selector.matchExpressions) > 0) || (has(it.argoCD) && has(it.argoCD.selector) && has(it.argoCD.selector.matchLabels) && size(it.argoCD.selector.matchLabels) > 0) || (has(it.argoCD) && has(it.argoCD.selector) && has(it.argoCD.selector.matchExpressions) && size(it.argoCD.selector.matchExpressions) > 0) || (has(it.secrets) && has(it.secrets.selector) && has(it.secrets.selector.matchLabels) && size(it.secrets.selector.matchLabels) > 0) || (has(it.secrets) && has(it.secrets.selector) && has(it.secrets.selector.matchExpressions) && size(it.secrets.selector.matchExpressions) > 0)).size() - self.filter(it, (has(it.clusterAPI) && has(it.clusterAPI.selector) && has(it.clusterAPI.selector.matchLabels) && size(it.clusterAPI.selector.matchLabels) > 0) || (has(it.clusterAPI) && has(it.clusterAPI.selector) && has(it.clusterAPI.selector.matchExpressions) && size(it.clusterAPI.selector.matchExpressions) > 0) || (has(it.argoCD) && has(it.argoCD.selector) && has(it.argoCD.selector.matchLabels) && size(it.argoCD.selector.matchLabels) > 0) || (has(it.argoCD) && has(it.argoCD.selector) && has(it.argoCD.selector.matchExpressions) && size(it.argoCD.selector.matchExpressions) > 0) || (has(it.secrets) && has(it.secrets.selector) && has(it.secrets.selector.matchLabels) && size(it.secrets.selector.matchLabels) > 0) || (has(it.secrets) && has(it.secrets.selector) && has(it.secrets.selector.matchExpressions) && size(it.secrets.selector.matchExpressions) > 0)).size() <= (size(oldSelf) > size(self) ? size(oldSelf) - size(self) : 0)"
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
                    - message: "must be a DNS label: use at most 63 lower-case letters, digits and '-', with no '-' at either end"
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
                    description: "The labels of the gateway Pods, for Istio. Defaults to istio: ingressgateway."
                    maxProperties: 64
                    minProperties: 1
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-validations:
                    - message: >-
                        each key must be a name of at most 63 letters, digits, '-', '_' and '.', after
                        an optional prefix/
                      rule: >-
                        self.all(key,
                        key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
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
                description: >-
                  More of the model. All sources are merged, and two different values for one
                  path are an error.
                items:
                  description: One source of the model.
                  properties:
                    configMapRef:
                      description: A ConfigMap, each key of which is a JSON or YAML document.
                      properties:
                        name:
                          description: The ConfigMap's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        namespace:
                          description: The ConfigMap's namespace. Defaults to the operator's.
                          maxLength: 63
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: "must be a DNS label: use at most 63 lower-case letters, digits and '-', with no '-' at either end"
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
                - message: "must be a cluster's name: use at most 63 letters, digits and '-', with no '-' at either end"
                  rule: self.matches('^[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?$')
              provisioner:
                description: How workload clusters reach this cluster.
                properties:
                  caBundle:
                    description: >-
                      The CA that signed the certificate at that URL, as base64 PEM. Defaults to this
                      cluster's own.
                    maxLength: 65536
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: "must be base64 of a PEM certificate: use the output of base64 < ca.crt"
                      rule: self.matches('^[A-Za-z0-9+/=[:space:]]+$')
                  url:
                    description: The URL of this cluster's API, as workload clusters reach it.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: >-
                        must be an https:// URL with no user, query or fragment, such as
                        https://api.example.com:6443
                      rule: self.matches('^https://[^/@:?# ][^/@?# ]*(/[^?# ]*)?$')
                required:
                - url
                type: object
              rollout:
                description: The rollout of each OptionalService and NamespaceClass that has none of its own.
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
                          description: Wait for chandler rollout promote before this stage begins.
                          type: boolean
                        clusterSelector:
                          description: Its clusters, by their labels. Omit it for every cluster that is left.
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
                          - message: "must be a DNS label: use at most 63 lower-case letters, digits and '-', with no '-' at either end"
                            rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                        soak:
                          description: How long its clusters must stay healthy before the stage passes.
                          maxLength: 32
                          minLength: 2
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a length of time in h, m and s, such as 12h, 90s or 1h30m
                            rule: >-
                              self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                        window:
                          description: When its clusters may be given a change.
                          nullable: true
                          properties:
                            days:
                              description: The days on which it opens. Omit it for every day.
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
                              description: The zone of both times, such as Europe/Berlin. Defaults to UTC.
                              maxLength: 64
                              nullable: true
                              type: string
                            to:
                              description: When it closes, up to "24:00". A time before from is on the next day.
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
                    - message: must be a length of time in h, m and s, such as 12h, 90s or 1h30m
                      rule: >-
                        self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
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
                    description: >-
                      How often a token is renewed; at least 10s. It is renewed sooner once two
                      thirds of its life are over.
                    maxLength: 32
                    minLength: 2
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time in h, m and s, such as 12h, 90s or 1h30m
                      rule: >-
                        self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                    - message: must be at least 10s
                      rule: duration(self) >= duration('10s')
                  ttl:
                    default: 12h
                    description: How long a token lasts; at least 10m. The API server may grant less.
                    maxLength: 32
                    minLength: 2
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time in h, m and s, such as 12h, 90s or 1h30m
                      rule: >-
                        self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                    - message: must be from 10m, the shortest token that Kubernetes issues, to 8760h
                      rule: duration(self) >= duration('10m') && duration(self) <= duration('8760h')
                type: object
            required:
            - provisioner
            type: object
            x-kubernetes-validations:
            - message: each of clusters needs a kubeconfigSecretRef, unless discovery finds it
              rule: >-
                has(self.discovery) || !has(self.clusters) || self.clusters.all(c,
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
                    minimum: 0.0
                    type: integer
                  digest:
                    description: >-
                      Set the annotation chandler.dev/approve on the Platform to this value to
                      release exactly this list.
                    type: string
                  waiting:
                    description: The steps, grouped by what they delete or move; at most 50 lines.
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
                minimum: 0.0
                type: integer
              orphans:
                description: Up to 20 of those objects, from each cluster in turn.
                items:
                  type: string
                type: array
              primaryCluster:
                description: >-
                  The cluster that is primary now. It follows spec.primaryCluster once the old
                  one is demoted.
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
                description: >-
                  How many clusters have everything that this generation asks for. For a
                  Platform, how many are reached.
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
        title: Platform
        type: object
        x-kubernetes-validations:
        - message: "metadata.name must be a DNS label: use at most 63 lower-case letters, digits and '-', with no '-' at either end"
          rule: >-
            size(self.metadata.name) <= 63 &&
            self.metadata.name.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}
