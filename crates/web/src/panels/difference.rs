//! What differs between two revisions.

use anyhow::Context;
use chandler_inspect::{
    live::ProvisionerClient,
    rollout::{Comparison, find_revision},
    status::overview::Column,
};
use maud::{Markup, html};

use crate::widgets::nothing;

const MAX_LINES: usize = 2000;

pub async fn between(provisioner: &ProvisionerClient, column: &Column, from: &str, to: &str) -> anyhow::Result<Markup> {
    let status = column.rollout.as_ref().context("it has no revisions")?;
    let (from, to) = (find_revision(status, from)?, find_revision(status, to)?);
    let Comparison { diff, .. } = Comparison::read(provisioner, &column.owner, from, to).await?;
    // The first two lines name the revisions.
    let mut lines = diff.lines().skip(2);
    Ok(html! {
        p.quiet { "From " code { (from) } " to " code { (to) } }
        pre.diff tabindex="0" { @for line in lines.by_ref().take(MAX_LINES) {
            @match line.chars().next() {
                Some('-') => del { (line) },
                Some('+') => ins { (line) },
                Some('@') => span.quiet { (line) },
                _ => span { (line) },
            }
        } }
        @if lines.next().is_some() { (nothing("It goes on. `chandler rollout history --diff` shows all of it.")) }
    })
}
