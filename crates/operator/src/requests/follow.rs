//! Has a request answered again when something else that bears on it has changed.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::Duration,
};

use chandler_api::Reason;
use chandler_core::{inputs::OwnKind, object::Owner};
use futures::channel::mpsc::UnboundedSender;
use kube::runtime::reflector::ObjectRef;

use super::{context::RequestContext, intake::SeenRequest, sweep::sweep};
use crate::{process::when, provisioner::Shared};

/// The least time between two looks. It grows with the work, as a coordinator's does.
const REST: Duration = Duration::from_millis(20);
const REST_FACTOR: u32 = 20;
const RETRY: Duration = Duration::from_secs(2);

pub async fn follow(context: &RequestContext, trigger: UnboundedSender<ObjectRef<SeenRequest>>) {
    let RequestContext { shared, store, seen, .. } = context;
    let (mut changed, mut minor_change) = (shared.changed.subscribe(), shared.minor_change.subscribe());
    let mut planned = shared.plans.subscribe();
    let (hasher, mut known) = (RandomState::new(), HashMap::new());
    if store.wait_until_ready().await.is_err() {
        return;
    }
    loop {
        let started = std::time::Instant::now();
        let before = std::mem::take(&mut known);
        for request in store.state() {
            let (reference, digest) = (ObjectRef::from_obj(&*request), digest(shared, &request, &hasher));
            if before.get(&reference) != Some(&digest) && trigger.unbounded_send(reference.clone()).is_err() {
                return;
            }
            known.insert(reference, digest);
        }
        let rest = REST.max(started.elapsed() * REST_FACTOR);
        let is_swept = sweep(context).await;
        tokio::time::sleep(rest).await;
        let is_idle = known.is_empty() && !has_grants(shared);
        tokio::select! {
            () = seen.notified() => {}
            _ = changed.changed() => {}
            _ = minor_change.changed(), if !is_idle => {}
            _ = planned.changed(), if !is_idle => {}
            () = when((!is_swept).then(|| tokio::time::sleep(RETRY))) => {}
        }
    }
}

fn has_grants(shared: &Shared) -> bool {
    shared.cache.read().resources.values().any(|it| it.requested_by().is_some())
}

/// Changes whenever the answer may.
fn digest(shared: &Shared, seen: &SeenRequest, hasher: &RandomState) -> u64 {
    let (cache, plans) = (shared.cache.read(), shared.plans.borrow());
    let granted = cache.resources.get(&(OwnKind::Namespaces, seen.request.name.clone()));
    let owner = Owner::Namespace(seen.request.name.clone());
    let planned = granted.and_then(|it| plans.get(&it.platform)?.owners.get(&owner));
    let classes =
        planned.iter().flat_map(|it| &it.classes).map(|name| cache.resources.get(&(OwnKind::Classes, name.clone())));
    let classes: Vec<_> = classes.map(|class| class.map(|it| (&it.uid, it.generation))).collect();
    let ready = seen.status.as_ref().and_then(|status| status.summary.condition("Ready"));
    let is_settled = planned.is_some() && ready.is_some_and(|it| it.reason.parse() != Ok(Reason::RequestRefused));
    // Any spec, namespace or fleet may be what a refusal was about.
    let fleets = || plans.values().map(|plan| Arc::as_ptr(&plan.constraints.fleet)).collect::<Vec<_>>();
    hasher.hash_one((
        (&seen.metadata.uid, &seen.metadata.resource_version),
        granted.map(|it| (&it.uid, it.version)),
        planned.map(|it| it.changed_at),
        classes,
        cache.namespaces.get(&seen.request.namespace),
        (!is_settled).then(|| (cache.edits, fleets())),
    ))
}
