//! What sources read outside their specs. What cannot be read gets a stand-in, which is the same before and after unless
//! the files change it. So a source that no file touches shows no change, and needs no request.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{Name, Reason, ServiceStatus, SourceEntry};
use chandler_core::{
    json::ObjectExt,
    object::{Digest, Kind, Owner, Problem, SigningKey},
    plan::{Found, LookUp, Resolved, ResolvedByService, ValuesAnswer, ValuesKey, Wanted, WantedByService},
};
use chandler_fetch::{SourceCredentials, look_up_all, read_values};
use serde_json::json;

use super::{
    Setting,
    config_maps::{self, Readable, unreadable},
    specs::Specs,
};
use crate::{live::OwnObjects, values::given};

/// Why the objects of a source are not known.
#[derive(Clone)]
pub struct Gap {
    pub cause: String,
    /// The source is rendered all the same, and only a part of the result is in doubt.
    pub is_partial: bool,
}

/// By service and source.
#[derive(Default)]
pub struct Gaps(BTreeMap<(Name, Name), Gap>);

impl Gaps {
    pub fn add(&mut self, service: &Name, source: &Name, cause: impl Into<String>, is_partial: bool) {
        let gap = Gap { cause: cause.into(), is_partial };
        let known = self.0.entry((service.clone(), source.clone())).or_insert_with(|| gap.clone());
        if known.is_partial && !is_partial {
            *known = gap;
        }
    }

    pub fn get(&self, service: &Name, source: &Name) -> Option<&Gap> {
        self.0.get(&(service.clone(), source.clone()))
    }

    pub fn hides(&self, service: &Name, source: &Name) -> bool {
        self.get(service, source).is_some_and(|gap| !gap.is_partial)
    }
}

#[derive(Default)]
pub struct Values {
    /// Before and after.
    pub resolved: [ResolvedByService; 2],
    pub gaps: Gaps,
    /// The services whose revision has a stand-in in it.
    pub inexact: BTreeSet<Name>,
    /// The refs and ranges that the files add, and that their servers do not have.
    pub errors: Vec<String>,
}

/// Whether fetching it takes a Secret or an identity. An unreviewed file could have either sent anywhere.
pub fn needs_credential(entry: &SourceEntry) -> bool {
    let fields = json!(entry);
    ["secretRef", "auth"].iter().any(|field| fields.get(field).is_some())
}

pub async fn resolve(setting: &Setting<'_>, specs: &Specs, live: &OwnObjects) -> anyhow::Result<Values> {
    let mut services: BTreeMap<Name, [Option<Arc<Wanted>>; 2]> = BTreeMap::new();
    for side in 0..2 {
        let mut wanted = WantedByService::default();
        let rolled_out = specs.snapshots[side].rolled_out().map(|(owner, _, spec)| (owner, spec));
        wanted.follow(rolled_out, || specs.fleets[side].clone());
        wanted.iter().for_each(|(name, wanted)| services.entry(name.clone()).or_default()[side] = Some(wanted.clone()));
    }
    let (signing_key, mut values) = (SigningKey::generate(), Values::default());
    for (service, wanted) in &services {
        let owner = Owner::Service(service.clone());
        let object = live.objects.get(&owner);
        let is_changed = specs.has_new_fleet || specs.is_edited(&owner);
        let is_read = is_changed || object.is_some_and(|it| setting.input.has_values_for(it.spec()));
        let named = wanted.iter().flatten().flat_map(|it| it.values_keys()).map(|key| &key.object);
        let named = named.filter(|it| is_read && it.kind == Kind::ConfigMap).cloned().collect();
        let reader = Reader {
            setting,
            readable: config_maps::read(setting, named).await?,
            status: object.map(|it| it.status_as()).unwrap_or_default(),
            signing_key: &signing_key,
        };
        let mut resolved =
            [0, 1].map(|side| Some(reader.resolve(service, wanted[side].as_ref()?, side == 1, &mut values)));
        let is_same = !is_changed && resolved[0] == resolved[1];
        let versions = versions(service, wanted, !is_same, &mut values).await;
        for resolved in resolved.iter_mut().flatten() {
            let own = resolved.wanted.look_ups().map(|(it, _)| (it.id(), versions.get(&it).cloned()));
            resolved.versions = own.collect();
        }
        let [old, new] = resolved.map(|it| it.map(Arc::new));
        for (side, resolved) in [(1, if is_same { old.clone() } else { new }), (0, old)] {
            values.resolved[side].extend(resolved.map(|it| (service.clone(), it)));
        }
    }
    Ok(values)
}

