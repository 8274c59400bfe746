//! Tokens that the API server itself would not issue.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ring::{
    rand::SystemRandom,
    signature::{ECDSA_P384_SHA384_FIXED_SIGNING, EcdsaKeyPair},
};
use serde_json::{Value, json};

use super::Cluster;

impl Cluster {
    /// A ServiceAccount's token, as this cluster would have signed it that many days earlier.
    pub fn backdate(&self, token: &str, days: i64) -> String {
        let parts: Vec<_> = token.split('.').collect();
        let claims = BASE64_URL_SAFE_NO_PAD.decode(parts[1]).expect("the token is a JWT");
        let mut claims: Value = serde_json::from_slice(&claims).expect("its claims are JSON");
        for time in ["iat", "nbf", "exp"] {
            claims[time] = (claims[time].as_i64().expect("the token expires") - days * 86_400).into();
        }
        self.sign(&claims)
    }

    /// A JWT under the key of this cluster's ServiceAccount tokens.
    pub(super) fn sign(&self, claims: &Value) -> String {
        let signed =
            [&json!({ "alg": "ES384" }), claims].map(|it| BASE64_URL_SAFE_NO_PAD.encode(it.to_string())).join(".");
        let (key, random) = (self.pki.signing_key.serialize_der(), SystemRandom::new());
        let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P384_SHA384_FIXED_SIGNING, &key, &random).expect("the key is P-384");
        let signature = key.sign(&random, signed.as_bytes()).expect("sign a token");
        format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature))
    }
}
