//! What a Platform has put on one cluster.

use chandler_api::{Name, Side, keys};
use chandler_client::{credential::system_namespace, discover};
use chandler_core::{
    ledger::Membership,
    object::{Failure, Key, Kind, ManagedMetadata, Record, is_terminating},
    plan::{SystemNamespace, membership_key},
};
use internment::ArcIntern;
use kube::Client;

use super::requests;

pub struct MemberObject {
    pub key: Key,
    pub path: String,
    pub record: ArcIntern<Record>,
}

/// Those that are not being deleted, and where the membership ConfigMap is.
pub async fn objects_on(workload: &Client, platform: &Name) -> anyhow::Result<(SystemNamespace, Vec<MemberObject>)> {
    let selector = format!("{}={platform},{}={}", keys::PLATFORM, keys::SIDE, Side::Workload.label());
    let (system_namespace, membership) =
        system_namespace::find(workload, &membership_key().name, Membership::is_in).await?;
    let mut kinds =
        membership.as_ref().and_then(Membership::read).map(|membership| membership.kinds).unwrap_or_default();
    kinds.extend([Kind::Namespace, Kind::SecretStore, Kind::Secret, Kind::ExternalSecret]);
    let mut objects = Vec::new();
    for kind in kinds {
        let Some(served) = discover(workload, &kind).await? else { continue };
        for object in &requests::pages(workload, &served.objects(&kind, ""), &selector, true).await? {
            let key = Key::of(&kind, object);
            let Some(ManagedMetadata { record, .. }) =
                ManagedMetadata::read(&key, object).filter(|_| !is_terminating(object))
            else {
                continue;
            };
            let path = format!("{}/{}", served.objects(&kind, &key.namespace).url_path, key.name);
            objects.push(MemberObject { key, path, record });
        }
    }
    Ok((system_namespace, objects))
}

/// The membership in `kube-system`, or else the one in `chandler-system`.
pub async fn membership(client: &Client) -> Result<Option<Membership>, Failure> {
    Ok(system_namespace::find(client, &membership_key().name, Membership::is_in)
        .await?
        .1
        .as_ref()
        .and_then(Membership::read))
}
