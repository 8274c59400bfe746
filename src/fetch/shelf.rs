//! Where what was fetched or generated is kept.

use serde_json::Value;

use crate::{api::Name, object::Problem};

pub trait Shelf {
    async fn get(&self, name: &str) -> Result<Option<Vec<u8>>, Problem>;

    async fn put(&self, name: &str, bytes: &[u8]) -> Result<(), Problem>;

    /// The Secret that a `secretRef` names.
    async fn secret(&self, name: &Name) -> Result<Value, Problem>;
}
