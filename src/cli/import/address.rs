//! `chandler import URL`

use std::{collections::BTreeSet, sync::Arc};

use anyhow::{Context, anyhow, bail, ensure};
use chandler_api::{API_VERSION, CredentialsRef, HelmChart, Name, SourceEntry};
use chandler_core::{
    document,
    object::Kind,
    plan::{Bundle, Location, Remote, RenderInput, merge_values},
    schema::check_object,
};
use chandler_fetch::{ArtifactStore, BundleLoader, FetchError, content_name, credentials, download, latest_version};
use chandler_inspect::{
    import::{is_everywhere, spell_out_nulls, without_expressions},
    offline::{Input, accept, read_text, render::yaml},
    sources::CachedArtifactStore,
    text::{count, note},
};
use serde::Serialize;
use serde_json::{Value, json};

use super::Args;
use crate::cli::{args::label, output::print, target::block_on};

/// In the order in which a person would write it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ImportedSpec {
    platform: Name,
    enabled: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    managed_namespaces: Vec<Value>,
    sources: [SourceEntry; 1],
}

pub fn run(args: &Args, address: &str) -> anyhow::Result<()> {
    let name = args.name(address)?;
    let secrets = Input::read(args.secret.as_slice())?;
    accept(&secrets.diagnostics)?;
    let secret = secrets.others.iter().find(|it| it.kind() == "Secret").map(|it| CredentialsRef { name: it.name() });
    ensure!(secret.is_some() == args.secret.is_some(), "--secret: the file holds no Secret");
    let artifact_store = CachedArtifactStore { service: name.clone(), input: &secrets, provisioner: None };
    let (source, bundle) =
        block_on(fetch(SourceEntry { secret_ref: secret, ..args.source(address, &name)? }, artifact_store))?;

    let managed_namespaces =
        missing_namespaces(&bundle).map(|name| json!({ "name": name, "secretStore": { "enabled": false } }));
    let spec = ImportedSpec {
        platform: args.platform.clone(),
        enabled: true,
        managed_namespaces: managed_namespaces.collect(),
        sources: [escaped(source)],
    };
    let head = json!({ "apiVersion": API_VERSION, "kind": "OptionalService", "metadata": { "name": name } });
    let mut service = head.clone();
    service["spec"] = json!(spec);
    if let Some((field, cause)) = check_object(service).first() {
        bail!("the service would be refused: {field}: {cause}");
    }
    print(&format!("{}{}", yaml(&head)?, yaml(&std::collections::BTreeMap::from([("spec", spec)]))?))?;
    bundle.notes.iter().for_each(|it| note(format!("warning: {it}")));
    note(format!(
        "{}; it goes to every cluster, unless you add clusterNames or clusterSelector",
        count(bundle.keys().count(), "object")
    ));
    Ok(())
}

impl Args {
    fn name(&self, address: &str) -> anyhow::Result<Name> {
        let last = address.split(['?', '@']).next().and_then(|it| it.trim_end_matches('/').rsplit('/').next());
        let word = self.chart.as_deref().or(last.and_then(|it| it.split(['.', ':']).next())).unwrap_or_default();
        self.name.clone().or(label(word).ok()).context("give the service a name with --name")
    }

    fn source(&self, address: &str, name: &Name) -> anyhow::Result<SourceEntry> {
        let mut source = SourceEntry {
            name: name.clone(),
            path: self.path.clone(),
            namespace: self.namespace.clone(),
            ..SourceEntry::default()
        };
        match (&self.chart, address.split_once("://")) {
            (Some(chart), Some(("https" | "http" | "oci", _))) => {
                source.helm = Some(HelmChart {
                    repository: address.to_owned(),
                    chart: chart.clone(),
                    version: self.version.clone().unwrap_or_default(),
                    namespace: source.namespace.take().or(Some(name.clone())),
                    values: self.values()?,
                    ..HelmChart::default()
                });
            }
            (None, Some(("oci", reference))) => source.oci = Some(reference.to_owned()),
            (None, Some(("https" | "http", _))) => source.url = Some(address.to_owned()),
            _ => bail!("the URL must begin with https://, http:// or oci://"),
        }
        Ok(source)
    }

    fn values(&self) -> anyhow::Result<Value> {
        let mut merged = json!({});
        for file in &self.values {
            let text = read_text(file)?;
            let values = document::parse(&text).map_err(|error| anyhow!("{} {error}", file.display()))?;
            if let Some(line) = document::altered_number(&text) {
                let cause = "Helm reads this as a number, as it reads 1.10 as 1.1: quote it if it is text";
                note(format!("warning: {}:{line}: {cause}", file.display()));
            }
            match values {
                Value::Null => {}
                Value::Object(_) => merge_values(&mut merged, values),
                _ => bail!("{} is not a map of values", file.display()),
            }
        }
        Ok(merged)
    }
}

fn said(error: FetchError) -> anyhow::Error {
    anyhow!(error.problem.message)
}

async fn fetch(
    mut source: SourceEntry,
    artifact_store: CachedArtifactStore<'_>,
) -> anyhow::Result<(SourceEntry, Arc<Bundle>)> {
    let location = download_pinned(&mut source, &artifact_store).await?;
    let values = json!(source.helm.as_ref().map(|helm| &helm.values));
    let render_input = Arc::new(RenderInput::standalone(&source, location, &values));
    Ok((source, BundleLoader::new(artifact_store).make(&render_input).await.map_err(said)?))
}

/// Sets the source's digest. It always asks the server, and leaves the content in the cache under that digest.
pub async fn download_pinned(
    source: &mut SourceEntry,
    artifact_store: &CachedArtifactStore<'_>,
) -> anyhow::Result<Location> {
    let secret = source.secret_ref.as_ref().map(|it| &it.name);
    let credentials = credentials(artifact_store, secret, source.auth).await.map_err(said)?;
    if let Some(helm) = source.helm.as_mut().filter(|helm| helm.version.is_empty()) {
        ensure!(!helm.repository.starts_with("oci://"), "a chart in a registry needs --version");
        let latest = latest_version(&helm.repository, &helm.chart, &credentials).await.map_err(said)?;
        helm.version = latest.context("the chart has only pre-releases: choose one with --version")?;
    }
    let unpinned = Location::of(source)
        .unwrap_or_else(|| Location { remote: Remote::File(source.url.clone().unwrap_or_default()), digest: None });
    let artifact = download(&unpinned, &credentials).await.map_err(said)?;
    source.digest = Some(artifact.digest.clone());
    let location = Location { digest: source.digest.clone(), ..unpinned };
    artifact_store.put(&content_name(location.id()), &artifact.encode()).await.map_err(|it| said(it.into()))?;
    Ok(location)
}

/// Those that its objects lie in, and that neither it nor the cluster makes.
fn missing_namespaces(bundle: &Bundle) -> impl Iterator<Item = &Name> {
    let declared: BTreeSet<_> = bundle.keys().filter(|key| key.kind == Kind::Namespace).map(|key| &key.name).collect();
    let used: BTreeSet<_> = bundle.keys().map(|key| &key.namespace).collect();
    used.into_iter().filter(move |name| !declared.contains(name) && !is_everywhere(name))
}

/// In a file of values, `${{` is text.
fn escaped(mut source: SourceEntry) -> SourceEntry {
    if let Some(helm) = &mut source.helm {
        helm.values = without_expressions(&helm.values);
        spell_out_nulls(&mut helm.values);
    }
    source
}
