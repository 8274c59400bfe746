use std::{collections::BTreeSet, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::Reason;
use jiff::Timestamp;
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, date_time_ymd};
use serde_json::{Value, json};

use super::*;
use crate::{
    ledger::{ConnectionState, Report, Reports},
    object::{Key, Kind, Problem, SigningKey, secret_data},
    plan::{AdmissionState, fixtures::Scenario},
    reconcile::SyncReport,
};

const NOW: Timestamp = Timestamp::UNIX_EPOCH;

fn session() -> Key {
    Key::new(Kind::Secret, &"shop".into(), "session")
}

fn generation(keys: Value) -> Generation {
    Generation::new(serde_json::from_value(json!({ "keys": keys })).unwrap())
}

#[test]
fn each_format_has_its_length_and_a_password_uses_its_whole_alphabet_evenly() {
    let keys = json!([
        { "name": "abc", "length": 3000, "alphabet": "aaabé" },
        { "name": "raw", "format": "Bytes", "length": 7 },
        { "name": "hex", "format": "Hex", "length": 7 },
        { "name": "text", "format": "Base64", "length": 7 },
    ]);
    let secret = generation(keys).advance(GenerationStep::Complete, &session(), None, NOW);
    assert_eq!(["raw", "hex", "text"].map(|key| secret_data(&secret, key).len()), [7, 14, 12]);
    let password = String::from_utf8(secret_data(&secret, "abc")).unwrap();
    let counts = ['a', 'b', 'é'].map(|it| password.matches(it).count());
    assert!(counts.iter().sum::<usize>() == 3000 && counts.iter().all(|it| (800..1200).contains(it)), "{counts:?}");
}

#[test]
fn what_cannot_be_generated_or_read_names_its_field() {
    let key = |key: Value| json!({ "generate": { "keys": [key] } });
    let plain = json!({ "keys": [{ "name": "a" }] });
    for (namespace, mut entry, reason, field) in [
        ("shop", key(json!({ "name": "a.previous" })), Reason::InvalidSpec, ".generate.keys[0].name"),
        ("shop", key(json!({ "name": "a/b" })), Reason::InvalidSpec, ".generate.keys[0].name"),
        ("shop", key(json!({ "name": "a", "alphabet": "xx" })), Reason::InvalidSpec, ".generate.keys[0].alphabet"),
        ("shop", key(json!({ "name": "a", "alphabet": "a-z0-9" })), Reason::InvalidSpec, ".generate.keys[0].alphabet"),
        ("shop", json!({ "generate": { "keys": [], "every": "0s" } }), Reason::InvalidSpec, ".generate.every"),
        ("shop", json!({ "generate": plain, "from": { "namespace": "web" } }), Reason::InvalidSpec, ".generate"),
        ("shop", json!({ "generate": plain, "from": { "cluster": "core1" } }), Reason::InvalidSpec, ".generate"),
        ("kube-system", json!({ "generate": plain, "delivery": "Direct" }), Reason::StoreRefused, ".generate"),
        ("shop", json!({ "from": { "cluster": "core9" } }), Reason::UnknownCluster, ".from.cluster"),
    ] {
        entry["name"] = "db".into();
        let mut scenario = Scenario::new();
        let owner = scenario.namespace(namespace, json!({ "secrets": [entry] }));
        let (plan, field) = (scenario.plan(), format!("spec.secrets[0]{field}"));
        let problems = &plan.owners[&owner].problems;
        let is_expected = |it: &Problem| it.reason == reason && it.own_field().is_some_and(|it| it.0 == field);
        assert!(problems.iter().any(is_expected) && Upkeep::of(&plan).is_empty(), "{entry}: {problems:?}");
    }
}

