//! Where a Platform finds clusters by itself.

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};

use crate::{Name, Selector, schema};

/// One place to look for clusters. Whoever may write such objects there can add a cluster to the Platform.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "[has(self.clusterAPI), has(self.argoCD), has(self.secrets)].filter(given, given).size() == 1",
    "message": "give exactly one of clusterAPI, argoCD and secrets",
}, {
    "rule": "!has(self.secrets) || (has(self.secrets.selector) && \
             ((has(self.secrets.selector.matchLabels) && size(self.secrets.selector.matchLabels) > 0) || \
             (has(self.secrets.selector.matchExpressions) && size(self.secrets.selector.matchExpressions) > 0)))",
    "message": "secrets.selector must not be empty, which would take every Secret for a kubeconfig",
}]))]
pub struct Discovery {
    /// Cluster API Clusters, each with its kubeconfig in the Secret <name>-kubeconfig beside it.
    #[serde(rename = "clusterAPI", default, skip_serializing_if = "Option::is_none")]
    pub cluster_api: Option<Search>,

    /// Argo CD cluster Secrets, each named by its key name.
    #[serde(rename = "argoCD", default, skip_serializing_if = "Option::is_none")]
    pub argo_cd: Option<Search>,

    /// Secrets that hold a kubeconfig, each named as the Secret is, less a final -kubeconfig.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secrets: Option<Search>,
}

/// Has the API server refuse an edit that leaves an entry without its selector, since every cluster there would join.
pub(super) fn stays_selective(schema: &mut Schema) {
    let selects = |(search, list)| {
        let selector = format!("it.{search}.selector");
        format!("(has(it.{search}) && has({selector}) && has({selector}.{list}) && size({selector}.{list}) > 0)")
    };
    let lists =
        ["clusterAPI", "argoCD", "secrets"].map(|search| [(search, "matchLabels"), (search, "matchExpressions")]);
    let is_selective = lists.into_iter().flatten().map(selects).collect::<Vec<_>>().join(" || ");
    let count = |entries| format!("{entries}.filter(it, {is_selective}).size()");
    let lost = format!("{} - {}", count("oldSelf"), count("self"));
    let message = "this takes out a selector, so that every cluster there would join: \
                   if you mean that, add an entry without one, and then remove the other in a second edit";
    schema::rule(schema, &format!("{lost} <= (size(oldSelf) > size(self) ? size(oldSelf) - size(self) : 0)"), message);
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Search {
    /// The namespaces to look in, which become guarded. Defaults to the operator's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 2000), inner(length(max = 63), pattern(schema::LABEL)))]
    pub namespaces: Vec<Name>,

    /// The labels that an object must have. A cluster takes all of its object's labels.
    #[serde(default, skip_serializing_if = "Selector::is_empty")]
    pub selector: Selector,
}

/// The kind of object that a cluster was discovered from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    #[serde(rename = "clusterAPI")]
    ClusterApi,
    #[serde(rename = "argoCD")]
    ArgoCd,
    #[serde(rename = "secrets")]
    Secret,
}

impl Discovery {
    pub fn search(&self) -> Option<(Origin, &Search)> {
        let all =
            [(Origin::ClusterApi, &self.cluster_api), (Origin::ArgoCd, &self.argo_cd), (Origin::Secret, &self.secrets)];
        all.into_iter().find_map(|(origin, search)| Some((origin, search.as_ref()?)))
    }
}

impl Search {
    /// `operator_namespace` is the operator's namespace.
    pub fn namespaces<'a>(&'a self, operator_namespace: &'a Name) -> &'a [Name] {
        if self.namespaces.is_empty() { std::slice::from_ref(operator_namespace) } else { &self.namespaces }
    }
}
