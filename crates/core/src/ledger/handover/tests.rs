use std::{collections::BTreeMap, sync::Arc};

use chandler_api::{Name, Reason};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{primary, singles};
use crate::{
    ledger::{ClusterInfo, ConnectionState, Findings, LedgerInputs, PendingApproval, Report, Reports},
    object::{ExclusiveRoles, Owner, Problem},
    plan::{Assignment, Fleet, Plan, fixtures::Scenario},
    reconcile::{OwnerProgress, SyncReport},
};

const PRIMARY: ExclusiveRoles = ExclusiveRoles { primary: true, single: false };
const SINGLE: ExclusiveRoles = ExclusiveRoles { primary: false, single: true };

/// One service, `db`, on a fleet whose workers say what the test tells them to.
struct Fixture {
    scenario: Scenario,
    reports: Reports,
    now: Timestamp,
}

impl Fixture {
    fn new(spec: Value) -> Self {
        let mut scenario = Scenario::new();
        scenario.service("db", spec);
        let mut fixture = Self { scenario, reports: Reports::default(), now: Timestamp::UNIX_EPOCH };
        ["provisioner", "core1", "core2", "edge1"].into_iter().for_each(|cluster| fixture.idle(cluster));
        fixture
    }

    /// With core1 as the holder.
    fn single() -> Self {
        let mut fixture = Self::new(json!({ "mode": "Single", "failoverAfter": "60s" }));
        assert_eq!(fixture.single_step(), Some(held("core1")));
        fixture.holds("core1", SINGLE);
        fixture
    }

    fn report(&mut self, cluster: &str, report: Report) {
        match cluster {
            "provisioner" => self.reports.provisioner = report.into(),
            _ => drop(self.reports.members.insert(cluster.into(), report.into())),
        }
    }

    fn works(&mut self, cluster: &str, sync_report: SyncReport) {
        let connection =
            ConnectionState::Up(ClusterInfo { identity: format!("uid-{cluster}").into(), ..ClusterInfo::default() });
        self.report(
            cluster,
            Report { connection, sync_report: Some(sync_report.into()), plan_version: u64::MAX, ..Report::default() },
        );
    }

    fn idle(&mut self, cluster: &str) {
        self.works(cluster, SyncReport::default());
    }

    fn progresses(&mut self, cluster: &str, made_for: Option<&str>, progress: OwnerProgress) {
        let owner_progress = BTreeMap::from([((Owner::Service("db".into()), made_for.map(Name::new)), progress)]);
        self.works(cluster, SyncReport { owner_progress, ..SyncReport::default() });
    }

    fn holds(&mut self, cluster: &str, holds: ExclusiveRoles) {
        self.progresses(cluster, None, OwnerProgress { holds, ..OwnerProgress::default() });
    }

    /// Its last report is kept, as a worker keeps it.
    fn goes_down(&mut self, cluster: &str) {
        let connection =
            ConnectionState::Down { problem: Problem::new(Reason::Unreachable, "refused"), since: self.now };
        self.report(
            cluster,
            Report { connection, sync_report: self.reports.of(cluster).sync_report.clone(), ..Report::default() },
        );
    }

    fn wait(&mut self, seconds: i64) {
        self.now += SignedDuration::from_secs(seconds);
    }

    fn inputs<'a>(&'a self, listed: &'a Fleet, plan: &'a Arc<Plan>) -> LedgerInputs<'a> {
        let (reports, now) = (&self.reports, self.now);
        LedgerInputs {
            requested: const { &std::collections::BTreeMap::new() },
            listed,
            order: &[],
            generation: 1,
            deletion_budget: 5,
            approved: None,
            reports,
            plan: Some(plan),
            now,
        }
    }

    /// One pass of the coordinator, with `wanted` as the spec's primary.
    fn primary_step(&mut self, wanted: &str) -> Findings {
        let plan = self.scenario.plan();
        let listed = Fleet { primary: held(wanted), ..plan.fleet().clone() };
        let (mut assignment, mut findings) = (plan.fleet().primary.clone(), Findings::default());
        primary(&mut assignment, &self.inputs(&listed, &plan), &mut findings);
        self.scenario.fleet_mut().primary = assignment;
        findings
    }

    fn active_primary(&self) -> Option<&str> {
        self.scenario.fleet.primary.active().map(Name::as_str)
    }

    /// One pass of the coordinator. Returns the service's role.
    fn single_step(&mut self) -> Option<Assignment> {
        let plan = self.scenario.plan();
        let mut assignments = self.scenario.singles.clone();
        singles(&mut assignments, &plan, &self.inputs(plan.fleet(), &plan), &mut Findings::default());
        self.scenario.singles = assignments;
        self.scenario.singles.get("db").cloned()
    }

    /// The active holder once passes change nothing more.
    fn settled_holder(&mut self) -> Option<Name> {
        (0..4).map(|_| self.single_step()).last()??.active().cloned()
    }
}

