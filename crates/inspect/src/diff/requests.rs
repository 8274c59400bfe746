//! Puts the ManagedNamespaces that the requests among the files would get in place of the live ones, and withdraws those
//! of the teams that a class or a Namespace among the files would shut out.

use std::collections::BTreeSet;

use anyhow::{Context, bail};
use chandler_api::Name;
use chandler_core::{
    inputs::{NamespaceFacts, Namespaces, OwnKind, Resources, Tenant},
    json::ObjectExt,
    object::{Kind, Owner},
    plan::{Fleet, Requested},
};
use serde_json::{Value, json};

use super::applied;
use crate::{
    live::{OwnObjects, ProvisionerClient, requests},
    offline::{Document, Input, Model, accept},
};

/// Fails if one would be refused. Returns the Platforms that they concern.
pub async fn overlay(
    provisioner: &ProvisionerClient,
    own: &mut OwnObjects,
    live: &OwnObjects,
    input: &Input,
) -> anyhow::Result<BTreeSet<Name>> {
    if !are_concerned(live, input) {
        return Ok(BTreeSet::new());
    }
    let listed = requests::all(&provisioner.client, &Kind::Namespace, "").await;
    let listed = listed.context("cannot list the provisioner's Namespaces")?;
    let teams = Teams::new(&listed, input);
    let (withdrawing, answering) = (withdraw(own, live, &teams), platforms(own, input, &teams.after)?);
    for name in &answering {
        let mut model = Model { config_maps: input.config_maps(&provisioner.operator_namespace), ..Model::default() };
        let fleet = provisioner.fleet(own, name, &mut model).await?;
        grant(own, input, &teams.after, &fleet)?;
    }
    Ok(&withdrawing | &answering)
}

/// The provisioner's namespaces, with the labels that they have and with those that the files give them.
pub struct Teams {
    pub before: Namespaces,
    pub after: Namespaces,
}

impl Teams {
    pub fn new(listed: &[Value], input: &Input) -> Self {
        let before: Namespaces = listed.iter().map(|it| (it.name().into(), NamespaceFacts::read(it))).collect();
        let mut after = before.clone();
        for Document { value: written, .. } in input.namespace_documents() {
            let mut object = listed.iter().find(|it| it.name() == written.name()).unwrap_or(written).clone();
            object["metadata"]["labels"] = json!(applied::labels(&object, written));
            written.annotations().for_each(|(key, value)| object.set_annotation(key, value));
            after.insert(written.name().into(), NamespaceFacts::read(&object));
        }
        Self { before, after }
    }
}

/// Whether the files may change what becomes of a request.
pub fn are_concerned(live: &OwnObjects, input: &Input) -> bool {
    let has_offers = live.objects.values().any(|it| it.spec().get("requests").is_some());
    let has_class = input.objects.keys().any(|owner| matches!(owner, Owner::Class(_)));
    !input.requests.is_empty() || (has_offers && (has_class || input.namespace_documents().next().is_some()))
}

/// Takes the namespaces that only the files take from their teams off their clusters, as the operator would. Returns their
/// Platforms.
pub fn withdraw(own: &mut OwnObjects, live: &OwnObjects, teams: &Teams) -> BTreeSet<Name> {
    let (before, after, placement) = (live.resources(), own.resources(), json!(Requested::withdrawn()));
    let mut platforms = BTreeSet::new();
    for (owner, object) in &mut own.objects {
        let id = (OwnKind::of(owner), owner.name().clone());
        let is_lost = |all: &Resources, namespaces: &Namespaces| {
            all.get(&id).is_some_and(|it| Tenant::must_lose(it, all, namespaces))
        };
        if let Value::Object(spec) = object.spec_mut()
            && is_lost(&after, &teams.after)
            && !is_lost(&before, &teams.before)
        {
            spec.remove("clusterNames");
            spec.insert("clusterSelector".to_owned(), placement["clusterSelector"].clone());
            platforms.extend(after.get(&id).map(|it| it.platform.clone()));
        }
    }
    platforms
}

/// Those that have to answer the requests among the files.
pub fn platforms(own: &OwnObjects, input: &Input, namespaces: &Namespaces) -> anyhow::Result<BTreeSet<Name>> {
    let (resources, mut platforms) = (own.resources(), BTreeSet::new());
    for entry in input.requests.values() {
        let request = entry.request();
        let Some(platform) = Tenant::new(&request.namespace, &resources, namespaces).platform(&request).cloned() else {
            let unknown = "there is no such NamespaceClass: correct it, or add the class with -f";
            let cause = request.spec().map_or_else(|it| it.message, |_| format!("spec.class: {unknown}"));
            bail!("NamespaceRequest/{}/{}: {cause}", request.namespace, request.name);
        };
        platforms.insert(platform);
    }
    Ok(platforms)
}

/// For those that are this fleet's to answer. Fails if one would be refused.
pub fn grant(own: &mut OwnObjects, input: &Input, namespaces: &Namespaces, fleet: &Fleet) -> anyhow::Result<()> {
    let verdicts = input.grant(fleet, &mut own.resources(), Some(namespaces));
    accept(&verdicts.refused)?;
    for (name, spec) in verdicts.granted {
        let object = own.objects.entry(Owner::Namespace(name.clone()));
        *object.or_insert_with(|| json!({ "metadata": { "name": name } })).spec_mut() = json!(spec);
    }
    Ok(())
}
