//! One simulated cluster's objects and watches.

use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;
use futures::channel::mpsc::{self, UnboundedReceiver, UnboundedSender};
use serde_json::{Map, Value, json};

use super::selector::Selector;

/// A status code, a reason and a message.
#[derive(Debug)]
pub struct Refusal(pub u16, pub &'static str, pub String);

impl Refusal {
    pub fn not_found(what: &str) -> Self {
        Self(404, "NotFound", format!("{what} not found"))
    }

    pub fn status(&self) -> Value {
        let Self(code, reason, message) = self;
        json!({ "apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": message })
    }
}

#[derive(Clone, Copy)]
pub struct Address<'a> {
    pub plural: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl Address<'_> {
    fn key(self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}

/// What a client wants to see of a collection.
pub struct View {
    pub selector: Selector,
    pub metadata_only: bool,
}

#[derive(Default)]
struct Collection {
    /// Each with its version, and as text, which takes a fraction of the memory.
    objects: BTreeMap<String, (u64, Box<str>)>,
    watchers: Vec<(View, UnboundedSender<Bytes>)>,
    last_deletion: u64,
}

pub struct Store {
    cluster: usize,
    version: u64,
    collections: HashMap<String, Collection>,
}

impl Store {
    pub fn new(cluster: usize) -> Self {
        let mut store = Self { cluster, version: 1, collections: HashMap::new() };
        for name in ["default", "kube-system"] {
            let namespace = json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } });
            store.commit(Address { plural: "namespaces", namespace: "", name }, None, namespace);
        }
        store
    }

    pub fn get(&self, at: Address) -> Result<Value, Refusal> {
        let found = self.collections.get(at.plural).and_then(|collection| collection.objects.get(&at.key()));
        found.map(|(_, text)| parse(text)).ok_or_else(|| Refusal::not_found(&format!("{} {:?}", at.plural, at.name)))
    }

    /// Always one page, as a server may answer.
    pub fn list(&mut self, plural: &str, view: &View) -> String {
        let objects = self.collection(plural).objects.values().map(|(_, text)| parse(text));
        let selected = objects.filter(|object| view.selector.matches(object));
        let items = selected.map(|object| show(&object, view.metadata_only)).collect::<Vec<_>>().join(",");
        let version = self.version;
        format!(r#"{{"apiVersion":"v1","kind":"List","metadata":{{"resourceVersion":"{version}"}},"items":[{items}]}}"#)
    }

    /// No history is kept: a watch first gets what has changed since its version, and has expired if it missed a deletion.
    pub fn watch(&mut self, plural: &str, view: View, since: u64) -> UnboundedReceiver<Bytes> {
        let ((sender, receiver), collection) = (mpsc::unbounded(), self.collection(plural));
        if since > 0 && since < collection.last_deletion {
            let expired = Refusal(410, "Expired", "too old resource version".into());
            let _ = sender.unbounded_send(event("ERROR", &expired.status(), false));
            return receiver;
        }
        let mut missed: Vec<_> = collection.objects.values().filter(|(version, _)| *version > since).collect();
        missed.sort();
        for object in missed.into_iter().map(|(_, text)| parse(text)).filter(|object| view.selector.matches(object)) {
            let _ = sender.unbounded_send(event("ADDED", &object, view.metadata_only));
        }
        collection.watchers.retain(|(_, sender)| !sender.is_closed());
        collection.watchers.push((view, sender));
        receiver
    }

    pub fn apply(&mut self, at: Address, manager: &str, mut object: Value) -> Result<Value, Refusal> {
        let old = self.get(at).ok();
        match &old {
            Some(old) => preconditions(&object["metadata"], old)?,
            None if !object["metadata"]["uid"].is_null() => return Err(conflict("uid")),
            None if at.namespace.is_empty() => {}
            None => {
                if !self.collection("namespaces").objects.contains_key(&format!("/{}", at.namespace)) {
                    return Err(Refusal::not_found(&format!("namespaces {:?}", at.namespace)));
                }
            }
        }
        let mut fields = fields(&object);
        if let Some(fields) = fields.as_object_mut() {
            fields.retain(|name, _| !matches!(name.as_str(), "f:apiVersion" | "f:kind"));
        }
        if let Some(metadata) = fields["f:metadata"].as_object_mut() {
            metadata
                .retain(|name, _| !matches!(name.as_str(), "f:name" | "f:namespace" | "f:uid" | "f:resourceVersion"));
        }
        let entry = json!({ "manager": manager, "operation": "Apply", "fieldsType": "FieldsV1", "fieldsV1": fields });
        object["metadata"]["managedFields"] = vec![entry].into();
        Ok(self.commit(at, old, object))
    }

    pub fn merge(&mut self, at: Address, patch: Value) -> Result<Value, Refusal> {
        let old = self.get(at)?;
        preconditions(&patch["metadata"], &old)?;
        let mut object = old.clone();
        json_patch::merge(&mut object, &patch);
        Ok(self.commit(at, Some(old), object))
    }

    pub fn delete(&mut self, at: Address, options: &Value) -> Result<Value, Refusal> {
        let mut old = self.get(at)?;
        preconditions(&options["preconditions"], &old).map_err(|_| conflict("precondition"))?;
        self.version += 1;
        old["metadata"]["resourceVersion"] = self.version.to_string().into();
        let (version, collection) = (self.version, self.collection(at.plural));
        collection.objects.remove(&at.key());
        collection.last_deletion = version;
        for (view, sender) in collection.watchers.iter().filter(|(view, _)| view.selector.matches(&old)) {
            let _ = sender.unbounded_send(event("DELETED", &old, view.metadata_only));
        }
        Ok(old)
    }

    fn commit(&mut self, at: Address, old: Option<Value>, mut object: Value) -> Value {
        let metadata = &mut object["metadata"];
        if !at.namespace.is_empty() {
            metadata["namespace"] = at.namespace.into();
        }
        if let Some(old) = &old {
            ["uid", "resourceVersion"].into_iter().for_each(|field| metadata[field] = old["metadata"][field].clone());
            if *old == object {
                return object;
            }
        } else {
            metadata["uid"] = format!("{:08x}-0000-4000-8000-{:012x}", self.cluster, self.version).into();
        }
        self.version += 1;
        object["metadata"]["resourceVersion"] = self.version.to_string().into();
        let (version, collection) = (self.version, self.collection(at.plural));
        collection.objects.insert(at.key(), (version, object.to_string().into()));
        for (view, sender) in &collection.watchers {
            let type_ =
                match (old.as_ref().is_some_and(|old| view.selector.matches(old)), view.selector.matches(&object)) {
                    (false, false) => continue,
                    (false, true) => "ADDED",
                    (true, true) => "MODIFIED",
                    (true, false) => "DELETED",
                };
            let _ = sender.unbounded_send(event(type_, &object, view.metadata_only));
        }
        object
    }

    fn collection(&mut self, plural: &str) -> &mut Collection {
        self.collections.entry(plural.into()).or_default()
    }
}

