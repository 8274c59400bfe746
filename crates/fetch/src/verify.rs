//! Whether a source's content is signed. The signatures are stored beside the content, so checking it again needs no
//! registry.

use chandler_api::Name;
use chandler_core::{
    clip::one_line,
    object::ChartLabel,
    plan::{Location, Remote, RenderInput},
};
use serde::{Deserialize, Serialize};

use crate::{
    Artifact, ArtifactStore, FetchError,
    archive::{self, UnpackingBudget},
    artifact::{MAX_MANIFESTS, registry_reference, sha256},
    content::{content_names, credentials},
    cosign::{Keys, Signature},
    documents::run_blocking,
    oci::{Descriptor, ImageManifest, Registry, in_time},
};

const BUNDLE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
const SIMPLE_SIGNING: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const SIGNATURE_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
/// Of each format.
const MAX_SIGNATURES: usize = 32;
/// A larger bundle holds an attestation, such as a bill of materials.
const MAX_SIGNATURE_BYTES: usize = 64 << 10;

/// A manifest that one of the keys has signed. This is a stored format.
#[derive(Serialize, Deserialize)]
pub struct Signed {
    pub manifest: String,
    /// Its own, or those of the manifests that it lists.
    layers: Vec<String>,
    signatures: Vec<Signature>,
    #[serde(skip)]
    is_new: bool,
}

impl Signed {
    /// The registry is asked only if no stored signature will do.
    pub async fn check(
        store: &impl ArtifactStore,
        render_input: &RenderInput,
        keys: &Name,
    ) -> Result<Self, FetchError> {
        let secret = store.secret(keys).await.map_err(|problem| problem.within("verify"))?;
        let (name, keys) = (keys, Keys::read(&secret)?);
        let is_accepted = |it: &Self| it.signatures.iter().any(|signature| keys.accept(signature, &it.manifest));
        let [content, signatures] = content_names(render_input.location.id());
        let stored = store.get(&signatures).await?.and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        // Stored content stays what it is, although its tag may have moved.
        let manifest = match &stored {
            Some(stored) if is_accepted(stored) => None,
            Some(stored) => Some(stored.manifest.clone()),
            None if matches!(render_input.location.remote, Remote::Oci(_)) => {
                let content = store.get(&content).await?;
                run_blocking(move || Ok(content.and_then(|it| Some(Artifact::decode(&it)?.digest)))).await?
            }
            None => None,
        };
        let signed = match stored {
            Some(stored) if manifest.is_none() => return Ok(stored),
            Some(stored) => in_time(Self::fetch(store, render_input, manifest)).await.unwrap_or(stored),
            None => in_time(Self::fetch(store, render_input, manifest)).await?,
        };
        let cause = match signed.signatures.is_empty() {
            _ if is_accepted(&signed) => return Ok(signed),
            true => "has no signature: sign it with `cosign sign --key`".to_owned(),
            false => format!("is signed by no key of Secret {name}: sign it with one, or add the signer's public key"),
        };
        Err(FetchError::invalid(format!("verify: {} {cause}", signed.manifest)))
    }

    /// Fails unless this is the content that was signed.
    pub async fn covers(&self, artifact: Artifact, location: &Location) -> Result<Artifact, FetchError> {
        let label = matches!(location.remote, Remote::Chart { .. }).then(|| location.label());
        let read = move || {
            label.map_or(Ok(()), |label| is_chart(&artifact, &label))?;
            Ok((sha256(&artifact.bytes), artifact))
        };
        let (digest, artifact) = run_blocking(read).await?;
        self.layers.contains(&digest).then_some(artifact).ok_or_else(|| {
            let Self { manifest, .. } = self;
            let cause = format!("verify: the stored content is not that of {manifest}, which is signed");
            FetchError::invalid(format!("{cause}: to fetch that, give it as the source's digest"))
        })
    }

    pub async fn store(&self, store: &impl ArtifactStore, render_input: &RenderInput) -> Result<(), FetchError> {
        if self.is_new {
            let [_, name] = content_names(render_input.location.id());
            store.put(&name, &serde_json::to_vec(self).unwrap_or_default()).await?;
        }
        Ok(())
    }

