//! Helm's annotations on a hook.

use serde_json::Value;

use crate::object::{HELM_HOOK, Operation, ReleasePhase, annotation};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HookSettings {
    /// Empty for a test, and for what Helm does not know.
    pub events: Vec<(ReleasePhase, Operation)>,
    pub weight: i64,
    pub deletes_before: bool,
    pub deletes_on_success: bool,
    pub deletes_on_failure: bool,
}

impl HookSettings {
    /// `None` for an object that is no hook.
    pub fn read(manifest: &Value) -> Option<Self> {
        let has = |list: &str, word: &str| list.split(',').any(|it| it.trim().eq_ignore_ascii_case(word));
        // That one is Helm 2's way to install a CRD.
        let listed = annotation(manifest, HELM_HOOK).filter(|it| !has(it, "crd-install"))?;
        let operations = [Operation::Install, Operation::Upgrade, Operation::Rollback, Operation::Delete];
        let events = [ReleasePhase::Pre, ReleasePhase::Post].into_iter().flat_map(|it| operations.map(|op| (it, op)));
        let policies = annotation(manifest, "helm.sh/hook-delete-policy").unwrap_or("before-hook-creation");
        Some(Self {
            events: events.filter(|(phase, operation)| has(listed, &format!("{phase}-{operation}"))).collect(),
            weight: annotation(manifest, "helm.sh/hook-weight").and_then(|it| it.trim().parse().ok()).unwrap_or(0),
            deletes_before: has(policies, "before-hook-creation"),
            deletes_on_success: has(policies, "hook-succeeded"),
            deletes_on_failure: has(policies, "hook-failed"),
        })
    }

    pub fn runs_on(&self, operation: Operation) -> bool {
        self.events.iter().any(|(_, it)| *it == operation)
    }
}
