//! One cluster.

use chandler_core::object::Owner;
use chandler_inspect::status::overview::{Cell, ClusterOverview, Overview};
use jiff::Timestamp;
use maud::html;

use super::frame::{WebPage, heading, suspension};
use crate::widgets::{
    badge, card, chips, cluster_address, facts, nothing, owner_link, panel, problems, state_badge, suspend_button,
    table, time, url,
};

pub fn cluster(platform: &Overview, cluster: &ClusterOverview) -> WebPage {
    let on = cluster_address(&platform.name, &cluster.name);
    let expiry = |expiry: Option<Timestamp>, otherwise: &str| {
        Some(html! { @match expiry {
            Some(at) if at <= Timestamp::now() => { (badge(Cell::Failing, "expired")) " " (time(at)) },
            Some(at) => (time(at)),
            None => span.quiet { (otherwise) },
        } })
    };
    let answers = match (cluster.reachable, cluster.is_down()) {
        (true, _) => badge(Cell::Ready, "yes"),
        (_, true) => badge(Cell::Failing, "no"),
        _ => badge(Cell::Pending, "not asked yet"),
    };
    let labels = cluster.labels.iter().map(|(key, value)| format!("{key}={value}"));
    let facts = facts([
        ("Answers", Some(answers)),
        ("Reached", cluster.tunnel.then(|| html! { "through its tunnel, by only the operator" })),
        ("Kubernetes", cluster.version.as_ref().map(|it| html! { (it) })),
        ("Credential expires", expiry(cluster.credential_expiry, "it does not say")),
        ("First token expires", expiry(cluster.token_expiry, "it has no token")),
        ("Role", (platform.primary.as_ref() == Some(&cluster.name)).then(|| html! { "primary" })),
        ("Labels", (!cluster.labels.is_empty()).then(|| chips(labels))),
    ]);
    let columns = platform.objects.iter().filter(|it| matches!(it.owner, Owner::Namespace(_) | Owner::Service(_)));
    let mut placed: Vec<_> = columns.filter_map(|it| Some((*it.clusters.get(&cluster.name)?, it))).collect();
    placed.sort_by_key(|(state, _)| *state);
    let rows = placed.iter().map(|(state, it)| [owner_link(&it.owner), html! { (it.kind) }, state_badge(*state)]);
    let placed = match placed.is_empty() {
        true => nothing("Nothing yet. A namespace or a service comes here when its placement selects this cluster."),
        false => table(["Name", "Kind", "State"], rows),
    };
    let kind = format!("Cluster of {}", platform.name);
    let body = html! {
        (heading(&kind, &cluster.name, &state_badge(cluster.state.standing()), &suspend_button(cluster.state.suspended, &on)))
        section #facts .card { (facts) }
        (suspension(platform, "this cluster", cluster.state.suspended))
        (problems(&cluster.state))
        (card("placed", "Placed here", &placed))
        (panel("events", "Recent Events", &url("/panel/events", &[("on", &on)]), &cluster.state.reason))
    };
    WebPage::new(cluster.name.as_str(), body)
}
