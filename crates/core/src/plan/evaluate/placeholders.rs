//! The fields of a manifest that another controller is meant to fill in.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use crate::{
    json::{ObjectExt, items},
    object::{FieldPath, KeptField, Kind},
};

/// How the annotations that ask cert-manager and OpenShift for a CA end.
const INJECTORS: [&str; 4] = ["/inject-ca-from", "/inject-ca-from-secret", "/inject-apiserver-ca", "/inject-cabundle"];

pub fn placeholders(kind: &Kind, manifest: &Value) -> Vec<KeptField> {
    let is_injected = || manifest.annotations().any(|(key, _)| INJECTORS.iter().any(|end| key.ends_with(end)));
    let ca_bundle =
        |path: FieldPath| path.get(manifest).is_some_and(|it| is_injected() || !is_certificate(it)).then_some(path);
    let paths: Vec<_> = match (kind.group(), kind.name()) {
        ("admissionregistration.k8s.io", _) => {
            let hooks =
                (0..items(&manifest["webhooks"]).count()).map(|at| format!("/webhooks/{at}/clientConfig/caBundle"));
            hooks.filter_map(|path| ca_bundle(FieldPath::parse(&path))).collect()
        }
        ("apiregistration.k8s.io", _) => ca_bundle(FieldPath::parse("/spec/caBundle")).into_iter().collect(),
        ("apiextensions.k8s.io", _) => {
            ca_bundle(FieldPath::parse("/spec/conversion/webhook/clientConfig/caBundle")).into_iter().collect()
        }
        (_, "ClusterRole") if manifest["aggregationRule"].is_object() => vec![FieldPath::parse("/rules")],
        // This type needs its keys before there is a certificate.
        ("", "Secret") if manifest.secret_type() == Some("kubernetes.io/tls") => manifest
            .entries()
            .filter(|(_, value)| value.is_empty())
            .map(|(key, _)| FieldPath::new(["data", key]))
            .collect(),
        _ => Vec::new(),
    };
    paths.into_iter().map(KeptField::new).collect()
}

fn is_certificate(ca_bundle: &Value) -> bool {
    let encoded: String = ca_bundle.as_str().unwrap_or_default().split_whitespace().collect();
    String::from_utf8_lossy(&BASE64_STANDARD.decode(encoded).unwrap_or_default()).contains("BEGIN CERTIFICATE")
}
