//! A visitor of the shared view without a browser: it keeps cookies, and takes each step of a sign-in when it is told.

use std::collections::BTreeMap;

use bytes::Bytes;
use futures::{StreamExt, stream::BoxStream};
use http::{Request, Response, Uri, header};
use http_body_util::BodyDataStream;
use parking_lot::Mutex;

use super::OidcProvider;
use crate::http::Http;

/// What is typed into the provider's form.
#[derive(Clone, Copy)]
pub struct Login<'a> {
    pub name: &'a str,
    /// With commas.
    pub groups: &'a str,
    /// How long the ID token lasts.
    pub seconds: i32,
}

impl<'a> Login<'a> {
    pub const fn new(name: &'a str, groups: &'a str) -> Self {
        Self { name, groups, seconds: 3600 }
    }
}

pub struct Guest {
    http: Http,
    issuer: String,
    view_url: String,
    /// Where requests for the view go, as an ingress would pass them on.
    backend: String,
    pub cookies: Mutex<BTreeMap<String, String>>,
}

impl Guest {
    pub fn of(provider: &OidcProvider) -> Self {
        Self::through(provider, &provider.view_url)
    }

    /// For a view that listens at another address than its own.
    pub fn through(provider: &OidcProvider, backend: &str) -> Self {
        let (issuer, view_url) = (provider.issuer.clone(), provider.view_url.clone());
        Self {
            http: Http::trusting(&provider.ca),
            issuer,
            view_url,
            backend: backend.to_owned(),
            cookies: Mutex::default(),
        }
    }

    /// A `url` that begins with `/` is the view's.
    fn request(&self, method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> Request<Bytes> {
        let path = url.strip_prefix(&self.view_url).filter(|it| it.starts_with('/')).unwrap_or(url);
        let url = if path.starts_with('/') { format!("{}{path}", self.backend) } else { url.to_owned() };
        let cookies: Vec<_> = self.cookies.lock().iter().map(|(name, value)| format!("{name}={value}")).collect();
        let request = Request::builder().method(method).uri(url).header(header::COOKIE, cookies.join("; "));
        let request = request.header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        request.body(body.to_owned().into()).expect("a valid request")
    }

    /// It follows no redirect.
    pub async fn send(&self, method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> Response<String> {
        let answer = self.http.send(self.request(method, url, headers, body)).await;
        let answer = answer.unwrap_or_else(|error| panic!("{method} {url}: {error:#}"));
        for line in answer.headers().get_all(header::SET_COOKIE) {
            let pair = line.to_str().ok().and_then(|it| it.split(';').next()?.split_once('='));
            self.cookies.lock().extend(pair.map(|(name, value)| (name.to_owned(), value.to_owned())));
        }
        answer.map(|body| String::from_utf8_lossy(&body).into_owned())
    }

    pub async fn get(&self, url: &str) -> Response<String> {
        self.send("GET", url, &[], "").await
    }

    /// Where a GET is redirected.
    pub async fn next(&self, url: &str) -> String {
        location(url, &self.get(url).await)
    }

    /// Goes through the provider from its address `url`, and returns where that sends the browser back to.
    pub async fn log_in(&self, url: &str, Login { name, groups, seconds }: Login<'_>) -> String {
        let mut url = url.to_owned();
        while url.starts_with(&format!("{}/", self.issuer)) {
            url = match url.contains("/interaction/") {
                true => {
                    let form = format!("login={name}&groups={groups}&seconds={seconds}");
                    location(&url, &self.send("POST", &url, &[], &form).await)
                }
                false => self.next(&url).await,
            };
        }
        url
    }

    /// Returns the view's answer to the way back.
    pub async fn sign_in(&self, login: Login<'_>) -> Response<String> {
        self.get(&self.log_in(&self.next("/").await, login).await).await
    }

    /// Ticks whenever the view says that a page has changed, and ends when its stream does.
    pub async fn changes(&self) -> BoxStream<'static, ()> {
        let answer = self.http.stream(self.request("GET", "/changes", &[], "")).await.expect("the view answers");
        assert_eq!(answer.status(), 200);
        BodyDataStream::new(answer.into_body()).take_while(|it| std::future::ready(it.is_ok())).map(drop).boxed()
    }
}

fn location(from: &str, answer: &Response<String>) -> String {
    let to = answer.headers().get(header::LOCATION).and_then(|it| it.to_str().ok());
    let to = to.unwrap_or_else(|| panic!("{from} leads nowhere: {} {}", answer.status(), answer.body()));
    let from: Uri = from.parse().expect("a valid URL");
    match from.scheme().zip(from.authority()).filter(|_| to.starts_with('/')) {
        Some((scheme, authority)) => format!("{scheme}://{authority}{to}"),
        None => to.to_owned(),
    }
}
