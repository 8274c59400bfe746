//! The shared view: the same pages for many people, each of whom signs in with OpenID Connect.
//!
//! ```text
//! request -> origin -> session -> rights -+-> the fleet's routes -> panels and actions -> the operator's API
//!                                         +-> a team's page
//! ```
//!
//! Its account reads what the pages show, and asks what people may do. It writes nothing.

mod attempts;
mod cookies;
mod directory;
mod gate;
mod live;
mod operator_client;
mod sessions;
mod sign_in;
mod teams;

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use axum::{
    Router,
    extract::DefaultBodyLimit,
    middleware::from_fn_with_state,
    routing::{get, post},
};
use chandler_inspect::live::ProvisionerClient;
use openidconnect::url::{Host, Url};
use tokio::{net::TcpListener, sync::watch};

use crate::{
    identity::{OidcOptions, Provider},
    listener, reflector, routes,
    view_state::ViewState,
};
use attempts::Attempts;
use cookies::Cookies;
use directory::Directory;
use sessions::Sessions;

pub use operator_client::OperatorClient;
pub use sessions::Session;

/// The only body is an action's form.
const MAX_BODY_BYTES: usize = 4 << 10;
/// Each open page holds one.
const MAX_CONNECTIONS: usize = 2048;

pub struct SharedOptions {
    /// As browsers reach the view.
    pub url: String,
    /// As the view reaches `chandler ui-api`.
    pub api_url: String,
    pub oidc: OidcOptions,
    /// `None` for a public client.
    pub client_secret: Option<String>,
    pub scopes: Vec<String>,
    pub session_lifetime: Duration,
}

struct Shared {
    origin: String,
    provisioner: Arc<ProvisionerClient>,
    view_states: watch::Receiver<ViewState>,
    directory: Directory,
    operator: Arc<OperatorClient>,
    provider: Provider,
    client_secret: Option<String>,
    scopes: Vec<String>,
    session_lifetime: Duration,
    cookies: Cookies,
    attempts: Attempts,
    sessions: Sessions,
}

pub async fn serve_shared(
    provisioner: Arc<ProvisionerClient>,
    listener: TcpListener,
    SharedOptions { url, api_url, oidc, client_secret, scopes, session_lifetime }: SharedOptions,
) -> anyhow::Result<()> {
    let origin = origin(&url).context(
        "--url must be https://HOST with no path, since the view needs a host of its own; http:// is for loopback only",
    )?;
    let shared = Arc::new(Shared {
        provider: Provider::new(oidc)?,
        operator: Arc::new(OperatorClient::new(&api_url, provisioner.clone())?),
        view_states: reflector::start(provisioner.clone(), true)?,
        directory: Directory::follow(&provisioner)?,
        cookies: Cookies::new(&origin),
        attempts: Attempts::new(&origin)?,
        sessions: Sessions::default(),
        origin,
        provisioner,
        client_secret,
        scopes,
        session_lifetime,
    });
    let fleet: Router =
        Router::new().fallback_service(routes::router()).layer(from_fn_with_state(shared.clone(), gate::require_fleet));
    let signed_in = Router::new()
        .route("/teams", get(teams::page))
        .route("/changes", get(live::changes))
        .fallback_service(fleet)
        .layer(from_fn_with_state(shared.clone(), gate::require_session))
        .with_state::<()>(shared.clone());
    let app = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/sign-in", get(sign_in::again))
        .route(attempts::CALLBACK, get(sign_in::callback))
        .route("/sign-out", post(sign_in::sign_out))
        .with_state::<()>(shared.clone())
        .merge(routes::assets())
        .fallback_service(signed_in)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(from_fn_with_state(shared.clone(), gate::require_origin));
    tracing::info!(url = %shared.origin, "serving the shared view");
    listener::serve(listener, app, None, MAX_CONNECTIONS).await;
    Ok(())
}

/// As a browser writes it.
fn origin(url: &str) -> Option<String> {
    let url = Url::parse(url).ok()?;
    let is_loopback = match url.host()? {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    };
    let is_safe = url.scheme() == "https" || (url.scheme() == "http" && is_loopback);
    (is_safe && url.path() == "/" && url.query().is_none()).then(|| url.origin().ascii_serialization())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_view_has_a_host_of_its_own_and_plain_http_only_on_loopback() {
        for (url, expected) in [
            ("https://Fleet.example.com:443/", Some("https://fleet.example.com")),
            ("http://localhost:8484", Some("http://localhost:8484")),
            ("http://127.0.0.1:8484", Some("http://127.0.0.1:8484")),
            ("http://fleet.example.com", None),
            ("https://example.com/fleet", None),
            ("fleet.example.com", None),
        ] {
            assert_eq!(origin(url).as_deref(), expected, "{url}");
        }
    }
}
