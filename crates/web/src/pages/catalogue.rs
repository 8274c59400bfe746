//! A list of objects, each with its own state.

use chandler_inspect::status::overview::{Cell, Column};
use maud::{Markup, html};

use super::rollout::phase_badge;
use crate::{
    search::SearchQuery,
    widgets::{Slice, card, owner_link, state_badge, table},
};

const ROWS: usize = 50;

pub fn catalogue(id: &str, title: &str, all: &[&Column], query: &SearchQuery) -> Markup {
    let window = Slice::new(all, query.object, ROWS);
    let rows = window.items.iter().map(|column| {
        let (state, rollout) = (column.standing(), column.rollout.as_ref());
        let has_reason = state == Cell::Failing && !column.state.ready;
        [
            owner_link(&column.owner),
            html! { (column.kind) },
            html! { (state_badge(state)) @if has_reason { " " small { (column.state.reason) } } },
            html! { @if let Some(rollout) = rollout.filter(|_| !column.state.disabled) {
                (phase_badge(rollout.phase)) @if let Some(stage) = &rollout.stage { " at " (stage) }
            } },
            html! { @if let Some(revision) = rollout.and_then(|it| it.revision.as_ref()) { code { (revision) } } },
        ]
    });
    html! {
        @if !all.is_empty() {
            (card(id, title, &html! {
                (table(["Name", "Kind", "State", "Rollout", "Revision"], rows))
                (window.pager("Objects", |start| query.moved("object", start)))
            }))
        }
    }
}
