//! One download, with its redirects.

use std::time::Duration;

use chandler_client::{classify, connection};
use chandler_core::{
    clip::one_line,
    object::{Cause, Failure, failure::status_line},
};
use http::{HeaderValue, Request, Response, StatusCode, Uri, header};
use http_body_util::BodyExt;
use hyper::body::Body;
use iri_string::types::{UriAbsoluteStr, UriReferenceStr};

use crate::{FetchError, download_permit::DownloadPermit, patience::Patience};

/// As in Helm. A repository that builds its index on demand may be silent for most of that.
const LONGEST: Duration = Duration::from_secs(120);
const MAX_REDIRECTS: usize = 10;
const LONGEST_RETRY_AFTER: u64 = 600;

#[derive(Clone)]
pub struct Get<'a> {
    pub url: Uri,
    pub accept: &'a str,
    pub user_agent: &'a str,
    /// It is sent to this URL's origin, and to no other.
    pub authorization: Option<HeaderValue>,
    /// It makes the request a POST. It is a credential too.
    pub form: Option<String>,
    /// So does this, after its type, but it is no credential.
    pub body: Option<(&'a str, &'a [u8])>,
    pub headers: &'a [(&'a str, &'a str)],
    /// Beside the system's.
    pub roots: &'a [Vec<u8>],
    pub max_bytes: usize,
    pub patience: Duration,
    pub longest_silence: Duration,
}

/// The last answer. Only a success has its body.
pub struct Reply {
    response: Response<Option<(Vec<u8>, DownloadPermit)>>,
    pub url: Uri,
    pub is_from_origin: bool,
}

pub fn url(text: &str) -> Result<Uri, FetchError> {
    let url = text.parse().ok().filter(|it: &Uri| matches!(it.scheme_str(), Some("http" | "https")));
    let url = url.filter(|it| it.authority().is_some_and(|it| !it.as_str().contains('@')));
    url.ok_or_else(|| {
        FetchError::invalid(
            "its address, or one that the server gave, is no http(s) URL without a password: correct it",
        )
    })
}

