//! The pages that say what to do when there is nothing to show.

use chandler_core::object::Cause;
use http::StatusCode;
use maud::{Markup, html};

use super::frame::{WebPage, remedy};
use crate::{view_state::ViewState, widgets::message};

pub fn advice(title: &str, paragraphs: &[&str]) -> WebPage {
    WebPage::new(title, advice_card(title, paragraphs, &html! {}))
}

pub fn advice_card(title: &str, paragraphs: &[&str], actions: &Markup) -> Markup {
    html! { section #advice .card.advice { h1 { (title) } @for text in paragraphs { p { (message(text)) } } (actions) } }
}

fn dead_end(status: StatusCode, title: &str, text: &str) -> WebPage {
    let way_out = html! { .actions { a.button href="/" { "Go to the fleet" } } };
    WebPage { status, ..WebPage::new(title, advice_card(title, &[text], &way_out)) }
}

/// Until the provisioner has been listed.
pub fn unavailable(view_state: &ViewState) -> WebPage {
    let Some(outage) = &view_state.outage else {
        return advice("Reading the provisioner", &["The fleet appears here as soon as it is listed."]);
    };
    let (status, title) = match outage.failure.cause {
        _ if view_state.is_shared => (StatusCode::SERVICE_UNAVAILABLE, "The view cannot read the provisioner"),
        Cause::Forbidden => (StatusCode::FORBIDDEN, "You may not see this fleet"),
        Cause::Unauthorized => (StatusCode::FORBIDDEN, "The provisioner does not know you"),
        Cause::NotFound => (StatusCode::SERVICE_UNAVAILABLE, "Chandler is not installed on this cluster"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "The provisioner does not answer"),
    };
    WebPage {
        status,
        ..advice(title, &[remedy(view_state, outage), &format!("{}: {}", view_state.server, outage.failure)])
    }
}

pub fn not_found(what: &str) -> WebPage {
    let text = "It may have been deleted, or its name may be mistyped. The fleet page lists all that there is.";
    dead_end(StatusCode::NOT_FOUND, &format!("There is no {what}"), text)
}

pub fn bad_address(status: StatusCode) -> WebPage {
    let text =
        "A part of it is missing or mistyped, so nothing was done. Start from the fleet page, and follow its links.";
    WebPage { is_live: false, ..dead_end(status, "This address cannot be read", text) }
}