#[test]
fn nothing_is_distributed_from_a_guarded_namespace_or_over_what_chandler_needs() {
    for (name, kind, from, field) in [
        ("chandler-key", "Secret", "chandler-system", "from.namespace"),
        ("ca", "ConfigMap", "kube-system", "from.namespace"),
        ("eso-reader", "Secret", "shared", "name"),
        ("chandler", "ConfigMap", "shared", "name"),
    ] {
        let entry = json!({ "name": name, "kind": kind, "from": { "namespace": from }, "namespaceSelector": {} });
        let mut scenario = Scenario::new();
        let owner = scenario.service("basics", json!({ "distribute": [entry] }));
        let plan = scenario.plan();
        assert_eq!(plan.owners[&owner].problems[0].own_field().unwrap().0, format!("spec.distribute[0].{field}"));
        assert!(plan.source_secrets().is_empty() && Upkeep::of(&plan).is_empty(), "{entry}");
    }
}

#[test]
fn members_that_feed_each_other_across_namespaces_are_found_and_a_reader_holds_up_no_other_copy() {
    let mut scenario = Scenario::new();
    let reading = |cluster, namespace| json!({ "secrets": [{ "name": "db", "from": { "cluster": cluster, "namespace": namespace } }] });
    let owners =
        [scenario.namespace("shop", reading("core1", "web")), scenario.namespace("web", reading("core2", "shop"))];
    let plan = scenario.plan();
    assert!(owners.iter().all(|owner| plan.owners[owner].problems[0].reason == Reason::Conflict));

    scenario.namespace("web", json!({ "secrets": [{ "name": "db" }] }));
    let plan = scenario.plan();
    assert_eq!(owners.map(|owner| plan.owners[&owner].problems.is_empty()), [false, true]);
}

#[test]
fn a_first_value_waits_for_a_member_that_is_down_only_if_that_may_have_one() {
    // Whether edge1 has ever been reached, and whether it and the others came empty.
    for (is_admitted, came_empty, others_came_empty, is_made) in [
        (true, true, false, true),
        (true, false, true, false),
        (false, false, true, true),
        (false, false, false, false),
    ] {
        let mut scenario = Scenario::new();
        for member in scenario.fleet_mut().members.values_mut() {
            member.only_sealed = if member.name == "edge1" { came_empty } else { others_came_empty };
            if member.name == "edge1" && !is_admitted {
                member.admission_state = AdmissionState::Unknown;
            }
        }
        scenario.namespace(
            "shop",
            json!({ "secrets": [{ "name": "session", "generate": { "keys": [{ "name": "a" }] } }] }),
        );
        let holdings = [(session(), Holding { has_some: false, has_all_of: None })].into();
        let sync_report = Some(Arc::new(SyncReport { holdings, ..SyncReport::default() }));
        let up = Arc::new(Report { sync_report, plan_version: 1, ..Report::default() });
        let connection = ConnectionState::Down { problem: Problem::new(Reason::Unreachable, ""), since: NOW };
        let down = Arc::new(Report { connection, ..Report::default() });
        let members = [("core1".into(), up.clone()), ("core2".into(), up), ("edge1".into(), down)].into();
        let sources = SourceSecrets {
            secrets: [(session(), SourceSecretState::Missing.into())].into(),
            platforms: [("shop".into(), "acme".into())].into(),
            ..SourceSecrets::default()
        };
        let (plan, reports) = (scenario.plan(), Reports { members, ..Reports::default() });
        let schedule =
            Schedule { plan: &plan, reports: &reports, notes: &UpkeepNotes::default(), sources: &sources, now: NOW };
        let due = schedule.decide(&session(), &Upkeep::of(&plan).generated[&session()], &mut UpkeepFindings::default());
        assert_eq!(due != Due::Nothing, is_made, "{is_admitted} {came_empty} {others_came_empty}");
    }
}