fn held(cluster: &str) -> Assignment {
    Assignment::held_by(Some(cluster.into()))
}

#[track_caller]
fn assert_held(findings: &Findings, why: &str) {
    assert_eq!(findings.waiting, [PendingApproval::Promote { from: "core1".into(), to: Some("core2".into()) }].into());
    assert_eq!(findings.problems[0].reason, Reason::HandoverHeld);
    assert!(findings.problems[0].message.contains(why), "{}", findings.problems[0]);
}

#[test]
fn nobody_is_primary_until_the_old_one_has_let_go_on_both_sides_and_is_ready() {
    let mut fixture = Fixture::new(json!({ "mode": "Primary" }));
    fixture.holds("core1", PRIMARY);
    fixture.primary_step("core2");
    assert_eq!(fixture.primary_step("core2").problems[0].reason, Reason::HandingOver);
    assert_eq!(fixture.active_primary(), None);

    fixture.progresses("core1", None, OwnerProgress { resources_unready: true, ..OwnerProgress::default() });
    fixture.primary_step("core2");
    assert_eq!(fixture.active_primary(), None);

    fixture.idle("core1");
    fixture.progresses("provisioner", Some("core1"), OwnerProgress { holds: PRIMARY, ..OwnerProgress::default() });
    fixture.primary_step("core2");
    assert_eq!(fixture.active_primary(), None);

    fixture.idle("provisioner");
    fixture.primary_step("core2");
    assert_eq!(fixture.active_primary(), Some("core2"));
}

#[test]
fn a_report_from_before_the_old_primary_was_told_promotes_nobody() {
    let mut fixture = Fixture::new(json!({ "mode": "Primary" }));
    let plan_version = fixture.scenario.plan().version;
    fixture.primary_step("core2");
    fixture.report("core1", Report { plan_version, ..fixture.reports.of("core1").clone() });
    fixture.primary_step("core2");
    assert_eq!(fixture.active_primary(), None);
}

#[test]
fn a_demotion_that_fails_or_drags_on_asks_for_approval() {
    let mut fixture = Fixture::new(json!({ "mode": "Primary" }));
    fixture.holds("core1", PRIMARY);
    assert_eq!(fixture.primary_step("core2").next_time, Some(fixture.now + SignedDuration::from_mins(2)));
    fixture.wait(119);
    assert!(fixture.primary_step("core2").waiting.is_empty());
    fixture.wait(1);
    assert_held(&fixture.primary_step("core2"), "is slow");

    let problems = vec![Problem::new(Reason::Forbidden, "no delete")];
    fixture.progresses("core1", None, OwnerProgress { holds: PRIMARY, problems, ..OwnerProgress::default() });
    assert_held(&fixture.primary_step("core2"), "cannot step down (no delete)");
    assert_eq!(fixture.active_primary(), None);
}

#[test]
fn an_unreachable_primary_is_waited_for_only_if_something_may_run_on_it() {
    let after_outage = |spec: Value, restarted: bool| {
        let mut fixture = Fixture::new(spec);
        if restarted {
            fixture.report("core1", Report::default());
        }
        fixture.goes_down("core1");
        fixture.wait(3600);
        fixture.primary_step("core2")
    };
    let elsewhere = json!({ "mode": "Primary", "clusterNames": ["core2"] });
    assert_held(&after_outage(json!({ "mode": "Primary" }), false), "cannot be reached");
    assert_held(&after_outage(elsewhere.clone(), true), "cannot be reached");
    assert!(after_outage(elsewhere, false).problems.is_empty());
    assert!(after_outage(json!({ "mode": "All" }), true).problems.is_empty());
}

#[test]
fn the_old_primary_keeps_its_seat_while_a_service_on_it_is_suspended() {
    let mut fixture = Fixture::new(json!({ "mode": "Primary", "suspend": true }));
    fixture.holds("core1", PRIMARY);
    assert_held(&fixture.primary_step("core2"), "OptionalService/db");
    assert_eq!(fixture.active_primary(), Some("core1"));
}

