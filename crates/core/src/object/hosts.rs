//! The hosts that a Gateway serves.

use serde_json::Value;

use super::{Digest, Kind};
use crate::{json::ObjectExt, neighbours::gateway::GatewaySpec};

/// As many as a service can ask for.
const MAX_HOSTS: usize = 64 * 64;

/// Each port with a host, without its namespace and in lower case. Other kinds have none.
pub fn hosts<'a>(kind: &Kind, object: &'a Value) -> impl Iterator<Item = (u16, String)> + use<'a> {
    let spec: GatewaySpec = if kind.name() == "Gateway" { object.spec_as() } else { GatewaySpec::default() };
    let istio =
        spec.servers.into_iter().flat_map(|it| it.hosts.into_iter().flatten().map(move |host| (it.port.number, host)));
    let gateway_api = spec.listeners.into_iter().map(|it| (it.port, it.hostname.unwrap_or("*")));
    let hosts = istio.chain(gateway_api).take(MAX_HOSTS);
    hosts.filter_map(|(port, host)| Some((port?, host.rsplit('/').next()?.to_ascii_lowercase())))
}

pub fn host_digest((port, host): &(u16, String)) -> Digest {
    Digest::of([&port.to_be_bytes(), host.as_bytes()])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_odd_entry_hides_no_other_host() {
        let servers = json!([
            { "port": { "number": 70000 }, "hosts": ["odd.example.com"] },
            { "port": { "number": 80 }, "hosts": null },
            { "port": { "number": 443 }, "hosts": [7, "shop/A.example.com"] },
        ]);
        let listeners = json!([{ "port": "80" }, { "port": 80 }]);
        let gateway = json!({ "spec": { "servers": servers, "listeners": listeners } });
        let found: Vec<_> = hosts(&Kind::new("networking.istio.io", "Gateway"), &gateway).collect();
        assert_eq!(found, [(443, "a.example.com".to_owned()), (80, "*".to_owned())]);
    }
}
