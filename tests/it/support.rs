//! What the tests share: a running fleet, builders for the kinds, and waits on status.

use std::{ops::Deref, time::Duration};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testbed::{
    Client, Cluster, Fleet, Lease, Manifests, NAMESPACE, Operator, OperatorBuilder, Request, chart, eventually,
};

pub const BINARY: &str = env!("CARGO_BIN_EXE_chandler");
pub const HELM_RELEASES: (&str, &str) = ("helm.toolkit.fluxcd.io", "helmreleases");

/// A fleet with its kubeconfigs stored and the operator running.
pub struct Bench {
    pub operator: Operator,
    fleet: Lease,
}

impl Deref for Bench {
    type Target = Fleet;

    fn deref(&self) -> &Fleet {
        &self.fleet
    }
}

impl Bench {
    /// No Platform yet.
    pub async fn empty() -> Self {
        Self::on(Fleet::lease().await).await
    }

    /// For a fleet that the test has prepared.
    pub async fn on(fleet: Lease) -> Self {
        Self::with(fleet, |fleet| fleet.operator(BINARY)).await
    }

    /// With an operator that the test has prepared too.
    pub async fn with(fleet: Lease, operator: impl FnOnce(&Fleet) -> OperatorBuilder<'_>) -> Self {
        fleet.store_kubeconfigs().await;
        Self { operator: operator(&fleet).start().await, fleet }
    }

    /// With the scenarios' Platform, `acme`, ready.
    pub async fn start() -> Self {
        let bench = Self::empty().await;
        bench.provisioner.apply(platform(&bench)).await;
        ready(&bench, "Platform", "acme").await;
        bench
    }

    /// With the scenarios' namespaces too: `monitoring` everywhere, and `payments` on core1 and core2.
    pub async fn supplied() -> Self {
        let bench = Self::start().await;
        bench.provisioner.apply(scenario("namespaces")).await;
        put_sources(&bench, "payments", &["database"]).await;
        for cluster in [bench.core1(), bench.core2()] {
            present(cluster, "ExternalSecret", "payments", "database").await;
        }
        ready(&bench, "ManagedNamespace", "monitoring").await;
        ready(&bench, "ManagedNamespace", "payments").await;
        bench
    }

    /// Merges `spec` into the spec of one of Chandler's kinds.
    pub async fn edit(&self, kind: &str, name: &str, spec: Value) {
        self.provisioner.patch(kind, "", name, json!({ "spec": spec })).await;
    }
}

/// The documents of a file in `tests/scenarios`, as a list.
pub fn scenario(name: &str) -> Value {
    let path = format!("{}/tests/scenarios/{name}.yaml", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}")).objects().into()
}

/// The path of a member's membership ConfigMap.
pub const MEMBERSHIP: &str = "/kube-system/configmaps/chandler";

/// Waits for a namespace of the provisioner, and puts these Secrets there. Without its source, no ExternalSecret is written.
pub async fn put_sources(fleet: &Fleet, namespace: &str, names: &[&str]) {
    present(&fleet.provisioner, "Namespace", "", namespace).await;
    for name in names {
        fleet.provisioner.put_secret(namespace, name, &[("password", "one")]).await;
    }
}

/// As [`put_sources`], for certificates.
pub async fn issue(fleet: &Fleet, namespace: &str, names: &[&str]) {
    present(&fleet.provisioner, "Namespace", "", namespace).await;
    for name in names {
        let (metadata, data) =
            (json!({ "namespace": namespace, "name": name }), json!({ "tls.crt": "", "tls.key": "" }));
        let secret = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": "kubernetes.io/tls", "data": data });
        fleet.provisioner.apply(secret).await;
    }
}

/// Applies the scenario `vault` with all its sources, and waits until the core clusters have their ExternalSecrets.
pub async fn supply_vault(fleet: &Fleet, ingress: &str) {
    fleet.provisioner.apply(scenario("vault")).await;
    put_sources(fleet, "prod-core-vault", &["unseal-key"]).await;
    issue(fleet, ingress, &["vault-core", "core1-vault-core", "core2-vault-core"]).await;
    for cluster in [fleet.core1(), fleet.core2()] {
        let own = format!("{}-vault-core", cluster.name);
        for (namespace, name) in [("prod-core-vault", "unseal-key"), (ingress, "vault-core"), (ingress, &own)] {
            present(cluster, "ExternalSecret", namespace, name).await;
        }
    }
}

