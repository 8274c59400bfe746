//! The shared view's calls to the operator's API, each with one person's ID token.

use std::{sync::Arc, time::Duration};

use anyhow::{anyhow, ensure};
use chandler_client::connection::send_pinned;
use chandler_core::{
    clip::one_line,
    object::{Cause, Failure},
};
use chandler_inspect::live::ProvisionerClient;
use http::{Method, Request, Response, StatusCode, Uri, header};

use super::Session;
use crate::{
    action::{ActionRequest, Outcome},
    api_authority, call, panels,
    widgets::url,
};

/// Longer than a call may wait for its turn and then take.
const PATIENCE: Duration = Duration::from_secs(120);
const MAX_ANSWER_BYTES: usize = 8 << 20;

pub struct OperatorClient {
    base: String,
    provisioner: Arc<ProvisionerClient>,
}

impl OperatorClient {
    pub fn new(url: &str, provisioner: Arc<ProvisionerClient>) -> anyhow::Result<Self> {
        let is_valid = url.parse::<Uri>().is_ok_and(|it| it.scheme_str() == Some("https"));
        ensure!(is_valid, "--api-url must be the https:// address of `chandler ui-api`");
        Ok(Self { base: url.trim_end_matches('/').to_owned(), provisioner })
    }

    async fn call(&self, session: &Session, method: Method, path: &str) -> Result<Response<Vec<u8>>, Failure> {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.base));
        let request = request.header(header::AUTHORIZATION, format!("Bearer {}", session.id_token)).body(Vec::new());
        let request = request.map_err(|_| Failure::new(Cause::Invalid, "the address is too long"))?;
        let roots = api_authority::published(&self.provisioner).await?;
        let answer = call::whole(send_pinned(request, roots, api_authority::SERVER_NAME), PATIENCE, MAX_ANSWER_BYTES);
        answer.await.map_err(|failure| match failure.cause {
            Cause::Tls => Failure::new(Cause::Tls, "its certificate is not under the CA that ui-api has published"),
            _ => failure,
        })
    }

    /// The panel at this address of the view.
    pub async fn panel(&self, session: &Session, uri: &Uri) -> String {
        let path = uri.path_and_query().map_or("", |it| it.as_str());
        let error = match self.call(session, Method::GET, path).await {
            Ok(answer) if answer.status().is_success() => return String::from_utf8_lossy(answer.body()).into_owned(),
            Ok(answer) => refusal(&answer),
            Err(failure) => anyhow!("the operator does not answer: {failure}"),
        };
        panels::shown(Err(error), false).into_string()
    }

    pub async fn act(&self, session: &Session, request: &ActionRequest) -> Outcome {
        let ActionRequest { action, on, to, shown, .. } = request;
        let (to, shown) = (to.as_deref().unwrap_or_default(), shown.as_deref().unwrap_or_default());
        let path = url("/act", &[("action", &action.to_string()), ("on", on), ("to", to), ("shown", shown)]);
        match self.call(session, Method::POST, &path).await {
            Ok(answer) if answer.status().is_client_error() || answer.status() == StatusCode::SERVICE_UNAVAILABLE => {
                Outcome::from(&refusal(&answer))
            }
            Ok(answer) => serde_json::from_slice(answer.body())
                .unwrap_or_else(|_| Outcome::Unknown(format!("the operator answered {}", answer.status()))),
            // Nothing was sent.
            Err(failure) if failure.cause == Cause::Tls => {
                Outcome::from(&anyhow!("the operator does not answer: {failure}"))
            }
            Err(failure) => Outcome::Unknown(format!("the operator does not answer: {failure}")),
        }
    }
}

fn refusal(answer: &Response<Vec<u8>>) -> anyhow::Error {
    let cause = if answer.status() == StatusCode::FORBIDDEN { Cause::Forbidden } else { Cause::Server };
    Failure::new(cause, one_line(&String::from_utf8_lossy(answer.body()), 400)).into()
}
