//! A source's content, from the artifact store or else from its server.

use chandler_core::{object::Digest, plan::RenderInput};
use tokio::sync::Semaphore;

use crate::{
    Artifact, ArtifactStore, FetchError, SourceCredentials, artifact::download_with_permit, documents::run_blocking,
};

pub const SOURCE_PREFIX: &str = "source-";

/// The name under which the content of the location with this id is shelved.
pub fn content_name(location: Digest) -> String {
    format!("{SOURCE_PREFIX}{location}")
}

/// Gives the content to `read`, in turn. Until then, it counts against a bound that all sources share.
///
/// It is shelved before it is used, so a tag is never resolved twice.
pub async fn read_content<T: Send + 'static>(
    artifact_store: &impl ArtifactStore,
    render_input: &RenderInput,
    read: impl FnOnce(Artifact) -> Result<T, FetchError> + Send + 'static,
) -> Result<T, FetchError> {
    static STORE_READS: Semaphore = Semaphore::const_new(2);
    let (name, slot) = (content_name(render_input.location.id()), STORE_READS.acquire().await);
    if let Some(stored) = artifact_store.get(&name).await?
        && let Some(artifact) = run_blocking(move || Ok(Artifact::decode(&stored))).await?
    {
        return run_blocking(move || read(artifact)).await;
    }
    drop(slot);
    let credentials = match &render_input.secret {
        Some(secret) => SourceCredentials::read(&artifact_store.secret(secret).await?)?,
        None => SourceCredentials::default(),
    };
    let (artifact, _permit) = Box::pin(download_with_permit(&render_input.location, &credentials)).await?;
    tracing::info!(source = %render_input.source, digest = artifact.digest, "fetched");
    // Storing takes a copy of it, and several of a part.
    let _slot = STORE_READS.acquire().await;
    let (encoded, artifact) = run_blocking(move || Ok((artifact.encode(), artifact))).await?;
    artifact_store.put(&name, &encoded).await?;
    drop(encoded);
    run_blocking(move || read(artifact)).await
}
