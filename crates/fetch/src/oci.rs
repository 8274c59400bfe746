//! Pulls manifests, layers and lists of tags from an OCI registry.
//!
//! `oci-client` reads manifests, tokens and errors of any size into memory, so it cannot face an untrusted registry.

use std::time::Duration;

use http::{HeaderValue, header::LINK};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    FetchError, SourceCredentials,
    artifact::sha256,
    credentials::{DOCKER_HUB, header},
    download_permit::DownloadPermit,
    http::{Get, Reply, has_same_origin, url},
};

const MANIFESTS: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";
pub const CHART: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
/// Helm wrote this before 3.7. Other tools still do, for any archive.
pub const OLD_CHART: &str = "application/tar+gzip";
const MAX_MANIFEST_BYTES: usize = 1 << 20;
/// Of one page.
const MAX_TAG_BYTES: usize = 2 << 20;
const MAX_VERSIONS: usize = 100_000;
/// For all the requests of one question.
const LONGEST: Duration = Duration::from_secs(300);
const MAX_TAG_PAGES: usize = 200;

pub struct Registry<'a> {
    credentials: &'a SourceCredentials,
    host: String,
    repository: String,
    base: String,
    authorization: Option<HeaderValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Descriptor {
    pub media_type: String,
    pub artifact_type: String,
    pub digest: String,
    pub size: usize,
    pub annotations: Value,
}

/// An image index has manifests, and each of those has layers.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ImageManifest {
    pub layers: Vec<Descriptor>,
    pub manifests: Vec<Descriptor>,
}

impl ImageManifest {
    /// Empty unless each digest in it is one, since those go into addresses.
    fn read(bytes: &[u8]) -> Self {
        let is_digest = |it: &Descriptor| {
            let hex = it.digest.strip_prefix("sha256:");
            hex.is_some_and(|hex| hex.len() == 64 && hex.bytes().all(|it| it.is_ascii_hexdigit()))
        };
        let read = serde_json::from_slice(bytes).ok();
        read.filter(|it: &Self| it.layers.iter().chain(&it.manifests).all(is_digest)).unwrap_or_default()
    }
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
        let server = if DOCKER_HUB.contains(&host) { DOCKER_HUB[0] } else { host };
        let base = format!("{scheme}://{server}/v2/{repository}");
        let registry =
            Self { credentials, host: host.to_owned(), repository: repository.to_owned(), base, authorization: None };
        (registry, digest.unwrap_or(tag).to_owned())
    }

    /// With its digest.
    pub async fn manifest(&mut self, reference: &str) -> Result<(String, ImageManifest), FetchError> {
        let bytes = self.get(&format!("manifests/{reference}"), MANIFESTS, MAX_MANIFEST_BYTES).await?.body()?;
        let (digest, manifest) = (sha256(&bytes), ImageManifest::read(&bytes));
        if manifest.layers.is_empty() && manifest.manifests.is_empty() {
            return Err(FetchError::invalid(
                "the registry's answer is no OCI manifest with layers: name an artifact or a chart",
            ));
        }
        if reference.starts_with("sha256:") && reference != digest {
            return Err(FetchError::invalid(
                "the server sent other content than its reference names: check the server",
            ));
        }
        Ok((digest, manifest))
    }

    /// A manifest or an index that need not exist. A registry that lacks a part of the API says so in several ways.
    pub async fn listing(&mut self, path: &str) -> Result<Option<ImageManifest>, FetchError> {
        let reply = self.get(path, MANIFESTS, MAX_MANIFEST_BYTES).await?;
        if matches!(reply.status().as_u16(), 400 | 404 | 405 | 406) {
            return Ok(None);
        }
        Ok(Some(ImageManifest::read(&reply.body()?)))
    }

    /// As in Helm, only a tag that is a whole semantic version counts, and `_` in it stands for `+`.
    pub async fn versions(&mut self) -> Result<Vec<String>, FetchError> {
        #[derive(Deserialize)]
        struct TagList {
            tags: Option<Vec<String>>,
        }
        let (mut all, mut query) = (Vec::new(), String::new());
        for _ in 0..MAX_TAG_PAGES {
            let reply = self.get(&format!("tags/list{query}"), "application/json", MAX_TAG_BYTES).await?;
            // Only the link's query is taken, so it leads to no other host.
            let link = reply.header(LINK).and_then(|it| it.split(',').find(|link| link.contains("next")));
            let next = link.and_then(|it| Some(it.get(it.find('?')?..it.find('>')?)?.to_owned()));
            let page = reply.body()?;
            let TagList { tags } = serde_json::from_slice(&page)
                .map_err(|_| FetchError::unfetched("the registry's answer is no list of tags: check the server"))?;
            let versions = tags.into_iter().flatten().map(|tag| tag.replace('_', "+"));
            all.extend(versions.filter(|it| it.len() <= 128 && semver::Version::parse(it).is_ok()));
            match next {
                _ if all.len() > MAX_VERSIONS => break,
                None => return Ok(all),
                Some(next) => query = next,
            }
        }
        let limit = format!("{MAX_TAG_PAGES} pages of tags or {MAX_VERSIONS} versions");
        Err(FetchError::invalid(format!("the registry lists more than {limit}: give one exact version")))
    }

    pub async fn blob(&mut self, digest: &str, max_bytes: usize) -> Result<(Vec<u8>, DownloadPermit), FetchError> {
        self.get(&format!("blobs/{digest}"), "*/*", max_bytes).await?.body_with_permit()
    }

    async fn get(&mut self, path: &str, accept: &str, max_bytes: usize) -> Result<Reply, FetchError> {
        let plain = Get::new(url(&format!("{}/{path}", self.base))?, &self.credentials.roots, max_bytes);
        let mut get = Get { accept, authorization: self.authorization.clone(), ..plain };
        let reply = get.send().await?;
        let Some(challenge) = reply.challenge() else { return Ok(reply) };
        let own = self.credentials.registry_authorization(&self.host).await?;
        let request = self.token_request(challenge, own.clone())?;
        if self.credentials.cloud.is_some() && request.as_ref().is_some_and(|it| !has_same_origin(&it.url, &get.url)) {
            let cause = "the registry names a token service on another host, which gets no password of auth";
            return Err(FetchError::unfetched(format!("{cause}: use secretRef")));
        }
        // Over plain HTTP, anyone on the way could name the server that is to get them.
        let form = request.as_ref().and_then(|it| it.form.clone());
        Get { authorization: own.clone(), form, ..get.clone() }.check_scheme()?;
        self.authorization = match request {
            Some(_) if own.as_ref().is_some_and(|it| it.as_bytes().starts_with(b"Bearer ")) => own,
            Some(request) => token(request).await?,
            None if own.is_none() => return Ok(reply),
            None => own,
        };
        get.authorization.clone_from(&self.authorization);
        get.send().await
    }

    /// `None` if the challenge names no token service.
    fn token_request(
        &self,
        challenge: &str,
        authorization: Option<HeaderValue>,
    ) -> Result<Option<Get<'a>>, FetchError> {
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
        let wanted = format!("scope={}{service}", encoded(&format!("repository:{}:pull", self.repository)));
        let at = |url| Get { accept: "application/json", ..Get::new(url, &self.credentials.roots, MAX_MANIFEST_BYTES) };
        Ok(Some(match self.credentials.identity_token(&self.host) {
            Some(token) => {
                let grant = format!("grant_type=refresh_token&client_id=chandler&refresh_token={}", encoded(token));
                Get { form: Some(format!("{grant}&{wanted}")), ..at(url(&realm)?) }
            }
            None => {
                let joint = if realm.contains('?') { '&' } else { '?' };
                Get { authorization, ..at(url(&format!("{realm}{joint}{wanted}"))?) }
            }
        }))
    }
}

