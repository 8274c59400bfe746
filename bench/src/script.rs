//! The script that teams run today to renew tokens.

use std::time::Instant;

use anyhow::{Result, ensure};
use testbed::{Fleet, tools::Tool};

use crate::{
    kind::Kind,
    machine,
    options::Options,
    rig::{Rig, TOKEN_SECRET, account},
    verify,
    watch::Watch,
};

const SCRIPT: &str = r#"
set -eu
kubectl=$1 workload=$2 account=$3 secret=$4
shift 4
for namespace; do
  token=$("$kubectl" create token "$account" --namespace "$namespace" --duration 12h)
  "$kubectl" create secret generic "$secret" --namespace "$namespace" --from-literal "token=$token" \
    --dry-run=client --output yaml
  echo ---
done > "$HOME/secrets.yaml"
"$kubectl" --kubeconfig "$workload" apply --server-side --force-conflicts --filename "$HOME/secrets.yaml"
"#;

/// The seconds that it takes for the tokens of one cluster.
pub async fn renew_one_cluster(fleet: &Fleet, rig: &Rig, options: &Options) -> Result<f64> {
    let member = &rig.members[0];
    let paths = [Tool::Kubectl.path().await, fleet.cluster(member.name()).kubeconfig_path()];
    let ([kubectl, workload], account) = (paths.map(|path| path.display().to_string()), account(member.name()));
    let mut args = vec!["-c", SCRIPT, "renew", &kubectl, &workload, &account, TOKEN_SECRET];
    args.extend(rig.namespaces.iter().map(String::as_str));

    let mut watch = Watch::open([(member, Kind::SECRET)]).await?;
    machine::settle(options.settle).await?;
    let started = Instant::now();
    let output = tokio::time::timeout(options.limit(), fleet.provisioner.run("sh", &args)).await?;
    ensure!(output.status.success(), "the script failed: {}", output.stderr);
    let done = watch.until(rig.namespaces.len(), options.limit(), |_, _| true).await?;
    verify::reader(rig, member, &rig.namespaces[0]).await?;
    Ok((done - started).as_secs_f64())
}
