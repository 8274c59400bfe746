//! The namespaces in which a chart may look things up: the release's own, and those where its render writes an object.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::Name;
use chandler_core::{
    object::{Kind, Operation, RenderMode},
    plan::Bundle,
};

use super::Job;
use crate::FetchError;

/// By kind, the namespaces of the objects that this operation writes. A hook of another operation is not among them.
fn written(bundle: &Bundle, mode: RenderMode) -> BTreeMap<&Kind, BTreeSet<&Name>> {
    let operation = if mode == RenderMode::Upgrade { Operation::Upgrade } else { Operation::Install };
    let mut written = BTreeMap::<_, BTreeSet<_>>::new();
    for item in bundle.items.iter().filter(|item| !item.key.namespace.is_empty()) {
        let is_applied = item.body.object().is_some_and(|object| !object.ignored);
        if is_applied && item.hook.as_ref().is_none_or(|hook| hook.runs_on(operation)) {
            written.entry(&item.key.kind).or_default().insert(&item.key.namespace);
        }
    }
    written
}

impl Job<'_> {
    /// An object counts only if its kind has namespaces, and is one that the member serves or the chart defines.
    pub async fn scope_of(
        &self,
        bundle: &Bundle,
        mode: RenderMode,
        defined: &BTreeSet<Name>,
    ) -> Result<BTreeSet<Name>, FetchError> {
        let mut scope = BTreeSet::from([self.render_input.namespace.clone()]);
        for (kind, namespaces) in written(bundle, mode) {
            if namespaces.iter().all(|it| scope.contains(*it)) {
                continue;
            }
            // A bundle has taken the namespace off the objects of its own cluster-scoped kinds.
            let (group, name) = (format!("{}/", kind.group()), format!("/{}", kind.name()));
            let is_defined = |api: &Name| api.starts_with(&group) && api.ends_with(&name);
            let served = self.member_context.served(kind).await?;
            if served.map_or_else(|| defined.iter().any(is_defined), |it| it.namespaced) {
                scope.extend(namespaces.into_iter().cloned());
            }
        }
        Ok(scope)
    }
}
