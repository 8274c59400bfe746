//! How a cluster serves a kind.

use kube::{
    Client,
    core::{ApiResource, GroupVersionKind, Request},
};

use super::Document;
use crate::{
    api::{GROUP, Name, VERSION, is_dns_label},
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
    /// The kinds that every cluster serves alike, and those of Chandler's own that it writes.
    pub fn fixed(kind: &Kind) -> Option<Self> {
        let plural = match kind {
            Kind::Namespace => "namespaces",
            Kind::Definition => "customresourcedefinitions",
            Kind::Role => "roles",
            Kind::RoleBinding => "rolebindings",
            Kind::ServiceAccount => "serviceaccounts",
            Kind::Secret => "secrets",
            Kind::ConfigMap => "configmaps",
            Kind::VolumeClaim => "persistentvolumeclaims",
            Kind::WorkloadCluster | Kind::Refresh => return Some(Self::own(kind.name()).1),
            Kind::SecretStore | Kind::ExternalSecret | Kind::Certificate | Kind::Other(_) => return None,
        };
        Some(Self { plural: plural.into(), namespaced: !kind.is_builtin_cluster_scoped(), versions: vec!["v1".into()] })
    }

    /// One of Chandler's kinds, by its name.
    pub fn own(kind: &str) -> (Kind, Self) {
        let ApiResource { plural, .. } = ApiResource::from_gvk(&GroupVersionKind::gvk(GROUP, VERSION, kind));
        (Kind::new(GROUP, kind), Self { plural: plural.into(), namespaced: false, versions: vec![VERSION.into()] })
    }

    pub fn preferred(&self) -> &str {
        self.versions.first().map_or("v1", Name::as_str)
    }

    /// For the objects in `namespace`, or in all if that is empty.
    pub fn objects(&self, kind: &Kind, namespace: &str) -> Request {
        self.request(kind, self.preferred(), namespace)
    }

    /// As [`Self::objects`], in another version than the preferred one.
    pub fn request(&self, kind: &Kind, version: &str, namespace: &str) -> Request {
        let is_within = self.namespaced && !namespace.is_empty();
        let within = if is_within { format!("/namespaces/{namespace}") } else { String::new() };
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chandlers_own_kinds_are_served_as_their_definitions_say() {
        for definition in crate::api::crds().into_iter().map(|it| it.spec) {
            let (kind, served) = Served::own(&definition.names.kind);
            assert_eq!((kind.group(), served.plural.as_str()), (&*definition.group, &*definition.names.plural));
            assert_eq!(kind.api_version(&definition.versions[0].name), crate::api::API_VERSION);
        }
    }
}
