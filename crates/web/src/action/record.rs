//! Tells of a person's action in the log and in an Event. The API server's audit log names only the operator.

use chandler_api::keys;
use chandler_client::{params, request};
use chandler_core::{clip::one_line, json::ObjectExt};
use chandler_inspect::{live::ProvisionerClient, rollout::RecordedAction};
use jiff::Timestamp;
use kube::core::Request;
use serde_json::{Value, json};

/// The API server refuses a longer note.
const MAX_NOTE_BYTES: usize = 1024;
/// The target of the lines that are logged at any level.
pub const ACTION_LOG: &str = "chandler::action";

/// It comes before the patch, so that no action takes effect without its line.
pub fn announce(person: &str, on: &str, summary: &str) {
    tracing::info!(target: ACTION_LOG, user = %person, ?on, "{}", one_line(summary, 1 << 20));
}

pub async fn publish(provisioner: &ProvisionerClient, object: &Value, recorded: &RecordedAction, caveat: &str) {
    let (RecordedAction { by, action, summary, .. }, name) = (recorded, object.name());
    let now = Timestamp::now();
    let event = json!({
        "apiVersion": "events.k8s.io/v1",
        "kind": "Event",
        "metadata": {
            "name": format!("action.{:x}", now.as_nanosecond()),
            "labels": { keys::MANAGED_BY: keys::MANAGER },
        },
        "regarding": {
            "apiVersion": object.api_version(),
            "kind": object.kind(),
            "namespace": object.namespace(),
            "name": name,
            "uid": object.uid(),
        },
        "type": "Normal",
        "reason": "Action",
        "action": action,
        "note": one_line(&format!("{by}: {summary}{caveat}"), MAX_NOTE_BYTES),
        "eventTime": format!("{now:.6}"),
        "reportingController": keys::MANAGER,
        "reportingInstance": keys::MANAGER,
    });
    let namespace = Some(object.namespace()).filter(|it| !it.is_empty()).unwrap_or("default");
    let events = Request::new(format!("/apis/events.k8s.io/v1/namespaces/{namespace}/events"));
    let prepared = events.create(&params::post(), event.to_string().into_bytes());
    if let Err(failure) = request::fetch(&provisioner.client, prepared).await {
        tracing::warn!(error = %failure, "cannot write the Event of an action");
    }
}
