use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::Reason;
use serde_json::{Value, json};

use super::*;
use crate::{
    object::{Key, Kind, SigningKey},
    plan::{Target, fixtures::Scenario},
};

fn source(data: &[(&str, &str)], share_with: &str) -> Value {
    let data: Value = data.iter().map(|(key, value)| (*key, BASE64_STANDARD.encode(value))).collect();
    json!({ "metadata": { "uid": "uid", "annotations": { "chandler.dev/share-with": share_with } }, "data": data })
}

fn content(
    namespace: &str,
    entry: Value,
    secret: &Value,
    signing_key: &SigningKey,
) -> Result<CopyContent, Unavailable> {
    let mut scenario = Scenario::new();
    scenario.namespace(namespace, json!({ "secrets": [entry] }));
    let plan = scenario.plan();
    let claims = plan.claims(&Target::Member("core1".into()));
    let (key, copy) = claims.iter().find_map(|(key, claims)| Some((key, claims[0].body.copy()?))).unwrap();
    CopyContent::of(key, copy, &SourceSecretState::read(&copy.source, Some(secret), signing_key))
}

#[test]
fn consent_is_a_list_of_names_with_wildcards() {
    let entry = json!({ "name": "db", "from": { "namespace": "shared" } });
    for (share_with, is_shared) in [
        ("team-shop", true),
        (" web ,\n team-shop, ", true),
        ("*", true),
        ("team-*", true),
        ("*-shop", true),
        ("t*-*p", true),
        ("", false),
        ("team", false),
        ("team-shop-*", false),
        ("team-s*shop", false),
        ("team.shop", false),
        ("web team-shop", false),
    ] {
        let outcome = content("team-shop", entry.clone(), &source(&[], share_with), &SigningKey::generate());
        let is_refused = matches!(&outcome, Err(Unavailable::Refused(problem)) if problem.reason == Reason::NotShared);
        assert_eq!((outcome.is_ok(), is_refused), (is_shared, !is_shared), "{share_with:?}");
    }
}

#[test]
fn a_version_follows_the_copied_values_and_cannot_be_made_without_the_key_or_elsewhere() {
    let (key, entry) = (SigningKey::generate(), json!({ "name": "db", "keys": [{ "name": "a" }] }));
    let version = |namespace, data, key| content(namespace, entry.clone(), &source(data, ""), key).unwrap().version;
    let first = version("shop", &[("a", "1")], &key);
    assert_eq!(version("shop", &[("a", "1"), ("b", "2")], &key), first);
    assert!(version("shop", &[("a", "2")], &key).has_other_content(first));
    assert_ne!(version("web", &[("a", "1")], &key).content, first.content);

    let other_key = SigningKey::generate();
    let guess = version("shop", &[("a", "1")], &other_key);
    assert_ne!(guess.content, first.content);
    assert!(!guess.has_other_content(first), "a new key is no reason to restart");
}

#[test]
fn no_value_is_kept_and_the_keys_of_a_source_are_bounded() {
    let (key, signing_key) = (Key::new(Kind::Secret, &"shop".into(), "db"), SigningKey::generate());
    let state = SourceSecretState::read(&key, Some(&source(&[("a", "hunter2")], "")), &signing_key);
    assert!(!format!("{state:?}").contains(&BASE64_STANDARD.encode("hunter2")));

    let data: Value = (0..2001).map(|at| (at.to_string(), "")).collect();
    let state = SourceSecretState::read(&key, Some(&json!({ "data": data })), &signing_key);
    assert!(matches!(state, SourceSecretState::Unreadable(problem) if problem.message.contains("2000 keys")));
}
