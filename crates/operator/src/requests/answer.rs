//! Answers one request: judges it, writes its ManagedNamespace, and writes its status.

use std::sync::Arc;

use chandler_api::{Reason, RequestStatus};
use chandler_client::request;
use chandler_core::{
    inputs::{NamespaceFacts, OwnKind, TeamRequest, Tenant},
    json::ObjectExt,
    object::{Cause, Failure, Kind, Owner, Problem, Served},
    plan::{Plan, Requested},
    status::{RequestView, Status},
};
use jiff::Timestamp;
use kube::{api::GetParams, runtime::controller::Action};

use super::{context::RequestContext, intake::SeenRequest, policy, write};
use crate::provisioner::Shared;

pub async fn answer(seen: Arc<SeenRequest>, context: Arc<RequestContext>) -> Result<Action, Failure> {
    let (shared, request) = (&context.shared, &seen.request);
    let authorized_generation = policy::authorized_generation(shared, &seen).await?;
    let mut controller_state = context.controller_state.lock().await;
    let mut tenant = shared.cache.read().tenant(&request.namespace);
    tenant.is_author_unchecked = authorized_generation.is_none();
    let platform = tenant.platform(request).cloned();
    let plan = platform.as_ref().and_then(|name| shared.plans.borrow().get(name).cloned());
    // It is another installation's, or the Platform's first plan is yet to come.
    if plan.is_none() && platform.is_some_and(|name| shared.cache.read().has_platform(&name)) {
        return Ok(Action::await_change());
    }
    let is_new = tenant.granted(&request.name).is_none();
    let others = requests_beside(&context, request, &tenant);
    let mut judge = |tenant: &Tenant| {
        tenant.judge(request, &others, plan.as_ref().map(|it| it.fleet()), &mut controller_state.requestable_classes)
    };
    let mut verdict = judge(&tenant);
    if is_new && verdict.is_ok() {
        read_namespaces(shared, &mut tenant, request).await?;
        verdict = judge(&tenant);
    }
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

/// Those that it competes with for a place. One that has its place needs none.
fn requests_beside(context: &RequestContext, request: &TeamRequest, tenant: &Tenant) -> Vec<TeamRequest> {
    if tenant.granted(&request.name).is_some() {
        return Vec::new();
    }
    let all = context.store.state();
    all.iter().filter(|it| it.request.namespace == request.namespace).map(|it| it.request.clone()).collect()
}

/// The team's own namespace and its rivals: one that was made just before the request may not have come through its
/// watch yet.
async fn read_namespaces(shared: &Shared, tenant: &mut Tenant, request: &TeamRequest) -> Result<(), Failure> {
    let Some(namespaces) = Served::fixed(&Kind::Namespace).map(|it| it.objects(&Kind::Namespace, "")) else {
        return Ok(());
    };
    let read = |name| request::fetch(&shared.provisioner.client, namespaces.get_metadata(name, &GetParams::default()));
    let names = tenant.rivals(&request.name).chain([request.namespace.as_str()]);
    for answer in futures::future::join_all(names.map(read).collect::<Vec<_>>()).await {
        match answer {
            Ok(found) => drop(tenant.namespaces.insert(found.name().into(), NamespaceFacts::read(&found))),
            Err(Failure { cause: Cause::NotFound, .. }) => {}
            Err(failure) => return Err(failure),
        }
    }
    Ok(())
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

async fn write_status(shared: &Shared, seen: &SeenRequest, status: &RequestStatus) -> Result<(), Failure> {
    let (kind, served) = Served::requests();
    let collection = served.objects(&kind, &seen.request.namespace);
    let write = request::set_status(&collection, &seen.request.name, &seen.metadata.uid, status);
    match request::fetch_outline(&shared.provisioner.client, write).await {
        Err(failure) if failure.cause != Cause::NotFound => Err(failure),
        _ => Ok(()),
    }
}
