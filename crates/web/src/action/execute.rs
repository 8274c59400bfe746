//! Sends the patch of an action that was confirmed, and finds out what came of it.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, bail, ensure};
use chandler_core::object::{Cause, Failure};
use chandler_inspect::{
    live::{Liveness, ProvisionerClient},
    rollout::{RecordedAction, Subject},
};
use tokio::{sync::watch, time::timeout};

use super::{ActionRequest, Outcome, Proposal, record};
use crate::view_state::{FleetSnapshot, ViewState};

/// The operator's status writes can come between an action's read and its patch.
const ATTEMPTS: usize = 10;
/// How long the operator has to take the patch in, so that the next page shows its effect.
const PATIENCE: Duration = Duration::from_secs(5);

/// With the rights of whoever runs the view.
pub async fn execute(
    provisioner: &ProvisionerClient,
    view_states: watch::Receiver<ViewState>,
    request: &ActionRequest,
) -> Outcome {
    let latest = || view_states.borrow().snapshot.clone();
    match send(provisioner, latest, request, None).await {
        Ok((subject, proposal)) => effect(view_states, &subject, &proposal).await,
        Err(outcome) => outcome,
    }
}

/// With the operator's rights, for a person whose own have been checked.
pub async fn execute_for(
    person: &str,
    provisioner: &ProvisionerClient,
    snapshot: Arc<FleetSnapshot>,
    request: &ActionRequest,
) -> Outcome {
    let sent = send(provisioner, || Some(snapshot.clone()), request, Some(person)).await;
    sent.map_or_else(|outcome| outcome, |(_, proposal)| Outcome::Done(proposal.result))
}

/// In the shared view, where `call` has the operator send the patch.
pub async fn delegate(
    snapshot: Option<Arc<FleetSnapshot>>,
    view_states: watch::Receiver<ViewState>,
    request: &ActionRequest,
    call: impl Future<Output = Outcome>,
) -> Outcome {
    let expected = snapshot.and_then(|snapshot| {
        let subject = request.subject(&snapshot).ok()?;
        let proposal = request.propose(&snapshot, snapshot.object_of(&subject)).ok()?;
        Some((subject, proposal))
    });
    match (call.await, expected) {
        (Outcome::Done(result), Some((subject, proposal))) => {
            effect(view_states, &subject, &Proposal { result, ..proposal }).await
        }
        (outcome, _) => outcome,
    }
}

/// Patches the object only while it is as it was shown. The person's name is in the same patch.
async fn send(
    provisioner: &ProvisionerClient,
    latest: impl Fn() -> Option<Arc<FleetSnapshot>>,
    request: &ActionRequest,
    person: Option<&str>,
) -> Result<(Subject, Proposal), Outcome> {
    let attempts = async move {
        for attempt in 0..ATTEMPTS {
            let snapshot = latest().context("the provisioner has not been read yet")?;
            let subject = request.subject(&snapshot)?;
            let object = provisioner.get_subject(&subject).await?;
            let proposal = request.propose(&snapshot, &object)?;
            ensure!(request.shown == Some(proposal.basis(&object)), "it has changed since it was shown to you");
            let action = request.action.to_string();
            let summary = proposal.summary();
            let recorded = person.map(|by| RecordedAction::new(by, &action, &summary, &object));
            let mut patch = proposal.object_patch.clone();
            if let Some(recorded) = &recorded {
                patch = recorded.add_to(patch, &object);
                if attempt == 0 {
                    record::announce(&recorded.by, &request.on, &summary);
                }
            }
            match provisioner.patch_subject(&subject, &patch.only_if_unchanged(&object)).await {
                Err(Failure { cause: Cause::Conflict, .. }) => continue,
                Err(failure @ Failure { cause: Cause::Unreachable | Cause::Server, .. }) => {
                    if let Some(recorded) = &recorded {
                        record::publish(provisioner, &object, recorded, " (it is not known whether this was stored)")
                            .await;
                    }
                    return Ok(Err(Outcome::Unknown(failure.to_string())));
                }
                sent => sent?,
            }
            if let Some(recorded) = &recorded {
                record::publish(provisioner, &object, recorded, "").await;
            }
            return Ok(Ok((subject, proposal)));
        }
        bail!("it keeps changing")
    };
    attempts.await.unwrap_or_else(|error: anyhow::Error| Err(Outcome::from(&error)))
}

async fn effect(mut view_states: watch::Receiver<ViewState>, subject: &Subject, proposal: &Proposal) -> Outcome {
    let is_heard = |it: &ViewState| it.snapshot.as_ref().is_some_and(|it| (proposal.is_heard)(it.object_of(subject)));
    let is_over = |it: &ViewState| is_heard(it) || matches!(it.operator, Liveness::Down { .. });
    let _ = timeout(PATIENCE, view_states.wait_for(is_over)).await;
    let caveat = if is_heard(&view_states.borrow()) { "" } else { " The operator has still to act on it." };
    Outcome::Done(format!("{}{caveat}", proposal.result))
}
