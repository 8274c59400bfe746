//! What has to be fetched or rendered before a service can be planned.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{Cloud, Name, SourceEntry, SourceVersion};
use internment::ArcIntern;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    object::{ChartLabel, Digest, release_id},
    plan::ChartValues,
};

/// Where a source's content is. It is fetched once, and stored under [`Self::id`]. One that has a Git ref or a range of
/// versions must be [`Self::pinned`] first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub remote: Remote,
    pub digest: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Remote {
    File(String),
    Oci(String),
    /// `name` is the ref as it is written, and `commit` is empty until that is looked up. Only what `path` needs is stored.
    Git {
        url: String,
        name: String,
        commit: String,
        path: String,
    },
    Chart {
        repository: String,
        chart: String,
        version: String,
    },
}

/// All that a service says of the objects of one source on one cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RenderInput {
    pub source: Name,
    pub location: Arc<Location>,
    pub secret: Option<Name>,
    pub auth: Option<Cloud>,
    /// The Secret with the keys of which one must have signed the content.
    pub keys: Option<Name>,
    pub path: String,
    pub namespace: Name,
    pub release: Option<Release>,
}

/// What a chart is rendered with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Release {
    pub name: Name,
    pub values: ChartValues,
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
        let remote = match (&entry.url, &entry.oci, &entry.git, &entry.helm) {
            (Some(url), None, None, None) if entry.digest.is_some() => Remote::File(url.clone()),
            (None, Some(reference), None, None) => Remote::Oci(reference.clone()),
            (None, None, Some(git), None) => {
                let name = git.reference.clone().unwrap_or_else(|| "HEAD".to_owned());
                let is_commit = name.len() == 40 && name.bytes().all(|it| it.is_ascii_hexdigit());
                let commit = if is_commit { name.to_ascii_lowercase() } else { String::new() };
                Remote::Git { url: git.url.clone(), name, commit, path: entry.path.clone().unwrap_or_default() }
            }
            (None, None, None, Some(helm)) => Remote::Chart {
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
            Remote::File(_) | Remote::Oci(_) | Remote::Git { .. } => ChartLabel::default(),
        }
    }

    /// How a status names what was fetched from here.
    pub fn version(&self, source: &Name, digest: &str) -> SourceVersion {
        let (address, version) = match &self.remote {
            Remote::File(url) => (public_part(url), None),
            Remote::Oci(reference) => {
                let name = reference.rsplit('/').next().and_then(|it| it.split('@').next());
                (public_part(reference), name.and_then(|it| it.split_once(':')).map(|(_, tag)| tag.into()))
            }
            Remote::Git { url, name, commit, .. } => {
                let name = if name.eq_ignore_ascii_case(commit) { String::new() } else { format!("{name}@") };
                (public_part(url), Some(format!("{name}{commit:.12}").into()))
            }
            Remote::Chart { repository, chart, version } => {
                (format!("{}/{chart}", public_part(repository).trim_end_matches('/')), Some(version.into()))
            }
        };
        SourceVersion { source: source.clone(), version, address, digest: digest.to_owned() }
    }

    /// Stored content is found by this, so it must not change.
    pub fn id(&self) -> Digest {
        let parts = match &self.remote {
            Remote::File(url) => json!(["url", url, self.digest]),
            Remote::Oci(reference) => json!(["oci", reference, self.digest]),
            Remote::Git { url, commit, path, .. } => json!(["git", url, commit, path]),
            Remote::Chart { repository, chart, version } => json!(["helm", repository, chart, version, self.digest]),
        };
        Digest::of([parts.to_string()])
    }
}

/// An address without its user and its query, either of which may be a credential.
fn public_part(address: &str) -> String {
    let address = address.split(['?', '#']).next().unwrap_or_default();
    let (scheme, rest) = address.split_at(address.find("://").map_or(0, |at| at + "://".len()));
    let user = rest.split('/').next().and_then(|authority| authority.rfind('@'));
    format!("{scheme}{}", &rest[user.map_or(0, |at| at + 1)..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_a_charts_or_a_tag_or_else_the_digest_and_its_address_has_no_credential() {
        let chart = |repository: &str| Remote::Chart {
            repository: repository.into(),
            chart: "shop".into(),
            version: "1.2.0".into(),
        };
        let (oci, short) = (|reference: &str| Remote::Oci(reference.into()), "sha256:0123456789ab");
        for (remote, shown, address) in [
            (Remote::File("https://me:p@ss@a.io/v@1/x.yaml?token=t".into()), short, "https://a.io/v@1/x.yaml"),
            (oci("a.io:5000/app:0.18"), "0.18", "a.io:5000/app:0.18"),
            (oci("oci://a.io/app:1@sha256:00"), "1", "oci://a.io/app:1@sha256:00"),
            (oci("a.io:5000/app@sha256:00"), short, "a.io:5000/app@sha256:00"),
            (chart("https://me:pass@a.io/charts/"), "1.2.0", "https://a.io/charts/shop"),
        ] {
            let version = Location { remote, digest: None }.version(&"app".into(), "sha256:0123456789abcdef");
            assert_eq!((&*version.to_string(), &*version.address), (shown, address));
        }
    }
}
