//! `chandler refresh`
//!
//! The command mints nothing. It takes a token's time of issue away, or deletes its account, and the operator
//! repairs that as it repairs any drift.

use std::collections::BTreeSet;

use anyhow::{bail, ensure};
use chandler_api::{Name, keys};
use chandler_client::request;
use chandler_core::{
    object::{Cause, Failure, Key, Kind, Owner, annotation},
    plan::{self, AccountRef, Content, Merged, Target},
};
use chandler_inspect::{
    live::{
        AT_ONCE, LivePlan, ProvisionerClient,
        requests::{self, NO_SECRET, token_of},
    },
    names::require_known,
    text::{count, note},
};
use futures::{StreamExt, future::join_all, stream};
use kube::{
    Client,
    api::{DeleteParams, Preconditions},
    core::Request,
};
use serde_json::{Value, json};

use super::{
    args::label,
    connect::ConnectFleet,
    deadline::{Deadline, Timeout},
    target::block_on,
};

/// Renew tokens now, and wait until the clusters have the new ones
#[derive(clap::Args)]
#[command(after_help = "Examples:
  chandler refresh --namespace payments
  chandler refresh --cluster edge1 --revoke")]
pub struct Args {
    /// Only the tokens on these clusters
    #[arg(long, value_name = "NAME", value_parser = label, value_delimiter = ',')]
    cluster: Vec<Name>,

    /// Only the tokens of these namespaces
    #[arg(short, long, value_name = "NAME", value_parser = label, value_delimiter = ',')]
    namespace: Vec<Name>,

    /// Only this Platform's tokens
    #[arg(long, value_name = "NAME", value_parser = label)]
    platform: Option<Name>,

    /// Also make every earlier token fail, by replacing the accounts
    #[arg(long)]
    revoke: bool,

    #[command(flatten)]
    timeout: Timeout,

    #[command(flatten)]
    connect: ConnectFleet,
}

/// One token on one cluster.
struct Job<'a> {
    cluster: &'a Name,
    secret: Key,
    client: Result<&'a Client, String>,
    /// Under `--revoke`, the name and UID of the account to delete; else why it must stay.
    account: Option<Result<(Name, Name), String>>,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    block_on(async {
        let provisioner = args.connect.open().await?;
        let live_plans = LivePlan::take_each(&provisioner, args.platform.as_ref(), &args.cluster).await?;
        let mut jobs = Vec::new();
        for live_plan in &live_plans {
            jobs.extend(choose(args, live_plan).await?);
        }
        let namespaces: BTreeSet<_> = jobs.iter().map(|job| &job.secret.namespace).collect();
        require_known("token in the namespace", &args.namespace, namespaces)?;
        ensure!(!jobs.is_empty(), "there are no tokens to renew: `chandler status` shows what is placed where");

        note(format!("renewing {}", count(jobs.len(), "token")));
        let deadline = args.timeout.start();
        let started: Vec<_> = stream::iter(&jobs).map(|job| job.start(&provisioner)).buffered(AT_ONCE).collect().await;
        let finishing = stream::iter(jobs.iter().zip(started)).map(async |(job, started)| {
            let outcome = async { job.finish(&provisioner, &started?, deadline).await }.await;
            let done = if args.revoke { "renewed, and the old one fails" } else { "renewed" };
            note(format!(
                "  {} on {}: {}",
                job.secret,
                job.cluster,
                outcome.as_ref().map_or_else(String::as_str, |()| done)
            ));
            outcome
        });
        let outcomes: Vec<_> = finishing.buffer_unordered(4 * AT_ONCE).collect().await;
        let failures = outcomes.iter().filter(|outcome| outcome.is_err()).count();
        ensure!(failures == 0, "{failures} of {} failed", count(jobs.len(), "token"));
        Ok(())
    })
}

