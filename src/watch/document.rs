//! Any object as JSON, read so that no one object can fail a whole list.

use std::{borrow::Cow, fmt};

use kube::{
    Client, Resource,
    core::{ApiResource, DynamicResourceScope, ObjectMeta},
};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value};

use crate::connect::Failure;

/// The JSON reader fails at 128 levels, and an API server stores thousands. What lies deeper than this is
/// read as null, which is still too deep to pass for a valid manifest.
const MAX_DEPTH: usize = 100;

/// With `METADATA`, only the object's metadata is asked for.
#[derive(Clone)]
pub struct Document<const METADATA: bool = false> {
    pub value: Value,
    /// Only what the watcher needs.
    meta: ObjectMeta,
}

impl Document {
    /// Sends one request. Unlike the client's own method, this never logs an answer that it cannot decode.
    pub async fn fetch(
        client: &Client,
        request: Result<http::Request<Vec<u8>>, kube::core::request::Error>,
    ) -> Result<Value, Failure> {
        let text = client.request_text(request.map_err(kube::Error::BuildRequest)?).await?;
        Ok(serde_json::from_str::<Self>(&text).map_err(kube::Error::SerdeError)?.value)
    }

    pub async fn get(client: &Client, path: &str) -> Result<Value, Failure> {
        let request = http::Request::get(path).body(Vec::new()).map_err(kube::core::request::Error::BuildRequest);
        Self::fetch(client, request).await
    }

    /// `None` if it does not exist.
    pub async fn get_optional(client: &Client, path: &str) -> Result<Option<Value>, Failure> {
        match Self::get(client, path).await {
            Err(Failure { cause: crate::connect::Cause::NotFound, .. }) => Ok(None),
            other => other.map(Some),
        }
    }
}

/// An object may be a Secret, so its content is not shown.
impl<const METADATA: bool> fmt::Debug for Document<METADATA> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Document")
    }
}

impl<'de, const METADATA: bool> Deserialize<'de> for Document<METADATA> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Levels(MAX_DEPTH).deserialize(deserializer)?;
        let resource_version = value["metadata"]["resourceVersion"].as_str().map(str::to_owned);
        Ok(Self { value, meta: ObjectMeta { resource_version, ..ObjectMeta::default() } })
    }
}

impl<const METADATA: bool> Resource for Document<METADATA> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn metadata_api() -> bool {
        METADATA
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}

/// Reads a value down to this many levels.
#[derive(Clone, Copy)]
struct Levels(usize);

impl<'de> DeserializeSeed<'de> for Levels {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        match self.0.checked_sub(1) {
            Some(left) => deserializer.deserialize_any(Self(left)),
            None => IgnoredAny::deserialize(deserializer).map(|_| Value::Null),
        }
    }
}

macro_rules! scalars {
    ($($method:ident: $type:ty),*) => {
        $(fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        })*
    };
}

impl<'de> Visitor<'de> for Levels {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str, visit_string: String);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| access.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = access.next_key()? {
            map.insert(key, access.next_value_seed(self)?);
        }
        Ok(map.into())
    }
}
