//! Generated values, from two renders and a member to what is written.

use std::{cell::Cell, collections::BTreeSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{pattern::sha256, *};
use crate::{
    object::{Key, Kind},
    plan::{Bundle, BundleBuilder},
};

fn b64(text: &str) -> String {
    BASE64_STANDARD.encode(text)
}

fn random() -> String {
    (0..24).map(|_| fastrand::alphanumeric()).collect()
}

fn secret(data: Value) -> Value {
    json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "db" }, "stringData": data })
}

fn pod(checksum: &str, token: &str) -> Value {
    let containers = json!([{ "name": "app", "env": [{ "name": "TOKEN", "value": token }] }]);
    let metadata = json!({ "name": "app", "annotations": { "checksum": checksum } });
    json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": { "containers": containers } })
}

fn bundle(objects: Vec<Value>) -> Bundle {
    let mut builder = BundleBuilder::new("sha256:0", &"shop".into(), true);
    objects.into_iter().for_each(|object| builder.add("the chart", object).unwrap());
    Bundle::clone(&builder.finish().unwrap())
}

fn key(kind: &str, name: &str) -> Key {
    Key::new(Kind::new("", kind), &"shop".into(), name)
}

/// A member, and what is stored for it.
#[derive(Default)]
struct Member {
    generated: Option<Generated>,
    live: LiveObjects,
    later: SignedDuration,
}

impl Member {
    fn upgrade_with(&mut self, values: &Value, chart: impl Fn() -> Vec<Value>) -> Result<(), String> {
        let (first, previous) = (bundle(chart()), self.generated.as_ref().map(|it| it.rotated(&self.live)));
        let hints = DetectionHints { values, previous: previous.as_ref(), reads_the_time: true, encrypts: false };
        let found = detect(&first, &bundle(chart()), &hints).unwrap();
        let bare = BundleDelta::between(None, &found.taken_from(&first));
        let (renewed, now) = (&BTreeSet::new(), Timestamp::now() + self.later);
        let kept = found.keeping(&PreviousValues { previous: previous.as_ref(), live: &self.live, renewed, now })?;
        let kept: Generated = serde_json::from_value(json!(kept)).unwrap();
        let written = kept.put_into(&bare.restore(None, "").unwrap());
        self.live = written.keys().map(|key| (key.clone(), written.content_of(key).unwrap())).collect();
        self.generated = Some(kept);
        Ok(())
    }

    fn upgrade(&mut self, chart: impl Fn() -> Vec<Value>) {
        self.upgrade_with(&json!({}), chart).unwrap();
    }

    fn get(&self, entry: &str) -> String {
        pattern::decoded(self.live[&key("Secret", "db")]["data"][entry].as_str().unwrap()).unwrap()
    }

    fn set(&mut self, entry: &str, text: &str) {
        self.live.get_mut(&key("Secret", "db")).unwrap()["data"][entry] = b64(text).into();
    }
}

fn database(host: &str) -> impl Fn() -> Vec<Value> {
    move || {
        let password = random();
        let auth = json!({ "auths": { host: { "auth": b64(&format!("app:{password}")) } } }).to_string();
        let url = format!("postgres://app:{password}@{host}/app");
        let data = json!({ "password": password, "url": url, "auth": auth, "hash": sha256(&password) });
        vec![secret(data), pod(&sha256(&url), &password)]
    }
}

#[track_caller]
fn assert_agrees(member: &Member, password: &str, host: &str) {
    let auth = json!({ "auths": { host: { "auth": b64(&format!("app:{password}")) } } }).to_string();
    let expected = [password.to_owned(), format!("postgres://app:{password}@{host}/app"), auth, sha256(password)];
    assert_eq!(["password", "url", "auth", "hash"].map(|entry| member.get(entry)), expected);
    assert_eq!(member.live[&key("Pod", "app")]["spec"]["containers"][0]["env"][0]["value"], password);
}

#[test]
fn a_password_stays_wherever_it_stands_while_an_edit_arrives_around_it() {
    let mut member = Member::default();
    member.upgrade(database("old"));
    let (password, pod) = (member.get("password"), member.live[&key("Pod", "app")].clone());
    member.upgrade(database("new"));
    assert_agrees(&member, &password, "new");
    assert_ne!(member.live[&key("Pod", "app")]["metadata"], pod["metadata"]);
}

