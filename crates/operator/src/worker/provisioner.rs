//! The worker of the provisioner.

use chandler_core::ledger::{ClusterInfo, ConnectionState};

use super::{
    account_feed::AccountFeed,
    context::WorkerContext,
    driver::{Driver, DriverEvent},
};
use crate::provisioner::source_secrets::BoundSecrets;

pub async fn run(mut context: WorkerContext) -> anyhow::Result<()> {
    let shared = context.shared.clone();
    let (connection, identity) = shared.settings.check_in().await?;
    context.report(|report| report.connection = ConnectionState::Up(ClusterInfo::default()));
    let desired_state = context.desired_state.borrow_and_update().clone();
    let (kinds, journal) = (desired_state.provisioner_kinds.clone(), desired_state.provisioner_journal.clone());
    let mut bound_secrets = BoundSecrets::new(&shared, &context.platform);
    bound_secrets.follow(&desired_state.plan);
    let settings = shared.settings.clone();
    let mut driver = Driver::new(
        &context,
        (connection, move || settings.connect()),
        shared.definitions.clone(),
        identity,
        desired_state,
        (&kinds, &journal),
    );
    let mut accounts = AccountFeed::open(&shared, &context.platform, driver.reconciler());
    loop {
        tokio::select! {
            event = accounts.next() => accounts.pass_on(event, driver.reconciler()),
            changed = context.desired_state.changed() => {
                changed?;
                let desired_state = context.desired_state.borrow_and_update().clone();
                bound_secrets.follow(&desired_state.plan);
                driver.reconciler().record(&desired_state.provisioner_kinds);
                driver.reconciler().set_stored_journal(&desired_state.provisioner_journal);
                driver.reconciler().follow(desired_state);
            }
            event = driver.next_event() => if let DriverEvent::Report(sync_report, plan_version) = event {
                context.report(|report| (report.sync_report, report.plan_version) = (Some(sync_report), plan_version));
            },
        }
    }
}
