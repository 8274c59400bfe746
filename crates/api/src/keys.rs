//! The labels and annotations that Chandler reads and writes.

/// The field manager of every write, and the value of [`MANAGED_BY`].
pub const MANAGER: &str = "chandler";
/// Label on everything that Chandler makes.
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
/// Label: the Platform that an object was written for.
pub const PLATFORM: &str = "chandler.dev/platform";
/// Label: `provisioner` or `workload`. It tells the two apart when the provisioner is also a member.
pub const SIDE: &str = "chandler.dev/side";
/// Label on a ServiceAccount: the only cluster that may have its token. On a discovered object: its cluster's name.
pub const CLUSTER: &str = "chandler.dev/cluster";
/// Label on a Secret beside a ClusterProfile: the profile that may have its token.
pub const CLUSTER_PROFILE: &str = "chandler.dev/cluster-profile";
/// Label on the `eso-*` accounts: `reader` or `writer`.
pub const ROLE: &str = "chandler.dev/role";
/// Label on the ConfigMap that holds a Platform's ledger: `active`, or `closed` once the Platform is gone.
pub const LEDGER: &str = "chandler.dev/ledger";

/// Annotation: an object's owners, and when it may be pruned.
pub const RECORD: &str = "chandler.dev/record";
/// Annotation: a digest of the object's own name, then one of what was applied.
pub const DIGEST: &str = "chandler.dev/digest";
/// Annotation: a keyed digest, which shows that this Platform wrote the record for that object on that cluster.
pub const SEAL: &str = "chandler.dev/seal";
/// Annotation on an `eso-*` account: the identity of the cluster that it was made for.
pub const CLUSTER_UID: &str = "chandler.dev/cluster-uid";
/// Annotation on a Namespace that Chandler created.
pub const CREATED: &str = "chandler.dev/created";
/// Annotation on a Namespace: the only namespace whose requests may have it. It stays once the request is gone.
pub const REQUESTED_BY: &str = "chandler.dev/requested-by";
/// Annotation beside [`REQUESTED_BY`]: the UID of the namespace that asked, then those of its predecessors, with commas.
pub const REQUESTED_BY_UID: &str = "chandler.dev/requested-by-uid";
/// Annotation on a team's own Namespace: the UIDs of earlier namespaces of its name, whose namespaces it may have.
pub const INHERITS: &str = "chandler.dev/inherits";
/// The label that a ManagedNamespace selects once its team may not have it. No cluster counts as having it.
pub const WITHDRAWN: &str = "chandler.dev/withdrawn";
/// Annotation on a ServiceAccount: the name of the Secret that holds its token.
pub const SECRET_NAME: &str = "chandler.dev/secret-name";
/// Annotation on a token Secret: when it was minted.
pub const ISSUED_AT: &str = "chandler.dev/issued-at";
/// Annotation on a token Secret: when it stops working.
pub const EXPIRES_AT: &str = "chandler.dev/expires-at";
/// Annotation on a token Secret and on what uses it. It changes when a dead token is replaced,
/// which makes the External Secrets Operator retry at once.
pub const TOKEN_EPOCH: &str = "chandler.dev/token-epoch";

/// Annotation on a source Secret: the namespaces that may have copies of it, with commas, and `*` as a wildcard.
pub const SHARE_WITH: &str = "chandler.dev/share-with";
/// Annotation on a source Secret. Each new text says that its earlier values have leaked.
pub const LEAKED: &str = "chandler.dev/leaked";
/// Annotation on a staged source Secret: the keys, with commas, that may have a value from before a leak again.
pub const NOT_SECRET: &str = "chandler.dev/not-secret";
/// Annotation on a copy and on its ExternalSecret: which version of its source Secret it is to have.
pub const SOURCE_VERSION: &str = "chandler.dev/source-version";
/// Annotation on a `Direct` copy or an ExternalSecret: the workloads that have not been restarted for its content yet.
pub const RESTART_DUE: &str = "chandler.dev/restart-due";
/// Annotation on a workload's Pod template. Changing it restarts the workload.
pub const SECRETS_CHECKSUM: &str = "chandler.dev/secrets-checksum";

/// Annotations on a generated source Secret: when its values were made, and which keys have been, with commas.
pub const GENERATED_AT: &str = "chandler.dev/generated-at";
pub const GENERATED_KEYS: &str = "chandler.dev/generated-keys";
/// Annotation on a generated source Secret, until its values are replaced: the id of the signing key of the operator
/// that made it unasked.
pub const GENERATED_FIRST: &str = "chandler.dev/generated-first";
/// Annotation on a generated source Secret that asks for new values. The operator takes it off as it writes them.
pub const ROTATE: &str = "chandler.dev/rotate";
/// Annotations on a derived Secret: which Secret it is made from, a digest of that one's UID, and its type.
pub const DERIVED_FROM: &str = "chandler.dev/derived-from";
pub const SOURCE_UID: &str = "chandler.dev/source-uid";
pub const SOURCE_TYPE: &str = "chandler.dev/source-type";

