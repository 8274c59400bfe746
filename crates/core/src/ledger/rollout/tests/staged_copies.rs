//! From a spec and its source Secrets to what each member's copy holds. edge1 is the canary, and prod needs approval.

use std::{collections::BTreeSet, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;
use crate::{
    ledger::rollout::{Rotation, RotationHealth, RotationInputs},
    object::{Key, Kind, SigningKey},
    plan::{
        Plan,
        fixtures::{CLUSTERS, Scenario},
    },
    secrets::{CopyContent, SourceSecretState, SourceSecrets, leak_mark},
};

struct Shop {
    scenario: Scenario,
    signing_key: SigningKey,
    /// The sources and the versions.
    secrets: BTreeMap<Key, Value>,
    table: SourceSecrets,
    rotation: Rotation,
    controls: RolloutControls,
    summary: RolloutSummary,
}

fn key(namespace: &str, name: &str) -> Key {
    Key::new(Kind::Secret, &namespace.into(), name)
}

fn from(name: &str) -> Value {
    json!({ "name": "db", "staged": true, "from": { "namespace": "vault", "name": name } })
}

fn text(data: &Value) -> String {
    let decoded = |it: &Value| String::from_utf8(BASE64_STANDARD.decode(it.as_str().unwrap()).unwrap()).unwrap();
    let pairs = data.as_object().unwrap().iter().map(|(name, value)| format!("{name}={}", decoded(value)));
    pairs.collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join(" ")
}

impl Shop {
    /// Every member has this content of `vault/db`.
    fn new(content: &str) -> Self {
        let (secrets, table, rotation, controls, summary) = Default::default();
        let (scenario, signing_key) = (Scenario::new(), SigningKey::generate());
        let mut shop = Self { scenario, signing_key, secrets, table, rotation, controls, summary };
        shop.declare(from("db")).put("db", content);
        shop
    }

    fn declare(&mut self, entry: Value) -> &mut Self {
        let canary = json!({ "name": "canary", "clusterSelector": { "matchLabels": { "tier": "edge" } } });
        let rollout = json!({ "stages": [canary, { "name": "prod", "approval": true }] });
        self.scenario.namespace("shop", json!({ "secrets": [entry], "rollout": rollout }));
        self.settle()
    }

    /// `content` is written `a=1 b=2`.
    fn put(&mut self, name: &str, content: &str) -> &mut Self {
        let pairs = content.split(' ').map(|pair| pair.split_once('=').unwrap());
        let blank = json!({ "metadata": { "uid": name, "annotations": { "chandler.dev/share-with": "shop" } } });
        let secret = self.secrets.entry(key("vault", name)).or_insert(blank);
        secret["data"] = pairs.map(|(name, value)| (name, BASE64_STANDARD.encode(value))).collect();
        self.settle()
    }

    fn annotate(&mut self, name: &str, annotation: &str, text: &str) -> &mut Self {
        let secret = self.secrets.get_mut(&key("vault", name)).unwrap();
        secret["metadata"]["annotations"][format!("chandler.dev/{annotation}")] = text.into();
        self.settle()
    }

    fn delete(&mut self, name: &str) -> &mut Self {
        self.secrets.remove(&key("vault", name));
        self.settle()
    }

    fn undo(&mut self) -> &mut Self {
        self.controls.undo = self.summary.status.history.get(1).map(|it| Name::new(&it.revision));
        self.settle()
    }

    fn promote(&mut self) -> &mut Self {
        self.controls.promote = Some(Name::new(self.summary.status.promotion.as_ref().unwrap()));
        self.settle()
    }

    fn settle(&mut self) -> &mut Self {
        for _ in 0..8 {
            let noted =
                self.rotation.milestone().map(|it| (Name::new("shop"), BTreeMap::from([(Name::new("db"), it)])));
            self.scenario.staged = noted.into_iter().collect();
            let plan = self.scenario.plan();
            self.step(&plan);
        }
        self
    }

    /// As the operator does, with members that are healthy at once.
    fn step(&mut self, plan: &Plan) {
        let (Some(copy), operator) = (plan.staged_copy(&key("shop", "db")), Name::new("chandler")) else { return };
        let named = copy.entries.values().map(|it| it.source.clone());
        let followed = named.chain(self.rotation.sources()).chain(self.rotation.stored(&operator).into_keys());
        let read = |key: Key| {
            let state = SourceSecretState::read(&key, self.secrets.get(&key), &self.signing_key);
            (key, Arc::new(state))
        };
        self.table.secrets = followed.map(read).collect();
        let (offers, strategy) = (self.rotation.offers(copy, &self.table).unwrap(), plan.strategy_of(copy));
        let pins = self.rotation.pins(&offers, strategy, &BTreeMap::new(), &operator);
        self.table.pins.insert(copy.key.clone(), pins.into());

        let view = |name: &Name| ClusterView {
            stage: usize::from(name.as_str() != "edge1"),
            index: None,
            revision: self.rotation.version_of(name),
            health: ClusterHealth::Healthy,
            is_holder: false,
            is_vacant: false,
        };
        let clusters = copy.entries.keys().map(|name| (name.clone(), view(name))).collect();
        let indexes: BTreeMap<Name, u32> = CLUSTERS.into_iter().map(Name::new).zip(1..).collect();
        let observed = RotationHealth {
            fleet: FleetHealth { clusters, is_of_a_secret: true, ..FleetHealth::default() },
            members: indexes.values().copied().collect(),
            written: indexes.keys().cloned().collect(),
            indexes,
            ..RotationHealth::default()
        };
        let (next, summary) = self.rotation.clone().advance(RotationInputs {
            offers: &offers,
            source_of: &|member| Some(copy.entries.get(member)?.source.clone()),
            owners: BTreeSet::new(),
            is_restored: false,
            platform_uid: &plan.fleet().uid,
            is_asked: !copy.asked_by.is_empty(),
            is_in_doubt: false,
            controls: &self.controls,
            strategy,
            observed: &observed,
            started: Timestamp::UNIX_EPOCH,
            now: Timestamp::UNIX_EPOCH,
        });
        let stored = next.stored(&operator);
        self.secrets.retain(|key, _| key.namespace != operator || stored.contains_key(key));
        for (version, (id, source)) in stored {
            if let Some(offer) = offers.named.get(&source).and_then(|it| it.value()).filter(|it| it.value == id) {
                let mut data = self.secrets[&source]["data"].as_object().unwrap().clone();
                data.retain(|name, _| !offer.withheld_keys().contains(&Name::new(name)));
                self.secrets.entry(version).or_insert(json!({ "data": data }));
            }
        }
        (self.rotation, self.summary) = (serde_json::from_value(json!(next)).unwrap(), summary);
    }

    /// What prod's copy and the canary's would be written with, as when someone has deleted them.
    #[track_caller]
    fn gives(&mut self, expected: [&str; 2]) -> &mut Self {
        let (plan, db) = (self.scenario.plan(), key("shop", "db"));
        let given = [("core1", 1), ("edge1", 3)].map(|(member, index)| {
            let member = Name::new(member);
            let entry = &plan.staged_copy(&db)?.entries[&member];
            let supply = self.table.staged_supply(&db, entry, (&member, Some(index))).ok()?;
            let content = CopyContent::of(&db, supply.entry(entry), &supply.state).ok()?;
            Some(text(&Value::Object(content.data(&self.secrets[&supply.key]))))
        });
        assert_eq!(given.map(Option::unwrap_or_default), expected, "{:?}", self.summary.status);
        self
    }

    #[track_caller]
    fn is(&mut self, phase: RolloutPhase, said: &str) -> &mut Self {
        let status = &self.summary.status;
        assert!(status.phase == phase && status.message.contains(said), "{status:?}");
        assert_eq!(self.summary.problems.is_empty(), phase == RolloutPhase::Complete, "{:?}", self.summary);
        self
    }

    #[track_caller]
    fn keeps(&mut self, expected: &[&str]) -> &mut Self {
        let versions = self.secrets.iter().filter(|(key, _)| key.namespace.as_str() == "chandler");
        let mut kept: Vec<_> = versions.map(|(_, secret)| text(&secret["data"])).collect();
        kept.sort();
        assert_eq!(kept, expected);
        self
    }
}

#[test]
fn an_edit_of_from_is_a_rotation_with_repair_narrowing_and_undo() {
    let mut shop = Shop::new("admin=x pw=1");
    shop.declare(from("mistyped")).gives(["admin=x pw=1"; 2]);
    shop.put("next", "admin=y pw=2").declare(from("next")).gives(["admin=x pw=1", "admin=y pw=2"]);
    shop.put("db", "admin=x pw=later").gives(["admin=x pw=1", "admin=y pw=2"]);
    let mut narrowed = from("next");
    narrowed["keys"] = json!([{ "name": "pw" }]);
    shop.declare(narrowed).gives(["pw=1", "pw=2"]);
    shop.delete("db").undo().gives(["pw=1"; 2]).is(RolloutPhase::RolledBack, "was undone");
    shop.put("next", "pw=3").promote().gives(["pw=3"; 2]).is(RolloutPhase::Complete, "");
    shop.put("next", "pw=4").promote().keeps(&["pw=3", "pw=4"]);
    assert_eq!(shop.rotation.sources(), BTreeSet::from([key("vault", "next")]));
}

#[test]
fn a_source_for_some_members_is_staged_and_taking_the_edit_back_needs_no_approval() {
    let mut shop = Shop::new("pw=1");
    let split = from("${{ cluster.name == 'edge1' ? 'db' : 'next' }}");
    shop.put("next", "pw=2").declare(split.clone()).gives(["pw=1"; 2]).is(RolloutPhase::Waiting, "approval");
    shop.declare(from("db")).is(RolloutPhase::Complete, "").keeps(&["pw=1"]);
    // A leak of one source releases no other.
    shop.declare(split).promote().put("db", "pw=3").put("next", "pw=4").gives(["pw=2", "pw=3"]);
    shop.annotate("db", "leaked", "now").gives(["pw=2", "pw=3"]).is(RolloutPhase::Waiting, "approval");
    assert!(shop.secrets.values().all(|secret| text(&secret["data"]) != "pw=1"));
}

#[test]
fn a_former_source_takes_its_values_back_when_it_withdraws_consent_or_leaks() {
    let moving = || {
        let mut shop = Shop::new("pw=1");
        shop.put("next", "pw=2").declare(from("next")).gives(["pw=1", "pw=2"]);
        shop
    };
    let mut shop = moving();
    shop.annotate("db", "share-with", "").gives(["", "pw=2"]).keeps(&["pw=2"]);
    assert!(shop.rotation.sources().contains(&key("vault", "db")), "prod's copies could not be found any more");
    shop.promote().gives(["pw=2"; 2]);

    for leaking in ["db", "next"] {
        let mut shop = moving();
        shop.annotate(leaking, "leaked", "now").gives(["pw=2"; 2]).keeps(&["pw=2"]);
        shop.is(RolloutPhase::Complete, "").put("next", "pw=1").is(RolloutPhase::Halted, "declared leaked");
        shop.gives(["pw=2"; 2]).declare(from("db")).is(RolloutPhase::Halted, "declared leaked").gives(["pw=2"; 2]);
    }
    // Its new value is good, but the spec no longer gives it to these members.
    let mut shop = moving();
    shop.put("db", "pw=good").annotate("db", "leaked", "now").gives(["pw=2"; 2]);
    shop.declare(from("db")).gives(["pw=2", "pw=good"]);
}

#[test]
fn the_mark_of_a_source_that_is_new_to_a_copy_counts_only_if_it_was_set_for_that_copy_and_this_version() {
    let (now, earlier) = (Timestamp::UNIX_EPOCH, Timestamp::MIN);
    for (at, namespace, prod) in [(now, "shop", "pw=2"), (now, "web", "pw=1"), (earlier, "shop", "pw=1")] {
        let mut shop = Shop::new("pw=1");
        let mark = leak_mark(at, [key(namespace, "db")].iter());
        shop.put("next", "pw=2").annotate("next", "leaked", &mark).declare(from("next")).gives([prod, "pw=2"]);
        assert_eq!(
            shop.secrets.keys().filter(|it| it.namespace == "chandler").count(),
            if prod == "pw=2" { 1 } else { 2 }
        );
    }
}

#[test]
fn a_leaked_value_returns_under_no_key_and_bars_nothing_that_is_no_secret() {
    let mut shop = Shop::new("ca=1 pw=a region=eu team=shop user=blue");
    let good = "ca=1 pw=b region=us team=shop user=green";
    shop.put("db", good).annotate("db", "leaked", "now").gives([good; 2]).is(RolloutPhase::Complete, "");
    for (relapse, name) in [("ca=2 pw=a team=shop", "pw"), ("pw=c token=a", "token"), ("pw=c region=eu", "region")] {
        shop.put("db", relapse).gives([good; 2]).is(RolloutPhase::Halted, &format!("the key {name} of"));
    }
    shop.annotate("db", "not-secret", "zone, region").gives([good, "pw=c region=eu"]);
    shop.put("db", "ca=1 pw=d team=shop user=blue").gives([good, "ca=1 pw=d team=shop user=blue"]);
    shop.put("copied", "password=a").declare(from("copied")).is(RolloutPhase::Halted, "the key password of");
}

#[test]
fn the_value_before_carries_no_leaked_one() {
    let mut shop = Shop::new("pw=a");
    shop.put("db", "pw=b pw.previous=a").annotate("db", "leaked", "now").gives(["pw=b"; 2]).keeps(&["pw=b"]);
    shop.is(RolloutPhase::Waiting, "the key pw.previous of");
    let mut listed = from("db");
    listed["keys"] = json!([{ "name": "pw" }, { "name": "pw.previous" }]);
    shop.declare(listed).gives(["pw.previous=b pw=b"; 2]);
    shop.put("db", "pw=c pw.previous=b").promote().gives(["pw.previous=b pw=c"; 2]).is(RolloutPhase::Complete, "");
}

#[test]
fn an_undo_needs_no_source() {
    let mut shop = Shop::new("pw=1");
    shop.put("db", "pw=2").delete("db").gives(["pw=1", "pw=2"]).undo().gives(["pw=1"; 2]);
    let (plan, db, member) = (shop.scenario.plan(), key("shop", "db"), Name::new("core1"));
    let entry = &plan.staged_copy(&db).unwrap().entries[&member];
    let supply = |index| shop.table.staged_supply(&db, entry, (&member, Some(index))).ok().unwrap();
    assert!(supply(1).lack.is_some(), "the status would not say that the source is missing");
    assert!(supply(4).pin.is_none(), "a member that never had it gets a value from a source that is gone");
}

#[test]
fn without_staged_a_copy_stays_staged_until_its_rotation_is_complete() {
    let unstaged = json!({ "name": "db", "from": { "namespace": "vault" } });
    let mut shop = Shop::new("pw=1");
    shop.put("db", "pw=2").declare(unstaged.clone()).gives(["pw=1", "pw=2"]);
    shop.is(RolloutPhase::Waiting, "write `staged: true` again").undo().gives(["pw=1"; 2]).keeps(&["pw=1", "pw=2"]);
    // Nor does it help that the stages have gone too.
    shop.scenario.namespace("shop", json!({ "secrets": [unstaged] }));
    shop.put("db", "pw=3").gives(["pw=1"; 2]);
    shop.controls.paused = Some("true".into());
    shop.scenario.namespace("shop", json!({ "secrets": [unstaged], "rollout": {} }));
    shop.settle().gives(["pw=1"; 2]).is(RolloutPhase::Paused, "resume");
    shop.controls.paused = Some("false".into());
    shop.settle().keeps(&[]);
    assert!(shop.scenario.plan().staged_copies().next().is_none());
}
