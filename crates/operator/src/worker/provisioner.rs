//! The worker of the provisioner.

use chandler_core::ledger::{ConnectionState, Sighting};

use super::{
    account_feed::AccountFeed,
    context::WorkerContext,
    driver::{Driver, DriverEvent},
};
use crate::provisioner::sources::BoundSecrets;

pub async fn run(mut context: WorkerContext) -> anyhow::Result<()> {
    let shared = context.shared.clone();
    let (connection, identity) = shared.settings.check_in().await?;
    context.report(|report| report.link = ConnectionState::Up(Sighting::default()));
    let orders = context.orders.borrow_and_update().clone();
    let (kinds, journal) = (orders.provisioner_kinds.clone(), orders.provisioner_journal.clone());
    let mut bound_secrets = BoundSecrets::new(&shared, &context.platform);
    bound_secrets.follow(&orders.plan);
    let settings = shared.settings.clone();
    let mut driver = Driver::new(
        &context,
        (connection.lean, move || settings.config.clone()),
        shared.definitions.clone(),
        identity,
        orders,
        (&kinds, &journal),
    );
    let mut accounts = AccountFeed::open(&shared, &context.platform, driver.reconciler());
    loop {
        tokio::select! {
            event = accounts.next() => accounts.pass_on(event, driver.reconciler()),
            changed = context.orders.changed() => {
                changed?;
                let orders = context.orders.borrow_and_update().clone();
                bound_secrets.follow(&orders.plan);
                driver.reconciler().record(&orders.provisioner_kinds);
                driver.reconciler().set_stored_journal(&orders.provisioner_journal);
                driver.reconciler().follow(orders);
            }
            turn = driver.turn() => if let DriverEvent::Report(work, revision) = turn {
                context.report(|report| (report.work, report.revision) = (Some(work), revision));
            },
        }
    }
}
