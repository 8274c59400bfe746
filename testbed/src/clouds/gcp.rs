//! GKE's metadata server, Google's STS and GKE's API.

use serde_json::{Value, json};

use super::{
    POD_TOKEN, State,
    server::{Answer, Call, Route, reply},
};

/// A Google token is for no service in particular.
pub(super) const AUDIENCE: &str = "google";

pub(super) fn route(call: &Call) -> Option<Route> {
    let route: Route = match call.path()[..] {
        ["computeMetadata", .., "token"] => ("gcp token".into(), token),
        ["v1", "token"] => ("gcp exchange".into(), token),
        ["computeMetadata", .., "project-id"] => ("gcp project".into(), |_, _| reply(200, "acme")),
        ["v1", "projects", project, "locations", "-", "clusters"] => (format!("gcp list {project}"), clusters),
        ["v1", "projects", _, "locations", _, "clusters", name] => (format!("gcp describe {name}"), clusters),
        _ => return None,
    };
    Some(route)
}

fn denied() -> Answer {
    reply(403, json!({ "error": { "code": 403, "status": "PERMISSION_DENIED" } }))
}

fn token(state: &mut State, call: &Call) -> Answer {
    if call.header("metadata-flavor") != "Google" && call.field("subject_token") != POD_TOKEN {
        return denied();
    }
    let (token, type_) = (state.grant("gcp:chandler", AUDIENCE), "urn:ietf:params:oauth:token-type:access_token");
    let life = state.life.as_secs();
    reply(200, json!({ "access_token": token, "expires_in": life, "token_type": "Bearer", "issued_token_type": type_ }))
}

fn clusters(state: &mut State, call: &Call) -> Answer {
    let path = call.path();
    if !state.is_for(call.bearer(), AUDIENCE) {
        return denied();
    }
    let described = |(name, (url, ca)): (&String, &(String, String))| {
        let (endpoint, auth) = (url.trim_start_matches("https://"), json!({ "clusterCaCertificate": ca }));
        json!({ "name": name, "location": "europe-west1", "endpoint": endpoint, "masterAuth": auth })
    };
    let all: Vec<Value> = state.clusters.iter().filter(|_| path[2] == "acme").map(described).collect();
    match path.get(6) {
        None => reply(200, json!({ "clusters": all })),
        Some(name) => all.iter().find(|it| it["name"] == *name).map_or_else(|| reply(404, ""), |it| reply(200, it)),
    }
}