/// For one service.
struct Reader<'a> {
    setting: &'a Setting<'a>,
    readable: Readable,
    status: ServiceStatus,
    signing_key: &'a SigningKey,
}

impl Reader<'_> {
    fn resolve(&self, service: &Name, wanted: &Arc<Wanted>, is_after: bool, values: &mut Values) -> Resolved {
        let in_files = |key: &ValuesKey| given(key, self.setting.input, self.signing_key);
        let of_files: BTreeMap<_, _> =
            Resolved::new(wanted, |key| in_files(key).unwrap_or_default()).value_digests().collect();
        let known = |key: &ValuesKey| {
            let id = Digest::of([key.to_string()]);
            let stated = self.status.value_digests.get(&id.to_string()).and_then(|it| it.parse::<Digest>().ok());
            match (in_files(key), self.readable.get(&key.object)) {
                _ if key.object.kind == Kind::Secret => None,
                (Some(answer), _) if is_after => Some(answer),
                (_, Some(live)) => Some(read_values(key, live.as_ref(), self.signing_key)),
                (Some(answer), None) if stated.is_some() && stated.as_ref() == of_files.get(&id) => Some(answer),
                _ if stated == Some(Digest::default()) => Some(ValuesAnswer::absent(Problem::new(
                    Reason::FetchFailed,
                    format!("{} gives no values", key.object),
                ))),
                _ => None,
            }
        };
        let answers: BTreeMap<_, _> = wanted.values_keys().map(|key| (key, known(key))).collect();
        for source in &wanted.entries {
            for (_, key) in source.values_keys().filter(|(_, key)| answers.get(key).is_some_and(Option::is_none)) {
                let is_secret = key.object.kind == Kind::Secret;
                let cause = match is_secret {
                    true => format!("it takes values from {}, and no Secret is read", key.object),
                    false => unreadable(&key.object, in_files(&key).is_some()),
                };
                values.gaps.add(service, &source.entry.name, cause, is_secret && key.is_text);
                values.inexact.insert(service.clone());
            }
        }
        Resolved::new(wanted, |key| {
            answers
                .get(key)
                .cloned()
                .flatten()
                .unwrap_or_else(|| self.stand_in(key, is_after && in_files(key).is_some()))
        })
    }

    fn stand_in(&self, key: &ValuesKey, is_replaced: bool) -> ValuesAnswer {
        let text = format!("StandIn0ForValue{}", Digest::of([key.to_string(), is_replaced.to_string()]));
        let content = if key.is_text { json!(text) } else { json!({ text: true }) };
        ValuesAnswer { entry: Some(key.entry(content.to_string().into(), self.signing_key)), problem: None }
    }
}

/// One result serves before and after, so that a release which the operator has not seen yet is not taken for the effect
/// of a file. Only with `is_needed` is a server asked.
async fn versions(
    service: &Name,
    wanted: &[Option<Arc<Wanted>>; 2],
    is_needed: bool,
    values: &mut Values,
) -> BTreeMap<LookUp, Found> {
    let look_ups: Vec<_> = wanted.iter().flatten().flat_map(|wanted| wanted.look_ups()).collect();
    let mut servers: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (look_up, _) in look_ups.iter().filter(|(_, source)| is_needed && !needs_credential(&source.entry)) {
        servers.entry(look_up.server()).or_default().insert(look_up.clone());
    }
    let mut results = BTreeMap::new();
    for look_ups in servers.into_values() {
        results.extend(look_up_all(look_ups, Ok(SourceCredentials::default())).await);
    }
    let mut versions = BTreeMap::new();
    for (look_up, source) in look_ups {
        let found = match results.get(&look_up) {
            Some(Ok(found)) => found.clone(),
            failed => {
                if let Some(Err(error)) = failed {
                    values.gaps.add(service, &source.entry.name, &error.problem.message, false);
                    let is_live = wanted[0].iter().flat_map(|it| it.look_ups()).any(|(it, _)| it == look_up);
                    let text =
                        format!("{}: spec.sources[{}]: {}", Owner::Service(service.clone()), source.at, error.problem);
                    values.errors.extend((error.is_absent && !is_live).then_some(text));
                }
                values.inexact.insert(service.clone());
                match &look_up {
                    LookUp::Ref { name, .. } => Found::Branch { name: name.clone(), commit: look_up.id().to_string() },
                    LookUp::Range { chart, .. } => {
                        Found::Chart { name: chart.clone(), version: format!("0.0.0-x{}", look_up.id()) }
                    }
                }
            }
        };
        versions.insert(look_up, found);
    }
    versions
}
