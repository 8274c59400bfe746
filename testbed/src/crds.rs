//! Other projects' CRDs: the real ones from `CHANDLER_UPSTREAM_CRDS`, or else stand-ins that accept any field.

use std::{fs, path::Path};

use futures::future::join_all;
use serde_json::{Value, json};

use crate::{Client, eventually, eventually_within, tools::setting, wait::STARTUP};

const COLLECTION: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// The CRDs of one project.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crds {
    /// SecretStore and ExternalSecret, serving `v1`.
    EsoV1,
    /// The same kinds, serving `v1beta1`. Uninstall [`Crds::EsoV1`] first.
    EsoV1beta1,
    /// Gateway and VirtualService.
    Istio,
    /// Gateway.
    GatewayApi,
    /// Certificate.
    CertManager,
    /// HelmRelease and Kustomization.
    Flux,
    /// Cluster.
    ClusterApi,
    /// ClusterProfile, always as a stand-in.
    ClusterProfile,
}

struct Definition {
    /// The upstream file is `<file_prefix>-<plural>.yaml`.
    file_prefix: &'static str,
    group: &'static str,
    kind: &'static str,
    /// The first is the stored one.
    versions: &'static [&'static str],
}

impl Crds {
    fn definitions(self) -> Vec<Definition> {
        let crd = |file_prefix, group, kind, versions| Definition { file_prefix, group, kind, versions };
        let eso = |prefix, versions| {
            ["SecretStore", "ExternalSecret"].map(|kind| crd(prefix, "external-secrets.io", kind, versions)).into()
        };
        match self {
            Self::EsoV1 => eso("current/eso", &["v1"]),
            Self::EsoV1beta1 => eso("eso-v1beta1/eso", &["v1beta1"]),
            Self::Istio => ["Gateway", "VirtualService"]
                .map(|kind| crd("current/istio", "networking.istio.io", kind, &["v1", "v1beta1", "v1alpha3"]))
                .into(),
            Self::GatewayApi => {
                vec![crd("current/gateway-api", "gateway.networking.k8s.io", "Gateway", &["v1", "v1beta1"])]
            }
            Self::CertManager => vec![crd("current/cert-manager", "cert-manager.io", "Certificate", &["v1"])],
            Self::Flux => vec![
                crd("current/flux", "helm.toolkit.fluxcd.io", "HelmRelease", &["v2"]),
                crd("current/flux", "kustomize.toolkit.fluxcd.io", "Kustomization", &["v1"]),
            ],
            Self::ClusterProfile => vec![crd("", "multicluster.x-k8s.io", "ClusterProfile", &["v1alpha1"])],
            Self::ClusterApi => {
                vec![crd("current/cluster-api", "cluster.x-k8s.io", "Cluster", &["v1beta2", "v1beta1"])]
            }
        }
    }
}

impl Definition {
    fn plural(&self) -> String {
        format!("{}s", self.kind.to_lowercase())
    }

    fn name(&self) -> String {
        format!("{}.{}", self.plural(), self.group)
    }

    fn manifest(&self) -> String {
        let Some(dir) = setting("CHANDLER_UPSTREAM_CRDS").filter(|_| !self.file_prefix.is_empty()) else {
            return self.stand_in().to_string();
        };
        let file = Path::new(&dir).join(format!("{}-{}.yaml", self.file_prefix, self.plural()));
        fs::read_to_string(&file).unwrap_or_else(|error| panic!("CHANDLER_UPSTREAM_CRDS: {}: {error}", file.display()))
    }

    fn stand_in(&self) -> Value {
        let anything = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let schema = json!({"type": "object", "properties": {"spec": anything, "status": anything}});
        let versions = self.versions.iter().map(|version| {
            json!({
                "name": version,
                "served": true,
                "storage": *version == self.versions[0],
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": schema},
            })
        });
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            // Groups under k8s.io are refused without this annotation.
            "metadata": {"name": self.name(), "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in"}},
            "spec": {
                "group": self.group,
                "scope": "Namespaced",
                "names": {"kind": self.kind, "plural": self.plural()},
                "versions": versions.collect::<Value>(),
            },
        })
    }
}

impl Client {
    /// Installs the CRDs and waits until they are served.
    pub async fn install(&self, crds: Crds) {
        join_all(crds.definitions().iter().map(|crd| self.install_definition(crd.kind, crd.group, crd.manifest())))
            .await;
    }

    pub(crate) async fn install_definition(&self, kind: &str, group: &str, manifest: String) {
        let (name, kind) = (format!("{}s.{group}", kind.to_lowercase()), format!("{kind}.{group}"));
        // A busy API server can run into its own timeout over a schema as large as ESO's.
        let applied = eventually_within(STARTUP, &format!("the API server has time for {name}"), async || {
            match self.apply_at(&format!("{COLLECTION}/{name}"), manifest.clone()).await {
                Err(error) if error.code == Some(504) => Err(error),
                answer => Ok(answer),
            }
        })
        .await;
        applied.unwrap_or_else(|error| panic!("install {name}: {error}"));
        eventually(&format!("{name} is served"), async || self.try_list(&kind, "").await).await;
    }

    /// Deletes the CRDs with their objects, and waits until they are no longer served.
    pub async fn uninstall(&self, crds: Crds) {
        join_all(crds.definitions().iter().map(async |crd| {
            let (name, kind) = (crd.name(), format!("{}.{}", crd.kind, crd.group));
            self.delete("CustomResourceDefinition", "", &name).await;
            eventually(&format!("{name} is gone"), async || {
                !self.serves(&kind).await && self.get("CustomResourceDefinition", "", &name).await.is_none()
            })
            .await;
        }))
        .await;
    }
}
