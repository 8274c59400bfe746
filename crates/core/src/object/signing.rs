//! The installation's key, for digests that others must be able neither to make nor to test a guess against.

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{Name, keys};
use ring::{
    hmac,
    rand::{SecureRandom, SystemRandom},
};
use serde_json::{Value, json};

use super::{Key, Kind};
use crate::json::ObjectExt;

const FIELD: &str = "key";
const LENGTH: usize = 32;

/// The first 128 bits of an HMAC-SHA256.
pub type Tag = [u8; 16];

/// It is not `Debug`, so it cannot reach a log.
#[derive(Clone)]
pub struct SigningKey {
    bytes: Vec<u8>,
    key: hmac::Key,
}

impl PartialEq for SigningKey {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl SigningKey {
    /// Where the operator of this namespace keeps it.
    pub fn location(operator_namespace: &Name) -> Key {
        Key::new(Kind::Secret, operator_namespace, "chandler-key")
    }

    pub fn generate() -> Self {
        let mut bytes = vec![0; LENGTH];
        SystemRandom::new().fill(&mut bytes).expect("the system has a source of randomness");
        Self::new(bytes)
    }

    fn new(bytes: Vec<u8>) -> Self {
        Self { key: hmac::Key::new(hmac::HMAC_SHA256, &bytes), bytes }
    }

    /// The key in its Secret, unless that has none that is long enough.
    pub fn read(secret: &Value) -> Option<Self> {
        let bytes = BASE64_STANDARD.decode(secret.entry(FIELD)?).ok()?;
        (bytes.len() >= LENGTH).then(|| Self::new(bytes))
    }

    pub fn manifest(&self, operator_namespace: &Name) -> Value {
        let Key { namespace, name, .. } = Self::location(operator_namespace);
        json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": { "name": name, "namespace": namespace, "labels": { keys::MANAGED_BY: keys::MANAGER } },
            "data": { FIELD: BASE64_STANDARD.encode(&self.bytes) },
        })
    }

    /// The first part should say what the tag is for.
    pub fn sign<T: AsRef<[u8]>>(&self, parts: impl IntoIterator<Item = T>) -> Tag {
        let mut context = hmac::Context::with_key(&self.key);
        for part in parts {
            context.update(&(part.as_ref().len() as u64).to_be_bytes());
            context.update(part.as_ref());
        }
        let whole = context.sign();
        std::array::from_fn(|at| whole.as_ref()[at])
    }

    /// Tells one key from another, and says nothing else of it.
    pub fn id(&self) -> u32 {
        let [a, b, c, d, ..] = self.sign(["id"]);
        u32::from_be_bytes([a, b, c, d])
    }
}
