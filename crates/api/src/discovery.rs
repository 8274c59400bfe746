//! Where a Platform finds clusters by itself.

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};

use crate::{Cloud, Name, Selector, schema};

/// One place to look for clusters. Whoever may write such objects there can add a cluster to the Platform.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "[has(self.clusterAPI), has(self.argoCD), has(self.secrets), has(self.clusterProfiles)]\
             .filter(given, given).size() == 1",
    "message": "give exactly one of clusterAPI, argoCD, secrets and clusterProfiles",
}, {
    "rule": "!has(self.secrets) || (has(self.secrets.selector) && \
             ((has(self.secrets.selector.matchLabels) && size(self.secrets.selector.matchLabels) > 0) || \
             (has(self.secrets.selector.matchExpressions) && size(self.secrets.selector.matchExpressions) > 0)))",
    "message": "secrets.selector must not be empty, which would take every Secret for a kubeconfig",
}, {
    "rule": "!has(self.gcpProjects) || (has(self.allowAuth) && 'gcp' in self.allowAuth)",
    "message": "gcpProjects needs gcp in allowAuth: add that, or remove gcpProjects",
}]))]
pub struct Discovery {
    /// Cluster API's Clusters. Each has its kubeconfig under the key value of the Secret <name>-kubeconfig beside it,
    /// and its WorkloadCluster waits until that exists.
    #[serde(rename = "clusterAPI", default, skip_serializing_if = "Option::is_none")]
    pub cluster_api: Option<Search>,

    /// Argo CD's cluster Secrets, each named by its key name. Its config must hold a token or a client certificate, or
    /// sign in to a cloud that allowAuth lists. Argo CD's Secret for its own cluster has no credentials: join that
    /// cluster under the same name, or leave it out with selector.
    #[serde(rename = "argoCD", default, skip_serializing_if = "Option::is_none")]
    pub argo_cd: Option<Search>,

    /// Secrets that hold a kubeconfig, each named as the Secret is, less a final -kubeconfig. This needs a selector.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secrets: Option<Search>,

    /// ClusterProfiles of multicluster.x-k8s.io. Chandler uses the first of these access providers that a profile has:
    /// kubeconfig-secretreader, secretreader, aws, google and azure. Without one, the kubeconfig is in the Secret
    /// <name>-kubeconfig. Chandler reads Secrets only beside the profile.
    #[serde(rename = "clusterProfiles", default, skip_serializing_if = "Option::is_none")]
    pub cluster_profiles: Option<Search>,

    /// The clouds in which the clusters that this entry finds may use the operator's own identity. Chandler then
    /// recognises those clouds' exec stanzas, and never runs them. It takes the address and the CA from the cloud, and
    /// refuses an object whose server is another.
    #[serde(rename = "allowAuth", default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 3))]
    pub allow_auth: Vec<Cloud>,

    /// With allowAuth gcp, the Google projects that the clusters may be in. Defaults to the operator's own.
    #[serde(rename = "gcpProjects", default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256), inner(length(max = 128), pattern("^[a-z0-9][-a-z0-9.:]*$")))]
    pub gcp_projects: Vec<Name>,
}

/// Has the API server refuse an edit that leaves an entry without its selector, since every cluster there would join.
pub(super) fn stays_selective(schema: &mut Schema) {
    let selects = |(search, list)| {
        let selector = format!("it.{search}.selector");
        format!("(has(it.{search}) && has({selector}) && has({selector}.{list}) && size({selector}.{list}) > 0)")
    };
    let lists = ["clusterAPI", "argoCD", "secrets", "clusterProfiles"]
        .map(|search| [(search, "matchLabels"), (search, "matchExpressions")]);
    let is_selective = lists.into_iter().flatten().map(selects).collect::<Vec<_>>().join(" || ");
    let count = |entries| format!("{entries}.filter(it, {is_selective}).size()");
    let lost = format!("{} - {}", count("oldSelf"), count("self"));
    let message = "this takes out a selector, so that every cluster there would join: \
                   if you mean that, add an entry without one, and then remove the other in a second edit";
    schema::rule(schema, &format!("{lost} <= (size(oldSelf) > size(self) ? size(oldSelf) - size(self) : 0)"), message);
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Search {
    /// The namespaces to look in, which become guarded. Defaults to the operator's. There is no way to ask for all,
    /// because whoever can write such an object can add a cluster and receive secrets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 2000), inner(length(max = 63), pattern(schema::LABEL)))]
    pub namespaces: Vec<Name>,

    /// Only the objects with these labels. The API server refuses an edit that takes the selector out, since every
    /// cluster there would join. If you mean that, add an entry without a selector, and remove this entry in a second
    /// edit.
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
    #[serde(rename = "clusterProfiles")]
    ClusterProfile,
}

impl Discovery {
    pub fn search(&self) -> Option<(Origin, &Search)> {
        let all = [
            (Origin::ClusterApi, &self.cluster_api),
            (Origin::ArgoCd, &self.argo_cd),
            (Origin::Secret, &self.secrets),
            (Origin::ClusterProfile, &self.cluster_profiles),
        ];
        all.into_iter().find_map(|(origin, search)| Some((origin, search.as_ref()?)))
    }
}

impl Search {
    /// `operator_namespace` is the operator's namespace.
    pub fn namespaces<'a>(&'a self, operator_namespace: &'a Name) -> &'a [Name] {
        if self.namespaces.is_empty() { std::slice::from_ref(operator_namespace) } else { &self.namespaces }
    }
}
