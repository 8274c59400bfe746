//! A release's objects on one cluster, without what two clusters cannot have in common.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::join_all;
use rustls::{
    RootCertStore,
    client::{WebPkiServerVerifier, danger::ServerCertVerifier},
    pki_types::{CertificateDer, PrivateKeyDer, UnixTime, pem::PemObject},
    sign::CertifiedKey,
};
use serde_json::{Value, json};
use testbed::{Cluster, crypto, sha256};

/// The name of the release, of its namespace and of its webhook.
pub const RELEASE: &str = "shop";
pub const HOSTS: [&str; 2] = ["shop.example.com", "new.example.com"];
const KINDS: [&str; 7] = ["ConfigMap", "Secret", "ServiceAccount", "Service", "Deployment", "Job", "Widget"];

/// By `Kind/name`.
pub type Snapshot = BTreeMap<String, Value>;

/// As the API server has them.
pub async fn objects(cluster: &Cluster) -> Snapshot {
    let lists = KINDS.map(async |kind| (kind, cluster.try_list(kind, RELEASE).await.unwrap_or_default()));
    let mut all = join_all(lists).await;
    for (kind, name) in
        [("ValidatingWebhookConfiguration", RELEASE), ("CustomResourceDefinition", "widgets.facts.example.com")]
    {
        all.push((kind, cluster.get(kind, "", name).await.into_iter().collect()));
    }
    let is_compared = |name: &str, object: &Value| {
        let is_record = name.starts_with("sh.helm.release.") || name.starts_with("chandler.release.");
        !is_record
            && !matches!(name, "default" | "kube-root-ca.crt")
            && object["metadata"]["deletionTimestamp"].is_null()
    };
    let named = all.into_iter().flat_map(|(kind, list)| list.into_iter().map(move |it| (kind, it)));
    named
        .filter_map(|(kind, object)| {
            let name = object["metadata"]["name"].as_str()?;
            is_compared(name, &object).then(|| format!("{kind}/{name}")).zip(Some(object.clone()))
        })
        .collect()
}

/// Stands a name in for each generated value of one cluster. What is to last is numbered as it is first seen, so the
/// twins agree only if both keep it or both replace it.
#[derive(Default)]
pub struct Aliases {
    passwords: Vec<String>,
    authorities: Vec<String>,
}

impl Aliases {
    pub async fn snapshot(&mut self, cluster: &Cluster) -> Snapshot {
        let mut all = objects(cluster).await;
        all.iter_mut().for_each(|(key, object)| tidy(key, object));
        let value =
            |secret: &str, key: &str| Some(all.get(&format!("Secret/{secret}"))?["data"][key].as_str()?.to_owned());
        let mut names = Vec::new();
        if let Some(password) = value("looked-up", "password") {
            let number = number(&mut self.passwords, &password);
            names.push((sha256(password.as_bytes())[7..].to_owned(), format!("the checksum of password {number}")));
            names.push((password, format!("password {number}")));
        }
        names.extend(value("made-anew", "password").map(|it| (it, "its password".to_owned())));
        let authority = value("ca", "ca.crt").zip(value("ca", "ca.key"));
        if let Some((certificate, key)) = &authority {
            let name = format!("CA {}", number(&mut self.authorities, certificate));
            names.extend([BASE64_STANDARD.encode(certificate), certificate.clone()].map(|it| (it, name.clone())));
            names.push((key.clone(), describe_key(certificate, key)));
        }
        for secret in ["server-tls", "relay-tls"] {
            if let Some((certificate, key)) = value(secret, "tls.crt").zip(value(secret, "tls.key")) {
                let hosts = HOSTS.map(|host| authority.as_ref().is_some_and(|it| verifies(&certificate, &it.0, host)));
                names.push((key.clone(), describe_key(&certificate, &key)));
                names.push((certificate, format!("a certificate of the CA, for each host: {hosts:?}")));
            }
        }
        all.values_mut().for_each(|object| rename(object, &names));
        all
    }
}

/// The objects that only one has, or that are not the same in both.
pub fn differences<'a>(one: &'a Snapshot, other: &'a Snapshot) -> BTreeSet<&'a str> {
    one.keys().chain(other.keys()).filter(|key| one.get(*key) != other.get(*key)).map(String::as_str).collect()
}

fn number(seen: &mut Vec<String>, value: &str) -> usize {
    seen.iter().position(|it| it == value).unwrap_or_else(|| {
        seen.push(value.to_owned());
        seen.len() - 1
    })
}

fn rename(value: &mut Value, names: &[(String, String)]) {
    match value {
        Value::String(text) => names.iter().for_each(|(from, to)| *text = text.replace(from, &format!("<{to}>"))),
        Value::Array(items) => items.iter_mut().for_each(|it| rename(it, names)),
        Value::Object(fields) => fields.values_mut().for_each(|it| rename(it, names)),
        _ => {}
    }
}

/// Takes out what the server and each tool add for themselves, and decodes a Secret.
fn tidy(key: &str, object: &mut Value) {
    let own = |marks: &Value| -> Value {
        let is_tools = |key: &str| {
            key.starts_with("chandler.dev/")
                || key.starts_with("meta.helm.sh/")
                || key.ends_with("controller-uid")
                || key == "app.kubernetes.io/managed-by"
        };
        let marks = marks.as_object().into_iter().flatten();
        marks.filter(|(key, _)| !is_tools(key)).map(|(key, value)| (key.clone(), value.clone())).collect()
    };
    let metadata = &object["metadata"];
    object["metadata"] = json!({ "labels": own(&metadata["labels"]), "annotations": own(&metadata["annotations"]) });
    object["status"].take();
    if key.starts_with("Job/") {
        object["spec"]["selector"].take();
        object["spec"]["template"]["metadata"]["labels"] = own(&object["spec"]["template"]["metadata"]["labels"]);
    }
    if key.starts_with("Secret/") {
        for value in object["data"].as_object_mut().into_iter().flat_map(|it| it.values_mut()) {
            let bytes = BASE64_STANDARD.decode(value.as_str().unwrap_or_default()).unwrap();
            *value = String::from_utf8(bytes).unwrap().into();
        }
    }
}

fn verifies(certificate: &str, authority: &str, host: &str) -> bool {
    let [certificate, authority] =
        [certificate, authority].map(|it| CertificateDer::from_pem_slice(it.as_bytes()).unwrap());
    let mut roots = RootCertStore::empty();
    roots.add(authority).unwrap();
    let verifier = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), crypto()).build().unwrap();
    verifier.verify_server_cert(&certificate, &[], &host.try_into().unwrap(), &[], UnixTime::now()).is_ok()
}

fn describe_key(certificate: &str, key: &str) -> String {
    let chain = vec![CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap()];
    let pair = CertifiedKey::from_der(chain, PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap(), &crypto());
    if pair.is_ok() { "the certificate's key" } else { "another key" }.to_owned()
}
