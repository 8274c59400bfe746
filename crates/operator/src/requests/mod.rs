//! The controller of NamespaceRequests. It keeps a ManagedNamespace for each that is granted, and mirrors its status.
//!
//! ```text
//! intake (the watch) ─> kube-runtime's Controller ─> answer (judge, write the ManagedNamespace, write the status)
//! follow (all else that bears on a request) ─┘ └─> sweep (the ManagedNamespaces whose requests or teams are gone)
//! ```
//!
//! A request with `spec.review` goes to `review` instead, which has it judged alike and writes only its status.
//!
//! What the Controller's `watches` would add comes from the cache that the coordinators have anyway.

mod answer;
mod context;
mod follow;
mod intake;
mod judge;
mod policy;
mod review;
mod sweep;
mod write;

use std::{sync::Arc, time::Duration};

use chandler_core::object::Failure;
use futures::{StreamExt, channel::mpsc};
use kube::runtime::{
    Controller, WatchStreamExt,
    controller::{Action, Config},
    reflector,
};

use crate::provisioner::Shared;
use context::RequestContext;
use intake::SeenRequest;

const AT_ONCE: u16 = 8;
const RETRY: Duration = Duration::from_secs(2);

/// Never returns. While requests cannot be listed, as before their CRD is installed, nothing is done about any.
pub async fn run(shared: Arc<Shared>) {
    let (store, writer) = reflector::store();
    let context = Arc::new(RequestContext::new(shared.clone(), store.clone()));
    let requests = reflector(writer, intake::events(shared)).inspect({
        let context = context.clone();
        move |_| context.seen.notify_one()
    });
    let (trigger, triggers) = mpsc::unbounded();
    let controller = Controller::for_stream(requests.applied_objects(), store)
        .reconcile_on(triggers)
        .with_config(Config::default().concurrency(AT_ONCE))
        .run(answer::answer, retry, context.clone());
    tokio::join!(controller.for_each(async |_| {}), follow::follow(&context, trigger));
}

fn retry(seen: Arc<SeenRequest>, failure: &Failure, _: Arc<RequestContext>) -> Action {
    let object = format_args!("NamespaceRequest/{}/{}", seen.request.namespace, seen.request.name);
    tracing::warn!(%object, error = %failure, "cannot answer the request; retrying");
    Action::requeue(RETRY)
}
