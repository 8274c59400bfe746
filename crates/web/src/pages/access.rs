//! What the shared view says to someone who is not signed in, or lacks a right. None of it tells of the fleet.

use http::StatusCode;
use maud::{Markup, html};

use super::{frame::WebPage, trouble::advice_card};
use crate::{identity::Person, widgets::chips};

const MAX_GROUPS: usize = 50;

fn way_in(status: StatusCode, title: &str, text: &str, actions: &Markup) -> WebPage {
    let body = advice_card(title, &[text], &html! { .actions { (actions) } });
    WebPage { status, is_live: false, ..WebPage::new(title, body) }
}

pub fn sign_in_failed(status: StatusCode, cause: &str) -> WebPage {
    let again = html! { a.button.primary href="/sign-in" { "Sign in" } };
    way_in(status, "You are not signed in", &format!("The sign-in has failed, since {cause}."), &again)
}

pub fn session_ended() -> WebPage {
    let again = html! { a.button.primary href="/" { "Go on" } };
    way_in(StatusCode::UNAUTHORIZED, "Your session has ended", "Nothing was done. Sign in, and try it again.", &again)
}

/// `elsewhere` is where the provider ends its own session.
pub fn signed_out(elsewhere: Option<&str>) -> WebPage {
    let actions = html! {
        a.button.primary href="/sign-in" { "Sign in" }
        @if let Some(url) = elsewhere { a.button href=(url) { "Sign out of the provider too" } }
    };
    way_in(StatusCode::OK, "You have signed out", "Your session at the provider is its own, and may go on.", &actions)
}

/// It names the person as a binding must.
pub fn not_allowed(person: &Person) -> WebPage {
    let title = "You may not see this";
    let text = "Ask the platform team for the ClusterRole `chandler-viewer`, which shows the fleet, or for \
                `chandler-team` in your team's namespace. This page goes on by itself once you have the right.";
    let known_as = html! {
        p { "The provisioner knows you as the user " code { (person.name) } @if person.groups.is_empty() { ", in no group." } @else { ", in these groups:" } }
        (chips(person.groups.iter().take(MAX_GROUPS)))
    };
    WebPage { status: StatusCode::FORBIDDEN, ..WebPage::new(title, advice_card(title, &[text], &known_as)) }
}

/// For someone who may see the fleet.
pub fn no_team() -> WebPage {
    let text = "A team appears here once it has a NamespaceRequest that you may list, or a RoleBinding that names you.";
    WebPage::new("Teams", advice_card("There is no team to show", &[text], &html! {}))
}

fn unavailable(title: &str, text: &str) -> WebPage {
    WebPage { status: StatusCode::SERVICE_UNAVAILABLE, ..WebPage::new(title, advice_card(title, &[text], &html! {})) }
}

pub fn rights_unchecked() -> WebPage {
    let text = "The provisioner does not say what you may see, so nothing is shown and nothing was done. \
                This page goes on by itself. If it does not, tell the platform team.";
    unavailable("Your rights cannot be checked", text)
}

pub fn teams_unavailable() -> WebPage {
    unavailable(
        "The provisioner has not been read",
        "This page goes on by itself. If it does not, tell the platform team.",
    )
}
