use super::*;

/// The list just after edge1 has left with a copy that has these further fields, and its source.
fn left_with(more: Value) -> (CopyList, Key) {
    let mut copy = json!({
        "namespace": "shop", "name": "db", "owner": "ManagedNamespace/shop",
        "sourceNamespace": "shop", "sourceName": "db", "leftWith": "",
    });
    json_patch::merge(&mut copy, &more);
    let stored = json!({ "clusters": [{ "name": "edge1", "identity": "uid" }], "copies": [[copy, "0-9"]] });
    let list: CopyList = serde_json::from_value(stored).unwrap();
    let source = list.awaited_sources().next().unwrap();
    (list, source)
}

/// Whether the copy is listed after each of these states of the source and its versions.
fn listed(more: Value, states: &[&[Value]]) -> Vec<bool> {
    let ((mut list, source), key) = (left_with(more), SigningKey::generate());
    let each = states.iter().map(|state| {
        let secrets: Vec<_> = state.iter().map(|data| json!({ "data": data })).collect();
        list.note_source(&source, &secrets, &key, |owner| matches!(owner, Owner::Service(_)));
        assert_eq!(list.awaited_sources().count(), 0);
        assert_eq!(CopyList::read(&list.manifest(&source, "acme")).as_ref(), Some(&list));
        !list.is_empty()
    });
    each.collect()
}

#[test]
fn a_copy_that_has_left_is_current_until_a_key_that_it_has_changes() {
    let secret = |password: &str, other: &str| [json!({ "password": password, "other": other })];
    let states: [&[Value]; 3] = [&secret("first", "a"), &secret("first", "b"), &secret("second", "b")];
    assert_eq!(listed(json!({ "keys": ["password"] }), &states), [true, true, false]);

    let states: [&[Value]; 3] = [&[json!({ "password": "first" })], &secret("first", "a"), &secret("second", "a")];
    assert_eq!(listed(json!({}), &states), [true, true, false]);
}

#[test]
fn a_digest_of_another_signing_key_outdates_nothing() {
    let (mut list, source) = left_with(json!({}));
    for password in ["first", "second"] {
        let secret = json!({ "data": { "password": password } });
        list.note_source(&source, &[secret], &SigningKey::generate(), |_| false);
        assert!(!list.is_empty());
    }
}

#[test]
fn a_value_that_has_left_is_current_while_it_is_the_one_before_or_members_are_still_given_it() {
    let pair = |now: &str, before: &str| [json!({ "key": now, "key.previous": before })];
    assert_eq!(listed(json!({}), &[&pair("b", "a"), &pair("c", "b"), &pair("d", "c")]), [true, true, false]);

    // The member left while b was tried. Then c is tried, the source goes back to a, and d gets everywhere.
    let [a, b, c, d] = ["a", "b", "c", "d"].map(|it| json!({ "key": it }));
    let states: [&[Value]; 4] = [&[b.clone(), a.clone()], &[c, a.clone()], std::slice::from_ref(&a), &[d.clone(), d]];
    assert_eq!(listed(json!({}), &states), [true, true, true, false]);

    let behind = json!({ "owner": "OptionalService/grafana", "isValues": true });
    assert_eq!(listed(behind, &[&[a], &[b]]), [true, true]);
}

#[test]
fn a_members_secret_is_not_outdated_by_the_loss_of_its_derived_one() {
    let from = json!({ "from": ["core1", Key::new(Kind::Secret, &"shop".into(), "db-app")] });
    let [a, b] = ["a", "b"].map(|it| [json!({ "key": it })]);
    assert_eq!(listed(from.clone(), &[&a, &[], &[json!({})], &a, &b]), [true, true, true, true, false]);
    assert_eq!(listed(from, &[&[], &a, &b]), [true, true, false]);
    assert_eq!(listed(json!({}), &[&a, &[]]), [true, false]);
}
