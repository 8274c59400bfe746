//! Runs the tasks that write source Secrets. What they write is decided in [`chandler_core::secrets`].

mod derive;
mod generate;
mod member_feed;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{Name, Reason, Side};
use chandler_client::{Backoff, apply::without_values, params, request};
use chandler_core::{
    json::{Meta, ObjectExt},
    ledger::Reports,
    object::{Cause, Failure, Key, Kind, Problem, explain},
    plan::{AdmissionState, Member, Plan},
    secrets::{
        Due, Entries, Schedule, SourceSecretState, Upkeep, UpkeepFindings, UpkeepNotes, Upstream, UpstreamFault,
    },
};
use jiff::Timestamp;
use kube::{api::DeleteParams, core::Request};
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    process::spawn,
    provisioner::{Shared, cache::Urgency},
    worker::Workers,
};
use derive::Deriver;
use generate::Generator;
use member_feed::MemberFeed;

pub struct SourceUpkeep {
    shared: Arc<Shared>,
    /// What the last plan wants.
    wanted: Option<(Arc<Plan>, Upkeep)>,
    /// What the staged copies have added to that.
    staged: Vec<(Upstream, Name)>,
    generators: BTreeMap<Key, Generator>,
    derivers: BTreeMap<Key, Deriver>,
    feeds: BTreeMap<Name, Arc<MemberFeed>>,
    /// By the name of the derived Secret. Each tells whether that is gone.
    deletions: BTreeMap<Name, (Told<bool>, AbortOnDropHandle<()>)>,
}

/// What a task has to tell its coordinator.
#[derive(Clone, Default)]
struct Told<T>(Arc<Mutex<T>>);

impl<T: Clone + PartialEq> Told<T> {
    fn get(&self) -> T {
        self.0.lock().clone()
    }

    fn set(&self, shared: &Shared, news: T) {
        if std::mem::replace(&mut *self.0.lock(), news.clone()) != news {
            shared.announce(Urgency::Minor);
        }
    }
}

impl SourceUpkeep {
    pub fn new(shared: &Arc<Shared>) -> Self {
        let (wanted, staged, generators, derivers, feeds, deletions) = Default::default();
        Self { shared: shared.clone(), wanted, staged, generators, derivers, feeds, deletions }
    }

    /// Call it before the ledger is stored.
    pub fn take_notes(&self, notes: &mut UpkeepNotes) {
        let Some((plan, upkeep)) = self.wanted.as_ref().filter(|(_, it)| !(it.is_empty() && notes.is_empty())) else {
            return;
        };
        let deleted = self.deletions.iter().filter(|(_, (is_gone, _))| is_gone.get()).map(|(name, _)| name.clone());
        notes.follow(upkeep, plan, &self.shared.source_secrets.table.read(), &deleted.collect::<Vec<_>>());
    }

    /// Starts and ends tasks. `notes` are the stored ones. Also returns when the next rotation is due.
    pub fn advance(
        &mut self,
        (plan, staged): (&Arc<Plan>, Vec<(Upstream, Name)>),
        notes: &UpkeepNotes,
        reports: &Reports,
        workers: &Workers,
    ) -> (UpkeepFindings, Option<Timestamp>) {
        let known = self.wanted.take().filter(|(last, _)| Arc::ptr_eq(last, plan) && staged == self.staged);
        let upkeep = known.map_or_else(|| Upkeep::of(plan).with_staged(&staged, plan), |(_, upkeep)| upkeep);
        self.staged = staged;
        let mut findings = upkeep.findings();
        let next_time = self.generate(&upkeep, plan, notes, reports, &mut findings);
        self.derive(&upkeep, notes, (plan, reports), workers, &mut findings);
        self.delete(notes.unwanted(&upkeep, plan, reports, &findings));
        self.wanted = Some((plan.clone(), upkeep));
        (findings, next_time)
    }

    fn generate(
        &mut self,
        upkeep: &Upkeep,
        plan: &Plan,
        notes: &UpkeepNotes,
        reports: &Reports,
        findings: &mut UpkeepFindings,
    ) -> Option<Timestamp> {
        let sources = self.shared.source_secrets.table.read();
        let schedule = Schedule { plan, reports, notes, sources: &sources, now: Timestamp::now() };
        let (mut before, mut times) = (std::mem::take(&mut self.generators), Vec::new());
        for (source, secret) in &upkeep.generated {
            match (schedule.decide(source, secret, findings), sources.secrets.get(source)) {
                (Due::Now(step), Some(state)) => {
                    let order = generate::Order { generation: secret.generation.clone(), step, state: state.clone() };
                    let running = before.remove(source).filter(|generator| generator.carries_out(&order));
                    let generator = running.unwrap_or_else(|| Generator::start(&self.shared, source, order));
                    if let Some(problem) = generator.failure() {
                        findings.count_overdue(&secret.entries);
                        findings.fail(&secret.entries, |field| problem.within(field.join(".generate")));
                    }
                    self.generators.insert(source.clone(), generator);
                }
                (Due::At(time), _) => times.push(time),
                // Only a worker's report would tell of the first read, and no worker need have a copy.
                (_, None) => times.push(schedule.now + super::RETRY),
                _ => {}
            }
        }
        times.into_iter().min()
    }

