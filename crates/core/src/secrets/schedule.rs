//! When a generated source Secret is made, and when it is rotated.
//!
//! A first value is made only once the members have shown that none has an earlier one. After a restore without
//! Secrets, they are the only ones who know.

use chandler_api::{Name, Reason, keys};
use jiff::Timestamp;

use super::{
    GeneratedSecret, GenerationMarks, GenerationStep, SourceSecret, SourceSecretState, SourceSecrets, UpkeepFindings,
    UpkeepNotes,
};
use crate::{
    ledger::Reports,
    object::{Digest, Field, Key, Owner, Problem},
    plan::{AdmissionState, Member, Plan},
};

/// What one member has of one generated source Secret.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Holding {
    /// It has a copy, of whichever value.
    pub has_some: bool,
    /// The [fingerprint](SourceSecret::fingerprint) of the values that all its copies have, with their restarts made.
    pub has_all_of: Option<Digest>,
}

pub struct Schedule<'a> {
    pub plan: &'a Plan,
    pub reports: &'a Reports,
    pub notes: &'a UpkeepNotes,
    pub sources: &'a SourceSecrets,
    pub now: Timestamp,
}

#[derive(Debug, PartialEq)]
pub enum Due {
    Now(GenerationStep),
    At(Timestamp),
    Nothing,
}

