//! Which of the changes let someone read or do more than before. Pure.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Name, RequestPolicy};
use chandler_core::{
    inputs::{Resources, Tenant},
    object::{Category, Kind, Owner},
    plan::{AccountRef, Content, Desired, Role, Spec},
    reconcile::{ANY_NAMESPACE, PredictedChange, PredictedStep},
};
use serde::Serialize;
use serde_json::Value;

use super::{
    changes::{copy_of, origin},
    specs::Specs,
};
use crate::{
    diff::{change::narrows, requests::Teams},
    text::some_of,
};

const RBAC: &str = "rbac.authorization.k8s.io";

#[derive(Serialize)]
pub struct WidenedAccess {
    /// What is gained.
    pub access: String,
    /// The clusters that gain it, or on which it is granted.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub clusters: BTreeSet<Name>,
}

impl WidenedAccess {
    pub fn text(&self) -> String {
        match self.clusters.is_empty() {
            true => self.access.clone(),
            false => format!("{}: {}", some_of(&Vec::from_iter(&self.clusters), 5), self.access),
        }
    }
}

pub(super) fn widened(changes: &[PredictedChange], specs: &Specs) -> Vec<WidenedAccess> {
    let mut all: BTreeMap<(u8, String), BTreeSet<Name>> = BTreeMap::new();
    for change in changes.iter().filter(|it| it.step != PredictedStep::Release) {
        let Some(after) = change.after.as_deref() else { continue };
        let before = change.before.as_deref();
        let of_account = grant(change, before, after).map(|(cluster, access)| (0, cluster, access));
        let others =
            [(1, rbac(change, before, after)), (2, token(change, before, after)), (3, copy(change, before, after))];
        let others = others.into_iter().filter_map(|(rank, access)| Some((rank, change.target.name(), access?)));
        for (rank, cluster, access) in of_account.into_iter().chain(others) {
            all.entry((rank, access)).or_default().insert(cluster);
        }
    }
    all.extend(
        specs.edits.keys().filter_map(|owner| requests(owner, specs)).map(|access| ((1, access), BTreeSet::new())),
    );
    all.into_iter().map(|((_, access), clusters)| WidenedAccess { access, clusters }).collect()
}

/// What a member's account on the provisioner gains, with that member.
fn grant(change: &PredictedChange, before: Option<&Desired>, after: &Desired) -> Option<(Name, String)> {
    let (role, cluster) = Role::ALL
        .into_iter()
        .find_map(|role| Some((role, change.key.name.strip_prefix(role.account("").as_str())?)))?;
    let reach = |desired: Option<&Desired>| {
        let grants = || desired.into_iter().flat_map(|it| it.record.grants.values());
        let named = grants().flat_map(|grant| grant.secrets.iter().cloned());
        (grants().any(|grant| grant.all), named.collect::<BTreeSet<_>>())
    };
    let ((had_all, had), (has_all, has)) = (reach(before), reach(Some(after)));
    let (gained, namespace) = (Vec::from_iter(has.difference(&had)), &change.key.namespace);
    let verb = if role == Role::Writer { "read and write" } else { "read" };
    let access = match (has_all, &gained[..]) {
        _ if had_all || after.record.grants.is_empty() => return None,
        (true, _) => format!("may {verb} every Secret of namespace {namespace} on the provisioner"),
        (false, []) if role == Role::Writer && before.is_none() => {
            format!("may create Secrets in namespace {namespace} on the provisioner")
        }
        (false, []) => return None,
        (false, names) => format!("may {verb} {} in namespace {namespace} on the provisioner", some_of(names, 8)),
    };
    Some((cluster.into(), access))
}

fn copy(change: &PredictedChange, before: Option<&Desired>, after: &Desired) -> Option<String> {
    let (old, new) = (before.and_then(copy_of), copy_of(after)?);
    let has_key = |keys: &[(Name, Name)], key: &Name| keys.iter().any(|(name, _)| name == key);
    let is_within = old.map(origin).is_some_and(|(source, keys)| {
        let keeps_to_keys = !new.keys.is_empty() && new.keys.iter().all(|(key, _)| has_key(keys, key));
        *source == new.source && (keys.is_empty() || keeps_to_keys)
    });
    match change.key.namespace.as_str() {
        // Its selector may have grown.
        ANY_NAMESPACE => Some(format!("gets a copy of {} in each namespace that is selected", new.title())),
        _ if is_within => None,
        namespace => Some(format!("gets a copy of {} in namespace {namespace}", new.title())),
    }
}

