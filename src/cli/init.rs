//! `chandler init`

use std::{collections::BTreeMap, io::Write, path::PathBuf, time::Duration};

use anyhow::{Context, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{Name, PROVISIONER};
use chandler_core::json::ObjectExt;
use chandler_inspect::{pem::ca_bundle, text::note};
use serde_json::json;

use super::{
    args::{OperatorNamespace, label},
    member::{joined_secret_name, joined_secrets},
    output::print,
    target::{KubeArgs, block_on},
};

/// The provisioner need not exist yet.
const PATIENCE: Duration = Duration::from_secs(3);

/// Write a starter Platform, namespace and class, with the current context as the provisioner
#[derive(clap::Args)]
#[command(after_help = "Examples:
  chandler init acme > platform.yaml
  chandler init acme --cluster core1,edge1 --out platform.yaml")]
pub struct Args {
    /// The Platform's name [default: made from the context's]
    #[arg(value_parser = label)]
    name: Option<Name>,

    /// Workload clusters to list, each with the Secret that `join` has made for it, or else <name>-kubeconfig
    #[arg(long, value_name = "NAME", value_parser = label, value_delimiter = ',')]
    cluster: Vec<Name>,

    /// Write this file, which must not exist, instead of standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    #[command(flatten)]
    kube: KubeArgs,

    #[command(flatten)]
    installation: OperatorNamespace,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    ensure!(
        args.cluster.iter().all(|name| name != PROVISIONER),
        "--cluster: {PROVISIONER} is reserved: choose another"
    );
    let file = args.kube.file()?;
    let context = file.current_context.clone().unwrap_or_default();
    let cluster = file.contexts.iter().find(|it| it.name == context).and_then(|it| it.context.as_ref());
    let cluster = cluster.and_then(|it| file.clusters.iter().find(|named| named.name == it.cluster)?.cluster.as_ref());
    let cluster =
        cluster.with_context(|| format!("the context {context:?} has no cluster: choose another with --context"))?;
    let server = cluster.server.as_deref().and_then(|server| server.parse::<http::Uri>().ok()).unwrap_or_default();
    let (Some("https"), Some(authority)) = (server.scheme_str(), server.authority()) else {
        bail!("the server of the context {context:?} is not an https:// URL: choose another with --context");
    };
    let address = authority.as_str().rsplit('@').next().unwrap_or_default();
    let url = format!("https://{address}{}", server.path().trim_end_matches('/'));
    let pem = match (&cluster.certificate_authority_data, &cluster.certificate_authority) {
        (Some(data), _) => BASE64_STANDARD.decode(data.split_whitespace().collect::<String>()).unwrap_or_default(),
        (None, Some(path)) => std::fs::read(path).with_context(|| format!("cannot read the context's CA {path}"))?,
        (None, None) => Vec::new(),
    };
    let name = args.name.clone().unwrap_or_else(|| name_from(&context));
    let text = starter(&name, &url, ca_bundle(&pem).as_deref(), &secret_names(args, &name));
    match &args.out {
        Some(path) => std::fs::File::create_new(path)
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .with_context(|| format!("cannot create {}; choose another --out", path.display()))?,
        None => drop(print(&text)?),
    }
    if matches!(authority.host(), "localhost" | "127.0.0.1" | "[::1]" | "0.0.0.0") {
        note(format!("warning: other machines cannot reach {url}: correct spec.provisioner.url"));
    }
    note("next: review it, then run `chandler bootstrap -f` on it");
    Ok(())
}

/// By cluster.
fn secret_names(args: &Args, platform: &str) -> BTreeMap<Name, Name> {
    let list =
        async { anyhow::Ok(joined_secrets(&args.kube.client().await?, &args.installation.operator_namespace).await?) };
    let stored = match args.cluster.is_empty() {
        true => Vec::new(),
        false => block_on(async { tokio::time::timeout(PATIENCE, list).await? }).unwrap_or_default(),
    };
    let secret = |cluster: &Name| {
        let joined =
            Some(joined_secret_name(platform, cluster)).filter(|name| stored.iter().any(|it| it.name() == name));
        (cluster.clone(), joined.unwrap_or_else(|| format!("{cluster}-kubeconfig").into()))
    };
    args.cluster.iter().map(secret).collect()
}

/// Clouds put an account and a region before the cluster's name, and kubeadm puts a user.
fn name_from(context: &str) -> Name {
    let last = context.rsplit(['/', '@', ':']).next().unwrap_or_default();
    let name: String = last.chars().take(63).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    label(name.trim_matches('-')).unwrap_or("platform".into())
}

fn starter(name: &str, url: &str, ca: Option<&str>, secrets: &BTreeMap<Name, Name>) -> String {
    let entry =
        |name: &str, secret: &str| format!("    - name: \"{name}\"\n      kubeconfigSecretRef: {{name: {secret}}}\n");
    let entries: String = match secrets.is_empty() {
        true => entry("core1", "core1-kubeconfig").lines().map(|line| format!("  # {}\n", &line[4..])).collect(),
        false => secrets.iter().map(|(name, secret)| entry(name, secret)).collect(),
    };
    let clusters = format!("{}clusters:\n{entries}", if secrets.is_empty() { "# " } else { "" });
    let (url, ca) = (json!(url), ca.map(|ca| format!("    caBundle: {ca}\n")).unwrap_or_default());
    let class = include_str!("starter-class.yaml").replace("platform: acme", &format!("platform: \"{name}\""));
    format!(
        "apiVersion: chandler.dev/v1alpha1
kind: Platform
metadata:
  name: \"{name}\"
spec:
  provisioner:
    # This cluster's API, as the workload clusters reach it.
    url: {url}
{ca}  # Each kubeconfig is a Secret in the operator's namespace, which `chandler join` can make.
  {clusters}---
# With no placement, a namespace goes to every cluster, with a SecretStore that reads it on the provisioner.
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata:
  name: example
spec:
  platform: \"{name}\"
  # A quota, limits, a default-deny policy and a binding, from the class below:
  # classes: [team]
  # Secrets to copy from the provisioner:
  # secrets:
  #   - name: database
---
{class}"
    )
}
