//! The Secret that keeps a release's delete hooks on its member, since they run when the service may be gone. Its record
//! has their SHA-256, so the seal covers them. This is a stored format.

use std::sync::Arc;

use chandler_api::Name;
use serde_json::{Value, json};

use super::{Hook, HookSettings, ReleasePlan};
use crate::{
    object::{Category, Digest, ExclusiveRoles, Key, Kind, Operation, Problem, release_id, secret_data},
    plan::{Body, Object, compile::manifest::Manifest, sources::bundle::invalid_content},
};

const PREFIX: &str = "chandler.release.";
const FIELD: &str = "deleteHooks";
/// A Secret holds 1 MiB.
const MAX_BYTES: usize = 1_000_000;

pub struct DeleteHooks {
    pub key: Key,
    pub body: Body,
    pub checksum: Name,
}

fn checksum(bytes: &[u8]) -> Name {
    let sum = ring::digest::digest(&ring::digest::SHA256, bytes);
    sum.as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>().into()
}

impl DeleteHooks {
    /// `None` for a release that has none.
    pub fn of(namespace: &Name, release: &Name, hooks: &[Hook]) -> Result<Option<Self>, Problem> {
        let manifest = |hook: &Hook| Manifest::of(String::new(), &hook.key, &Body::Object(hook.object.clone())).value;
        let manifests: Vec<_> =
            hooks.iter().filter(|it| it.settings.runs_on(Operation::Delete)).map(manifest).collect();
        if manifests.is_empty() {
            return Ok(None);
        }
        let text = Value::from(manifests).to_string();
        if text.len() > MAX_BYTES {
            return Err(invalid_content("its delete hooks are larger than a Secret: drop some with a patch"));
        }
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": { "name": format!("{PREFIX}{release}"), "namespace": namespace },
            "stringData": { FIELD: text },
        });
        let (key, body) = Manifest::new("", secret, Category::Resource).claim(ExclusiveRoles::default())?;
        Ok(Some(Self { key, body, checksum: checksum(text.as_bytes()) }))
    }

    /// The release whose hooks a Secret of this name would hold.
    pub fn release_of(key: &Key) -> Option<Digest> {
        let name = key.name.strip_prefix(PREFIX).filter(|_| key.kind == Kind::Secret)?;
        Some(release_id(&key.namespace, name))
    }

    /// A release of nothing but its delete hooks. `None` if someone has changed them.
    pub fn read(key: &Key, secret: &Value, expected: &Name) -> Option<ReleasePlan> {
        let bytes = Some(secret_data(secret, FIELD)).filter(|bytes| checksum(bytes) == *expected)?;
        let hook = |manifest: Value| {
            let settings = HookSettings::read(&manifest)?;
            let (key, body) = Manifest::new("", manifest, Category::Resource).claim(ExclusiveRoles::default()).ok()?;
            Some(Hook { key, object: Arc::new(Object { is_fetched: true, ..(**body.object()?).clone() }), settings })
        };
        let manifests: Vec<Value> = serde_json::from_slice(&bytes).ok()?;
        Some(ReleasePlan { hooks: manifests.into_iter().filter_map(hook).collect(), ..Self::unread(key)? })
    }

    /// The release that this Secret is for, with no hooks.
    pub fn unread(key: &Key) -> Option<ReleasePlan> {
        let (id, name) = (Self::release_of(key)?, key.name.strip_prefix(PREFIX)?.into());
        Some(ReleasePlan { id, namespace: key.namespace.clone(), name, ..ReleasePlan::default() })
    }
}
