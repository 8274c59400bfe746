//! Runs the operator's own [`Reconciler`] against one cluster, with every write turned into a dry run. So what is
//! pruned, kept, adopted or frozen is decided by the code that will really decide it.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use chandler_api::{Name, keys};
use chandler_client::{discover, params, request};
use chandler_core::{
    json::{Meta, ObjectExt},
    object::{
        Cause, Class, Failure, Journal, Key, Kind, Live, Operation, Owner, Problem, SigningKey, Stamp, annotation,
        explain_declared, managers::Region,
    },
    plan::{Account, Accounts, Plan, Target},
    reconcile::{Action, DesiredState, Done, Observation, Op, Reconciler},
    redact::Redactor,
    secrets::SourceSecrets,
};
use futures::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use kube::{
    Client,
    api::{DeleteParams, Patch},
};
use parking_lot::RwLock;
use serde_json::Value;

use super::{
    change::{Change, Verb, narrows},
    outcome::Outcome,
};
use crate::{
    live::{AT_ONCE, ProvisionerClient, requests},
    redact,
};

pub struct DryRunContext<'a> {
    pub plan: &'a Arc<Plan>,
    /// The owners that the files hold or delete.
    pub given: &'a BTreeSet<Owner>,
    pub provisioner: &'a ProvisionerClient,
    pub signing_key: Arc<SigningKey>,
    pub source_secrets: Arc<RwLock<SourceSecrets>>,
    pub accounts: Arc<RwLock<Accounts>>,
}

/// The object as an operation would leave it, and what a person should be told of that.
type Effect = (Option<Value>, Vec<Change>);

impl DryRunContext<'_> {
    /// `kinds` are those that were written to the cluster before.
    pub async fn run_dry(
        &self,
        target: Target,
        client: &Client,
        identity: Name,
        (mut kinds, journal): (BTreeSet<Kind>, Arc<Journal>),
    ) -> Outcome {
        let claims =
            self.plan.claims_with_hooks(&target, &[Operation::Install, Operation::Upgrade, Operation::Rollback]);
        kinds.extend(claims.keys().map(|key| key.kind.clone()));
        let desired_state = |permitted| {
            let (held, gates, provisioner_kinds, provisioner_journal) = Default::default();
            Arc::new(DesiredState {
                plan: self.plan.clone(),
                permitted,
                held,
                gates,
                provisioner_kinds,
                provisioner_journal,
            })
        };
        let mut reconciler = Reconciler::new(
            target.clone(),
            identity,
            self.signing_key.clone(),
            self.accounts.clone(),
            desired_state(BTreeSet::new()),
            &kinds,
        )
        .remembering(&journal)
        .dry_run()
        .with_source_secrets(self.source_secrets.clone());
        let redactor = redact::of_plan(self.plan, &target);
        let mut cluster =
            DryRun { context: self, client, target, redactor, now: Timestamp::now(), objects: HashMap::new() };
        for kind in reconciler.kinds().cloned().collect::<Vec<_>>() {
            if let Err(failure) = cluster.observe(&mut reconciler, &kind).await {
                reconciler.observe(&kind, Observation::Failed(failure));
            }
        }
        let mut outcome = Outcome::default();
        let sync_report = loop {
            let sync_report = reconciler.report(cluster.now);
            let mut ops = Vec::new();
            while let Some(op) = reconciler.next_op(cluster.now) {
                match op.action {
                    // These follow from the state of the cluster, and not from the files.
                    Action::MaintainCopy(_) | Action::FreePushSecrets => {
                        reconciler.finish(
                            &op.key,
                            Done::FollowedUp { live: None, restarted: Vec::new(), problem: None },
                            cluster.now,
                        );
                    }
                    _ => ops.push(op),
                }
            }
            if !sync_report.needs.is_subset(&outcome.deletions) {
                outcome.deletions.extend(sync_report.needs);
                reconciler.follow(desired_state(outcome.deletions.clone()));
            } else if ops.is_empty() {
                break sync_report;
            }
            let tried = stream::iter(ops).map(async |op| (op.key.clone(), cluster.try_out(op).await));
            for (key, effect) in tried.buffered(AT_ONCE).collect::<Vec<_>>().await {
                let done = effect.map_or_else(Done::Failed, |(after, change)| {
                    let stamp = cluster.objects.get(&key).and_then(|before| Stamp::read(&key, before.as_ref()?));
                    let wanting = claims.get(&key).into_iter().flatten().map(|claim| &claim.owner);
                    let mut owners = wanting.chain(stamp.iter().flat_map(|stamp| &stamp.record.owners));
                    let is_of_files = owners.any(|owner| self.given.contains(owner));
                    outcome.changes.extend(change.into_iter().map(|mut change| {
                        change.is_of_files = is_of_files;
                        change
                    }));
                    if key.kind == Kind::ServiceAccount && cluster.target == Target::Provisioner {
                        let account = after.as_ref().and_then(|object| Account::read(&key, object));
                        self.accounts.write().set(&key.namespace, &key.name, account);
                    }
                    let live = after.as_ref().map(|object| Box::new(Live::read(&key, object)));
                    cluster.objects.insert(key.clone(), after);
                    live.map_or(Done::Found(None), Done::Written)
                });
                reconciler.finish(&key, done, cluster.now);
            }
        };
        let name = cluster.target.name();
        sync_report.watch_errors.iter().for_each(|problem| outcome.report_cluster(&name, problem));
        for ((owner, _), progress) in &sync_report.owner_progress {
            for problem in &progress.problems {
                outcome.report(problem, format!("{name}: {}", problem.message), self.given.contains(owner));
            }
        }
        outcome
    }
}

