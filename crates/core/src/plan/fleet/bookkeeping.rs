//! The objects that a Platform keeps about itself: a WorkloadCluster for each member, and its own ClusterSecretRefresh.

use chandler_api::{API_VERSION, VERSION, keys, workload_cluster_name};
use serde_json::{Value, json};

use crate::{
    object::{Category, Key, Kind, Owner},
    plan::{Body, Claim, ClaimGroup, Fleet, Object, Role, Version},
};

pub fn unit(fleet: &Fleet) -> ClaimGroup {
    if fleet.is_deleted() {
        return ClaimGroup::default();
    }
    let owner = Owner::Platform(fleet.name.clone());
    let claim = |spec: Value| {
        let parent =
            json!({ "apiVersion": API_VERSION, "kind": "Platform", "name": fleet.name, "uid": fleet.object_uid });
        let content = json!({ "metadata": { "ownerReferences": [parent] }, "spec": spec });
        let object = Object::new(Category::Bookkeeping, Version::Exactly(VERSION.into()), &content);
        Claim::new(&owner, Body::Object(object.into()))
    };
    let clusters = fleet.members.keys().map(|cluster| {
        let key = Key::cluster_scoped(Kind::WorkloadCluster, workload_cluster_name(&fleet.name, cluster));
        (key, claim(json!({ "platform": fleet.name, "cluster": cluster })))
    });
    let refresh = claim(json!({
        "platform": fleet.name,
        "serviceAccountSelector": {
            "matchLabels": { keys::PLATFORM: fleet.name },
            "matchExpressions": [{ "key": keys::ROLE, "operator": "In", "values": Role::ALL.map(Role::label) }],
        },
        "tokenTTL": fleet.tokens.ttl,
        "refreshInterval": fleet.tokens.refresh_interval,
    }));
    let refresh = (Key::cluster_scoped(Kind::Refresh, fleet.name.clone()), refresh);
    ClaimGroup { provisioner: clusters.chain([refresh]).collect(), ..ClaimGroup::default() }
}
