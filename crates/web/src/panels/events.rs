//! The recent Events of a cluster.

use anyhow::Context;
use chandler_client::classify;
use chandler_inspect::{live::ProvisionerClient, status::overview::Cell};
use k8s_openapi::api::events::v1::Event;
use kube::{Api, api::ListParams};
use maud::{Markup, html};

use crate::widgets::{badge, message, nothing, table, time};

const MAX_EVENTS: usize = 20;

/// By the name of its WorkloadCluster.
pub async fn of_cluster(provisioner: &ProvisionerClient, name: &str) -> anyhow::Result<Markup> {
    let about = ListParams::default().fields(&format!("regarding.kind=WorkloadCluster,regarding.name={name}"));
    let listed = Api::<Event>::namespaced(provisioner.client.clone(), "default").list(&about).await;
    let mut events = listed.map_err(classify).context("cannot list the Events in default")?.items;
    if events.is_empty() {
        return Ok(nothing("There is none. Kubernetes keeps an Event for about an hour."));
    }
    events.sort_by_key(|event| std::cmp::Reverse(event.event_time.as_ref().map(|time| time.0)));
    let rows = events.iter().take(MAX_EVENTS).map(|event| {
        let state = if event.type_.as_deref() == Some("Warning") { Cell::Failing } else { Cell::Ready };
        [
            html! { @if let Some(at) = &event.event_time { (time(at.0)) } },
            badge(state, event.reason.as_deref().unwrap_or_default()),
            message(event.note.as_deref().unwrap_or_default()),
        ]
    });
    Ok(html! {
        (table(["When", "Reason", "Message"], rows))
        @if events.len() > MAX_EVENTS { (nothing(&format!("And {} earlier.", events.len() - MAX_EVENTS))) }
    })
}
