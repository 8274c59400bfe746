//! How a cluster serves a kind.

use chandler_api::{GROUP, Name, VERSION};
use kube_core::{ApiResource, GroupVersionKind, Request};

use super::Kind;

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
        let kind = Kind::new(GROUP, kind);
        let namespaced = !kind.is_builtin_cluster_scoped();
        (kind, Self { plural: plural.into(), namespaced, versions: vec![VERSION.into()] })
    }

    pub fn requests() -> (Kind, Self) {
        Self::own("NamespaceRequest")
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
        Request::new(format!("{}{within}/{}", kind.api_path(version), self.plural))
    }
}

/// Whether the kind has no status worth reading, so that its content need never be fetched.
pub fn metadata_suffices(kind: &Kind) -> bool {
    Served::fixed(kind).is_some() && !matches!(kind, Kind::Definition | Kind::VolumeClaim)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chandlers_own_kinds_are_served_as_their_definitions_say() {
        for definition in chandler_api::crds().into_iter().map(|it| it.spec) {
            let (kind, served) = Served::own(&definition.names.kind);
            assert_eq!((kind.group(), served.plural.as_str()), (&*definition.group, &*definition.names.plural));
            assert_eq!(kind.api_version(&definition.versions[0].name), chandler_api::API_VERSION);
            assert_eq!(served.namespaced, definition.scope == "Namespaced");
        }
    }
}
