//! What ties a volume to the objects whose deletion would take it along.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde_json::Value;

use crate::json::{Meta, ObjectExt, items, view};

pub fn owner_references(object: &Value) -> Vec<OwnerReference> {
    items(object.meta(Meta::OwnerReferences)).map(view).collect()
}

/// Whether a StatefulSet's retention policy deletes claims on this occasion: `whenDeleted` or `whenScaled`.
fn deletes_claims(stateful_set: &Value, occasion: &str) -> bool {
    stateful_set.spec()["persistentVolumeClaimRetentionPolicy"][occasion] == "Delete"
}

/// Whether a StatefulSet has a Pod that its next version lacks, and deletes the claims of such Pods.
pub fn sheds_claims(stateful_set: &Value, next: &Value) -> bool {
    let ordinals = |set: &Value| {
        let start = set.spec()["ordinals"]["start"].as_u64().unwrap_or(0);
        start..start.saturating_add(set.spec()["replicas"].as_u64().unwrap_or(1))
    };
    let (had, has) = (ordinals(stateful_set), ordinals(next));
    let deletes = [stateful_set, next].iter().any(|set| deletes_claims(set, "whenScaled"));
    deletes && !had.is_empty() && (has.start > had.start || has.end < had.end)
}

/// How the names of a StatefulSet's claims begin, if its policy deletes them. Its controller gives those claims an
/// owner reference, but perhaps has not done so yet.
pub fn claim_prefixes(stateful_set: &Value) -> Vec<String> {
    let deletes = ["whenDeleted", "whenScaled"].iter().any(|occasion| deletes_claims(stateful_set, occasion));
    let templates = items(&stateful_set.spec()["volumeClaimTemplates"]).filter(|_| deletes);
    templates.map(|template| format!("{}-{}-", template.name(), stateful_set.name())).collect()
}

pub fn has_claim_prefix(claim: &str, prefix: &str) -> bool {
    claim.strip_prefix(prefix).is_some_and(|ordinal| ordinal.parse::<u32>().is_ok())
}

/// The claims of a Pod's ephemeral volumes. They are scratch space that ends with the Pod, and one that outlived it
/// would keep the next Pod of that name from starting.
pub fn ephemeral_claims(pod: &Value) -> Vec<String> {
    let volumes = items(&pod.spec()["volumes"]).filter(|volume| volume["ephemeral"].is_object());
    volumes.filter_map(|volume| Some(format!("{}-{}", pod.name(), volume["name"].as_str()?))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_stateful_set_endangers_only_its_own_claims_and_only_under_delete() {
        let mut set = json!({ "metadata": { "name": "db" } });
        set["spec"]["volumeClaimTemplates"] = json!([{ "metadata": { "name": "data" } }]);
        assert!(claim_prefixes(&set).is_empty());
        set["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] = "Delete".into();
        let matches = |claim| claim_prefixes(&set).iter().any(|prefix| has_claim_prefix(claim, prefix));
        assert_eq!(["data-db-12", "data-db-2-0", "data-db-", "logs-db-0"].map(matches), [true, false, false, false]);
    }

    #[test]
    fn only_an_ephemeral_volume_is_scratch_space() {
        let volumes = json!([{ "name": "tmp", "ephemeral": {} }, { "name": "data", "persistentVolumeClaim": {} }]);
        let pod = json!({ "metadata": { "name": "db-0" }, "spec": { "volumes": volumes } });
        assert_eq!(ephemeral_claims(&pod), ["db-0-tmp"]);
    }
}