/// The scenarios' Platform, pointing at this fleet's provisioner.
pub fn platform(fleet: &Fleet) -> Value {
    let mut platform = scenario("platform")[0].take();
    platform["spec"]["provisioner"]["url"] = fleet.provisioner.url().into();
    platform
}

/// `acme` with no listed cluster, and a namespace `fleet` to find them in.
pub async fn discovering(fleet: &Fleet, discovery: Value, clusters: Value) {
    fleet.provisioner.create_namespace("fleet").await;
    let mut platform = platform(fleet);
    json_patch::merge(
        &mut platform["spec"],
        &json!({ "clusters": clusters, "primaryCluster": null, "discovery": discovery }),
    );
    fleet.provisioner.apply(platform).await;
}

/// An object of one of Chandler's kinds that belongs to `acme`, unless `spec` says otherwise.
pub fn object(kind: &str, name: &str, mut spec: Value) -> Value {
    if spec["platform"].is_null() {
        spec["platform"] = "acme".into();
    }
    json!({ "apiVersion": "chandler.dev/v1alpha1", "kind": kind, "metadata": { "name": name }, "spec": spec })
}

/// An enabled OptionalService of `acme`.
pub fn service(name: &str, mut spec: Value) -> Value {
    spec["enabled"] = true.into();
    object("OptionalService", name, spec)
}

pub fn config_map(namespace: &str, name: &str, data: Value) -> Value {
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name, "namespace": namespace }, "data": data })
}

/// What shows that another installation is in this namespace.
pub fn installation_in(namespace: &str) -> Value {
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRoleBinding",
        "metadata": { "name": namespace, "labels": { "app.kubernetes.io/name": "chandler" } },
        "roleRef": { "kind": "ClusterRole", "name": namespace },
        "subjects": [{ "kind": "ServiceAccount", "namespace": namespace, "name": "chandler" }],
    })
}

/// The field `resources` for these manifests.
pub fn resources(manifests: &[Value]) -> Value {
    manifests.iter().map(|manifest| json!({ "manifest": manifest })).collect()
}

/// The CRD of a kind in `example.com/v1` that has no fields.
pub fn definition(kind: &str, scope: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let version =
        json!({ "name": "v1", "served": true, "storage": true, "schema": { "openAPIV3Schema": { "type": "object" } } });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("{plural}.example.com") },
        "spec": {
            "group": "example.com",
            "scope": scope,
            "names": { "kind": kind, "plural": plural },
            "versions": [version],
        },
    })
}

/// Upgrades the release so that the operator may manage these resources, each a group and a plural, on the provisioner.
pub async fn allow(fleet: &Fleet, resources: &[(&str, &str)]) {
    let verbs = ["get", "list", "watch", "create", "patch", "delete"];
    let rule = |(group, plural): &(&str, &str)| json!({ "apiGroups": [group], "resources": [plural], "verbs": verbs });
    let rules = format!("rbac.extraRules={}", resources.iter().map(rule).collect::<Value>());
    let upgrade = ["upgrade", "chandler", chart(), "--namespace", NAMESPACE, "--set-json", &rules];
    fleet.provisioner.helm(&upgrade).await.success();
}

/// Installs a validating webhook, `<name>.example.com`, with these further fields.
pub async fn install_webhook(cluster: &Cluster, name: &str, mut webhook: Value) {
    let common =
        json!({ "name": format!("{name}.example.com"), "admissionReviewVersions": ["v1"], "sideEffects": "None" });
    json_patch::merge(&mut webhook, &common);
    let configuration = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": { "name": name },
        "webhooks": [webhook],
    });
    cluster.apply(configuration).await;
}

/// Installs an admission policy that refuses every write of a Secret, and quotes its first value.
pub async fn quote_refused_secrets(cluster: &Cluster) {
    let rule = json!({ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["secrets"] });
    let quote =
        json!({ "expression": "false", "messageExpression": "'no: ' + object.data.map(key, object.data[key])[0]" });
    let admission = |kind, spec| json!({ "apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": { "name": "tell" }, "spec": spec });
    let policy = json!({ "matchConstraints": { "resourceRules": [rule] }, "validations": [quote] });
    let binding = json!({ "policyName": "tell", "validationActions": ["Deny"] });
    cluster
        .apply(json!([
            admission("ValidatingAdmissionPolicy", policy),
            admission("ValidatingAdmissionPolicyBinding", binding)
        ]))
        .await;
    let probe = json!({ "metadata": { "name": "probe" }, "data": { "key": "eA==" } });
    eventually("the policy is in force", async || {
        let answer = cluster.request("POST", "/api/v1/namespaces/default/secrets?dryRun=All", Some(&probe)).await;
        answer.is_err_and(|error| error.message.contains("no: eA=="))
    })
    .await;
}

