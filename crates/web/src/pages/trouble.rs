//! The pages that say what to do when there is nothing to show.

use chandler_core::object::Cause;
use http::StatusCode;
use maud::html;

use super::frame::{WebPage, remedy};
use crate::{view_state::ViewState, widgets::message};

pub fn advice(title: &str, paragraphs: &[&str]) -> WebPage {
    let body =
        html! { section #advice .card.advice { h1 { (title) } @for text in paragraphs { p { (message(text)) } } } };
    WebPage::new(title, body)
}

/// Until the provisioner has been listed.
pub fn unavailable(view_state: &ViewState) -> WebPage {
    let Some(outage) = &view_state.outage else {
        return advice("Reading the provisioner", &["The fleet appears here as soon as it is listed."]);
    };
    let (status, title) = match outage.failure.cause {
        Cause::Forbidden => (StatusCode::FORBIDDEN, "You may not see this fleet"),
        Cause::Unauthorized => (StatusCode::FORBIDDEN, "The provisioner does not know you"),
        Cause::NotFound => (StatusCode::SERVICE_UNAVAILABLE, "Chandler is not installed on this cluster"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "The provisioner does not answer"),
    };
    WebPage { status, ..advice(title, &[remedy(outage), &format!("{}: {}", view_state.server, outage.failure)]) }
}

pub fn not_found(what: &str) -> WebPage {
    let text = "It may have been deleted, or its Platform may be missing. The fleet page lists all that there is.";
    WebPage { status: StatusCode::NOT_FOUND, ..advice(&format!("There is no {what}"), &[text]) }
}
