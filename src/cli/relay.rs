//! `chandler relay`

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, anyhow, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::keys;
use chandler_client::{
    connection,
    credential::{mint_member_token, mint_recovery_token},
    kubeconfig::ca_bundle,
    tunnel::{self, Enrolment, RELAY, RelaySettings, new_credential},
};
use chandler_core::{
    json::{Meta, ObjectExt},
    object::{annotation, secret_data},
    plan::SystemNamespace,
};
use chandler_inspect::live;
use secrecy::ExposeSecret;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::{
    member::{
        self,
        relay::{CA, CREDENTIAL, PROXY, TICKET, URL, secret_path, ticket_id},
    },
    serving::Logging,
    target::KubeArgs,
};

/// The operator replaces the first token with one of the chosen life.
const FIRST_TOKEN: Duration = Duration::from_secs(3600);

/// Dial out from a member to the operator, and pass bytes to the member's API server
#[derive(clap::Args)]
#[command(after_help = "`chandler join --tunnel` installs this as a Pod.\n\nExample:\n  \
                        chandler relay --config /etc/chandler-relay --upstream 127.0.0.1:6443")]
pub struct Args {
    /// A folder with a file for each key of the Secret chandler-system/chandler-relay
    #[arg(long, value_name = "DIR")]
    config: PathBuf,

    /// The API server [default: that of the Pod's cluster]
    #[arg(long, value_name = "HOST:PORT", value_parser = upstream, conflicts_with = "enrol")]
    upstream: Option<String>,

    /// Redeem the folder's ticket, write the relay's credential to that Secret, and exit
    #[arg(long)]
    enrol: bool,

    #[command(flatten)]
    logging: Logging,
}

fn upstream(text: &str) -> Result<String, &'static str> {
    let authority = text.parse::<http::uri::Authority>().ok().filter(|it| it.port_u16().is_some());
    authority.filter(|_| !text.contains('@')).map(|_| text.to_owned()).ok_or("write it like 10.0.0.1:6443")
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    args.logging.start();
    connection::prefer_x25519();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let stopped = async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
        };
        tokio::select! {
            outcome = enrol(&args.config), if args.enrol => outcome,
            outcome = args.relay(), if !args.enrol => outcome,
            () = stopped => if args.enrol { Err(anyhow!("stopped before the operator answered")) } else { Ok(()) },
        }
    });
    runtime.shutdown_background();
    outcome
}

impl Args {
    async fn relay(&self) -> anyhow::Result<()> {
        let upstream = self.upstream.clone().or_else(own_api_server);
        let upstream = upstream.context("this is not a Pod: name the API server with --upstream HOST:PORT")?;
        let read = || -> Result<_, String> { Ok((settings(&self.config)?, required(&self.config, CREDENTIAL)?)) };
        read().map_err(anyhow::Error::msg)?;
        tunnel::relay(read, &upstream).await;
        Ok(())
    }
}

fn own_api_server() -> Option<String> {
    let [host, port] = ["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"].map(|name| std::env::var(name).ok());
    let (host, port) = (host?, port?);
    Some(if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") })
}

/// Empty if there is no such file.
fn optional(folder: &Path, name: &str) -> Result<String, String> {
    let path = folder.join(name);
    match std::fs::read_to_string(&path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(format!("cannot read {}: {error}", path.display())),
        text => Ok(text.unwrap_or_default().trim_start_matches('\u{feff}').trim().to_owned()),
    }
}

fn required(folder: &Path, name: &str) -> Result<String, String> {
    Some(optional(folder, name)?).filter(|text| !text.is_empty()).ok_or_else(|| {
        let remedy = match name {
            CREDENTIAL if folder.join(TICKET).exists() => {
                "`chandler relay --enrol` redeems the ticket for one".to_owned()
            }
            _ => format!("--config needs a file for each key of the Secret chandler-system/{RELAY}"),
        };
        format!("{} is missing or empty: {remedy}", folder.join(name).display())
    })
}

fn settings(folder: &Path) -> Result<RelaySettings, String> {
    RelaySettings::new(&required(folder, URL)?, &required(folder, CA)?, &optional(folder, PROXY)?)
        .map_err(|cause| format!("{}: {cause}", folder.display()))
}

/// Runs as the member's account, in a Pod of its own, so that the relay's Pod never has a token. It may be run again.
async fn enrol(folder: &Path) -> anyhow::Result<()> {
    let settings = settings(folder).map_err(anyhow::Error::msg)?;
    let ticket = required(folder, TICKET).map_err(anyhow::Error::msg)?;
    let (config, client) = KubeArgs::default().config_and_client().await?;
    let secret = chandler_client::request::get(&client, &secret_path()).await;
    let secret = secret.with_context(|| format!("cannot read Secret/chandler-system/{RELAY}"))?;

    let [platform, cluster] = [keys::PLATFORM, keys::CLUSTER].map(|key| annotation(&secret, key).unwrap_or_default());
    let membership = live::membership(&client).await.context("cannot read the cluster's membership ConfigMap")?;
    if let Some(it) = membership.filter(|it| it.platform != platform || it.cluster != cluster) {
        bail!(
            "these manifests are for {cluster} of Platform {platform}, but this cluster is {} of Platform {}: apply them \
             on the right cluster; or if this one has left, delete its ConfigMap chandler",
            it.cluster,
            it.platform
        );
    }

    // Until the operator has taken the new credential, a relay that is there keeps the one that it has.
    let offered = format!("{CREDENTIAL}.{}", ticket_id(&ticket));
    let stored = String::from_utf8(secret_data(&secret, &offered)).ok().filter(|it| !it.is_empty());
    let credential = stored.unwrap_or_else(new_credential);
    let encoded = BASE64_STANDARD.encode(&credential);
    let unchanged = json!({ "resourceVersion": secret.meta(Meta::ResourceVersion) });
    member::merge(&client, &secret_path(), &json!({ "metadata": unchanged, "data": { offered: encoded } })).await?;

    // The wait has no end, and the first token has.
    loop {
        let enrolment = enrolment(&config, &client, &credential).await?;
        if let Ok(verdict) = tokio::time::timeout(FIRST_TOKEN / 4, tunnel::enrol(&settings, &ticket, enrolment)).await {
            verdict?;
            break;
        }
        ensure!(optional(folder, TICKET).is_ok_and(|it| it == ticket), "newer manifests have replaced this ticket");
    }
    member::merge(&client, &secret_path(), &json!({ "data": { CREDENTIAL: encoded } })).await?;
    tracing::info!(%platform, %cluster, "the ticket is redeemed, and the relay has its credential");
    Ok(())
}

async fn enrolment(config: &kube::Config, client: &kube::Client, credential: &str) -> anyhow::Result<Enrolment> {
    let token = mint_member_token(client, SystemNamespace::Hosted, FIRST_TOKEN).await.context("cannot mint a token")?;
    let recovery =
        mint_recovery_token(client, SystemNamespace::Hosted).await.context("cannot mint a recovery token")?;
    if recovery.is_none() {
        tracing::warn!("{}", member::account::NO_RECOVERY);
    }
    Ok(Enrolment {
        credential: credential.to_owned(),
        ca: config.root_cert.as_deref().map(ca_bundle).context("the kubeconfig has no certificate-authority")?,
        server_name: connection::server_name(config),
        token: token.expose_secret().to_owned(),
        recovery_token: recovery.map(|it| it.expose_secret().to_owned()).unwrap_or_default(),
    })
}