pub fn show(object: &Value, metadata_only: bool) -> String {
    if metadata_only {
        format!(r#"{{"apiVersion":"meta.k8s.io/v1","kind":"PartialObjectMetadata","metadata":{}}}"#, object["metadata"])
    } else {
        object.to_string()
    }
}

fn event(type_: &str, object: &Value, metadata_only: bool) -> Bytes {
    format!("{{\"type\":\"{type_}\",\"object\":{}}}\n", show(object, metadata_only)).into()
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).expect("objects are stored as JSON")
}

fn conflict(field: &str) -> Refusal {
    Refusal(409, "Conflict", format!("the object does not have that {field}"))
}

fn preconditions(given: &Value, object: &Value) -> Result<(), Refusal> {
    let differs = |field: &str| !given[field].is_null() && given[field] != object["metadata"][field];
    match (differs("resourceVersion"), differs("uid")) {
        (true, _) => Err(conflict("resourceVersion")),
        (_, true) => Err(Refusal(422, "Invalid", "metadata.uid: field is immutable".into())),
        _ => Ok(()),
    }
}

/// A `fieldsV1` tree, in which every list is atomic.
fn fields(value: &Value) -> Value {
    let children = value.as_object().into_iter().flatten();
    children.map(|(name, child)| (format!("f:{name}"), fields(child))).collect::<Map<_, _>>().into()
}
