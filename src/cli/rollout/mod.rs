//! `chandler rollout`

mod control;
mod history;
mod status;

use anyhow::{anyhow, bail};
use chandler_api::{Name, RolloutStatus};
use chandler_core::{json::ObjectExt, object::Owner};
use chandler_inspect::{
    live::{ProvisionerClient, current_condition},
    names::{ResourceRef, require_known, subject},
    rollout::{Act, rollout_of},
};
use serde_json::Value;

use super::{Verdict, connect::Connect, deadline::Timeout, output::Format, target::block_on};

/// Follow, approve, pause or undo a change of a service or a class
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  chandler rollout status service/ingress --watch\n  chandler rollout undo class/team"
)]
pub struct Args {
    #[command(subcommand)]
    action: RolloutAction,
}

#[derive(clap::Subcommand)]
enum RolloutAction {
    /// Show how far the latest change has got
    #[command(after_help = "Example:\n  chandler rollout status service/ingress --watch --timeout 2h

Exits with 0 if it is complete, 1 if it has halted, was rolled back or is stalled, and 2 if it is not over or on an error.")]
    Status {
        #[command(flatten)]
        of: RolloutSubject,

        /// Show each step, until it is complete or has failed
        #[arg(short, long)]
        watch: bool,
    },
    /// List the revisions that are kept, or show what differs between two
    #[command(after_help = "Examples:
  chandler rollout history service/ingress
  chandler rollout history service/ingress --diff
  chandler rollout history service/ingress --diff 3f9a 81c2")]
    History {
        #[command(flatten)]
        of: RolloutSubject,

        /// From the first revision to the second. They default to the one before the newest, and the newest
        #[arg(long, value_name = "REVISION", num_args = 0..=2)]
        diff: Option<Vec<String>>,
    },
    /// Approve the stage that waits, for this revision only
    #[command(after_help = "Example:\n  chandler rollout promote service/ingress")]
    Promote {
        #[command(flatten)]
        of: RolloutSubject,

        /// Only if this is still the revision that waits
        #[arg(long)]
        revision: Option<String>,
    },
    /// Update no further cluster; each keeps its revision, and is still repaired
    #[command(after_help = "Example:\n  chandler rollout pause service/ingress")]
    Pause(RolloutSubject),
    /// End a pause
    #[command(after_help = "Example:\n  chandler rollout resume service/ingress")]
    Resume(RolloutSubject),
    /// Give all clusters an earlier revision at once, until the spec's content next changes
    #[command(
        after_help = "Examples:\n  chandler rollout undo service/ingress\n  chandler rollout undo class/team --to 3f9a"
    )]
    Undo {
        #[command(flatten)]
        of: RolloutSubject,

        /// Defaults to the last complete one. The spec's own is tried again, in stages
        #[arg(long, value_name = "REVISION")]
        to: Option<String>,
    },
}

#[derive(clap::Args)]
struct RolloutSubject {
    /// service/NAME or class/NAME
    #[arg(value_name = "KIND/NAME")]
    kind: String,

    #[arg(hide = true)]
    name: Option<String>,

    /// How the result is printed
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    output: Format,

    #[command(flatten)]
    timeout: Timeout,

    #[command(flatten)]
    connect: Connect,
}

/// One service or class on the provisioner.
struct LiveRollout<'a> {
    provisioner: ProvisionerClient,
    owner: Owner,
    args: &'a RolloutSubject,
}

pub fn run(args: &Args) -> anyhow::Result<Verdict> {
    block_on(async {
        let (of, act) = match &args.action {
            RolloutAction::Status { of, watch } => return status::show(&of.open().await?, *watch).await,
            RolloutAction::History { of, diff } => return history::show(&of.open().await?, diff.as_deref()).await,
            RolloutAction::Promote { of, revision } => (of, Act::Promote(revision.as_deref())),
            RolloutAction::Pause(of) => (of, Act::Pause(true)),
            RolloutAction::Resume(of) => (of, Act::Pause(false)),
            RolloutAction::Undo { of, to } => (of, Act::Undo(to.as_deref())),
        };
        control::execute(&of.open().await?, act).await.map(|()| Verdict::Clean)
    })
}

impl RolloutSubject {
    async fn open(&self) -> anyhow::Result<LiveRollout<'_>> {
        let owner = match subject(&self.kind, self.name.as_deref()) {
            Ok(ResourceRef::Object(owner @ (Owner::Service(_) | Owner::Class(_)))) => owner,
            _ => bail!("only services and classes have rollouts: give service/NAME or class/NAME"),
        };
        let provisioner = self.connect.open().await?;
        if let Err(error) = provisioner.get_own(&owner).await {
            let all = provisioner.list_own(owner.kind()).await?;
            let names: Vec<_> = all.iter().map(|object| Name::new(object.name())).collect();
            require_known(owner.kind(), [owner.name()], &names)?;
            return Err(error);
        }
        Ok(LiveRollout { provisioner, owner, args: self })
    }
}

impl LiveRollout<'_> {
    /// Waits until the status is of the object's generation, and `check` accepts it.
    async fn wait<T>(
        &self,
        mut check: impl AsyncFnMut(&Value, RolloutStatus) -> Result<T, String>,
    ) -> anyhow::Result<T> {
        let Self { provisioner, owner, args } = self;
        let waited = args.timeout.start().wait_on(provisioner.changes(owner), async || {
            let object = provisioner.get_own(owner).await.map_err(|error| format!("{error:#}"))?;
            let status = current_condition(&object, "Ready").and_then(|_| rollout_of(&object));
            check(&object, status.ok_or("the operator has not seen this generation: check that it is running")?).await
        });
        waited.await.map_err(|awaited| anyhow!("{owner}: timed out: {awaited}"))
    }
}
