//! The parts that pages and panels are made of. maud escapes all text, and nothing here turns that off.

use std::{collections::BTreeSet, fmt::Display};

use chandler_api::{Name, workload_cluster_name};
use chandler_core::{clip::one_line, object::Owner};
use chandler_inspect::{
    status::{
        counts::Tally,
        overview::{Cell, Readiness},
        problems::{CUT, ProblemList},
    },
    text::count,
};
use jiff::Timestamp;
use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::action::{Action, ActionRequest};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
const MAX_MESSAGE_BYTES: usize = 1200;
/// Each link to an action has this attribute. In a page's text every quote and `<` is escaped, so only such a link matches.
const TARGET: &str = " data-on=\"";

/// A path with the parameters that have a value.
pub fn url(path: &str, parameters: &[(&str, &str)]) -> String {
    let given = parameters.iter().filter(|(_, value)| !value.is_empty());
    let query: Vec<_> = given.map(|(key, value)| format!("{key}={}", utf8_percent_encode(value, RESERVED))).collect();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{}", query.join("&")) }
}

/// `KIND/NAME`, as the commands take it.
pub fn address(owner: &Owner) -> String {
    let kind = match owner {
        Owner::Platform(_) => "platform",
        Owner::Class(_) => "class",
        Owner::Namespace(_) => "namespace",
        Owner::Service(_) => "service",
        Owner::Refresh(_) => "refresh",
    };
    format!("{kind}/{}", owner.name())
}

pub fn cluster_address(platform: &str, cluster: &str) -> String {
    format!("cluster/{}", workload_cluster_name(platform, cluster))
}

/// The page of what has this address.
pub fn page_of(address: &str) -> String {
    match address.split_once('/') {
        Some(("platform", _)) | None => "/".to_owned(),
        Some(("secret", copy)) if let Some((namespace, name)) = copy.split_once('/') => {
            format!("/secret/{}/{}", utf8_percent_encode(namespace, RESERVED), utf8_percent_encode(name, RESERVED))
        }
        Some((kind, name)) => {
            format!("/{}/{}", utf8_percent_encode(kind, RESERVED), utf8_percent_encode(name, RESERVED))
        }
    }
}

pub fn owner_link(owner: &Owner) -> Markup {
    html! { a href=(page_of(&address(owner))) { (owner.name()) } }
}

pub fn cluster_link(platform: &str, cluster: &str) -> Markup {
    html! { a href=(page_of(&cluster_address(platform, cluster))) { (cluster) } }
}

/// The page that asks.
pub fn question_url(ActionRequest { action, on, to, id, .. }: &ActionRequest) -> String {
    let (to, id) = (to.as_deref().unwrap_or_default(), id.map(|it| it.to_string()).unwrap_or_default());
    url("/confirm", &[("action", &action.to_string()), ("on", on), ("to", to), ("id", &id)])
}

/// The first of these clusters, and how many more there are.
pub fn cluster_chips<'a>(platform: &str, clusters: impl IntoIterator<Item = &'a Name>, limit: usize) -> Markup {
    let mut clusters = clusters.into_iter();
    let shown: Vec<_> = clusters.by_ref().take(limit).map(|it| cluster_link(platform, it)).collect();
    let more = clusters.count();
    chips(shown.into_iter().chain((more > 0).then(|| html! { span.quiet { "and " (more) " more" } })))
}

/// What a count of the ready ones leaves out.
pub fn remarks(tally: &Tally) -> Markup {
    let remarks = tally.remarks();
    html! { @if !remarks.is_empty() { " " small.remarks { (remarks.join(", ")) } } }
}

/// Leads to the page that asks.
pub fn button(action: Action, address: &str) -> Markup {
    let is_decision = matches!(action, Action::Approve | Action::Promote);
    html! {
        a.button.primary[is_decision] href=(question_url(&ActionRequest::new(action, address))) data-on=(address) {
            (action.label()) "…"
        }
    }
}

/// The addresses of what a page offers actions on.
pub fn action_targets(page: &str) -> BTreeSet<&str> {
    page.split(TARGET).skip(1).filter_map(|rest| Some(rest.split_once('"')?.0)).collect()
}

/// People with different rights share a rendering, so the actions that one of them may not take are cut out of it.
pub fn without_actions(mut page: String, barred: &BTreeSet<&str>) -> String {
    for on in barred {
        let attribute = format!("{TARGET}{on}\"");
        while let Some(at) = page.find(&attribute)
            && let Some((start, end)) = page[..at].rfind("<a ").zip(page[at..].find("</a>"))
        {
            page.replace_range(start..at + end + "</a>".len(), "");
        }
    }
    page
}

pub fn suspend_button(is_suspended: bool, address: &str) -> Markup {
    button(if is_suspended { Action::Resume } else { Action::Suspend }, address)
}