#[test]
fn nothing_moves_while_the_platform_is_suspended() {
    let mut fixture = Fixture::new(json!({ "mode": "Primary" }));
    fixture.scenario.fleet_mut().suspended = true;
    fixture.primary_step("core2");
    assert_eq!(fixture.scenario.fleet.primary, held("core1"));

    let mut fixture = Fixture::single();
    fixture.scenario.fleet_mut().suspended = true;
    fixture.goes_down("core1");
    fixture.wait(3600);
    assert_eq!(fixture.settled_holder().unwrap(), "core1");
}

#[test]
fn a_change_can_be_taken_back_and_an_unknown_name_changes_nothing() {
    let mut fixture = Fixture::new(json!({ "mode": "Primary" }));
    fixture.primary_step("core2");
    fixture.primary_step("core1");
    assert_eq!(fixture.primary_step("cor2").problems[0].reason, Reason::UnknownCluster);
    assert_eq!(fixture.scenario.fleet.primary, held("core1"));
}

#[test]
fn the_first_holder_is_chosen_once_all_are_heard_and_is_the_one_that_already_runs_it() {
    let mut fixture = Fixture::new(json!({ "mode": "Single" }));
    fixture.report("edge1", Report::default());
    assert_eq!(fixture.single_step(), None);
    fixture.holds("edge1", SINGLE);
    assert_eq!(fixture.single_step(), Some(held("edge1")));

    let mut fixture = Fixture::new(json!({ "mode": "Single" }));
    fixture.progresses("provisioner", Some("core2"), OwnerProgress { holds: SINGLE, ..OwnerProgress::default() });
    assert_eq!(fixture.single_step(), Some(held("core2")));
}

#[test]
fn a_silent_holder_is_replaced_after_failover_after_and_for_good() {
    let mut fixture = Fixture::single();
    fixture.goes_down("core1");
    fixture.wait(59);
    assert_eq!(fixture.settled_holder().unwrap(), "core1");

    fixture.wait(1);
    let moving = fixture.single_step().unwrap();
    assert_eq!((moving.active(), moving.successor.as_deref()), (None, Some("core2")), "stored before it starts");
    assert_eq!(fixture.single_step(), Some(held("core2")));

    fixture.holds("core1", SINGLE);
    assert_eq!(fixture.settled_holder().unwrap(), "core2");
}

#[test]
fn a_holder_that_returns_during_the_move_must_step_down_first() {
    let mut fixture = Fixture::single();
    fixture.goes_down("core1");
    fixture.wait(60);
    fixture.single_step();
    fixture.holds("core1", SINGLE);
    assert_eq!(fixture.settled_holder(), None);
    fixture.idle("core1");
    assert_eq!(fixture.settled_holder().unwrap(), "core2");
}

#[test]
fn the_stored_successor_is_awaited_after_a_restart_and_replaced_if_it_is_down() {
    let mut fixture = Fixture::single();
    fixture.goes_down("core1");
    fixture.wait(60);
    fixture.single_step();
    fixture.report("core2", Report::default());
    assert_eq!(fixture.settled_holder(), None);
    fixture.goes_down("core2");
    assert_eq!(fixture.settled_holder().unwrap(), "edge1");
}

#[test]
fn it_stays_with_a_silent_holder_when_it_is_suspended_misspelt_or_has_nowhere_to_go() {
    for spec in [
        json!({ "mode": "Single", "suspend": true }),
        json!({ "mode": "Single", "clusterNames": ["cor1", "core2"] }),
        json!({ "mode": "Single", "clusterNames": ["core1"] }),
    ] {
        let mut fixture = Fixture::single();
        fixture.scenario.service("db", spec.clone());
        fixture.goes_down("core1");
        fixture.wait(3600);
        assert_eq!(fixture.settled_holder().as_deref(), Some("core1"), "{spec}");
    }
}

#[test]
fn a_holder_that_has_left_the_platform_is_replaced_although_its_orphans_stay() {
    let mut fixture = Fixture::single();
    fixture.progresses("provisioner", Some("core1"), OwnerProgress { holds: SINGLE, ..OwnerProgress::default() });
    fixture.scenario.fleet_mut().members.remove("core1");
    fixture.reports.members.remove("core1");
    assert_eq!(fixture.settled_holder(), None);
    fixture.wait(60);
    assert_eq!(fixture.settled_holder().unwrap(), "core2");
}
