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
    - jsonPath: .status.syncProblem.message
      name: Sync-Problem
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
                          description: An EKS cluster, reached with the operator's AWS identity.
                          nullable: true
                          properties:
                            cluster:
                              description: |-
                                The cluster's ARN, such as arn:aws:eks:eu-west-1:111122223333:cluster/one. The identity needs
                                eks:DescribeCluster on it.
                              maxLength: 256
                              pattern: >-
                                ^arn:aws[-a-z]*:eks:[a-z]+(-[a-z]+)+-[0-9]+:[0-9]{12}:cluster/[A-Za-z0-9][-A-Za-z0-9_]*$
                              type: string
                            externalID:
                              description: The external ID that the role's trust policy asks for.
                              maxLength: 1224
                              minLength: 2
                              nullable: true
                              type: string
                            roleARN:
                              description: >-
                                A role to assume first. A cluster in another account than the operator's needs
                                one.
                              maxLength: 2048
                              nullable: true
                              pattern: ^arn:aws[-a-z]*:iam::[0-9]{12}:role/[!-~]+$
                              type: string
                          required:
                          - cluster
                          type: object
                        azure:
                          description: >-
                            An AKS cluster with Microsoft Entra integration, reached with the operator's
                            Azure identity.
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
                              pattern: >-
                                ^/subscriptions/[-A-Za-z0-9]+/resource[Gg]roups/[-A-Za-z0-9_.()]+/providers/[Mm]icrosoft[.][Cc]ontainer[Ss]ervice/managed[Cc]lusters/[-A-Za-z0-9_]+$
                              type: string
                            publicFQDN:
                              description: >-
                                For a private cluster, use its public DNS name, which resolves outside its
                                private DNS zone.
                              type: boolean
                            tenantID:
                              description: The tenant of that identity. Defaults to the operator's own.
                              maxLength: 253
                              nullable: true
                              pattern: ^[A-Za-z0-9][-A-Za-z0-9.]*$
                              type: string
                          required:
                          - cluster
                          type: object
                        gcp:
                          description: A GKE cluster, reached with the operator's Google identity.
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
                              description: >-
                                The CA that signed the certificate at that URL, as PEM or as base64 of PEM.
                                Defaults to the system's roots.
                              maxLength: 65536
                              nullable: true
                              type: string
                            server:
                              description: The URL of the member's API server, such as https://dc1.example.com:6443.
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
                        rule: "(has(self.oidc) ? 1 : 0) + (has(self.aws) ? 1 : 0) + (has(self.gcp) ? 1 : 0) + (has(self.azure) ? 1 : 0) == 1"
                    index:
                      description: |-
                        A number that is the member's alone, such as a mesh id. It never changes once it is recorded. If it is omitted,
                        Chandler gives out indexes in the order of clusters once it has tried every member, each above all that it gave
                        before. The index of a cluster that has left cannot be had under another name.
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
                      description: |-
                        The member's name, a DNS label other than provisioner. If you rename a member, objects on the provisioner whose
                        names would change wait for approval. If two names reach one cluster, the name that had it is served, or else
                        the first.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: "the name provisioner is reserved: choose another"
                        rule: self != 'provisioner'
                      - message: "must be a DNS label: use at most 63 lower-case letters, digits and '-', with no '-' at either end"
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
                      description: Free-form settings, for expressions to read as cluster.values.
                      nullable: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: give auth or kubeconfigSecretRef, not both
                    rule: "!has(self.auth) || !has(self.kubeconfigSecretRef)"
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
                maximum: 1000000.0
                minimum: 0.0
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
                  description: >-
                    One place to look for clusters. Whoever may write such objects there can add a
                    cluster to the Platform.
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
                    gcpProjects:
                      description: >-
                        With allowAuth gcp, the Google projects that the clusters may be in. Defaults
                        to the operator's own.
                      items:
                        maxLength: 128
                        pattern: ^[a-z0-9][-a-z0-9.:]*$
                        type: string
                      maxItems: 256
                      type: array
                    secrets:
                      description: >-
                        Secrets that hold a kubeconfig, each named as the Secret is, less a final
                        -kubeconfig. This needs a selector.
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
                  - message: give exactly one of clusterAPI, argoCD, secrets and clusterProfiles
                    rule: "[has(self.clusterAPI), has(self.argoCD), has(self.secrets), has(self.clusterProfiles)].filter(given, given).size() == 1"
                  - message: >-
                      secrets.selector must not be empty, which would take every Secret for a
                      kubeconfig
                    rule: "!has(self.secrets) || (has(self.secrets.selector) && ((has(self.secrets.selector.matchLabels) && size(self.secrets.selector.matchLabels) > 0) || (has(self.secrets.selector.matchExpressions) && size(self.secrets.selector.matchExpressions) > 0)))"
                  - message: "gcpProjects needs gcp in allowAuth: add that, or remove gcpProjects"
                    rule: "!has(self.gcpProjects) || (has(self.allowAuth) && 'gcp' in self.allowAuth)"
                maxItems: 16
                type: array
                x-kubernetes-validations:
                - message: "this takes out a selector, so that every cluster there would join: if you mean that, add an entry without one, and then remove the other in a second edit"
                  rule: "oldSelf.filter(it, (has(it.clusterAPI) && has(it.clusterAPI.selector) && has(it.clusterAPI.selector.matchLabels) && size(it.clusterAPI.selector.matchLabels) > 0) || (has(it.clusterAPI) && has(it.clusterAPI.selector) && has(it.clusterAPI.selector.matchExpressions) && size(it.clusterAPI.selector.matchExpressions) > 0) || (has(it.argoCD) && has(it.argoCD.selector) && has(it.argoCD.selector.matchLabels) && size(it.argoCD.selector.matchLabels) > 0) || (has(it.argoCD) && has(it.argoCD.selector) && has(it.argoCD.selector.matchExpressions) && size(it.argoCD.selector.matchExpressions) > 0) || (has(it.secrets) && has(it.secrets.selector) && has(it.secrets.selector.matchLabels) && size(it.secrets.selector.matchLabels) > 0) || (has(it.secrets) && has(it.secrets.selector) && has(it.secrets.selector.matchExpressions) && size(it.secrets.selector.matchExpressions) > 0) || (has(it.clusterProfiles) && has(it.clusterProfiles.selector) && has(it.clusterProfiles.selector.matchLabels) && size(it.clusterProfiles.selector.matchLabels) > 0) || (has(it.clusterProfiles) && has(it.clusterProfiles.selector) && has(it.clusterProfiles.selector.matchExpressions) && size(it.clusterProfiles.selector.matchExpressions) > 0)).size() - self.filter(it, (has(it.clusterAPI) && has(it.clusterAPI.selector) && has(it.clusterAPI.selector.matchLabels) && size(it.clusterAPI.selector.matchLabels) > 0) || (has(it.clusterAPI) && has(it.clusterAPI.selector) && has(it.clusterAPI.selector.matchExpressions) && size(it.clusterAPI.selector.matchExpressions) > 0) || (has(it.argoCD) && has(it.argoCD.selector) && has(it.argoCD.selector.matchLabels) && size(it.argoCD.selector.matchLabels) > 0) || (has(it.argoCD) && has(it.argoCD.selector) && has(it.argoCD.selector.matchExpressions) && size(it.argoCD.selector.matchExpressions) > 0) || (has(it.secrets) && has(it.secrets.selector) && has(it.secrets.selector.matchLabels) && size(it.secrets.selector.matchLabels) > 0) || (has(it.secrets) && has(it.secrets.selector) && has(it.secrets.selector.matchExpressions) && size(it.secrets.selector.matchExpressions) > 0) || (has(it.clusterProfiles) && has(it.clusterProfiles.selector) && has(it.clusterProfiles.selector.matchLabels) && size(it.clusterProfiles.selector.matchLabels) > 0) || (has(it.clusterProfiles) && has(it.clusterProfiles.selector) && has(it.clusterProfiles.selector.matchExpressions) && size(it.clusterProfiles.selector.matchExpressions) > 0)).size() <= (size(oldSelf) > size(self) ? size(oldSelf) - size(self) : 0)"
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
                      description: A ConfigMap, each key of which holds a JSON or YAML map, or nothing.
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
                      description: The receiver's name, for statuses, metrics and chandler notify.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: "must be a DNS label: use at most 63 lower-case letters, digits and '-', with no '-' at either end"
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
                    type:
                      description: >-
                        Slack takes the URL of an incoming webhook, and Teams that of a workflow. A
                        Webhook gets JSON.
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
                - message: "must be a cluster's name: use at most 63 letters, digits and '-', with no '-' at either end"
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
                    - message: "must be base64 of a PEM certificate: use the output of base64 < ca.crt"
                      rule: self.matches('^[A-Za-z0-9+/=[:space:]]+$')
                  url:
                    description: >-
                      The URL of this cluster's API, as the members reach it. It goes into every
                      store.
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
                          description: Wait for chandler rollout promote before this stage begins.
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
                            How many members may have the change and not be healthy yet: a number, or a share of the stage such as 25%,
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
                          description: How long the stage's members must stay healthy before it passes.
                          maxLength: 32
                          minLength: 2
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a length of time in h, m and s, such as 12h, 90s or 1h30m
                            rule: >-
                              self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                        window:
                          description: >-
                            When the stage's members may be given a change. Soaks, repairs and an undo go
                            on outside the window.
                          nullable: true
                          properties:
                            days:
                              description: The days on which the window opens. Omit it for every day.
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
                              description: >-
                                The zone of both times, such as Europe/Berlin, with its summer time. Defaults
                                to UTC.
                              maxLength: 64
                              nullable: true
                              type: string
                            to:
                              description: When the window closes, up to "24:00". A time before from is on the next day.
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
                    - message: must be a length of time in h, m and s, such as 12h, 90s or 1h30m
                      rule: >-
                        self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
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
                    - message: must be a length of time in h, m and s, such as 12h, 90s or 1h30m
                      rule: >-
                        self.matches('^(([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,9}s)?|[0-9]{1,6}[.][0-9]{1,3}[hms])$')
                    - message: must be at least 10s
                      rule: duration(self) >= duration('10s')
                  ttl:
                    default: 12h
                    description: How long a token lasts, from 10m to 8760h. The API server may grant less.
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
              tunnel:
                description: >-
                  How members that accept no connection reach the operator, for chandler join
                  --tunnel.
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
                    - message: >-
                        must be an https:// or http:// URL with no user, query or fragment, such as
                        https://tunnel.example.com
                      rule: self.matches('^https?://[^/@:?# ][^/@?# ]*(/[^?# ]*)?$')
                required:
                - url
                type: object
            required:
            - provisioner
            type: object
            x-kubernetes-validations:
            - message: each of clusters needs a kubeconfigSecretRef or auth, unless discovery finds it
              rule: >-
                has(self.discovery) || !has(self.clusters) || self.clusters.all(c,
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
              modelDigest:
                description: >-
                  With modelFrom, a digest of the whole model. chandler diff --plan tells by it
                  whether files change the model.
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