#[test]
fn a_rotated_password_is_kept_with_or_without_the_last_render() {
    for has_render in [true, false] {
        let mut member = Member::default();
        member.upgrade(database("old"));
        member.set("password", "by hand!");
        member.generated.take_if(|_| !has_render);
        member.upgrade(database("new"));
        assert_agrees(&member, "by hand!", "new");
    }
}

#[test]
fn a_url_that_is_not_written_yet_does_not_undo_a_rotation() {
    let mut member = Member::default();
    member.upgrade(database("old"));
    member.set("password", "rotated");
    let rotated = member.generated.unwrap().rotated(&member.live);
    assert_eq!(rotated.rotated(&member.live), rotated);
    assert!(rotated.values.iter().any(|value| value.text == "rotated"));
}

#[test]
fn passwords_that_stand_only_within_other_text_stay_when_lines_come_and_change() {
    let chart = |lines: &'static [&str]| {
        move || {
            vec![secret(
                json!({ "file": lines.iter().map(|it| it.replace('%', &random()) + "\n").collect::<String>() }),
            )]
        }
    };
    let mut member = Member::default();
    member.upgrade(chart(&["admin = \"%\"", "url = db://me:%@old"]));
    let before = member.get("file");
    member.upgrade(chart(&["first = \"%\"", "admin = \"%\"", "url = db://me:%@new"]));
    assert_eq!(member.get("file").split_once('\n').unwrap().1, before.replace("@old", "@new"));
}

#[test]
fn an_edit_arrives_beside_a_date_a_list_in_any_order_and_a_random_part_that_it_is_glued_to() {
    let chart = |phase: &'static str| {
        move || {
            let mut hosts = ["alpha", "beta", "gamma", "delta", phase];
            fastrand::shuffle(&mut hosts);
            let date = format!("{phase} 2027-01-03T10:00:{:02}Z", fastrand::u8(..60));
            vec![secret(json!({ "hosts": hosts.join(","), "date": date, "token": format!("{phase}{}", random()) }))]
        }
    };
    let mut member = Member::default();
    member.upgrade_with(&json!({ "stage": "test" }), chart("test")).unwrap();
    let token = member.get("token");
    member.upgrade_with(&json!({ "stage": "prod" }), chart("prod")).unwrap();
    assert!(member.get("hosts").contains("prod") && member.get("date").starts_with("prod"));
    assert_eq!(member.get("token"), token.replacen("test", "prod", 1));
}

fn bcrypt() -> String {
    format!("$2a$10${}{}abcde", random(), random())
}

#[test]
fn a_hash_that_may_be_of_a_kept_password_holds_the_upgrade_and_one_that_cannot_be_is_made_anew() {
    for hash in [bcrypt as fn() -> String, || sha256(&random())] {
        let (mut member, chart) =
            (Member::default(), || vec![secret(json!({ "password": random(), "login": hash() }))]);
        member.upgrade(chart);
        let doubt = member.upgrade_with(&json!({}), chart).unwrap_err();
        assert!(doubt.contains("Secret/shop/db /data/login"), "{doubt}");
    }
    let (mut member, chart) = (Member::default(), || vec![secret(json!({ "login": format!("me:{}", bcrypt()) }))]);
    member.upgrade(chart);
    let before = member.get("login");
    member.upgrade(chart);
    assert_ne!(member.get("login"), before);
}

#[test]
fn a_password_that_cannot_be_found_in_what_the_member_has_holds_the_upgrade() {
    let (mut member, chart) =
        (Member::default(), || vec![secret(json!({ "url": format!("db://app:{}@host", random()) }))]);
    member.upgrade(chart);
    member.set("url", "written anew by hand");
    assert!(member.upgrade_with(&json!({}), chart).unwrap_err().contains("/data/url"));
}

