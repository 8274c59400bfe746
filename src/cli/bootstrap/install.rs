//! The operator's embedded manifests, and applying manifests in an order that works.

use anyhow::{Context, anyhow, bail};
use chandler_api::{GROUP, keys};
use chandler_client::{discover, request};
use chandler_core::{
    json::ObjectExt,
    object::{Cause, Key, Kind, Served, annotation, label},
    plan::encode_string_data,
};
use chandler_inspect::{
    live::{
        ProvisionerClient,
        requests::{self, MANAGER, without_server_fields},
    },
    text::note,
};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinitionSpec;
use kube::api::{Patch, PatchParams};
use serde_json::Value;

use crate::cli::deadline::Deadline;

/// Of the Deployment.
pub const NAME: &str = "chandler";
const VERSION_LABEL: &str = "app.kubernetes.io/version";
const IMAGE: &str = "/spec/template/spec/containers/0/image";
const EMBEDDED: [&str; 3] = [
    include_str!("../../../config/namespace.yaml"),
    include_str!("../../../config/generated/crds.yaml"),
    include_str!("../../../config/generated/operator.yaml"),
];

/// The operator's objects. Fails if they would overwrite or rival an installation that is not bootstrap's to change.
pub async fn manifests(provisioner: &ProvisionerClient, image: Option<&str>) -> anyhow::Result<Vec<Value>> {
    let ProvisionerClient { client, operator_namespace, .. } = provisioner;
    let kind = Kind::new("apps", "Deployment");
    let served = Served { plural: "deployments".into(), namespaced: true, versions: vec!["v1".into()] };
    let installed = requests::list(client, &kind, &served, "", "app.kubernetes.io/name=chandler").await;
    let installed = installed.context("cannot look for an installed operator")?;
    for deployment in &installed {
        let key = Key::of(&kind, deployment);
        let release = annotation(deployment, "meta.helm.sh/release-name");
        if release.is_some() || label(deployment, keys::MANAGED_BY) == Some("Helm") {
            let release = release.unwrap_or(NAME);
            bail!(
                "{key} is managed by Helm, so nothing was changed: run `helm upgrade {release}`, and apply the files with kubectl"
            );
        }
        if key.namespace != *operator_namespace {
            bail!(
                "the operator is installed as {key}, so nothing was changed: pass --operator-namespace {}",
                key.namespace
            );
        }
    }
    let mut objects = embedded(operator_namespace)?;
    let deployment =
        objects.iter_mut().find(|it| it.kind() == "Deployment").context("the manifests have no Deployment")?;
    let image = match (image, installed.first()) {
        (Some(image), _) => Some(image.into()),
        (None, Some(old)) if label(old, VERSION_LABEL) == label(deployment, VERSION_LABEL) => {
            old.pointer(IMAGE).cloned()
        }
        (None, Some(old)) => {
            let [old, new] = [old, &*deployment].map(|it| label(it, VERSION_LABEL).unwrap_or("unknown"));
            bail!("version {old} is installed, so nothing was changed: name the image of version {new} with --image");
        }
        (None, None) => None,
    };
    if let Some((field, image)) = deployment.pointer_mut(IMAGE).zip(image) {
        *field = image;
    }
    Ok(objects)
}

/// The embedded objects, moved to the namespace `operator_namespace`.
fn embedded(operator_namespace: &str) -> anyhow::Result<Vec<Value>> {
    // Without quotes, a name such as 2024 or null would not be read as text.
    let quoted = format!(": \"{operator_namespace}\"\n");
    let mut objects: Vec<Value> = Vec::new();
    for text in EMBEDDED {
        objects.extend(serde_saphyr::from_multiple(&text.replace(": chandler-system\n", &quoted))?);
    }
    Ok(objects)
}

