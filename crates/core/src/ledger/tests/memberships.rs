//! What a membership counts for.

use serde_json::json;

use crate::{
    ledger::*,
    plan::{Assignment, Member, fixtures::Scenario},
};

/// One edit replaces the primary, core1, by `name` and makes that the primary. It reaches the cluster `identity`,
/// whose membership says core1 and `written_to`.
fn replace_core1(name: &str, identity: &str, written_to: Option<&str>) -> (Ledger, Findings) {
    let mut scenario = Scenario::new();
    scenario.service("db", json!({ "mode": "Primary" }));
    let plan = scenario.plan();
    let mut listed = Fleet { primary: Assignment::held_by(Some(name.into())), ..plan.fleet().clone() };
    let core1 = listed.members.remove("core1").unwrap();
    listed.members = [(name.into(), Member { name: name.into(), index: None, ..core1 })].into();

    let data = json!({ "platform": "acme", "cluster": "core1", "index": "1", "identity": written_to });
    let membership = Membership::read(&json!({ "data": data }));
    let connection =
        ConnectionState::Up(ClusterInfo { identity: identity.into(), membership, ..ClusterInfo::default() });
    let members = [(name.into(), Report { connection, ..Report::default() }.into())].into();
    let inputs = LedgerInputs {
        requested: &Default::default(),
        listed: &listed,
        order: &[name.into()],
        generation: 2,
        deletion_budget: 5,
        approved: None,
        reports: &Reports { members, ..Reports::default() },
        plan: Some(&plan),
        now: Timestamp::UNIX_EPOCH,
    };
    // The index is left for the membership to tell.
    let member_entry = MemberEntry { identity: "uid-core1".into(), ..MemberEntry::default() };
    let members = [("core1".into(), member_entry)].into();
    advance(Ledger { members, last_index: 3, primary: plan.fleet().primary.clone(), ..Ledger::default() }, &inputs)
}

#[test]
fn a_renamed_cluster_keeps_its_index_and_seat_whether_or_not_its_mark_has_an_identity() {
    for written_to in [Some("uid-core1"), None] {
        let (ledger, findings) = replace_core1("west", "uid-core1", written_to);
        let west = &ledger.members["west"];
        assert_eq!((west.index, west.former.as_deref()), (Some(1), Some("core1")));
        assert_eq!(ledger.primary.active().unwrap(), "west");
        assert!(findings.waiting.is_empty());
    }
}

#[test]
fn a_backup_that_is_restored_under_another_name_is_a_new_cluster_and_waits_for_promotion() {
    let (ledger, findings) = replace_core1("spare", "uid-spare", Some("uid-core1"));
    let spare = &ledger.members["spare"];
    assert_eq!((spare.index, spare.former.as_deref()), (Some(4), None));
    assert_eq!(ledger.primary.active(), None);
    assert_eq!(findings.waiting, [PendingApproval::Promote { from: "core1".into(), to: Some("spare".into()) }].into());
}

#[test]
fn a_backup_that_is_restored_under_its_own_name_keeps_its_index() {
    let (ledger, _) = replace_core1("core1", "uid-rebuilt", Some("uid-core1"));
    assert_eq!(ledger.members["core1"].index, Some(1));
}

#[test]
fn a_damaged_mark_is_not_taken_for_someone_elses_config_map() {
    let theirs = json!({ "data": { "cluster": "theirs" } });
    assert!(Membership::is_foreign(&theirs));
    let applied = json!([{ "manager": "chandler", "operation": "Apply", "fieldsV1": {} }]);
    for trace in [
        json!({ "data": null }),
        json!({ "data": { "platform": "acme" } }),
        json!({ "data": { "platform": "?", "lastIndex": "3" } }),
        json!({ "metadata": { "labels": { "app.kubernetes.io/managed-by": "chandler" } } }),
        json!({ "metadata": { "managedFields": applied } }),
        json!({ "metadata": { "annotations": { "chandler.dev/adopt": "true" } } }),
    ] {
        let mut config_map = theirs.clone();
        json_patch::merge(&mut config_map, &trace);
        assert!(!Membership::is_foreign(&config_map), "{trace}");
    }
}
