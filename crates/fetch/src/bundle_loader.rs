//! Makes the bundle of a source for no member in particular.

use std::sync::Arc;

use chandler_core::{
    object::RenderMode,
    plan::{Bundle, Capabilities, RenderInput},
};

use crate::{
    ArtifactStore, FetchError,
    chart::Chart,
    content::read_content,
    documents,
    helm::{ResourceUsage, Template},
};

pub struct BundleLoader<S> {
    artifact_store: S,
}

impl<S: ArtifactStore> BundleLoader<S> {
    pub fn new(artifact_store: S) -> Self {
        Self { artifact_store }
    }

    /// A chart is rendered as an install on an empty cluster.
    pub async fn make(&self, render_input: &Arc<RenderInput>) -> Result<Arc<Bundle>, FetchError> {
        let Some(release) = &render_input.release else {
            let own = render_input.clone();
            return read_content(&self.artifact_store, render_input, move |it| {
                documents::bundle(&it.digest, &it.bytes, &own)
            })
            .await;
        };
        let (chart, artifact) =
            &read_content(&self.artifact_store, render_input, |it| Ok((Chart::read(&it)?, it))).await?;
        let (resource_usage, capabilities) = (&ResourceUsage::default(), &Capabilities::default());
        Template {
            chart,
            artifact,
            resource_usage,
            render_input,
            release,
            mode: RenderMode::ClientOnly,
            capabilities,
            view: None,
        }
        .run()
        .await
    }
}
