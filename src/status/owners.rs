//! The status of a ManagedNamespace, an OptionalService or a ClusterSecretRefresh.

use super::{Assessment, Pace, Status, Stored, View, Word};
use crate::{
    api::{Mode, Name, Reason, RefreshStatus, ServiceStatus, Summary},
    apply::TokenTally,
    ledger::Waiting,
    object::{Owner, Problem},
    plan::{Hold, OwnerPlan, Seat, Target},
};

impl Status {
    /// A status with nothing but the fields that every kind has.
    pub fn bare(owner: &Owner, summary: Summary) -> Self {
        match owner {
            Owner::Platform(_) => Self::Platform(crate::api::PlatformStatus { summary, ..Default::default() }),
            Owner::Namespace(_) => Self::Namespace(summary),
            Owner::Service(_) => Self::Service(ServiceStatus { summary, ..Default::default() }),
            Owner::Refresh(_) => Self::Refresh(RefreshStatus { summary, ..Default::default() }),
        }
    }
}

impl View<'_> {
    pub fn owner(&self, owner: &Owner, stored: Stored) -> Option<(Status, Pace)> {
        let plan = self.plan.owners.get(owner)?;
        let seat = match plan.mode {
            _ if !plan.enabled => None,
            Mode::All => None,
            Mode::Primary => Some(self.plan.fleet().primary.clone()),
            Mode::Single => Some(plan.single.clone().unwrap_or_default()),
        };
        let (summary, pace) = self.assess(owner, plan, seat.as_ref()).finish(stored);
        let mut status = Status::bare(owner, summary);
        match &mut status {
            Status::Service(status) => {
                let Seat { holder, successor, .. } = seat.unwrap_or_default();
                (status.holder, status.successor) = (holder.filter(|holder| plan.placed.contains(holder)), successor);
            }
            Status::Refresh(status) => {
                let works = self.reports.members.values().filter_map(|report| report.work.as_ref());
                let tokens =
                    works.filter_map(|work| work.of(owner, None)?.tokens.as_deref().copied()).reduce(TokenTally::plus);
                status.tokens = tokens.map_or(0, |tokens| tokens.count);
                status.earliest_expiry = tokens.map(|tokens| tokens.earliest_expiry);
                let in_seconds = |time: jiff::Timestamp| jiff::Timestamp::from_second(time.as_second()).ok();
                status.next_renewal = tokens.and_then(|tokens| in_seconds(tokens.next_renewal?));
            }
            _ => {}
        }
        Some((status, pace))
    }

    fn assess(&self, owner: &Owner, plan: &OwnerPlan, seat: Option<&Seat>) -> Assessment {
        let (fleet, terms) = (self.plan.fleet(), &self.plan.terms);
        let mut it = if matches!(owner, Owner::Refresh(_)) { Assessment::default() } else { Assessment::syncing() };
        let hold = terms.holds.get(owner);
        let provisioner = Target::Provisioner.name();
        let here = self.reports.provisioner.work_at(plan.changed_at);
        it.unheard = here.is_none();

        // What concerns no cluster in particular holds all of them back.
        let mut common = here.is_some_and(|work| work.of(owner, None).is_none_or(|tally| it.add(tally, &provisioner)));
        common &= hold != Some(&Hold::Doubt) && fleet.server.is_ok();
        let mut clear = true;
        for problem in plan.problems.iter().chain(fleet.server.as_ref().err()).cloned().chain(self.moves(plan, seat)) {
            clear &=
                problem.reason == Reason::PatchUnmatched || (problem.reason.is_progress() && problem.cluster.is_some());
            it.report(problem);
        }
        let refused = plan.problems.iter().any(|problem| problem.reason.stalls());

        let mut holder_ready = false;
        for cluster in fleet.members.keys() {
            let is_placed = plan.placed.contains(cluster);
            let for_it = here.and_then(|work| work.of(owner, Some(cluster)));
            let mut ready = for_it.is_none_or(|tally| it.add(tally, &provisioner));
            ready &= match self.word(cluster, plan.changed_at) {
                Word::Reported(work) => work.of(owner, None).is_none_or(|tally| it.add(tally, cluster)),
                Word::Unserved(problem) => {
                    if is_placed {
                        it.report(problem);
                        it.add_silence();
                    }
                    !is_placed
                }
                word @ (Word::Behind | Word::Connecting) => {
                    it.unheard = true;
                    is_placed.then(|| it.add_silence());
                    !is_placed && matches!(word, Word::Connecting)
                }
            };
            if is_placed {
                ready &=
                    common && !refused && !matches!(hold, Some(Hold::Unsure(clusters)) if clusters.contains(cluster));
                (it.total, it.ready) = (it.total + 1, it.ready + u32::from(ready));
                holder_ready |= ready && seat.and_then(Seat::active) == Some(cluster);
            } else {
                // Something is still to be taken off a cluster that is no longer placed.
                clear &= ready;
            }
        }
        let enough = match (plan.min_ready.filter(|_| plan.enabled), seat) {
            (Some(least), seat) => it.ready >= least && (seat.is_none() || holder_ready),
            (None, Some(_)) => holder_ready,
            (None, None) => it.ready == it.total,
        };
        if let Some(least) = plan.min_ready.filter(|least| plan.enabled && *least > it.total) {
            let message =
                format!("spec.minReadyClusters: {least} is more than the {} placed clusters: lower it", it.total);
            it.report(Problem::new(Reason::InvalidSpec, message));
        }
        it.is_ready = common && clear && enough;
        it.remark = match hold {
            _ if fleet.suspended => Some(Problem::new(Reason::Suspended, "the Platform is suspended")),
            Some(Hold::Suspended) => Some(Problem::new(Reason::Suspended, "this is suspended")),
            _ => (!plan.enabled).then(|| Problem::new(Reason::Disabled, "this is not enabled")),
        };
        it
    }

    /// Why a service is between clusters.
    fn moves(&self, plan: &OwnerPlan, seat: Option<&Seat>) -> Vec<Problem> {
        let mut problems = Vec::new();
        if plan.follows_primary {
            let is_handover = |problem: &&Problem| matches!(problem.reason, Reason::HandoverHeld | Reason::HandingOver);
            problems.extend(self.findings.problems.iter().filter(is_handover).cloned());
        }
        let is_rename = |step: &&Waiting| matches!(step, Waiting::Rename { to, .. } if plan.renames.contains(to));
        let renames =
            self.findings.waiting.iter().take_while(|step| !matches!(step, Waiting::Delete(_))).filter(is_rename);
        problems.extend(renames.map(|step| self.held(step)));
        let placed = |holder: &Name| plan.placed.contains(holder);
        problems.extend(match (plan.mode, seat) {
            (Mode::Single, Some(Seat { holder: Some(from), successor: Some(to), .. })) => {
                Some(Problem::new(Reason::HandingOver, format!("moving from {from} to {to}")))
            }
            (_, Some(seat)) if seat.holder.as_ref().is_some_and(placed) || seat.leaving_since.is_some() => None,
            (Mode::Primary, Some(_)) => {
                let message = "no placed cluster is the primary: set the Platform's primaryCluster to one of them";
                Some(Problem::new(Reason::NoHolder, message))
            }
            (_, Some(_)) => {
                Some(Problem::new(Reason::NoHolder, "no placed cluster can hold it yet: check that one is reachable"))
            }
            (_, None) => None,
        });
        problems
    }
}
