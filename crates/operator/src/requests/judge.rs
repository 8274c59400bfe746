//! Gathers what bears on one request, and has it judged. A request and a review of it both come this way.

use std::sync::Arc;

use chandler_api::ManagedNamespaceSpec;
use chandler_client::request;
use chandler_core::{
    inputs::{NamespaceFacts, RequestableClasses, TeamRequest, Tenant},
    json::ObjectExt,
    object::{Cause, Failure, Kind, Problem, Served},
    plan::Plan,
};
use kube::api::GetParams;

use super::context::RequestContext;
use crate::provisioner::Shared;

pub struct Judgement {
    pub tenant: Tenant,
    pub plan: Option<Arc<Plan>>,
    pub verdict: Result<ManagedNamespaceSpec, Problem>,
}

/// `None` if it is another installation's, or the Platform's first plan is yet to come.
pub async fn judge(
    context: &RequestContext,
    request: &TeamRequest,
    is_author_unchecked: bool,
    classes: &mut RequestableClasses,
) -> Result<Option<Judgement>, Failure> {
    let shared = &context.shared;
    let mut tenant = shared.cache.read().tenant(&request.namespace);
    tenant.is_author_unchecked = is_author_unchecked;
    let platform = tenant.platform(request).cloned();
    let plan = platform.as_ref().and_then(|name| shared.plans.borrow().get(name).cloned());
    if plan.is_none() && platform.is_some_and(|name| shared.cache.read().has_platform(&name)) {
        return Ok(None);
    }
    let is_new = tenant.granted(&request.name).is_none();
    // One that has its place competes with none.
    let others = if is_new { requests_beside(context, request) } else { Vec::new() };
    let mut verdict = tenant.judge(request, &others, plan.as_ref().map(|it| it.fleet()), classes);
    if is_new && verdict.is_ok() {
        read_namespaces(shared, &mut tenant, request).await?;
        verdict = tenant.judge(request, &others, plan.as_ref().map(|it| it.fleet()), classes);
    }
    Ok(Some(Judgement { tenant, plan, verdict }))
}

/// Those that it competes with for a place. A review takes no place from a request.
fn requests_beside(context: &RequestContext, request: &TeamRequest) -> Vec<TeamRequest> {
    let all = context.store.state();
    let own = || all.iter().map(|it| &it.request).filter(|it| it.namespace == request.namespace);
    let mut others: Vec<_> = own().filter(|it| it.review().is_none()).cloned().collect();
    if let Some(batch) = request.review().and_then(|review| review.batch.as_ref()) {
        let tried = own().filter(|it| it.review().is_some_and(|review| review.batch.as_ref() == Some(batch)));
        let new: Vec<_> = tried.filter_map(|it| it.reviewed(&others)).filter(|it| it.created.is_none()).collect();
        others.extend(new);
    }
    others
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
