//! `chandler rotate`
//!
//! An ordinary rotation has to wait for the members, so the command only asks the operator for it. What waits for
//! nothing, the command writes itself, and so that works while no operator runs.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, anyhow, bail, ensure};
use chandler_api::{Name, PROVISIONER, Reason, Summary, keys};
use chandler_client::{apply::without_values, request};
use chandler_core::{
    json::ObjectExt,
    object::{Cause, Failure, Key, Owner, annotation},
    plan::{Plan, SecretCopy},
    secrets::{GeneratedSecret, GenerationMarks, GenerationStep, Upkeep, leak_mark},
};
use chandler_inspect::{
    live::{LivePlan, OwnObjects, ProvisionerClient, Revisions, requests},
    text::note,
};
use jiff::Timestamp;
use kube::{api::PostParams, core::Request};
use serde_json::{Value, json};

use super::{
    args::{label, secret},
    connect::Connect,
    deadline::{Deadline, Timeout},
    target::block_on,
};

/// Make a generated secret anew, or say that a secret's earlier values have leaked
#[derive(clap::Args)]
#[command(after_help = "Examples:
  chandler rotate shop/session
  chandler rotate shop/db --leaked")]
pub struct Args {
    /// The source Secret, or an entry of secrets
    #[arg(value_name = "NAMESPACE/NAME", value_parser = secret)]
    secret: Key,
    /// Give every member the newest value at once, and destroy the earlier ones
    #[arg(long)]
    leaked: bool,
    /// Only this Platform
    #[arg(long, value_name = "NAME", value_parser = label)]
    platform: Option<Name>,
    #[command(flatten)]
    timeout: Timeout,
    #[command(flatten)]
    connect: Connect,
}

/// Each Secret of the provisioner to act on, with what generates it.
type Sources = BTreeMap<Key, Option<GeneratedSecret>>;

pub fn run(args: &Args) -> anyhow::Result<()> {
    block_on(async {
        let provisioner = args.connect.open().await?;
        let (own, mut plans) = (OwnObjects::read(&provisioner).await?, Vec::new());
        for name in own.choose(args.platform.as_ref())? {
            let no_member = [PROVISIONER.into()];
            let taken = LivePlan::take(&provisioner, &own, &name, &no_member, BTreeMap::new(), Revisions::Current);
            plans.push(taken.await?.plan);
        }
        let (named, mut asked) = (&args.secret, Vec::new());
        let mut sources = sources(&plans, named);
        if sources.is_empty() && args.leaked {
            for plan in &plans {
                sources.extend(provisioner.sources_of_versions(plan, named).await?.into_iter().map(|it| (it, None)));
            }
        }
        ensure!(
            !sources.is_empty(),
            "no entry of secrets or distribute is for {named}: check the namespace and the name"
        );
        if args.leaked {
            check_leak(&provisioner, &plans, &sources).await?;
        }
        for (source, generated) in &sources {
            let secret = SourceSecret { provisioner: &provisioner, key: source };
            let staged = plans.iter().flat_map(|plan| plan.staged_copies());
            let staged = staged.filter(|copy| copy.entries.values().any(|entry| entry.source == *source));
            let mark = args.leaked.then(|| leak_mark(Timestamp::now(), staged.map(|copy| &copy.key)));
            let is_asked = secret.rotate(generated.as_ref(), mark.as_deref()).await?;
            asked.extend(generated.as_ref().filter(|_| is_asked).map(|generated| (secret, generated)));
        }
        let deadline = args.timeout.start();
        for (secret, generated) in asked {
            secret.await_rotation(generated, deadline).await?;
        }
        note(format!("`chandler who-can-read {}/{}` shows which members have it", named.namespace, named.name));
        Ok(())
    })
}

async fn check_leak(provisioner: &ProvisionerClient, plans: &[Arc<Plan>], sources: &Sources) -> anyhow::Result<()> {
    let mut renewed = BTreeMap::new();
    for (source, generated) in sources {
        let is_renewed =
            generated.is_some() && provisioner.get(source).await?.is_none_or(|it| GenerationMarks::read(&it).is_some());
        renewed.insert(source.clone(), is_renewed);
    }
    for plan in plans {
        provisioner.check_leak(plan, &renewed).await?;
    }
    Ok(())
}

/// A source Secret of that name comes first. Otherwise it is an entry, whose source may differ by cluster.
fn sources(plans: &[Arc<Plan>], named: &Key) -> Sources {
    let units = || plans.iter().flat_map(|plan| plan.units.values());
    // A member's Secret has no say in stages, so the mark goes on the operator's own form of it.
    let marked = |copy: &SecretCopy| if copy.source_cluster().is_some() { &copy.source } else { copy.named() }.clone();
    let copies = || units().flat_map(|unit| unit.copies()).map(|(_, copy)| copy).filter(|copy| copy.flaw.is_none());
    let mut generated: BTreeMap<_, _> = plans.iter().flat_map(|plan| Upkeep::of(plan).generated).collect();
    let mut found: Vec<_> = copies().filter(|copy| copy.named() == named).map(|copy| marked(copy)).collect();
    if generated.contains_key(named) || found.contains(named) {
        found = vec![named.clone()];
    } else {
        let claims = units().flat_map(|unit| unit.members.values()).flat_map(|claims| claims.iter());
        let entries = claims.filter(|(key, _)| key.carried() == *named).filter_map(|(_, claim)| claim.body.copy());
        found.extend(entries.filter(|copy| copy.flaw.is_none()).map(|copy| marked(copy)));
    }
    let mut sources = Sources::new();
    for source in found {
        sources.entry(source).or_insert_with_key(|source| generated.remove(source));
    }
    sources
}

