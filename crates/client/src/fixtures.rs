//! Certificates and kubeconfigs for this module's tests.

use base64::{Engine, engine::general_purpose::STANDARD};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};

pub struct Authority(pub CertifiedIssuer<'static, KeyPair>);

pub struct Issued {
    pub certificate: rcgen::Certificate,
    pub key: KeyPair,
}

impl Authority {
    pub fn new(name: &str) -> Self {
        let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
        params.distinguished_name.push(DnType::CommonName, name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn issue(&self, name: &str) -> Issued {
        self.issue_with(name, |_| {})
    }

    pub fn issue_with(&self, name: &str, adjust: impl FnOnce(&mut CertificateParams)) -> Issued {
        let (mut params, key) = (CertificateParams::new([name.to_owned()]).unwrap(), KeyPair::generate().unwrap());
        adjust(&mut params);
        Issued { certificate: params.signed_by(&key, &self.0).unwrap(), key }
    }

    /// As `certificate-authority-data`.
    pub fn data(&self) -> String {
        base64(self.0.pem())
    }
}

impl Issued {
    /// As a kubeconfig's user.
    pub fn user(&self) -> Value {
        json!({
            "client-certificate-data": base64(self.certificate.pem()),
            "client-key-data": base64(self.key.serialize_pem()),
        })
    }
}

pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    STANDARD.encode(bytes)
}

pub fn kubeconfig(cluster: Value, user: Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "main",
        "contexts": [{"name": "main", "context": {"cluster": "core", "user": "admin"}}],
        "clusters": [{"name": "core", "cluster": cluster}],
        "users": [{"name": "admin", "user": user}],
    })
}
