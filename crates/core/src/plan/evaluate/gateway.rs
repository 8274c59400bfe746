//! A service's Certificates and its Gateway.

use std::collections::BTreeSet;

use chandler_api::{Cert, Ingress, IngressProvider, Name, Reason, Server, Side, is_dns_label, is_dns_subdomain};
use serde_json::{Value, json};

use crate::{
    neighbours::cert_manager::CertificateSpec,
    object::{Category, Field, Key, Kind, Problem},
    plan::{Body, compile::manifest::Manifest},
};

const MAX_COMMON_NAME: usize = 64;
const MAX_LISTENERS: usize = 64;

fn invalid(field: impl Into<Field>, detail: impl AsRef<str>) -> Problem {
    Problem::at(Reason::InvalidSpec, field, detail)
}

pub fn certificate(at: usize, cert: &Cert, ingress: &Ingress) -> Result<Manifest, Problem> {
    let field = format!("spec.certs[{at}]");
    if !is_dns_subdomain(&cert.name) {
        return Err(invalid(
            format!("{field}.name"),
            format!("{:?} is not a valid name: use lower-case DNS labels", cert.name),
        ));
    }

    match &cert.common_name {
        Some(name) if name.len() > MAX_COMMON_NAME => {
            let cause = format!("{name} is longer than {MAX_COMMON_NAME} bytes: shorten it, or use dnsNames alone");
            return Err(invalid(format!("{field}.commonName"), cause));
        }

        None if cert.dns_names.is_empty() => return Err(invalid(field, "give dnsNames or commonName")),
        _ => {}
    }
    let spec = CertificateSpec {
        secret_name: &cert.name,
        issuer_ref: &cert.issuer_ref,
        common_name: cert.common_name.as_deref(),
        dns_names: &cert.dns_names,
    };
    let metadata = json!({ "name": cert.name, "namespace": cert.namespace.as_deref().unwrap_or(&ingress.namespace) });
    let value =
        json!({ "apiVersion": "cert-manager.io/v1", "kind": "Certificate", "metadata": metadata, "spec": spec });
    Ok(Manifest::at(field, value, Category::Certificate))
}

/// A host on a port. A gateway can have each only once.
pub type Listener = (u16, String);

/// Checks the servers, and returns what they listen for.
pub fn listeners(servers: &[Server], ingress: &Ingress) -> Result<BTreeSet<Listener>, Problem> {
    let mut names = BTreeSet::new();
    let mut listeners = BTreeSet::new();
    for (at, server) in servers.iter().enumerate() {
        let field = format!("spec.servers[{at}]");
        for (part, name) in [("name", &server.name), ("credentialName", &server.credential_name)] {
            if !is_dns_subdomain(name) {
                return Err(invalid(
                    format!("{field}.{part}"),
                    format!("{name:?} is not a valid name: use lower-case DNS labels"),
                ));
            }
        }
        if !names.insert(&server.name) {
            return Err(invalid(format!("{field}.name"), format!("{} is listed twice: rename one", server.name)));
        }
        for (index, given) in server.hosts.iter().enumerate() {
            let (namespace, host) = split(given);
            let is_host = host == "*" || is_dns_subdomain(host.strip_prefix("*.").unwrap_or(&host));
            if !is_host || namespace.is_some_and(|it| !matches!(it, "*" | ".") && !is_dns_label(it)) {
                return Err(invalid(
                    format!("{field}.hosts[{index}]"),
                    format!("{given:?} must be a host, or namespace/host"),
                ));
            }
            if let Some((port, host)) = listeners.replace((server.port, host)) {
                return Err(invalid(
                    format!("{field}.hosts[{index}]"),
                    format!("{host} is listed twice on port {port}: remove one"),
                ));
            }
        }
    }
    if ingress.provider == IngressProvider::GatewayAPI && listeners.len() > MAX_LISTENERS {
        return Err(invalid(
            "spec.servers",
            format!("a Gateway takes at most {MAX_LISTENERS} hosts: split the service"),
        ));
    }
    Ok(listeners)
}

/// The namespaces that a service declares, makes, or puts a route in, given its other objects.
pub fn own_namespaces<'a>(
    declared: impl Iterator<Item = &'a Name>,
    objects: &'a [(Side, Key, Body)],
) -> BTreeSet<Name> {
    let of_object = |(side, key, _): &'a (Side, Key, Body)| match &key.kind {
        _ if *side != Side::Workload => None,
        Kind::Namespace => Some(&key.name),
        kind => {
            (kind.group() == "gateway.networking.k8s.io" && kind.name().ends_with("Route")).then_some(&key.namespace)
        }
    };
    declared.chain(objects.iter().filter_map(of_object)).filter(|name| !name.is_empty()).cloned().collect()
}

/// `own` are the service's namespaces, from which a plain host takes routes.
pub fn gateway(name: &str, servers: &[Server], ingress: &Ingress, own: &BTreeSet<Name>) -> Manifest {
    let (api_version, spec) = match ingress.provider {
        IngressProvider::Istio => {
            let servers: Vec<_> = servers.iter().map(istio_server).collect();
            ("networking.istio.io/v1", json!({ "selector": ingress.selector, "servers": servers }))
        }
        IngressProvider::GatewayAPI => {
            let listeners: Vec<_> = servers.iter().flat_map(|server| api_listeners(server, own)).collect();
            let spec = json!({ "gatewayClassName": ingress.gateway_class_name, "listeners": listeners });
            ("gateway.networking.k8s.io/v1", spec)
        }
    };
    let metadata = json!({ "name": name, "namespace": ingress.namespace });
    let value = json!({ "apiVersion": api_version, "kind": "Gateway", "metadata": metadata, "spec": spec });
    Manifest { beta_too: true, ..Manifest::at("spec.servers", value, Category::Resource) }
}

fn istio_server(server: &Server) -> Value {
    json!({
        "name": server.name,
        "hosts": server.hosts,
        "port": { "name": server.name, "number": server.port, "protocol": "HTTPS" },
        "tls": { "mode": "SIMPLE", "credentialName": server.credential_name },
    })
}

/// A listener has one host. With `namespace/` before it, it admits the routes that Istio would.
fn api_listeners(server: &Server, own: &BTreeSet<Name>) -> impl Iterator<Item = Value> {
    server.hosts.iter().enumerate().map(move |(at, given)| {
        let (namespace, host) = split(given);
        let namespaces = match namespace {
            Some("*") => json!({ "from": "All" }),
            None if !own.is_empty() => {
                let named = json!({ "key": "kubernetes.io/metadata.name", "operator": "In", "values": own });
                json!({ "from": "Selector", "selector": { "matchExpressions": [named] } })
            }
            Some(".") | None => json!({ "from": "Same" }),
            Some(name) => {
                json!({ "from": "Selector", "selector": { "matchLabels": { "kubernetes.io/metadata.name": name } } })
            }
        };
        let mut listener = json!({
            "name": if at == 0 { server.name.clone() } else { format!("{}.{}", server.name, at + 1) },
            "port": server.port,
            "protocol": "HTTPS",
            "tls": { "mode": "Terminate", "certificateRefs": [{ "kind": "Secret", "name": server.credential_name }] },
            "allowedRoutes": { "namespaces": namespaces },
        });
        if host != "*" {
            listener["hostname"] = host.into();
        }
        listener
    })
}

fn split(given: &str) -> (Option<&str>, String) {
    let (namespace, host) = given.split_once('/').map_or((None, given), |(namespace, host)| (Some(namespace), host));
    (namespace, host.to_ascii_lowercase())
}
