//! Makes and removes the account that Chandler uses on a joined cluster.

use std::{collections::BTreeSet, time::Duration};

use anyhow::Context;
use chandler_client::{
    classify,
    credential::{self, system_namespace},
    request,
};
use chandler_core::{
    json::{Meta, ObjectExt},
    object::Failure,
    plan::SystemNamespace,
};
use k8s_openapi::api::rbac::v1::{ClusterRole, PolicyRule};
use kube::{Client, Discovery, Resource};
use secrecy::SecretString;
use serde_json::{Value, json};

use super::{
    allow::{Privilege, ServedResource},
    apply, cannot_write, delete,
    rights::{self, AccountPart},
    try_apply,
};

pub use super::rights::Extra;

pub const NO_RECOVERY: &str = "the cluster caps its tokens, and has written none into the Secret chandler-member-token, so \
    after an outage that outlasts a token it has to be joined again: check that its serviceaccount-token-controller runs";

/// Makes or repairs the account, and mints a token for it. Rights that an earlier run added stay.
pub async fn install(
    client: &Client,
    extras: &[Extra],
    privileges: &BTreeSet<Privilege>,
    ttl: Duration,
) -> anyhow::Result<(SystemNamespace, SecretString)> {
    // The binding says where the account is. A ServiceAccount of that name could be anyone's.
    let mut system_namespace =
        bound_namespace(client, &rights::binding(SystemNamespace::System)).await?.unwrap_or(SystemNamespace::System);
    let mut owners = install_role(client, system_namespace).await?;
    let token = match settle(client, system_namespace, &owners, ttl).await {
        Err(refusal) if system_namespace == SystemNamespace::System && is_refusal(&refusal) => {
            system_namespace = SystemNamespace::Hosted;
            owners = install_role(client, system_namespace).await?;
            let both = || {
                format!("kube-system refuses the account ({refusal:#}), and so does {}", system_namespace.namespace())
            };
            settle(client, system_namespace, &owners, ttl).await.with_context(both)?
        }
        outcome => outcome?,
    };
    let mut parts = vec![rights::binding(system_namespace)];
    let allowed = rights::add_rules(allowed_before(client).await?, privileges);
    for extra in Extra::ALL {
        let is_renewed = extra == Extra::Allowed && !allowed.is_empty();
        if extras.contains(&extra)
            || is_renewed
            || bound_namespace(client, &extra.binding(system_namespace)).await?.is_some_and(|it| it != system_namespace)
        {
            parts.extend(extra.parts(system_namespace, &allowed));
        }
    }
    for AccountPart { path, mut manifest } in parts {
        manifest.set_meta(Meta::OwnerReferences, owners.clone());
        apply(client, &path, &manifest).await?;
    }
    Ok((system_namespace, token))
}

/// The token with which the operator gets in again after an outage.
pub async fn recovery_token(
    client: &Client,
    system_namespace: SystemNamespace,
) -> anyhow::Result<Option<SecretString>> {
    let AccountPart { path, mut manifest } = rights::token_secret(system_namespace);
    manifest.set_meta(Meta::OwnerReferences, install_role(client, system_namespace).await?);
    apply(client, &path, &manifest).await?;
    credential::mint_recovery_token(client, system_namespace).await.context("cannot mint a recovery token")
}

pub async fn revoke_recovery_token(client: &Client, system_namespace: SystemNamespace) -> anyhow::Result<()> {
    delete(client, &rights::token_secret(system_namespace).path).await.map(drop)
}

/// What [`install`] would write, for someone else to apply. With `subjects`, those get the rights and there is no account.
pub fn manifests(
    system_namespace: SystemNamespace,
    extras: &[Extra],
    privileges: &BTreeSet<Privilege>,
    subjects: &[Value],
) -> Vec<Value> {
    let [account, role, role_binding] = rights::namespaced(system_namespace);
    let own = [account, rights::token_secret(system_namespace)].into_iter().filter(|_| subjects.is_empty());
    let namespaced = own.chain([role, role_binding]).map(|mut part| {
        part.manifest.set_meta(Meta::Namespace, system_namespace.namespace());
        part
    });
    let allowed = rights::add_rules(Vec::new(), privileges);
    let parts = namespaced
        .chain([rights::cluster_role(system_namespace), rights::binding(system_namespace)])
        .chain(extras.iter().flat_map(|extra| extra.parts(system_namespace, &allowed)));
    let bound = parts.map(|AccountPart { mut manifest, .. }| {
        if let Some(field) = manifest.get_mut("subjects").filter(|_| !subjects.is_empty()) {
            *field = json!(subjects);
        }
        manifest
    });
    bound.collect()
}

