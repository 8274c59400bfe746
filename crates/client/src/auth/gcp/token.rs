//! This process's Google identity, by Google's own crate.

use std::{error::Error, path::PathBuf, sync::Arc, time::Duration};

use chandler_core::object::Problem;
use google_cloud_auth::{
    credentials::{AccessTokenCredentials, Builder},
    errors::CredentialsError,
};
use jiff::SignedDuration;
use serde_json::Value;

use crate::{
    auth::{
        no_identity,
        refusal::{PATIENCE, Question, silence, unanswered},
        renewed::{Issued, Issuer, Pool, Renewed},
        variable,
    },
    connection::prefer_x25519,
};

const SCOPES: [&str; 2] =
    ["https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email"];
/// The crate renews a token minutes ahead and does not tell its expiry. So its cache is read often, which calls no one.
const READ_AGAIN: Duration = Duration::from_secs(2);
const TRUSTED_FOR: Duration = Duration::from_secs(12);
const NONE: &str = "there is no Google identity here: give the operator one by the chart's cloudIdentity.gcp.enabled, \
    and a command one by `gcloud auth application-default login`";

pub(super) fn shared() -> Arc<Renewed<Arc<str>>> {
    static POOL: Pool<Renewed<Arc<str>>> = Pool::new();
    POOL.get((), || Renewed::start(Tokens(None)))
}

pub(super) fn metadata_host() -> Option<String> {
    variable("GCE_METADATA_HOST")
}

struct Tokens(Option<AccessTokenCredentials>);

impl Issuer for Tokens {
    type Token = Arc<str>;
    const SERVICE: &'static str = "Google's token service";

    async fn issue(&mut self) -> Result<Issued<Arc<str>>, Problem> {
        // They are dropped after a failure, which the crate reports only once it has no valid token, and may never retry.
        let credentials = match self.0.take() {
            Some(credentials) => credentials,
            None => load()?,
        };
        let token = tokio::time::timeout(PATIENCE, credentials.access_token()).await;
        let token = token.map_err(|_| silence(Self::SERVICE))?.map_err(|error| explain(&error))?.token;
        self.0 = Some(credentials);
        Ok(Issued { token: token.into(), lasts: TRUSTED_FOR, renew_after: READ_AGAIN })
    }
}

/// Application Default Credentials, except that they run no program and guess at no metadata server.
fn load() -> Result<AccessTokenCredentials, Problem> {
    let unusable =
        || no_identity("the file of Google credentials cannot be used: check GOOGLE_APPLICATION_CREDENTIALS");
    let usual = || Some(PathBuf::from(variable("HOME")?).join(".config/gcloud/application_default_credentials.json"));
    match variable("GOOGLE_APPLICATION_CREDENTIALS").map(PathBuf::from).or_else(|| usual().filter(|it| it.exists())) {
        Some(path) => {
            let file = std::fs::read(path).ok().and_then(|it| serde_json::from_slice::<Value>(&it).ok());
            if names_program(&file.ok_or_else(unusable)?) {
                let remedy = "give its credential_source a file or a url";
                return Err(no_identity(format!("the file of Google credentials would run a program: {remedy}")));
            }
        }
        None if metadata_host().is_none() => return Err(no_identity(NONE)),
        None => {}
    }
    // The crate's client needs the process to have chosen its cryptography, and panics where it finds no roots.
    prefer_x25519();
    let built = std::panic::catch_unwind(|| Builder::default().with_scopes(SCOPES).build_access_token_credentials());
    let built = built.map_err(|_| no_identity("the system has no root certificates for Google: install them"))?;
    built.map_err(|_| unusable())
}

fn names_program(file: &Value) -> bool {
    file.as_object().is_some_and(|map| map.contains_key("executable") || map.values().any(names_program))
}

fn explain(error: &CredentialsError) -> Problem {
    let first: &(dyn Error + 'static) = error;
    let mut causes = std::iter::successors(Some(first), |it| (*it).source());
    let status = causes.find_map(|cause| match cause.downcast_ref::<google_cloud_gax::error::Error>() {
        Some(error) => error.http_status_code(),
        None => Some(cause.downcast_ref::<reqwest::Error>()?.status()?.as_u16()),
    });
    let question = Question {
        service: Tokens::SERVICE,
        action: "give a token".to_owned(),
        remedy: "check that the identity has not expired, that its pool trusts the token's issuer and audience, and \
                 this machine's clock"
            .to_owned(),
    };
    match status {
        Some(status) => question.explain(status, None, SignedDuration::ZERO),
        None if error.is_transient() => unanswered(question.service, "it gave no token"),
        None => {
            no_identity(format!("the Google identity gives no token: check its token file, and {}", question.remedy))
        }
    }
}
