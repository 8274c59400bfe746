//! Exports what `render` cannot know by itself.

use std::collections::BTreeMap;

use chandler_api::Name;
use chandler_client::discover;
use chandler_core::{
    object::{Failure, Kind, SigningKey},
    secrets::SourceState,
};
use futures::{StreamExt, TryStreamExt, stream};
use kube::Client;

use crate::{
    live::{AT_ONCE, OwnObjects, ProvisionerClient, Survey},
    offline::{ClusterFacts, Facts, PlatformFacts},
    text::note,
};

pub async fn gather(provisioner: &ProvisionerClient, own: &OwnObjects, names: &[Name]) -> anyhow::Result<Facts> {
    let mut facts = Facts { ca_bundle: provisioner.own_ca().await?, ..Facts::default() };
    for name in names {
        let survey = Survey::take(provisioner, own, name, &[], BTreeMap::new()).await?;
        let capabilities = survey.capabilities().await?;
        let clusters = stream::iter(survey.plan.fleet().members.values()).map(async |member| {
            let name = &member.name;
            let beta_groups = match survey.members.get(name) {
                Some(Ok(reached)) => {
                    beta_groups(&reached.client).await.map_err(|failure| anyhow::anyhow!("{name}: {failure}"))?
                }
                Some(Err(problem)) => {
                    note(format!(
                        "warning: {name} is taken to serve the v1 APIs, since it cannot be asked: {}",
                        problem.message
                    ));
                    Vec::new()
                }
                None => Vec::new(),
            };
            let (index, endpoint, is_provisioner) = (member.index, member.endpoint.clone(), member.is_provisioner());
            let discovered = survey.ledger.discovered.get(name).cloned();
            let capabilities = capabilities.get(name).map(|it| (**it).clone());
            anyhow::Ok((
                name.clone(),
                ClusterFacts { index, endpoint, is_provisioner, beta_groups, discovered, capabilities },
            ))
        });
        let clusters = clusters.buffered(AT_ONCE).try_collect().await?;
        let holders = survey
            .ledger
            .singles
            .iter()
            .filter_map(|(service, assignment)| Some((service.clone(), assignment.holder.clone()?)));
        facts.platforms.insert(name.clone(), PlatformFacts { clusters, holders: holders.collect() });
        let sources = provisioner.sources(survey.plan.sources().into_keys(), &SigningKey::generate()).await?;
        for (key, state) in &sources.secrets {
            if let SourceState::Found(source) = &**state {
                facts.secret_types.insert(format!("{}/{}", key.namespace, key.name), source.copy_type().into());
            }
        }
        facts.config_maps.extend(survey.config_maps);
    }
    Ok(facts)
}

async fn beta_groups(client: &Client) -> Result<Vec<String>, Failure> {
    let mut groups = Vec::new();
    let gateway = |group| Kind::new(group, "Gateway");
    for kind in [Kind::SecretStore, gateway("networking.istio.io"), gateway("gateway.networking.k8s.io")] {
        if discover(client, &kind).await?.is_some_and(|served| !served.versions.iter().any(|it| it == "v1")) {
            groups.push(kind.group().to_owned());
        }
    }
    Ok(groups)
}
