//! Edits of `managedFields`, for what server-side apply cannot do by itself.
//!
//! An apply removes only the fields that Chandler alone manages. So where a field has to go, Chandler first becomes
//! its only manager. That changes no content: the apply that follows does, and is validated as a whole.

use std::collections::BTreeSet;

use chandler_api::keys::{self, MANAGER};
use serde_json::{Value, json};

use super::{Cause, Failure, FieldPath, Phrase, annotation};
use crate::json::{ManagedFields, Meta, ObjectExt};

/// The managers that apply manifests as Chandler does, by the start of their names.
const DEPLOYERS: [&str; 5] = ["kubectl", "helm", "kustomize-controller", "argocd", "before-first-apply"];

/// A ServiceAccount's list, which has one manager although several add to it.
pub const PULL_SECRETS: &str = "imagePullSecrets";

/// Each field as its steps in `fieldsV1`.
type FieldSet = BTreeSet<Vec<String>>;

/// A part of an object, in the steps of `fieldsV1`. `None` is any item of a list.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ManagedFieldPath(Vec<Option<String>>);

impl ManagedFields<'_> {
    fn is_deployer(&self) -> bool {
        DEPLOYERS.iter().any(|start| self.manager.starts_with(start))
    }

    /// `kubectl scale` is a person, and is drift.
    pub(super) fn is_autoscaler(&self) -> bool {
        self.subresource == "scale" && !self.is_deployer()
    }

    fn set(&self) -> FieldSet {
        fn collect(node: &Value, path: &mut Vec<String>, set: &mut FieldSet) {
            let Some(children) = node.as_object() else { return };
            if !path.is_empty() && (children.is_empty() || children.contains_key(".")) {
                set.insert(path.clone());
            }
            for (step, child) in children.iter().filter(|(step, _)| *step != ".") {
                path.push(step.clone());
                collect(child, path, set);
                path.pop();
            }
        }
        let mut set = FieldSet::new();
        collect(self.fields, &mut Vec::new(), &mut set);
        set
    }
}

/// Whether the object has to be read before it is applied.
pub(super) fn has_co_managers(object: &Value) -> bool {
    if annotation(object, keys::PULL_SECRETS).is_some() || is_managed_by_us(object, PULL_SECRETS) {
        return true;
    }
    let Some(ours) = object.managed_fields().find(ManagedFields::is_ours) else { return false };
    object.managed_fields().any(|it| it.is_autoscaler() || (it.is_deployer() && overlap(it.fields, ours.fields)))
}

fn overlap(one: &Value, other: &Value) -> bool {
    let Some((one, other)) = one.as_object().zip(other.as_object()) else { return false };
    (one.is_empty() && other.is_empty())
        || one.iter().any(|(step, child)| other.get(step).is_some_and(|it| overlap(child, it)))
}

/// The fields that an autoscaler has set.
pub fn scaled_fields(object: &Value) -> Vec<FieldPath> {
    let sets = object.managed_fields().filter(ManagedFields::is_autoscaler).flat_map(|it| it.set());
    sets.map(|field| FieldPath::new(field.iter().map(|step| step.strip_prefix("f:").unwrap_or(step)))).collect()
}

pub fn is_managed_by_us(object: &Value, field: &str) -> bool {
    object.managed_fields().any(|it| it.is_ours() && it.fields.get(format!("f:{field}")).is_some())
}

/// The `managedFields` in which no deployer shares a field with Chandler, unless they are that already.
pub fn without_deployers(object: &Value) -> Option<Value> {
    let ours = own_set(object);
    rewrite(object, &ours, |entry, field| entry.is_deployer() && ours.contains(field))
}

/// The `managedFields` in which Chandler alone has all that lies in these regions, defaults included.
pub fn seize(object: &Value, regions: &BTreeSet<ManagedFieldPath>) -> Option<Value> {
    let before = own_set(object);
    // What someone added to a list of containers is theirs, with all that is in it.
    let is_own_item = |item: &[String]| before.is_empty() || before.contains(item);
    let is_inside = |field: &[String]| regions.iter().any(|region| region.holds(field, is_own_item));
    let mut ours = before.clone();
    ours.extend(object.managed_fields().flat_map(|it| it.set()).filter(|field| is_inside(field)));
    ours.extend(regions.iter().flat_map(|region| region.fields_of(object)));
    rewrite(object, &ours, |_, field| is_inside(field))
}

fn own_set(object: &Value) -> FieldSet {
    object.managed_fields().find(ManagedFields::is_ours).map(|it| it.set()).unwrap_or_default()
}