/// A role of that name that is not bound to the account could be anyone's, so its rules are not kept.
async fn allowed_before(client: &Client) -> anyhow::Result<Vec<PolicyRule>> {
    if bound_namespace(client, &Extra::Allowed.binding(SystemNamespace::System)).await?.is_none() {
        return Ok(Vec::new());
    }
    let path = rights::allowed_role(&[]).path;
    let found = request::get_optional(client, &path).await.with_context(|| format!("cannot read {path}"))?;
    Ok(found.map(request::decode::<ClusterRole>).transpose()?.and_then(|role| role.rules).unwrap_or_default())
}

/// Aggregated discovery also answers while one of the cluster's API services is down.
pub async fn served_resources(client: &Client) -> anyhow::Result<Vec<ServedResource>> {
    let discovery = Discovery::new(client.clone()).run_aggregated().await.map_err(classify);
    let discovery = discovery.context("--allow: cannot ask the cluster which resources it has")?;
    let resources = discovery.groups().flat_map(|group| group.resources_by_stability());
    Ok(resources.map(|(it, _)| ServedResource { kind: it.kind, plural: it.plural, group: it.group }).collect())
}

/// Returns the owner references of the other parts.
async fn install_role(client: &Client, system_namespace: SystemNamespace) -> anyhow::Result<Value> {
    let AccountPart { path, manifest } = rights::cluster_role(system_namespace);
    let role: ClusterRole = request::decode(apply(client, &path, &manifest).await?)?;
    Ok(json!(Vec::from_iter(role.owner_ref(&()))))
}

/// Does all that a namespace may refuse.
async fn settle(
    client: &Client,
    system_namespace: SystemNamespace,
    owners: &Value,
    ttl: Duration,
) -> anyhow::Result<SecretString> {
    for AccountPart { path, mut manifest } in rights::namespaced(system_namespace) {
        manifest.set_meta(Meta::OwnerReferences, owners.clone());
        system_namespace::write(system_namespace, client, || try_apply(client, &path, &manifest))
            .await
            .with_context(|| cannot_write(&manifest))?;
    }
    credential::mint_member_token(client, system_namespace, ttl).await.context("cannot mint a token")
}

async fn bound_namespace(client: &Client, binding: &AccountPart) -> anyhow::Result<Option<SystemNamespace>> {
    let found = request::get_optional(client, &binding.path).await;
    Ok(found.with_context(|| format!("cannot read {}", binding.path))?.as_ref().and_then(rights::bound_namespace))
}

fn is_refusal(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Failure>().is_some_and(system_namespace::is_refusal)
}

/// Returns whether there was an account. As the account itself, it leaves the rest to garbage collection.
pub async fn remove(client: &Client, as_itself: bool) -> anyhow::Result<bool> {
    // Those of the whole cluster have one path, wherever the account is.
    let mut found = delete(client, &rights::cluster_role(SystemNamespace::System).path).await?;
    if as_itself {
        return Ok(found);
    }
    let extras = Extra::ALL.into_iter().flat_map(|extra| extra.parts(SystemNamespace::System, &[]));
    for part in extras.chain([rights::binding(SystemNamespace::System)]) {
        found |= delete(client, &part.path).await?;
    }
    let namespaced = SystemNamespace::ALL.into_iter().flat_map(rights::namespaced);
    for part in SystemNamespace::ALL.map(rights::token_secret).into_iter().chain(namespaced) {
        found |= match delete(client, &part.path).await {
            // A hosted cluster may refuse even where there is nothing to delete. What there is goes with its owner.
            Err(error) if is_refusal(&error) => false,
            outcome => outcome?,
        };
    }
    Ok(found)
}
