//! The page that asks before an action, and the one that says why nothing was done.

use chandler_core::object::{Cause, Failure};
use http::StatusCode;
use maud::html;

use super::frame::WebPage;
use crate::{
    action::{Action, ActionRequest, Proposal},
    widgets::{chips, message, page_of, panel, url},
};

pub fn confirm(action_request: &ActionRequest, proposal: &Proposal, basis: &str) -> WebPage {
    let body = html! {
        section #question .card.advice {
            h1 { (proposal.question) }
            @for effect in &proposal.effects { p { (effect) } }
            @if action_request.action == Action::Approve {
                ul.steps { @for item in &proposal.items { li { (item) } } }
            } @else {
                (chips(&proposal.items))
            }
            form.actions method="post" action="/act" {
                input type="hidden" name="action" value=(action_request.action);
                input type="hidden" name="on" value=(action_request.on);
                @if let Some(to) = &action_request.to { input type="hidden" name="to" value=(to); }
                input type="hidden" name="shown" value=(basis);
                button.button.primary.danger[action_request.action == Action::Approve] { (action_request.action.label()) }
                a.button href=(page_of(&action_request.on)) { "Cancel" }
            }
        }
        @if let Some((from, to)) = &proposal.change {
            (panel("difference", "What changes", &url("/panel/difference", &[("on", &action_request.on), ("from", from), ("to", to)]), ""))
        }
    };
    WebPage { is_live: false, ..WebPage::new(action_request.action.label(), body) }
}

pub fn refused(action_request: &ActionRequest, error: &anyhow::Error) -> WebPage {
    let cause = error.downcast_ref::<Failure>().map(|failure| failure.cause);
    let (status, title) = match cause {
        Some(Cause::Forbidden | Cause::Unauthorized) => (StatusCode::FORBIDDEN, "Nothing was done"),
        // The answer may have been lost after the patch was stored.
        Some(Cause::Unreachable | Cause::Server) => (StatusCode::BAD_GATEWAY, "It is not known whether this was done"),
        _ => (StatusCode::CONFLICT, "Nothing was done"),
    };
    let again = [
        ("action", &*action_request.action.to_string()),
        ("on", &action_request.on),
        ("to", action_request.to.as_deref().unwrap_or_default()),
    ];
    let body = html! {
        section #refusal .card.advice {
            h1 { (title) }
            p { (action_request.on) ": " (message(&format!("{error:#}"))) "." }
            @if cause == Some(Cause::Forbidden) { p { "Ask for the right to patch it, or ask someone who has that right." } }
            .actions {
                @if action_request.shown.is_some() { a.button.primary href=(url("/confirm", &again)) { "Review it again" } }
                a.button href=(page_of(&action_request.on)) { "Back" }
            }
        }
    };
    WebPage { status, is_live: false, ..WebPage::new(title, body) }
}
