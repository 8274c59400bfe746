//! A source's content, from the shelf or else from its server.

use chandler_core::{object::Digest, plan::Recipe};
use tokio::sync::Semaphore;

use crate::{Package, Setback, Shelf, SourceCredentials, documents::in_turn, package::download_in_room};

pub const SOURCE_PREFIX: &str = "source-";

/// The name under which the content of the location with this id is shelved.
pub fn content_name(location: Digest) -> String {
    format!("{SOURCE_PREFIX}{location}")
}

/// Gives the content to `read`, in turn. Until then, it counts against a bound that all sources share.
///
/// It is shelved before it is used, so a tag is never resolved twice.
pub async fn read_content<T: Send + 'static>(
    shelf: &impl Shelf,
    recipe: &Recipe,
    read: impl FnOnce(Package) -> Result<T, Setback> + Send + 'static,
) -> Result<T, Setback> {
    static FROM_SHELF: Semaphore = Semaphore::const_new(2);
    let (name, turn) = (content_name(recipe.location.id()), FROM_SHELF.acquire().await);
    if let Some(stored) = shelf.get(&name).await?
        && let Some(package) = in_turn(move || Ok(Package::decode(&stored))).await?
    {
        return in_turn(move || read(package)).await;
    }
    drop(turn);
    let credentials = match &recipe.secret {
        Some(secret) => SourceCredentials::read(&shelf.secret(secret).await?)?,
        None => SourceCredentials::default(),
    };
    let (package, _room) = Box::pin(download_in_room(&recipe.location, &credentials)).await?;
    tracing::info!(source = %recipe.source, digest = package.digest, "fetched");
    // Storing takes a copy of it, and several of a part.
    let _turn = FROM_SHELF.acquire().await;
    let (encoded, package) = in_turn(move || Ok((package.encode(), package))).await?;
    shelf.put(&name, &encoded).await?;
    drop(encoded);
    in_turn(move || read(package)).await
}
