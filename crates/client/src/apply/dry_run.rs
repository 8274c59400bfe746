//! What a [`Writer`](super::Writer) keeps during a dry run, and the guard that keeps its requests from writing.

use std::collections::HashMap;

use chandler_core::{
    object::{Key, ManagedMetadata},
    redact::Redactor,
};
use http::{Method, Request};
use parking_lot::Mutex;
use serde_json::{Value, json};

/// One dry run on one cluster. The API server forgets each step, so this remembers them.
pub struct DryRun {
    /// As they are, or as the dry run has left them.
    objects: Mutex<HashMap<Key, Option<Value>>>,
    effects: Mutex<HashMap<Key, Vec<Effect>>>,
    redactor: Redactor,
}

/// What an operation would do to its object.
pub enum Effect {
    Created(Value),
    Updated {
        before: Value,
        after: Value,
    },
    /// It would be updated to this manifest once others' fields are out of the way, which no dry run can try.
    Overwritten(Value),
    /// It would be deleted, and created from this manifest.
    Replaced(Value),
    Deleted,
    Released,
    /// The object is an ExternalSecret, and would take over the Secret of its name.
    CopyAdopted,
    /// The object is an ExternalSecret, and the Secret of its name would be deleted and made anew.
    CopyReplaced,
}

impl DryRun {
    /// `objects` are those that the reconciler has seen. `redactor` cleans what the API server says.
    pub fn new(objects: impl IntoIterator<Item = (Key, Value)>, redactor: Redactor) -> Self {
        let objects = objects.into_iter().map(|(key, object)| (key, Some(object))).collect();
        Self { objects: Mutex::new(objects), effects: Mutex::default(), redactor }
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// The object as the dry run has left it.
    pub fn object(&self, key: &Key) -> Option<Value> {
        self.objects.lock().get(key)?.clone()
    }

    pub fn stamp(&self, key: &Key) -> Option<ManagedMetadata> {
        ManagedMetadata::read(key, self.objects.lock().get(key)?.as_ref()?)
    }

    /// What the last operation on this object would have done.
    pub fn take_effects(&self, key: &Key) -> Vec<Effect> {
        self.effects.lock().remove(key).unwrap_or_default()
    }

    pub(super) fn is_gone(&self, key: &Key) -> bool {
        self.objects.lock().get(key).is_some_and(Option::is_none)
    }

    pub(super) fn set(&self, key: &Key, object: Option<Value>) {
        self.objects.lock().insert(key.clone(), object);
    }

    pub(super) fn note(&self, key: &Key, effect: Effect) {
        self.effects.lock().entry(key.clone()).or_default().push(effect);
    }
}

/// The same request, in a form that the API server checks and does not carry out.
pub(super) fn disarm(request: Request<Vec<u8>>) -> Result<Request<Vec<u8>>, http::Error> {
    if request.method() == Method::GET {
        return Ok(request);
    }
    let (mut head, mut body) = request.into_parts();
    let separator = if head.uri.query().is_some() { '&' } else { '?' };
    head.uri = format!("{}{separator}dryRun=All", head.uri).parse()?;
    // An API server ignores the query of a delete that has a body.
    if head.method == Method::DELETE {
        let mut options: serde_json::Map<_, _> = serde_json::from_slice(&body).unwrap_or_default();
        options.insert("dryRun".to_owned(), json!(["All"]));
        body = Value::Object(options).to_string().into_bytes();
    }
    Ok(Request::from_parts(head, body))
}

#[cfg(test)]
mod tests {
    use kube::api::{DeleteParams, GetParams, Patch};

    use super::*;
    use crate::params;

    #[test]
    fn every_request_but_a_read_is_disarmed_and_a_delete_also_in_its_body() {
        let objects = kube::core::Request::new("/api/v1/namespaces");
        let requests = [
            (objects.get("shop", &GetParams::default()), false),
            (objects.create(&params::post(), Vec::new()), true),
            (objects.patch("shop", &params::apply(), &Patch::Apply(json!({}))), true),
            (objects.patch_metadata("shop", &params::patch(), &Patch::Merge(json!({}))), true),
            (Ok(Request::put("/api/v1/namespaces/shop").body(Vec::new()).unwrap()), true),
            (objects.delete("shop", &DeleteParams::foreground()), true),
        ];
        for (request, writes) in requests {
            let request = disarm(request.unwrap()).unwrap();
            let is_dry = request.uri().query().unwrap_or_default().split('&').any(|pair| pair == "dryRun=All");
            assert_eq!(is_dry, writes, "{}", request.uri());
            if request.method() == Method::DELETE {
                let options: Value = serde_json::from_slice(request.body()).unwrap();
                assert_eq!(options, json!({ "dryRun": ["All"], "propagationPolicy": "Foreground" }));
            }
        }
    }
}
