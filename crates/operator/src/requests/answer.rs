//! Answers one request: judges it, writes its ManagedNamespace, and writes its status.

use std::sync::Arc;

use chandler_api::{Reason, RequestStatus};
use chandler_client::request;
use chandler_core::{
    inputs::OwnKind,
    object::{Cause, Failure, Owner, Problem, Served},
    plan::{Plan, Requested},
    status::{RequestView, Status},
};
use jiff::Timestamp;
use kube::runtime::controller::Action;

use super::{
    context::RequestContext,
    intake::SeenRequest,
    judge::{Judgement, judge},
    policy, review, write,
};
use crate::provisioner::Shared;

pub async fn answer(seen: Arc<SeenRequest>, context: Arc<RequestContext>) -> Result<Action, Failure> {
    let (shared, request) = (&context.shared, &seen.request);
    if request.review().is_some() {
        return review::answer(&seen, &context).await.map(|()| Action::await_change());
    }
    let authorized_generation = policy::authorized_generation(shared, &seen).await?;
    let mut controller_state = context.controller_state.lock().await;
    let judged = judge(&context, request, authorized_generation.is_none(), &mut controller_state.requestable_classes);
    let Some(Judgement { tenant, plan, mut verdict }) = judged.await? else { return Ok(Action::await_change()) };
    let is_new = tenant.granted(&request.name).is_none();
    controller_state
        .tied
        .extend(request.created.filter(|_| !is_new || verdict.is_ok()).map(|at| (request.name.clone(), at)));
    let mut outcome = Ok(Action::await_change());
    let planned =
        plan.as_ref().and_then(|plan| Some((plan, plan.owners.get(&Owner::Namespace(request.name.clone()))?)));
    // An edit gives things up when it is first answered. One that an earlier release has refused gives up nothing.
    let is_answered =
        seen.status.as_ref().is_some_and(|it| Some(it.summary.observed_generation) == seen.metadata.generation);
    let remainder = || {
        let (plan, planned) = planned.filter(|_| !is_answered)?;
        tenant.remainder(request, plan.fleet(), &planned.placed)
    };
    let (before, wanted) = (tenant.granted(&request.name), verdict.clone().ok().or_else(remainder));
    if let Some(wanted) = wanted.filter(|wanted| before != Some(wanted)) {
        match write::grant(shared, &request.name, &wanted, before).await {
            Ok(()) => {
                let object = format_args!("NamespaceRequest/{}/{}", request.namespace, request.name);
                tracing::info!(%object, is_refused = verdict.is_err(), "wrote its ManagedNamespace");
            }
            Err(failure) if !matches!(failure.cause, Cause::Forbidden | Cause::Invalid) => return Err(failure),
            Err(failure) => {
                let message = "its ManagedNamespace is not accepted: ask the platform team, who can read the cause in the operator's log";
                (verdict, outcome) = (Err(Problem::new(Reason::ApplyFailed, message)), Err(failure));
            }
        }
    }
    drop(controller_state);
    let status = status(shared, &seen, plan.as_deref(), verdict.err());
    let status = status.map(|status| RequestStatus { authorized_generation, ..status });
    if let Some(status) = status.filter(|it| Some(it) != seen.status.as_ref()) {
        write_status(shared, &seen, &status).await?;
    }
    outcome
}

/// `None` while the status of its ManagedNamespace is yet to come.
fn status(shared: &Shared, seen: &SeenRequest, plan: Option<&Plan>, refusal: Option<Problem>) -> Option<RequestStatus> {
    let (cache, name) = (shared.cache.read(), &seen.request.name);
    let own = cache.resources.get(&(OwnKind::Namespaces, name.clone()));
    let is_withdrawn =
        cache.tenant(&seen.request.namespace).granted(name).map(|it| Requested::is_withdrawn(&it.placement));
    let own = own.filter(|_| is_withdrawn.is_some());
    let planned = plan.and_then(|plan| plan.owners.get(&Owner::Namespace(name.clone())));
    let placed = match planned.filter(|it| it.problems.iter().all(|problem| problem.reason != Reason::ClassUnusable)) {
        Some(planned) => planned.placed.clone(),
        // Without its class, every cluster stands in for those that are offered.
        None => Arc::new(seen.status.iter().flat_map(|status| status.cluster_names.clone()).collect()),
    };
    let granted = match own {
        Some(own) => {
            Some(own.status.as_deref().map(Status::summary).filter(|it| it.observed_generation == own.generation)?)
        }
        None if refusal.is_none() => return None,
        None => None,
    };
    let view = RequestView {
        name,
        generation: seen.metadata.generation.unwrap_or(1),
        before: seen.status.as_ref(),
        granted: granted.map(|summary| (summary, &*placed)),
        refusal,
        is_withdrawn: is_withdrawn == Some(true),
    };
    Some(view.status(Timestamp::now()))
}

pub async fn write_status(shared: &Shared, seen: &SeenRequest, status: &RequestStatus) -> Result<(), Failure> {
    let (kind, served) = Served::requests();
    let collection = served.objects(&kind, &seen.request.namespace);
    let write = request::set_status(&collection, &seen.request.name, &seen.metadata.uid, status);
    match request::fetch_outline(&shared.provisioner.client, write).await {
        Err(failure) if failure.cause != Cause::NotFound => Err(failure),
        _ => Ok(()),
    }
}
