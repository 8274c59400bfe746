//! Which clusters an object is for.

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};

use crate::{Name, Pairs, schema};

/// The name that stands for the provisioner. No member may have it.
pub const PROVISIONER: &str = "provisioner";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Placement {
    /// Members by name, in any letter case. The placement is the union of this and clusterSelector. An empty list alone
    /// means none. With both omitted it is every member, or where a class has a placement, the class's. For
    /// writerPlacement it is then every placed member. An edit cannot take both out: write clusterSelector: {} for
    /// every member. If a client-side apply leaves either field null, the owner is held with InvalidSpec. A request
    /// chooses only among its class's members.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2000), inner(length(max = 63), pattern(schema::ANY_CASE_LABEL)))]
    pub cluster_names: Option<Vec<Name>>,

    /// Members by the labels that the Platform gives them. If the selector matches no member, what it would withdraw
    /// waits for approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster_selector: Option<Selector>,
}

/// Has the API server refuse an edit that takes a placement out, or the last requirement out of its selector. Either
/// would select every cluster. It is for a spec with a flattened [`Placement`].
pub(super) fn stays_stated(schema: &mut Schema) {
    let is_stated = |it: &str| format!("(has({it}.clusterNames) || has({it}.clusterSelector))");
    // The operator writes a request's placement into its ManagedNamespace, and the request has this rule itself.
    let is_mirror = schema.pointer("/properties/requestedBy").map_or("", |_| "has(self.requestedBy) || ");
    let remedy = "which would select every cluster: write `clusterSelector: {}` if you mean that, or `clusterNames: []` for none";
    let rule = format!("{is_mirror}{} || !{}", is_stated("self"), is_stated("oldSelf"));
    schema::rule(schema, &rule, &format!("this takes out clusterNames and clusterSelector, {remedy}"));
    let lists = ["matchLabels", "matchExpressions"];
    let any = |test: &dyn Fn(&str) -> String| format!("({})", lists.map(test).join(" || "));
    let requires =
        |it: &str| any(&|list| format!("(has({it}.clusterSelector.{list}) && size({it}.clusterSelector.{list}) > 0)"));
    let has_list = any(&|list| format!("has(self.clusterSelector.{list})"));
    let both = "has(self.clusterSelector) && has(oldSelf.clusterSelector)";
    let rule = format!("!({both} && {has_list} && {}) || {}", requires("oldSelf"), requires("self"));
    schema::rule(schema, &rule, &format!("this empties clusterSelector, {remedy}"));
}

/// The same for `secretStore.writerPlacement`.
pub(super) fn writers_stay_stated(schema: &mut Schema) {
    let is_stated = |it: &str| {
        format!(
            "(has({it}.writerPlacement) && (has({it}.writerPlacement.clusterNames) || has({it}.writerPlacement.clusterSelector)))"
        )
    };
    let message = "this takes out writerPlacement, which would let every placed cluster write: \
                   write `writerPlacement: {clusterSelector: {}}` if you mean that";
    schema::rule(schema, &format!("!self.writer || {} || !{}", is_stated("self"), is_stated("oldSelf")), message);
}

/// A label selector. Every part must match, so an empty one matches everything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct Selector {
    /// Labels that must have exactly these values.
    #[serde(default, skip_serializing_if = "Pairs::is_empty")]
    #[schemars(transform = schema::labels)]
    pub match_labels: Pairs,

    /// Further requirements on labels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub match_expressions: Vec<Requirement>,
}

/// One requirement on one label.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
    "message": "values must be given for In and NotIn, and left out for Exists and DoesNotExist",
}]))]
pub struct Requirement {
    /// The label's key.
    #[schemars(length(min = 1, max = 317))]
    pub key: String,

    /// How the label is compared.
    pub operator: Operator,

    /// The values for In and NotIn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 2000), inner(length(max = 63)))]
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Selector {
    pub fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }

    /// kube's selector owns its strings, so using it would copy this one for each cluster and account that is tested.
    pub fn matches(&self, labels: &Pairs) -> bool {
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().all(|requirement| requirement.matches(labels))
    }
}

impl Requirement {
    fn matches(&self, labels: &Pairs) -> bool {
        let value = labels.get(&self.key);
        let listed = value.is_some_and(|value| self.values.contains(value));
        match self.operator {
            Operator::In => listed,
            Operator::NotIn => !listed,
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
        }
    }
}

/// As kubectl's `--selector` takes it.
impl std::fmt::Display for Selector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let labels = self.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
        let expressions = self.match_expressions.iter().map(|Requirement { key, operator, values }| match operator {
            Operator::In => format!("{key} in ({})", values.join(",")),
            Operator::NotIn => format!("{key} notin ({})", values.join(",")),
            Operator::Exists => key.clone(),
            Operator::DoesNotExist => format!("!{key}"),
        });
        f.write_str(&labels.chain(expressions).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
    use kube::core::SelectorExt;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_selector_matches_and_prints_as_kubes_does() {
        let requirements = [
            json!({ "key": "tier", "operator": "In", "values": ["core", "lab"] }),
            json!({ "key": "tier", "operator": "NotIn", "values": ["core", "lab"] }),
            json!({ "key": "tier", "operator": "Exists" }),
            json!({ "key": "tier", "operator": "DoesNotExist" }),
        ];
        let written = requirements.map(|it| json!({ "matchLabels": { "zone": "a" }, "matchExpressions": [it] }));
        let labelled = [
            json!({ "zone": "a" }),
            json!({ "zone": "a", "tier": "core" }),
            json!({ "zone": "a", "tier": "edge" }),
            json!({ "zone": "b", "tier": "core" }),
            json!({}),
        ];
        for selector in written.iter().chain([&json!({})]) {
            let ours = Selector::deserialize(selector).unwrap();
            let theirs = kube::core::Selector::try_from(LabelSelector::deserialize(selector).unwrap()).unwrap();
            assert_eq!(ours.to_string(), theirs.to_string());
            for labels in labelled.iter().map(|labels| Pairs::deserialize(labels).unwrap()) {
                assert_eq!(ours.matches(&labels), theirs.matches(&labels), "{ours} on {labels:?}");
            }
        }
    }
}
