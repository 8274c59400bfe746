//! Decodes the spec of one of Chandler's objects.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{api::PlatformSpec, object::Owner, plan::Spec};

#[derive(Clone)]
pub enum Parsed {
    Platform(Arc<PlatformSpec>),
    Source(Arc<Spec>),
}

/// A field, and what is wrong with it.
type Fault = (String, String);

/// Decodes the spec of `owner`; else names the field and the cause.
pub fn parse_spec(owner: &Owner, spec: &Value) -> Result<Parsed, Fault> {
    decode(owner, spec).map_err(|(field, cause)| (field, format!("{cause}: correct it")))
}

pub(super) fn decode(owner: &Owner, spec: &Value) -> Result<Parsed, Fault> {
    fn typed<T: DeserializeOwned>(spec: &Value) -> Result<T, Fault> {
        serde_path_to_error::deserialize(spec)
            .map_err(|error| (format!("spec.{}", error.path()), error.inner().to_string()))
    }
    Ok(match owner {
        Owner::Platform(_) => Parsed::Platform(Arc::new(typed(spec)?)),
        Owner::Class(_) => Parsed::Source(Spec::Class(typed(spec)?).into()),
        Owner::Namespace(_) => Parsed::Source(Spec::Namespace(typed(spec)?).into()),
        Owner::Service(_) => Parsed::Source(Spec::Service(typed(spec)?).into()),
        Owner::Refresh(_) => Parsed::Source(Spec::Refresh(typed(spec)?).into()),
    })
}