/// Label or annotation on a discovered object: its cluster's index.
pub const INDEX: &str = "chandler.dev/index";
/// Annotations on the Secret of a joined cluster: how long a new credential lasts, and when one is due.
pub const CREDENTIAL_TTL: &str = "chandler.dev/credential-ttl";
pub const RENEW_AFTER: &str = "chandler.dev/renew-after";
/// The Secret in the operator's namespace with the CA by which relays know the operator.
pub const TUNNEL_CA: &str = "chandler-tunnel-ca";

/// Annotation, `"true"`, that lets Chandler take over someone else's object.
pub const ADOPT: &str = "chandler.dev/adopt";
/// With a cluster's name after it, an annotation on a Platform that suspends that cluster while it is `"true"`. Unlike
/// the spec, it survives applying the Platform's file again.
pub const SUSPEND_PREFIX: &str = "suspend.chandler.dev/";
/// With a cluster's name after it, an annotation on a Platform: the entry of a cluster that joined, and that the
/// Platform's file has never listed.
pub const JOINED_PREFIX: &str = "joined.chandler.dev/";
/// With a cluster's name after it, an annotation on a Platform: while it is `"true"`, nothing is placed on that cluster.
pub const PURGE_PREFIX: &str = "purge.chandler.dev/";
/// Label on the ConfigMap that lists which clusters have which copies: the Platform.
pub const COPIES: &str = "chandler.dev/copies";
/// Annotation on a Platform: the digest of the list that may go ahead.
pub const APPROVE: &str = "chandler.dev/approve";
/// Annotation, `disabled`, on a manifest that is neither applied nor pruned.
pub const RECONCILE: &str = "chandler.dev/reconcile";
/// Annotation, `disabled`, on a manifest that is never pruned.
pub const PRUNE: &str = "chandler.dev/prune";
/// Annotation, `enabled`, on a manifest that is recreated when an immutable field changes.
pub const FORCE: &str = "chandler.dev/force";
/// Annotation on a ServiceAccount: the pull secrets that its manifest states, as opposed to those that others added.
pub const PULL_SECRETS: &str = "chandler.dev/pull-secrets";

/// Annotation on a Secret with values that a chart made up: a digest of those that Chandler last wrote.
pub const GENERATED: &str = "chandler.dev/generated";
/// Annotation on such a Secret, on its member. Each new value has the chart make them anew.
pub const REGENERATE: &str = "chandler.dev/regenerate";
/// Annotation on an object of a chart: the fields that are made from a Secret in `valuesFrom`.
pub const SECRET_FIELDS: &str = "chandler.dev/secret-fields";
/// Annotation on a CRD from a chart's `crds/`: the chart's name and version.
pub const CHART: &str = "chandler.dev/chart";

/// Annotation on a service or a class: `"true"` pauses its rollouts, and `"false"` resumes them. Taking it off does
/// neither.
pub const PAUSED: &str = "chandler.dev/paused";
/// Annotation on a service or a class: the `status.rollout.promotion` of the stage that may begin.
pub const PROMOTE: &str = "chandler.dev/promote";
/// Annotation on a service or a class: a revision to go back to, and then any text. Each new value is acted on once.
pub const UNDO: &str = "chandler.dev/undo";
/// Annotation on what someone has steered in the shared view: the last actions, with who took them.
pub const ACTIONS: &str = "chandler.dev/actions";
/// Annotation on a service: each new value has its branches and ranges looked up at once.
pub const FETCH: &str = "chandler.dev/fetch";
/// Label on the ConfigMap that holds a rollout's state: the Platform.
pub const ROLLOUT: &str = "chandler.dev/rollout";
/// Label on the Secrets that keep the values of staged secrets: the Platform.
pub const VERSIONS: &str = "chandler.dev/versions";
/// Annotation on those Secrets, and on the ConfigMap of a staged secret's rollout: the copy, as `namespace/name`.
pub const COPY: &str = "chandler.dev/copy";

/// Labels on the Secrets that keep a source's content or a revision: the service or the class, and which content of it.
pub const SERVICE: &str = "chandler.dev/service";
pub const CLASS: &str = "chandler.dev/class";
pub const CONTENT: &str = "chandler.dev/content";
/// Label, in place of the service, on the Secrets that keep the renders of charts: the Platform.
pub const RENDERS: &str = "chandler.dev/renders";
/// Annotation on the first of those Secrets: how many there are.
pub const PARTS: &str = "chandler.dev/parts";