/// Each request has a limit of its own, but a server decides how many there are.
pub async fn in_time<T>(requests: impl Future<Output = Result<T, FetchError>>) -> Result<T, FetchError> {
    let late = || format!("the server's answers took more than {} s: check the server", LONGEST.as_secs());
    tokio::time::timeout(LONGEST, requests).await.map_err(|_| FetchError::unfetched(late()))?
}

async fn token(get: Get<'_>) -> Result<Option<HeaderValue>, FetchError> {
    #[derive(Default, Deserialize)]
    struct TokenAnswer {
        token: Option<String>,
        access_token: Option<String>,
    }
    let TokenAnswer { token, access_token } = serde_json::from_slice(&get.send().await?.body()?).unwrap_or_default();
    Ok(token.filter(|it| !it.is_empty()).or(access_token).and_then(|token| header(&format!("Bearer {token}"))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_gives_an_address_and_a_digest_or_else_a_tag() {
        for (reference, base, wanted) in [
            ("oci://example.com/team/app:1.0", "https://example.com/v2/team/app", "1.0"),
            ("oci://example.com:5000/app", "https://example.com:5000/v2/app", "latest"),
            ("oci://example.com/app@sha256:ab", "https://example.com/v2/app", "sha256:ab"),
            ("oci://example.com/app:1.0@sha256:ab", "https://example.com/v2/app", "sha256:ab"),
            ("http://example.com/app:1.0", "http://example.com/v2/app", "1.0"),
            (&format!("oci://{}/team/app", DOCKER_HUB[2]), &format!("https://{}/v2/team/app", DOCKER_HUB[0]), "latest"),
        ] {
            let credentials = SourceCredentials::default();
            let (registry, found) = Registry::open(reference, &credentials);
            assert_eq!((&*registry.base, &*found), (base, wanted), "{reference}");
        }
    }

    #[test]
    fn a_token_is_asked_for_only_to_pull_this_repository() {
        const SCOPE: &str = "scope=repository%3Aapp%3Apull";
        let credentials = SourceCredentials::default();
        let (registry, _) = Registry::open("oci://example.com/app", &credentials);
        for (challenge, expected) in [
            (r#"Bearer realm="https://example.com/t",scope="repository:other:push""#, Ok(Some(format!("/t?{SCOPE}")))),
            (
                r#"bearer Realm="https://example.com/t?a=1",service="a&b""#,
                Ok(Some(format!("/t?a=1&{SCOPE}&service=a%26b"))),
            ),
            (r#"Basic realm="x", Bearer realm="https://example.com/t""#, Ok(Some(format!("/t?{SCOPE}")))),
            (r#"Basic realm="https://example.com/t""#, Ok(None)),
            (r#"Bearer realm="ftp://example.com/t""#, Err(())),
            (r#"Bearer service="a""#, Err(())),
        ] {
            let request = registry.token_request(challenge, None).map_err(drop);
            let found = request.map(|get| Some(get?.url.path_and_query()?.to_string()));
            assert_eq!(found, expected, "{challenge}");
        }
    }
}
