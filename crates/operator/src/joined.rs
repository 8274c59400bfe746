//! Keeps each Platform's notes of the clusters that have joined it up to date. `inputs/joined.rs` says what they are for.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use chandler_api::Name;
use chandler_client::{
    params, request,
    watch::{Event, Watch},
};
use chandler_core::{
    inputs::{OwnKind, joined},
    json::ObjectExt,
    object::{Cause, Failure},
};
use kube::api::Patch;
use serde_json::Value;

use crate::{process::when, provisioner::Shared};

const RETRY: Duration = Duration::from_secs(2);

/// Never returns. It has a watch of its own, since the cache keeps no field managers.
pub async fn run(shared: Arc<Shared>) {
    let (kind, served) = OwnKind::Platforms.served();
    let selector = shared.settings.options.platform_selector.as_deref().unwrap_or_default();
    let mut watch = Watch::on_provisioner(&shared.provisioner, served.objects(&kind, ""), false).labels(selector);
    let mut due: BTreeMap<Name, Value> = BTreeMap::new();
    loop {
        tokio::select! {
            event = watch.next() => if let Event::InitApply(platform) | Event::Apply(platform) = event {
                due.extend(joined::correction(&platform).map(|patch| (platform.name().into(), patch)));
            },
            () = when((!due.is_empty()).then(|| tokio::time::sleep(RETRY))) => {}
        }
        for (name, patch) in std::mem::take(&mut due) {
            let write = served.objects(&kind, "").patch(&name, &params::patch(), &Patch::Merge(&patch));
            match request::fetch(&shared.provisioner.client, write).await {
                // The watch brings the newer version.
                Ok(_) | Err(Failure { cause: Cause::Conflict | Cause::NotFound, .. }) => {}
                Err(failure) => {
                    tracing::warn!(platform = %name, error = %failure, "cannot note which clusters have joined; retrying");
                    due.insert(name, patch);
                }
            }
        }
    }
}
