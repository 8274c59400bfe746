//! Puts the ManagedNamespaces that the requests among the files would get in place of the live ones.

use std::collections::BTreeSet;

use anyhow::{Context, bail};
use chandler_api::Name;
use chandler_core::{
    inputs::{NamespaceFacts, Namespaces, Tenant},
    json::ObjectExt,
    object::{Kind, Owner},
};
use serde_json::json;

use crate::{
    live::{OwnObjects, ProvisionerClient, requests},
    offline::{Input, Model, accept},
};

/// Fails if one would be refused. Returns the Platforms that they concern.
pub async fn overlay(
    provisioner: &ProvisionerClient,
    own: &mut OwnObjects,
    input: &Input,
) -> anyhow::Result<BTreeSet<Name>> {
    if input.requests.is_empty() {
        return Ok(BTreeSet::new());
    }
    let listed = requests::all(&provisioner.client, &Kind::Namespace, "").await;
    let listed = listed.context("cannot list the provisioner's Namespaces")?;
    let namespaces: Namespaces = listed.iter().map(|it| (it.name().into(), NamespaceFacts::read(it))).collect();
    let (mut resources, mut platforms) = (own.resources(), BTreeSet::new());
    for entry in input.requests.values() {
        let request = entry.request();
        let Some(platform) = Tenant::new(&request.namespace, &resources, &namespaces).platform(&request).cloned()
        else {
            let unknown = "there is no such NamespaceClass: correct it, or add the class with -f";
            let cause = request.spec().map_or_else(|it| it.message, |_| format!("spec.class: {unknown}"));
            bail!("NamespaceRequest/{}/{}: {cause}", request.namespace, request.name);
        };
        platforms.insert(platform);
    }
    for name in &platforms {
        let mut model = Model { config_maps: input.config_maps(&provisioner.operator_namespace), ..Model::default() };
        let fleet = provisioner.fleet(own, name, &mut model).await?;
        let verdicts = input.grant(&fleet, &mut resources, Some(&namespaces));
        accept(&verdicts.refused)?;
        for (name, spec) in verdicts.granted {
            let object = own.objects.entry(Owner::Namespace(name.clone()));
            *object.or_insert_with(|| json!({ "metadata": { "name": name } })).spec_mut() = json!(spec);
        }
    }
    Ok(platforms)
}
