//! Typed access to an object of any kind.
//!
//! Users' manifests and members' objects have no Rust type, and one odd field must not fail a whole list, so they stay
//! JSON. The names of the fields that all objects share are spelled here and nowhere else. A part of a known kind is
//! read into k8s-openapi's type, or a small struct, with [`ObjectExt::spec_as`] and its like.

use chandler_api::{Pairs, keys::MANAGER};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

/// Where a client-side `kubectl apply` keeps its file.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// As kube's `ResourceExt`, for JSON. What is missing, or of the wrong type, reads as empty.
pub trait ObjectExt {
    fn json(&self) -> &Value;
    fn json_mut(&mut self) -> &mut Value;

    fn api_version(&self) -> &str {
        text(&self.json()["apiVersion"])
    }

    fn kind(&self) -> &str {
        text(&self.json()["kind"])
    }

    fn metadata(&self) -> &Value {
        &self.json()["metadata"]
    }

    fn name(&self) -> &str {
        text(self.meta(Meta::Name))
    }

    fn namespace(&self) -> &str {
        text(self.meta(Meta::Namespace))
    }

    fn uid(&self) -> &str {
        text(self.meta(Meta::Uid))
    }

    fn meta(&self, field: Meta) -> &Value {
        &self.metadata()[<&str>::from(field)]
    }

    fn generation(&self) -> Option<i64> {
        self.meta(Meta::Generation).as_i64()
    }

    fn created(&self) -> Option<Timestamp> {
        text(self.meta(Meta::CreationTimestamp)).parse().ok()
    }

    fn labels(&self) -> Pairs {
        Pairs::deserialize(self.meta(Meta::Labels)).unwrap_or_default()
    }

    fn annotations(&self) -> impl Iterator<Item = (&str, &str)> {
        pairs(self.meta(Meta::Annotations))
    }

    fn finalizers(&self) -> impl Iterator<Item = &str> {
        items(self.meta(Meta::Finalizers)).map(text)
    }

    fn owners(&self) -> impl Iterator<Item = OwnerRef<'_>> {
        items(self.meta(Meta::OwnerReferences)).map(view)
    }

    fn managed_fields(&self) -> impl Iterator<Item = ManagedFields<'_>> {
        items(self.meta(Meta::ManagedFields)).map(|entry| ManagedFields {
            manager: text(&entry["manager"]),
            operation: text(&entry["operation"]),
            subresource: text(&entry["subresource"]),
            time: text(&entry["time"]),
            fields: &entry["fieldsV1"],
        })
    }

    fn spec(&self) -> &Value {
        &self.json()["spec"]
    }

    fn status(&self) -> &Value {
        &self.json()["status"]
    }

    fn spec_as<'a, T: Deserialize<'a> + Default>(&'a self) -> T {
        view(self.spec())
    }

    fn status_as<'a, T: Deserialize<'a> + Default>(&'a self) -> T {
        view(self.status())
    }

    fn conditions(&self) -> impl Iterator<Item = ConditionRef<'_>> {
        conditions(&self.status()["conditions"])
    }

    /// The keys and values of a ConfigMap, or in base64 of a Secret.
    fn data(&self) -> &Value {
        &self.json()["data"]
    }

    fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        pairs(self.data())
    }

    fn entry(&self, key: &str) -> Option<&str> {
        self.data()[key].as_str()
    }

    fn secret_type(&self) -> Option<&str> {
        self.json()["type"].as_str()
    }

    fn set_type_meta(&mut self, api_version: &str, kind: &str) {
        (self.json_mut()["apiVersion"], self.json_mut()["kind"]) = (api_version.into(), kind.into());
    }

    fn metadata_mut(&mut self) -> Option<&mut Map<String, Value>> {
        self.json_mut().get_mut("metadata")?.as_object_mut()
    }

    /// Makes the field, as null, if it is missing.
    fn meta_mut(&mut self, field: Meta) -> &mut Value {
        &mut self.json_mut()["metadata"][<&str>::from(field)]
    }

    fn set_meta(&mut self, field: Meta, value: impl Into<Value>) {
        *self.meta_mut(field) = value.into();
    }

    fn remove_meta(&mut self, field: Meta) {
        self.metadata_mut().and_then(|metadata| metadata.remove(<&str>::from(field)));
    }

    fn set_label(&mut self, key: &str, value: impl Into<Value>) {
        self.meta_mut(Meta::Labels)[key] = value.into();
    }

    fn set_annotation(&mut self, key: &str, value: impl Into<Value>) {
        self.meta_mut(Meta::Annotations)[key] = value.into();
    }

    fn spec_mut(&mut self) -> &mut Value {
        &mut self.json_mut()["spec"]
    }

    fn data_mut(&mut self) -> &mut Value {
        &mut self.json_mut()["data"]
    }

    fn set_secret_type(&mut self, type_: &str) {
        self.json_mut()["type"] = type_.into();
    }
}

impl ObjectExt for Value {
    fn json(&self) -> &Value {
        self
    }

    fn json_mut(&mut self) -> &mut Value {
        self
    }
}

/// A field of `metadata`.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[cfg_attr(test, derive(strum::EnumIter))]
#[strum(serialize_all = "camelCase")]
pub enum Meta {
    Annotations,
    CreationTimestamp,
    DeletionTimestamp,
    Finalizers,
    Generation,
    Labels,
    ManagedFields,
    Name,
    Namespace,
    OwnerReferences,
    ResourceVersion,
    SelfLink,
    Uid,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct OwnerRef<'a> {
    pub kind: &'a str,
    pub name: &'a str,
    pub uid: &'a str,
    pub controller: Option<bool>,
}

