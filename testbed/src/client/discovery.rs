//! From a kind's name to the path that serves it.

use std::sync::Arc;

use http::{Method, header::ACCEPT};
use serde_json::Value;

use super::{ApiError, Client};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// One served version of a kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Resource {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
}

impl Resource {
    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    /// The collection's path; an empty `namespace` means all of them.
    pub fn path(&self, namespace: &str) -> String {
        let root = if self.group.is_empty() { "api" } else { "apis" };
        let scope =
            if self.namespaced && !namespace.is_empty() { format!("/namespaces/{namespace}") } else { String::new() };
        format!("/{root}/{}{scope}/{}", self.api_version(), self.plural)
    }
}

impl Client {
    /// Asks what is served now. Within a group, the preferred version comes first.
    pub(crate) async fn discover(&self) -> Result<Arc<[Resource]>, ApiError> {
        fn items(list: &Value) -> impl Iterator<Item = &Value> {
            list.as_array().into_iter().flatten()
        }
        let text = |field: &Value| field.as_str().unwrap_or_default().to_owned();
        let mut resources = Vec::new();
        for path in ["/api", "/apis"] {
            let groups = self.send(Method::GET, path, (ACCEPT, AGGREGATED), String::new()).await?;
            for group in items(&groups["items"]) {
                for version in items(&group["versions"]) {
                    resources.extend(items(&version["resources"]).map(|resource| Resource {
                        group: text(&group["metadata"]["name"]),
                        version: text(&version["version"]),
                        kind: text(&resource["responseKind"]["kind"]),
                        plural: text(&resource["resource"]),
                        namespaced: resource["scope"] == "Namespaced",
                    }));
                }
            }
        }
        let resources = Arc::<[Resource]>::from(resources);
        *self.resources.lock() = resources.clone();
        Ok(resources)
    }

    /// Whether the server serves `kind` now.
    pub async fn serves(&self, kind: &str) -> bool {
        let resources = self.discover().await.unwrap_or_else(|error| panic!("discovery: {error}"));
        find(&resources, kind, None).is_some()
    }

    pub(super) async fn resolve(&self, kind: &str, api_version: Option<&str>) -> Result<Resource, ApiError> {
        let known = find(&self.resources.lock(), kind, api_version);
        match known {
            Some(resource) => Ok(resource),
            None => find(&self.discover().await?, kind, api_version).ok_or_else(|| ApiError {
                code: None,
                message: format!("{} serves no kind {kind} in {}", self.url, api_version.unwrap_or("any version")),
            }),
        }
    }
}

fn find(resources: &[Resource], name: &str, api_version: Option<&str>) -> Option<Resource> {
    let (kind, group) = name.split_once('.').map_or((name, None), |(kind, group)| (kind, Some(group)));
    let mut matches = resources.iter().filter(|resource| {
        resource.kind == kind
            && group.is_none_or(|group| group == resource.group)
            && api_version.is_none_or(|version| version == resource.api_version())
    });
    let first = matches.next()?;
    if !first.group.is_empty()
        && let Some(other) = matches.find(|other| other.group != first.group)
    {
        panic!("{kind} is ambiguous: write {kind}.{} or {kind}.{}", first.group, other.group);
    }
    Some(first.clone())
}
