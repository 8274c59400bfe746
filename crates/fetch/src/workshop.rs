//! Makes the bundle of a source for no member in particular.

use std::sync::Arc;

use chandler_core::{
    object::RenderMode,
    plan::{Bundle, Capabilities, Recipe},
};

use crate::{
    Setback, Shelf,
    chart::Chart,
    content::read_content,
    documents,
    helm::{Appetite, Template},
};

pub struct Workshop<S> {
    shelf: S,
}

impl<S: Shelf> Workshop<S> {
    pub fn new(shelf: S) -> Self {
        Self { shelf }
    }

    /// A chart is rendered as an install on an empty cluster.
    pub async fn make(&self, recipe: &Arc<Recipe>) -> Result<Arc<Bundle>, Setback> {
        let Some(release) = &recipe.release else {
            let own = recipe.clone();
            return read_content(&self.shelf, recipe, move |it| documents::bundle(&it.digest, &it.bytes, &own)).await;
        };
        let (chart, package) = &read_content(&self.shelf, recipe, |it| Ok((Chart::read(&it)?, it))).await?;
        let (appetite, capabilities) = (&Appetite::default(), &Capabilities::default());
        Template { chart, package, appetite, recipe, release, mode: RenderMode::ClientOnly, capabilities, view: None }
            .run()
            .await
    }
}
