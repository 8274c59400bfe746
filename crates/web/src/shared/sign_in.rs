//! The way to the provider and back, and signing out.

use std::sync::Arc;

use anyhow::{Context, anyhow, bail};
use axum::{
    extract::{Query, State},
    response::{IntoResponse, Redirect, Response},
};
use chandler_client::{Fence, connection, request};
use chandler_core::{
    clip::one_line,
    object::{Cause, Failure},
};
use http::{HeaderMap, StatusCode};
use jiff::Timestamp;
use serde::Deserialize;

use super::{
    Session, Shared,
    cookies::{BROWSER, SESSION},
    gate::respond,
};
use crate::{
    guard::random_token,
    identity::{Rights, Verified},
    pages::{self, Reader},
};

/// In place of a session's cookie. Without it, a page that is still open would sign in again unasked.
pub const SIGNED_OUT: &str = "signed-out";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Callback {
    state: String,
    code: String,
    error: Option<String>,
}

fn failed(status: StatusCode, error: &anyhow::Error) -> Response {
    respond(&pages::sign_in_failed(status, &format!("{error:#}")), Reader::Stranger)
}

/// Sends the browser to the provider, and afterwards to `path`.
pub(super) async fn begin(shared: &Shared, headers: &HeaderMap, path: &str, asks_again: bool) -> Response {
    let begun = async {
        // Several tabs may be on their way at once.
        let browser = shared.cookies.get(headers, BROWSER).filter(|it| !it.is_empty());
        let browser = browser.map_or_else(random_token, |it| Ok(it.to_owned()))?;
        let challenge = shared.attempts.begin(&browser, path, Timestamp::now())?;
        let url = shared.provider.sign_in_url(&challenge, &shared.scopes, asks_again).await?;
        anyhow::Ok(shared.cookies.set(Redirect::to(&url).into_response(), BROWSER, &browser))
    };
    begun.await.unwrap_or_else(|error| failed(StatusCode::BAD_GATEWAY, &error))
}

/// For someone who has signed out, or was refused, and may want to be someone else.
pub(super) async fn again(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Response {
    begin(&shared, &headers, "/", true).await
}

pub(super) async fn callback(
    State(shared): State<Arc<Shared>>,
    Query(callback): Query<Callback>,
    headers: HeaderMap,
) -> Response {
    finish(&shared, &callback, &headers).await.unwrap_or_else(|error| {
        tracing::warn!("refused a sign-in: {error:#}");
        failed(StatusCode::UNAUTHORIZED, &error)
    })
}

async fn finish(shared: &Shared, callback: &Callback, headers: &HeaderMap) -> anyhow::Result<Response> {
    let browser = shared.cookies.get(headers, BROWSER).unwrap_or_default();
    let attempt = shared.attempts.resume(browser, &callback.state, Timestamp::now())?;
    if let Some(error) = &callback.error {
        bail!("the provider refused it: {}", one_line(error, 100));
    }
    let id_token = shared.provider.redeem(&callback.code, shared.client_secret.as_deref(), &attempt.challenge).await?;
    let Verified { person, expires } = shared.provider.verify(&id_token, Some(&attempt.challenge.nonce)).await?;
    require_worthless(shared.provisioner.config.clone(), &id_token).await?;
    let now = Timestamp::now();
    shared.attempts.finish(&attempt, now)?;

    tracing::info!(user = %person.name, "signed in");
    let expires = now.checked_add(shared.session_lifetime).map_or(expires, |it| it.min(expires));
    let rights = Rights::new(person, &shared.provisioner, Some(shared.directory.rbac_changes.clone()));
    let cookie = shared.sessions.add(Session::new(rights, id_token, expires))?;
    let back = Redirect::to(&format!("{}{}", shared.origin, attempt.path)).into_response();
    Ok(shared.cookies.set(back, SESSION, &cookie))
}

/// If the provisioner took the view's ID tokens, the view would hold each administrator's credential.
async fn require_worthless(mut provisioner: kube::Config, id_token: &str) -> anyhow::Result<()> {
    provisioner.auth_info = Default::default();
    provisioner.auth_info.token = Some(id_token.into());
    let client = connection::build(&provisioner, Fence::closed())?.client;
    match request::get(&client, "/api").await {
        Err(Failure { cause: Cause::Unauthorized, .. }) => Ok(()),
        Ok(_) | Err(Failure { cause: Cause::Forbidden, .. }) => Err(anyhow!(
            "the provisioner accepts this client's ID tokens as credentials, and the view must hold none: \
             register a client for the view alone, and set ui.oidc.clientID"
        )),
        Err(failure) => Err(failure).context("the provisioner cannot be asked"),
    }
}

pub(super) async fn sign_out(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Response {
    if let Some(session) = shared.cookies.get(&headers, SESSION).and_then(|it| shared.sessions.end(it)) {
        tracing::info!(user = %session.rights.person.name, "signed out");
    }
    shared.cookies.set(Redirect::to("/").into_response(), SESSION, SIGNED_OUT)
}
