//! What differs between two revisions, or all of one.

use anyhow::Context;
use chandler_inspect::{
    live::ProvisionerClient,
    rollout::{Comparison, Extent, find_revision, secrets::delivered_again},
    status::overview::Column,
};
use maud::{Markup, html};

use super::PanelQuery;
use crate::widgets::nothing;

const MAX_LINES: usize = 2000;

pub async fn between(provisioner: &ProvisionerClient, column: &Column, query: &PanelQuery) -> anyhow::Result<Markup> {
    let status = column.rollout.as_ref().context("it has no revisions")?;
    let to = find_revision(status, &query.to)?;
    let extent = if query.is_spec_only { Extent::Spec } else { Extent::Whole };
    if query.from.is_empty() {
        let content = Comparison::whole(provisioner, &column.owner, to, extent).await?;
        let mut lines = content.lines();
        return Ok(html! {
            p.quiet { "All of revision " code { (to) } }
            pre.diff tabindex="0" { @for line in lines.by_ref().take(MAX_LINES) { span { (line) } } }
            @if lines.next().is_some() { (nothing(&format!("It goes on past these {MAX_LINES} lines."))) }
        });
    }
    let from = find_revision(status, &query.from)?;
    let Comparison { diff, .. } = Comparison::read(provisioner, &column.owner, (from, to), extent).await?;
    let again = match query.undo {
        true => {
            delivered_again(provisioner, &column.owner, (status.withdrawn_revision.as_deref().unwrap_or(from), to))
                .await?
        }
        false => Default::default(),
    };
    // The first two lines name the revisions.
    let mut lines = diff.lines().skip(2);
    Ok(html! {
        p.quiet {
            "From " code { (from) } " to " code { (to) }
            @if status.withdrawn_revision.as_deref() == Some(to) { ", which is withdrawn" }
        }
        @for copy in again { p.banner.pending { "Secret " code { (copy) } " is delivered again, with its current value." } }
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