/// Fails, before anything is touched, where the operator would not make a new token.
async fn choose<'a>(args: &Args, live_plan: &'a LivePlan) -> anyhow::Result<Vec<Job<'a>>> {
    let mut jobs = Vec::new();
    for (cluster, reached) in &live_plan.members {
        let target = Target::Member(cluster.clone());
        for (key, claims) in live_plan.plan.claims(&target) {
            if key.kind != Kind::Secret || !(args.namespace.is_empty() || args.namespace.contains(&key.namespace)) {
                continue;
            }
            let Merged::Wanted(desired, _) = plan::merge(key, &claims, None, &live_plan.plan, &target, false) else {
                continue;
            };
            let Content::Token(token) = &desired.content else { continue };
            let refresh = Owner::Refresh(token.settings.refresh.clone());
            ensure!(
                !token.settings.suspended,
                "{refresh} is suspended, so nothing was changed: run `chandler resume {refresh}`"
            );
            let account = match &token.account {
                _ if !args.revoke => None,
                AccountRef::Selected { name, .. } => {
                    Some(Err(format!("the account {name} is not Chandler's: delete and recreate it yourself")))
                }
                AccountRef::Own(role) => {
                    // What a frozen owner grants is recorded only on the account, so it would not come back.
                    if let Some(claim) =
                        claims.iter().find(|it| live_plan.plan.constraints.freezes(&it.owner, Some(cluster)))
                    {
                        bail!(
                            "{} is suspended or stalled on {cluster}, so nothing was changed: resume or correct it",
                            claim.owner
                        );
                    }
                    let name = role.account(cluster);
                    let found = live_plan.accounts.own(&live_plan.plan.fleet().name, &key.namespace, &name);
                    Some(
                        found.map(|it| (name.clone(), it.uid.clone())).ok_or(format!("Chandler has no account {name}")),
                    )
                }
            };
            let client = reached.as_ref().map(|it| &it.client).map_err(|problem| problem.message.clone());
            jobs.push((
                matches!(token.account, AccountRef::Selected { .. }),
                Job { cluster, secret: key.clone(), client, account },
            ));
        }
    }
    // A selected account has a token only where its namespace exists.
    let has_token = jobs.iter().map(async |(is_selected, job)| match (&job.client, job.secret.parent()) {
        (Ok(client), Some(namespace)) if *is_selected => !matches!(requests::get(client, &namespace).await, Ok(None)),
        _ => true,
    });
    let has_token = join_all(has_token).await;
    Ok(jobs.into_iter().zip(has_token).filter(|(_, has_token)| *has_token).map(|((_, job), _)| job).collect())
}

impl Job<'_> {
    async fn read(&self) -> Result<Option<Value>, String> {
        requests::get(self.client.clone()?, &self.secret).await.map_err(|failure| failure.to_string())
    }

    /// Returns the old token, which is empty if there was none.
    async fn start(&self, provisioner: &ProvisionerClient) -> Result<String, String> {
        let Key { namespace, name, .. } = &self.secret;
        let old = self.read().await;
        // A cluster that cannot be reached is the likeliest to need cutting off.
        if let Some(Ok((account, uid))) = &self.account {
            let params = DeleteParams::default()
                .preconditions(Preconditions { uid: Some(uid.to_string()), resource_version: None });
            let request =
                Request::new(format!("/api/v1/namespaces/{namespace}/serviceaccounts")).delete(account, &params);
            match request::fetch(&provisioner.client, request).await {
                Ok(_) | Err(Failure { cause: Cause::NotFound | Cause::Conflict, .. }) => {}
                Err(failure) => return Err(format!("not revoked: {failure}")),
            }
            let old = old.map_err(|cause| format!("revoked, and renewed once the cluster answers: {cause}"))?;
            return Ok(old.as_ref().map(token_of).unwrap_or_default());
        }
        let Some(old) = old.map_err(|cause| format!("not renewed: {cause}"))? else { return Ok(String::new()) };
        let patch = json!({ "metadata": { "annotations": { keys::ISSUED_AT: null } } });
        let request = Request::new(format!("/api/v1/namespaces/{namespace}/secrets"));
        requests::merge(self.client.clone()?, &request, name, &patch)
            .await
            .map_err(|failure| format!("not renewed: {failure}"))?;
        Ok(token_of(&old))
    }

    async fn finish(&self, provisioner: &ProvisionerClient, old: &str, deadline: Deadline) -> Result<(), String> {
        let try_token = async |token: &str| {
            let outcome = requests::read_as(provisioner.config.clone(), token, &self.secret.namespace, NO_SECRET).await;
            outcome.err().map(|failure| failure.cause)
        };
        let revoking = matches!(self.account, Some(Ok(_)));
        let finished = deadline.poll(async || {
            let secret =
                self.read().await?.filter(|it| annotation(it, keys::ISSUED_AT).is_some() && token_of(it) != old);
            secret.ok_or("no new token has arrived: check that the operator is running, and read `chandler status`")?;
            // An API server remembers for some seconds whom a token belongs to.
            match revoking && !old.is_empty() && try_token(old).await != Some(Cause::Unauthorized) {
                true => Err("the provisioner has not refused the old token yet".to_owned()),
                false => Ok(()),
            }
        });
        finished.await.map_err(|awaited| format!("timed out: {awaited}"))?;
        match &self.account {
            Some(Err(cause)) => Err(format!("renewed, but not revoked: {cause}")),
            _ => Ok(()),
        }
    }
}
