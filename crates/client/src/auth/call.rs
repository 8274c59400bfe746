//! One request to a cloud, bounded in time and size. It follows no redirect.

use std::sync::Arc;

use bytes::Bytes;
use chandler_core::object::{Cause, Failure, Problem};
use http::{HeaderValue, Request, Response, header};
use http_body_util::{BodyExt, Limited};
use hyper_util::{client::legacy, rt::TokioExecutor};
use jiff::Timestamp;
use kube::client::Body;
use parking_lot::Mutex;
use serde_json::Value;

use super::{
    invalid,
    refusal::{PATIENCE, Question, silence, unanswered},
};
use crate::{BoundedJson, connection::send_once, failure};

const MAX_ANSWER_BYTES: usize = 16 << 20;

impl Question {
    /// Only a success is returned.
    pub async fn send(&self, request: Request<Vec<u8>>) -> Result<Response<Bytes>, Problem> {
        let answer = tokio::time::timeout(PATIENCE, Box::pin(exchange(request))).await;
        let answer = answer.map_err(|_| silence(self.service))?.map_err(|failure| match failure.cause {
            Cause::Tls => unanswered(self.service, "its certificate is not among the system's roots"),
            _ => unanswered(self.service, &failure.detail),
        })?;
        if answer.status().is_success() { Ok(answer) } else { Err(self.refused(&answer, Timestamp::now())) }
    }

    pub async fn json(&self, request: Request<Vec<u8>>) -> Result<Value, Problem> {
        let answer = self.send(request).await?;
        BoundedJson::parse(&String::from_utf8_lossy(answer.body())).map_err(|_| self.undecodable())
    }

    /// The answer to a request that has a bearer token and no body.
    pub async fn ask(&self, method: &str, url: &str, token: &str) -> Result<Value, Problem> {
        let bearer = bearer(token).ok_or_else(|| self.undecodable())?;
        let length = (method == "POST").then_some((header::CONTENT_LENGTH, HeaderValue::from_static("0")));
        let mut request = self.request(method, url, Vec::new())?;
        request.headers_mut().extend(length.into_iter().chain([(header::AUTHORIZATION, bearer)]));
        self.json(request).await
    }

    pub fn request(&self, method: &str, url: &str, body: Vec<u8>) -> Result<Request<Vec<u8>>, Problem> {
        let request = Request::builder().method(method).uri(url).body(body).ok();
        request.filter(|it| matches!(it.uri().scheme_str(), Some("https" | "http"))).ok_or_else(|| {
            invalid(format!("the address of {} is no URL: correct the variable that sets it", self.service))
        })
    }
}

pub(super) fn bearer(token: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(format!("Bearer {token}")).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// Plain HTTP is for an agent on the node, so it passes no proxy, which would see the credentials.
async fn exchange(request: Request<Vec<u8>>) -> Result<Response<Bytes>, Failure> {
    let answer = if request.uri().scheme_str() == Some("http") {
        let direct = legacy::Client::builder(TokioExecutor::new()).build_http::<Body>();
        direct.request(request.map(Body::from)).await.map_err(|error| failure::transport(&error))?
    } else {
        send_once(request, &[]).await?
    };
    let (head, body) = answer.into_parts();
    let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await.map_err(|error| failure::transport(&*error))?;
    Ok(Response::from_parts(head, body.to_bytes()))
}

/// Carries the requests of a cloud's own crate, and remembers a refusal, which that crate would only put into words.
#[derive(Clone, Debug)]
pub(super) struct Carrier(Arc<(Question, Mutex<Option<Problem>>)>);

impl Carrier {
    pub fn new(question: Question) -> Self {
        Self(Arc::new((question, Mutex::default())))
    }

    pub async fn carry(&self, request: Request<Vec<u8>>) -> Option<Response<Bytes>> {
        let (question, refusal) = &*self.0;
        // This stands if the crate gives up first.
        *refusal.lock() = Some(silence(question.service));
        let answer = question.send(request).await;
        *refusal.lock() = answer.as_ref().err().cloned();
        answer.ok()
    }

    pub fn refusal(&self) -> Option<Problem> {
        self.0.1.lock().take()
    }
}
