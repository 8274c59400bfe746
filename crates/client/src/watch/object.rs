//! An object of any kind, as kube-runtime's `watcher` holds it.

use std::{borrow::Cow, fmt};

use chandler_core::{
    json::{Meta, ObjectExt},
    object::Failure,
};
use kube::{
    Resource,
    core::{DynamicResourceScope, ObjectMeta},
};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, value::RawValue};

use super::scope;

/// An object, or only its metadata. kube's `DynamicObject` would fail a whole list over one that is nested too deep.
#[derive(Clone)]
pub struct Watched<const METADATA: bool> {
    /// Only the version, which is all that the watcher reads. It is boxed, since an idle watcher keeps room for several.
    metadata: Box<ObjectMeta>,
    content: Content,
}

#[derive(Clone)]
enum Content {
    /// Within a [`scope`], which bounds the parsed size of a page.
    Parsed(Value),
    /// The watcher holds a whole page, and parsed JSON can take a hundred times the memory of its text.
    Text(Box<RawValue>),
}

impl<const METADATA: bool> Watched<METADATA> {
    pub fn into_value(self, parse: fn(&str) -> Result<Value, Failure>) -> Result<Value, Failure> {
        match self.content {
            Content::Parsed(object) => Ok(object),
            Content::Text(text) => parse(text.get()),
        }
    }
}

impl<'de, const METADATA: bool> Deserialize<'de> for Watched<METADATA> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (resource_version, content) = if scope::is_entered() {
            let object = scope::parse_object(|budget| budget.parse(deserializer))?;
            (object.meta(Meta::ResourceVersion).as_str().map(str::to_owned), Content::Parsed(object))
        } else {
            let text = Box::<RawValue>::deserialize(deserializer)?;
            (version_in(text.get()), Content::Text(text))
        };
        Ok(Self { metadata: ObjectMeta { resource_version, ..ObjectMeta::default() }.into(), content })
    }
}

fn version_in(text: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Versioned {
        metadata: ResourceVersion,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct ResourceVersion {
        resource_version: String,
    }

    serde_json::from_str::<Versioned>(text).ok().map(|it| it.metadata.resource_version)
}

/// The object may be a Secret.
impl<const METADATA: bool> fmt::Debug for Watched<METADATA> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.metadata.resource_version.fmt(f)
    }
}

impl<const METADATA: bool> Resource for Watched<METADATA> {
    /// The path of the collection, which is all that a watch needs to know of its kind.
    type DynamicType = String;
    type Scope = DynamicResourceScope;

    fn url_path(path: &String, _: Option<&str>) -> String {
        path.clone()
    }

    fn metadata_api() -> bool {
        METADATA
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }

    fn kind(_: &String) -> Cow<'_, str> {
        Cow::default()
    }

    fn group(_: &String) -> Cow<'_, str> {
        Cow::default()
    }

    fn version(_: &String) -> Cow<'_, str> {
        Cow::default()
    }

    fn plural(_: &String) -> Cow<'_, str> {
        Cow::default()
    }
}
