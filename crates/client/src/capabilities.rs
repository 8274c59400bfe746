//! Asks a cluster for its version and all its APIs, as a chart may.

use chandler_api::Name;
use chandler_core::{
    json::{ObjectExt, items},
    object::{Cause, Failure, short},
    plan::Capabilities,
};
use kube::Client;
use serde_json::Value;

use crate::{probe, request};

/// One request lists all groups with their kinds.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";
pub const MAX_APIS: usize = 8000;
const MAX_API_BYTES: usize = 160;

pub async fn capabilities(client: &Client) -> Result<Capabilities, Failure> {
    let groups = async |path| {
        let request = http::Request::get(path).header(http::header::ACCEPT, AGGREGATED).body(Vec::new());
        probe::in_time(request::fetch(client, request.map_err(kube::core::request::Error::BuildRequest)))
            .await
            .map(|it| apis(&it))
    };
    // A server that is starting has not listed all its APIs yet. A proxy may not pass this question on.
    if let Err(unready @ Failure { cause: Cause::Server, .. }) = probe::in_time(request::get(client, "/readyz")).await {
        return Err(unready);
    }
    let (version, core, others) = futures::try_join!(probe::version(client), groups("/api"), groups("/apis"))?;
    let version = Some(version).filter(|it| is_plain(it)).unwrap_or_default();
    Ok(Capabilities { version, apis: core.into_iter().chain(others).take(MAX_APIS).collect() })
}

fn apis(answer: &Value) -> Vec<Name> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let aggregated = items(&answer["items"]).flat_map(|group| {
        items(&group["versions"]).flat_map(move |version| {
            let api = format!("{}/{}", short(group.name()), short(version["version"].as_str().unwrap_or_default()));
            let api = api.trim_start_matches('/').to_owned();
            let kinds = items(&version["resources"]).map(move |it| text(&it["responseKind"]["kind"]));
            [api.clone()].into_iter().chain(kinds.map(move |kind| format!("{api}/{kind}")))
        })
    });
    // A proxy may answer in the older form, which has no kinds.
    let plain =
        items(&answer["groups"]).flat_map(|group| items(&group["versions"])).map(|it| text(&it["groupVersion"]));
    aggregated.chain(plain).filter(|api| is_plain(api)).take(MAX_APIS).map(Name::from).collect()
}

/// These become arguments of Helm.
fn is_plain(word: &str) -> bool {
    (1..=MAX_API_BYTES).contains(&word.len())
        && word.chars().all(|it| it.is_ascii_alphanumeric() || "-+./".contains(it))
}
