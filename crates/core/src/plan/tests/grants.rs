use chandler_api::{Access, SecretStore};

use super::*;
use crate::{
    object::Grant,
    plan::{
        Role,
        namespace::{
            copy::Secrets,
            grants::{self, Contributor, Grants},
        },
    },
};

/// Stands for every Secret of the namespace.
const ALL: &str = "*";

/// A declaration: its stated access, its secrets, and if it is frozen, what it granted before.
struct Declared(Option<Access>, &'static str, State);

enum State {
    Live,
    FrozenWith(&'static str),
    FrozenWithNothing,
}

fn grant(names: &str) -> Grant {
    let secrets = names.split_whitespace().filter(|name| *name != ALL).map(Into::into).collect();
    Grant { all: names == ALL, secrets, classes: None }
}

/// What a reader may get in the end; `None` if there is no account.
fn readable(default: Access, declarations: &[Declared]) -> Option<String> {
    let mut recorded = Grants::new();
    let mut owned = Vec::new();
    for (at, Declared(access, names, state)) in declarations.iter().enumerate() {
        let owner = Owner::Service(at.to_string().into());
        if let State::FrozenWith(before) = state {
            recorded.insert(owner.clone(), grant(before));
        }
        let copy = |name: &str| {
            let entry = chandler_api::SecretEntry { name: name.into(), ..Default::default() };
            crate::plan::SecretCopy::new(Default::default(), &"web".into(), entry).into()
        };
        let secrets: Secrets = names.split_whitespace().map(|name| (name.into(), copy(name))).collect();
        owned.push((owner, SecretStore { access: *access, ..SecretStore::default() }, secrets, state));
    }
    let contributors: Vec<_> = owned
        .iter()
        .map(|(owner, store, secrets, state)| Contributor {
            delivery: Some(Default::default()),
            origin: crate::plan::compile::compiled_spec::Origin::Own,
            is_open: false,
            entries: &[],
            may_write: true,
            owner,
            store,
            secrets: Some(secrets),
            frozen: !matches!(state, State::Live),
        })
        .collect();
    let grants = grants::grants(Role::Reader, &contributors, default, Some(&recorded));
    let names = grants::reach(&grants).map_or(vec![ALL.into()], Vec::from_iter);
    (!grants.is_empty()).then(|| names.join(" "))
}

#[test]
fn secrets_add_up_and_the_widest_stated_access_holds() {
    use Access::Namespace;
    use State::Live;
    let (narrow, wide) = (Some(Access::Declared), Some(Namespace));
    for (default, declarations, expected) in [
        (Namespace, vec![Declared(None, "a", Live)], ALL),
        (Access::Declared, vec![Declared(None, "a", Live), Declared(None, "b", Live)], "a b"),
        (Namespace, vec![Declared(narrow, "a", Live), Declared(None, "b", Live)], "a b"),
        (Access::Declared, vec![Declared(narrow, "a", Live), Declared(wide, "", Live)], ALL),
        (Namespace, vec![Declared(narrow, "", Live)], ""),
    ] {
        assert_eq!(readable(default, &declarations).as_deref(), Some(expected));
    }
}

#[test]
fn a_frozen_owners_grant_can_shrink_but_not_grow() {
    use State::*;
    let (narrow, wide) = (Some(Access::Declared), Some(Access::Namespace));
    for (row, (declarations, expected)) in [
        (vec![Declared(wide, "a", FrozenWithNothing)], None),
        (vec![Declared(wide, "a b", FrozenWith("a"))], Some("a")),
        (vec![Declared(narrow, "b c", FrozenWith("a b"))], Some("b")),
        (vec![Declared(narrow, "a", FrozenWith(ALL))], Some("a")),
        (vec![Declared(None, "a", FrozenWith(ALL))], Some(ALL)),
        (vec![Declared(wide, "a", FrozenWithNothing), Declared(narrow, "b", Live)], Some("b")),
        (vec![Declared(wide, "a", FrozenWith("a")), Declared(None, "b", Live)], Some("a b")),
        (vec![Declared(narrow, "a", FrozenWith("a")), Declared(wide, "", Live)], Some(ALL)),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(readable(Access::Namespace, &declarations).as_deref(), expected, "row {row}");
    }
}

#[test]
fn declared_access_to_no_secret_is_a_role_for_a_name_that_no_secret_can_have() {
    let mut scenario = Scenario::new();
    scenario.namespace("team", json!({ "secretStore": { "access": "Declared" } }));
    let key = Key::new(Kind::Role, &"team".into(), "chandler:eso-reader-core1");
    let role = wanted(&scenario.plan(), &Target::Provisioner, &key, None).manifest(&key, "v1");
    let names = role["rules"][0]["resourceNames"].as_array().unwrap();
    assert_eq!(
        (role["rules"].as_array().unwrap().len(), names.len()),
        (1, 1),
        "empty resourceNames would allow every name"
    );
    assert!(!chandler_api::is_dns_subdomain(names[0].as_str().unwrap()));
}

#[test]
fn a_guarded_namespace_gets_only_a_reader_of_secrets_that_are_no_kubeconfig() {
    for (store, secret, accounts, refusal) in [
        (json!({ "access": "Declared" }), "pull", 3, None),
        (json!({ "access": "Declared" }), "core2", 0, Some("core2 is a member's kubeconfig")),
        (json!({ "access": "Declared", "writer": true }), "pull", 3, Some("no writer")),
        (json!({}), "pull", 0, Some("no cluster may read all")),
    ] {
        let mut scenario = Scenario::new();
        let owner =
            scenario.namespace("chandler-system", json!({ "secretStore": store, "secrets": [{ "name": secret }] }));
        let plan = scenario.plan();
        scenario.apply_accounts(&plan);
        assert_eq!(scenario.accounts.iter().count(), accounts, "{store} {secret}");
        match refusal {
            Some(text) => assert_problem(&plan, &owner, Reason::StoreRefused, text),
            None => assert_eq!(plan.owners[&owner].problems, []),
        }
    }
}

#[test]
fn a_suspended_owner_is_told_what_it_does_not_get() {
    let mut scenario = Scenario::new();
    scenario.namespace("team", json!({ "secretStore": { "access": "Declared" } }));
    let plan = scenario.plan();
    scenario.apply_accounts(&plan);
    let team = scenario.namespace("team", json!({ "suspend": true, "secretStore": { "access": "Declared" } }));
    assert_eq!(scenario.plan().owners[&team].problems, []);

    scenario.namespace("team", json!({ "suspend": true }));
    assert_problem(&scenario.plan(), &team, Reason::Suspended, "core2: ServiceAccount/team/eso-reader-core2");
    let system = scenario.namespace("kube-system", json!({ "suspend": true }));
    assert_problem(&scenario.plan(), &system, Reason::StoreRefused, "guarded");
}

#[test]
fn nothing_is_granted_where_another_platform_discovers_clusters() {
    let mut scenario = Scenario::new();
    let discovery = json!([{ "argoCD": { "namespaces": ["argocd"] } }]);
    let rival = json!({ "provisioner": { "url": "https://provisioner.example.com" }, "discovery": discovery });
    let (rival, operator_namespace) = (serde_json::from_value(rival).unwrap(), "chandler-system".into());
    let guards = std::sync::Arc::make_mut(&mut scenario.fleet_mut().guards);
    guards.add_places(&crate::plan::KubeconfigPlaces::of(&rival, &operator_namespace), true);
    let spec = json!({ "secretStore": { "access": "Declared" }, "secrets": [{ "name": "pull" }] });
    let owner = scenario.namespace("argocd", spec);
    let plan = scenario.plan();
    scenario.apply_accounts(&plan);
    assert_eq!(scenario.accounts.iter().count(), 0);
    assert_problem(&plan, &owner, Reason::StoreRefused, "another Platform discovers clusters");
}

#[test]
fn secrets_without_a_store_revoke_access_and_prune_nothing_unless_another_owner_has_the_store() {
    let mut scenario = Scenario::new();
    let copy = Key::new(Kind::ExternalSecret, &"team".into(), "database");
    let mut spec = json!({ "secrets": [{ "name": "database" }] });
    scenario.namespace("team", spec.clone());
    let plan = scenario.plan();
    scenario.apply_accounts(&plan);
    let record = wanted(&plan, &on("core1"), &copy, None).record;

    spec["secretStore"] = json!({ "enabled": false });
    let owner = scenario.namespace("team", spec);
    let plan = scenario.plan();
    scenario.apply_accounts(&plan);
    assert_problem(&plan, &owner, Reason::InvalidSpec, "core1: namespace team has secrets but no store");
    assert_eq!(merged(&plan, &on("core1"), &copy, Some(&record)), Merged::Frozen);
    assert_eq!(scenario.accounts.iter().count(), 0);

    scenario.service("app", json!({ "managedNamespaces": [{ "name": "team" }] }));
    assert_eq!(wanted(&scenario.plan(), &on("core1"), &copy, Some(&record)).record, record);
}

#[test]
fn a_declared_writer_may_change_only_the_declared_secrets_and_list_none() {
    let mut scenario = Scenario::new();
    let store = json!({ "access": "Declared", "writer": true });
    scenario.namespace("team", json!({ "secretStore": store, "secrets": [{ "name": "database" }] }));
    let key = Key::new(Kind::Role, &"team".into(), "chandler:eso-writer-core1");
    let role = wanted(&scenario.plan(), &Target::Provisioner, &key, None).manifest(&key, "v1");
    let verbs = ["get", "update", "delete"];
    let named = json!({ "apiGroups": [""], "resources": ["secrets"], "verbs": verbs, "resourceNames": ["database"] });
    assert_eq!(role["rules"], json!([named, { "apiGroups": [""], "resources": ["secrets"], "verbs": ["create"] }]));
}

#[test]
fn someone_elses_account_with_the_name_of_a_reader_is_not_bound() {
    for access in ["Namespace", "Declared"] {
        let mut scenario = Scenario::new();
        scenario.namespace("team", json!({ "secretStore": { "access": access } }));
        scenario.plan();
        scenario.user_account("team", "eso-reader-core2", json!({}));
        let plan = scenario.plan();
        let mut bound = Vec::new();
        for key in plan.claims(&Target::Provisioner).into_keys().filter(|key| key.kind == Kind::RoleBinding) {
            let binding = wanted(&plan, &Target::Provisioner, key, None).manifest(key, "v1");
            bound.extend(binding["subjects"].as_array().unwrap().iter().map(|subject| subject["name"].clone()));
        }
        assert_eq!(bound, ["eso-reader-core1", "eso-reader-edge1"], "{access}");
    }
}
