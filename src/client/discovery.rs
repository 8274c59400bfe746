//! Asks a cluster how it serves a kind.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList};
use kube::Client;

use super::request;
use crate::{
    api::{Name, is_dns_label},
    json::view,
    object::{Failure, Kind, Served},
};

/// `None` if the cluster does not serve the kind.
pub async fn discover(client: &Client, kind: &Kind) -> Result<Option<Served>, Failure> {
    if let Some(served) = Served::fixed(kind) {
        return Ok(Some(served));
    }
    let versions: Vec<Name> = match kind.group() {
        "" => vec!["v1".into()],
        group => {
            let group = request::get_optional(client, &format!("/apis/{group}")).await?.unwrap_or_default();
            let versions = view::<APIGroup>(&group).versions.into_iter().map(|entry| entry.version);
            versions.filter(|version| is_dns_label(version)).take(16).map(Name::new).collect()
        }
    };
    let mut found: Option<Served> = None;
    for version in versions {
        let list = request::get_optional(client, &kind.api_path(&version)).await?.unwrap_or_default();
        let mut resources = view::<APIResourceList>(&list).resources.into_iter();
        // A subresource has the same kind, and a slash in its name.
        if let Some(resource) = resources.find(|it| it.kind == kind.name() && is_dns_label(&it.name)) {
            let new = || Served { plural: resource.name.into(), namespaced: resource.namespaced, versions: Vec::new() };
            found.get_or_insert_with(new).versions.push(version);
        }
    }
    Ok(found)
}
