//! One download, with its redirects.

use std::time::Duration;

use http::{HeaderValue, Request, Response, StatusCode, Uri, header};
use http_body_util::BodyExt;
use iri_string::types::{UriAbsoluteStr, UriReferenceStr};
use tokio::time::timeout;

use super::Setback;
use crate::{
    client::connection,
    clip::one_line,
    object::{Cause, Failure, failure::status_line},
};

const SILENCE: Duration = Duration::from_secs(10);
const LONGEST: Duration = Duration::from_secs(120);
const MAX_REDIRECTS: usize = 10;
const LONGEST_RETRY_AFTER: u64 = 600;

#[derive(Clone)]
pub struct Get<'a> {
    pub url: Uri,
    pub accept: &'a str,
    /// It is sent to this URL's origin, and to no other.
    pub authorization: Option<HeaderValue>,
    /// Beside the system's.
    pub roots: &'a [Vec<u8>],
    pub max_bytes: usize,
}

/// The last answer. Only a success has its body.
pub struct Reply {
    response: Response<Vec<u8>>,
    url: Uri,
    is_from_origin: bool,
}

pub fn url(text: &str) -> Result<Uri, Setback> {
    let url = text.parse().ok().filter(|it: &Uri| matches!(it.scheme_str(), Some("http" | "https")));
    let url = url.filter(|it| it.authority().is_some_and(|it| !it.as_str().contains('@')));
    url.ok_or_else(|| {
        Setback::invalid("its address, or one that the server gave, is no http(s) URL without a password: correct it")
    })
}

/// Where a reference leads from `base`.
pub fn resolve(base: &Uri, reference: &str) -> Result<Uri, Setback> {
    let (base, reference) = (base.to_string(), reference.replace(' ', "%20"));
    let parts = UriReferenceStr::new(&reference).ok().zip(UriAbsoluteStr::new(&base).ok());
    url(&parts.map_or_else(|| reference.clone(), |(reference, base)| reference.resolve_against(base).to_string()))
}

pub fn has_same_origin(one: &Uri, other: &Uri) -> bool {
    let port = |url: &Uri| url.port_u16().unwrap_or(if is_secure(url) { 443 } else { 80 });
    let host = |url: &Uri| url.host().unwrap_or_default().to_ascii_lowercase();
    (one.scheme(), host(one), port(one)) == (other.scheme(), host(other), port(other))
}

pub fn is_secure(url: &Uri) -> bool {
    url.scheme_str() == Some("https")
}

/// A query may hold a token, and a server chooses what follows a redirect.
fn shown(url: &Uri, is_from_origin: bool) -> String {
    let authority = url.authority().map_or("", |it| it.as_str());
    one_line(
        &format!(
            "{}://{authority}{}",
            url.scheme_str().unwrap_or_default(),
            if is_from_origin { url.path() } else { "" }
        ),
        300,
    )
}

impl Get<'_> {
    pub fn check_scheme(&self) -> Result<(), Setback> {
        if self.authorization.is_some() && !is_secure(&self.url) {
            return Err(self.failed("credentials are sent only over HTTPS: use that, or remove secretRef"));
        }
        Ok(())
    }

    pub async fn send(&self) -> Result<Reply, Setback> {
        self.check_scheme()?;
        let late = || self.failed(&format!("the download did not finish in {} s: check the server", LONGEST.as_secs()));
        timeout(LONGEST, Box::pin(self.follow())).await.unwrap_or_else(|_| Err(late()))
    }

    fn failed(&self, cause: &str) -> Setback {
        Setback::unfetched(format!("{}: {cause}", shown(&self.url, true)))
    }

    async fn follow(&self) -> Result<Reply, Setback> {
        let (mut url, mut is_from_origin) = (self.url.clone(), true);
        for _ in 0..=MAX_REDIRECTS {
            let response = self.exchange(&url, is_from_origin).await.map_err(|Failure { cause, detail }| {
                let shown = shown(&url, is_from_origin);
                match cause {
                    Cause::Undecodable => Setback::invalid(format!("{shown}: {detail}: choose a smaller source")),
                    Cause::Tls => Setback::unfetched(format!("{shown}: its certificate is not accepted: check the host's name, or give its CA as ca.crt in secretRef")),
                    _ => Setback::unfetched(format!("{shown}: {detail}: check the address and the server")),
                }
            })?;
            let location = response.headers().get(header::LOCATION).and_then(|it| it.to_str().ok());
            let Some(location) = location.filter(|_| response.status().is_redirection()) else {
                return Ok(Reply { response, url, is_from_origin });
            };
            let next = resolve(&url, location)?;
            if is_secure(&url) && !is_secure(&next) {
                return Err(self.failed("it redirects from HTTPS to plain HTTP: check the server"));
            }
            is_from_origin &= has_same_origin(&next, &self.url);
            url = next;
        }
        Err(self.failed(&format!("it redirects more than {MAX_REDIRECTS} times: check the server")))
    }

    async fn exchange(&self, url: &Uri, is_from_origin: bool) -> Result<Response<Vec<u8>>, Failure> {
        let mut request = Request::get(url).header(header::ACCEPT, self.accept);
        request = request.header(header::USER_AGENT, concat!("chandler/", env!("CARGO_PKG_VERSION")));
        if let Some(authorization) = self.authorization.as_ref().filter(|_| is_from_origin) {
            request = request.header(header::AUTHORIZATION, authorization);
        }
        let request = request.body(()).map_err(kube::Error::HttpError)?;
        let silent = |_| Failure::new(Cause::Unreachable, format!("it sent nothing for {} s", SILENCE.as_secs()));
        let (head, mut body) =
            timeout(SILENCE, connection::send_once(request, self.roots)).await.map_err(silent)??.into_parts();
        let mut bytes = Vec::new();
        while head.status.is_success()
            && let Some(frame) = timeout(SILENCE, body.frame()).await.map_err(silent)?
        {
            let frame = frame.map_err(|_| Failure::new(Cause::Unreachable, "the answer was cut off"))?;
            let data = frame.into_data().unwrap_or_default();
            if bytes.len() + data.len() > self.max_bytes {
                return Err(Failure::new(
                    Cause::Undecodable,
                    format!("the answer is larger than {} MiB", self.max_bytes >> 20),
                ));
            }
            bytes.extend_from_slice(&data);
        }
        Ok(Response::from_parts(head, bytes))
    }
}

impl Reply {
    /// How the origin itself wants to be given credentials.
    pub fn challenge(&self) -> Option<&str> {
        let is_asked = self.is_from_origin && self.response.status() == StatusCode::UNAUTHORIZED;
        self.response.headers().get(header::WWW_AUTHENTICATE).filter(|_| is_asked)?.to_str().ok()
    }

    pub fn body(self) -> Result<Vec<u8>, Setback> {
        let (head, body) = self.response.into_parts();
        let remedy = match head.status.as_u16() {
            200..300 => return Ok(body),
            401 | 403 if self.is_from_origin => "give credentials that it accepts in secretRef",
            401 | 403 => "credentials are not sent to another host than the source's",
            404 => "correct the address, the name or the version",
            429 => "it is retried; credentials in secretRef may raise the limit",
            _ => "it is retried; check the server",
        };
        let seconds = head.headers.get(header::RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse::<u64>().ok());
        let message =
            format!("{}: {}: {remedy}", shown(&self.url, self.is_from_origin), status_line(head.status.as_u16()));
        Err(Setback {
            retry_after: seconds.map(|it| Duration::from_secs(it.min(LONGEST_RETRY_AFTER))),
            ..Setback::unfetched(message)
        })
    }
}