#[test]
fn a_rotation_waits_for_a_member_that_is_refused_or_unknown_whichever_entry_gives_it_the_value() {
    let admitted = Scenario::new().fleet.members["edge1"].admission_state.clone();
    // The state of edge1, whether it has its copy through another namespace, and whether the others came empty.
    for (state, is_shared, is_new_fleet, rotates) in [
        (AdmissionState::Refused, false, true, false),
        (AdmissionState::Refused, true, true, false),
        (AdmissionState::Unknown, false, false, false),
        (AdmissionState::Unknown, true, false, false),
        (AdmissionState::Unknown, false, true, true),
        (admitted, false, true, false),
    ] {
        let mut scenario = Scenario::new();
        scenario.fleet_mut().members.values_mut().for_each(|member| member.only_sealed = is_new_fleet);
        scenario.fleet_mut().members.get_mut("edge1").unwrap().admission_state = state.clone();
        let placed = if is_shared { json!(["core1"]) } else { json!(["core1", "edge1"]) };
        let entry = json!({ "name": "session", "generate": { "keys": [{ "name": "a" }], "every": "1h" } });
        let owner = scenario.namespace("shop", json!({ "clusterNames": placed, "secrets": [entry] }));
        if is_shared {
            let entry = json!({ "name": "session", "from": { "namespace": "shop" } });
            scenario.namespace("web", json!({ "clusterNames": ["edge1"], "secrets": [entry] }));
        }
        let mut made = generation(json!([{ "name": "a" }])).advance(GenerationStep::Complete, &session(), None, NOW);
        made["metadata"]["annotations"]["chandler.dev/share-with"] = if is_shared { "web" } else { "" }.into();
        let found = SourceSecretState::read(&session(), Some(&made), &SigningKey::generate());
        let SourceSecretState::Found(source) = &found else { panic!("{found:?}") };
        let holdings = [(session(), Holding { has_some: true, has_all_of: Some(source.fingerprint()) })].into();
        let sync_report = Some(Arc::new(SyncReport { holdings, ..SyncReport::default() }));
        let up = Arc::new(Report { sync_report, plan_version: 1, ..Report::default() });
        let connection = ConnectionState::Down { problem: Problem::new(Reason::Unreachable, ""), since: NOW };
        let down = Arc::new(Report { connection, ..Report::default() });
        let members = [("core1".into(), up), ("edge1".into(), down)].into();
        let sources = SourceSecrets {
            secrets: [(session(), found.into())].into(),
            platforms: [("shop".into(), "acme".into())].into(),
            ..SourceSecrets::default()
        };
        let (plan, reports) = (scenario.plan(), Reports { members, ..Reports::default() });
        let (now, mut findings) = (NOW + jiff::SignedDuration::from_hours(2), UpkeepFindings::default());
        let schedule =
            Schedule { plan: &plan, reports: &reports, notes: &UpkeepNotes::default(), sources: &sources, now };
        let due = schedule.decide(&session(), &Upkeep::of(&plan).generated[&session()], &mut findings);
        let waits = findings.problems.get(&owner).is_some_and(|it| it[0].message.contains("until edge1"));
        assert_eq!(
            (due != Due::Nothing, waits),
            (rotates, !rotates),
            "{state:?} {is_shared} {is_new_fleet}: {findings:?}"
        );
    }
}

#[test]
fn values_that_nobody_asked_for_replace_none_of_an_earlier_secret_until_they_are_replaced_on_purpose() {
    let mut scenario = Scenario::new();
    scenario
        .namespace("shop", json!({ "secrets": [{ "name": "session", "generate": { "keys": [{ "name": "a" }] } }] }));
    let plan = scenario.plan();
    let copy = plan.units.values().find_map(|unit| unit.copies().next()).unwrap().1;
    let (generation, key, lost_key) =
        (generation(json!([{ "name": "a" }])), SigningKey::generate(), SigningKey::generate());
    let first = |uid: &str| {
        let mut secret = generation.advance(GenerationStep::Complete, &session(), None, NOW);
        secret["metadata"]["uid"] = uid.into();
        secret["metadata"]["annotations"]["chandler.dev/generated-first"] = key.id().to_string().into();
        secret
    };
    let read = |secret: &Value, key: &SigningKey| SourceSecretState::read(&session(), Some(secret), key);
    let version =
        |secret: &Value, key: &SigningKey| CopyContent::of(&session(), copy, &read(secret, key)).unwrap().version;
    let (lost, new) = (first("lost"), first("new"));
    let [rotated, replaced] =
        [GenerationStep::Rotate, GenerationStep::Replace].map(|it| generation.advance(it, &session(), Some(&new), NOW));
    for (case, source, had, is_same_entry, stays) in [
        ("the key was lost too", &new, version(&lost, &lost_key), false, true),
        ("the key was restored", &new, version(&lost, &key), true, true),
        ("it is parked", &new, version(&lost, &key).parked(), true, true),
        ("the member joins after a rotation", &rotated, version(&lost, &lost_key), true, true),
        ("the entry names another source", &new, version(&lost, &key), false, false),
        ("an ordinary rotation", &rotated, version(&new, &key), true, false),
        ("it has leaked", &replaced, version(&lost, &lost_key), true, false),
    ] {
        assert_eq!(
            read(source, &key).would_replace_lost_value((&session(), copy), had, is_same_entry),
            stays,
            "{case}"
        );
    }
}

