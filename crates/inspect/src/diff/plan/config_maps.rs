//! The ConfigMaps that specs name, as far as the user may read them, and the model that comes of them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{Name, PlatformSpec, PlatformStatus, Reason};
use chandler_core::{
    json::ObjectExt,
    ledger::model_digest,
    object::{Key, Kind, Problem},
};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::Setting;
use crate::{
    live::{AT_ONCE, OwnObjects, is_forbidden},
    offline::{ConfigMaps, Model},
};

/// Those that may be read, each if it exists.
pub type Readable = BTreeMap<Key, Option<Value>>;

pub async fn read(setting: &Setting<'_>, keys: BTreeSet<Key>) -> anyhow::Result<Readable> {
    let reads = stream::iter(keys).map(async |key| match setting.provisioner.get(&key).await {
        Err(error) if is_forbidden(&error) => Ok(None),
        found => found.map(|found| Some((key, found))),
    });
    let all: Vec<_> = reads.buffer_unordered(AT_ONCE).try_collect().await?;
    Ok(all.into_iter().flatten().collect())
}

/// Why a ConfigMap is not known. With `is_given`, the files have it, and what it is now is lacking.
pub fn unreadable(key: &Key, is_given: bool) -> String {
    match is_given {
        true => format!("the files change {key}, and this user may not read what it holds now: let the user get it"),
        false => format!("this user may not read {key}: add it with -f, or let the user get it"),
    }
}

/// The model before and after.
pub struct Models {
    pub models: [Result<Arc<Value>, Problem>; 2],
    /// Those of their errors that come only of a ConfigMap that cannot be read.
    pub unknown: Vec<Problem>,
    /// They differ in a way that their errors hide.
    pub may_differ: bool,
}

impl Models {
    pub async fn read(setting: &Setting<'_>, name: &Name, own: [&OwnObjects; 2]) -> anyhow::Result<Self> {
        let operator_namespace = &setting.provisioner.operator_namespace;
        let specs = own.map(|own| own.spec(name).ok());
        let keys_of = |spec: &PlatformSpec| -> BTreeMap<String, Key> {
            let key = |reference: String| {
                let (namespace, name) = reference.split_once('/').unwrap_or_default();
                let key = Key::new(Kind::ConfigMap, &namespace.into(), name);
                (reference, key)
            };
            Model::references(spec, operator_namespace).into_iter().map(key).collect()
        };
        let readable = read(setting, specs.iter().flatten().flat_map(|it| keys_of(it).into_values()).collect()).await?;
        let given = setting.input.config_maps(operator_namespace);
        let stated = own[0].platform(name).status_as::<PlatformStatus>().model_digest;
        let (mut unknown, mut has_given) = (Vec::new(), false);
        let mut model = |spec: Option<&PlatformSpec>, is_after: bool| {
            let Some(spec) = spec else { return Ok(Arc::default()) };
            let (mut config_maps, mut lacking, mut assumed) = (ConfigMaps::new(), None, None);
            for (reference, key) in keys_of(spec) {
                let in_files = given.get(&reference).cloned();
                has_given |= in_files.is_some();
                let data = match readable.get(&key) {
                    _ if is_after && in_files.is_some() => in_files,
                    Some(live) => live.as_ref().map(|it| it.data().as_object().cloned().unwrap_or_default()),
                    None => {
                        *(if in_files.is_some() { &mut assumed } else { &mut lacking }) = Some(key);
                        in_files
                    }
                };
                config_maps.extend(data.map(|data| (reference, data)));
            }
            let merged = Model { config_maps, ..Model::default() }.merge(spec, operator_namespace);
            // The operator's digest shows whether the files have what is live.
            let is_live = || merged.as_deref().is_ok_and(|it| Some(model_digest(it).to_string()) == stated);
            let cause = lacking.map(|key| unreadable(&key, false));
            let cause = cause.or(assumed.filter(|_| !is_live()).map(|key| unreadable(&key, true)));
            let Some(cause) = cause else { return merged };
            let problem = Problem::new(Reason::InvalidModel, format!("it reads the model, and {cause}"));
            unknown.push(problem.clone());
            Err(problem)
        };
        let models = [model(specs[0].as_deref(), false), model(specs[1].as_deref(), true)];
        let [old, new] = specs.each_ref().map(|spec| spec.as_ref().map(|it| (&it.model, &it.model_from)));
        Ok(Self { may_differ: !unknown.is_empty() && (has_given || old != new), models, unknown })
    }
}