fn rewrite(object: &Value, ours: &FieldSet, loses: impl Fn(&ManagedFields, &Vec<String>) -> bool) -> Option<Value> {
    let own = json!({ "manager": MANAGER, "operation": "Apply", "apiVersion": object.api_version(), "fieldsType": "FieldsV1" });
    let (mut entries, mut own, mut differs) = (Vec::new(), own, *ours != own_set(object));
    for (entry, stored) in object.managed_fields().zip(crate::json::items(object.meta(Meta::ManagedFields))) {
        let (mut set, mut stored) = (entry.set(), stored.clone());
        if entry.is_ours() {
            own = stored;
            continue;
        }
        differs |= set.extract_if(.., |field| loses(&entry, field)).count() > 0;
        stored["fieldsV1"] = tree(&set);
        entries.extend((!set.is_empty()).then_some(stored));
    }
    own["fieldsV1"] = tree(ours);
    entries.push(own);
    differs.then(|| entries.into())
}

/// Children sort after their parents, so going backwards each node is complete when it is marked.
fn tree(set: &FieldSet) -> Value {
    let mut root = json!({});
    for field in set.iter().rev() {
        let node = field.iter().fold(&mut root, |node, step| &mut node[step]);
        if node.is_null() { *node = json!({}) } else { node["."] = json!({}) }
    }
    root
}

impl ManagedFieldPath {
    /// The parts of an object that an API server's refusal blames.
    pub fn blamed_by(refusal: &Failure) -> BTreeSet<Self> {
        let may_be_mended = refusal.cause == Cause::Invalid && !refusal.says(Phrase::Immutable);
        refusal.refused_fields().iter().filter(|_| may_be_mended).map(|field| Self::around(field)).collect()
    }

    /// The list or map that holds the field, since a field is refused for what stands beside it. A spec and a container
    /// hold too much else.
    fn around(field: &str) -> Self {
        let step = |part: &str| (!part.ends_with(']')).then(|| format!("f:{part}"));
        let mut steps: Vec<_> = field.split(['.', '[']).map(step).collect();
        let names: Vec<_> = steps.iter().map(Option::as_deref).collect();
        if !matches!(names[..], [.., Some("f:spec"), _] | [.., Some("f:containers" | "f:initContainers"), None, _]) {
            steps.pop();
        }
        steps.pop_if(|step| step.is_none());
        Self(steps)
    }

    fn holds(&self, field: &[String], is_own_item: impl Fn(&[String]) -> bool) -> bool {
        let matches = |(at, step): (usize, &Option<String>)| {
            step.as_ref().map_or_else(|| is_own_item(&field[..=at]), |it| *it == field[at])
        };
        field.len() >= self.0.len() && self.0.iter().enumerate().all(matches)
    }

    /// Itself and its keys. A default has no manager, so only the object shows it.
    fn fields_of(&self, object: &Value) -> FieldSet {
        let Some(steps) = self.0.iter().cloned().collect::<Option<Vec<_>>>() else { return FieldSet::new() };
        let Some(node) = steps.iter().try_fold(object, |node, step| node.get(step.strip_prefix("f:")?)) else {
            return FieldSet::new();
        };
        let keys = node.as_object().into_iter().flatten().map(|(key, _)| [&steps[..], &[format!("f:{key}")]].concat());
        keys.chain([steps.clone()]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_blames_what_holds_the_field_but_never_a_whole_spec_or_container() {
        for (field, region) in [
            ("spec.ports[1].name", "spec.ports"),
            ("spec.ports[1]", "spec.ports"),
            ("spec.strategy.rollingUpdate", "spec.strategy"),
            ("spec.loadBalancerSourceRanges", "spec.loadBalancerSourceRanges"),
            ("spec.template.spec.containers[0].livenessProbe", "spec.template.spec.containers.*.livenessProbe"),
            ("spec.template.spec.containers[0].env[2].valueFrom", "spec.template.spec.containers.*.env"),
        ] {
            let expected =
                ManagedFieldPath(region.split('.').map(|step| (step != "*").then(|| format!("f:{step}"))).collect());
            assert_eq!(
                ManagedFieldPath::blamed_by(&Failure::new(
                    Cause::Invalid,
                    format!("is invalid: [{field}: Forbidden: no]")
                )),
                [expected].into(),
                "{field}"
            );
        }
    }

    #[test]
    fn only_a_deployer_loses_its_share_and_it_keeps_what_is_its_alone() {
        let entry = |manager, operation, keys: &[&str]| {
            let data: Value = keys.iter().map(|key| (*key, json!({}))).collect();
            json!({ "manager": manager, "operation": operation, "fieldsV1": { "f:data": data } })
        };
        let object = |entries: Value| json!({ "metadata": { "managedFields": entries } });
        let (ours, injector) = (entry("chandler", "Apply", &["f:a"]), entry("injector", "Update", &["f:a"]));
        let before =
            object(json!([entry("kubectl-client-side-apply", "Update", &[".", "f:a", "f:b"]), injector, ours]));
        let after = without_deployers(&before).unwrap();
        assert_eq!(after, json!([entry("kubectl-client-side-apply", "Update", &[".", "f:b"]), injector, ours]));
        assert!(has_co_managers(&before) && !has_co_managers(&object(after.clone())));
        assert_eq!(without_deployers(&object(after)), None);
    }
}
