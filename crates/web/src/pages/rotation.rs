//! The rotation of a staged secret: its stages, and which version each member is given.

use std::collections::BTreeMap;

use chandler_api::Name;
use chandler_core::object::Owner;
use chandler_inspect::status::overview::{Cell, Overview};
use maud::{Markup, html};

use super::{
    frame::{WebPage, heading},
    rollout,
};
use crate::{
    view_state::{FleetSnapshot, ShownRotation},
    widgets::{badge, card, chips, cluster_chips, message, nothing, owner_link, page_of, table, time},
};

const MAX_SHOWN: usize = 20;
const CLUSTERS_OF_A_VERSION: usize = 30;

/// For the page of an owner.
pub fn cards(snapshot: &FleetSnapshot, platform: &Overview, owner: &Owner) -> Markup {
    let mut all: Vec<_> = snapshot.rotations.iter().filter(|it| it.owners.contains(owner)).collect();
    all.sort_by_key(|it| {
        it.state.as_ref().is_none_or(|state| state.is_settled()) && it.status.withdrawn_revision.is_none()
    });
    html! {
        @for rotation in all.iter().take(MAX_SHOWN) {
            @let on = rotation.subject().to_string();
            (card(&format!("rotation-{}", rotation.copy.name), &format!("Rotation of {on}"), &html! {
                (body(platform, rotation))
                .actions { (rollout::buttons(&on, &rotation.status)) a.button href=(page_of(&on)) { "Open" } }
            }))
        }
        @if all.len() > MAX_SHOWN { (nothing(&format!("And {} more staged secrets.", all.len() - MAX_SHOWN))) }
    }
}

pub fn rotation(platform: &Overview, rotation: &ShownRotation) -> WebPage {
    let (on, name) = (rotation.subject().to_string(), format!("{}/{}", rotation.copy.namespace, rotation.copy.name));
    let (phase, actions) = (rollout::phase_badge(rotation.status.phase), rollout::buttons(&on, &rotation.status));
    let page = html! {
        (heading(&format!("Staged secret of {}", platform.name), &name, &phase, &actions))
        (card("rotation", "Rotation", &body(platform, rotation)))
        (card("owners", "Declared by", &chips(rotation.owners.iter().map(owner_link))))
    };
    WebPage::new(&name, page)
}

fn body(platform: &Overview, rotation: &ShownRotation) -> Markup {
    let (status, on) = (&rotation.status, rotation.subject().to_string());
    let mut given = BTreeMap::<_, Vec<&Name>>::new();
    for (member, version) in rotation.versions(platform) {
        given.entry(version).or_default().push(member);
    }
    let members = |version: Option<&String>| {
        cluster_chips(
            &platform.name,
            given.get(&version.cloned()).into_iter().flatten().copied(),
            CLUSTERS_OF_A_VERSION,
        )
    };
    let rows = status.history.iter().map(|entry| {
        let (version, state) = (html! { code { (entry.revision) } }, rollout::revision_state(status, entry));
        [version, time(entry.time), state, members(Some(&entry.revision)), rollout::return_link(&on, status, entry)]
    });
    let other = given
        .contains_key(&None)
        .then(|| [html! { "an earlier value" }, html! {}, badge(Cell::Standby, "not kept"), members(None), html! {}]);
    let down = platform.clusters.iter().filter(|it| it.is_down()).map(|it| &it.name);
    let down: Vec<_> = down.filter(|name| given.values().any(|members| members.contains(name))).collect();
    html! {
        p { (rollout::phase_badge(status.phase)) @if !status.message.is_empty() { " " (message(&status.message)) } }
        (rollout::stages(platform, status, &BTreeMap::new()))
        (table(["Version", "Since", "State", "Members", "Actions"], rows.chain(other)))
        @if !down.is_empty() {
            (nothing("These members cannot be reached, so they may still have another version:"))
            (cluster_chips(&platform.name, down, CLUSTERS_OF_A_VERSION))
        }
    }
}
