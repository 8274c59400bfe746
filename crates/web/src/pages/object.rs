//! One namespace, service, class or refresh.

use chandler_api::{Name, RolloutPhase, SourceEntry};
use chandler_core::{
    json::{Meta, ObjectExt},
    object::Owner,
};
use chandler_inspect::{
    offline::render::yaml,
    redact::SpecRedactor,
    status::overview::{Cell, Column, Overview},
};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    frame::{WebPage, heading, suspension},
    requests, rollout, rotation,
    sources::sources,
};
use crate::{
    attention::missing_platform,
    panels::PanelQuery,
    view_state::FleetSnapshot,
    widgets::{
        Slice, address, badge, card, chips, cluster_link, facts, message, nothing, owner_link, page_of, panel,
        problems, remarks, state_badge, suspend_button, url,
    },
};

/// The parts of a spec that are shown. Its manifests are not, since they may hold Secrets.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ShownSpec {
    values: Map<String, Value>,
    sources: Vec<SourceEntry>,
    requested_by: Option<Name>,
    deletion_policy: Option<String>,
    mode: Option<String>,
    depends_on: Vec<Name>,
    managed_namespaces: Vec<Value>,
    servers: Vec<Value>,
    distribute: Vec<Value>,
}

pub fn object(snapshot: &FleetSnapshot, platform: &Overview, column: &Column, query: &PanelQuery) -> WebPage {
    let (object, on) = (snapshot.object(&column.owner), address(&column.owner));
    let spec: ShownSpec = object.spec_as();
    let link = |wrap: fn(Name) -> Owner| move |name: &Name| owner_link(&wrap(name.clone()));
    let (tally, undo) = (&column.tally, rollout::undo(column));
    let running = undo.map(|(to, _)| html! { code { (to) } " on " (tally.undone) " of " (tally.total) " clusters" });
    let facts = facts([
        ("Healthy since the undo", running),
        ("Ready on", undo.is_none().then(|| html! { (tally.ready) " of " (tally.total) " clusters" (remarks(tally)) })),
        (
            "Secrets synced",
            column.state.synced.as_deref().filter(|_| !column.clusters.is_empty()).map(|status| match status {
                "True" => badge(Cell::Ready, "yes"),
                "False" => badge(Cell::Unsynced, "no"),
                _ => badge(Cell::Pending, "not reported yet"),
            }),
        ),
        ("Class", (!column.classes.is_empty()).then(|| chips(column.classes.iter().map(link(Owner::Class))))),
        ("Requested by", spec.requested_by.as_ref().map(|team| html! { "the team in " code { (team) } })),
        ("Deletion policy", spec.deletion_policy.as_ref().map(|it| html! { (it) })),
        ("Mode", spec.mode.as_ref().map(|it| html! { (it) })),
        ("Depends on", (!spec.depends_on.is_empty()).then(|| chips(spec.depends_on.iter().map(link(Owner::Service))))),
    ]);
    let clusters = column.clusters_worst_first();
    let window = Slice::new(&clusters, query.start, PanelQuery::CLUSTERS);
    let cluster =
        |(name, state): &(&Name, Cell)| html! { (cluster_link(&platform.name, name)) " " (state_badge(*state)) };
    let version = object.meta(Meta::ResourceVersion).as_str().unwrap_or_default();
    let source = |name: &str| url(&format!("/panel/{name}"), &[("on", &on), ("start", &query.start.to_string())]);
    let is_namespace = matches!(column.owner, Owner::Namespace(_));
    // A cluster may have the namespaces of another revision.
    let has_other_revisions =
        column.rollout.as_ref().is_some_and(|it| it.history.len() > 1 && it.phase != RolloutPhase::Complete);
    let may_have_secrets = is_namespace
        || (matches!(column.owner, Owner::Service(_))
            && (has_other_revisions
                || !spec.managed_namespaces.is_empty()
                || !spec.servers.is_empty()
                || !spec.distribute.is_empty()));
    let values_title = match undo {
        _ if is_namespace => "Values",
        Some(_) => "Default values of the withdrawn spec",
        None => "Default values",
    };
    let actions = html! { (rollout::actions(column)) (suspend_button(column.state.suspended, &on)) };
    let body = html! {
        (heading(&format!("{} of {}", column.kind, platform.name), &column.name, &state_badge(column.standing()), &actions))
        (suspension(platform, &column.owner.to_string(), column.state.suspended))
        @if column.state.disabled {
            p #disabled .banner.disabled {
                strong { "This service is switched off." } " It is withdrawn from every cluster until " code { "spec.enabled" } " is true."
            }
        }
        @if let Some((to, withdrawn)) = undo {
            p #withdrawn .banner.undone {
                strong { "The spec is withdrawn." } " It states revision " code { (withdrawn) } ", and clusters are given "
                code { (to) } " until its content changes."
            }
        }
        section #facts .card { (facts) }
        (problems(&column.state))
        (rollout::pipeline(platform, column, &snapshot.strategy(platform, &column.owner)))
        (rotation::cards(snapshot, platform, &column.owner))
        (card("clusters", "Clusters", &html! {
            @if clusters.is_empty() { (nothing("It is placed on no cluster.")) }
            (chips(window.items.iter().map(cluster)))
            (window.pager("Clusters", |start| url(&page_of(&on), &[("start", start)])))
        }))
        @if !clusters.is_empty() {
            @if may_have_secrets { (panel("secrets", "Secrets", &source("secrets"), version)) }
            @if column.rollout.is_some() { (panel("objects", "Objects and their health", &source("objects"), version)) }
        }
        (sources(platform, column, &spec.sources))
        @if let Some((to, _)) = undo {
            (panel("running", "What the clusters are given", &url("/panel/difference", &[("on", &on), ("to", to)]), ""))
        }
        (values(snapshot, &spec.values, values_title))
        (users(platform, column))
        (requests::of(snapshot, column, spec.requested_by.as_ref()))
        (rollout::history(column, query))
    };
    WebPage::new(column.name.as_str(), body)
}

/// For an object whose Platform does not exist.
pub fn stray(snapshot: &FleetSnapshot, column: &Column) -> WebPage {
    let body = html! {
        (heading(column.kind, &column.name, &state_badge(column.standing()), &html! {}))
        (card("problems", "Problems and next steps", &html! { p { (message(&missing_platform(snapshot, column))) } }))
    };
    WebPage::new(column.name.as_str(), body)
}

fn values(snapshot: &FleetSnapshot, values: &Map<String, Value>, title: &str) -> Markup {
    if values.is_empty() {
        return html! {};
    }
    let mut shown = json!({ "values": values });
    SpecRedactor::new(&snapshot.own).variables(&mut shown, &mut Value::Null);
    card("values", title, &html! { pre tabindex="0" { (yaml(&shown["values"]).unwrap_or_default()) } })
}

fn users(platform: &Overview, class: &Column) -> Markup {
    let mut users: Vec<_> = platform.users_of(&class.owner).collect();
    users.sort_by_cached_key(|it| it.standing());
    let chip = |user: &&Column| html! { (owner_link(&user.owner)) " " (state_badge(user.standing())) };
    html! { @if !users.is_empty() { (card("users", "Used by", &chips(users.iter().map(chip)))) } }
}
