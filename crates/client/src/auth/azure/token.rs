//! This process's Azure identity, by Microsoft's own crate.

use std::{sync::Arc, time::Duration};

use azure_core::{
    credentials::{Secret, TokenCredential},
    error::ErrorKind,
    http::{AsyncRawResponse, ClientOptions, HttpClient, Request, RetryOptions, Transport, headers::Headers},
    time::OffsetDateTime,
};
use azure_identity::{
    ClientAssertionCredentialOptions, ClientSecretCredential, ClientSecretCredentialOptions,
    WorkloadIdentityCredential, WorkloadIdentityCredentialOptions,
};
use bytes::Bytes;
use chandler_core::object::Problem;

use crate::auth::{
    call::Carrier,
    no_identity,
    refusal::Question,
    renewed::{Issued, Issuer, Pool, Renewed},
    variable,
};

const NONE: &str = "there is no Azure identity here: give the operator one by the chart's \
    cloudIdentity.azure.clientID, and a command one by AZURE_CLIENT_ID, AZURE_TENANT_ID and \
    AZURE_FEDERATED_TOKEN_FILE or AZURE_CLIENT_SECRET";
const UNUSABLE: &str = "the Azure identity cannot be loaded: check AZURE_FEDERATED_TOKEN_FILE, the tenant, and that AZURE_AUTHORITY_HOST \
     is an https:// URL";

#[derive(Clone, Debug)]
pub(super) struct Identity {
    client: String,
    pub tenant: String,
}

impl Identity {
    /// What is not given is this process's own.
    pub fn new(client: Option<String>, tenant: Option<String>) -> Result<Self, Problem> {
        let client = client.or_else(|| variable("AZURE_CLIENT_ID"));
        let (client, tenant) = client.zip(tenant.or_else(|| variable("AZURE_TENANT_ID"))).ok_or(no_identity(NONE))?;
        Ok(Self { client, tenant })
    }

    pub fn is_in(&self, tenant: &str) -> bool {
        self.tenant.eq_ignore_ascii_case(tenant)
    }

    pub fn tokens(&self, resource: &str) -> Arc<Renewed<Arc<str>>> {
        static POOL: Pool<Renewed<Arc<str>>> = Pool::new();
        let start = || Renewed::start(Tokens { identity: self.clone(), scope: format!("{resource}/.default") });
        POOL.get((&self.client, &self.tenant, resource), start)
    }

    /// A new one reads the token file anew, and has nothing cached.
    fn credential(&self, carrier: &Carrier) -> Result<Arc<dyn TokenCredential>, Problem> {
        let transport = Some(Transport::new(Arc::new(carrier.clone())));
        let client_options = ClientOptions { transport, retry: RetryOptions::none(), ..ClientOptions::default() };
        let credential = match (variable("AZURE_FEDERATED_TOKEN_FILE"), variable("AZURE_CLIENT_SECRET")) {
            (Some(path), _) => WorkloadIdentityCredential::new(Some(WorkloadIdentityCredentialOptions {
                credential_options: ClientAssertionCredentialOptions { client_options },
                client_id: Some(self.client.clone()),
                tenant_id: Some(self.tenant.clone()),
                token_file_path: Some(path.into()),
            }))
            .map(|it| it as Arc<dyn TokenCredential>),
            (None, Some(secret)) => {
                let options = Some(ClientSecretCredentialOptions { client_options });
                ClientSecretCredential::new(&self.tenant, self.client.clone(), Secret::new(secret), options)
                    .map(|it| it as Arc<dyn TokenCredential>)
            }
            (None, None) => return Err(no_identity(NONE)),
        };
        credential.map_err(|_| no_identity(UNUSABLE))
    }
}

struct Tokens {
    identity: Identity,
    scope: String,
}

impl Issuer for Tokens {
    type Token = Arc<str>;
    const SERVICE: &'static str = "Microsoft Entra";

    async fn issue(&mut self) -> Result<Issued<Arc<str>>, Problem> {
        let question = Question {
            service: Self::SERVICE,
            action: format!("give a token of the client {}", self.identity.client),
            remedy: "check the client, its tenant, and its federated credential for this ServiceAccount".to_owned(),
        };
        let carrier = Carrier::new(question.clone());
        let credential = self.identity.credential(&carrier)?;
        let granted = credential.get_token(&[self.scope.as_str()], None).await;
        let granted = granted.map_err(|_| carrier.refusal().unwrap_or_else(|| question.undecodable()))?;
        // The crate has added the token's life to this machine's time.
        let lasts = Duration::try_from(granted.expires_on - OffsetDateTime::now_utc());
        Ok(Issued::lasting(granted.token.secret().into(), lasts.map_err(|_| question.undecodable())?))
    }
}

#[async_trait::async_trait]
impl HttpClient for Carrier {
    async fn execute_request(&self, request: &Request) -> azure_core::Result<AsyncRawResponse> {
        let refused = || azure_core::Error::with_message(ErrorKind::Other, "refused");
        let mut plain = http::Request::builder().method(request.method().as_ref()).uri(request.url().as_str());
        for (name, value) in request.headers().iter() {
            plain = plain.header(name.as_str(), value.as_str());
        }
        let plain = plain.body(Bytes::from(request.body()).to_vec()).map_err(|_| refused())?;
        let answer = self.carry(plain).await.ok_or_else(refused)?;
        Ok(AsyncRawResponse::from_bytes(answer.status().as_u16().into(), Headers::new(), answer.into_body()))
    }
}
