//! The stages and the history of a service or a class.

use chandler_api::{RolloutPhase, RolloutStatus, StageStatus};
use chandler_inspect::status::overview::{Cell, Column, Overview};
use maud::{Markup, html};

use crate::{
    action::Action,
    panels::PanelQuery,
    widgets::{address, badge, button, card, chips, cluster_link, message, nothing, page_of, panel, table, time, url},
};

const CLUSTERS_IN_A_STAGE: usize = 6;

pub fn actions(column: &Column) -> Markup {
    let on = address(&column.owner);
    html! {
        @if let Some(rollout) = &column.rollout {
            @if rollout.promotion.is_some() { (button(Action::Promote, &on)) }
            @if rollout.last_good().is_some() { (button(Action::Undo, &on)) }
            (button(if rollout.paused { Action::Unpause } else { Action::Pause }, &on))
        }
    }
}

fn phase_state(phase: RolloutPhase) -> Cell {
    match phase {
        RolloutPhase::Complete => Cell::Ready,
        RolloutPhase::Halted | RolloutPhase::RolledBack | RolloutPhase::NotApplied => Cell::Failing,
        RolloutPhase::Paused => Cell::Suspended,
        RolloutPhase::Progressing | RolloutPhase::Soaking | RolloutPhase::Waiting => Cell::Pending,
    }
}

fn stage_state(rollout: &RolloutStatus, stage: &StageStatus) -> (Cell, String) {
    match stage {
        StageStatus { total_clusters: 0, .. } => (Cell::Standby, "No clusters".to_owned()),
        _ if rollout.stage.as_ref() == Some(&stage.name) => (phase_state(rollout.phase), rollout.phase.to_string()),
        StageStatus { passed: true, .. } => (Cell::Ready, "Passed".to_owned()),
        _ if stage.updated_clusters == stage.total_clusters => (Cell::Ready, "Updated".to_owned()),
        _ => (Cell::Standby, "Not begun".to_owned()),
    }
}

pub fn pipeline(platform: &Overview, column: &Column) -> Markup {
    let Some(rollout) = &column.rollout else { return html! {} };
    let body = html! {
        p {
            (badge(phase_state(rollout.phase), rollout.phase))
            @if let Some(revision) = &rollout.revision { " Revision " code { (revision) } @if !rollout.message.is_empty() { ":" } " " }
            @if rollout.paused && rollout.phase != RolloutPhase::Paused { "It is paused. " }
            (message(&rollout.message))
        }
        @if rollout.stages.is_empty() { (nothing("It has no stages, so a change goes to all its clusters at once.")) }
        ol.pipeline { @for stage in &rollout.stages {
            @let (state, word) = stage_state(rollout, stage);
            @let clusters = column.stages.get(&stage.name).map_or(&[][..], Vec::as_slice);
            li.(state) {
                h3 { (stage.name) " " (badge(state, word)) }
                meter value=(stage.healthy_clusters) max=(stage.total_clusters) aria-hidden="true" {}
                p.quiet { (stage.updated_clusters) " of " (stage.total_clusters) " updated, " (stage.healthy_clusters) " healthy" }
                (chips(clusters.iter().take(CLUSTERS_IN_A_STAGE).map(|it| cluster_link(&platform.name, it))))
                @if clusters.len() > CLUSTERS_IN_A_STAGE { p.quiet { "and " (clusters.len() - CLUSTERS_IN_A_STAGE) " more" } }
            }
        } }
        @for (what, all) in [("Skipped", &rollout.skipped), ("Not waiting for", &rollout.ignored)] {
            @for omission in all { p.quiet { (what) " " (omission.name) ": " (message(&omission.message)) } }
        }
    };
    card("rollout", "Rollout", &body)
}

pub fn history(column: &Column, query: &PanelQuery) -> Markup {
    let Some(rollout) = column.rollout.as_ref().filter(|it| !it.history.is_empty()) else { return html! {} };
    let (on, all) = (address(&column.owner), &rollout.history);
    let rows = html! {
        @for (at, entry) in all.iter().enumerate() {
            @let is = |revision: &Option<String>| revision.as_ref() == Some(&entry.revision);
            tr {
                th scope="row" { code { (entry.revision) } }
                td { (time(entry.time)) }
                td { (entry.manager.as_deref().unwrap_or_default()) }
                td {
                    @if is(&rollout.revision) { (badge(Cell::Standby, "current")) " " }
                    @if is(&rollout.withdrawn_revision) { (badge(Cell::Failing, "withdrawn")) " " }
                    @if entry.complete { (badge(Cell::Ready, "complete")) }
                }
                td.links {
                    @if let Some(before) = all.get(at + 1) {
                        a href={ (url(&page_of(&on), &[("from", &before.revision), ("to", &entry.revision)])) "#difference" } { "What changed" }
                    }
                    // After a rollback, this is what gives access back.
                    @if !is(&rollout.revision) || rollout.phase == RolloutPhase::RolledBack {
                        a href=(url("/confirm", &[("action", "undo"), ("on", &on), ("to", &entry.revision)])) { "Return to it…" }
                    }
                }
            }
        }
    };
    let chosen = Some((&query.from, &query.to)).filter(|_| !query.from.is_empty());
    let compared = chosen.or(all.get(1).map(|before| (&before.revision, &all[0].revision)));
    html! {
        (card("history", "History", &table(&["Revision", "When", "By", "State", "Actions"], &rows)))
        @if let Some((from, to)) = compared {
            (panel("difference", "Difference", &url("/panel/difference", &[("on", &on), ("from", from), ("to", to)]), ""))
        }
    }
}
