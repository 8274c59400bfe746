//! Exactly what would be deleted or promoted.

use chandler_core::object::Owner;
use chandler_inspect::text::count;
use maud::html;

use super::{
    actions::actions,
    frame::{WebPage, heading},
    questions::{changes, preview},
};
use crate::{
    action::{Action, ActionRequest},
    attention::{decisions, held_steps, promotions, waiting_rotations},
    view_state::FleetSnapshot,
    widgets::{address, button, card, nothing, page_of},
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
                @let request = ActionRequest::new(Action::Promote, &address(&column.owner));
                @let proposal = request.propose(snapshot, snapshot.object(&column.owner));
                @let awaited = stage.map_or("approval".to_owned(), |stage| format!("stage {stage}"));
                (card(&format!("stage-{}", request.on), &format!("{} waits for {awaited}", column.owner), &html! {
                    @match &proposal {
                        Ok(proposal) => { p.quiet { "If you promote it:" } (preview(&platform.name, &proposal.preview)) },
                        Err(error) => (nothing(&format!("{error:#}."))),
                    }
                    .actions { (button(Action::Promote, &request.on)) a.button href=(page_of(&request.on)) { "Open " (column.name) } }
                }))
                @if let Ok(proposal) = &proposal { (changes(&request, &proposal.preview)) }
            }
        }
        @for (rotation, stage) in waiting_rotations(snapshot) {
            @let on = rotation.subject().to_string();
            (card(&format!("stage-{on}"), &format!("{on} waits for stage {stage}"), &html! {
                .actions { (button(Action::Promote, &on)) a.button href=(page_of(&on)) { "Open " (rotation.copy.name) } }
            }))
        }
        @for platform in &snapshot.platforms {
            @let object = snapshot.object(&Owner::Platform(platform.name.clone()));
            (actions(&format!("actions-{}", platform.name), &format!("Actions on Platform {} and its clusters", platform.name), object))
        }
    };
    WebPage::new("Approvals", body)
}
