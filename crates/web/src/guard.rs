//! Who is answered: a request for this host that holds the token, and for an action also comes from this origin.
//!
//! A browser sends a cookie to every port of a host. So there is none, and the token begins each path instead. The
//! routes and pages know nothing of that: it is taken off each request here, and put on each link.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::anyhow;
use axum::{
    body::to_bytes,
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::{HeaderName, HeaderValue, StatusCode, Uri, header};
use ring::{digest, rand};

const HEADERS: [(HeaderName, &str); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // No other port learns the path. With no-referrer, a form would be sent with the origin "null".
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

/// The attributes that hold a path.
const LINKS: [&str; 4] = ["href", "src", "action", "data-source"];

pub struct AccessGuard {
    address: SocketAddr,
    token: String,
    /// Other users of the machine can read a browser's command line, so what is put there works only once.
    ticket: String,
    is_ticket_used: AtomicBool,
}

impl AccessGuard {
    pub fn new(address: SocketAddr) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self { address, token: random_token()?, ticket: random_token()?, is_ticket_used: false.into() }))
    }

    pub fn url(&self) -> String {
        format!("http://{}/?token={}", self.address, self.token)
    }

    pub fn one_time_url(&self) -> String {
        format!("http://{}/?token={}", self.address, self.ticket)
    }

    fn is_own(&self, host: &str) -> bool {
        let own = [self.address.to_string(), format!("localhost:{}", self.address.port())];
        own.iter().any(|own| own == host || own.strip_suffix(":80") == Some(host))
    }

    /// Returns what is asked for, without the token.
    fn admit(&self, request: &Request) -> Result<Uri, (StatusCode, &'static str)> {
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
        let whole = request.uri().path_and_query().map_or("", |it| it.as_str()).trim_start_matches('/');
        let (first, rest) = whole.split_at(whole.find(['/', '?']).unwrap_or(whole.len()));
        let admitted = match is_same(first, &self.token) {
            true => format!("/{}", rest.trim_start_matches('/')).parse().ok(),
            false => given.any(|it| is_same(it, &self.token) || is_ticket(it)).then(|| request.uri().clone()),
        };
        admitted
            .ok_or((StatusCode::UNAUTHORIZED, "This needs a token. Open the whole URL that `chandler ui` printed.\n"))
    }

    /// Puts the token before each path that the answer leads to. In a page's text every quote is escaped, so only a
    /// real attribute matches.
    async fn with_token(&self, response: Response) -> Response {
        let (mut head, body) = response.into_parts();
        let location = head.headers.get(header::LOCATION).and_then(|it| it.to_str().ok());
        if let Some(location) = location.and_then(|path| format!("/{}{path}", self.token).parse().ok()) {
            head.headers.insert(header::LOCATION, location);
        }
        if !head.headers.get(header::CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(b"text/html")) {
            return Response::from_parts(head, body);
        }
        let Ok(page) = to_bytes(body, usize::MAX).await else {
            return StatusCode::INTERNAL_SERVER_ERROR.into_response();
        };
        let page = LINKS.iter().fold(String::from_utf8_lossy(&page).into_owned(), |page, name| {
            page.replace(&format!(" {name}=\"/"), &format!(" {name}=\"/{}/", self.token))
        });
        head.headers.remove(header::CONTENT_LENGTH);
        Response::from_parts(head, page.into())
    }
}

pub fn random_token() -> anyhow::Result<String> {
    let bytes = rand::generate::<[u8; 24]>(&rand::SystemRandom::new());
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes.map_err(|_| anyhow!("the system has no randomness"))?.expose()))
}

/// Compares digests, so that the time that it takes says nothing of the secret.
pub fn is_same(given: &str, secret: &str) -> bool {
    let [given, secret] = [given, secret].map(|text| digest::digest(&digest::SHA256, text.as_bytes()));
    given.as_ref() == secret.as_ref()
}

/// It must come before routing, since it changes the path.
pub async fn check(State(gate): State<Arc<AccessGuard>>, mut request: Request, next: Next) -> Response {
    with_headers(match gate.admit(&request) {
        Err(refusal) => refusal.into_response(),
        Ok(asked) => {
            *request.uri_mut() = asked;
            gate.with_token(next.run(request).await).await
        }
    })
}

/// For every answer.
pub fn with_headers(mut response: Response) -> Response {
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
