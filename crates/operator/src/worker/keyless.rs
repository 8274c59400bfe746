//! Finds a member that is reached with the operator's own identity, and reports on the renewal of its tokens.

use std::{sync::Arc, time::Duration};

use chandler_api::Reason;
use chandler_client::{Backoff, ClusterAccessor, auth::Keyless};
use chandler_core::object::Problem;

use super::{context::WorkerContext, credentials::Sender};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// For a member that has an address and is down, or that only a person can mend.
const FIRST_RECHECK: Duration = Duration::from_secs(5);
const LONGEST_RECHECK: Duration = Duration::from_secs(300);

/// It never returns. A new token changes no accessor, so the member's connection and watches go on.
pub async fn serve(context: &WorkerContext, keyless: Result<Arc<Keyless>, Problem>, sender: &Sender) {
    context.report(|report| {
        (report.credential_expiry, report.renewal_due, report.renewal_failure) = (None, None, None);
    });
    match keyless {
        Ok(keyless) => {
            tokio::join!(Box::pin(keep_located(context, &keyless, sender)), report_renewals(context, &keyless));
        }
        Err(problem) => send(sender, Err(problem)),
    }
    std::future::pending().await
}

fn send(sender: &Sender, accessor: Result<ClusterAccessor, Problem>) {
    if sender.borrow().as_ref() != Some(&accessor) {
        sender.send_replace(Some(accessor));
    }
}

/// The cloud is asked again only while the member is down, since it may have a new address or CA.
async fn keep_located(context: &WorkerContext, keyless: &Arc<Keyless>, sender: &Sender) {
    let is_located = || match &*sender.borrow() {
        Some(Ok(accessor)) => accessor.signs_in_with().is_some_and(|it| Arc::ptr_eq(it, keyless)),
        _ => false,
    };
    let mut retries = Backoff::between(FIRST_RETRY, LONGEST_RETRY);
    let mut rechecks = Backoff::between(FIRST_RECHECK, LONGEST_RECHECK);
    while !is_located() {
        let located = keyless.locate().await;
        let pause = match &located {
            Ok(_) => Duration::ZERO,
            Err(problem) if problem.reason.stalls() => rechecks.pause(),
            Err(_) => retries.pause(),
        };
        send(sender, located);
        tokio::time::sleep(pause).await;
    }
    rechecks.reset();
    let mut reports = context.report.subscribe();
    while reports.wait_for(|report| report.is_down()).await.is_ok() {
        let is_back = tokio::time::timeout(rechecks.pause(), reports.wait_for(|it| !it.is_down())).await.is_ok();
        if is_back {
            rechecks.reset();
        } else if let Ok(accessor) = keyless.locate().await {
            send(sender, Ok(accessor));
        }
    }
}

async fn report_renewals(context: &WorkerContext, keyless: &Keyless) {
    loop {
        let failure = keyless.renewal_failure();
        let problem = failure.clone().map(|it| it.with_reason(Reason::RenewalFailed));
        context.report(|report| report.renewal_failure = problem);
        keyless.renewal_changed(failure).await;
    }
}