/// Where a reference leads from `base`.
pub fn resolve(base: &Uri, reference: &str) -> Result<Uri, FetchError> {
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

impl<'a> Get<'a> {
    pub fn new(url: Uri, roots: &'a [Vec<u8>], max_bytes: usize) -> Self {
        Self {
            url,
            accept: "*/*",
            user_agent: concat!("chandler/", env!("CARGO_PKG_VERSION")),
            authorization: None,
            form: None,
            body: None,
            headers: &[],
            roots,
            max_bytes,
            patience: LONGEST,
            longest_silence: LONGEST,
        }
    }

    pub fn check_scheme(&self) -> Result<(), FetchError> {
        if (self.authorization.is_some() || self.form.is_some()) && !is_secure(&self.url) {
            return Err(self.failed("credentials are sent only over HTTPS: use that, or remove secretRef"));
        }
        Ok(())
    }

    pub async fn send(&self) -> Result<Reply, FetchError> {
        self.check_scheme()?;
        Box::pin(self.follow()).await
    }

    fn failed(&self, cause: &str) -> FetchError {
        FetchError::unfetched(format!("{}: {cause}", shown(&self.url, true)))
    }

    async fn follow(&self) -> Result<Reply, FetchError> {
        let (mut url, mut is_from_origin) = (self.url.clone(), true);
        let mut patience = Patience::new(self.patience, self.longest_silence);
        for _ in 0..=MAX_REDIRECTS {
            let response = self.exchange(&url, is_from_origin, &mut patience).await.map_err(|Failure { cause, detail }| {
                let shown = shown(&url, is_from_origin);
                match cause {
                    Cause::TooLarge => FetchError::invalid(format!("{shown}: {detail}: choose a smaller source")),
                    Cause::Tls => FetchError::unfetched(format!("{shown}: its certificate is not accepted: check the host's name, or give its CA as ca.crt in secretRef")),
                    _ => FetchError::unfetched(format!("{shown}: {detail}: check the address and the server")),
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

    async fn exchange(
        &self,
        url: &Uri,
        is_from_origin: bool,
        patience: &mut Patience,
    ) -> Result<Response<Option<(Vec<u8>, DownloadPermit)>>, Failure> {
        let mut request = Request::get(url).header(header::ACCEPT, self.accept);
        request = request.header(header::USER_AGENT, self.user_agent);
        if let Some(authorization) = self.authorization.as_ref().filter(|_| is_from_origin) {
            request = request.header(header::AUTHORIZATION, authorization);
        }
        request = self.headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let form = self.form.as_ref().map(|it| ("application/x-www-form-urlencoded", it.as_bytes()));
        let body = form.or(self.body).filter(|_| is_from_origin);
        if let Some((type_, _)) = body {
            request = request.method("POST").header(header::CONTENT_TYPE, type_);
        }
        let body = body.map(|(_, bytes)| bytes.to_vec()).unwrap_or_default();
        let request = request.body(body).map_err(kube::Error::HttpError).map_err(classify)?;
        let mut permit = DownloadPermit::take(url.authority().map_or("", |it| it.as_str())).await;
        let answer = patience.wait(connection::send_once(request, self.roots)).await??;
        let (head, mut body) = answer.into_parts();
        if !head.status.is_success() {
            return Ok(Response::from_parts(head, None));
        }
        let most = body.size_hint().exact().map_or(self.max_bytes, |it| self.max_bytes.min(it as usize));
        let mut bytes = Vec::new();
        while let Some(frame) = patience.wait(body.frame()).await? {
            let frame = frame.map_err(|_| Failure::new(Cause::Unreachable, "the answer was cut off"))?;
            let data = frame.into_data().unwrap_or_default();
            if bytes.len() + data.len() > most {
                let detail = format!("the answer is larger than {} MiB", self.max_bytes >> 20);
                return Err(Failure::new(Cause::TooLarge, detail));
            }
            permit.append(&mut bytes, &data, most).await;
        }
        Ok(Response::from_parts(head, Some((bytes, permit))))
    }
}

impl Reply {
    /// How the origin itself wants to be given credentials.
    pub fn challenge(&self) -> Option<&str> {
        let is_asked = self.is_from_origin && self.response.status() == StatusCode::UNAUTHORIZED;
        self.response.headers().get(header::WWW_AUTHENTICATE).filter(|_| is_asked)?.to_str().ok()
    }

    pub fn status(&self) -> StatusCode {
        self.response.status()
    }

    pub fn header(&self, name: header::HeaderName) -> Option<&str> {
        self.response.headers().get(name)?.to_str().ok()
    }

    /// For an answer that is small, or the only one.
    pub fn body(self) -> Result<Vec<u8>, FetchError> {
        Ok(self.body_with_permit()?.0)
    }

    pub fn body_with_permit(self) -> Result<(Vec<u8>, DownloadPermit), FetchError> {
        let (head, body) = self.response.into_parts();
        if let Some(body) = body {
            return Ok(body);
        }
        let remedy = match head.status.as_u16() {
            401 | 403 if self.is_from_origin => "give credentials that it accepts in secretRef",
            401 | 403 => "credentials are not sent to another host than the source's",
            404 => "correct the address, the name or the version",
            429 => "it is retried; credentials in secretRef may raise the limit",
            _ => "it is retried; check the server",
        };
        let seconds = head.headers.get(header::RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse::<u64>().ok());
        let message =
            format!("{}: {}: {remedy}", shown(&self.url, self.is_from_origin), status_line(head.status.as_u16()));
        Err(FetchError {
            retry_after: seconds.map(|it| Duration::from_secs(it.min(LONGEST_RETRY_AFTER))),
            is_absent: head.status.as_u16() == 404,
            ..FetchError::unfetched(message)
        })
    }
}

#[cfg(test)]
mod tests {
    use testbed::{Page, Site};

    use super::*;

    #[tokio::test]
    async fn a_server_that_never_answers_is_given_up() {
        let site = Site::http().await;
        let get = Get::new(url(&site.put("/a", Page::Stall)).unwrap(), &[], 1);
        let error = Get { patience: Duration::from_secs(1), ..get }.send().await.err().unwrap();
        assert!(error.problem.message.contains("did not finish in 1 s"), "{}", error.problem.message);
    }

    #[test]
    fn only_an_http_url_without_a_password_is_taken_and_an_error_quotes_none() {
        for (text, is_taken) in [
            ("https://a.test/hunter", true),
            ("http://a.test:8080", true),
            ("https://user:hunter@a.test/", false),
            ("ftp://a.test/hunter", false),
            ("a.test/hunter", false),
            ("/hunter", false),
            ("", false),
        ] {
            assert_eq!(url(text).is_ok(), is_taken, "{text}");
            assert!(url(text).err().is_none_or(|error| !error.problem.to_string().contains("hunter")), "{text}");
        }
    }

    #[test]
    fn a_redirect_keeps_the_origin_only_with_the_same_scheme_host_and_port() {
        let base = url("https://a.test/x/y?q=1").unwrap();
        for (location, expected, is_same) in [
            ("z", "https://a.test/x/z", true),
            ("../my chart.tgz", "https://a.test/my%20chart.tgz", true),
            ("https://A.test:443/z", "https://a.test:443/z", true),
            ("https://a.test:8443/z", "https://a.test:8443/z", false),
            ("http://a.test:443/z", "http://a.test:443/z", false),
            ("//cdn.a.test/z", "https://cdn.a.test/z", false),
        ] {
            let next = resolve(&base, location).unwrap();
            assert_eq!(next, expected);
            assert_eq!(has_same_origin(&next, &base), is_same, "{location}");
        }
    }

    #[test]
    fn credentials_need_https() {
        for (address, has_header, has_form, is_sent) in [
            ("http://a.test", false, false, true),
            ("http://a.test", true, false, false),
            ("http://a.test", false, true, false),
            ("https://a.test", true, true, true),
        ] {
            let (authorization, form) = (has_header.then(|| HeaderValue::from_static("a")), has_form.then(String::new));
            let get = Get { authorization, form, ..Get::new(url(address).unwrap(), &[], 1) };
            assert_eq!(get.check_scheme().is_ok(), is_sent, "{address} {has_header} {has_form}");
        }
    }

    #[test]
    fn a_refusal_shows_no_query_and_no_path_of_another_host_and_bounds_the_wait() {
        for (status, is_from_origin, retry_after, expected, seconds) in [
            (401, true, "", "give credentials", None),
            (401, false, "", "not sent to another host", None),
            (404, true, "soon", "correct the address", None),
            (429, true, "30", "may raise the limit", Some(30)),
            (503, true, "86400", "check the server", Some(LONGEST_RETRY_AFTER)),
        ] {
            let response = Response::builder().status(status).header(header::RETRY_AFTER, retry_after);
            let response = response.header(header::WWW_AUTHENTICATE, "Basic").body(None).unwrap();
            let reply = Reply { response, url: url("https://a.test/path?token=hunter").unwrap(), is_from_origin };
            assert_eq!(reply.challenge().is_some(), status == 401 && is_from_origin);
            let error = reply.body().unwrap_err();
            let text = error.problem.to_string();
            assert!(text.contains(expected) && !text.contains("hunter"), "{text}");
            assert_eq!((text.contains("/path"), error.retry_after), (is_from_origin, seconds.map(Duration::from_secs)));
        }
    }
}
