//! The teams' NamespaceRequests.

use chandler_api::Name;
use chandler_core::{inputs::SharedFields, json::ObjectExt, object::Owner};
use chandler_inspect::{
    live::current_condition,
    status::overview::{Cell, Column},
};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    search::Search,
    view_state::{FleetSnapshot, ShownRequest},
    widgets::{badge, card, message, nothing, table},
};

const MAX_ROWS: usize = 100;

/// The one that a namespace was made for, or all that ask for a class.
pub fn of(snapshot: &FleetSnapshot, column: &Column, team: Option<&Name>) -> Markup {
    let is_its = |request: &&Value| match &column.owner {
        Owner::Class(class) => ShownRequest::deserialize(request.spec()).is_ok_and(|it| it.class == *class),
        owner => team.is_some_and(|team| request.namespace() == team) && request.name() == owner.name(),
    };
    list("Requests", snapshot.requests.iter().map(|it| &**it).filter(is_its).collect())
}

/// No ManagedNamespace stands for these, or for their latest change.
pub fn without_namespace(snapshot: &FleetSnapshot, search: &Search) -> Markup {
    let is_found = |request: &&Value| {
        let namespace = snapshot.object(&Owner::Namespace(request.name().into()));
        let is_granted = namespace.spec_as::<SharedFields>().requested_by == Some(request.namespace());
        (!is_granted || state(request) == Cell::Failing) && search.has_unplaced(request.name(), state(request))
    };
    list("Requests that are not granted", snapshot.requests.iter().map(|it| &**it).filter(is_found).collect())
}

pub fn state(request: &Value) -> Cell {
    let holds = |type_| current_condition(request, type_).is_some_and(|it| it.is_true());
    let is_fault = |reason: &str| reason.parse().is_ok_and(chandler_api::Reason::is_fault);
    match current_condition(request, "Ready") {
        _ if holds("Ready") => Cell::Ready,
        Some(ready) if holds("Stalled") || is_fault(ready.reason) => Cell::Failing,
        _ => Cell::Pending,
    }
}

fn list(title: &str, mut found: Vec<&Value>) -> Markup {
    found.sort_by_cached_key(|request| state(request));
    let rows = found.iter().take(MAX_ROWS).map(|request| {
        let ready = current_condition(request, "Ready");
        [
            html! { (request.namespace()) "/" (request.name()) },
            badge(state(request), ready.map_or("NotObserved", |it| it.reason)),
            message(ready.map_or("", |it| it.message)),
        ]
    });
    html! {
        @if !found.is_empty() {
            (card("requests", title, &html! {
                (table(["Request", "State", "Message"], rows))
                @if found.len() > MAX_ROWS {
                    (nothing(&format!("And {} more: run `kubectl get namespacerequests -A`.", found.len() - MAX_ROWS)))
                }
            }))
        }
    }
}
