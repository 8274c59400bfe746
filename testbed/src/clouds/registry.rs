//! The three registries. ECR takes its password with each request, and the others trade theirs for a token.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{Response, header};
use serde_json::json;

use super::{
    Clouds, State, gcp,
    server::{Answer, Call, Route, reply},
};
use crate::sha256;

pub(super) fn route(call: &Call) -> Option<Route> {
    let route: Route = (format!("registry {} {}", call.header("host"), call.head.uri.path()), answer);
    call.path().starts_with(&["v2"]).then_some(route)
}

fn has_password(state: &State, call: &Call) -> Option<()> {
    let login = BASE64_STANDARD.decode(call.header("authorization").strip_prefix("Basic ")?).ok()?;
    let (login, host) = (String::from_utf8(login).ok()?, call.header("host"));
    let (user, audience) = match Clouds::REGISTRIES.iter().position(|it| *it == host)? {
        0 => ("AWS", host),
        1 => ("oauth2accesstoken", gcp::AUDIENCE),
        _ => ("00000000-0000-0000-0000-000000000000", host),
    };
    state.is_for(login.strip_prefix(user)?.strip_prefix(':')?, audience).then_some(())
}

/// The repository `elsewhere` names a token service on another host.
fn answer(state: &mut State, call: &Call) -> Answer {
    let (host, path) = (call.header("host"), call.path());
    let is_basic = host == Clouds::REGISTRIES[0] || path == ["v2", "token"];
    let is_known = if is_basic { has_password(state, call).is_some() } else { state.is_for(call.bearer(), "pull") };
    match path[..] {
        _ if !is_known => {
            let realm = if path.contains(&"elsewhere") { Clouds::REGISTRIES[0] } else { host };
            let bearer = format!(r#"Bearer realm="https://{realm}/v2/token",service="{host}""#);
            let challenge = if is_basic { r#"Basic realm="registry""#.to_owned() } else { bearer };
            let head = Response::builder().status(401).header(header::WWW_AUTHENTICATE, challenge);
            head.body(Default::default()).expect("a valid head")
        }
        ["v2", "token"] => reply(200, json!({ "token": state.grant("puller", "pull") })),
        [.., "manifests", _] => {
            let type_ = "application/vnd.cncf.flux.content.v1.tar+gzip";
            let layer = json!({ "mediaType": type_, "digest": sha256(&state.artifact), "size": state.artifact.len() });
            reply(200, json!({ "schemaVersion": 2, "layers": [layer] }))
        }
        [.., "blobs", _] => Response::new(state.artifact.clone().into()),
        _ => reply(404, ""),
    }
}
