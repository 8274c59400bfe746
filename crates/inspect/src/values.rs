//! The commands' own way to what `valuesFrom` names: the files first, and then the provisioner or the facts.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::anyhow;
use chandler_api::{Reason, Side};
use chandler_core::{
    json::{ObjectExt, items},
    object::{Digest, Failure, Key, Kind, Owner, Problem, SigningKey, explain},
    plan::{Resolved, ResolvedByService, Revision, Spec, ValuesAnswer, ValuesKey, WantedByService, encode_string_data},
};
use chandler_fetch::{ClusterArtifactStore, read_values};
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use crate::{
    live::{AT_ONCE, OwnObjects, ProvisionerClient, requests},
    offline::{ConfigMaps, Document, Input, Model},
};

/// Takes the place of one value of a Secret that no file has. No object that is made from it is ever written.
const STAND_IN: &str = "StandIn0ForAValue0FromASecret000";

/// The ConfigMaps that are read are added to `config_maps`.
pub async fn resolve_live(
    wanted: &WantedByService,
    input: &Input,
    provisioner: &ProvisionerClient,
    config_maps: &mut ConfigMaps,
) -> anyhow::Result<ResolvedByService> {
    let names: BTreeSet<_> = wanted.iter().flat_map(|(_, it)| it.values_keys()).map(|key| key.object.clone()).collect();
    let has_secrets = names.iter().any(|name| name.kind == Kind::Secret);
    let signing_key = if has_secrets { provisioner.signing_key().await? } else { SigningKey::generate() };
    let reads = stream::iter(names.into_iter().filter(|name| input.values_object(name).is_none()));
    let reads = reads.map(async |name| {
        let found = requests::get(&provisioner.client, &name).await;
        (name, found)
    });
    let live: BTreeMap<Key, Result<Option<Value>, Failure>> = reads.buffer_unordered(AT_ONCE).collect().await;
    for (name, found) in live.iter().filter(|(name, _)| name.kind == Kind::ConfigMap) {
        let data = found.iter().flatten().filter_map(|object| object.data().as_object().cloned());
        config_maps.extend(data.map(|data| (format!("{}/{}", name.namespace, name.name), data)));
    }
    Ok(resolve(wanted, |key| match live.get(&key.object) {
        Some(Ok(object)) => read_values(key, object.as_ref(), &signing_key),
        Some(Err(failure)) => {
            let plural = if key.object.kind == Kind::Secret { "secrets" } else { "configmaps" };
            let problem = explain(&key.object.to_string(), Side::Provisioner, ("", plural), failure);
            ValuesAnswer { entry: None, problem: Some(problem.with_reason(Reason::FetchFailed)) }
        }
        None => given(key, input, &signing_key).unwrap_or_default(),
    }))
}

/// Whether the model or the values of a service have changed since this revision was made of its spec.
pub async fn is_outdated(
    provisioner: &ProvisionerClient,
    (owner, spec): (&Owner, &Arc<Spec>),
    id: Digest,
) -> anyhow::Result<bool> {
    let Spec::Service(service) = &**spec else { return Ok(false) };
    let (client, operator_namespace) = (provisioner.client.clone(), provisioner.operator_namespace.clone());
    let store = ClusterArtifactStore { client, operator_namespace, owner: owner.clone(), uid: None };
    let stored = store.revision(id).await.map_err(|problem| anyhow!(problem.message))?;
    let then = stored.resolved().cloned().unwrap_or_default();
    let fleet =
        provisioner.fleet(&OwnObjects::read(provisioner).await?, &service.platform, &mut Model::default()).await?;
    if Revision::of(spec, fleet.model.as_deref().ok(), Some(&then)).is_some_and(|now| now.id != id) {
        return Ok(true);
    }
    let mut wanted = WantedByService::default();
    wanted.follow([(owner.clone(), spec)].into_iter(), || fleet);
    let now = resolve_live(&wanted, &Input::default(), provisioner, &mut ConfigMaps::new()).await?;
    let then: BTreeMap<_, _> = then.value_digests().collect();
    let mut now = now.values().flat_map(|resolved| resolved.value_digests());
    Ok(now.any(|(key, content)| then.get(&key).is_some_and(|before| *before != content)))
}

