//! Where what was fetched or generated is kept.

use chandler_api::Name;
use chandler_core::object::Problem;
use serde_json::Value;

#[expect(async_fn_in_trait, reason = "callers use concrete types, whose futures are `Send`")]
pub trait ArtifactStore {
    async fn get(&self, name: &str) -> Result<Option<Vec<u8>>, Problem>;

    async fn put(&self, name: &str, bytes: &[u8]) -> Result<(), Problem>;

    /// The Secret that a `secretRef` names.
    async fn secret(&self, name: &Name) -> Result<Value, Problem>;
}
