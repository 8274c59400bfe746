//! The stages and the history of a service or a class.

use std::collections::BTreeMap;

use chandler_api::{MAX_PROBLEMS, Name, RevisionStatus, RolloutPhase, RolloutStatus, StageStatus};
use chandler_core::plan::RolloutStrategy;
use chandler_inspect::status::overview::{Cell, Column, Overview};
use maud::{Markup, html};

use crate::{
    action::{Action, ActionRequest},
    panels::PanelQuery,
    widgets::{
        address, badge, button, card, cluster_chips, message, nothing, page_of, panel, question_url, table, time, url,
    },
};

const CLUSTERS_IN_A_STAGE: usize = 6;

pub fn actions(column: &Column) -> Markup {
    html! { @if let Some(rollout) = &column.rollout { (buttons(&address(&column.owner), rollout)) } }
}

pub fn buttons(on: &str, rollout: &RolloutStatus) -> Markup {
    html! {
        @if rollout.promotion.is_some() { (button(Action::Promote, on)) }
        @if rollout.last_good().is_some() { (button(Action::Undo, on)) }
        (button(if rollout.paused { Action::Unpause } else { Action::Pause }, on))
    }
}

/// After an undo or a rollback: the revision that clusters are given, and the one that the spec states.
pub fn undo(column: &Column) -> Option<(&str, &str)> {
    let rollout = column.rollout.as_ref()?;
    rollout.revision.as_deref().zip(rollout.withdrawn_revision.as_deref())
}

pub fn phase_badge(phase: RolloutPhase) -> Markup {
    badge(phase_state(phase), phase_name(phase))
}

fn phase_name(phase: RolloutPhase) -> String {
    match phase {
        RolloutPhase::NotApplied => "Not applied".to_owned(),
        RolloutPhase::RolledBack => "Rolled back".to_owned(),
        other => other.to_string(),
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
        _ if rollout.stage.as_ref() == Some(&stage.name) => (phase_state(rollout.phase), phase_name(rollout.phase)),
        StageStatus { passed: true, .. } => (Cell::Ready, "Passed".to_owned()),
        _ if stage.updated_clusters == stage.total_clusters => (Cell::Ready, "Updated".to_owned()),
        _ => (Cell::Standby, "Not begun".to_owned()),
    }
}

pub fn pipeline(platform: &Overview, column: &Column, strategy: &RolloutStrategy) -> Markup {
    let Some(rollout) = column.rollout.as_ref().filter(|_| !column.state.disabled) else { return html! {} };
    // The problems above say it.
    let is_a_problem = rollout.phase == RolloutPhase::NotApplied
        || column.state.problems.iter().any(|it| it.message == rollout.message);
    let without_stages = match strategy {
        RolloutStrategy::AtOnce => Some("It has no stages, so a change goes to all its clusters at once.".to_owned()),
        RolloutStrategy::Staged(stages) if rollout.withdrawn_revision.is_some() => {
            let names = stages.all.iter().map(|it| &it.spec.name).filter(|it| column.stages.contains_key(*it));
            let names: Vec<_> = names.map(|it| it.as_str()).collect();
            Some(format!("Going back takes no stages. The next change goes through {}.", names.join(", then ")))
        }
        _ => None,
    };
    let body = html! {
        p {
            (phase_badge(rollout.phase))
            @if let Some(revision) = &rollout.revision {
                @if rollout.phase == RolloutPhase::RolledBack { " to revision " } @else { " Revision " }
                code { (revision) }
            }
            @if !is_a_problem && !rollout.message.is_empty() { ": " (message(&rollout.message)) }
            @if rollout.paused && rollout.phase != RolloutPhase::Paused { " " (phase_badge(RolloutPhase::Paused)) }
        }
        @if let Some(text) = without_stages { (nothing(&text)) }
        (stages(platform, rollout, &column.stages))
    };
    card("rollout", "Rollout", &body)
}

