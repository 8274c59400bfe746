//! The reconciler's decisions, with core1 played by a map.

use std::{collections::BTreeMap, sync::Arc};

use chandler_api::{Reason, Side};
use jiff::{SignedDuration, Timestamp};
use parking_lot::RwLock;
use serde_json::{Value, json};

use super::*;
use crate::{
    object::{Cause, Failure, Key, Kind, Live, Owner, Problem, Seal, Served, SigningKey},
    plan::{Assignment, Fleet, Target, fixtures::Scenario},
    secrets::{SourceSecretState, SourceSecrets},
};

struct Rig {
    scenario: Scenario,
    reconciler: Reconciler,
    seal: Seal,
    source_secrets: Arc<RwLock<SourceSecrets>>,
    objects: BTreeMap<Key, Value>,
    version: u64,
    permitted: Vec<DeletionTarget>,
    /// Applies to objects of this name fail.
    refused: &'static str,
    now: Timestamp,
}

fn desired_state(scenario: &mut Scenario, permitted: &[DeletionTarget]) -> Arc<DesiredState> {
    let permit = |subject: &DeletionTarget| Deletion { subject: subject.clone(), cluster: "core1".into() };
    Arc::new(DesiredState {
        plan: scenario.plan(),
        permitted: permitted.iter().map(permit).collect(),
        held: Default::default(),
        gates: Default::default(),
        provisioner_kinds: Default::default(),
        provisioner_journal: Default::default(),
    })
}

