//! Exactly what would be deleted or promoted.

use chandler_core::object::Owner;
use chandler_inspect::text::count;
use maud::html;

use super::frame::{WebPage, heading};
use crate::{
    action::Action,
    attention::{decisions, held_steps, promotions},
    view_state::FleetSnapshot,
    widgets::{address, button, card, chips, cluster_link, nothing, owner_link, panel, url},
};

pub fn approvals(snapshot: &FleetSnapshot) -> WebPage {
    let body = html! {
        (heading("What waits for a person", "Approvals", &html! {}, &html! {}))
        @if decisions(snapshot) == 0 {
            (card("none", "Nothing waits for approval", &nothing(
                "Deletions past a Platform's `deletionBudget` wait here, and so do stages with `approval: true`.",
            )))
        }
        @for platform in &snapshot.platforms {
            @if let Some(approval) = &platform.approval {
                @let title = format!("Platform {} holds {}", platform.name, count(approval.count as usize, "step"));
                (card(&format!("held-{}", platform.name), &title, &html! {
                    ul.steps { @for step in held_steps(approval, snapshot.ledgers.get(&platform.name)) { li { (step) } } }
                    .actions {
                        (button(Action::Approve, &address(&Owner::Platform(platform.name.clone()))))
                        span.quiet { "Digest " code { (approval.digest) } }
                    }
                }))
            }
            @for (column, stage) in promotions(platform) {
                @let (on, rollout) = (address(&column.owner), column.rollout.as_ref());
                @let revision = rollout.and_then(|it| it.revision.as_deref()).unwrap_or_default();
                (card(&format!("stage-{on}"), &format!("{} waits for stage {stage}", column.owner), &html! {
                    p { "Revision " code { (revision) } " of " (owner_link(&column.owner)) " would go to:" }
                    (chips(column.stages.get(stage).into_iter().flatten().map(|it| cluster_link(&platform.name, it))))
                    .actions { (button(Action::Promote, &on)) }
                }))
                @if let Some(before) = rollout.and_then(|it| it.last_good()) {
                    @let source = url("/panel/difference", &[("on", &on), ("from", before), ("to", revision)]);
                    (panel(&format!("difference-{on}"), &format!("What changes in {}", column.name), &source, ""))
                }
            }
        }
    };
    WebPage::new("Approvals", body)
}
