//! Pulls a manifest and one layer from an OCI registry.
//!
//! `oci-client` reads manifests, tokens and errors of any size into memory, so it cannot face an untrusted registry.

use http::{HeaderValue, Uri};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::{
    Setback, SourceCredentials,
    credentials::header,
    http::{Get, url},
};

const MANIFESTS: &str =
    "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json";
pub const CHART: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
const MAX_MANIFEST_BYTES: usize = 1 << 20;

pub struct Registry<'a> {
    credentials: &'a SourceCredentials,
    host: String,
    repository: String,
    base: String,
    authorization: Option<HeaderValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Layer {
    pub media_type: String,
    pub digest: String,
}

impl<'a> Registry<'a> {
    /// Also returns the digest, or else the tag, that the reference names.
    pub fn open(reference: &str, credentials: &'a SourceCredentials) -> (Self, String) {
        let (scheme, rest) = reference
            .strip_prefix("http://")
            .map_or(("https", reference.trim_start_matches("oci://")), |it| ("http", it));
        let (host, rest) = rest.split_once('/').unwrap_or((rest, ""));
        let (tagged, digest) = rest.split_once('@').map_or((rest, None), |(tagged, digest)| (tagged, Some(digest)));
        let (repository, tag) = tagged.split_once(':').unwrap_or((tagged, "latest"));
        let server = if host == "docker.io" { "registry-1.docker.io" } else { host };
        let base = format!("{scheme}://{server}/v2/{repository}");
        let registry =
            Self { credentials, host: host.to_owned(), repository: repository.to_owned(), base, authorization: None };
        (registry, digest.unwrap_or(tag).to_owned())
    }

    pub async fn manifest(&mut self, reference: &str) -> Result<(Vec<u8>, Vec<Layer>), Setback> {
        #[derive(Deserialize)]
        struct ImageManifest {
            layers: Vec<Layer>,
        }
        let bytes = self.get(&format!("manifests/{reference}"), MANIFESTS, MAX_MANIFEST_BYTES).await?;
        let is_digest = |it: &str| {
            it.strip_prefix("sha256:")
                .is_some_and(|hex| hex.len() == 64 && hex.bytes().all(|it| it.is_ascii_hexdigit()))
        };
        let layers = serde_json::from_slice(&bytes).map(|it: ImageManifest| it.layers).unwrap_or_default();
        if layers.is_empty() || !layers.iter().all(|layer| is_digest(&layer.digest)) {
            return Err(Setback::invalid(
                "the registry's answer is no OCI manifest with layers: name an artifact or a chart",
            ));
        }
        Ok((bytes, layers))
    }

    pub async fn blob(&mut self, layer: &Layer, max_bytes: usize) -> Result<Vec<u8>, Setback> {
        self.get(&format!("blobs/{}", layer.digest), "*/*", max_bytes).await
    }

    async fn get(&mut self, path: &str, accept: &str, max_bytes: usize) -> Result<Vec<u8>, Setback> {
        let (url, roots) = (url(&format!("{}/{path}", self.base))?, &self.credentials.roots);
        let mut get = Get { url, accept, authorization: self.authorization.clone(), roots, max_bytes };
        let reply = get.send().await?;
        let Some(challenge) = reply.challenge() else { return reply.body() };
        let own = self.credentials.authorization(&self.host);
        // Over plain HTTP, anyone on the way could name the server that is to get them.
        Get { authorization: own.clone(), ..get.clone() }.check_scheme()?;
        self.authorization = match self.token_url(challenge)? {
            Some(_) if own.as_ref().is_some_and(|it| it.as_bytes().starts_with(b"Bearer ")) => own,
            Some(url) => {
                token(Get { url, accept: "application/json", authorization: own, roots, max_bytes: MAX_MANIFEST_BYTES })
                    .await?
            }
            None if own.is_none() => return reply.body(),
            None => own,
        };
        get.authorization.clone_from(&self.authorization);
        get.send().await?.body()
    }

    fn token_url(&self, challenge: &str) -> Result<Option<Uri>, Setback> {
        let challenges = http_auth::parse_challenges(challenge).unwrap_or_default();
        let Some(bearer) = challenges.iter().find(|it| it.scheme.eq_ignore_ascii_case("bearer")) else {
            return Ok(None);
        };
        let parameter = |name: &str| {
            bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, it)| it.to_unescaped())
        };
        let encoded = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let realm = parameter("realm").unwrap_or_default();
        let service = parameter("service").map(|it| format!("&service={}", encoded(&it))).unwrap_or_default();
        let (joint, scope) =
            (if realm.contains('?') { '&' } else { '?' }, encoded(&format!("repository:{}:pull", self.repository)));
        url(&format!("{realm}{joint}scope={scope}{service}")).map(Some)
    }
}

async fn token(get: Get<'_>) -> Result<Option<HeaderValue>, Setback> {
    #[derive(Default, Deserialize)]
    struct TokenAnswer {
        token: Option<String>,
        access_token: Option<String>,
    }
    let TokenAnswer { token, access_token } = serde_json::from_slice(&get.send().await?.body()?).unwrap_or_default();
    Ok(token.or(access_token).and_then(|token| header(&format!("Bearer {token}"))))
}
