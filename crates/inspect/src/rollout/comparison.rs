//! What differs between two revisions.

use std::sync::Arc;

use anyhow::anyhow;
use chandler_api::SourceEntry;
use chandler_core::{
    expr::{Globals, Template},
    json::ObjectExt,
    object::Owner,
    plan::{Location, RenderInput, Versions, has_expressions},
};
use chandler_fetch::{BundleLoader, ClusterArtifactStore};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use similar::TextDiff;

use crate::{
    live::{OwnObjects, ProvisionerClient},
    offline::render::yaml,
    redact::{ChartOutput, SpecRedactor},
};

/// Two revisions, with their sensitive values hidden.
#[derive(Serialize)]
pub struct Comparison {
    from: String,
    to: String,
    patch: json_patch::Patch,
    /// Unified, of the revisions as YAML.
    pub diff: String,
}

/// How much of a revision is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    /// Without what it has read from ConfigMaps and Secrets.
    Spec,
}

impl Comparison {
    pub async fn read(
        provisioner: &ProvisionerClient,
        owner: &Owner,
        (from, to): (&str, &str),
        extent: Extent,
    ) -> anyhow::Result<Self> {
        let own = OwnObjects::read(provisioner).await?;
        let read = |id| redacted(provisioner, &own, owner, id, extent);
        let (before, after) = futures::try_join!(read(from), read(to))?;
        let (old, new) = (yaml(&before)?, yaml(&after)?);
        let diff = TextDiff::from_lines(&old, &new).unified_diff().header(from, to).to_string();
        Ok(Self { from: from.to_owned(), to: to.to_owned(), patch: json_patch::diff(&before, &after), diff })
    }

    /// One revision as YAML, for where there is none to compare it with.
    pub async fn whole(
        provisioner: &ProvisionerClient,
        owner: &Owner,
        id: &str,
        extent: Extent,
    ) -> anyhow::Result<String> {
        yaml(&redacted(provisioner, &OwnObjects::read(provisioner).await?, owner, id, extent).await?)
    }
}

async fn redacted(
    provisioner: &ProvisionerClient,
    own: &OwnObjects,
    owner: &Owner,
    id: &str,
    extent: Extent,
) -> anyhow::Result<Value> {
    let (client, operator_namespace) = (provisioner.client.clone(), provisioner.operator_namespace.clone());
    let store = ClusterArtifactStore { client, operator_namespace, owner: owner.clone(), uid: None };
    let revision = store.revision(id.parse()?).await.map_err(|problem| anyhow!(problem.message))?;
    let mut content = revision.shown();
    let versions = revision.resolved().map(|it| it.versions.clone()).unwrap_or_default();
    let mut model = content.get_mut("model").map(Value::take).unwrap_or_default();
    let (spec, mut redactor) = (content.spec_mut(), SpecRedactor::new(own));
    for source in spec.get_mut("sources").and_then(Value::as_array_mut).into_iter().flatten() {
        hide_chart_values(source, (&model, &versions), &store, &mut redactor).await;
    }
    redactor.content(spec);
    redactor.variables(spec, &mut model);
    if let Some(shown) = content.get_mut("model") {
        *shown = model;
    }
    if let Some(parts) = content.as_object_mut().filter(|_| extent == Extent::Spec) {
        parts.remove("model");
        if let Some(Value::Object(resolved)) = parts.get_mut("resolved") {
            resolved.remove("values");
        }
    }
    Ok(content)
}

/// Renders the chart from its stored content, to see which values it leaves in plain sight. Without Helm none is shown.
async fn hide_chart_values(
    source: &mut Value,
    (model, versions): (&Value, &Versions),
    store: &ClusterArtifactStore,
    redactor: &mut SpecRedactor,
) {
    let entry = SourceEntry::deserialize(&*source).ok();
    let Some(values) = source.pointer_mut("/helm/values") else { return };
    let globals = Globals::new(&json!({}), model, &[]);
    let evaluate = |value: &Value| Template::compile(value, "").ok()?.render(&globals.scope(&json!({}))).ok();
    let render_input = entry.filter(|entry| !has_expressions(entry)).and_then(|entry| {
        let values = evaluated(values, &evaluate).unwrap_or_default();
        Some(Arc::new(RenderInput::standalone(&entry, Location::of(&entry)?.pinned(versions).ok()?, &values)))
    });
    let mut output = ChartOutput::default();
    if let Some(render_input) = render_input
        && let Ok(bundle) = BundleLoader::new(store.clone()).make(&render_input).await
    {
        output = ChartOutput::of(&bundle);
    }
    // One that only names a cluster's variable holds no value, and neither does the revision.
    let is_name = |text: &str| {
        text.starts_with("${{")
            && text.ends_with("}}")
            && !text.contains(['\'', '"'])
            && text.matches("}}").count() == 1
            && !text.contains("model")
    };
    let is_plain =
        |leaf: &Value| leaf.as_str().is_some_and(is_name) || evaluate(leaf).is_some_and(|it| output.is_plain(&it));
    redactor.chart_values(values, &is_plain);
}

/// Without the values that differ by cluster, for which the chart's defaults stand in.
fn evaluated(values: &Value, evaluate: &impl Fn(&Value) -> Option<Value>) -> Option<Value> {
    let Value::Object(map) = values else { return evaluate(values) };
    Some(map.iter().filter_map(|(key, value)| Some((key.clone(), evaluated(value, evaluate)?))).collect())
}
