//! One object as it should be, once all claims on it are merged.

use std::{collections::BTreeSet, sync::Arc};

use chandler_api::{Name, Pairs, Side, keys};
use serde_json::{Value, json};

use super::{Object, Token, Version};
use crate::{
    json::{Meta, ObjectExt},
    object::{Category, Digest, Key, Owner, Record, label},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Desired {
    pub record: Record,
    pub content: Content,
    /// The frozen owners that have the object as it is now, and so forbid a change of its content.
    pub pinned_by: BTreeSet<Owner>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Namespace { labels: Pairs, annotations: Pairs },
    Object(Arc<Object>),
    Token(Arc<Token>),
}

impl Desired {
    pub fn class(&self) -> Category {
        self.record.class
    }

    pub fn object(&self) -> Option<&Object> {
        match &self.content {
            Content::Object(object) => Some(object),
            Content::Namespace { .. } | Content::Token(_) => None,
        }
    }

    pub fn version(&self) -> &Version {
        const V1: &Version = &Version::V1;
        self.object().map_or(V1, |object| &object.version)
    }

    /// Changes when the content does. For a token, that includes its account's UID.
    pub fn digest(&self, account_uid: &str) -> Digest {
        match &self.content {
            Content::Namespace { labels, annotations } => Digest::of([json!([labels, annotations]).to_string()]),
            Content::Object(object) => object.digest,
            Content::Token(token) => {
                Digest::of([json!([account_uid, token.settings.ttl.as_secs(), token.settings.audiences]).to_string()])
            }
        }
    }

    /// The object without Chandler's labels and annotations. A token's Secret has an empty token.
    pub fn manifest(&self, key: &Key, version: &str) -> Value {
        let mut manifest = match &self.content {
            Content::Namespace { labels, annotations } => {
                json!({ "metadata": { "labels": labels, "annotations": annotations } })
            }
            Content::Object(object) => object.content(),
            Content::Token(_) => json!({
                "metadata": { "annotations": { keys::ISSUED_AT: "", keys::EXPIRES_AT: "" } },
                "type": "Opaque",
                "data": { "token": "" },
            }),
        };
        manifest.set_type_meta(&key.kind.api_version(version), key.kind.name());
        manifest.set_meta(Meta::Name, key.name.as_str());
        if !key.namespace.is_empty() {
            manifest.set_meta(Meta::Namespace, key.namespace.as_str());
        }
        manifest
    }

    /// Adds what says whose the object is. A Namespace that Chandler did not create is used, not managed.
    pub fn stamp(&self, manifest: &mut Value, key: &Key, platform: &Name, side: Side, digest: Digest, created: bool) {
        manifest.set_label(keys::PLATFORM, platform.as_str());
        manifest.set_label(keys::SIDE, side.label());
        manifest.set_annotation(keys::RECORD, self.record.to_json());
        manifest.set_annotation(keys::DIGEST, format!("{}.{digest}", key.digest()));
        // A chart's own selectors may rely on its value.
        let is_stated = self.object().is_some_and(|it| it.is_fetched) && label(manifest, keys::MANAGED_BY).is_some();
        if (self.class() != Category::Namespace || created) && !is_stated {
            manifest.set_label(keys::MANAGED_BY, keys::MANAGER);
        }
        if self.class() == Category::Namespace && created {
            manifest.set_annotation(keys::CREATED, "true");
        }
    }
}
