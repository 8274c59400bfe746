//! GKE and Artifact Registry.

mod token;

use std::sync::Arc;

use chandler_api::{GcpAuth, GkeEndpoint, Name, Reason};
use chandler_core::{json::items, object::Problem};
use http::HeaderValue;
use serde_json::Value;

use super::{
    Located,
    directory::{Directory, Listed, Listing},
    invalid, no_identity,
    refusal::Question,
    renewed::{Pool, Renewed},
    variable,
};

const DNS: &str = "/controlPlaneEndpointsConfig/dnsEndpointConfig/endpoint";
const PRIVATE: [&str; 2] =
    ["/controlPlaneEndpointsConfig/ipEndpointsConfig/privateEndpoint", "/privateClusterConfig/privateEndpoint"];
const PUBLIC: [&str; 2] =
    ["/controlPlaneEndpointsConfig/ipEndpointsConfig/publicEndpoint", "/privateClusterConfig/publicEndpoint"];
/// A whole cluster is tens of kilobytes.
const LISTED_FIELDS: &str = "clusters(name,location,endpoint,privateClusterConfig,controlPlaneEndpointsConfig)";

pub(super) struct Gke {
    wanted: Wanted,
    pub tokens: Arc<Renewed<Arc<str>>>,
}

enum Wanted {
    Named(GcpAuth),
    /// Anyone can have a project, and a cluster in it at an address that they choose. So only the Platform names projects.
    At {
        server: String,
        projects: Vec<Name>,
        directory: Arc<Directory>,
    },
}

impl Gke {
    pub fn listed(auth: &GcpAuth) -> Self {
        Self { wanted: Wanted::Named(auth.clone()), tokens: token::shared() }
    }

    /// No projects stand for this process's own.
    pub fn discovered(server: &str, projects: &[Name]) -> Result<Self, Problem> {
        static POOL: Pool<Directory> = Pool::new();
        if server.contains("connectgateway.googleapis.com") {
            let remedy = "give the cluster auth.gcp in the Platform, to reach its own address";
            return Err(invalid(format!("its server is Connect Gateway, which Chandler does not use: {remedy}")));
        }
        let directory = POOL.get(projects, Directory::default);
        let wanted = Wanted::At { server: server.to_owned(), projects: projects.to_vec(), directory };
        Ok(Self { wanted, tokens: token::shared() })
    }

    pub async fn locate(&self) -> Result<Located, Problem> {
        let token = self.tokens.get().await?;
        let (name, listed_host, endpoint) = match &self.wanted {
            Wanted::Named(auth) => (auth.cluster.clone(), None, auth.endpoint),
            Wanted::At { server, projects, directory } => {
                let Listed { id, host } =
                    directory.find(server, list_all(projects, &token)).await?.ok_or_else(|| {
                        invalid(
                            "its server is not the address of a GKE cluster in the projects that are searched: correct \
                         the server, or add the cluster's project to gcpProjects in spec.discovery",
                        )
                    })?;
                (id, Some(host), None)
            }
        };
        let question = Question {
            service: "GKE",
            action: format!("describe {name}"),
            remedy: "grant the identity container.clusters.get, as roles/container.clusterViewer does".to_owned(),
        };
        let cluster = question.ask("GET", &format!("{}/v1/{name}", api()), &token).await?;
        let text = |path: &str| text_at(&cluster, path);
        let host = listed_host.or_else(|| match endpoint {
            None => text("/endpoint"),
            Some(GkeEndpoint::Private) => PRIVATE.into_iter().find_map(text),
            Some(GkeEndpoint::Dns) => text(DNS),
        });
        let host = host.ok_or_else(|| {
            let remedy = "wait until it is running, or choose another with auth.gcp.endpoint";
            Problem::new(Reason::Unreachable, format!("GKE gives no such address for {name}: {remedy}"))
        })?;
        // The DNS name has a certificate of a public CA.
        let ca = text("/masterAuth/clusterCaCertificate").filter(|_| text(DNS).as_ref() != Some(&host));
        Ok(Located { server: format!("https://{host}"), ca })
    }
}

async fn list_all(projects: &[Name], token: &str) -> Result<Listing, Problem> {
    let mut listing = Listing::default();
    if projects.is_empty() {
        listing.add(list(&own_project().await?, token).await);
    }
    for project in projects {
        listing.add(list(project, token).await);
    }
    Ok(listing)
}

async fn list(project: &str, token: &str) -> Result<Vec<Listed>, Problem> {
    let question = Question {
        service: "GKE",
        action: format!("list the clusters of the project {project}"),
        remedy: "grant the identity container.clusters.list, as roles/container.clusterViewer does".to_owned(),
    };
    let url = format!("{}/v1/projects/{project}/locations/-/clusters?fields={LISTED_FIELDS}", api());
    let (answer, mut addresses) = (question.ask("GET", &url, token).await?, Vec::new());
    for cluster in items(&answer["clusters"]) {
        let [location, name] = ["/location", "/name"].map(|path| text_at(cluster, path).unwrap_or_default());
        let name = format!("projects/{project}/locations/{location}/clusters/{name}");
        addresses.extend(hosts(cluster).into_iter().map(|host| Listed { host, id: name.clone() }));
    }
    Ok(addresses)
}

async fn own_project() -> Result<String, Problem> {
    if let Some(project) = variable("GOOGLE_CLOUD_PROJECT") {
        return Ok(project);
    }
    let remedy = "give gcpProjects in spec.discovery";
    let host = token::metadata_host().ok_or_else(|| no_identity(format!("no Google project is known: {remedy}")))?;
    let question =
        Question { service: "Google's metadata server", action: "name its project".into(), remedy: remedy.into() };
    let url = format!("http://{host}/computeMetadata/v1/project/project-id");
    let mut request = question.request("GET", &url, Vec::new())?;
    request.headers_mut().insert("metadata-flavor", HeaderValue::from_static("Google"));
    Ok(String::from_utf8_lossy(question.send(request).await?.body()).trim().to_owned())
}

pub(super) async fn registry_login() -> Result<(String, String), Problem> {
    let tokens = token::shared();
    Ok(("oauth2accesstoken".to_owned(), tokens.get().await?.to_string()))
}

/// The variable is gcloud's.
fn api() -> String {
    let given = variable("CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER");
    given.as_deref().unwrap_or("https://container.googleapis.com").trim_end_matches('/').to_owned()
}

fn text_at(cluster: &Value, path: &str) -> Option<String> {
    cluster.pointer(path)?.as_str().filter(|it| !it.is_empty()).map(str::to_owned)
}

fn hosts(cluster: &Value) -> Vec<String> {
    ["/endpoint", DNS].into_iter().chain(PRIVATE).chain(PUBLIC).filter_map(|path| text_at(cluster, path)).collect()
}