#[test]
fn a_password_that_has_a_stated_word_by_chance_is_never_cut_short_or_made_longer() {
    let whole = || vec![secret(json!({ "password": random(), "version": "1" }))];
    let with_word = || vec![secret(json!({ "password": format!("{}#1${}", random(), random()), "version": "1" }))];
    for [before, after] in [[whole as fn() -> Vec<Value>, with_word], [with_word, whole]] {
        let (mut member, values) = (Member::default(), json!({ "version": "1" }));
        member.upgrade_with(&values, before).unwrap();
        let password = member.get("password");
        let outcome = member.upgrade_with(&values, after);
        assert!(outcome.is_err_and(|it| it.contains("/data/password")) && member.get("password") == password);
    }
}

#[test]
fn a_password_that_has_a_short_word_of_the_values_in_only_one_run_is_kept_whole() {
    let values = json!({ "replicas": "1", "user": "app" });
    for word in ["#1$", "(app]"] {
        // Each upgrade has two runs. The word is in the first run of the install, or in that of the upgrade.
        for (lucky, encode) in [(0, str::to_owned as fn(&str) -> String), (2, str::to_owned), (0, b64), (2, b64)] {
            let runs = Cell::new(0);
            let chart = || {
                let middle = if runs.replace(runs.get() + 1) == lucky { word } else { "~" };
                let password = encode(&format!("{}{middle}{}", random(), random()));
                vec![secret(json!({ "password": password, "settings": "user=app,replicas=1" }))]
            };
            let mut member = Member::default();
            member.upgrade_with(&values, chart).unwrap();
            let password = member.get("password");
            member.upgrade_with(&values, chart).unwrap();
            assert_eq!(member.get("password"), password);
        }
    }
}

#[test]
fn an_edit_of_a_short_value_between_two_passwords_arrives() {
    let chart =
        |shard: &'static str| move || vec![secret(json!({ "dsn": format!("{}/{shard}/{}", random(), random()) }))];
    let mut member = Member::default();
    member.upgrade_with(&json!({ "shard": "1" }), chart("1")).unwrap();
    let before = member.get("dsn");
    member.upgrade_with(&json!({ "shard": "2" }), chart("2")).unwrap();
    assert_eq!(member.get("dsn"), before.replace("/1/", "/2/"));
}

#[test]
fn members_that_share_an_old_password_keep_it_and_are_named_until_one_replaces_it() {
    let mut old = Member::default();
    old.upgrade(database("old"));
    let mut members = [(); 3].map(|()| Member { live: old.live.clone(), ..Member::default() });
    members[2].live.clear();
    let upgrade_all = |members: &mut [Member]| {
        let mut shared = SharedValues::default();
        for (member, name) in members.iter_mut().zip(["core1", "core2", "edge1"]) {
            member.upgrade(database("new"));
            shared.add(&name.into(), &member.generated.as_ref().unwrap().fingerprints());
        }
        shared.remarks()
    };
    let [remark] = &upgrade_all(&mut members)[..] else { panic!("one Secret is shared") };
    assert!(remark.message.contains("Secret/shop/db has the same generated value on core1, core2:"), "{remark:?}");
    assert!(!remark.message.contains(&old.get("password")));
    members[..2].iter().for_each(|member| assert_agrees(member, &old.get("password"), "new"));

    members[1].set("password", "its own");
    assert_eq!(upgrade_all(&mut members), []);
}

fn certified(host: &'static str) -> impl Fn() -> Vec<Value> {
    move || {
        let key = rcgen::KeyPair::generate().unwrap();
        let mut params = rcgen::CertificateParams::new([host.to_owned()]).unwrap();
        let year = i32::from(Timestamp::now().to_zoned(jiff::tz::TimeZone::UTC).year());
        (params.not_before, params.not_after) =
            (rcgen::date_time_ymd(year, 1, 1), rcgen::date_time_ymd(year + 3, 1, 1));
        let certificate = params.self_signed(&key).unwrap().pem();
        vec![secret(json!({ "tls.crt": certificate, "tls.key": key.serialize_pem() })), pod("", &b64(&certificate))]
    }
}

