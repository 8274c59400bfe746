//! Answers one request: judges it, writes its ManagedNamespace, and writes its status.

use std::sync::Arc;

use jiff::Timestamp;
use kube::{api::GetParams, runtime::controller::Action};
use serde_json::json;

use super::{context::RequestContext, intake::SeenRequest};
use crate::{
    api::{ManagedNamespace, ManagedNamespaceSpec, Name, Reason, RequestStatus, keys},
    client::{params, request},
    inputs::{NamespaceFacts, OwnKind, TeamRequest, Tenant},
    json::ObjectExt,
    object::{Cause, Failure, Kind, Owner, Problem, Served},
    operator::provisioner::Shared,
    plan::Plan,
    status::{RequestView, Status},
};

/// The fields of a ManagedNamespace that follow from its request. The platform team may set the others.
const OWN_FIELDS: [&str; 6] = ["classes", "values", "secrets", "clusterNames", "clusterSelector", "deletionPolicy"];

pub async fn answer(seen: Arc<SeenRequest>, context: Arc<RequestContext>) -> Result<Action, Failure> {
    let (shared, request) = (&context.shared, &seen.request);
    let mut desk = context.desk.lock().await;
    let mut tenant = shared.cache.read().tenant(&request.namespace);
    let platform = tenant.platform(request).cloned();
    let plan = platform.as_ref().and_then(|name| shared.plans.borrow().get(name).cloned());
    // It is another installation's, or the Platform's first plan is yet to come.
    if plan.is_none() && platform.is_some_and(|name| shared.cache.read().has_platform(&name)) {
        return Ok(Action::await_change());
    }
    let is_new = tenant.granted(&request.name).is_none();
    let others = requests_beside(&context, request, &tenant);
    let mut judge =
        |tenant: &Tenant| tenant.judge(request, &others, plan.as_ref().map(|it| it.fleet()), &mut desk.offers);
    let mut verdict = judge(&tenant);
    if is_new && verdict.is_ok() {
        read_rivals(shared, &mut tenant, &request.name).await?;
        verdict = judge(&tenant);
    }
    desk.tied.extend(request.created.filter(|_| !is_new || verdict.is_ok()).map(|at| (request.name.clone(), at)));
    let mut outcome = Ok(Action::await_change());
    if let Some(wanted) = verdict.as_ref().ok().filter(|wanted| tenant.granted(&request.name) != Some(wanted)) {
        match grant(shared, request, wanted, is_new).await {
            Ok(()) => {}
            Err(failure) if !matches!(failure.cause, Cause::Forbidden | Cause::Invalid) => return Err(failure),
            Err(failure) => {
                let message = "its ManagedNamespace is not accepted: ask the platform team, who can read the cause in the operator's log";
                (verdict, outcome) = (Err(Problem::new(Reason::ApplyFailed, message)), Err(failure));
            }
        }
    }
    drop(desk);
    if let Some(status) =
        status(shared, &seen, plan.as_deref(), verdict.err()).filter(|it| Some(it) != seen.status.as_ref())
    {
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

/// A namespace that was made just before the request may not have come through its watch yet.
async fn read_rivals(shared: &Shared, tenant: &mut Tenant, name: &Name) -> Result<(), Failure> {
    let Some(namespaces) = Served::fixed(&Kind::Namespace).map(|it| it.objects(&Kind::Namespace, "")) else {
        return Ok(());
    };
    let read = |name| request::fetch(&shared.provisioner.client, namespaces.get_metadata(name, &GetParams::default()));
    for answer in futures::future::join_all(tenant.rivals(name).map(read).collect::<Vec<_>>()).await {
        match answer {
            Ok(found) => drop(tenant.namespaces.insert(found.name().into(), NamespaceFacts::read(&found))),
            Err(Failure { cause: Cause::NotFound, .. }) => {}
            Err(failure) => return Err(failure),
        }
    }
    Ok(())
}

/// It is created only if the name is free, and changed only if it is still this namespace's.
async fn grant(
    shared: &Shared,
    request: &TeamRequest,
    spec: &ManagedNamespaceSpec,
    is_new: bool,
) -> Result<(), Failure> {
    let (kind, served) = OwnKind::Namespaces.served();
    let collection = served.objects(&kind, "");
    let mut object = json!(ManagedNamespace::new(&request.name, spec.clone()));
    let prepared = if is_new {
        object.set_label(keys::MANAGED_BY, keys::MANAGER);
        collection.create(&params::post(), object.to_string().into_bytes())
    } else {
        let fields = OWN_FIELDS.map(|field| (["spec", field], object.spec()[field].clone()));
        let patch = params::set_if((["spec", "requestedBy"], json!(request.namespace)), fields);
        collection.patch(&request.name, &params::patch(), &patch)
    };
    let written = request::fetch(&shared.provisioner.client, prepared).await?;
    tracing::info!(object = %format_args!("NamespaceRequest/{}/{}", request.namespace, request.name), "granted");
    shared.cache.write().given_back.remove(&request.name);
    let urgency = shared.cache.write().see(OwnKind::Namespaces, &written, false);
    shared.announce(urgency);
    Ok(())
}

/// `None` while the status of its ManagedNamespace is yet to come.
fn status(shared: &Shared, seen: &SeenRequest, plan: Option<&Plan>, refusal: Option<Problem>) -> Option<RequestStatus> {
    let (cache, name) = (shared.cache.read(), &seen.request.name);
    let own = cache.resources.get(&(OwnKind::Namespaces, name.clone()));
    let own = own.filter(|it| it.requested_by() == Some(&seen.request.namespace));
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