fn authority(expires_in: i32) -> String {
    let mut params = CertificateParams::default();
    (params.is_ca, params.not_after) = (IsCa::Ca(BasicConstraints::Unconstrained), date_time_ymd(expires_in, 1, 1));
    params.self_signed(&KeyPair::generate().unwrap()).unwrap().pem()
}

#[test]
fn a_replaced_ca_goes_when_it_expires_and_nothing_but_whole_certificates_gets_in() {
    let upstream = Upstream::Certificates { secret: session(), keys: BTreeSet::new() };
    let bundle = DerivedSecret::new(&upstream, &Scenario::new().fleet);
    let source = |text: &str| json!({ "data": { "ca.crt": BASE64_STANDARD.encode(text) } });
    let (old, new, expiry) = (authority(2030), authority(2040), "2030-01-01T00:00:00Z".parse().unwrap());
    let first = bundle.derive(Some(&source(&old)), None, NOW).secret;
    let both = bundle.derive(Some(&source(&new)), first.as_ref(), NOW);
    assert_eq!(
        (&both.secret.as_ref().unwrap()["data"], both.next_time),
        (&source(&format!("{new}{old}"))["data"], Some(expiry))
    );
    assert!(bundle.derive(Some(&source(&new)), both.secret.as_ref(), NOW).secret.is_none());
    let later = bundle.derive(Some(&source(&new)), both.secret.as_ref(), expiry).secret;
    assert_eq!(later.unwrap()["data"], source(&new)["data"]);

    let key = KeyPair::generate().unwrap().serialize_pem();
    let mut leaked = source(&new);
    leaked["data"]["ca.key"] = BASE64_STANDARD.encode(&key).into();
    leaked["metadata"] = json!({ "annotations": { "chandler.dev/leaked": "now" } });
    let despite = bundle.derive(Some(&leaked), both.secret.as_ref(), NOW);
    assert!(despite.fault.is_some() && despite.secret.unwrap()["data"] == source(&new)["data"]);

    let disguised = key.replace("PRIVATE KEY", "CERTIFICATE");
    for text in [&format!("{new}{key}"), &disguised, &format!("{new}{}", &old[..200]), "password", ""] {
        let refused = bundle.derive(Some(&source(text)), first.as_ref(), NOW);
        assert!(refused.secret.is_none() && refused.fault.unwrap().reason == Reason::InvalidContent, "{text}");
    }
}

#[test]
fn a_member_whose_copy_has_a_flaw_is_waited_for_too() {
    let mut scenario = Scenario::new();
    scenario
        .namespace("shop", json!({ "secrets": [{ "name": "session", "generate": { "keys": [{ "name": "a" }] } }] }));
    let disputing = json!([{ "name": "shop", "secrets": [{ "name": "session", "delivery": "Direct" }] }]);
    let owner = scenario.service("web", json!({ "clusterNames": ["edge1"], "managedNamespaces": disputing }));
    let plan = scenario.plan();
    assert_eq!(plan.owners[&owner].problems[0].reason, Reason::Conflict);
    assert!(Upkeep::of(&plan).generated[&session()].holders.contains("edge1"));
}