    fn derive(
        &mut self,
        upkeep: &Upkeep,
        notes: &UpkeepNotes,
        (plan, reports): (&Plan, &Reports),
        workers: &Workers,
        findings: &mut UpkeepFindings,
    ) {
        let is_refused = |member: &Member| member.admission_state == AdmissionState::Refused;
        let is_away =
            |cluster: &Name| reports.of(cluster).is_down() || plan.fleet().members.get(cluster).is_some_and(is_refused);
        let read: BTreeSet<_> = upkeep.derived.values().filter_map(|(secret, _)| secret.upstream.cluster()).collect();
        self.feeds.retain(|cluster, feed| read.contains(cluster) && !feed.has_ended());
        for cluster in read {
            if !self.feeds.contains_key(cluster) {
                self.feeds.extend(workers.clients(cluster).map(|it| (cluster.clone(), MemberFeed::start(it).into())));
            }
        }
        let mut before = std::mem::take(&mut self.derivers);
        for (key, (secret, entries)) in &upkeep.derived {
            let feed = secret.upstream.cluster().and_then(|cluster| self.feeds.get(cluster));
            let can_start = notes.has_derived(&key.name) && feed.is_some() == secret.upstream.cluster().is_some();
            let running = before.remove(key).filter(|deriver| deriver.keeps(secret, feed));
            let deriver = running.or_else(|| can_start.then(|| Deriver::start(&self.shared, key, secret, feed)));
            self.report(
                key,
                (&secret.upstream, entries),
                deriver.as_ref().and_then(Deriver::fault),
                secret.upstream.cluster().is_some_and(is_away),
                findings,
            );
            self.derivers.extend(deriver.map(|deriver| (key.clone(), deriver)));
        }
    }

    fn report(
        &self,
        key: &Key,
        (upstream, entries): (&Upstream, &Entries),
        fault: Option<UpstreamFault>,
        is_away: bool,
        findings: &mut UpkeepFindings,
    ) {
        let state = self.shared.source_secrets.table.read().secrets.get(key).cloned();
        let is_stored = matches!(state.as_deref(), Some(SourceSecretState::Found(_)));
        match fault {
            _ if is_away => {
                let effect = if is_stored { "the copies keep its last value" } else { "there is nothing to copy" };
                let detail = format!("{upstream} cannot be read, so {effect}: see that cluster's status");
                findings.fail_sync(entries, |it| Problem::at(Reason::SyncFailed, it.join(".from.cluster"), &detail));
            }
            Some(fault) if fault.reason == Reason::SourceMissing => findings.fail_sync(entries, |it| fault.at(it)),
            Some(fault) => findings.fail(entries, |field| fault.at(field)),
            None if is_stored => {}
            None => findings.report(entries, |it| Problem::at(Reason::Progressing, it, "its source is being read")),
        }
    }

    fn delete(&mut self, unwanted: Vec<Name>) {
        let mut before = std::mem::take(&mut self.deletions);
        for name in unwanted {
            let deletion = before.remove(&name).unwrap_or_else(|| {
                let (key, is_gone) =
                    (Key::new(Kind::Secret, self.shared.operator_namespace(), name.clone()), Told::default());
                (is_gone.clone(), spawn(delete(self.shared.clone(), key, is_gone)))
            });
            self.deletions.insert(name, deletion);
        }
    }
}

fn secrets(namespace: &str) -> Request {
    Request::new(format!("/api/v1/namespaces/{namespace}/secrets"))
}

async fn delete(shared: Arc<Shared>, key: Key, is_gone: Told<bool>) {
    let mut backoff = Backoff::default();
    loop {
        let delete = secrets(&key.namespace).delete(&key.name, &DeleteParams::default());
        match request::fetch(&shared.provisioner.client, delete).await {
            Ok(_) | Err(Failure { cause: Cause::NotFound, .. }) => return is_gone.set(&shared, true),
            Err(failure) => tracing::warn!(object = %key, error = %failure, "cannot delete it; retrying"),
        }
        tokio::time::sleep(backoff.pause()).await;
    }
}

/// Creates the Secret, or replaces the version that it was made from. Returns `false` if someone else was first.
async fn store(shared: &Shared, key: &Key, secret: &Value) -> Result<bool, Problem> {
    let _permit = shared.secret_reads.acquire().await;
    let body = secret.to_string().into_bytes();
    let write = match secret.meta(Meta::ResourceVersion) {
        Value::Null => secrets(&key.namespace).create(&params::post(), body),
        _ => secrets(&key.namespace).replace(&key.name, &params::post(), body),
    };
    match request::fetch(&shared.provisioner.client, write).await {
        Ok(_) => Ok(true),
        Err(Failure { cause: Cause::Conflict, .. }) => Ok(false),
        // An admission check may quote what it refuses.
        Err(Failure { cause, detail }) => {
            Err(on_provisioner(key, &Failure { cause, detail: without_values(&detail, secret) }))
        }
    }
}

/// The reason is not the failure's own, which would be taken for a member's.
fn on_provisioner(key: &Key, failure: &Failure) -> Problem {
    explain(&format!("{key} on the provisioner"), Side::Provisioner, ("", "secrets"), failure)
        .with_reason(Reason::ApplyFailed)
}