/// Releases what waits on `acme` under this digest.
pub async fn approve(fleet: &Fleet, digest: &Value) {
    let patch = json!({ "metadata": { "annotations": { "chandler.dev/approve": digest } } });
    fleet.provisioner.patch("Platform", "", "acme", patch).await;
}

/// The condition of this type, if it is of the object's current generation. It also checks the rules that
/// every status keeps.
pub fn condition<'a>(object: &'a Value, type_: &str) -> Result<&'a Value> {
    let status = &object["status"];
    let find = |type_: &str| status["conditions"].as_array()?.iter().find(|it| it["type"] == type_);
    let found = find(type_).with_context(|| format!("no condition {type_} in {status}"))?;
    let holding = ["Ready", "Reconciling", "Stalled"].map(|type_| find(type_).expect("a kstatus condition is missing"));
    assert!(holding.iter().filter(|it| it["status"] == "True").count() <= 1, "conditions contradict: {status}");
    assert!(holding.iter().all(|it| it["observedGeneration"] == status["observedGeneration"]), "{status}");
    assert!(status["problems"].as_array().is_none_or(|problems| problems.len() <= 20), "{status}");
    ensure!(found["observedGeneration"] == object["metadata"]["generation"], "an older generation: {status}");
    Ok(found)
}

/// Waits until a condition has this status and, if one is given, this reason. Returns the object.
pub async fn wait_for(fleet: &Fleet, kind: &str, name: &str, type_: &str, status: &str, reason: Option<&str>) -> Value {
    eventually(&format!("{kind}/{name} has {type_}={status} {}", reason.unwrap_or_default()), async || {
        let object = fleet.provisioner.try_get(kind, "", name).await?;
        let found = condition(&object, type_)?;
        ensure!(found["status"] == status && reason.is_none_or(|it| found["reason"] == it), "{}", object["status"]);
        Ok(object)
    })
    .await
}

pub async fn ready(fleet: &Fleet, kind: &str, name: &str) -> Value {
    wait_for(fleet, kind, name, "Ready", "True", None).await
}

/// Waits until the object is not ready for this reason, and returns the message.
pub async fn unready(fleet: &Fleet, kind: &str, name: &str, reason: &str) -> String {
    let object = wait_for(fleet, kind, name, "Ready", "False", Some(reason)).await;
    condition(&object, "Ready").unwrap()["message"].as_str().unwrap().to_owned()
}

/// Waits for an Event with this reason about an object of this name, and returns it.
pub async fn event(fleet: &Fleet, name: &str, reason: &str) -> Value {
    eventually(&format!("{name} has an Event {reason}"), async || {
        let mut events = fleet.provisioner.list("Event.events.k8s.io", "default").await.into_iter();
        events.find(|event| event["regarding"]["name"] == name && event["reason"] == reason).context("there is none")
    })
    .await
}

#[track_caller]
pub fn assert_mentions(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "{word:?} is not in {text:?}");
    }
}

/// Waits until the object exists, and returns it.
pub async fn present(cluster: &Cluster, kind: &str, namespace: &str, name: &str) -> Value {
    let what = format!("{} has {kind}/{namespace}/{name}", cluster.name);
    eventually(&what, async || cluster.try_get(kind, namespace, name).await).await
}

/// Waits until the object is gone or being deleted.
pub async fn absent(cluster: &Cluster, kind: &str, namespace: &str, name: &str) {
    let what = format!("{} has no {kind}/{namespace}/{name}", cluster.name);
    eventually(&what, async || !exists(cluster, kind, namespace, name).await).await;
}

/// Whether the object is there, and not being deleted.
pub async fn exists(cluster: &Cluster, kind: &str, namespace: &str, name: &str) -> bool {
    cluster.get(kind, namespace, name).await.is_some_and(|object| object["metadata"]["deletionTimestamp"].is_null())
}

