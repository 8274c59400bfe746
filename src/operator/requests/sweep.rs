//! Deletes the ManagedNamespaces whose requests are gone. There is no finalizer, so this also finds what was deleted
//! while no operator ran.

use kube::{
    api::{DeleteParams, ListParams, Preconditions},
    runtime::reflector::ObjectRef,
};

use super::context::RequestContext;
use crate::{
    api::{GROUP, Name},
    client::request,
    inputs::OwnKind,
    json::items,
    object::{Cause, Failure, Key, Kind, Served, is_terminating},
    operator::provisioner::Shared,
};

/// Returns whether all went well.
pub async fn sweep(context: &RequestContext) -> bool {
    let RequestContext { shared, store, .. } = context;
    let mut abandoned = Vec::new();
    context.desk.lock().await.tied.retain(|name| {
        let cache = shared.cache.read();
        let Some(resource) = cache.resources.get(&(OwnKind::Namespaces, name.clone())) else { return false };
        let Some(namespace) = resource.requested_by() else { return false };
        if cache.answers_for(&resource.platform) && store.get(&ObjectRef::new(name).within(namespace)).is_none() {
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
    is_done
}

async fn delete(context: &RequestContext, request: &Key, uid: &Name) -> Result<(), Failure> {
    let (shared, mut desk) = (&context.shared, context.desk.lock().await);
    let client = &shared.provisioner.client;
    // The store may be behind, or have had no room for it.
    let (kind, served) = Served::requests();
    let path = format!("{}/{}", served.objects(&kind, &request.namespace).url_path, request.name);
    if request::get_optional(client, &path).await?.is_some_and(|object| !is_terminating(&object)) {
        return Ok(());
    }
    if is_kind_installed(shared).await? {
        let (kind, served) = OwnKind::Namespaces.served();
        let params =
            DeleteParams::default().preconditions(Preconditions { uid: Some(uid.to_string()), resource_version: None });
        match request::fetch(client, served.objects(&kind, "").delete(&request.name, &params)).await {
            Ok(_) => tracing::info!(object = %request, "the request is gone, and now its ManagedNamespace too"),
            Err(Failure { cause: Cause::NotFound | Cause::Conflict, .. }) => return Ok(()),
            Err(failure) => return Err(failure),
        }
    }
    desk.tied.remove(&request.name);
    Ok(())
}

/// Deleting the CRD deletes every team's requests, and each team's own budget would let that pass.
async fn is_kind_installed(shared: &Shared) -> Result<bool, Failure> {
    let Some(served) = Served::fixed(&Kind::Definition) else { return Ok(false) };
    let params = ListParams::default().fields(&format!("metadata.name={}.{GROUP}", Served::requests().1.plural));
    let list = served.objects(&Kind::Definition, "").list_metadata(&params);
    let found = request::fetch(&shared.provisioner.client, list).await?;
    Ok(items(&found["items"]).any(|definition| !is_terminating(definition)))
}