struct SourceSecret<'a> {
    provisioner: &'a ProvisionerClient,
    key: &'a Key,
}

impl SourceSecret<'_> {
    /// `mark` is there for a leak. Returns whether the rest is left to the operator.
    async fn rotate(&self, generated: Option<&GeneratedSecret>, mark: Option<&str>) -> anyhow::Result<bool> {
        let (key, now) = (self.key, Timestamp::now());
        let found = self.provisioner.get(key).await?;
        let is_foreign = found.as_ref().is_some_and(|found| GenerationMarks::read(found).is_none());
        match (generated.filter(|_| !is_foreign), &found) {
            (Some(_), Some(found)) if mark.is_none() => {
                self.annotate(found, keys::ROTATE, &now.to_string()).await?;
                return Ok(true);
            }
            (Some(GeneratedSecret { generation, .. }), _) => {
                let mut secret = generation.advance(GenerationStep::Replace, key, found.as_ref(), now);
                if let Some(mark) = mark {
                    secret.set_annotation(keys::LEAKED, mark);
                }
                self.store(&secret, found.is_some()).await?;
                note(format!("{key} has new values, without those before"));
                let is_generated = |name: &&str| generation.keys.iter().any(|key| key.name == *name);
                for name in secret.entries().map(|(name, _)| name).filter(|name| !is_generated(name)) {
                    note(format!("warning: its key {name} is not generated, and keeps its value: change or remove it"));
                }
            }
            (None, None) => bail!("the provisioner has no {key}, and no entry generates it: create it"),
            (None, Some(found)) if let Some(mark) = mark => {
                self.annotate(found, keys::LEAKED, mark).await?;
                let name = annotation(found, keys::DERIVED_FROM).map_or(key.to_string(), str::to_owned);
                note(format!(
                    "every member whose entry names {name} gets its present values at once, and the earlier ones are destroyed"
                ));
                note("it is not generated: if its present values have leaked, change them and run this again");
            }
            (None, _) if generated.is_some() => {
                bail!("{key} is someone else's: annotate it with {}=true to hand it over", keys::ADOPT)
            }
            (None, _) => {
                bail!("{key} is not generated: change its values yourself, and after a leak run this with --leaked")
            }
        }
        Ok(false)
    }

    fn collection(&self) -> Request {
        Request::new(format!("/api/v1/namespaces/{}/secrets", self.key.namespace))
    }

    async fn annotate(&self, secret: &Value, name: &str, value: &str) -> anyhow::Result<()> {
        let patch = json!({ "metadata": { "annotations": { name: value } } });
        let patched = requests::merge(&self.provisioner.client, &self.collection(), &self.key.name, &patch).await;
        patched.map(drop).map_err(|failure| self.refusal(&failure, secret))
    }

    async fn store(&self, secret: &Value, exists: bool) -> anyhow::Result<()> {
        let params = PostParams { field_manager: Some(requests::MANAGER.to_owned()), dry_run: false };
        let body = secret.to_string().into_bytes();
        let write = match exists {
            true => self.collection().replace(&self.key.name, &params, body),
            false => self.collection().create(&params, body),
        };
        request::fetch(&self.provisioner.client, write).await.map(drop).map_err(|it| self.refusal(&it, secret))
    }

    /// An admission check may quote the Secret that it refuses.
    fn refusal(&self, failure: &Failure, secret: &Value) -> anyhow::Error {
        let remedy = match failure.cause {
            Cause::Conflict => "someone else has just written it, so run this again",
            _ => failure.next_step("run this as a user who may change it"),
        };
        anyhow!("cannot write {}: {}: {remedy}", self.key, without_values(&failure.detail, secret))
    }

    async fn await_rotation(&self, generated: &GeneratedSecret, deadline: Deadline) -> anyhow::Result<()> {
        let (key, mut told) = (self.key, None);
        let changes = chandler_client::watch::changes(&self.provisioner.client, &self.collection(), &key.name);
        let rotated = deadline.wait_on(changes, async || {
            let found = self.provisioner.get(key).await.map_err(|error| format!("{error:#}"))?;
            if annotation(&found.ok_or("it has been deleted")?, keys::ROTATE).is_none() {
                return Ok(());
            }
            let Some(cause) = self.obstacle(generated.entries.iter().map(|(owner, _)| owner)).await else {
                return Err("the operator has not got to it: check that it is running".to_owned());
            };
            if told.replace(cause.clone()).as_ref() != Some(&cause) {
                note(&cause);
            }
            Err(cause)
        });
        rotated
            .await
            .map_err(|cause| anyhow!(cause))
            .with_context(|| format!("the rotation of {key} stays asked for"))?;
        note(format!("{key} has new values; those before are in <key>.previous"));
        Ok(())
    }

    /// Why the first of its owners says that the rotation waits.
    async fn obstacle(&self, mut owners: impl Iterator<Item = &Owner>) -> Option<String> {
        let status: Summary = self.provisioner.get_own(owners.next()?).await.ok()?.status_as();
        let is_obstacle = |reason: &str| matches!(reason.parse(), Ok(Reason::RotationWaiting | Reason::ApplyFailed));
        let is_of_entry = |field: &Option<String>| field.as_ref().is_some_and(|field| field.ends_with(".generate"));
        status.problems.into_iter().find(|it| is_obstacle(&it.reason) && is_of_entry(&it.field)).map(|it| it.message)
    }
}