/// Waits until the store and its token are there, and connects with them as ESO does.
pub async fn store_client(cluster: &Cluster, namespace: &str, store: &str) -> Client {
    let what = format!("{} has SecretStore/{namespace}/{store} and its token", cluster.name);
    eventually(&what, async || cluster.store_client(namespace, store).await).await
}

/// The HTTP status of reading one Secret of the provisioner.
pub async fn read_status(client: &Client, namespace: &str, secret: &str) -> u16 {
    let answer = client.request("GET", &format!("/api/v1/namespaces/{namespace}/secrets/{secret}"), None).await;
    answer.map_or_else(|error| error.code.expect("the provisioner answers"), |_| 200)
}

/// Waits until the client may no longer read the Secret.
pub async fn cut_off(client: &Client, namespace: &str, secret: &str) {
    eventually("the token is refused", async || matches!(read_status(client, namespace, secret).await, 401 | 403))
        .await;
}

/// Waits until every cluster of `acme` that answers has been probed again, which takes some seconds, and returns
/// the writes and mints made meanwhile. This is how a test shows that something does *not* happen.
pub async fn changes_until_next_probe(fleet: &Fleet, clusters: &[&str]) -> Vec<Request> {
    let from = fleet.traffic.requests().last().map_or(0, |request| request.sequence);
    let since = |requests: Vec<Request>| requests.into_iter().filter(move |request| request.sequence > from);
    testbed::eventually_within(Duration::from_secs(60), "the clusters are probed twice", async || {
        clusters.iter().all(|cluster| is_probed_twice(fleet, cluster, from))
    })
    .await;
    since(fleet.traffic.writes()).chain(since(fleet.traffic.mints())).collect()
}

/// Waits until nothing has been written or minted, on any cluster, from one probe of core1 to the next. The last
/// statuses and Events follow the last object by a moment, so call this before you show that nothing is written.
pub async fn at_rest(fleet: &Fleet) {
    eventually("the fleet is at rest", async || {
        let changes = fleet.traffic.writes().into_iter().chain(fleet.traffic.mints());
        is_probed_twice(fleet, "core1", changes.map(|request| request.sequence).max().unwrap_or(0))
    })
    .await;
}

/// Whether the cluster has had two probes since the request with this sequence number.
fn is_probed_twice(fleet: &Fleet, cluster: &str, since: u64) -> bool {
    let probes = fleet.traffic.reads().into_iter().filter(|it| it.path == "/api/v1/namespaces/kube-system");
    probes.filter(|probe| probe.cluster == cluster && probe.sequence > since).count() >= 2
}

/// Shows that the operator has dealt with every change to a ManagedNamespace made so far, on every cluster that
/// it serves: a new one, applied after them, is ready. Much quicker than [`changes_until_next_probe`].
pub async fn catch_up(fleet: &Fleet) {
    let name = format!("sentinel-{}", fleet.traffic.requests().last().map_or(0, |request| request.sequence));
    fleet.provisioner.apply(object("ManagedNamespace", &name, json!({ "secretStore": { "enabled": false } }))).await;
    ready(fleet, "ManagedNamespace", &name).await;
}

/// Applies one of Chandler's objects, and waits until it is ready.
pub async fn supply(fleet: &Fleet, object: Value) {
    fleet.provisioner.apply(&object).await;
    ready(fleet, object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap()).await;
}

/// The deletes that the operator has sent to workload clusters.
pub fn deletes(fleet: &Fleet) -> Vec<Request> {
    let writes = fleet.traffic.writes().into_iter();
    writes.filter(|write| write.method == "DELETE" && write.cluster != "provisioner").collect()
}

/// Waits until this many steps wait for approval, and returns the Platform's `status.approval`.
pub async fn approval(bench: &Bench, count: u32) -> Value {
    eventually(&format!("{count} steps wait for approval"), async || {
        let mut status = bench.provisioner.try_get("Platform", "", "acme").await?["status"].take();
        ensure!(status["approval"]["count"] == count, "{status}");
        Ok(status["approval"].take())
    })
    .await
}

/// The ledger of `acme`.
pub async fn ledger(fleet: &Fleet) -> Value {
    let stored = present(&fleet.provisioner, "ConfigMap", NAMESPACE, "chandler-ledger-acme").await;
    serde_json::from_str(stored["data"]["ledger.v1.json"].as_str().unwrap()).unwrap()
}
