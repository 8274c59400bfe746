//! The worker of the provisioner.

use super::{
    post::Post,
    site::{Site, Turn},
};
use crate::ledger::{Link, Sighting};

pub async fn run(mut post: Post) -> anyhow::Result<()> {
    let shared = post.shared.clone();
    let (connection, identity) = shared.settings.check_in().await?;
    post.report(|report| report.link = Link::Up(Sighting::default()));
    let orders = post.orders.borrow_and_update().clone();
    let kinds = orders.provisioner_kinds.clone();
    let mut site =
        Site::new(&post, (&shared.settings.config, connection), shared.definitions.clone(), identity, orders, &kinds);
    loop {
        tokio::select! {
            changed = post.orders.changed() => {
                changed?;
                let orders = post.orders.borrow_and_update().clone();
                site.board().record(&orders.provisioner_kinds);
                site.board().follow(orders);
            }
            turn = site.turn() => if let Turn::Report(work, revision) = turn {
                post.report(|report| (report.work, report.revision) = (Some(work), revision));
            },
        }
    }
}