#[test]
fn a_certificate_stays_with_its_key_until_its_names_change_or_it_is_due() {
    let mut member = Member::default();
    let mut upgrade = |host, later: i64| {
        member.later = SignedDuration::from_hours(24 * later);
        member.upgrade(certified(host));
        let trusted = &member.live[&key("Pod", "app")]["spec"]["containers"][0]["env"][0]["value"];
        assert_eq!(*trusted, b64(&member.get("tls.crt")));
        [member.get("tls.crt"), member.get("tls.key")]
    };
    let first = upgrade("old.example.com", 0);
    assert_eq!(upgrade("old.example.com", 0), first);
    let renamed = upgrade("new.example.com", 0);
    let renewed = upgrade("new.example.com", 740);
    assert!((0..2).all(|at| first[at] != renamed[at] && renamed[at] != renewed[at]));
}

#[test]
fn a_render_comes_back_whole_from_its_differences() {
    let [base, other] = ["old", "new"].map(|host| {
        bundle(
            [database(host)(), vec![json!({ "apiVersion": "v1", "kind": "Service", "metadata": { "name": host } })]]
                .concat(),
        )
    });
    let delta: BundleDelta = serde_json::from_value(json!(BundleDelta::between(Some(&base), &other))).unwrap();
    assert!(delta.restore(Some(&base), "").unwrap().manifests().eq(other.manifests()));
    assert_eq!(json!(BundleDelta::between(Some(&base), &base)), json!({ "objects": [{ "same": [0, 3] }] }));
}

#[test]
fn an_update_of_a_crd_drops_only_what_no_longer_has_a_place() {
    let definition = |spec: Value| {
        let schema = json!({ "openAPIV3Schema": { "properties": { "spec": spec } } });
        json!({ "spec": { "versions": [{ "name": "v1", "served": true, "schema": schema }] } })
    };
    let list_of = |fields: Value| json!({ "properties": { "disks": { "items": { "properties": fields } } } });
    let open = json!({ "x-kubernetes-preserve-unknown-fields": true });
    let (wide, narrow) = (list_of(json!({ "size": {}, "key": {} })), list_of(json!({ "size": {} })));
    let object = json!({ "spec": { "disks": [{ "size": 1 }, { "key": "k" }] } });
    let loss = |before: &Value, after: &Value| {
        dropped_from(&definition(before.clone()), &definition(after.clone()))
            .iter()
            .find_map(|it| it.used_by(&object, true))
    };
    assert_eq!(loss(&wide, &narrow).unwrap(), "the field spec.disks.key");
    assert_eq!(loss(&open, &json!({})).unwrap(), "the field spec.disks");
    assert_eq!([loss(&narrow, &wide), loss(&wide, &open), loss(&open, &wide)], [None, None, None]);
}

#[test]
fn an_update_of_a_crd_waits_for_a_version_that_is_stored_or_that_someone_wrote_in() {
    let definition = |is_served: bool| json!({ "spec": { "versions": [{ "name": "v1beta1", "served": is_served }, { "name": "v1", "served": true }] } });
    let [dropped] = &dropped_from(&definition(true), &definition(false))[..] else { panic!("one version goes") };
    let written_in = |api| json!({ "metadata": { "managedFields": [{ "apiVersion": api }] } });
    for (api, is_stored, waits) in
        [("example.com/v1beta1", false, true), ("example.com/v1", true, true), ("example.com/v1", false, false)]
    {
        assert_eq!(dropped.used_by(&written_in(api), is_stored).as_deref(), waits.then_some("the version v1beta1"));
    }
    assert_eq!(dropped_from(&definition(false), &definition(true)), []);
}

#[test]
fn a_certificate_that_was_stored_blank_is_not_left_to_a_controller() {
    let render = || {
        let mut objects = certified("example.com")();
        objects[0]["type"] = "kubernetes.io/tls".into();
        bundle(objects)
    };
    let hints = DetectionHints { values: &json!({}), previous: None, reads_the_time: false, encrypts: false };
    let (first, second) = (render(), render());
    let generated = detect(&first, &second, &hints).unwrap();
    let stored = BundleDelta::between(None, &generated.taken_from(&first));
    let restored = generated.put_into(&stored.restore(None, "").unwrap());
    assert_eq!(restored.items[0].generated.len(), 2);
    assert!(restored.items[0].body.object().unwrap().kept.is_empty());
}