/// `clusters` are by stage.
pub fn stages(platform: &Overview, rollout: &RolloutStatus, clusters: &BTreeMap<Name, Vec<Name>>) -> Markup {
    html! {
        ol.pipeline { @for stage in &rollout.stages {
            @let (state, word) = stage_state(rollout, stage);
            @let clusters = clusters.get(&stage.name).map_or(&[][..], Vec::as_slice);
            li.(state) {
                h3 { (stage.name) " " (badge(state, word)) }
                meter value=(stage.healthy_clusters) max=(stage.total_clusters) aria-hidden="true" {}
                p.quiet { (stage.updated_clusters) " of " (stage.total_clusters) " updated, " (stage.healthy_clusters) " healthy" }
                (cluster_chips(&platform.name, clusters, CLUSTERS_IN_A_STAGE))
            }
        } }
        @for (what, all) in [("Skipped", &rollout.skipped), ("Not waiting for", &rollout.ignored)] {
            @for omission in all { p.quiet { (what) " " (omission.name) ": " (message(&omission.message)) } }
            @if all.len() >= MAX_PROBLEMS { (nothing(&format!("There may be more: a status lists only {MAX_PROBLEMS}."))) }
        }
    }
}

pub fn revision_state(rollout: &RolloutStatus, entry: &RevisionStatus) -> Markup {
    let is = |revision: &Option<String>| revision.as_ref() == Some(&entry.revision);
    html! {
        @if is(&rollout.revision) { (badge(Cell::Standby, "current")) " " }
        @if is(&rollout.withdrawn_revision) { (badge(Cell::Failing, "withdrawn")) }
        @else if entry.complete { (badge(Cell::Ready, "complete")) }
        @else if !is(&rollout.revision) { (badge(Cell::Unsynced, "did not complete")) }
    }
}

pub fn return_link(on: &str, rollout: &RolloutStatus, entry: &RevisionStatus) -> Markup {
    let is = |revision: &Option<String>| revision.as_ref() == Some(&entry.revision);
    let undo = ActionRequest { to: Some(entry.revision.clone()), ..ActionRequest::new(Action::Undo, on) };
    html! {
        // After a rollback, this is what gives access back.
        @if !is(&rollout.revision) || rollout.phase == RolloutPhase::RolledBack {
            a href=(question_url(&undo)) data-on=(on) { @if is(&rollout.withdrawn_revision) { "Try it again…" } @else { "Return to it…" } }
        }
    }
}

pub fn history(column: &Column, query: &PanelQuery) -> Markup {
    let Some(rollout) = column.rollout.as_ref().filter(|it| !it.history.is_empty()) else { return html! {} };
    let (on, all) = (address(&column.owner), &rollout.history);
    let rows = all.iter().enumerate().map(|(at, entry)| {
        let before = all.get(at + 1).map_or("", |it| &it.revision);
        let actions = html! { span.links {
            a href={ (url(&page_of(&on), &[("from", before), ("to", &entry.revision)])) "#difference" } {
                @if before.is_empty() { "Content" } @else { "What changed" }
            }
            " " (return_link(&on, rollout, entry))
        } };
        [
            html! { code { (entry.revision) } @for found in &entry.found { br; small { (found) } } },
            time(entry.time),
            html! { (entry.manager.as_deref().unwrap_or_default()) },
            revision_state(rollout, entry),
            actions,
        ]
    });
    let chosen = Some((query.from.as_str(), query.to.as_str())).filter(|_| !query.to.is_empty());
    let compared = chosen.or(all.get(1).map(|before| (before.revision.as_str(), all[0].revision.as_str())));
    html! {
        (card("history", "History", &table(["Revision", "When", "By", "State", "Actions"], rows)))
        @if let Some((from, to)) = compared {
            @let title = if from.is_empty() { "Content" } else { "Difference" };
            (panel("difference", title, &url("/panel/difference", &[("on", &on), ("from", from), ("to", to)]), ""))
        }
    }
}
