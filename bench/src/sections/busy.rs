//! Revocations while the operator and the API servers are busy with something else.

use anyhow::Result;
use futures::future::try_join_all;
use serde_json::json;

use super::{
    Run,
    latency::{REVOCATION, revocations},
    rollouts::canaries,
};
use crate::{
    kind::Kind,
    rig::{PLATFORM, Rig, names, reset},
    watch::{Watch, is_ready},
};

pub async fn run(Run { fleet, options, report }: Run<'_>) -> Result<()> {
    let rig = &Rig::real(fleet, options.clusters, options.namespaces);
    let (provisioner, clusters) = (&rig.provisioner, rig.members.len());
    reset(fleet).await?;
    let _operator = rig.cold_start(fleet, options).await?;
    let stages = json!([canaries(rig, 1).await?, { "name": "prod", "maxConcurrent": 3 }]);

    let new = names("new", options.namespaces);
    let supply = async {
        let mut watch = Watch::open([(provisioner, Kind::MANAGED)]).await?;
        try_join_all(new.iter().map(|name| rig.declare_namespace(name))).await?;
        let is_done = |_, it: &serde_json::Value| {
            new.iter().any(|name| it["metadata"]["name"] == *name) && is_ready(it, clusters)
        };
        watch.until(new.len(), options.limit(), is_done).await.map(drop)
    };
    let during_supply = revocations(rig, options, supply).await?;

    let rollout = async {
        let mut watch = Watch::open([(provisioner, Kind::SERVICE)]).await?;
        let config_map =
            |name: &String| Kind::CONFIG_MAP.object(name, json!({ "metadata": { "namespace": "default" } }));
        let resources: Vec<_> =
            names("part", 4 * options.namespaces).iter().map(|it| json!({ "manifest": config_map(it) })).collect();
        let spec =
            json!({ "platform": PLATFORM, "enabled": true, "rollout": { "stages": stages }, "resources": resources });
        Kind::SERVICE.apply(provisioner, "", "large", json!({ "spec": spec })).await?;
        watch.until(1, options.limit(), |_, it| is_ready(it, clusters)).await.map(drop)
    };
    let during_rollout = revocations(rig, options, rollout).await?;

    during_supply.report(report, "Revocation during a cold supply", 2.0 * REVOCATION);
    during_rollout.report(report, "Revocation during a rollout", 2.0 * REVOCATION);
    Ok(())
}