impl Schedule<'_> {
    pub fn decide(&self, source: &Key, secret: &GeneratedSecret, findings: &mut UpkeepFindings) -> Due {
        match self.sources.secrets.get(source).map(|state| &**state) {
            None | Some(SourceSecretState::Unreadable(_)) => Due::Nothing,
            Some(SourceSecretState::Missing) => self.while_missing(source, secret, findings),
            Some(SourceSecretState::Found(found)) => match found.marks.as_deref() {
                Some(marks) => self.once_made(source, secret, (found, marks), findings),
                None => {
                    findings.report(&secret.entries, |field| someone_elses(source, field));
                    Due::Nothing
                }
            },
        }
    }

    fn while_missing(&self, source: &Key, secret: &GeneratedSecret, findings: &mut UpkeepFindings) -> Due {
        let rotate = format!("run `chandler rotate {}/{}`", source.namespace, source.name);
        let holder = secret.holders.iter().find(|cluster| self.holding(cluster, source).is_some_and(|it| it.has_some));
        if holder.is_some() || self.notes.was_generated(source) {
            let cause = format!("the provisioner has lost {source}, which is not generated twice");
            let cause = match self.notes.was_generated(source) {
                true => cause,
                false => format!("{cause}, or the entry had another source before"),
            };
            let from = holder.map_or("a backup".to_owned(), |cluster| format!("its copy on {cluster}"));
            let detail = format!("{cause}: restore it from {from}, or {rotate} for a new value");
            findings.fail_sync(&secret.entries, |field| at(Reason::SourceMissing, field, &detail));
            return Due::Nothing;
        }
        let detail = format!("{source} is not generated yet");
        findings.report(&secret.entries, |field| at(Reason::Progressing, field, &detail));
        let is_clear = |cluster: &Name| {
            self.reports.of(cluster).complete_sync_report_at(1).is_some() && self.holding(cluster, source).is_some()
        };
        let Some(awaited) = self.concerned(secret, false).find(|it| !is_clear(&it.name) && !self.cannot_have_one(it))
        else {
            let is_awaited = secret.holders.is_empty() || secret.holders.iter().any(is_clear);
            let is_due = is_awaited && self.may_write(source, secret);
            return if is_due { Due::Now(GenerationStep::Complete) } else { Due::Nothing };
        };
        if self.reports.of(&awaited.name).is_down() || awaited.admission_state == AdmissionState::Refused {
            let cause = format!("{source} is not generated while {} may have an earlier value", awaited.name);
            let detail = format!("{cause}: bring that cluster back, or {rotate}");
            findings.fail_sync(&secret.entries, |field| at(Reason::SourceMissing, field, &detail));
        }
        Due::Nothing
    }

    fn once_made(
        &self,
        source: &Key,
        secret: &GeneratedSecret,
        (found, marks): (&SourceSecret, &GenerationMarks),
        findings: &mut UpkeepFindings,
    ) -> Due {
        let (may_write, mut names) = (self.may_write(source, secret), secret.generation.keys.iter().map(|it| &it.name));
        let Some(made_at) = marks.at.filter(|_| names.clone().all(|name| marks.keys.contains(name))) else {
            let detail = format!("{source} is not complete yet");
            findings.report(&secret.entries, |field| at(Reason::Progressing, field, &detail));
            return if may_write { Due::Now(GenerationStep::Complete) } else { Due::Nothing };
        };
        if !marks.is_rotation_asked {
            if let Some(name) = names.find(|name| !found.values.contains_key(*name)) {
                let remedy = format!("put it back, or run `chandler rotate {}/{}`", source.namespace, source.name);
                let detail = format!("{source} has lost its key {name}, which is not generated twice: {remedy}");
                findings.fail(&secret.entries, |field| at(Reason::KeyMissing, field, &detail));
                return Due::Nothing;
            }
            match secret.generation.every.and_then(|every| made_at.checked_add(every).ok()) {
                None => return Due::Nothing,
                Some(due) if self.now < due => return Due::At(due),
                Some(_) => {}
            }
        }
        let newest = Some(found.fingerprint());
        let lags = |member: &&Member| {
            let is_empty = member.admission_state == AdmissionState::Unknown && self.cannot_have_one(member);
            !is_empty && self.holding(&member.name, source).is_none_or(|it| it.has_all_of != newest)
        };
        let detail = match self.concerned(secret, !found.share_with.is_empty()).find(lags) {
            None if may_write => return Due::Now(GenerationStep::Rotate),
            None => {
                format!("the rotation of {source} waits while its owner is suspended or stalled: resume or mend it")
            }
            Some(Member { name, .. }) => format!(
                "the rotation of {source} waits until {name} has the current value: \
                 bring that cluster up to date, or take it out of the placement"
            ),
        };
        findings.count_overdue(&secret.entries);
        findings.report(&secret.entries, |field| at(Reason::RotationWaiting, field, &detail));
        Due::Nothing
    }

    /// What a member last said, even if it is down by now.
    fn holding(&self, cluster: &Name, source: &Key) -> Option<&Holding> {
        self.reports.of(cluster).sync_report.as_ref()?.holdings.get(source)
    }

    /// The members that are to have a copy, and those for which that is not known. Of a Secret that `is_shared`, any
    /// member that is not admitted may have one.
    fn concerned<'s>(&'s self, secret: &'s GeneratedSecret, is_shared: bool) -> impl Iterator<Item = &'s Member> {
        let plans = || secret.entries.iter().filter_map(|(owner, _)| self.plan.owners.get(owner));
        let is_unknown = move |member: &Member| match member.admission_state {
            AdmissionState::Unknown | AdmissionState::Refused => is_shared || secret.unadmitted.contains(&member.name),
            AdmissionState::Admitted { .. } => {
                plans().filter_map(|it| it.unknown_secrets.as_ref()).any(|it| it.clusters.contains(&member.name))
            }
        };
        self.plan.fleet().members.values().filter(move |it| secret.holders.contains(&it.name) || is_unknown(it))
    }

    /// Whether a member that is down need not be waited for: the ledger has known it from its first day, or it was never
    /// reached in a fleet that shows no sign of an earlier provisioner.
    fn cannot_have_one(&self, member: &Member) -> bool {
        // A provisioner that is rebuilt comes empty too.
        let admitted = self.plan.fleet().members.values().filter(|it| it.identity().is_some() && !it.is_provisioner());
        let is_new_fleet = || admitted.map(|it| it.only_sealed).min() == Some(true);
        self.reports.of(&member.name).is_down()
            && member.admission_state != AdmissionState::Refused
            && if member.identity().is_some() { member.only_sealed } else { is_new_fleet() }
    }

    /// A namespace of the provisioner serves one Platform, and no request that it was not made for.
    fn may_write(&self, source: &Key, secret: &GeneratedSecret) -> bool {
        let is_let_in = |owner: &Owner| {
            self.plan.owners.get(owner).filter(|plan| plan.requested.is_some()).is_none_or(|plan| {
                let report = self.reports.provisioner.sync_report_at(plan.changed_at);
                let mut problems = report.and_then(|it| it.of(owner, None)).into_iter().flat_map(|it| &it.problems);
                report.is_some() && problems.all(|problem| problem.reason != Reason::RequestRefused)
            })
        };
        self.sources.platforms.get(&source.namespace) == Some(&self.plan.fleet().name)
            && secret.entries.iter().all(|(owner, _)| !self.plan.constraints.freezes(owner, None) && is_let_in(owner))
    }
}

pub fn someone_elses(source: &Key, entry: &Field) -> Problem {
    let remedy = format!("annotate it with {}=true to hand it over, or use another name", keys::ADOPT);
    at(
        Reason::Conflict,
        entry,
        &format!("{source} on the provisioner is someone else's, so it stays as it is: {remedy}"),
    )
}

fn at(reason: Reason, entry: &Field, detail: &str) -> Problem {
    Problem::at(reason, entry.join(".generate"), detail)
}