/// Each state has a shape of its own, so that none is told by colour alone.
pub fn glyph(state: Cell) -> &'static str {
    match state {
        Cell::Failing => "✕",
        Cell::Unsynced => "!",
        Cell::Pending => "◔",
        Cell::Undone => "↶",
        Cell::Suspended => "‖",
        Cell::Disabled => "–",
        Cell::Standby => "○",
        Cell::Ready => "✓",
    }
}

pub fn badge(state: Cell, text: impl Display) -> Markup {
    html! { span.badge.(state) { span.glyph aria-hidden="true" { (glyph(state)) } (text) } }
}

pub fn state_badge(state: Cell) -> Markup {
    badge(state, state)
}

/// Text from a cluster or a status, with what stands in backticks set as code.
pub fn message(text: &str) -> Markup {
    html! {
        @for (at, part) in one_line(text, MAX_MESSAGE_BYTES).split('`').enumerate() {
            @if at % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

/// The page is refreshed every half minute at least, so it speaks in minutes.
pub fn time(time: Timestamp) -> Markup {
    let minutes = time.duration_since(Timestamp::now()).as_mins();
    let length = match minutes.unsigned_abs() as usize {
        length @ ..120 => count(length, "minute"),
        length @ ..2880 => count(length / 60, "hour"),
        length => count(length / 1440, "day"),
    };
    let exact = time.strftime("%Y-%m-%d %H:%M UTC").to_string();
    html! {
        time datetime=(time) title=(exact) {
            @if minutes == 0 { "now" } @else if minutes > 0 { "in " (length) } @else { (length) " ago" }
        }
    }
}

pub fn card(id: &str, title: &str, body: &Markup) -> Markup {
    html! { section.card id=(id) { h2 { (title) } (body) } }
}

pub fn nothing(text: &str) -> Markup {
    html! { p.quiet { (message(text)) } }
}

/// In a narrow window each row is a block, and each cell has its column's title beside it.
pub fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [Markup; N]>) -> Markup {
    html! {
        .scroll tabindex="0" { table {
            thead { tr { @for title in head { th scope="col" { (title) } } } }
            tbody { @for row in rows {
                tr { @for (at, (title, cell)) in head.iter().zip(row).enumerate() {
                    @if at == 0 { th scope="row" { (cell) } } @else { td data-label=(title) { (cell) } }
                } }
            } }
        } }
    }
}

/// The ones that have a value.
pub fn facts<const N: usize>(facts: [(&str, Option<Markup>); N]) -> Markup {
    html! { dl.facts { @for (name, value) in facts { @if let Some(value) = value { div { dt { (name) } dd { (value) } } } } } }
}

pub fn chips(all: impl IntoIterator<Item = impl maud::Render>) -> Markup {
    html! { ul.chips { @for chip in all { li { (chip) } } } }
}

/// Each message ends with its next step.
pub fn problems(state: &Readiness) -> Markup {
    let ProblemList { entries, is_cut } = ProblemList::of(state);
    html! {
        @if !entries.is_empty() {
            (card("problems", "Problems and next steps", &html! {
                ul.notes { @for listed in &entries {
                    li {
                        (badge(if listed.problem.is_fault() { Cell::Failing } else { Cell::Pending }, &listed.problem.reason))
                        p {
                            @if !listed.clusters.is_empty() { strong { (listed.places()) ":" } " " }
                            (message(&listed.problem.message))
                        }
                    }
                } }
                @if is_cut { (nothing(CUT)) }
            }))
        }
    }
}

/// A card that the script fills from `source`. A change of `version` has it filled again at once.
pub fn panel(id: &str, title: &str, source: &str, version: &str) -> Markup {
    html! {
        section.card id=(id) data-source=(source) data-version=(version) {
            h2 { (title) }
            .content { p.quiet { "Loading… " noscript { a href=(source) { "Open it" } } } }
        }
    }
}

/// A window on a long list.
pub struct Slice<'a, T> {
    pub items: &'a [T],
    start: usize,
    size: usize,
    total: usize,
}

impl<'a, T> Slice<'a, T> {
    pub fn new(all: &'a [T], start: usize, size: usize) -> Self {
        let start = start.min(all.len().saturating_sub(1) / size * size);
        Self { items: &all[start..all.len().min(start + size)], start, size, total: all.len() }
    }

    /// `link` leads to the window that starts there.
    pub fn pager(&self, noun: &str, link: impl Fn(&str) -> String) -> Markup {
        let end = self.start + self.items.len();
        html! {
            @if self.items.len() < self.total {
                nav.pager aria-label=(noun) {
                    span { (noun) " " (self.start + 1) " to " (end) " of " (self.total) }
                    @if self.start > 0 { a.button href=(link(&self.start.saturating_sub(self.size).to_string())) { "Previous" } }
                    @if end < self.total { a.button href=(link(&end.to_string())) { "Next" } }
                }
            }
        }
    }
}
