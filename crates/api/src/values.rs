//! Where a chart's values are read from.

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};

use crate::{Name, schema};

/// One key of a ConfigMap or a Secret on the provisioner. Give one of configMapRef and secretRef.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rules)]
pub struct ValuesReference {
    /// A key of a ConfigMap.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_map_ref: Option<ValuesSelector>,

    /// A key of a Secret. Its values reach Helm and the member, and are shown nowhere.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<ValuesSelector>,

    /// Pass over this entry where the object or its key does not exist. Content that a chart has been given must be
    /// emptied before it is deleted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,

    /// Take the key's content as the text of this one value, not as a file of values. The path is written as for
    /// helm --set, such as auth.password or users[0].token, with \. for a dot within a key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 1024))]
    pub target_path: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ValuesSelector {
    /// The object's name.
    #[schemars(transform = schema::templated_name)]
    pub name: Name,

    /// Defaults to values.yaml.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024), regex(pattern = "^[-._a-zA-Z0-9]+$|[$][{][{]"))]
    pub key: Option<Name>,

    /// A namespace of the provisioner that is not guarded. Defaults to the one with the name of the release's namespace.
    /// A Secret in any other must list the release's namespace in its annotation chandler.dev/share-with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024), regex(pattern = "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$|[$][{][{]"))]
    pub namespace: Option<Name>,
}

fn rules(schema: &mut Schema) {
    let rule = "has(self.configMapRef) != has(self.secretRef)";
    schema::rule(schema, rule, "give exactly one of configMapRef and secretRef");
}
