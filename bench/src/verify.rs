//! Checks, outside the timed part, that a run really left its result.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{StreamExt, TryStreamExt, stream};

use crate::{
    api::{Api, JSON, METADATA_LIST, key},
    kind::Kind,
    rig::{ACCESS, Rig, STORE, TOKEN_SECRET, account},
};

/// Every object is there, and one token of each cluster reads its namespace.
pub async fn supplied(rig: &Rig) -> Result<()> {
    let in_each = |name: &str| rig.namespaces.iter().map(|namespace| format!("{namespace}/{name}")).collect::<Vec<_>>();
    let namespaces: Vec<_> = rig.namespaces.iter().map(|name| format!("/{name}")).collect();
    let accounts: Vec<_> = rig.members.iter().flat_map(|member| in_each(&account(member.name()))).collect();
    holds(&rig.provisioner, Kind::ROLE, &in_each(ACCESS)).await?;
    holds(&rig.provisioner, Kind::BINDING, &in_each(ACCESS)).await?;
    holds(&rig.provisioner, Kind::ACCOUNT, &accounts).await?;
    let checks = rig.members.iter().zip(rig.namespaces.iter().rev().cycle()).map(async |(member, namespace)| {
        holds(member, Kind::NAMESPACE, &namespaces).await?;
        holds(member, Kind::SECRET, &in_each(TOKEN_SECRET)).await?;
        holds(member, Kind::STORE, &in_each(STORE)).await?;
        reader(rig, member, namespace).await.map(drop)
    });
    stream::iter(checks).buffer_unordered(16).try_collect().await
}

/// Each namespace on each member has a quota of this many pods.
pub async fn quotas(rig: &Rig, pods: usize) -> Result<()> {
    for member in &rig.members {
        let mut right = 0;
        let count = |it: &serde_json::Value| {
            right += usize::from(it["spec"]["hard"]["pods"].as_str() == Some(&pods.to_string()))
        };
        member.each(&Kind::QUOTA.path("", ""), JSON, count).await?;
        ensure!(right == rig.namespaces.len(), "{} has {right} quotas of {pods} pods", member.name());
    }
    Ok(())
}

/// A client for the provisioner with a member's token, which has just been seen to work.
pub async fn reader(rig: &Rig, member: &Api, namespace: &str) -> Result<Api> {
    let secret = member.json("GET", &Kind::SECRET.path(namespace, TOKEN_SECRET), JSON, None).await?;
    let token = BASE64_STANDARD.decode(secret["data"]["token"].as_str().context("a token Secret has no token")?)?;
    let reader = rig.provisioner.with_token(String::from_utf8(token)?);
    ensure!(may_read(&reader, namespace).await?, "{}'s token cannot read {namespace}", member.name());
    Ok(reader)
}

pub async fn may_read(reader: &Api, namespace: &str) -> Result<bool> {
    // Only those who may read a Secret are told that it does not exist.
    let status = reader.status_of(&Kind::SECRET.path(namespace, "absent")).await?;
    ensure!(matches!(status, 401 | 403 | 404), "a read in {namespace} was answered with {status}");
    Ok(status == 404)
}

async fn holds(api: &Api, kind: Kind, keys: &[String]) -> Result<()> {
    let mut missing: HashSet<_> = keys.iter().collect();
    api.each(&kind.path("", ""), METADATA_LIST, |object| _ = missing.remove(&key(object))).await?;
    let example = missing.iter().next().map_or("", |key| key.as_str());
    ensure!(missing.is_empty(), "{} lacks {} {}, such as {example}", api.name(), missing.len(), kind.plural);
    Ok(())
}
