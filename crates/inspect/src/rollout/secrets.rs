//! The Secrets that an undo delivers again, although the spec has dropped them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::anyhow;
use chandler_api::{Name, NamespaceContents, SecretEntry, ServiceNamespace};
use chandler_core::{json::ObjectExt, object::Owner};
use chandler_fetch::ClusterArtifactStore;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::live::ProvisionerClient;

/// Of a service's spec, or of a class's.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entries {
    managed_namespaces: Vec<ServiceNamespace>,
    secrets: Vec<SecretEntry>,
}

/// Each as `namespace/name`: those of the revision `to` that the revision `from` lacks, or takes from another source.
pub async fn delivered_again(
    provisioner: &ProvisionerClient,
    owner: &Owner,
    (from, to): (&str, &str),
) -> anyhow::Result<BTreeSet<String>> {
    let (client, operator_namespace) = (provisioner.client.clone(), provisioner.operator_namespace.clone());
    let store = ClusterArtifactStore { client, operator_namespace, owner: owner.clone(), uid: None };
    let read = async |id: &str| {
        let revision = store.revision(id.parse()?).await.map_err(|problem| anyhow!(problem.message))?;
        anyhow::Ok(serde_json::from_slice::<Value>(&revision.encode())?.spec_as::<Entries>())
    };
    let (from, to) = futures::try_join!(read(from), read(to))?;
    let (now, then) = match owner {
        Owner::Class(class) => {
            let users = namespaces_of(provisioner, class).await?;
            let copies =
                |of: &Entries| users.iter().flat_map(|namespace| in_namespace(namespace, &of.secrets)).collect();
            (copies(&from), copies(&to))
        }
        _ => {
            let classes = specs(provisioner, "NamespaceClass").await?;
            (of_service(&from, &classes), of_service(&to, &classes))
        }
    };
    let is_same = |a: &SecretEntry, b: &SecretEntry| (&a.name, &a.from, &a.keys) == (&b.name, &b.from, &b.keys);
    let dropped =
        then.iter().filter(|(namespace, entry)| !now.iter().any(|it| it.0 == *namespace && is_same(&it.1, entry)));
    Ok(dropped.map(|(namespace, entry)| format!("{namespace}/{}", entry.name)).collect())
}

fn in_namespace(namespace: &Name, entries: &[SecretEntry]) -> Vec<(Name, SecretEntry)> {
    entries.iter().map(|entry| (namespace.clone(), entry.clone())).collect()
}

fn of_service(service: &Entries, classes: &BTreeMap<Name, Entries>) -> Vec<(Name, SecretEntry)> {
    let mut copies = Vec::new();
    for ServiceNamespace { name, contents } in &service.managed_namespaces {
        let of_classes = contents.classes.iter().filter_map(|class| classes.get(class)).map(|class| &class.secrets);
        copies.extend(of_classes.chain([&contents.secrets]).flat_map(|entries| in_namespace(name, entries)));
    }
    copies
}

async fn namespaces_of(provisioner: &ProvisionerClient, class: &Name) -> anyhow::Result<BTreeSet<Name>> {
    let services = specs::<Entries>(provisioner, "OptionalService").await?.into_values();
    let of_services = services.flat_map(|it| it.managed_namespaces).map(|it| (it.name, it.contents));
    let all = specs::<NamespaceContents>(provisioner, "ManagedNamespace").await?.into_iter().chain(of_services);
    Ok(all.filter(|(_, contents)| contents.classes.contains(class)).map(|(name, _)| name).collect())
}

async fn specs<T: DeserializeOwned + Default>(
    provisioner: &ProvisionerClient,
    kind: &str,
) -> anyhow::Result<BTreeMap<Name, T>> {
    Ok(provisioner.list_own(kind).await?.iter().map(|object| (object.name().into(), object.spec_as())).collect())
}
