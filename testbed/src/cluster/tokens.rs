//! Tokens that are older than a test can wait for.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ring::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair},
};
use serde_json::Value;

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
        let signed = format!("{}.{}", parts[0], BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()));
        let (key, random) = (self.pki.signing_key.serialize_der(), SystemRandom::new());
        let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &key, &random).expect("the key is P-256");
        let signature = key.sign(&random, signed.as_bytes()).expect("sign a token");
        format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature))
    }
}
