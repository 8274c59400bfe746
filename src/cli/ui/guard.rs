//! Who is answered: a request for this host that holds the token, and for an action also comes from this origin.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::anyhow;
use axum::{
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::{HeaderName, HeaderValue, StatusCode, header};
use ring::{digest, rand};

const HEADERS: [(HeaderName, &str); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // With no-referrer, a form would be sent with the origin "null".
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

pub struct Doorway {
    address: SocketAddr,
    token: String,
    /// Other users of the machine can read a browser's command line, so what is put there works only once.
    ticket: String,
    is_ticket_used: AtomicBool,
}

enum Pass {
    ByCookie,
    ByUrl,
}

impl Doorway {
    pub fn new(address: SocketAddr) -> anyhow::Result<Arc<Self>> {
        let secret = || {
            let bytes = rand::generate::<[u8; 24]>(&rand::SystemRandom::new());
            anyhow::Ok(
                BASE64_URL_SAFE_NO_PAD.encode(bytes.map_err(|_| anyhow!("the system has no randomness"))?.expose()),
            )
        };
        Ok(Arc::new(Self { address, token: secret()?, ticket: secret()?, is_ticket_used: false.into() }))
    }

    pub fn url(&self) -> String {
        format!("http://{}/?token={}", self.address, self.token)
    }

    pub fn one_time_url(&self) -> String {
        format!("http://{}/?token={}", self.address, self.ticket)
    }

    /// A browser keeps one set of cookies for all ports of a host.
    fn cookie_name(&self) -> String {
        format!("chandler-{}", self.address.port())
    }

    fn is_own(&self, host: &str) -> bool {
        let own = [self.address.to_string(), format!("localhost:{}", self.address.port())];
        own.iter().any(|own| own == host || own.strip_suffix(":80") == Some(host))
    }

    fn admit(&self, request: &Request) -> Result<Pass, (StatusCode, &'static str)> {
        let header = |name| request.headers().get(name).and_then(|it: &HeaderValue| it.to_str().ok());
        let host = header(header::HOST).filter(|host| self.is_own(host));
        let host = host
            .ok_or((StatusCode::FORBIDDEN, "This is another host's name. Use the URL that `chandler ui` printed.\n"))?;
        let is_own_origin = header(header::ORIGIN).map(|origin| origin.strip_prefix("http://") == Some(host));
        if !is_own_origin.unwrap_or(request.method().is_safe()) {
            return Err((
                StatusCode::FORBIDDEN,
                "This does not come from the view's own pages, so nothing was done.\n",
            ));
        }
        let mut given = request.uri().query().unwrap_or_default().split('&').filter_map(|it| it.strip_prefix("token="));
        let is_ticket = |given| is_same(given, &self.ticket) && !self.is_ticket_used.swap(true, Ordering::Relaxed);
        if given.any(|given| is_same(given, &self.token) || is_ticket(given)) {
            return Ok(Pass::ByUrl);
        }
        let mut cookies =
            header(header::COOKIE).unwrap_or_default().split(';').filter_map(|it| it.trim().split_once('='));
        match cookies.any(|(name, value)| name == self.cookie_name() && is_same(value, &self.token)) {
            true => Ok(Pass::ByCookie),
            false => {
                Err((StatusCode::UNAUTHORIZED, "This needs a token. Open the whole URL that `chandler ui` printed.\n"))
            }
        }
    }
}

/// Compares digests, so that the time that it takes says nothing of the secret.
fn is_same(given: &str, secret: &str) -> bool {
    let [given, secret] = [given, secret].map(|text| digest::digest(&digest::SHA256, text.as_bytes()));
    given.as_ref() == secret.as_ref()
}

pub async fn check(State(gate): State<Arc<Doorway>>, request: Request, next: Next) -> Response {
    let mut response = match gate.admit(&request) {
        Err(refusal) => refusal.into_response(),
        Ok(Pass::ByCookie) => next.run(request).await,
        Ok(Pass::ByUrl) => {
            let cookie = format!("{}={}; Path=/; HttpOnly; SameSite=Strict", gate.cookie_name(), gate.token);
            ([(header::SET_COOKIE, cookie)], next.run(request).await).into_response()
        }
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
