//! Single requests. Unlike kube's own methods, these bound what they parse and never log an answer.

use kube::Client;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::BoundedJson;
use crate::object::{Cause, Failure};

/// What the methods of [`kube::core::Request`] return.
pub type Prepared = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

pub async fn fetch(client: &Client, request: Prepared) -> Result<Value, Failure> {
    BoundedJson::parse(&client.request_text(request.map_err(kube::Error::BuildRequest)?).await?)
}

pub async fn get(client: &Client, path: &str) -> Result<Value, Failure> {
    fetch(client, http::Request::get(path).body(Vec::new()).map_err(kube::core::request::Error::BuildRequest)).await
}

/// `None` if it does not exist.
pub async fn get_optional(client: &Client, path: &str) -> Result<Option<Value>, Failure> {
    match get(client, path).await {
        Err(Failure { cause: Cause::NotFound, .. }) => Ok(None),
        other => other.map(Some),
    }
}

/// An answer as the type that was asked for.
pub fn decode<T: DeserializeOwned>(answer: Value) -> Result<T, Failure> {
    serde_json::from_value(answer).map_err(|error| kube::Error::SerdeError(error).into())
}
