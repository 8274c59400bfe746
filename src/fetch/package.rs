//! A source's content as it was fetched, checked against its digests.

use std::io::{Read, Write};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use http::Uri;

use super::{
    Setback, SourceCredentials,
    documents::in_turn,
    http::{Get, has_same_origin, is_secure, resolve, url},
    oci::{CHART, Registry},
    repository::{self, ChartVersion, MAX_INDEX_BYTES},
};
use crate::plan::{Location, Remote};

const MAX_BYTES: usize = 16 << 20;

pub struct Package {
    pub digest: String,
    pub(super) bytes: Vec<u8>,
}

fn sha256(bytes: &[u8]) -> String {
    let sum = ring::digest::digest(&ring::digest::SHA256, bytes);
    sum.as_ref().iter().fold("sha256:".to_owned(), |text, byte| format!("{text}{byte:02x}"))
}

pub async fn download(location: &Location, credentials: &SourceCredentials) -> Result<Package, Setback> {
    // A chart in a registry is known by two digests.
    let (package, alias) = match &location.remote {
        Remote::File(address) => {
            let address = url(address)?;
            (Package::new(get(&address, &address, credentials, MAX_BYTES).await?), None)
        }
        Remote::Artifact(reference) => {
            let (digest, layer) = pull(reference, credentials, false).await?;
            (Package { digest, ..layer }, None)
        }
        Remote::Chart { repository, chart, version } if repository.starts_with("oci://") => {
            // A tag cannot have a plus.
            let reference = format!("{}/{chart}:{}", repository.trim_end_matches('/'), version.replace('+', "_"));
            let (digest, archive) = pull(&reference, credentials, true).await?;
            (archive, Some(digest))
        }
        Remote::Chart { repository, chart, version } => {
            let (index, versions) = list(repository, chart, credentials).await?;
            (from_index(&index, repository::choose(versions, version)?, location, credentials).await?, None)
        }
    };
    match &location.digest {
        Some(wanted) if *wanted != package.digest && alias.as_ref() != Some(wanted) => {
            let remedy = "if you trust the change, set digest to that";
            Err(Setback::invalid(format!("its content has the digest {}, and not {wanted}: {remedy}", package.digest)))
        }
        _ => Ok(package),
    }
}

/// The newest version in a repository that is no pre-release.
pub async fn latest_version(
    repository: &str,
    chart: &str,
    credentials: &SourceCredentials,
) -> Result<Option<String>, Setback> {
    let (_, versions) = list(repository, chart, credentials).await?;
    Ok(versions.into_iter().map(|it| it.version).find(|version| !version.contains('-')))
}

async fn get(
    address: &Uri,
    origin: &Uri,
    credentials: &SourceCredentials,
    max_bytes: usize,
) -> Result<Vec<u8>, Setback> {
    let host = origin.authority().filter(|_| has_same_origin(address, origin));
    let authorization = host.and_then(|host| credentials.authorization(host.as_str()));
    Get { url: address.clone(), accept: "*/*", authorization, roots: &credentials.roots, max_bytes }
        .send()
        .await?
        .body()
}

async fn list(
    repository: &str,
    chart: &str,
    credentials: &SourceCredentials,
) -> Result<(Uri, Vec<ChartVersion>), Setback> {
    let index = url(&format!("{}/index.yaml", repository.trim_end_matches('/')))?;
    let (bytes, chart) = (get(&index, &index, credentials, MAX_INDEX_BYTES).await?, chart.to_owned());
    Ok((index, in_turn(move || repository::versions(&bytes, &chart)).await?))
}

async fn from_index(
    index: &Uri,
    entry: ChartVersion,
    location: &Location,
    credentials: &SourceCredentials,
) -> Result<Package, Setback> {
    let address =
        entry.urls.first().ok_or_else(|| Setback::invalid("the index has no URL for this version: choose another"))?;
    if address.starts_with("oci://") {
        // The registry is another host than the one that the credentials are for.
        return Ok(pull(address, &credentials.anonymous(), true).await?.1);
    }
    let address = resolve(index, address)?;
    // A source whose own address is plain HTTP always has a digest, except while `import` finds it out.
    if is_secure(index) && !is_secure(&address) && location.digest.is_none() {
        return Err(Setback::invalid("the index offers the chart over plain HTTP, which needs a digest: add one"));
    }
    let package = Package::new(get(&address, index, credentials, MAX_BYTES).await?);
    let listed = entry.digest.filter(|it| !it.is_empty() && location.digest.is_none());
    package.verified(listed.map(|it| format!("sha256:{}", it.trim_start_matches("sha256:"))).as_deref(), "index")
}

/// The digest of the manifest, and the layer.
async fn pull(reference: &str, credentials: &SourceCredentials, is_chart: bool) -> Result<(String, Package), Setback> {
    let (mut registry, wanted) = Registry::open(reference, credentials);
    let (manifest, layers) = registry.manifest(&wanted).await?;
    let manifest =
        Package::new(manifest).verified(Some(&*wanted).filter(|it| it.starts_with("sha256:")), "reference")?;
    let layer = match (layers.iter().find(|layer| layer.media_type == CHART), is_chart) {
        (Some(chart), true) => chart,
        (None, false) => &layers[0],
        (Some(_), false) => {
            return Err(Setback::invalid("this is a Helm chart: name it under helm, and not under oci"));
        }
        (None, true) => return Err(Setback::invalid("this is no Helm chart: name it under oci, and not under helm")),
    };
    Ok((
        manifest.digest,
        Package::new(registry.blob(layer, MAX_BYTES).await?).verified(Some(&layer.digest), "manifest")?,
    ))
}

impl Package {
    fn new(bytes: Vec<u8>) -> Self {
        Self { digest: sha256(&bytes), bytes }
    }

    fn verified(self, promised: Option<&str>, by: &str) -> Result<Self, Setback> {
        match promised {
            Some(digest) if digest != self.digest => {
                Err(Setback::invalid(format!("the server sent other content than its {by} names: check the server")))
            }
            _ => Ok(self),
        }
    }

    /// The digest, a line break and the content, in gzip. This is a stored format.
    pub fn encode(&self) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        let written =
            [self.digest.as_bytes(), b"\n", &self.bytes].into_iter().try_for_each(|part| encoder.write_all(part));
        written.and_then(|()| encoder.finish()).unwrap_or_default()
    }

    /// `None` if it is damaged.
    pub(super) fn decode(stored: &[u8]) -> Option<Self> {
        let mut all = Vec::new();
        GzDecoder::new(stored).take(2 * MAX_BYTES as u64).read_to_end(&mut all).ok()?;
        let digest: Vec<_> = all.drain(..=all.iter().position(|byte| *byte == b'\n')?).collect();
        Some(Self { digest: String::from_utf8(digest).ok()?.trim_end().to_owned(), bytes: all })
    }
}
