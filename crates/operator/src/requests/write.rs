//! Writes the ManagedNamespace of a request.

use chandler_api::{ManagedNamespace, ManagedNamespaceSpec, Name, keys};
use chandler_client::{params, request};
use chandler_core::{inputs::OwnKind, json::ObjectExt, object::Failure, plan::Requested};
use serde_json::json;

use crate::provisioner::Shared;

/// The fields of a ManagedNamespace that follow from its request. The platform team may set the others.
const OWN_FIELDS: [&str; 6] = ["classes", "values", "secrets", "clusterNames", "clusterSelector", "deletionPolicy"];

/// It is created only if the name is free, and changed only if it is still this namespace's.
pub async fn grant(
    shared: &Shared,
    name: &Name,
    spec: &ManagedNamespaceSpec,
    before: Option<&ManagedNamespaceSpec>,
) -> Result<(), Failure> {
    let (kind, served) = OwnKind::Namespaces.served();
    let collection = served.objects(&kind, "");
    let mut object = json!(ManagedNamespace::new(name, spec.clone()));
    let Some(before) = before else {
        object.set_label(keys::MANAGED_BY, keys::MANAGER);
        return send(shared, name, collection.create(&params::post(), object.to_string().into_bytes())).await;
    };
    let fields = OWN_FIELDS.map(|field| (vec!["spec", field], object.spec()[field].clone()));
    let binding = spec.contents.annotations.get(keys::REQUESTED_BY_UID).map(|uids| {
        match before.contents.annotations.is_empty() {
            true => (vec!["spec", "annotations"], json!({ keys::REQUESTED_BY_UID: uids })),
            false => (vec!["spec", "annotations", keys::REQUESTED_BY_UID], json!(uids)),
        }
    });
    let patch = params::set_if((["spec", "requestedBy"], json!(spec.requested_by)), fields.into_iter().chain(binding));
    send(shared, name, collection.patch(name, &params::patch(), &patch)).await
}

/// Takes it off its clusters, unless another ManagedNamespace has its name by now.
pub async fn withdraw(shared: &Shared, name: &Name, uid: &Name) -> Result<(), Failure> {
    let ((kind, served), placement) = (OwnKind::Namespaces.served(), json!(Requested::withdrawn()));
    let fields = ["clusterNames", "clusterSelector"].map(|field| (["spec", field], placement[field].clone()));
    let patch = params::set_if((["metadata", "uid"], json!(uid)), fields);
    send(shared, name, served.objects(&kind, "").patch(name, &params::patch(), &patch)).await
}

async fn send(shared: &Shared, name: &Name, write: request::Prepared) -> Result<(), Failure> {
    let written = request::fetch(&shared.provisioner.client, write).await?;
    shared.cache.write().given_back.remove(name);
    let urgency = shared.cache.write().see(OwnKind::Namespaces, &written, false);
    shared.announce(urgency);
    Ok(())
}
