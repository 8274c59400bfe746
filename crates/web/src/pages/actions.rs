//! Who did what to an object in the shared view.

use chandler_inspect::rollout::RecordedAction;
use maud::{Markup, html};
use serde_json::Value;

use crate::widgets::{card, message, table, time};

pub fn actions(id: &str, title: &str, object: &Value) -> Markup {
    let all = RecordedAction::all(object);
    let rows = all.iter().map(|it| {
        let revision = html! { @if let Some(revision) = &it.revision { code { (revision) } } };
        [time(it.time), html! { (it.by) }, message(&it.summary), revision]
    });
    html! { @if !all.is_empty() { (card(id, title, &table(["When", "By", "Action", "At revision"], rows))) } }
}