pub(super) struct DryRun<'a> {
    pub context: &'a DryRunContext<'a>,
    pub client: &'a Client,
    pub target: Target,
    redactor: Redactor,
    /// Time stands still, so nothing is retried and the dry run ends.
    now: Timestamp,
    /// As they are, or as the dry run has left them.
    objects: HashMap<Key, Option<Value>>,
}

impl DryRun<'_> {
    async fn observe(&mut self, reconciler: &mut Reconciler, kind: &Kind) -> Result<(), Failure> {
        let served = discover(self.client, kind).await?.map(Arc::new);
        reconciler.observe(kind, Observation::Served(served.clone()));
        let Some(served) = served else { return Ok(()) };
        let labels = if *kind == Kind::Namespace { "" } else { keys::PLATFORM };
        for object in requests::list(self.client, kind, &served, "", labels).await? {
            let key = Key::of(kind, &object);
            reconciler.observe(kind, Observation::Seen(key.clone(), Live::read(&key, &object).into()));
            if *kind == Kind::Secret {
                self.redactor.learn_secret(object.data());
            }
            self.objects.insert(key, Some(object));
        }
        reconciler.observe(kind, Observation::Listed);
        Ok(())
    }

    pub fn change(&self, verb: Verb, key: &Key, before: Option<&Value>, after: Option<&Value>) -> Vec<Change> {
        Change::new(verb, self.target.name(), key, [before, after], &self.redactor).into_iter().collect()
    }

    /// Whether the manifest is refused only for what others have left in the object, which the operator removes.
    async fn is_only_in_the_way(&self, objects: &kube::core::Request, manifest: &Value, refusal: &Failure) -> bool {
        !Region::blamed_by(refusal).is_empty()
            && !request::try_create(self.client, objects, manifest).await.is_err_and(|it| it.blames_the_manifest())
    }

    async fn try_out(&self, op: Op) -> Result<Effect, Problem> {
        let Op { key, served, action } = op;
        let bound = action.bound_role(&key.kind);
        let failed = |failure: Failure| {
            explain_declared(
                &key.to_string(),
                self.target.side(),
                (&key.kind, &served.plural),
                bound.as_deref(),
                &Failure { detail: self.redactor.message(&failure.detail), ..failure },
            )
        };
        let known = self.objects.get(&key);
        let mut object = known.cloned().flatten().unwrap_or_default();
        let mut apply = match action {
            Action::Apply(apply) => apply,
            Action::Delete { .. } => {
                let request = served.objects(&key.kind, &key.namespace);
                let params = DeleteParams { dry_run: true, ..DeleteParams::background() };
                request::fetch(self.client, request.delete(&key.name, &params)).await.map_err(failed)?;
                let is_access = Stamp::read(&key, &object).is_some_and(|stamp| stamp.record.class == Class::Access);
                return Ok((None, self.change(if is_access { Verb::Revoke } else { Verb::Delete }, &key, None, None)));
            }
            Action::Release { .. } | Action::Vacate { .. } => {
                object.set_annotation(keys::DIGEST, Value::Null);
                return Ok((Some(object), self.change(Verb::Release, &key, None, None)));
            }
            Action::ForceSync { epoch, .. } => {
                object.set_annotation(keys::TOKEN_EPOCH, epoch.as_str());
                return Ok((Some(object), Vec::new()));
            }
            Action::Seal { seal, created, .. } => {
                object.set_annotation(keys::SEAL, seal);
                object.set_annotation(keys::CREATED, created.then_some("true"));
                return Ok((Some(object), Vec::new()));
            }
            Action::Orphan { .. } => return Ok((None, self.change(Verb::Delete, &key, None, None))),
            Action::MaintainCopy(_) | Action::FreePushSecrets | Action::ReadDeleteHooks { .. } => {
                return Ok((Some(object), Vec::new()));
            }
        };
        let before = match known {
            Some(None) => None,
            _ => requests::get_as(self.client, &key, &served, &apply.version).await.map_err(failed)?,
        };
        if let Some(before) = &before {
            apply.check(&key, before)?;
            apply.adapt(&key, before);
        }
        let mut changes = self.beside_copy(&key, &apply, before.is_some()).await?;
        if apply.source().is_some() {
            let (after, change) = self.direct_copy(&key, *apply, before).await?;
            changes.extend(change);
            return Ok((Some(after), changes));
        }
        let is_replaced = apply.replaces
            || apply.recreates_hook()
            || before.as_ref().is_some_and(|before| apply.rebinds(&key, before));
        let mut manifest = apply.manifest;
        let is_ours = before.as_ref().is_some_and(|before| Stamp::read(&key, before).is_some());
        if apply.mint.is_some() {
            manifest.set_annotation(keys::ISSUED_AT, self.now.to_string());
            manifest.set_annotation(keys::EXPIRES_AT, (self.now + SignedDuration::from_hours(1)).to_string());
            let verb = if before.is_none() {
                Verb::Create
            } else if is_ours {
                Verb::Update
            } else {
                Verb::Adopt
            };
            // A renewal that is due anyway does not come from the files.
            let same_settings =
                before.is_some_and(|it| annotation(&it, keys::DIGEST) == annotation(&manifest, keys::DIGEST));
            let is_news = apply.keep_epoch.is_none() || !same_settings;
            return Ok((Some(manifest), if is_news { self.change(verb, &key, None, None) } else { Vec::new() }));
        }
        let params = params::apply().validation_strict().dry_run();
        let request = served.request(&key.kind, &apply.version, &key.namespace);
        let answer = request::fetch(self.client, request.patch(&key.name, &params, &Patch::Apply(&manifest))).await;
        let mut is_as_served = true;
        let (verb, after) = match (answer, &before) {
            // Its namespace is to be created too, or the object that is there now is to go first.
            (Ok(_) | Err(Failure { cause: Cause::NotFound, .. }), None) => (Verb::Create, manifest.clone()),
            (Ok(_) | Err(Failure { cause: Cause::Invalid, .. }), Some(_)) if is_replaced => {
                (Verb::Replace, manifest.clone())
            }
            (Err(refusal), Some(_)) if self.is_only_in_the_way(&request, &manifest, &refusal).await => {
                is_as_served = false;
                (Verb::Update, manifest.clone())
            }
            (Err(Failure { cause: Cause::Invalid, .. }), Some(_)) if apply.force => (Verb::Replace, manifest.clone()),
            (Err(failure), _) => return Err(failed(failure)),
            (Ok(after), Some(_)) if !is_ours => (Verb::Adopt, after),
            (Ok(after), Some(before)) if narrows(&key.kind, before, &after) => (Verb::Revoke, after),
            (Ok(after), Some(_)) => (Verb::Update, after),
        };
        // A replacement has none of the server's defaults yet, so a comparison would mislead.
        changes.extend(self.change(
            verb,
            &key,
            before.as_ref().filter(|_| is_as_served && verb != Verb::Replace),
            Some(&after),
        ));
        manifest.set_meta(Meta::Uid, before.as_ref().map_or("not-created-yet", |it| it.uid()));
        Ok((Some(manifest), changes))
    }
}
