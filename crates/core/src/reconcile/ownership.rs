//! Whether an object that already exists may be written to.

use chandler_api::{Name, Reason, Side, keys};
use serde_json::{Map, Value};

use crate::{
    json::{Meta, ObjectExt, OwnerRef},
    object::{Fields, HELM_POLICY, Key, Kind, ManagedMetadata, Problem, annotation, label, other_manager},
    plan::Fleet,
};

const ARGO_OPTIONS: &str = "argocd.argoproj.io/sync-options";

/// Who is asking.
#[derive(Clone)]
pub struct OwnershipCheck {
    pub fleet: std::sync::Arc<Fleet>,
    pub side: Side,
    /// The UID that the object had when it was last seen to be ours.
    pub known_uid: Option<Name>,
}

impl OwnershipCheck {
    pub fn check(&self, key: &Key, object: &Value) -> Result<(), Problem> {
        let conflict = |cause: String| Err(Problem::new(Reason::Conflict, format!("{key} {cause}")).about(key));
        let adoptable = key.kind == Kind::Namespace
            || key.is_default_account()
            || self.fleet.adopt
            || annotation(object, keys::ADOPT) == Some("true");
        match ManagedMetadata::read(key, object) {
            Some(ManagedMetadata { platform, side, .. }) if side != self.side => {
                conflict(format!("is a {} object of Platform {platform}: use another name", side.label()))
            }
            // A workload cluster has one Platform: the one whose membership it bears.
            Some(ManagedMetadata { platform, side, .. }) if platform == self.fleet.name || side == Side::Workload => {
                Ok(())
            }
            Some(ManagedMetadata { platform, .. }) if self.fleet.rivals.contains(&platform) => {
                conflict(format!("serves Platform {platform}, and can serve only one: use another name"))
            }
            _ if adoptable => Ok(()),
            None if Fields::ours(object).is_some() || self.known_uid.as_deref() == object.meta(Meta::Uid).as_str() => {
                Ok(())
            }
            stamp => {
                let manager = stamp.map(|stamp| format!("the deleted Platform {}", stamp.platform));
                let manager = manager.or(other_manager(object).map(str::to_owned));
                let manager = manager.or(label(object, keys::MANAGED_BY).map(str::to_owned));
                let manager = manager.as_deref().unwrap_or("someone else");
                conflict(format!("exists and is managed by {manager}: {}", how_to_hand_over()))
            }
        }
    }
}

pub fn how_to_hand_over() -> String {
    format!("annotate it with {}=true to hand it over, or remove it", keys::ADOPT)
}

/// The annotations that the object lacks, if Flux or Argo CD is not to delete it when it leaves their repository.
pub fn shield(object: &Value) -> Map<String, Value> {
    let mut wanted = Vec::new();
    if label(object, "kustomize.toolkit.fluxcd.io/name").is_some() {
        wanted.push(("kustomize.toolkit.fluxcd.io/prune", "disabled".to_owned()));
    }
    if label(object, "helm.toolkit.fluxcd.io/name").is_some() {
        wanted.push((HELM_POLICY.0, HELM_POLICY.1.to_owned()));
    }
    let argo_labels = ["argocd.argoproj.io/instance", "app.kubernetes.io/instance"];
    if annotation(object, "argocd.argoproj.io/tracking-id").is_some()
        || argo_labels.iter().any(|key| label(object, key).is_some())
    {
        let given = annotation(object, ARGO_OPTIONS).unwrap_or_default().split(',').map(str::trim);
        let kept = given
            .filter(|option| !option.is_empty() && !option.starts_with("Prune=") && !option.starts_with("Delete="));
        wanted.push((ARGO_OPTIONS, kept.chain(["Prune=false", "Delete=false"]).collect::<Vec<_>>().join(",")));
    }
    let lacking = wanted.into_iter().filter(|(key, value)| annotation(object, key) != Some(value));
    lacking.map(|(key, value)| (key.to_owned(), value.into())).collect()
}

pub fn controller(object: &Value) -> Option<OwnerRef<'_>> {
    object.owners().find(|owner| owner.controller == Some(true))
}

pub fn is_controlled_by(object: &Value, uid: &Name) -> bool {
    controller(object).is_some_and(|owner| owner.uid == *uid)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shield_of(labels: &Value, annotations: &Value) -> Value {
        shield(&json!({ "metadata": { "labels": labels, "annotations": annotations } })).into()
    }

    #[test]
    fn each_tool_is_asked_once_in_its_own_words_to_leave_the_object() {
        let argo = json!({ ARGO_OPTIONS: "Prune=false,Delete=false" });
        for (label, wanted) in [
            ("kustomize.toolkit.fluxcd.io/name", json!({ "kustomize.toolkit.fluxcd.io/prune": "disabled" })),
            ("helm.toolkit.fluxcd.io/name", json!({ "helm.sh/resource-policy": "keep" })),
            ("argocd.argoproj.io/instance", argo.clone()),
            ("app.kubernetes.io/instance", argo),
            ("team", json!({})),
        ] {
            let labels = json!({ label: "apps" });
            assert_eq!(shield_of(&labels, &json!({})), wanted, "{label}");
            assert_eq!(shield_of(&labels, &wanted), json!({}), "{label}");
        }
    }

    #[test]
    fn argo_cds_other_options_stay() {
        let annotations = json!({ "argocd.argoproj.io/tracking-id": "x", ARGO_OPTIONS: "Prune=confirm, Replace=true" });
        assert_eq!(shield_of(&json!({}), &annotations)[ARGO_OPTIONS], "Replace=true,Prune=false,Delete=false");
    }
}
