//! Asks a cluster how it serves a kind.

use chandler_api::{Name, is_dns_label};
use chandler_core::{
    json::{each_or_default, view},
    object::{Failure, Kind, Served},
};
use kube::Client;
use serde::Deserialize;

use crate::request;

/// An APIGroup or an APIResourceList. k8s-openapi's types refuse what some aggregated API servers send.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Announcement {
    #[serde(deserialize_with = "each_or_default")]
    versions: Vec<OfferedVersion>,
    #[serde(deserialize_with = "each_or_default")]
    resources: Vec<OfferedResource>,
}

#[derive(Default, Deserialize)]
struct OfferedVersion {
    version: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OfferedResource {
    name: String,
    kind: String,
    namespaced: bool,
}

/// `None` if the cluster does not serve the kind.
pub async fn discover(client: &Client, kind: &Kind) -> Result<Option<Served>, Failure> {
    if let Some(served) = Served::fixed(kind) {
        return Ok(Some(served));
    }
    let versions: Vec<Name> = match kind.group() {
        "" => vec!["v1".into()],
        group => {
            let group = request::get_optional(client, &format!("/apis/{group}")).await?.unwrap_or_default();
            let versions = view::<Announcement>(&group).versions.into_iter().map(|entry| entry.version);
            versions.filter(|version| is_dns_label(version)).take(16).map(Name::new).collect()
        }
    };
    let mut found: Option<Served> = None;
    for version in versions {
        let list = request::get_optional(client, &kind.api_path(&version)).await?.unwrap_or_default();
        let mut resources = view::<Announcement>(&list).resources.into_iter();
        // A subresource has the same kind, and a slash in its name.
        if let Some(resource) = resources.find(|it| it.kind == kind.name() && is_dns_label(&it.name)) {
            let new = || Served { plural: resource.name.into(), namespaced: resource.namespaced, versions: Vec::new() };
            found.get_or_insert_with(new).versions.push(version);
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_resource_is_found_in_a_list_that_is_odd_elsewhere() {
        let resources = json!([{ "name": 7 }, { "name": "widgets", "kind": "Widget", "verbs": "get" }]);
        let announced: Announcement = view(&json!({ "apiVersion": "example.com/v1", "resources": resources }));
        assert_eq!((&*announced.resources[1].name, &*announced.resources[1].kind), ("widgets", "Widget"));
    }
}
