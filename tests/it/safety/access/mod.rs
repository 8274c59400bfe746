//! A member gets only what was meant for it, and loses it when that ends.

mod containment;
mod defaults;
mod placement;
mod promptness;
mod revocation;

use serde_json::{Value, json};
use testbed::{Cluster, Fleet, eventually};

use crate::{secrets::support::*, support::*};

fn namespace(name: &str, spec: Value) -> Value {
    object("ManagedNamespace", name, spec)
}

/// Waits until the cluster's store can read these of the `secrets` of a namespace, and no other.
async fn reads_only(cluster: &Cluster, namespace: &str, secrets: &[&str], readable: &[&str]) {
    eventually(&format!("{} reads only {readable:?} of {namespace}", cluster.name), async || {
        let client = cluster.store_client(namespace, "default").await.ok();
        let mut read = Vec::new();
        for secret in secrets {
            if let Some(client) = &client
                && matches!(read_status(client, namespace, secret).await, 200 | 404)
            {
                read.push(*secret);
            }
        }
        anyhow::ensure!(read == readable, "it reads {read:?}");
        Ok(())
    })
    .await;
}

/// Waits until a problem of this reason is listed, and returns its entry as text.
async fn problem(fleet: &Fleet, kind: &str, name: &str, reason: &str) -> String {
    eventually(&format!("{kind}/{name} lists {reason}"), async || {
        let status = fleet.provisioner.try_get(kind, "", name).await?["status"].take();
        let found = status["problems"].as_array().into_iter().flatten().find(|it| it["reason"] == reason);
        found.map(Value::to_string).ok_or_else(|| anyhow::anyhow!("{status}"))
    })
    .await
}