    /// Without the digest of a `manifest`, for the one that the source names.
    async fn fetch(
        store: &impl ArtifactStore,
        render_input: &RenderInput,
        manifest: Option<String>,
    ) -> Result<Self, FetchError> {
        let reference = registry_reference(&render_input.location.remote).ok_or_else(|| {
            FetchError::invalid("verify is for oci and for a chart in an oci:// repository: remove it")
        })?;
        let credentials = credentials(store, render_input.secret.as_ref(), render_input.auth).await?;
        let (mut registry, named) = Registry::open(&reference, &credentials);
        let (manifest, listing) = registry.manifest(&manifest.unwrap_or(named)).await?;
        let mut layers: Vec<_> = listing.layers.into_iter().map(|it| it.digest).collect();
        for listed in listing.manifests.iter().take(MAX_MANIFESTS) {
            layers.extend(registry.manifest(&listed.digest).await?.1.layers.into_iter().map(|it| it.digest));
        }
        let mut signatures = bundles(&mut registry, &manifest).await?;
        signatures.extend(simple_signatures(&mut registry, &manifest).await?);
        Ok(Self { manifest, layers, signatures, is_new: true })
    }
}

/// A signature says nothing of a tag, so whoever may push could give any signed chart the newest version's.
fn is_chart(artifact: &Artifact, wanted: &ChartLabel) -> Result<(), FetchError> {
    let is_own = |path: &str| path.split_once('/').is_some_and(|(_, name)| name == "Chart.yaml");
    let files = archive::files(&artifact.bytes, &mut UnpackingBudget::default(), is_own)?;
    let own = files.into_iter().next().and_then(|(_, text)| serde_saphyr::from_slice::<ChartLabel>(&text).ok());
    let own = own.unwrap_or_default();
    if own.name == wanted.name && own.compare_versions(wanted).is_eq() {
        return Ok(());
    }
    let own = one_line(&own.to_string(), 200);
    Err(FetchError::invalid(format!(
        "verify: the tag of {wanted} holds the chart {own:?}: push the right one under it"
    )))
}

fn is_small(layer: &Descriptor, media_type: &str) -> bool {
    layer.media_type == media_type && layer.size <= MAX_SIGNATURE_BYTES
}

async fn bundles(registry: &mut Registry<'_>, manifest: &str) -> Result<Vec<Signature>, FetchError> {
    let mut referrers = match registry.listing(&format!("referrers/{manifest}")).await? {
        Some(index) => index,
        None => registry.listing(&format!("manifests/{}", manifest.replace(':', "-"))).await?.unwrap_or_default(),
    }
    .manifests;
    // The newest come last. Cosign 3.0 lists a bundle under another type, so that rules none out.
    referrers.sort_by_key(|it| it.artifact_type == BUNDLE);
    let mut signatures = Vec::new();
    for referrer in referrers.iter().rev().take(MAX_SIGNATURES) {
        let ImageManifest { layers, .. } =
            registry.listing(&format!("manifests/{}", referrer.digest)).await?.unwrap_or_default();
        if let Some(layer) = layers.first().filter(|it| is_small(it, BUNDLE)) {
            signatures.extend(Signature::of_bundle(&registry.blob(&layer.digest, MAX_SIGNATURE_BYTES).await?.0));
        }
    }
    Ok(signatures)
}

async fn simple_signatures(registry: &mut Registry<'_>, manifest: &str) -> Result<Vec<Signature>, FetchError> {
    let listing = registry.listing(&format!("manifests/{}.sig", manifest.replace(':', "-"))).await?.unwrap_or_default();
    let mut signatures = Vec::new();
    for layer in listing.layers.iter().rev().filter(|it| is_small(it, SIMPLE_SIGNING)).take(MAX_SIGNATURES) {
        if let Some(signature) = layer.annotations[SIGNATURE_ANNOTATION].as_str() {
            let (payload, _) = registry.blob(&layer.digest, MAX_SIGNATURE_BYTES).await?;
            signatures.push(Signature::of_payload(&payload, signature));
        }
    }
    Ok(signatures)
}
