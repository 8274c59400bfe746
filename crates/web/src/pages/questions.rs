//! The page that asks before an action, and the one that says why nothing was done.

use chandler_core::object::{Cause, Failure};
use http::StatusCode;
use maud::html;

use super::frame::WebPage;
use crate::{
    action::{Deed, Proposal, Wish},
    widgets::{chips, message, page_of, panel, url},
};

pub fn confirm(wish: &Wish, proposal: &Proposal, basis: &str) -> WebPage {
    let body = html! {
        section #question .card.advice {
            h1 { (proposal.question) }
            @for effect in &proposal.effects { p { (effect) } }
            @if wish.action == Deed::Approve {
                ul.steps { @for item in &proposal.items { li { (item) } } }
            } @else {
                (chips(&proposal.items))
            }
            form.actions method="post" action="/act" {
                input type="hidden" name="action" value=(wish.action);
                input type="hidden" name="on" value=(wish.on);
                @if let Some(to) = &wish.to { input type="hidden" name="to" value=(to); }
                input type="hidden" name="shown" value=(basis);
                button.button.primary.danger[wish.action == Deed::Approve] { (wish.action.label()) }
                a.button href=(page_of(&wish.on)) { "Cancel" }
            }
        }
        @if let Some((from, to)) = &proposal.change {
            (panel("difference", "What changes", &url("/panel/difference", &[("on", &wish.on), ("from", from), ("to", to)]), ""))
        }
    };
    WebPage { is_live: false, ..WebPage::new(wish.action.label(), body) }
}

pub fn refused(wish: &Wish, error: &anyhow::Error) -> WebPage {
    let cause = error.downcast_ref::<Failure>().map(|failure| failure.cause);
    let (status, title) = match cause {
        Some(Cause::Forbidden | Cause::Unauthorized) => (StatusCode::FORBIDDEN, "Nothing was done"),
        // The answer may have been lost after the patch was stored.
        Some(Cause::Unreachable | Cause::Server) => (StatusCode::BAD_GATEWAY, "It is not known whether this was done"),
        _ => (StatusCode::CONFLICT, "Nothing was done"),
    };
    let again =
        [("action", &*wish.action.to_string()), ("on", &wish.on), ("to", wish.to.as_deref().unwrap_or_default())];
    let body = html! {
        section #refusal .card.advice {
            h1 { (title) }
            p { (wish.on) ": " (message(&format!("{error:#}"))) "." }
            @if cause == Some(Cause::Forbidden) { p { "Ask for the right to patch it, or ask someone who has that right." } }
            .actions {
                @if wish.shown.is_some() { a.button.primary href=(url("/confirm", &again)) { "Review it again" } }
                a.button href=(page_of(&wish.on)) { "Back" }
            }
        }
    };
    WebPage { status, is_live: false, ..WebPage::new(title, body) }
}
