//! STS, the Pod Identity agent, EKS and ECR's API. Each signature is worked out again here.

use std::collections::BTreeMap;

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use jiff::Timestamp;
use ring::{digest, hmac};
use serde_json::json;

use super::{
    POD_TOKEN, State,
    server::{Answer, Call, Route, reply},
};

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(super) fn route(call: &Call) -> Option<Route> {
    let route: Route = match (&call.path()[..], call.field("Action")) {
        ([], "AssumeRoleWithWebIdentity") => ("aws token".into(), web_identity),
        ([], "AssumeRole") => (format!("aws role {} {}", call.field("RoleArn"), call.field("ExternalId")), assume_role),
        ([], _) if call.header("x-amz-target").ends_with(".GetAuthorizationToken") => ("aws password".into(), password),
        (["pod-identity"], _) => ("aws agent".into(), agent),
        (["clusters", name], _) => (format!("aws describe {name}"), describe),
        _ => return None,
    };
    Some(route)
}

fn denied() -> Answer {
    reply(403, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>")
}

/// The key's ID, its secret, its session token and its expiry.
fn keys(state: &mut State, role: &str) -> [String; 4] {
    let secret = state.grant("secret key", "");
    let id = state.grant(role, &secret);
    let session = session_token(&id);
    [id, secret, session, format!("{:.0}", Timestamp::now() + state.life)]
}

/// It has each character that needs escaping.
fn session_token(id: &str) -> String {
    format!("{id}+/=")
}

fn assumed(state: &mut State, call: &Call) -> Answer {
    let (action, [id, secret, session, expiry]) = (call.field("Action"), keys(state, call.field("RoleArn")));
    let credentials = format!(
        "<Credentials><AccessKeyId>{id}</AccessKeyId><SecretAccessKey>{secret}</SecretAccessKey>\
         <SessionToken>{session}</SessionToken><Expiration>{expiry}</Expiration></Credentials>"
    );
    reply(200, format!("<{action}Response><{action}Result>{credentials}</{action}Result></{action}Response>"))
}

fn web_identity(state: &mut State, call: &Call) -> Answer {
    if call.field("WebIdentityToken") == POD_TOKEN { assumed(state, call) } else { denied() }
}

fn assume_role(state: &mut State, call: &Call) -> Answer {
    if signer(state, call, "sts").is_some() { assumed(state, call) } else { denied() }
}

fn agent(state: &mut State, call: &Call) -> Answer {
    if call.header("authorization") != POD_TOKEN {
        return denied();
    }
    let [id, secret, session, expiry] = keys(state, "arn:aws:iam::111122223333:role/pod");
    reply(200, json!({ "AccessKeyId": id, "SecretAccessKey": secret, "Token": session, "Expiration": expiry }))
}

fn describe(state: &mut State, call: &Call) -> Answer {
    let name = call.path()[1];
    match (signer(state, call, "eks"), state.clusters.get(name)) {
        (None, _) => denied(),
        (_, None) => reply(404, json!({ "__type": "ResourceNotFoundException" })),
        (_, Some((url, ca))) => {
            let arn = format!("arn:aws:eks:eu-west-1:111122223333:cluster/{name}");
            reply(200, json!({ "cluster": { "arn": arn, "endpoint": url, "certificateAuthority": { "data": ca } } }))
        }
    }
}

fn password(state: &mut State, call: &Call) -> Answer {
    let Some(user) = signer(state, call, "ecr") else { return denied() };
    let login = BASE64_STANDARD.encode(format!("AWS:{}", state.grant(&user, super::Clouds::REGISTRIES[0])));
    reply(200, json!({ "authorizationData": [{ "authorizationToken": login }] }))
}

/// Who has signed a request in its headers.
fn signer(state: &State, call: &Call, service: &str) -> Option<String> {
    let parts = call.header("authorization").strip_prefix("AWS4-HMAC-SHA256 ")?.split(',');
    let parts: BTreeMap<_, _> = parts.filter_map(|part| part.trim().split_once('=')).collect();
    let names = *parts.get("SignedHeaders")?;
    let headers: String = names.split(';').map(|name| format!("{name}:{}\n", call.header(name))).collect();
    let request =
        format!("{}\n{}\n\n{headers}\n{names}\n{}", call.head.method, call.head.uri.path(), sha256(&call.body));
    let given = [*parts.get("Credential")?, call.header("x-amz-date"), call.header("x-amz-security-token")];
    verify(state, &request, given, service, parts.get("Signature")?)
}

/// Who has made a token for this cluster.
pub(super) fn verify_token(state: &State, token: &str, cluster: &str) -> Option<String> {
    let url = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token.strip_prefix("k8s-aws-v1.")?).ok()?).ok()?;
    let query = url.strip_prefix("https://sts.eu-west-1.amazonaws.com/?")?;
    let fields: BTreeMap<_, _> = form_urlencoded::parse(query.as_bytes()).collect();
    let field = |name: &str| fields.get(name).map_or("", |it| &**it);
    let mut signed: Vec<_> = query.split('&').filter(|pair| !pair.starts_with("X-Amz-Signature=")).collect();
    signed.sort_unstable();
    let headers = format!("host:sts.eu-west-1.amazonaws.com\nx-k8s-aws-id:{cluster}\n\nhost;x-k8s-aws-id");
    let request = format!("GET\n/\n{}\n{headers}\n{}", signed.join("&"), sha256(b""));
    let given = ["X-Amz-Credential", "X-Amz-Date", "X-Amz-Security-Token"].map(field);
    verify(state, &request, given, "sts", field("X-Amz-Signature")).filter(|_| field("Action") == "GetCallerIdentity")
}

fn verify(state: &State, request: &str, given: [&str; 3], service: &str, signature: &str) -> Option<String> {
    let [credential, date, session] = given;
    let (id, scope) = credential.split_once('/')?;
    let grant = state.valid(id)?;
    let mac = |key: Vec<u8>, text: &str| {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes()).as_ref().to_vec()
    };
    let key = scope.split('/').fold(format!("AWS4{}", grant.audience).into_bytes(), mac);
    let expected = hex(&mac(key, &format!("AWS4-HMAC-SHA256\n{date}\n{scope}\n{}", sha256(request.as_bytes()))));
    let is_scoped = scope.ends_with(&format!("/eu-west-1/{service}/aws4_request"));
    (expected == signature && is_scoped && session == session_token(id)).then(|| grant.user.clone())
}

fn sha256(bytes: &[u8]) -> String {
    hex(digest::digest(&digest::SHA256, bytes).as_ref())
}
