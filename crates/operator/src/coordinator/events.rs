//! Tells of a change in the log and in an Event.
//!
//! kube's recorder cannot label an Event, and folds a new message into an old Event of the same reason.

use chandler_api::{API_VERSION, keys};
use chandler_client::{classify, params};
use chandler_core::{clip::one_line, inputs::Id};
use jiff::Timestamp;
use k8s_openapi::{
    api::{core::v1::ObjectReference, events::v1::Event},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::{Api, Client, core::ObjectMeta};

/// The API server refuses a longer note.
const MAX_NOTE_BYTES: usize = 1024;

pub struct Notice {
    pub is_warning: bool,
    pub reason: String,
    pub note: String,
}

impl Notice {
    /// An Event that cannot be written is not tried again.
    pub async fn publish(self, client: &Client, (own, name): &Id, uid: &str) {
        let Self { is_warning, reason, note } = self;
        let kind = own.served().0.name().to_owned();
        let object = format!("{kind}/{name}");
        match is_warning {
            true => tracing::warn!(%object, %reason, "{note}"),
            false => tracing::info!(%object, %reason, "{note}"),
        }
        let now = Timestamp::now();
        let event = Event {
            metadata: ObjectMeta {
                name: Some(format!("{name}.{:x}", now.as_nanosecond())),
                labels: Some([(keys::MANAGED_BY.to_owned(), keys::MANAGER.to_owned())].into()),
                ..ObjectMeta::default()
            },
            regarding: Some(ObjectReference {
                api_version: Some(API_VERSION.to_owned()),
                kind: Some(kind),
                name: Some(name.to_string()),
                uid: Some(uid.to_owned()),
                ..ObjectReference::default()
            }),
            type_: Some(if is_warning { "Warning" } else { "Normal" }.to_owned()),
            reason: Some(reason),
            note: Some(one_line(&note, MAX_NOTE_BYTES)),
            action: Some("Reconcile".to_owned()),
            event_time: Some(MicroTime(now)),
            reporting_controller: Some(keys::MANAGER.to_owned()),
            reporting_instance: Some(keys::MANAGER.to_owned()),
            ..Event::default()
        };
        // Events about what has no namespace belong in `default`.
        if let Err(error) = Api::namespaced(client.clone(), "default").create(&params::post(), &event).await {
            tracing::debug!(%object, error = %classify(error), "cannot write an Event");
        }
    }
}
