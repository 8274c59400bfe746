//! This process's AWS identity and the roles that it assumes, by AWS's own crate.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use aws_config::{
    BehaviorVersion, Region, SdkConfig, ecs::EcsCredentialsProvider,
    environment::EnvironmentVariableCredentialsProvider, meta::credentials::CredentialsProviderChain,
    profile::ProfileFileCredentialsProvider, provider_config::ProviderConfig, retry::RetryConfig,
    sts::AssumeRoleProvider, timeout::TimeoutConfig, web_identity_token::WebIdentityTokenCredentialsProvider,
};
use aws_credential_types::{
    Credentials,
    provider::{ProvideCredentials, error::CredentialsError},
};
use aws_smithy_async::{rt::sleep::TokioSleep, time::SystemTimeSource};
use aws_smithy_runtime_api::client::{
    http::{HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn},
    orchestrator::{HttpRequest, HttpResponse},
    result::ConnectorError,
};
use aws_smithy_types::body::SdkBody;
use chandler_api::Reason;
use chandler_core::object::Problem;
use http_body_util::BodyExt;

use crate::auth::{
    call::Carrier,
    no_identity,
    refusal::Question,
    renewed::{Issued, Issuer, Pool, Renewed},
    variable,
};

/// Keys that state no expiry are read again after half of this, since their file may have changed.
const UNSTATED_LIFE: Duration = Duration::from_secs(600);
const NONE: &str = "there is no AWS identity here: give the operator one by EKS Pod Identity or the chart's \
    cloudIdentity.aws.roleARN, and a command one by `aws configure export-credentials --format env`";
const UNUSABLE: &str = "the AWS identity cannot be loaded: check its token file and its profile, which may use \
    neither credential_process nor SSO";

/// `role` has its external ID. STS is asked in this process's own region, or else in `region`.
pub(super) fn shared(region: &str, role: Option<(&str, Option<&str>)>) -> Arc<Renewed<Credentials>> {
    static POOL: Pool<Renewed<Credentials>> = Pool::new();
    let region = own_region().unwrap_or_else(|| region.to_owned());
    let own = POOL.get(&region, || Renewed::start(Own { region: region.clone() }));
    let Some((arn, external_id)) = role else { return own };
    POOL.get((&region, arn, external_id), || {
        let (region, arn, external_id) = (region.clone(), arn.to_owned(), external_id.map(str::to_owned));
        Renewed::start(Role { own, region, arn, external_id })
    })
}

pub(super) fn own_region() -> Option<String> {
    variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION"))
}

struct Own {
    region: String,
}

impl Issuer for Own {
    type Token = Credentials;
    const SERVICE: &'static str = "AWS's token service";

    /// The chain is AWS's usual one, less the node's own role, also where a profile asks for that.
    async fn issue(&mut self) -> Result<Issued<Credentials>, Problem> {
        let carrier = Carrier::new(Question {
            service: Self::SERVICE,
            action: "give credentials".to_owned(),
            remedy: "have the role's trust policy or the Pod Identity association allow this ServiceAccount".to_owned(),
        });
        let config = ProviderConfig::empty()
            .with_region(Some(Region::new(self.region.clone())))
            .with_behavior_version(Some(BehaviorVersion::latest()))
            .with_retry_config(RetryConfig::disabled())
            .with_sleep_impl(TokioSleep::new())
            .with_http_client(client(&carrier));
        let profile = ProfileFileCredentialsProvider::builder()
            .configure(&config)
            .with_custom_provider("Ec2InstanceMetadata", EnvironmentVariableCredentialsProvider::new());
        let chain = CredentialsProviderChain::first_try("Environment", EnvironmentVariableCredentialsProvider::new())
            .or_else("Profile", profile.build())
            .or_else("WebIdentityToken", WebIdentityTokenCredentialsProvider::builder().configure(&config).build())
            .or_else("PodIdentity", EcsCredentialsProvider::builder().configure(&config).build());
        issued(chain.provide_credentials().await, &carrier)
    }
}

struct Role {
    own: Arc<Renewed<Credentials>>,
    region: String,
    arn: String,
    external_id: Option<String>,
}

impl Issuer for Role {
    type Token = Credentials;
    const SERVICE: &'static str = Own::SERVICE;

    async fn issue(&mut self) -> Result<Issued<Credentials>, Problem> {
        let own = self.own.get().await?;
        let carrier = Carrier::new(Question {
            service: Self::SERVICE,
            action: format!("give the role {}", self.arn),
            remedy: "have its trust policy allow this identity sts:AssumeRole and sts:TagSession".to_owned(),
        });
        let mut config = SdkConfig::builder()
            .region(Region::new(self.region.clone()))
            .behavior_version(BehaviorVersion::latest())
            .retry_config(RetryConfig::disabled())
            .timeout_config(TimeoutConfig::disabled())
            .sleep_impl(TokioSleep::new())
            .time_source(SystemTimeSource::new())
            .http_client(client(&carrier));
        config.set_endpoint_url(super::configured_endpoint("STS"));
        let mut role = AssumeRoleProvider::builder(&self.arn).session_name("chandler").configure(&config.build());
        if let Some(id) = &self.external_id {
            role = role.external_id(id);
        }
        let provider = role.build_from_provider(own).await;
        issued(provider.provide_credentials().await, &carrier)
    }
}

fn issued(outcome: Result<Credentials, CredentialsError>, carrier: &Carrier) -> Result<Issued<Credentials>, Problem> {
    let credentials = outcome.map_err(|error| {
        let is_absent = matches!(error, CredentialsError::CredentialsNotLoaded(_));
        carrier.refusal().unwrap_or_else(|| no_identity(if is_absent { NONE } else { UNUSABLE }))
    })?;
    let lasts = credentials.expiry().map_or(Ok(UNSTATED_LIFE), |expiry| expiry.duration_since(SystemTime::now()));
    let lasts = lasts.map_err(|_| {
        Problem::new(Reason::Unauthorized, "the AWS credentials have expired as they arrive: set this machine's clock")
    })?;
    Ok(Issued::lasting(credentials, lasts))
}

fn client(carrier: &Carrier) -> SharedHttpClient {
    let carrier = carrier.clone();
    http_client_fn(move |_, _| SharedHttpConnector::new(carrier.clone()))
}

impl HttpConnector for Carrier {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let carrier = self.clone();
        let answer = async move {
            // The crate takes a body that is not read to its end for an upload that has stalled.
            let (head, body) = request.try_into_http1x().ok()?.into_parts();
            let request = http::Request::from_parts(head, body.collect().await.ok()?.to_bytes().to_vec());
            HttpResponse::try_from(carrier.carry(request).await?.map(SdkBody::from)).ok()
        };
        HttpConnectorFuture::new(async move { answer.await.ok_or_else(|| ConnectorError::user("refused".into())) })
    }
}
