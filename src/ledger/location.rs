//! Where a ledger is kept: in a ConfigMap of its operator's namespace.

use serde_json::Value;

use crate::{
    api::{Name, keys},
    object::label,
};

/// A format that this release could not read would have another key.
pub const DATA_KEY: &str = "ledger.v1.json";

pub fn config_map_name(platform: &str) -> String {
    format!("chandler-ledger-{platform}")
}

/// If this ConfigMap is a ledger, open or closed: its operator's namespace, and its Platform.
pub fn locate(config_map: &Value) -> Option<(Name, Name)> {
    let platform = label(config_map, keys::LEDGER).and(label(config_map, keys::PLATFORM))?;
    let metadata = &config_map["metadata"];
    let namespace = metadata["namespace"].as_str()?;
    (metadata["name"] == config_map_name(platform)).then(|| (namespace.into(), platform.into()))
}
