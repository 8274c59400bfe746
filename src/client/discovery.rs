//! Asks a cluster how it serves a kind.

use kube::Client;

use super::request;
use crate::{
    api::{Name, is_dns_label},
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
            let versions =
                group["versions"].as_array().into_iter().flatten().filter_map(|entry| entry["version"].as_str());
            versions.filter(|version| is_dns_label(version)).take(16).map(Name::new).collect()
        }
    };
    let mut found: Option<Served> = None;
    for version in versions {
        let list = request::get_optional(client, &kind.api_path(&version)).await?.unwrap_or_default();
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
