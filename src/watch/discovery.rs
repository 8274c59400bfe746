//! How a cluster serves a kind.

use kube::{
    Client,
    core::{ApiResource, Request},
};

use super::Document;
use crate::{
    api::{Name, is_dns_label},
    connect::Failure,
    object::Kind,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Served {
    pub plural: Name,
    pub namespaced: bool,
    /// The preferred version comes first.
    pub versions: Vec<Name>,
}

impl Served {
    /// The kinds that every cluster serves alike, and Chandler's own.
    pub fn fixed(kind: &Kind) -> Option<Self> {
        let (plural, version) = match kind {
            Kind::Namespace => ("namespaces", "v1"),
            Kind::Definition => ("customresourcedefinitions", "v1"),
            Kind::Role => ("roles", "v1"),
            Kind::RoleBinding => ("rolebindings", "v1"),
            Kind::ServiceAccount => ("serviceaccounts", "v1"),
            Kind::Secret => ("secrets", "v1"),
            Kind::ConfigMap => ("configmaps", "v1"),
            Kind::VolumeClaim => ("persistentvolumeclaims", "v1"),
            Kind::WorkloadCluster => ("workloadclusters", "v1alpha1"),
            Kind::Refresh => ("clustersecretrefreshes", "v1alpha1"),
            Kind::SecretStore | Kind::ExternalSecret | Kind::Certificate | Kind::Other(_) => return None,
        };
        Some(Self {
            plural: plural.into(),
            namespaced: !kind.is_builtin_cluster_scoped(),
            versions: vec![version.into()],
        })
    }

    pub fn preferred(&self) -> &str {
        self.versions.first().map_or("v1", Name::as_str)
    }

    pub fn resource(&self, kind: &Kind) -> ApiResource {
        ApiResource {
            group: kind.group().to_owned(),
            version: self.preferred().to_owned(),
            api_version: kind.api_version(self.preferred()),
            kind: kind.name().to_owned(),
            plural: self.plural.to_string(),
        }
    }

    pub fn request(&self, kind: &Kind, version: &str, namespace: &str) -> Request {
        let within = if self.namespaced { format!("/namespaces/{namespace}") } else { String::new() };
        Request::new(format!("{}{within}/{}", root(kind, version), self.plural))
    }
}

/// Whether the kind has no status worth reading, so that its content need never be fetched.
pub fn metadata_suffices(kind: &Kind) -> bool {
    Served::fixed(kind).is_some() && !matches!(kind, Kind::Definition | Kind::VolumeClaim)
}

/// `None` if the cluster does not serve the kind.
pub async fn discover(client: &Client, kind: &Kind) -> Result<Option<Served>, Failure> {
    if let Some(served) = Served::fixed(kind) {
        return Ok(Some(served));
    }
    let versions: Vec<Name> = match kind.group() {
        "" => vec!["v1".into()],
        group => {
            let group = Document::get_optional(client, &format!("/apis/{group}")).await?.unwrap_or_default();
            let versions =
                group["versions"].as_array().into_iter().flatten().filter_map(|entry| entry["version"].as_str());
            versions.filter(|version| is_dns_label(version)).take(16).map(Name::new).collect()
        }
    };
    let mut found: Option<Served> = None;
    for version in versions {
        let list = Document::get_optional(client, &root(kind, &version)).await?.unwrap_or_default();
        let mut resources =
            list["resources"].as_array().into_iter().flatten().filter(|entry| entry["kind"] == kind.name());
        // A subresource has the same kind, and a slash in its name.
        let resource =
            resources.find_map(|entry| Some((entry["name"].as_str().filter(|name| is_dns_label(name))?, entry)));
        if let Some((plural, entry)) = resource {
            let new =
                || Served { plural: plural.into(), namespaced: entry["namespaced"] == true, versions: Vec::new() };
            found.get_or_insert_with(new).versions.push(version);
        }
    }
    Ok(found)
}

fn root(kind: &Kind, version: &str) -> String {
    format!("/{}/{}", if kind.group().is_empty() { "api" } else { "apis" }, kind.api_version(version))
}
