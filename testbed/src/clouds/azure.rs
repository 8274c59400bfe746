//! Microsoft Entra, Resource Manager and ACR's exchange.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use super::{
    POD_TOKEN, State,
    server::{Answer, Call, Route, reply},
};

pub(super) const TENANT: &str = "acme-tenant";
pub(super) const AKS: &str = "6dae42f8-4368-4678-94ff-3960e28e3630";

pub(super) fn route(call: &Call) -> Option<Route> {
    let route: Route = match call.path()[..] {
        [TENANT, "oauth2", "v2.0", "token"] => {
            let resource = if call.field("scope").starts_with(AKS) { "aks" } else { "other" };
            (format!("azure token {} {resource}", call.field("client_id")), token)
        }
        ["oauth2", "exchange"] => ("azure password".into(), exchange),
        ["subscriptions"] => ("azure subscriptions".into(), manager),
        ["subscriptions", id, .., "managedClusters"] => (format!("azure list {id}"), manager),
        ["subscriptions", .., name, "listClusterUserCredential"] => (format!("azure describe {name}"), manager),
        _ => return None,
    };
    Some(route)
}

fn token(state: &mut State, call: &Call) -> Answer {
    let resource = call.field("scope").strip_suffix("/.default");
    let Some(resource) = resource.filter(|_| call.field("client_assertion") == POD_TOKEN) else {
        return reply(401, json!({ "error": "invalid_client", "error_codes": [70021] }));
    };
    let token = state.grant(&format!("azure:{}", call.field("client_id")), resource);
    reply(200, json!({ "access_token": token, "expires_in": state.life.as_secs(), "token_type": "Bearer" }))
}

fn exchange(state: &mut State, call: &Call) -> Answer {
    if !state.is_for(call.field("access_token"), "https://containerregistry.azure.net") {
        return reply(401, json!({ "errors": [{ "code": "UNAUTHORIZED" }] }));
    }
    reply(200, json!({ "refresh_token": state.grant("azure:registry", call.field("service")) }))
}

fn manager(state: &mut State, call: &Call) -> Answer {
    if !state.is_for(call.bearer(), &format!("https://{}", call.header("host"))) {
        return reply(401, json!({ "error": { "code": "InvalidAuthenticationTokenAudience" } }));
    }
    match call.path()[..] {
        ["subscriptions"] => {
            let subscription = |id, tenant| json!({ "subscriptionId": id, "tenantId": tenant });
            reply(200, json!({ "value": [subscription("delegated", "another-tenant"), subscription("s", TENANT)] }))
        }
        [.., name, "listClusterUserCredential"] => {
            let Some((url, ca)) = state.clusters.get(name).filter(|_| call.head.method == "POST") else {
                return reply(404, json!({ "error": { "code": "ResourceNotFound" } }));
            };
            let file = json!({
                "clusters": [{ "name": name, "cluster": { "server": url, "certificate-authority-data": ca } }],
                "users": [{ "name": "user", "user": { "exec": { "command": "kubelogin" } } }],
            });
            reply(200, json!({ "kubeconfigs": [{ "value": BASE64_STANDARD.encode(file.to_string()) }] }))
        }
        _ => {
            let listed = state.clusters.iter().map(|(name, (url, _))| {
                let id = format!(
                    "/subscriptions/s/resourcegroups/g/providers/Microsoft.ContainerService/managedClusters/{name}"
                );
                json!({ "id": id, "properties": { "fqdn": url.trim_start_matches("https://") } })
            });
            reply(200, json!({ "value": listed.collect::<Vec<_>>() }))
        }
    }
}
