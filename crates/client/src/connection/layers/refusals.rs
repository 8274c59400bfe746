//! Turns an answer that is no success into an error, and obeys the pause that a 429 asks for.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use chandler_core::object::{Cause, Failure, failure::status_line};
use http::{Response, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use kube::core::Status;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

use super::{Answer, Guard, RequestInfo, body::BoundedBody};

const DEFAULT_RETRY_AFTER_SECONDS: u64 = 1;
/// A Status may quote a field, and takes up to 25 times its size once parsed. Of a larger one, only the code counts.
const MAX_STATUS_BYTES: usize = 2 << 20;
/// Hiding a shorter secret would garble ordinary words, and give it away by doing so.
const SHORTEST_HIDDEN_SECRET: usize = 8;

#[derive(Clone)]
pub struct Refusals(Arc<State>);

struct State {
    /// Our token or password, in case the server quotes it back.
    secret: Option<SecretString>,
    longest_pause: Duration,
    /// For each resource, the last 429 and until when it stands. One kind can be refused while the server is well.
    throttled: Mutex<HashMap<String, (Instant, Box<Status>)>>,
}

impl Refusals {
    pub fn new(secret: Option<&SecretString>, longest_pause: Duration) -> Self {
        let secret = secret.filter(|secret| secret.expose_secret().len() >= SHORTEST_HIDDEN_SECRET).cloned();
        Self(Arc::new(State { secret, longest_pause, throttled: Mutex::default() }))
    }
}

impl Guard<BoundedBody> for Refusals {
    type Body = BoundedBody;

    async fn around(
        self,
        request: RequestInfo,
        answer: impl Future<Output = Answer<BoundedBody>> + Send,
    ) -> Answer<BoundedBody> {
        let path = request.uri.path();
        if let Some(status) = self.0.standing_429(path) {
            return Err(kube::Error::Api(status).into());
        }
        let response = answer.await?;
        match response.status().as_u16() {
            200..300 => Ok(response),
            400.. => Err(kube::Error::Api(self.0.read(path, response).await).into()),
            code => {
                let detail = format!("the server answered {}; give the API server's own URL", status_line(code));
                Err(Failure::new(Cause::Undecodable, detail).into())
            }
        }
    }
}

impl State {
    fn standing_429(&self, path: &str) -> Option<Box<Status>> {
        let mut throttled = self.throttled.lock();
        throttled.retain(|_, (until, _)| Instant::now() < *until);
        throttled.iter().find(|(held, _)| **held == resource(path)).map(|(_, (_, status))| status.clone())
    }

    /// The Status of an error answer. It is read here because kube would log the raw body.
    async fn read(&self, path: &str, response: Response<BoundedBody>) -> Box<Status> {
        let (head, body) = response.into_parts();
        let body = Limited::new(body, MAX_STATUS_BYTES).collect().await;
        let said = body.ok().and_then(|body| serde_json::from_slice::<Status>(&body.to_bytes()).ok());
        let mut status = said.filter(Status::is_failure).unwrap_or_else(|| Status::failure("", "")).boxed();
        status.code = head.status.as_u16();
        if status.message.is_empty() {
            status.message = status_line(status.code);
        }
        if let Some(secret) = &self.secret {
            status.message = status.message.replace(secret.expose_secret(), "<redacted>");
        }
        if head.status == StatusCode::TOO_MANY_REQUESTS {
            let asked = head.headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            let pause = Duration::from_secs(asked.unwrap_or(DEFAULT_RETRY_AFTER_SECONDS)).min(self.longest_pause);
            // What is kept must be small, whatever the server sent.
            let kept = Status::failure(&Failure::from(&*status).detail, "TooManyRequests").with_code(status.code);
            self.throttled.lock().insert(resource(path), (Instant::now() + pause, kept.boxed()));
        }
        status
    }
}

/// The API group and plural that a path is for; empty if it is for none.
fn resource(path: &str) -> String {
    let mut parts = path.split('/').skip_while(|part| !matches!(*part, "api" | "apis"));
    let group = if parts.next() == Some("apis") { parts.next() } else { None };
    let plural = match parts.skip(1).collect::<Vec<_>>()[..] {
        ["namespaces", _, plural, ..] | [plural, ..] => plural,
        [] => "",
    };
    format!("{}{plural}", group.map(|group| format!("{group}/")).unwrap_or_default())
}
