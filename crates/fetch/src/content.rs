//! A source's content, from the artifact store or else from its server.

use chandler_api::{Cloud, Name};
use chandler_core::{
    object::Digest,
    plan::{Remote, RenderInput},
};
use tokio::sync::Semaphore;

use crate::{
    Artifact, ArtifactStore, FetchError, SourceCredentials,
    artifact::{download_with_permit, sha256},
    documents::run_blocking,
    git,
    verify::Signed,
};

pub const SOURCE_PREFIX: &str = "source-";

/// The name under which the content of the location with this id is shelved.
pub fn content_name(location: Digest) -> String {
    format!("{SOURCE_PREFIX}{location}")
}

/// The same, and that of its signatures.
pub fn content_names(location: Digest) -> [String; 2] {
    [content_name(location), format!("{}-signatures", content_name(location))]
}

/// What a source's `secretRef` and `auth` give.
pub async fn credentials(
    store: &impl ArtifactStore,
    secret: Option<&Name>,
    cloud: Option<Cloud>,
) -> Result<SourceCredentials, FetchError> {
    let mut credentials = match secret {
        Some(secret) => SourceCredentials::read(&store.secret(secret).await?)?,
        None => SourceCredentials::default(),
    };
    credentials.cloud = cloud;
    Ok(credentials)
}

/// Gives the content to `read`, in turn. Until then, it counts against a bound that all sources share.
///
/// It is shelved before it is used, so a tag is never resolved twice. Content that must be signed is checked before it
/// is shelved, and each time that it is read.
pub async fn read_content<T: Send + 'static>(
    artifact_store: &impl ArtifactStore,
    render_input: &RenderInput,
    read: impl FnOnce(Artifact) -> Result<T, FetchError> + Send + 'static,
) -> Result<T, FetchError> {
    static STORE_READS: Semaphore = Semaphore::const_new(2);
    let signed = match &render_input.keys {
        Some(keys) => Some(Box::pin(Signed::check(artifact_store, render_input, keys)).await?),
        None => None,
    };
    let (name, slot) = (content_name(render_input.location.id()), STORE_READS.acquire().await);
    if let Some(stored) = artifact_store.get(&name).await?
        && let Some(artifact) = run_blocking(move || Ok(Artifact::decode(&stored))).await?
    {
        let artifact = checked(artifact, signed.as_ref(), artifact_store, render_input).await?;
        return run_blocking(move || read(artifact)).await;
    }
    drop(slot);
    let credentials = credentials(artifact_store, render_input.secret.as_ref(), render_input.auth).await?;
    let manifest = signed.as_ref().map(|it| it.manifest.as_str());
    let (artifact, _permit) = Box::pin(download_with_permit(&render_input.location, manifest, &credentials)).await?;
    let artifact = checked(artifact, signed.as_ref(), artifact_store, render_input).await?;
    tracing::info!(source = %render_input.source, digest = artifact.digest, "fetched");
    // Storing takes a copy of it, and several of a part.
    let _slot = STORE_READS.acquire().await;
    let (encoded, artifact) = run_blocking(move || Ok((artifact.encode(), artifact))).await?;
    artifact_store.put(&name, &encoded).await?;
    drop(encoded);
    run_blocking(move || read(artifact)).await
}

async fn checked(
    artifact: Artifact,
    signed: Option<&Signed>,
    artifact_store: &impl ArtifactStore,
    render_input: &RenderInput,
) -> Result<Artifact, FetchError> {
    let Some(signed) = signed else { return Ok(artifact) };
    let artifact = signed.covers(artifact, &render_input.location).await?;
    signed.store(artifact_store, render_input).await?;
    Ok(artifact)
}

/// Of the files alone, so two commits may have the same.
pub async fn content_digest(store: &impl ArtifactStore, render_input: &RenderInput) -> Result<String, FetchError> {
    read_content(store, render_input, |it| Ok(sha256(&it.bytes))).await
}

/// As [`content_digest`], for a folder of a Git repository in which something may be broken. Its manifests then count as
/// they are written.
pub async fn folder_digest(store: &impl ArtifactStore, render_input: &RenderInput) -> Result<String, FetchError> {
    match (content_digest(store, render_input).await, &render_input.location.remote) {
        (Err(error), Remote::Git { url, commit, path, .. }) if error.is_of_content() => {
            let credentials = credentials(store, render_input.secret.as_ref(), render_input.auth).await?;
            let (manifests, _permit) = Box::pin(git::download_manifests((url, commit, path), &credentials)).await?;
            Ok(format!("manifests:{}", sha256(&manifests.bytes)))
        }
        (digest, _) => digest,
    }
}
