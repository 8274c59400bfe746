apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
        description: >-
          A ManagedNamespace puts the namespace of its own name on the provisioner and on
          workload clusters, each with a SecretStore that reads that namespace's Secrets
          from the provisioner.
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
                - message: >-
                    each key must be a name of at most 63 letters, digits, '-', '_' and '.', after
                    an optional prefix/
                  rule: >-
                    self.all(key,
                    key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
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
                - message: >-
                    each key must be a name of at most 63 letters, digits, '-', '_' and '.', after
                    an optional prefix/
                  rule: >-
                    self.all(key,
                    key.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
              platform:
                description: The Platform that this belongs to. It cannot be changed.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: "must be a DNS label: use at most 63 lower-case letters, digits and '-', with no '-' at either end"
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                - message: "platform is immutable: delete this object and create it under the other Platform"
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
                description: >-
                  Further objects, such as quotas, policies and bindings. Their namespace
                  defaults to this one.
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
                      description: A CEL condition. The object is left out on the members where it is false.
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
                - message: "writer needs enabled: true"
                  rule: self.enabled || !self.writer
                - message: "writerPlacement needs writer: true"
                  rule: self.writer || !has(self.writerPlacement)
                - message: "this takes out writerPlacement, which would let every placed cluster write: write `writerPlacement: {clusterSelector: {}}` if you mean that"
                  rule: "!self.writer || (has(self.writerPlacement) && (has(self.writerPlacement.clusterNames) || has(self.writerPlacement.clusterSelector))) || !(has(oldSelf.writerPlacement) && (has(oldSelf.writerPlacement.clusterNames) || has(oldSelf.writerPlacement.clusterSelector)))"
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
                description: >-
                  Values that its classes declare, in place of their defaults. Expressions read
                  them as ns.values.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - platform
            type: object
            x-kubernetes-validations:
            - message: "this takes out clusterNames and clusterSelector, which would select every cluster: write `clusterSelector: {}` if you mean that, or `clusterNames: []` for none"
              rule: >-
                has(self.requestedBy) || (has(self.clusterNames) || has(self.clusterSelector))
                || !(has(oldSelf.clusterNames) || has(oldSelf.clusterSelector))
            - message: "this empties clusterSelector, which would select every cluster: write `clusterSelector: {}` if you mean that, or `clusterNames: []` for none"
              rule: "!(has(self.clusterSelector) && has(oldSelf.clusterSelector) && (has(self.clusterSelector.matchLabels) || has(self.clusterSelector.matchExpressions)) && ((has(oldSelf.clusterSelector.matchLabels) && size(oldSelf.clusterSelector.matchLabels) > 0) || (has(oldSelf.clusterSelector.matchExpressions) && size(oldSelf.clusterSelector.matchExpressions) > 0))) || ((has(self.clusterSelector.matchLabels) && size(self.clusterSelector.matchLabels) > 0) || (has(self.clusterSelector.matchExpressions) && size(self.clusterSelector.matchExpressions) > 0))"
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
              keptDeclared:
                description: >-
                  Where the access has been Declared, and stays so until secretStore.access says
                  Namespace.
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
                description: While its spec cannot be planned, the class that last decided its clusters.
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
                      description: How far its latest value has got, and the versions that are kept.
                      properties:
                        history:
                          description: The revisions that are kept, newest first.
                          items:
                            description: One version of the content.
                            properties:
                              complete:
                                default: false
                                description: It has been healthy on every cluster that could be reached.
                                type: boolean
                              found:
                                description: What its Git refs and ranges of versions were found to be; at most 20.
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
                                      description: The SHA-256 of the file, the artifact or the chart's archive, or the Git commit.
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
                          description: >-
                            For a class, the namespaces whose own settings fail and that are not waited
                            for; at most 20.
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
                          description: >-
                            While a stage waits for approval, the value of the annotation
                            chandler.dev/promote that releases it.
                          nullable: true
                          type: string
                        revision:
                          description: The revision that the clusters are to have.
                          nullable: true
                          type: string
                        skipped:
                          description: >-
                            The clusters that are passed over until they are back, or that an undo leaves
                            alone; at most 20.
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
                                minimum: 0.0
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
                                minimum: 0.0
                                type: integer
                              updatedClusters:
                                description: How many of them have been given the revision.
                                format: uint32
                                minimum: 0.0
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
                          minimum: 0.0
                          type: integer
                        withdrawnRevision:
                          description: After an undo or a rollback, the revision that the spec still states.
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
        title: ManagedNamespace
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
