//! Deletes the ManagedNamespaces whose requests are gone, and withdraws those that their teams may not have any more.
//! There is no finalizer, so this also finds what happened while no operator ran.

use chandler_api::{GROUP, Name};
use chandler_client::request;
use chandler_core::{
    inputs::{OwnKind, Resource, Tenant},
    json::{ObjectExt, items},
    object::{Cause, Failure, Key, Kind, Served, is_terminating},
};
use jiff::Timestamp;
use kube::{
    api::{DeleteParams, GetParams, ListParams, Preconditions},
    runtime::reflector::ObjectRef,
};

use super::{context::RequestContext, write};
use crate::provisioner::Shared;

/// Returns whether all went well.
pub async fn sweep(context: &RequestContext) -> bool {
    let RequestContext { shared, store, .. } = context;
    let mut abandoned = Vec::new();
    context.controller_state.lock().await.tied.retain(|name, _| {
        let cache = shared.cache.read();
        let Some(resource) = cache.resources.get(&(OwnKind::Namespaces, name.clone())) else { return false };
        let Some(namespace) = resource.requested_by() else { return false };
        // A team must not end a suspension by making its request again.
        if cache.answers_for(&resource.platform)
            && !resource.is_suspended_namespace()
            && store.get(&ObjectRef::new(name).within(namespace)).is_none()
        {
            abandoned.push((Key::new(Served::requests().0, namespace, name.clone()), resource.uid.clone()));
        }
        true
    });
    let mut is_done = true;
    for (key, uid) in abandoned {
        if let Err(failure) = delete(context, &key, &uid).await {
            tracing::warn!(object = %key, error = %failure, "cannot delete its ManagedNamespace; retrying");
            is_done = false;
        }
    }
    withdraw(context).await && is_done
}

async fn withdraw(context: &RequestContext) -> bool {
    let (shared, _controller_state) = (&context.shared, context.controller_state.lock().await);
    let lost: Vec<_> = {
        let cache = shared.cache.read();
        let is_lost = |it: &Resource| {
            Tenant::must_lose(it, &cache.resources, &cache.namespaces) && cache.answers_for(&it.platform)
        };
        let lost = cache.resources.iter().filter(|(_, it)| is_lost(it));
        lost.map(|((_, name), it)| (name.clone(), it.uid.clone())).collect()
    };
    let mut is_done = true;
    for (name, uid) in lost {
        let object = format!("ManagedNamespace/{name}");
        match write::withdraw(shared, &name, &uid).await {
            Ok(()) => tracing::info!(object, "its team may not have it any more, so it is listed for withdrawal"),
            Err(failure) => {
                tracing::warn!(object, error = %failure, "cannot list it for withdrawal; retrying");
                is_done = false;
            }
        }
    }
    is_done
}

async fn delete(context: &RequestContext, request: &Key, uid: &Name) -> Result<(), Failure> {
    let (shared, mut controller_state) = (&context.shared, context.controller_state.lock().await);
    let client = &shared.provisioner.client;
    // The store may be behind, or have had no room for it.
    let (kind, served) = Served::requests();
    let read = served.objects(&kind, &request.namespace).get(&request.name, &GetParams::default());
    match request::fetch_outline(client, read).await {
        Ok(object) if !is_terminating(&object) => return Ok(()),
        Err(failure) if failure.cause != Cause::NotFound => return Err(failure),
        _ => {}
    }
    let Some(existed_at) = controller_state.tied.get(&request.name).copied() else { return Ok(()) };
    if kind_installed_at(shared).await?.is_some_and(|installed_at| installed_at <= existed_at) {
        shared.cache.write().given_back.insert(request.name.clone());
        let (kind, served) = OwnKind::Namespaces.served();
        let params =
            DeleteParams::default().preconditions(Preconditions { uid: Some(uid.to_string()), resource_version: None });
        match request::fetch(client, served.objects(&kind, "").delete(&request.name, &params)).await {
            Ok(_) => tracing::info!(object = %request, "the request is gone, and now its ManagedNamespace too"),
            Err(Failure { cause: Cause::NotFound | Cause::Conflict, .. }) => return Ok(()),
            Err(failure) => return Err(failure),
        }
    }
    controller_state.tied.remove(&request.name);
    Ok(())
}

/// Deleting the CRD deletes every team's requests, and each team's own budget would let that pass.
async fn kind_installed_at(shared: &Shared) -> Result<Option<Timestamp>, Failure> {
    let Some(served) = Served::fixed(&Kind::Definition) else { return Ok(None) };
    let params = ListParams::default().fields(&format!("metadata.name={}.{GROUP}", Served::requests().1.plural));
    let list = served.objects(&Kind::Definition, "").list_metadata(&params);
    let found = request::fetch(&shared.provisioner.client, list).await?;
    Ok(items(&found["items"]).find(|definition| !is_terminating(definition)).and_then(ObjectExt::created))
}