/// The fields that one manager has set.
#[derive(Clone, Copy)]
pub struct ManagedFields<'a> {
    pub manager: &'a str,
    pub operation: &'a str,
    pub subresource: &'a str,
    pub time: &'a str,
    pub fields: &'a Value,
}

impl ManagedFields<'_> {
    /// Whether these are the fields that the operator applied.
    pub fn is_ours(&self) -> bool {
        self.manager == MANAGER && self.operation == "Apply" && self.subresource.is_empty()
    }
}

/// Unlike k8s-openapi's `Condition`, it needs none of its fields, as with many kinds.
#[derive(Clone, Copy)]
pub struct ConditionRef<'a> {
    pub type_: &'a str,
    pub status: &'a str,
    pub reason: &'a str,
    pub message: &'a str,
    pub observed_generation: Option<i64>,
}

impl ConditionRef<'_> {
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }

    pub fn is_false(&self) -> bool {
        self.status == "False"
    }
}

/// Any part of an object as a type, which may borrow from it. It is the default if the part does not fit.
pub fn view<'a, T: Deserialize<'a> + Default>(part: &'a Value) -> T {
    T::deserialize(part).unwrap_or_default()
}

/// For the fields of a small struct that is read by [`view`], so that one of another type does not hide the others.
pub fn or_default<'a, D: Deserializer<'a>, T: Deserialize<'a> + Default>(field: D) -> Result<T, D::Error> {
    Ok(T::deserialize(field).unwrap_or_default())
}

/// As [`or_default`], for each item of a list.
pub fn each_or_default<'a, D: Deserializer<'a>, T: Deserialize<'a> + Default>(list: D) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(bound = "T: Deserialize<'de> + Default")]
    struct Item<T>(#[serde(deserialize_with = "or_default")] T);

    Ok(or_default::<_, Vec<Item<T>>>(list)?.into_iter().map(|it| it.0).collect())
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn conditions(list: &Value) -> impl Iterator<Item = ConditionRef<'_>> {
    items(list).map(|condition| ConditionRef {
        type_: text(&condition["type"]),
        status: text(&condition["status"]),
        reason: text(&condition["reason"]),
        message: text(&condition["message"]),
        observed_generation: condition["observedGeneration"].as_i64(),
    })
}

fn pairs(map: &Value) -> impl Iterator<Item = (&str, &str)> {
    map.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), text(value)))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use k8s_openapi::{
        api::core::v1::{Namespace, NamespaceCondition, NamespaceSpec, NamespaceStatus, Secret},
        apimachinery::pkg::apis::meta::v1::{FieldsV1, ManagedFieldsEntry, ObjectMeta, OwnerReference, Time},
    };
    use serde_json::json;
    use strum::IntoEnumIterator;

    use super::*;

    #[test]
    fn every_field_is_spelled_as_in_the_types_of_kubernetes() {
        let (word, time) = (|word: &str| Some(word.to_owned()), Some(Time(Timestamp::UNIX_EPOCH)));
        let owner = OwnerReference { kind: "Job".into(), name: "o".into(), uid: "1".into(), ..Default::default() };
        let metadata = ObjectMeta {
            annotations: Some([("a".into(), "b".into())].into()),
            creation_timestamp: time.clone(),
            deletion_timestamp: time.clone(),
            finalizers: Some(vec!["f".into()]),
            generation: Some(3),
            labels: Some([("l".into(), "m".into())].into()),
            managed_fields: Some(vec![ManagedFieldsEntry {
                manager: word("kubectl"),
                operation: word("Update"),
                subresource: word("status"),
                fields_v1: Some(FieldsV1(json!({ "f:data": {} }))),
                time,
                ..Default::default()
            }]),
            name: word("n"),
            namespace: word("ns"),
            owner_references: Some(vec![OwnerReference { controller: Some(true), ..owner }]),
            resource_version: word("7"),
            self_link: word("/"),
            uid: word("u"),
            ..Default::default()
        };
        let data = Some([("key".into(), k8s_openapi::ByteString(b"hi".into()))].into());
        let secret = json!(Secret { metadata, data, type_: word("Opaque"), ..Default::default() });
        assert!(Meta::iter().all(|field| !secret.meta(field).is_null()));
        assert_eq!((secret.api_version(), secret.kind(), secret.secret_type()), ("v1", "Secret", Some("Opaque")));
        assert_eq!(Vec::from_iter(secret.entries()), [("key", "aGk=")]);
        let OwnerRef { kind, name, uid, controller } = secret.owners().next().unwrap();
        assert_eq!((kind, name, uid, controller), ("Job", "o", "1", Some(true)));
        let ManagedFields { manager, operation, subresource, time, fields } = secret.managed_fields().next().unwrap();
        assert_eq!([manager, operation, subresource, time], ["kubectl", "Update", "status", "1970-01-01T00:00:00Z"]);
        assert_eq!(*fields, json!({ "f:data": {} }));

        let (type_, status) = ("Stuck".into(), "True".into());
        let condition =
            NamespaceCondition { type_, status, reason: word("R"), message: word("m"), ..Default::default() };
        let status = Some(NamespaceStatus { conditions: Some(vec![condition]), phase: None });
        let spec = NamespaceSpec { finalizers: Some(vec!["kubernetes".into()]) };
        let namespace = json!(Namespace { spec: Some(spec.clone()), status, ..Default::default() });
        let ConditionRef { type_, status, reason, message, .. } = namespace.conditions().next().unwrap();
        assert_eq!([type_, status, reason, message], ["Stuck", "True", "R", "m"]);
        assert_eq!(namespace.spec_as::<NamespaceSpec>(), spec);
    }
}
