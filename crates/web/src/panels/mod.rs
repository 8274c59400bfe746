//! The parts of a page that take further requests. The script asks for them once the page is open. Most show what
//! no status does, so it asks again for as long as the answer has a time.

mod difference;
mod events;
mod objects;
mod path;
mod secrets;

use std::time::Duration;

use anyhow::{Context, bail};
use chandler_api::Name;
use chandler_core::object::{Cause, Failure};
use chandler_inspect::{
    live::ProvisionerClient,
    names::{ResourceRef, subject},
};
use jiff::Timestamp;
use maud::{Markup, html};
use serde::Deserialize;

use crate::{
    view_state::FleetSnapshot,
    widgets::{Slice, message},
};

pub use path::stop;

const PATIENCE: Duration = Duration::from_secs(90);

/// As the URL of a panel or of its page has it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PanelQuery {
    /// `KIND/NAME`
    pub on: String,
    /// How many clusters are passed over.
    pub start: usize,
    /// The revisions to compare. Without `from`, all of `to` is shown.
    pub from: String,
    pub to: String,
    /// The comparison is for an undo.
    pub undo: bool,
    /// The reader may not see what a revision has read from ConfigMaps.
    #[serde(skip)]
    pub is_spec_only: bool,
}

impl PanelQuery {
    /// How many clusters a page shows, and so how many a panel asks.
    pub const CLUSTERS: usize = 10;

    /// The panel of a cluster is its Events.
    pub fn is_of_a_cluster(&self) -> bool {
        matches!(subject(&self.on, None), Ok(ResourceRef::Cluster(_)))
    }
}

pub async fn fill(name: &str, provisioner: &ProvisionerClient, snapshot: &FleetSnapshot, query: &PanelQuery) -> Markup {
    let filled = tokio::time::timeout(PATIENCE, try_fill(name, provisioner, snapshot, query)).await;
    let filled = filled.context("the clusters did not answer in time").flatten();
    // A revision never changes. An empty panel is hidden, and asked for again when its object changes.
    let is_final = filled.as_ref().is_ok_and(|content| name == "difference" || content.0.is_empty());
    shown(filled, is_final)
}

pub fn shown(filled: anyhow::Result<Markup>, is_final: bool) -> Markup {
    let content = filled.unwrap_or_else(|error| {
        let is_forbidden = error.downcast_ref::<Failure>().is_some_and(|it| it.cause == Cause::Forbidden);
        html! {
            p.banner.pending {
                strong { "This cannot be shown." } " " (message(&format!("{error:#}"))) "."
                @if is_forbidden { " Ask for that right, or ask someone who has it." }
            }
        }
    });
    html! {
        (content)
        @if !is_final { p.asked { "As of " (Timestamp::now().strftime("%H:%M:%S UTC")) } }
    }
}

async fn try_fill(
    name: &str,
    provisioner: &ProvisionerClient,
    snapshot: &FleetSnapshot,
    query: &PanelQuery,
) -> anyhow::Result<Markup> {
    let gone = || format!("there is no {}", query.on);
    let owner = match subject(&query.on, None)? {
        ResourceRef::Cluster(cluster) => {
            snapshot.cluster(&cluster).with_context(gone)?;
            return events::of_cluster(provisioner, &cluster).await;
        }
        ResourceRef::Object(owner) => owner,
    };
    let (platform, column) = snapshot.column(&owner).with_context(gone)?;
    let all: Vec<Name> = column.clusters_worst_first().into_iter().map(|(name, _)| name.clone()).collect();
    let clusters = Slice::new(&all, query.start, PanelQuery::CLUSTERS).items;
    match name {
        "difference" => difference::between(provisioner, column, query).await,
        "objects" => Ok(objects::on(provisioner, platform, column, clusters).await),
        "secrets" => secrets::on(provisioner, platform, &owner, clusters).await,
        _ => bail!("there is no such panel"),
    }
}