/// Applies server-side, and says what each apply did.
pub async fn apply(provisioner: &ProvisionerClient, mut objects: Vec<Value>, deadline: Deadline) -> anyhow::Result<()> {
    objects.sort_by_key(|object| match kind_of(object).0 {
        Kind::Namespace | Kind::Definition => 0,
        kind if kind.group() != GROUP => 1,
        _ => 2,
    });
    let mut unchanged = 0;
    for object in objects {
        match apply_one(provisioner, object, deadline).await? {
            (key, Some(verb)) => note(format!("  {verb}  {key}")),
            (_, None) => unchanged += 1,
        }
    }
    if unchanged > 0 {
        note(format!("  {unchanged} unchanged"));
    }
    Ok(())
}

fn kind_of(object: &Value) -> (Kind, String) {
    let api_version = object.api_version();
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    (Kind::new(group, object.kind()), version.to_owned())
}

async fn apply_one(
    provisioner: &ProvisionerClient,
    object: Value,
    deadline: Deadline,
) -> anyhow::Result<(Key, Option<&'static str>)> {
    let client = &provisioner.client;
    let (mut object, (kind, version)) = (without_server_fields(object.clone()), kind_of(&object));
    let mut key = Key::of(&kind, &object);
    if key.name.is_empty() {
        bail!("a {kind} has no metadata.name: give it one");
    }
    if let Some(fields) = object.as_object_mut().filter(|_| kind == Kind::Secret) {
        encode_string_data(fields).map_err(|(path, cause)| anyhow!("{key}: {path}: {cause}"))?;
    }
    let served = discover(client, &kind).await.with_context(|| format!("cannot apply {key}"))?;
    let served =
        served.with_context(|| format!("{key}: {kind} is not served: install its CRD, or correct the kind"))?;
    if served.namespaced && key.namespace.is_empty() {
        key.namespace = provisioner.config.default_namespace.as_str().into();
    }
    let outcome = async {
        let before = requests::get_as(client, &key, &served, &version).await?;
        let params = PatchParams::apply(MANAGER).force().validation_strict();
        let request = served.request(&kind, &version, &key.namespace).patch(&key.name, &params, &Patch::Apply(&object));
        Ok::<_, chandler_core::object::Failure>((before, request::fetch(client, request).await?))
    };
    let (before, after) = outcome.await.map_err(|failure| match failure.cause {
        Cause::NotFound => anyhow!("cannot apply {key}: {failure}: check its namespace and its apiVersion"),
        _ => anyhow!("cannot apply {key}: {failure}"),
    })?;
    if kind == Kind::Definition {
        let spec: CustomResourceDefinitionSpec = after.spec_as();
        let defined = Kind::new(&spec.group, &spec.names.kind);
        let established = deadline.poll(async || {
            let definition =
                requests::get(client, &key).await.map_err(|failure| failure.to_string())?.unwrap_or_default();
            let is_established = definition.conditions().any(|it| it.type_ == "Established" && it.is_true());
            let is_served = is_established && discover(client, &defined).await.is_ok_and(|it| it.is_some());
            is_served.then_some(()).ok_or_else(|| "it is not served yet".to_owned())
        });
        established.await.map_err(|awaited| anyhow!("{key}: timed out: {awaited}"))?;
    }
    let verb = before.map_or(Some("created"), |before| {
        (without_server_fields(before) != without_server_fields(after)).then_some("changed")
    });
    Ok((key, verb))
}

#[cfg(test)]
mod tests {
    use super::embedded;

    #[test]
    fn the_manifests_move_to_a_namespace_whose_name_looks_like_a_number() {
        // The YAML reader recurses, with frames that are large in a debug build.
        let objects = stacker::grow(32 << 20, || embedded("2024")).unwrap();
        let metadata = |kind: &str| &objects.iter().find(|it| it["kind"] == kind).unwrap()["metadata"];
        assert_eq!(metadata("Namespace")["name"], "2024");
        assert_eq!(metadata("Deployment")["namespace"], "2024");
    }
}
