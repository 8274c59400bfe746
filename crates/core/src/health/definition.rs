//! What a CRD says of whether its objects get a status.
//!
//! A `status` subresource says nothing: many kinds have one that no controller ever writes.

use serde_json::Value;

use super::custom::{ATTACHMENTS, SUMMARIES};
use crate::json::{ObjectExt, items};

/// From the least to the most certain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StatusReporting {
    Never,
    /// Its schema has room for a verdict, which scaffolding also gives to kinds that get none.
    Perhaps,
    /// `kubectl get` shows its verdict.
    Always,
}

impl StatusReporting {
    pub fn of(definition: &Value) -> Self {
        let served = items(&definition.spec()["versions"]).filter(|version| version["served"] == true);
        served.map(Self::of_version).max().unwrap_or(Self::Never)
    }

    fn of_version(version: &Value) -> Self {
        let is_verdict = |field: &str| {
            SUMMARIES.contains(&field) || ATTACHMENTS.contains(&field) || matches!(field, "conditions" | "ready")
        };
        let paths = items(&version["additionalPrinterColumns"]).filter_map(|column| column["jsonPath"].as_str());
        let mut shown = paths.filter_map(|path| path.strip_prefix(".status.")?.split(['.', '[']).next());
        let declared = &version["schema"]["openAPIV3Schema"]["properties"]["status"]["properties"];
        let mut declared = declared.as_object().into_iter().flat_map(|fields| fields.keys());
        if shown.any(is_verdict) {
            Self::Always
        } else if declared.any(|field| is_verdict(field) || field == "observedGeneration") {
            Self::Perhaps
        } else {
            Self::Never
        }
    }
}
