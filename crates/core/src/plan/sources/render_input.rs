//! What has to be fetched or rendered before a service can be planned.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{Name, SourceEntry};
use internment::ArcIntern;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::object::{ChartLabel, Digest, release_id};

/// Where a source's content is. It is resolved once, and stored under [`Self::id`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub remote: Remote,
    pub digest: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Remote {
    File(String),
    Oci(String),
    Chart { repository: String, chart: String, version: String },
}

/// All that a service says of the objects of one source on one cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RenderInput {
    pub source: Name,
    pub location: Arc<Location>,
    pub secret: Option<Name>,
    pub path: String,
    pub namespace: Name,
    pub release: Option<Release>,
}

/// What a chart is rendered with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Release {
    pub name: Name,
    /// As JSON.
    pub values: ArcIntern<str>,
    /// An undo has brought it back, so the render that the member had then is used.
    pub is_rollback: bool,
}

pub type FleetCapabilities = BTreeMap<Name, ArcIntern<Capabilities>>;

/// What a chart may ask of a cluster. Where nothing is known, Helm's own assumptions hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Capabilities {
    pub version: Name,
    /// Such as `apps/v1` and `apps/v1/Deployment`.
    pub apis: BTreeSet<Name>,
}

impl RenderInput {
    /// For a chart, what its release is known by.
    pub fn release_id(&self) -> Option<Digest> {
        self.release.as_ref().map(|release| release_id(&self.namespace, &release.name))
    }
}

impl Location {
    pub fn of(entry: &SourceEntry) -> Option<Self> {
        let remote = match (&entry.url, &entry.oci, &entry.helm) {
            (Some(url), None, None) if entry.digest.is_some() => Remote::File(url.clone()),
            (None, Some(reference), None) => Remote::Oci(reference.clone()),
            (None, None, Some(helm)) => Remote::Chart {
                repository: helm.repository.clone(),
                chart: helm.chart.clone(),
                version: helm.version.clone(),
            },
            _ => return None,
        };
        Some(Self { remote, digest: entry.digest.clone() })
    }

    /// For a chart, its name and version.
    pub fn label(&self) -> ChartLabel {
        match &self.remote {
            Remote::Chart { chart, version, .. } => ChartLabel { name: chart.into(), version: version.into() },
            Remote::File(_) | Remote::Oci(_) => ChartLabel::default(),
        }
    }

    /// Stored content is found by this, so it must not change.
    pub fn id(&self) -> Digest {
        let parts = match &self.remote {
            Remote::File(url) => json!(["url", url, self.digest]),
            Remote::Oci(reference) => json!(["oci", reference, self.digest]),
            Remote::Chart { repository, chart, version } => json!(["helm", repository, chart, version, self.digest]),
        };
        Digest::of([parts.to_string()])
    }
}