fn config_map(name: &str) -> Value {
    json!({ "manifest": { "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name, "namespace": "lab" } } })
}

/// The two ways to suspend, or resume, all of core1.
const SUSPENSIONS: [fn(&mut Fleet, bool); 2] =
    [|fleet, on| fleet.suspended = on, |fleet, on| fleet.members.get_mut("core1").unwrap().suspended = on];

fn lab() -> Key {
    Key::cluster_scoped(Kind::Namespace, "lab")
}

impl Rig {
    /// With the namespace `lab` under `Delete`, and in it the ConfigMap `old`.
    fn supplied() -> Self {
        let mut scenario = Scenario::new();
        let (target, recorded) = (Target::Member("core1".into()), [Kind::ConfigMap].into());
        let key = Arc::new(SigningKey::generate());
        let seal =
            Seal { key: key.clone(), platform: "acme".into(), side: Side::Workload, cluster: "uid-core1".into() };
        let (source_secrets, desired_state) = (Arc::<RwLock<_>>::default(), desired_state(&mut scenario, &[]));
        let mut reconciler =
            Reconciler::new(target, seal.cluster.clone(), key, Arc::default(), desired_state, &recorded)
                .with_source_secrets(source_secrets.clone());
        for kind in reconciler.kinds().cloned().collect::<Vec<_>>() {
            reconciler.observe(&kind, Observation::Served(Served::fixed(&kind).map(Arc::new)));
            reconciler.observe(&kind, Observation::InitDone);
        }
        let (objects, now) = (BTreeMap::new(), Timestamp::UNIX_EPOCH);
        let mut rig = Self {
            scenario,
            reconciler,
            seal,
            source_secrets,
            objects,
            version: 1,
            permitted: Vec::new(),
            refused: "",
            now,
        };
        rig.declare(json!({ "resources": [config_map("old")] }));
        assert_eq!(rig.run(), ["apply Namespace/lab", "apply ConfigMap/lab/old"]);
        rig
    }

    fn declare(&mut self, mut spec: Value) {
        spec["secretStore"] = json!({ "enabled": false });
        spec["deletionPolicy"] = spec["deletionPolicy"].as_str().unwrap_or("Delete").into();
        self.scenario.namespace("lab", spec);
    }

    /// Adds a service that declares the namespace, but is not enabled.
    fn switched_off(&mut self, policy: &str) {
        let namespaces = json!([{ "name": "lab", "deletionPolicy": policy }]);
        self.scenario.service("tenant", json!({ "enabled": false, "managedNamespaces": namespaces }));
    }

    /// Deletes every owner, with leave to delete the namespace.
    fn withdraw(&mut self) {
        self.scenario.owner_inputs.clear();
        self.permitted
            .extend([DeletionTarget::Namespace("lab".into()), DeletionTarget::ManagedNamespace("lab".into())]);
    }

    /// Gives the reconciler the present plan, and carries out all that it asks for.
    fn run(&mut self) -> Vec<String> {
        self.reconciler.follow(desired_state(&mut self.scenario, &self.permitted));
        let mut log = Vec::new();
        loop {
            self.reconciler.report(self.now);
            let Some(Op { key, action, .. }) = self.reconciler.next_op(self.now) else { return log };
            let (verb, done) = match action {
                Action::Orphan { .. }
                | Action::MaintainCopy(_)
                | Action::FreePushSecrets
                | Action::ReadDeleteHooks { .. } => {
                    self.reconciler.finish(
                        &key,
                        Done::FollowedUp { live: None, restarted: Vec::new(), problem: None },
                        self.now,
                    );
                    continue;
                }
                Action::Apply(_) if key.name == self.refused => {
                    ("fail", Done::Failed(Problem::new(Reason::ApplyFailed, "refused")))
                }
                Action::Apply(apply) => ("apply", Done::Written(self.store(&key, apply.manifest))),
                Action::Delete { uid, foreground: true, .. } => ("delete and await", Done::Deleted(uid)),
                Action::Delete { uid, .. } => ("delete", Done::Deleted(uid)),
                Action::Release { .. } => ("release", Done::Written(self.store(&key, json!({})))),
                Action::Vacate { .. } => ("vacate", Done::Written(self.store(&key, json!({})))),
                Action::ForceSync { .. } | Action::Seal { .. } => {
                    unreachable!("there is no store, and every record is sealed")
                }
            };
            self.reconciler.finish(&key, done, self.now);
            log.push(format!("{verb} {key}"));
        }
    }

    /// Has a refresh select the account `vault`.
    fn select_account(&mut self) {
        self.scenario.user_account("lab", "vault", json!({}));
        self.scenario.refresh("ci", json!({}));
        let (bound, signing_key) = (json!({ "metadata": { "uid": "bound" } }), SigningKey::generate());
        for key in self.scenario.plan().claims(&Target::Provisioner).into_keys().filter(|it| it.kind == Kind::Secret) {
            let state = SourceSecretState::read(key, Some(&bound), &signing_key);
            self.source_secrets.write().secrets.insert(key.clone(), state.into());
        }
    }

    /// Carries out the next operation, which must be a mint, and returns whether it was forced. The token is stored
    /// without a lifetime, so it is due again at once.
    fn mint(&mut self) -> Option<bool> {
        self.reconciler.follow(desired_state(&mut self.scenario, &self.permitted));
        let Op { key, action, .. } = self.reconciler.next_op(self.now)?;
        let Action::Apply(apply) = action else { panic!("{key} is not applied") };
        assert!(apply.mint.is_some(), "{key}");
        let written = self.store(&key, apply.manifest);
        self.reconciler.finish(&key, Done::Written(written), self.now);
        Some(apply.force)
    }

    fn store(&mut self, key: &Key, mut object: Value) -> Box<Live> {
        self.version += 1;
        object["metadata"]["uid"] = key.to_string().into();
        object["metadata"]["resourceVersion"] = self.version.to_string().into();
        self.objects.insert(key.clone(), object);
        Live::read(key, &self.objects[key]).into()
    }

    /// Makes `lab` a Namespace that Chandler found, and did not create.
    fn adopt_lab(&mut self) {
        let object = self.objects.get_mut(&lab()).unwrap();
        object["metadata"]["annotations"]["chandler.dev/created"] = "false".into();
        self.seal.add(&lab(), object);
        self.annotate(&lab(), "example.com/made-by", "a team");
    }

    /// Someone else sets an annotation.
    fn annotate(&mut self, key: &Key, name: &str, value: impl Into<Value>) {
        let mut object = self.objects[key].clone();
        object["metadata"]["annotations"][name] = value.into();
        let live = self.store(key, object);
        self.reconciler.observe(&key.kind, Observation::Apply(key.clone(), live));
    }
}

#[test]
fn the_fate_of_an_unwanted_namespace() {
    const DELETED: &[&str] = &["delete Namespace/lab", "delete ConfigMap/lab/old"];
    const RELEASED: &[&str] = &["release Namespace/lab", "delete ConfigMap/lab/old"];
    type Case = (&'static str, fn(&mut Rig), &'static [&'static str]);
    let cases: [Case; 12] = [
        ("permitted", |_| {}, DELETED),
        ("without a permit it is not even emptied", |rig| rig.permitted.clear(), &[]),
        ("not created by Chandler", Rig::adopt_lab, RELEASED),
        (
            "its seal is not the Platform's",
            |rig| rig.annotate(&lab(), "chandler.dev/seal", "0"),
            &["delete ConfigMap/lab/old"],
        ),
        ("protected on the cluster", |rig| rig.annotate(&lab(), "chandler.dev/prune", "disabled"), RELEASED),
        (
            "retained by the same edit",
            |rig| rig.declare(json!({ "deletionPolicy": "Retain", "clusterNames": [] })),
            RELEASED,
        ),
        ("retained by a service that is switched off", |rig| rig.switched_off("Retain"), RELEASED),
        ("not retained by a service that is switched off", |rig| rig.switched_off("Delete"), DELETED),
        ("its owner is suspended", |rig| rig.declare(json!({ "suspend": true, "clusterNames": [] })), &[]),
        ("left by an earlier Platform", |rig| rig.scenario.fleet_mut().uid = "new".into(), &[]),
        ("another kind is being listed", |rig| rig.reconciler.observe(&Kind::Secret, Observation::Init), &[]),
        (
            "another kind cannot be listed",
            |rig| rig.reconciler.observe(&Kind::Secret, Observation::Failed(Failure::new(Cause::Server, "no"))),
            &[],
        ),
    ];
    for (name, circumstance, expected) in cases {
        let mut rig = Rig::supplied();
        rig.withdraw();
        circumstance(&mut rig);
        assert_eq!(rig.run(), expected, "{name}");
    }
}

#[test]
fn a_namespace_stays_while_another_owner_wants_something_in_it() {
    let mut rig = Rig::supplied();
    rig.withdraw();
    rig.scenario.service("guest", json!({ "resources": [config_map("guest")] }));
    assert_eq!(rig.run(), ["apply ConfigMap/lab/guest", "delete ConfigMap/lab/old"]);
}

#[test]
fn the_last_resource_needs_the_budget_and_any_other_does_not() {
    let mut rig = Rig::supplied();
    rig.declare(json!({ "resources": [config_map("new")] }));
    assert_eq!(rig.run(), ["apply ConfigMap/lab/new", "delete ConfigMap/lab/old"]);
    rig.declare(json!({}));
    assert!(rig.run().is_empty());
    rig.permitted.extend(rig.reconciler.report(rig.now).needs.into_iter().map(|need| need.subject));
    assert_eq!(rig.permitted, [DeletionTarget::ManagedNamespace("lab".into())]);
    assert_eq!(rig.run(), ["delete ConfigMap/lab/new"]);

    // A cluster that brings it back cannot spend the budget again.
    rig.permitted.clear();
    let key = Key::new(Kind::ConfigMap, &"lab".into(), "new");
    rig.annotate(&key, "example.com/restored", "true");
    assert_eq!(rig.run(), ["delete ConfigMap/lab/new"]);
    rig.reconciler.observe(&key.kind, Observation::Delete(key.clone(), rig.version));
    rig.declare(json!({ "resources": [config_map("new")] }));
    assert_eq!(rig.run(), ["apply ConfigMap/lab/new"]);
    rig.declare(json!({}));
    assert!(rig.run().is_empty());
}

#[test]
fn a_deletion_that_the_writer_refuses_keeps_asking_for_approval_between_its_retries() {
    let mut rig = Rig::supplied();
    rig.declare(json!({ "resources": [config_map("new")] }));
    rig.reconciler.follow(desired_state(&mut rig.scenario, &[]));
    let Op { key, action: Action::Apply(apply), .. } = rig.reconciler.next_op(rig.now).unwrap() else { panic!() };
    let written = rig.store(&key, apply.manifest);
    rig.reconciler.finish(&key, Done::Written(written), rig.now);
    let need = DeletionTarget::Volumes(Owner::Namespace("lab".into()));
    for (round, check) in [VolumeCheck::Required, VolumeCheck::Required, VolumeCheck::Approved].into_iter().enumerate()
    {
        rig.reconciler.follow(desired_state(&mut rig.scenario, &Vec::from_iter((round == 2).then(|| need.clone()))));
        rig.now += SignedDuration::from_secs(10);
        rig.reconciler.report(rig.now);
        let Op { key, action, .. } = rig.reconciler.next_op(rig.now).unwrap();
        assert_eq!(action.volume_check(), check);
        assert_eq!(rig.reconciler.report(rig.now).needs.len(), round.min(1));
        rig.reconciler.finish(&key, Done::Failed(Problem::new(Reason::DeletionHeld, "unseen")), rig.now);
        assert!(rig.reconciler.next_op(rig.now).is_none());
        assert_eq!(rig.reconciler.report(rig.now).needs.first().unwrap().subject, need);
    }
}

#[test]
fn a_namespace_is_deleted_only_in_the_version_that_was_judged() {
    let mut rig = Rig::supplied();
    rig.withdraw();
    rig.reconciler.follow(desired_state(&mut rig.scenario, &rig.permitted));
    rig.reconciler.report(rig.now);
    let action = rig.reconciler.next_op(rig.now).unwrap().action;
    assert!(matches!(action, Action::Delete { version: Some(2), .. }));
}

#[test]
fn an_object_goes_only_once_its_replacement_is_there_and_retries_slow_down() {
    let mut rig = Rig::supplied();
    rig.refused = "new";
    rig.declare(json!({ "resources": [config_map("new")] }));
    // By now the kinds that core1 lacks have been given up, so only retries set the time.
    rig.now += SignedDuration::from_mins(1);
    let mut pauses = Vec::new();
    for _ in 0..7 {
        assert_eq!(rig.run(), ["fail ConfigMap/lab/new"]);
        let next = rig.reconciler.next_time().unwrap();
        pauses.push(next.duration_since(rig.now).as_millis());
        rig.now = next;
    }
    assert_eq!(pauses, [250, 500, 1000, 2000, 4000, 8000, 8000]);
    rig.refused = "";
    assert_eq!(rig.run(), ["apply ConfigMap/lab/new", "delete ConfigMap/lab/old"]);
}

#[test]
fn however_many_objects_fail_a_cluster_sees_ten_retries_a_second() {
    let mut rig = Rig::supplied();
    rig.declare(json!({ "resources": (0..100).map(|n| config_map(&format!("c{n}"))).collect::<Value>() }));
    rig.reconciler.follow(desired_state(&mut rig.scenario, &[]));
    let mut attempts = 0;
    for _ in 0..500 {
        while let Some(op) = rig.reconciler.next_op(rig.now) {
            rig.reconciler.finish(&op.key, Done::Failed(Problem::new(Reason::ServerError, "no")), rig.now);
            attempts += 1;
        }
        rig.now += SignedDuration::from_millis(10);
    }
    assert!((140..=150).contains(&attempts), "{attempts}");
}

#[test]
fn an_event_older_than_a_write_is_ignored_but_a_list_is_believed() {
    let mut rig = Rig::supplied();
    let key = Key::new(Kind::ConfigMap, &"lab".into(), "old");
    rig.reconciler.observe(&Kind::ConfigMap, Observation::Delete(key, 1));
    assert!(rig.run().is_empty());
    rig.reconciler.observe(&Kind::ConfigMap, Observation::Init);
    rig.reconciler.observe(&Kind::ConfigMap, Observation::InitDone);
    assert_eq!(rig.run(), ["apply ConfigMap/lab/old"]);
}

#[test]
fn a_selected_accounts_token_may_recreate_only_a_secret_that_is_chandlers() {
    let mut rig = Rig::supplied();
    rig.scenario.fleet_mut().adopt = true;
    rig.select_account();
    assert_eq!([rig.mint(), rig.mint()], [Some(false), Some(true)]);
}

#[test]
fn a_suspended_platform_or_cluster_gets_no_new_token_but_keeps_those_that_it_has() {
    for suspend in SUSPENSIONS {
        let mut rig = Rig::supplied();
        suspend(rig.scenario.fleet_mut(), true);
        rig.select_account();
        assert_eq!(rig.mint(), None);
        let sync_report = rig.reconciler.report(rig.now);
        assert_eq!(sync_report.of(&Owner::Refresh("ci".into()), None).unwrap().problems[0].reason, Reason::Suspended);

        suspend(rig.scenario.fleet_mut(), false);
        assert!(rig.mint().is_some());
        suspend(rig.scenario.fleet_mut(), true);
        assert!(rig.mint().is_some(), "it is renewed");
        let key = Key::new(Kind::Secret, &"lab".into(), "vault");
        rig.reconciler.observe(&Kind::Secret, Observation::Delete(key, rig.version + 1));
        assert!(rig.mint().is_some(), "it is replaced");
    }
}

#[test]
fn a_suspended_platform_or_cluster_neither_applies_nor_prunes_until_it_is_resumed() {
    for suspend in SUSPENSIONS {
        let mut rig = Rig::supplied();
        suspend(rig.scenario.fleet_mut(), true);
        rig.withdraw();
        assert!(rig.run().is_empty());
        rig.declare(json!({ "resources": [config_map("new")] }));
        assert!(rig.run().is_empty());
        suspend(rig.scenario.fleet_mut(), false);
        assert_eq!(rig.run(), ["apply ConfigMap/lab/new", "delete ConfigMap/lab/old"]);
    }
}

#[test]
fn a_demotion_awaits_the_dependents_of_every_kind_that_could_own_pods() {
    let mut rig = Rig::supplied();
    let database = Kind::new("example.com", "Database");
    let served = Served { plural: "databases".into(), namespaced: true, versions: vec!["v1".into()] };
    rig.reconciler.record(&[Kind::ConfigMap, database.clone()].into());
    rig.reconciler.observe(&database, Observation::Served(Some(served.into())));
    rig.reconciler.observe(&database, Observation::InitDone);
    let mut main = config_map("main");
    json_patch::merge(&mut main["manifest"], &json!({ "apiVersion": "example.com/v1", "kind": "Database" }));
    rig.scenario.service("db", json!({ "mode": "Primary", "resources": [config_map("writer"), main] }));
    assert_eq!(rig.run().len(), 2);

    rig.scenario.fleet_mut().primary = Assignment::held_by(Some("core2".into()));
    assert_eq!(rig.run(), ["delete ConfigMap/lab/writer", "delete and await Database/lab/main"]);
}

#[test]
fn the_fate_of_an_unwanted_resource_in_a_namespace_that_stays() {
    type Case = (&'static str, &'static str, fn(&mut Rig, &Key), &'static [&'static str]);
    let cases: [Case; 8] = [
        ("ConfigMap", "extra", |_, _| {}, &["delete"]),
        ("ConfigMap", "protected", |rig, key| rig.annotate(key, "chandler.dev/prune", "disabled"), &["release"]),
        ("ConfigMap", "forged", |rig, key| rig.annotate(key, "chandler.dev/seal", "0"), &[]),
        ("ConfigMap", "unsealed", |rig, key| rig.annotate(key, "chandler.dev/seal", Value::Null), &[]),
        ("ConfigMap", "in-doubt", |rig, key| rig.reconciler.observe(&key.kind, Observation::Init), &[]),
        ("PersistentVolumeClaim", "data", |_, _| {}, &["release"]),
        ("ServiceAccount", "default", |_, _| {}, &["vacate"]),
        ("ServiceAccount", "extra", |_, _| {}, &["delete"]),
    ];
    for (kind_name, name, circumstance, expected) in cases {
        let (mut rig, kind) = (Rig::supplied(), Kind::new("", kind_name));
        let served = Served { plural: "things".into(), namespaced: true, versions: vec!["v1".into()] };
        rig.reconciler.record(&[Kind::ConfigMap, kind.clone()].into());
        rig.reconciler.observe(&kind, Observation::Served(Some(served.into())));
        rig.reconciler.observe(&kind, Observation::InitDone);
        let (key, mut resource) = (Key::new(kind, &"lab".into(), name), config_map(name));
        resource["manifest"]["kind"] = kind_name.into();
        rig.declare(json!({ "resources": [config_map("old"), resource] }));
        assert_eq!(rig.run(), [format!("apply {key}")]);

        rig.declare(json!({ "resources": [config_map("old")] }));
        circumstance(&mut rig, &key);
        assert_eq!(rig.run(), Vec::from_iter(expected.iter().map(|verb| format!("{verb} {key}"))));
    }
}

#[test]
fn a_namespace_that_comes_back_after_its_deletion_is_an_orphan_and_asks_for_nothing() {
    let mut rig = Rig::supplied();
    rig.withdraw();
    assert_eq!(rig.run().len(), 2);
    rig.permitted.clear();
    rig.annotate(&lab(), "example.com/restored", "true");
    assert!(rig.run().is_empty());
    let report = rig.reconciler.report(rig.now);
    assert_eq!((report.needs.len(), report.orphans), (0, vec![lab()]));
}