/// `facts` are the ConfigMaps that a running fleet has given.
pub fn resolve_offline(wanted: &WantedByService, input: &Input, facts: &ConfigMaps) -> ResolvedByService {
    let signing_key = &SigningKey::generate();
    resolve(wanted, |key| {
        let Key { kind, namespace, name } = &key.object;
        let known = facts.get(&format!("{namespace}/{name}")).filter(|_| *kind == Kind::ConfigMap);
        let known = || Some(read_values(key, Some(&json!({ "data": known? })), signing_key));
        given(key, input, signing_key).or_else(known).unwrap_or_else(|| {
            if *kind == Kind::Secret && key.is_text {
                let entry = key.entry(json!(STAND_IN).to_string().into(), signing_key);
                return ValuesAnswer { entry: Some(entry), problem: None };
            }
            let message = format!("no file has {}, so the chart is not rendered: add it with -f", key.object);
            ValuesAnswer::absent(Problem::new(Reason::SourceMissing, message))
        })
    })
}

fn resolve(wanted: &WantedByService, answer: impl Fn(&ValuesKey) -> ValuesAnswer) -> ResolvedByService {
    wanted.iter().map(|(service, wanted)| (service.clone(), Resolved::new(wanted, &answer).into())).collect()
}

/// From the object among the files, if there is one.
pub(crate) fn given(key: &ValuesKey, input: &Input, signing_key: &SigningKey) -> Option<ValuesAnswer> {
    let mut object = input.values_object(&key.object)?.as_object()?.clone();
    if key.object.kind == Kind::Secret
        && let Err((path, cause)) = encode_string_data(&mut object)
    {
        return Some(ValuesAnswer::refused(Problem::new(
            Reason::InvalidContent,
            format!("{}: {path} {cause}", key.object),
        )));
    }
    Some(read_values(key, Some(&object.into()), signing_key))
}

impl Input {
    /// The last that the files have. One without a namespace may be applied to any, and one that SOPS has encrypted does
    /// not say what it holds.
    fn values_object(&self, key: &Key) -> Option<&Value> {
        let is_it = |it: &&Value| {
            (it.api_version(), it.kind(), it.name()) == ("v1", key.kind.name(), key.name.as_str())
                && it["sops"].is_null()
        };
        let in_namespace = |namespace: &str| {
            self.others.iter().map(|document| &document.value).filter(is_it).rfind(|it| it.namespace() == namespace)
        };
        in_namespace(&key.namespace).or_else(|| in_namespace(""))
    }

    /// What a plan of the live specs may take from the files: the Secrets with which sources are fetched.
    pub(crate) fn only_credentials(&self, operator_namespace: &str) -> Self {
        let is_own = |it: &&Document| it.kind() == "Secret" && ["", operator_namespace].contains(&it.value.namespace());
        Self { others: self.others.iter().filter(is_own).cloned().collect(), ..Self::default() }
    }

    /// Whether a service with this spec may read one of the files' ConfigMaps or Secrets.
    pub(crate) fn has_values_for(&self, spec: &Value) -> bool {
        let references = items(&spec["sources"]).flat_map(|it| items(&it["helm"]["valuesFrom"]));
        references.flat_map(|it| [("ConfigMap", &it["configMapRef"]), ("Secret", &it["secretRef"])]).any(
            |(kind, selector)| {
                let Some(name) = selector["name"].as_str() else { return false };
                let is_named =
                    |given: &str| name.split_once("${{").map_or(name == given, |(start, _)| given.starts_with(start));
                self.others.iter().any(|it| it.kind() == kind && is_named(it.value.name()))
            },
        )
    }
}
