//! Carries out one operation, counts it, and logs one line for each real change.

use std::time::Instant;

use chandler_client::apply::Writer;
use chandler_core::{
    object::Key,
    reconcile::{Action, Done, Op},
};
use tokio::sync::OwnedSemaphorePermit;

use super::context::WorkerContext;
use crate::provisioner::source_secrets;

pub async fn execute(
    context: WorkerContext,
    writer: Writer,
    mut op: Op,
    _permit: Option<OwnedSemaphorePermit>,
) -> (Key, Done) {
    let (key, metrics, started) = (op.key.clone(), &context.metrics, Instant::now());
    let (verb, counters) = match &op.action {
        Action::Apply(apply) => {
            let delivers = apply.copy.as_ref().is_some_and(|copy| copy.is_new_version());
            let kinds = [
                (apply.repair, "repaired", &metrics.repairs),
                (apply.mint.is_some(), "delivered a token", &metrics.mints),
                (delivers, "delivered a new version", &metrics.deliveries),
                (true, "applied", &metrics.applies),
            ];
            let mut kinds = kinds.into_iter().filter(|(is_so, ..)| *is_so).peekable();
            (kinds.peek().map_or("", |(_, verb, _)| verb), kinds.map(|(.., counter)| counter).collect())
        }
        Action::ForceSync { .. } => ("asked ESO to retry", Vec::new()),
        Action::Seal { .. } => ("sealed", Vec::new()),
        Action::Release { .. } | Action::Vacate { .. } => ("let go", Vec::new()),
        Action::Delete { .. }
        | Action::Orphan { .. }
        | Action::MaintainCopy(_)
        | Action::FreePushSecrets
        | Action::ReadDeleteHooks { .. } => ("", Vec::new()),
    };
    let is_addition =
        context.target.member().is_some() && matches!(&op.action, Action::Apply(it) if it.is_addition && !it.repair);
    let filled = match &mut op.action {
        Action::Apply(apply) if apply.source().is_some() => {
            Box::pin(source_secrets::fill(&context.shared, apply)).await
        }
        _ => Ok(()),
    };
    let done = match filled {
        Ok(()) => writer.run(op).await,
        Err(problem) => Done::Failed(problem),
    };
    metrics.duration.observe(started.elapsed().as_secs_f64());
    let (platform, cluster) = (&context.platform, context.target.name());
    match &done {
        Done::Written(_) => {
            for counter in counters {
                counter.inc();
            }
            if is_addition {
                context.count_addition();
            }
            tracing::info!(%platform, %cluster, object = %key, "{verb}");
        }
        Done::Deleted(_) => {
            metrics.deletes.inc();
            tracing::info!(%platform, %cluster, object = %key, "deleted");
        }
        Done::FollowedUp { restarted, .. } => {
            for workload in restarted {
                metrics.restarts.inc();
                tracing::info!(%platform, %cluster, object = %key, %workload, "restarted");
            }
        }
        Done::Failed(problem) => {
            metrics.errors.inc();
            tracing::debug!(%platform, %cluster, reason = %problem.reason, "{problem}");
        }
        Done::Found(_) | Done::Read(_) => {}
    }
    (key, done)
}
