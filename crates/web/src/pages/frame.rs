//! What stands around every page: the navigation, and any warning that what is shown may be stale.

use chandler_core::object::Cause;
use chandler_inspect::{live::Liveness, status::overview::Overview};
use http::StatusCode;
use maud::{DOCTYPE, Markup, html};

use crate::{
    attention::decisions,
    view_state::{Outage, ViewState},
    widgets::{message, time},
};

pub struct WebPage {
    pub title: String,
    /// Each of its outermost elements has an id, by which the script replaces the ones that change.
    pub body: Markup,
    pub status: StatusCode,
    /// A page that asks a question must not change while it is being read.
    pub is_live: bool,
}

/// Whom a page is for.
#[derive(Clone, Copy)]
pub enum Reader<'a> {
    /// Whoever runs `chandler ui` on their own machine.
    Local,
    /// By their name, someone who may see the fleet.
    Viewer(&'a str),
    /// Likewise, someone who may not.
    Team(&'a str),
    Stranger,
}

impl WebPage {
    pub fn new(title: impl Into<String>, body: Markup) -> Self {
        Self { title: title.into(), body, status: StatusCode::OK, is_live: true }
    }

    pub fn followed_by(self, more: &Markup) -> Self {
        Self { body: html! { (self.body) (more) }, ..self }
    }

    /// `result` is that of the action that led here.
    pub fn render(&self, view_state: &ViewState, result: Option<&str>, reader: Reader) -> Markup {
        let is_local = matches!(reader, Reader::Local);
        let name = match reader {
            Reader::Viewer(name) | Reader::Team(name) => Some(name),
            Reader::Local | Reader::Stranger => None,
        };
        let waiting = view_state.snapshot.as_deref().map_or(0, decisions);
        let current = |title: &str| (self.title == title).then_some("page");
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · Chandler" }
                    link rel="icon" href="/icon.svg";
                    link rel="stylesheet" href="/style.css";
                    script src="/live.js" defer {}
                }
                body data-live[self.is_live] data-shared[!is_local] {
                    a.skip href="#main" { "Skip to the content" }
                    header #top {
                        a.brand href="/" { img src="/icon.svg" alt="" width="24" height="24"; "Chandler" }
                        nav aria-label="Pages" {
                            @if matches!(reader, Reader::Local | Reader::Viewer(_)) {
                                a href="/" aria-current=[current("Fleet")] { "Fleet" }
                                a href="/approvals" aria-current=[current("Approvals")] {
                                    "Approvals" @if waiting > 0 { " " span.count { (waiting) } }
                                }
                            }
                            @if name.is_some() { a href="/teams" aria-current=[current("Teams")] { "Teams" } }
                        }
                        @if is_local { span.server title="The provisioner" { (view_state.server) } }
                        @if let Some(name) = name {
                            form.person method="post" action="/sign-out" { span { (name) } button.button { "Sign out" } }
                        }
                    }
                    p #gone .banner.failing role="alert" hidden {
                        strong { "This page is stale." } " "
                        @if is_local { code { "chandler ui" } " has stopped. Run it again, and open the URL that it prints." }
                        @else { "The view does not answer. This page goes on by itself once it does." }
                    }
                    @if let Some(result) = result { p #done .banner.ready role="status" { (message(result)) } }
                    main #main {
                        #banners aria-live="polite" { (banners(view_state)) }
                        (self.body)
                    }
                }
            }
        }
    }
}

fn banners(view_state: &ViewState) -> Markup {
    html! {
        @if let Some(snapshot) = &view_state.snapshot {
            @if let Some(outage) = &view_state.outage {
                p.banner.failing {
                    strong { "This page is stale." } " The provisioner was lost " (time(outage.since)) ": "
                    (message(&outage.failure.detail)) ". " (message(remedy(view_state, outage)))
                }
            } @else if let Liveness::Down { since } = view_state.operator {
                p.banner.failing {
                    strong { "The operator is down, so these statuses are stale." }
                    @if let Some(since) = since { " It last renewed its Lease " (time(since)) "." }
                    " No token is renewed until it is back. Look at it with "
                    code { "kubectl -n " (view_state.operator_namespace) " describe pods" } "."
                }
            }
            @for gap in &snapshot.gaps { p.banner.pending { (message(gap)) } }
        }
    }
}

pub fn remedy(view_state: &ViewState, outage: &Outage) -> &'static str {
    match outage.failure.cause {
        _ if view_state.is_shared => "This page reconnects by itself. If it does not, tell the platform team.",
        Cause::Forbidden => {
            "Ask for the right to get, list and watch the resources of the API group `chandler.dev`. \
             This page goes on by itself once you have it."
        }
        Cause::Unauthorized => "Sign in again until `kubectl version` works, and run `chandler ui` again.",
        Cause::NotFound => "Choose the provisioner with `--context`, or install Chandler with `chandler bootstrap`.",
        _ => "Check your network, and that `kubectl version` works. This page reconnects by itself.",
    }
}

/// The head of a page about one thing.
pub fn heading(kind: &str, name: &str, state: &Markup, actions: &Markup) -> Markup {
    html! {
        #heading .heading {
            div { p.kind { (kind) } h1 { (name) " " (state) } }
            .actions { (actions) }
        }
    }
}

/// Says who is suspended, if `what` or its Platform is.
pub fn suspension(platform: &Overview, what: &str, is_suspended: bool) -> Markup {
    let who = match (platform.state.suspended, is_suspended) {
        (true, true) => format!("Platform {} is suspended, and so is {what} itself.", platform.name),
        (true, false) => format!("Platform {} is suspended.", platform.name),
        (false, true) => format!("Someone has suspended {what}."),
        (false, false) => return html! {},
    };
    html! {
        p id={ "suspended-" (platform.name) } .banner.suspended {
            strong { (who) } " Chandler writes, repairs and deletes nothing for it. Tokens are still renewed, and access is still revoked."
        }
    }
}
