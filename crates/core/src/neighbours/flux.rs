//! Flux.

use serde::{Deserialize, de::IgnoredAny};

use crate::json::or_default;

/// What the specs of several of its kinds have.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FluxSpec<'a> {
    #[serde(deserialize_with = "or_default")]
    pub suspend: Option<bool>,
    /// Of a HelmRepository.
    #[serde(rename = "type")]
    #[serde(borrow, deserialize_with = "or_default")]
    pub type_: Option<&'a str>,
    /// Of a Kustomization.
    #[serde(deserialize_with = "or_default")]
    pub post_build: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HelmReleaseSpec<'a, Values> {
    #[serde(borrow)]
    pub chart: ChartTemplate<'a>,
    pub release_name: Option<&'a str>,
    pub target_namespace: Option<&'a str>,
    pub values: Option<Values>,
    pub values_from: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ChartTemplate<'a> {
    #[serde(borrow)]
    pub spec: ChartSpec<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ChartSpec<'a> {
    pub chart: &'a str,
    pub source_ref: ChartSource<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ChartSource<'a> {
    pub name: &'a str,
}
