//! Warns of other tools' objects among the files that would break Chandler's, far from where it shows.

use std::collections::BTreeMap;

use chandler_api::IngressProvider;
use chandler_core::{
    inputs::Parsed,
    json::{ObjectExt, items},
    neighbours::flux::{FluxSpec, HelmReleaseSpec},
    object::{Owner, annotation, label},
};
use serde::Deserialize;
use serde_json::Value;

use super::{Diagnostic, Document, object::InputObject};

const SUBSTITUTE: &str = "kustomize.toolkit.fluxcd.io/substitute";

pub fn warnings(objects: &BTreeMap<Owner, InputObject>, others: &[Document]) -> Vec<Diagnostic> {
    substitutions(objects, others).into_iter().chain(gateway_labels(objects, others)).map(Diagnostic::warning).collect()
}

/// Which files a Kustomization applies is not known here, so each object with an expression is named.
fn substitutions(objects: &BTreeMap<Owner, InputObject>, others: &[Document]) -> Vec<Diagnostic> {
    let mut kustomizations = others.iter().filter(|it| is(&it.value, "kustomize.toolkit.fluxcd.io/", "Kustomization"));
    let Some(flux) = kustomizations.find(|it| it.value.spec_as::<FluxSpec>().post_build.is_some()) else {
        return Vec::new();
    };
    let message = format!(
        "has ${{{{ }}}}, on which the postBuild of Flux's Kustomization/{} fails: if that applies this object, annotate \
         it with {SUBSTITUTE}: disabled",
        flux.name()
    );
    let is_exempt = |object| [annotation(object, SUBSTITUTE), label(object, SUBSTITUTE)].contains(&Some("disabled"));
    let documents = objects.values().map(|entry| &entry.document);
    let exposed = documents.filter(|it| it.value.spec().to_string().contains("${{") && !is_exempt(&it.value));
    exposed.map(|document| document.error("metadata", &message)).collect()
}

/// A Gateway whose selector matches no Pod is accepted, and serves nothing.
fn gateway_labels(objects: &BTreeMap<Owner, InputObject>, others: &[Document]) -> Vec<Diagnostic> {
    let resources = objects.values().flat_map(|entry| items(&entry.spec["resources"]));
    let manifests = others.iter().map(|it| &it.value).chain(resources.map(|resource| &resource["manifest"]));
    let labels: Vec<_> = manifests.filter_map(gateway_label).collect();
    let mismatches = objects.values().filter_map(|entry| {
        let Some(Parsed::Platform(platform)) = &entry.parsed else { return None };
        let selected = platform.ingress.selector.get("istio")?;
        let may_match = |label: &String| label == selected || label.contains("${");
        if platform.ingress.provider != IngressProvider::Istio || labels.iter().any(may_match) {
            return None;
        }
        let message = format!(
            "selects istio: {selected}, but the HelmRelease of Istio's gateway chart labels its Pods istio: {}: select that",
            labels.first()?
        );
        Some(entry.document.error("spec.ingress.selector", message))
    });
    mismatches.collect()
}

/// The label `istio` of the Pods, if this is a release of Istio's gateway chart.
fn gateway_label(object: &Value) -> Option<String> {
    let (spec, name) = (object.spec_as::<HelmReleaseSpec<GatewayValues>>(), object.name());
    let is_istio = spec.chart.spec.chart == "gateway" && spec.chart.spec.source_ref.name.contains("istio");
    // Values from elsewhere may set the label.
    if !is(object, "helm.toolkit.fluxcd.io/", "HelmRelease") || !is_istio || spec.values_from.is_some() {
        return None;
    }
    let values = spec.values.unwrap_or_default();
    let by_default = spec.target_namespace.map_or(name.to_owned(), |target| format!("{target}-{name}"));
    let release = values.name.or(spec.release_name).unwrap_or(&by_default);
    let derived = release.strip_prefix("istio-").unwrap_or(release);
    Some(values.labels.and_then(|labels| labels.istio).unwrap_or(derived).to_owned())
}

/// The values of Istio's gateway chart.
#[derive(Default, Deserialize)]
struct GatewayValues<'a> {
    name: Option<&'a str>,
    #[serde(borrow)]
    labels: Option<GatewayLabels<'a>>,
}

#[derive(Deserialize)]
struct GatewayLabels<'a> {
    istio: Option<&'a str>,
}

fn is(object: &Value, group: &str, kind: &str) -> bool {
    object.kind() == kind && object.api_version().starts_with(group)
}