fn token(change: &PredictedChange, before: Option<&Desired>, after: &Desired) -> Option<String> {
    let account = |desired: &Desired| match &desired.content {
        Content::Token(token) if let AccountRef::Selected { name, .. } = &token.account => Some(name.clone()),
        _ => None,
    };
    let name = account(after).filter(|name| before.and_then(account).as_ref() != Some(name))?;
    Some(format!("gets a token of the provisioner's ServiceAccount/{}/{name}", change.key.namespace))
}

/// A role or a binding that a spec states. Those of Chandler's own accounts follow from their grants.
fn rbac(change: &PredictedChange, before: Option<&Desired>, after: &Desired) -> Option<String> {
    let key = &change.key;
    if key.kind.group() != RBAC || after.class() == Category::Access {
        return None;
    }
    let is_binding = key.kind.name().ends_with("Binding");
    let (old, new) = (before.and_then(Desired::object).map(|it| it.content()), after.object()?.content());
    let is_wider = old.is_none_or(|old| {
        let urls = |object: &Value| {
            let rules = object["rules"].as_array().into_iter().flatten();
            rules.map(|rule| rule["nonResourceURLs"].to_string()).collect::<BTreeSet<_>>()
        };
        narrows(if is_binding { &Kind::RoleBinding } else { &Kind::Role }, &new, &old)
            || ["/roleRef", "/aggregationRule"].iter().any(|field| old.pointer(field) != new.pointer(field))
            // Another role may aggregate it by a label.
            || (key.kind.name() == "ClusterRole" && aggregating(&old) != aggregating(&new))
            || !urls(&new).is_subset(&urls(&old))
    });
    let subjects = new["subjects"].as_array().into_iter().flatten();
    let word =
        |it: &Value| format!("{} {}", it["kind"].as_str().unwrap_or_default(), it["name"].as_str().unwrap_or_default());
    is_wider.then(|| match is_binding {
        true => format!("{key} gives {} to {}", word(&new["roleRef"]), some_of(&Vec::from_iter(subjects.map(word)), 8)),
        false if before.is_none() => format!("{key} is a new role"),
        false => format!("{key} allows more"),
    })
}

fn aggregating(role: &Value) -> Vec<&String> {
    let labels = role["metadata"]["labels"].as_object().into_iter().flat_map(|labels| labels.keys());
    labels.filter(|key| key.contains("aggregate")).collect()
}

/// More teams, or more namespaces for each, may come of a class.
fn requests(owner: &Owner, specs: &Specs) -> Option<String> {
    let [old, new] =
        specs.spec(owner).map(|spec| if let Spec::Class(class) = &**spec? { class.requests.as_ref() } else { None });
    let RequestPolicy { namespace_selector: selector, max_per_namespace: most } = new?;
    let is_wider = old.is_none_or(|old| old.namespace_selector != *selector || old.max_per_namespace < *most);
    let teams = Some(selector.to_string()).filter(|it| !it.is_empty()).unwrap_or_else(|| "{}".to_owned());
    is_wider.then(|| format!("each team that matches {teams} may ask for {most} of {owner}"))
}

/// The classes that select a team only with the labels that the files give its Namespace.
pub(super) fn of_teams(teams: &Teams, resources: &Resources) -> Vec<WidenedAccess> {
    let mut all = Vec::new();
    for (team, _) in teams.after.iter().filter(|(team, facts)| teams.before.get(*team) != Some(*facts)) {
        let [had, has] =
            [&teams.before, &teams.after].map(|it| Tenant::new(team, resources, it).offered_classes(|_| None));
        for class in has.iter().filter(|class| had.iter().all(|it| it.name != class.name)) {
            let access = format!(
                "the team {team} may ask for {} of {}",
                class.max_per_namespace,
                Owner::Class(class.name.clone())
            );
            all.push(WidenedAccess { access, clusters: BTreeSet::new() });
        }
    }
    all
}
