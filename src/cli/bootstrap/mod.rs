//! `chandler bootstrap`

mod health;
mod install;

use std::{cell::Cell, path::PathBuf};

use anyhow::{bail, ensure};
use chandler_api::Side;
use chandler_client::{health::Examiner, watch::changes};
use chandler_core::{
    inputs::SharedFields,
    json::{ObjectExt, view},
    object::{Key, Kind, Owner},
};
use chandler_inspect::{
    live::{AT_ONCE, ProvisionerClient, is_suspended, requests},
    offline::{Input, accept},
    text::{count, note},
};
use futures::{Stream, StreamExt, stream};
use k8s_openapi::api::apps::v1::Deployment;
use kube::{Resource, core::Request};

use super::{
    connect::Connect,
    deadline::{Deadline, Timeout},
    target::block_on,
};
use health::Finding;

/// The objects beyond these are looked at each second.
const MOST_WATCHES: usize = 4 * AT_ONCE;

/// Install or upgrade the operator, apply files, and report the health of each step
#[derive(clap::Args)]
#[command(after_help = "Examples:
  chandler bootstrap --image registry.example.com/chandler:0.2.0
  chandler bootstrap -f platform/ --timeout 10m")]
pub struct Args {
    /// A YAML or JSON file, a folder of them, or - for standard input; may be repeated
    #[arg(short = 'f', long = "filename", value_name = "PATH", num_args = 1..)]
    paths: Vec<PathBuf>,

    /// The operator's image [default: the installed one, else chandler:<version>]
    #[arg(long, value_name = "IMAGE")]
    image: Option<String>,

    #[command(flatten)]
    timeout: Timeout,

    #[command(flatten)]
    connect: Connect,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let input = Input::read(&args.paths)?;
    accept(&input.diagnostics)?;
    let is_empty = input.objects.is_empty() && input.others.is_empty();
    ensure!(args.paths.is_empty() || !is_empty, "the files hold no objects: check the path after -f");
    block_on(async {
        let provisioner = args.connect.open().await?;
        let deadline = args.timeout.start();
        let operator = install::manifests(&provisioner, args.image.as_deref()).await?;
        note(format!("installing the operator in {}", provisioner.operator_namespace));
        install::apply(&provisioner, operator, deadline).await?;
        if !is_empty {
            note("applying the files");
            // kustomize's own files describe a folder; no cluster serves them.
            let others = input.others.iter().filter(|it| !it.value.api_version().starts_with("kustomize.config."));
            let documents = others.chain(input.objects.values().map(|entry| &entry.document));
            install::apply(&provisioner, documents.map(|it| it.value.clone()).collect(), deadline).await?;
        }
        note("checking health");
        let findings = check(&provisioner, &input, deadline).await;
        let failures = findings.iter().filter(|it| matches!(it, Finding::Failed(_))).count();
        let warnings = count(findings.iter().filter(|it| matches!(it, Finding::Warning(_))).count(), "warning");
        if failures > 0 {
            bail!("{failures} of {} failed, with {warnings}", count(findings.len(), "health check"));
        }
        note(format!("{} passed, with {warnings}", count(findings.len(), "health check")));
        Ok(())
    })
}

/// Every check runs to its own end, whatever becomes of the others.
async fn check(provisioner: &ProvisionerClient, input: &Input, deadline: Deadline) -> Vec<Finding> {
    let key = Key::new(Kind::new("apps", "Deployment"), &provisioner.operator_namespace, install::NAME);
    let deployments = Request::new(Deployment::url_path(&(), Some(&key.namespace)));
    let operator =
        follow(key.to_string(), deadline, changes(&provisioner.client, &deployments, &key.name), async || {
            let deployment = requests::get(&provisioner.client, &key).await.map_err(|failure| failure.to_string())?;
            let deployment = deployment.ok_or("it does not exist")?;
            health::of_deployment(
                Examiner::new(&provisioner.client, Side::Workload).health(&key, &deployment, None).await,
            )
        });
    let objects = input.objects.iter().enumerate().map(async |(position, (owner, entry))| {
        let stalled_since = Cell::new(None);
        let platform = view::<SharedFields>(&entry.spec).platform.map(|name| Owner::Platform(name.into()));
        let is_frozen = match &platform {
            Some(platform) => provisioner.get_own(platform).await.is_ok_and(|it| is_suspended(&it)),
            None => false,
        };
        let changes = stream::iter((position < MOST_WATCHES).then(|| provisioner.changes(owner))).flatten();
        follow(owner.to_string(), deadline, changes, async || {
            let object = provisioner.get_own(owner).await.map_err(|error| format!("{error:#}"))?;
            health::of_object(&object, is_frozen, &stalled_since, std::time::Instant::now())
        })
        .await
    });
    let (operator, mut findings) = futures::join!(operator, futures::future::join_all(objects));
    findings.push(operator);
    findings
}

/// Says what it waits for whenever that changes, and then how it ended.
async fn follow(
    subject: String,
    deadline: Deadline,
    changes: impl Stream<Item = ()>,
    check: impl AsyncFn() -> Result<Finding, String>,
) -> Finding {
    let mut said = String::new();
    let outcome = deadline.wait_on(changes, async || {
        let outcome = check().await;
        if let Err(awaited) = &outcome
            && *awaited != said
        {
            note(format!("  waiting  {subject}: {awaited}"));
            said.clone_from(awaited);
        }
        outcome
    });
    let finding = outcome.await.unwrap_or_else(|awaited| Finding::Failed(format!("timed out: {awaited}")));
    note(match &finding {
        Finding::Healthy => format!("  ready    {subject}"),
        Finding::Warning(message) => format!("  warning  {subject}: {message}"),
        Finding::Failed(message) => format!("  failed   {subject}: {message}"),
    });
    finding
}
