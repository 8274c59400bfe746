//! Words predicted changes as `diff` words those of a dry run. Pure.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use chandler_api::{Name, PROVISIONER, Selector, keys};
use chandler_core::{
    object::{Category, Key, Kind},
    plan::{Content, Desired, Plan, SecretCopy, Target},
    reconcile::{ANY_NAMESPACE, PredictedChange, PredictedStep},
    redact::Redactor,
    secrets::Upkeep,
};
use serde_json::{Value, json};

use super::Setting;
use crate::diff::change::{Change, Verb, narrows};

/// `plans` are those before and after.
pub(super) fn of(predicted: &[PredictedChange], plans: &[Arc<Plan>; 2], setting: &Setting) -> Vec<Change> {
    let (mut all, mut worded) = (Vec::new(), HashMap::new());
    let redactor = if predicted.is_empty() { Redactor::default() } else { redactor(plans) };
    for change in predicted {
        let cluster = change.target.name();
        let digests = [&change.before, &change.after].map(|it| it.as_ref().map(|it| it.digest("")));
        // Most clusters have the same change.
        let same = worded.entry((&change.key, change.step, digests, change.target.member().is_some()));
        let same = same.or_insert_with(|| word(change, plans, setting, &redactor));
        all.extend(same.iter().cloned().map(|it| it.on(&cluster)));
        let restarts =
            restarts(change).map(|key| Change::new(Verb::Restart, cluster.clone(), &key, [None, None], &redactor));
        all.extend(restarts.flatten());
    }
    if setting.asks_about(&PROVISIONER.into()) {
        let [old, new] = plans.each_ref().map(|plan| Upkeep::of(plan).generated);
        for (source, secret) in &new {
            let verb = match old.get(source) {
                None => Verb::Create,
                Some(was)
                    if secret
                        .generation
                        .keys
                        .iter()
                        .all(|key| was.generation.keys.iter().any(|it| it.name == key.name)) =>
                {
                    continue;
                }
                Some(_) => Verb::Update,
            };
            all.extend(Change::new(verb, PROVISIONER.into(), source, [None, None], &redactor));
        }
    }
    all
}

/// Knows the Secrets that either plan has for any cluster.
fn redactor(plans: &[Arc<Plan>; 2]) -> Redactor {
    let (mut redactor, mut lists, mut objects) = (Redactor::default(), HashSet::new(), HashSet::new());
    let units = plans.iter().flat_map(|plan| plan.units.values());
    let claims = units.flat_map(|unit| unit.members.values().chain([&unit.provisioner]));
    let claimed = claims.filter(|list| lists.insert(list.as_ptr())).flat_map(|list| list.iter());
    let claimed = claimed.filter_map(|(key, claim)| Some((key, claim.body.object()?)));
    let sources = plans.iter().flat_map(|plan| plan.owners.values()).filter_map(|owner| owner.sources.as_ref());
    let hooks = sources.flat_map(|it| it.releases.values().flatten()).flat_map(|release| &release.hooks);
    for (key, object) in claimed.chain(hooks.map(|hook| (&hook.key, &hook.object))) {
        if key.kind == Kind::Secret && objects.insert(object.digest) {
            redactor.learn_secret(&object.content()["data"]);
        }
    }
    redactor
}

fn word(change: &PredictedChange, plans: &[Arc<Plan>; 2], setting: &Setting, redactor: &Redactor) -> Option<Change> {
    let PredictedChange { target, key, step, before, after } = change;
    let [old, new] = [(before, &plans[0]), (after, &plans[1])]
        .map(|(desired, plan)| desired.as_ref().and_then(|it| shown(key, it, selector(plan, change))));
    let exists =
        *target == Target::Provisioner && key.kind == Kind::Namespace && setting.namespaces.contains_key(&key.name);
    let (verb, states) = match step {
        PredictedStep::Create => (if exists { Verb::Adopt } else { Verb::Create }, [None, new.as_ref()]),
        PredictedStep::Update => {
            let is_narrowed = old.as_ref().zip(new.as_ref()).is_some_and(|(old, new)| narrows(&key.kind, old, new));
            (if is_narrowed { Verb::Revoke } else { Verb::Update }, [old.as_ref(), new.as_ref()])
        }
        PredictedStep::Replace => (Verb::Replace, [None, new.as_ref()]),
        PredictedStep::Delete if before.as_ref().is_some_and(|it| it.class() == Category::Access) => {
            (Verb::Revoke, [None; 2])
        }
        PredictedStep::Delete => (Verb::Delete, [None; 2]),
        PredictedStep::Release => (Verb::Release, [None; 2]),
    };
    Change::new(verb, target.name(), key, states, redactor)
}

/// The manifest without what a chart made up. A copy's has no data, so it says where that comes from.
pub fn shown(key: &Key, desired: &Desired, selector: Option<&Selector>) -> Option<Value> {
    if matches!(desired.content, Content::Token(_)) {
        return None;
    }
    let mut manifest = desired.manifest(key, desired.version().acceptable().first()?);
    let kept = desired.object().into_iter().flat_map(|object| &object.kept);
    kept.filter(|field| field.is_generated).for_each(|field| field.path.remove(&mut manifest));
    if let Some(Value::Object(annotations)) = manifest.pointer_mut("/metadata/annotations") {
        annotations.remove(keys::GENERATED);
    }
    if let Some(copy) = copy_of(desired).filter(|_| key.kind != Kind::ExternalSecret) {
        let keys: BTreeSet<_> = copy.keys.iter().map(|(name, target)| format!("{name} as {target}")).collect();
        let generated: Vec<_> = copy.generation.iter().flat_map(|it| &it.keys).map(|key| &key.name).collect();
        let namespaces = selector.map(ToString::to_string);
        let mut origin = json!({ "from": copy.title(), "only": keys, "type": copy.type_, "generated": generated, "into": namespaces });
        origin.as_object_mut()?.retain(|_, value| !value.is_null() && *value != json!([]));
        manifest["copy"] = origin;
    }
    Some(manifest)
}

pub fn copy_of(desired: &Desired) -> Option<&SecretCopy> {
    desired.object()?.copy.as_deref()
}

/// For a distributed copy, the namespaces that a plan has it in.
pub fn selector<'p>(plan: &'p Plan, change: &PredictedChange) -> Option<&'p Selector> {
    let PredictedChange { target, key, .. } = change;
    let mut all = (key.namespace == ANY_NAMESPACE).then(|| plan.distributions(target))?;
    all.find(|it| it.kind == key.kind && it.name == key.name).map(|it| &it.selector)
}

/// What decides the content of a copy.
pub fn origin(copy: &SecretCopy) -> (&Key, &[(Name, Name)]) {
    (&copy.source, &copy.keys)
}

fn restarts(change: &PredictedChange) -> impl Iterator<Item = Key> {
    let [old, new] = [&change.before, &change.after].map(|it| it.as_deref().and_then(copy_of));
    let changed = old.zip(new).filter(|(old, new)| origin(old) != origin(new));
    let workloads = changed.into_iter().flat_map(|(_, new)| &new.restart);
    workloads.map(|it| Key::new(Kind::new("apps", &it.kind.to_string()), &change.key.namespace, it.name.clone()))
}
