//! One namespace, service, class or refresh.

use chandler_api::{Name, NamespaceRequestSpec, ServiceStatus, SourceEntry};
use chandler_core::{
    json::{Meta, ObjectExt},
    object::Owner,
    plan::{Location, Remote},
    redact::without_credentials,
};
use chandler_inspect::{
    live::current_condition,
    offline::render::yaml,
    redact::SpecRedactor,
    status::overview::{Cell, Column, Overview},
};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    frame::{WebPage, heading},
    rollout,
};
use crate::{
    panels::PanelQuery,
    view_state::FleetSnapshot,
    widgets::{
        Slice, address, badge, card, chips, cluster_link, facts, message, nothing, owner_link, page_of, panel,
        problems, state_badge, suspend_button, table, url,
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
}

pub fn object(snapshot: &FleetSnapshot, platform: &Overview, column: &Column, query: &PanelQuery) -> WebPage {
    let (object, on) = (snapshot.object(&column.owner), address(&column.owner));
    let spec: ShownSpec = object.spec_as();
    let link = |wrap: fn(Name) -> Owner| move |name: &Name| owner_link(&wrap(name.clone()));
    let ready = column.clusters.values().filter(|it| **it >= Cell::Standby).count();
    let facts = facts([
        ("Ready on", Some(html! { (ready) " of " (column.clusters.len()) " clusters" })),
        (
            "Secrets synced",
            column.state.synced.as_deref().map(|status| match status {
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
    let actions = html! { (rollout::actions(column)) (suspend_button(column.state.suspended, &on)) };
    let body = html! {
        (heading(&format!("{} of {}", column.kind, platform.name), &column.name, &state_badge(column.standing()), &actions))
        section #facts .card { (facts) }
        (problems(&platform.name, &column.state.problems, |name| platform.fleet.members.contains_key(name)))
        (rollout::pipeline(platform, column))
        (card("clusters", "Clusters", &html! {
            @if clusters.is_empty() { (nothing("It is placed on no cluster.")) }
            (chips(window.items.iter().map(cluster)))
            (window.pager("Clusters", |start| url(&page_of(&on), &[("start", start)])))
        }))
        @if !clusters.is_empty() {
            @if is_namespace || !spec.managed_namespaces.is_empty() { (panel("secrets", "Secrets", &source("secrets"), version)) }
            @if column.rollout.is_some() { (panel("objects", "Objects and their health", &source("objects"), version)) }
        }
        (sources(&spec.sources, &object.status_as()))
        (values(snapshot, &spec.values, if is_namespace { "Values" } else { "Default values" }))
        (users(platform, column))
        (requests(snapshot, column, spec.requested_by.as_ref()))
        (rollout::history(column, query))
    };
    WebPage::new(column.name.as_str(), body)
}

fn sources(all: &[SourceEntry], status: &ServiceStatus) -> Markup {
    let rows = html! {
        @for source in all {
            @let resolved = status.sources.iter().find(|it| it.name == source.name);
            tr {
                th scope="row" { (source.name) }
                td { (source_address(source).unwrap_or_default()) }
                td { @match resolved { Some(it) => code { (it.digest) }, None => span.quiet { "not fetched yet" } } }
            }
        }
    };
    html! { @if !all.is_empty() { (card("sources", "Sources", &table(&["Name", "From", "Digest"], &rows))) } }
}

/// `None` for an entry that the API server would refuse.
fn source_address(source: &SourceEntry) -> Option<String> {
    Some(match Location::of(source)?.remote {
        Remote::File(address) | Remote::Oci(address) => without_credentials(&address),
        Remote::Chart { repository, chart, version } => {
            format!("{chart} {version} from {}", without_credentials(&repository))
        }
    })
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

/// The one that a namespace was made for, or all that ask for a class.
fn requests(snapshot: &FleetSnapshot, column: &Column, team: Option<&Name>) -> Markup {
    let is_its = |request: &&Value| match &column.owner {
        Owner::Class(class) => NamespaceRequestSpec::deserialize(request.spec()).is_ok_and(|it| it.class == *class),
        owner => team.is_some_and(|team| request.namespace() == team) && request.name() == owner.name(),
    };
    let found: Vec<_> = snapshot.requests.iter().filter(is_its).collect();
    let rows = html! {
        @for request in &found {
            @let ready = current_condition(request, "Ready");
            @let is_refused = current_condition(request, "Stalled").is_some_and(|it| it.is_true());
            @let state = if is_refused { Cell::Failing } else if ready.is_some_and(|it| it.is_true()) { Cell::Ready } else { Cell::Pending };
            tr {
                th scope="row" { (request.namespace()) "/" (request.name()) }
                td { (badge(state, ready.map_or("NotObserved", |it| it.reason))) }
                td { (message(ready.map_or("", |it| it.message))) }
            }
        }
    };
    html! { @if !found.is_empty() { (card("requests", "Requests", &table(&["Request", "State", "Message"], &rows))) } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_source_shows_its_address_and_no_password() {
        let shown = |mut source: Value| {
            source["name"] = "app".into();
            source_address(&serde_json::from_value(source).unwrap()).unwrap()
        };
        let file = |url: &str| shown(json!({ "url": url, "digest": "sha256:0" }));
        let chart = |url: &str| shown(json!({ "helm": { "repository": url, "chart": "app", "version": "1.0.0" } }));
        assert_eq!(file("https://example.com/app.yaml"), "https://example.com/app.yaml");
        assert_eq!(shown(json!({ "oci": "oci://example.com/app:1" })), "oci://example.com/app:1");
        assert_eq!(chart("https://example.com"), "app 1.0.0 from https://example.com");
        for address in [file("https://me:hunter2@example.com/app.yaml"), chart("https://me:hunter2@example.com")] {
            assert!(address.contains("example.com") && !address.contains("hunter2"), "{address}");
        }
    }
}
