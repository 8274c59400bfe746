//! AKS and Azure Container Registry.

mod token;

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::AzureAuth;
use chandler_core::{document, json::items, neighbours::exec::AKS_SERVER_ID, object::Problem};
use http::{HeaderValue, header};
use serde_json::Value;

use super::{
    Located,
    directory::{Directory, Listed, Listing},
    invalid,
    refusal::Question,
    renewed::{Pool, Renewed},
    variable,
};
use token::Identity;

const AKS_VERSION: &str = "api-version=2024-09-01";
const MAX_PAGES: usize = 100;

pub(super) struct Aks {
    wanted: Wanted,
    identity: Identity,
    pub tokens: Arc<Renewed<Arc<str>>>,
    /// For Resource Manager. A member never gets one of these.
    manager_tokens: Arc<Renewed<Arc<str>>>,
}

enum Wanted {
    Named(AzureAuth),
    At(String, Arc<Directory>),
}

impl Aks {
    pub fn listed(auth: &AzureAuth) -> Result<Self, Problem> {
        let identity = Identity::new(auth.client_id.clone(), auth.tenant_id.clone())?;
        Ok(Self::new(Wanted::Named(auth.clone()), identity))
    }

    pub fn discovered(server: &str) -> Result<Self, Problem> {
        static POOL: Pool<Directory> = Pool::new();
        Ok(Self::new(Wanted::At(server.to_owned(), POOL.get((), Directory::default)), Identity::new(None, None)?))
    }

    fn new(wanted: Wanted, identity: Identity) -> Self {
        let (tokens, manager_tokens) = (identity.tokens(AKS_SERVER_ID), identity.tokens(&manager()));
        Self { wanted, identity, tokens, manager_tokens }
    }

    pub async fn locate(&self) -> Result<Located, Problem> {
        let token = self.manager_tokens.get().await?;
        let (id, listed_host, is_public) = match &self.wanted {
            Wanted::Named(auth) => (auth.cluster.clone(), None, auth.public_fqdn),
            Wanted::At(server, directory) => {
                let Listed { id, host } = directory.find(server, self.list(&token)).await?.ok_or_else(|| {
                    invalid(
                        "its server is not the address of an AKS cluster that the identity can read in its tenant: \
                         correct the server, or grant the identity the role Reader on the cluster",
                    )
                })?;
                (id, Some(host), false)
            }
        };
        let question = Question {
            service: "Azure Resource Manager",
            action: format!("give the address of {id}"),
            remedy: "grant the identity Azure Kubernetes Service Cluster User Role on it".to_owned(),
        };
        let public = if is_public { "&server-fqdn=public" } else { "" };
        let url = format!("{}{id}/listClusterUserCredential?{AKS_VERSION}{public}", manager());
        let answer = question.ask("POST", &url, &token).await?;
        let file = BASE64_STANDARD.decode(answer["kubeconfigs"][0]["value"].as_str().unwrap_or_default());
        let file = document::parse_first(&String::from_utf8_lossy(&file.unwrap_or_default())).unwrap_or_default();
        let (cluster, user) = (&file["clusters"][0]["cluster"], &file["users"][0]["user"]);
        let server = cluster["server"].as_str().ok_or_else(|| question.undecodable())?.to_owned();
        if user["exec"].is_null() && user["auth-provider"].is_null() {
            return Err(invalid(format!("{id} has no Microsoft Entra integration: run `az aks update --enable-aad`")));
        }
        // A private cluster has two names, and the operator may be able to resolve only one.
        let server = listed_host.map_or(server, |host| format!("https://{host}"));
        Ok(Located { server, ca: cluster["certificate-authority-data"].as_str().map(str::to_owned) })
    }

    /// Anyone can delegate a subscription of another tenant to this identity, so those do not count.
    async fn list(&self, token: &str) -> Result<Listing, Problem> {
        let mut listing = Listing::default();
        let subscriptions = all("/subscriptions?api-version=2022-12-01", "subscriptions", token).await?;
        let is_own = |it: &&Value| it["tenantId"].as_str().is_some_and(|it| self.identity.is_in(it));
        let ids: Vec<_> = subscriptions.iter().filter(is_own).filter_map(|it| it["subscriptionId"].as_str()).collect();
        for id in ids {
            let path =
                format!("/subscriptions/{id}/providers/Microsoft.ContainerService/managedClusters?{AKS_VERSION}");
            let clusters = all(&path, "clusters", token).await;
            listing.add(clusters.map(|clusters| clusters.iter().flat_map(addresses_of).collect()));
        }
        Ok(listing)
    }
}

fn addresses_of(cluster: &Value) -> Vec<Listed> {
    let id = cluster["id"].as_str().filter(|id| id.starts_with("/subscriptions/"));
    let address =
        |key: &str| Some(Listed { host: cluster["properties"][key].as_str()?.to_owned(), id: id?.to_owned() });
    ["fqdn", "privateFQDN"].into_iter().filter_map(address).collect()
}

/// A link to the next page is followed only within Resource Manager.
async fn all(path: &str, what: &str, token: &str) -> Result<Vec<Value>, Problem> {
    let question = Question {
        service: "Azure Resource Manager",
        action: format!("list {what}"),
        remedy: "grant the identity the role Reader on the clusters".to_owned(),
    };
    let (manager, mut found) = (manager(), Vec::new());
    let mut url = format!("{manager}{path}");
    for _ in 0..MAX_PAGES {
        let page = question.ask("GET", &url, token).await?;
        found.extend(items(&page["value"]).cloned());
        let next = page["nextLink"].as_str().and_then(|link| link.parse::<http::Uri>().ok());
        match next.as_ref().and_then(http::Uri::path_and_query).filter(|it| it.path().starts_with('/')) {
            Some(path) => url = format!("{manager}{path}"),
            None => return Ok(found),
        }
    }
    Err(question.undecodable())
}

/// The registry trades an Entra token, which is for registries alone, for a password of its own.
pub(super) async fn registry_login(host: &str) -> Result<(String, String), Problem> {
    let identity = Identity::new(None, None)?;
    let tokens = identity.tokens("https://containerregistry.azure.net");
    let token = tokens.get().await?;
    let question = Question {
        service: "Azure Container Registry",
        action: "give a password".to_owned(),
        remedy: "grant the identity the role AcrPull on the registry".to_owned(),
    };
    let fields =
        [("grant_type", "access_token"), ("service", host), ("tenant", &identity.tenant), ("access_token", &token)];
    let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    let mut request = question.request("POST", &format!("https://{host}/oauth2/exchange"), form.into_bytes())?;
    request.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
    let answer = question.json(request).await?;
    let password = answer["refresh_token"].as_str().ok_or_else(|| question.undecodable())?;
    Ok(("00000000-0000-0000-0000-000000000000".to_owned(), password.to_owned()))
}

/// Resource Manager, in the cloud that the identity signs in to.
fn manager() -> String {
    let authority = variable("AZURE_AUTHORITY_HOST").unwrap_or_default();
    let usual = match authority.trim_end_matches('/').rsplit('.').next() {
        Some("cn") => "https://management.chinacloudapi.cn",
        Some("us") => "https://management.usgovcloudapi.net",
        _ => "https://management.azure.com",
    };
    variable("AZURE_RESOURCE_MANAGER_ENDPOINT").as_deref().unwrap_or(usual).trim_end_matches('/').to_owned()
}
