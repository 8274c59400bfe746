//! The kinds of `chandler.dev/v1alpha1`: data and schema only. `crds/` is generated from here, and
//! every doc comment on a field is what `kubectl explain` prints.

// Clippy takes the repeated `type_` of the printer columns for a repeated attribute.
#![allow(clippy::duplicated_attributes)]

mod auth;
mod class;
mod discovery;
mod distribute;
mod generate;
mod health;
mod indexes;
pub mod keys;
mod namespace;
mod notification;
mod placement;
mod platform;
mod published;
mod reason;
mod reference;
mod refresh;
mod request;
mod resource;
mod review;
mod rollout;
mod schema;
mod secret;
mod service;
mod source;
mod status;
mod tunnel;
mod values;
mod workload_cluster;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, JSON, JSONSchemaProps,
};
use kube::CustomResourceExt;

pub use auth::*;
pub use class::*;
pub use discovery::*;
pub use distribute::*;
pub use generate::*;
pub use health::HealthCheck;
pub use indexes::Indexes;
pub use namespace::*;
pub use notification::*;
pub use placement::*;
pub use platform::*;
pub use published::*;
pub use reason::Reason;
pub use reference::reference;
pub use refresh::*;
pub use request::*;
pub use resource::*;
pub use review::*;
pub use rollout::*;
pub use schema::{Interval, is_dns_label, is_dns_subdomain};
pub use schema::{is_label_key, is_label_value};
pub use secret::*;
pub use service::*;
pub use source::*;
pub use status::*;
pub use tunnel::Tunnel;
pub use values::*;
pub use workload_cluster::*;

/// The name of an object, namespace or cluster. Cloning one never allocates.
pub type Name = smol_str::SmolStr;

/// Labels or annotations.
pub type Pairs = std::collections::BTreeMap<String, String>;

/// The API group of every kind.
pub const GROUP: &str = "chandler.dev";

pub const VERSION: &str = "v1alpha1";
pub const API_VERSION: &str = "chandler.dev/v1alpha1";

pub fn schema_of(crd: &CustomResourceDefinition) -> JSONSchemaProps {
    crd.spec.versions.iter().find_map(|version| version.schema.as_ref()?.open_api_v3_schema.clone()).unwrap_or_default()
}

/// The definitions of all kinds.
pub fn crds() -> Vec<CustomResourceDefinition> {
    let mut crds = vec![
        Platform::crd(),
        WorkloadCluster::crd(),
        ManagedNamespace::crd(),
        OptionalService::crd(),
        ClusterSecretRefresh::crd(),
        NamespaceClass::crd(),
        NamespaceRequest::crd(),
    ];
    let schemas = crds
        .iter_mut()
        .flat_map(|crd| &mut crd.spec.versions)
        .filter_map(|it| it.schema.as_mut()?.open_api_v3_schema.as_mut());
    for fields in schemas.filter_map(|schema| schema.properties.as_mut()) {
        fields.get_mut("spec").into_iter().for_each(schema::allow_emptying);
        // kstatus takes an object with no status for healthy, also one that the operator has never seen.
        if let Some(status) = fields.get_mut("status") {
            status.default = Some(JSON(serde_json::json!({ "observedGeneration": -1 })));
        }
    }
    crds
}
