//! Decodes the spec of one of Chandler's objects.

use std::sync::Arc;

use chandler_api::PlatformSpec;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use crate::{object::Owner, plan::Spec};

/// How many different unreadable values a Platform may have, and still be served while it is frozen.
const MAX_FAULTS: usize = 16;

#[derive(Clone)]
pub enum Parsed {
    Platform(Arc<PlatformSpec>),
    Spec(Arc<Spec>),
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
        Owner::Class(_) => Parsed::Spec(Spec::Class(typed(spec)?).into()),
        Owner::Namespace(_) => Parsed::Spec(Spec::Namespace(typed(spec)?).into()),
        Owner::Service(_) => Parsed::Spec(Spec::Service(typed(spec)?).into()),
        Owner::Refresh(_) => Parsed::Spec(Spec::Refresh(typed(spec)?).into()),
    })
}

/// A Platform's spec without the values that cannot be read, such as a word from a later release. A frozen Platform grants
/// nothing new, so this is enough to go on renewing tokens and revoking access.
pub(super) fn readable_part(spec: &Value) -> Option<PlatformSpec> {
    let mut spec = spec.clone();
    for _ in 0..MAX_FAULTS {
        let error = match serde_path_to_error::deserialize(&spec) {
            Ok(readable) => return Some(readable),
            Err(error) => error,
        };
        let path: Vec<_> = error.path().iter().collect();
        let faulty = path.iter().try_fold(&spec, |value, segment| match segment {
            Segment::Seq { index } => value.get(index),
            Segment::Map { key } => value.get(key),
            _ => None,
        })?;
        let faulty = faulty.clone();
        remove_everywhere(&mut spec, &path, &faulty);
    }
    None
}

/// Every item of a list on the path counts, since a thousand clusters may have the same word.
fn remove_everywhere(value: &mut Value, path: &[&Segment], faulty: &Value) {
    match (value, path) {
        (Value::Array(items), [_]) => items.retain(|item| item != faulty),
        (Value::Array(items), [_, rest @ ..]) => items.iter_mut().for_each(|it| remove_everywhere(it, rest, faulty)),
        (Value::Object(fields), [Segment::Map { key }]) => fields.retain(|field, it| field != key || it != faulty),
        (Value::Object(fields), [Segment::Map { key }, rest @ ..]) => {
            fields.get_mut(key).into_iter().for_each(|it| remove_everywhere(it, rest, faulty));
        }
        _ => {}
    }
}
