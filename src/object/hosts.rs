//! The hosts that a Gateway serves.

use serde_json::Value;

use super::{Digest, Kind};

/// As many as a service can ask for.
const MAX_HOSTS: usize = 64 * 64;

/// Each port with a host, without its namespace and in lower case. Other kinds have none.
pub fn hosts<'a>(kind: &Kind, object: &'a Value) -> impl Iterator<Item = (u16, String)> + use<'a> {
    let items = |list: &'a Value| list.as_array().into_iter().flatten();
    let spec = if kind.name() == "Gateway" { &object["spec"] } else { &Value::Null };
    let istio =
        items(&spec["servers"]).flat_map(move |it| items(&it["hosts"]).map(move |host| (&it["port"]["number"], host)));
    let gateway_api = items(&spec["listeners"]).map(|listener| (&listener["port"], &listener["hostname"]));
    istio.chain(gateway_api).take(MAX_HOSTS).filter_map(|(port, host)| {
        let host = host.as_str().unwrap_or("*");
        Some((port.as_u64()?.try_into().ok()?, host.rsplit('/').next()?.to_ascii_lowercase()))
    })
}

pub fn host_digest((port, host): &(u16, String)) -> Digest {
    Digest::of([&port.to_be_bytes(), host.as_bytes()])
}
