//! Watches the requests. A team decides how many there are and how large, so little is kept of each.

use std::sync::Arc;

use chandler_api::{MAX_PER_NAMESPACE, NamespaceRequest, RequestStatus};
use chandler_client::watch::{Event, Watch};
use chandler_core::{
    inputs::{OwnKind, TeamRequest},
    json::ObjectExt,
    object::{Failure, Key, MemoryQuota, Served, is_terminating, resource_version},
};
use futures::{Stream, stream};
use kube::{Resource, api::ObjectMeta, runtime::watcher};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::provisioner::Shared;

/// How many requests of one namespace are answered, beside those that were granted.
const QUOTA: usize = 2 * MAX_PER_NAMESPACE as usize;

#[derive(Clone, Debug, Resource)]
#[resource(inherit = NamespaceRequest)]
pub struct SeenRequest {
    /// Only what names the object and its version.
    pub metadata: ObjectMeta,
    pub request: TeamRequest,
    pub status: Option<RequestStatus>,
}

impl SeenRequest {
    fn read(object: &Value) -> Self {
        let metadata = ObjectMeta {
            namespace: Some(object.namespace().to_owned()),
            name: Some(object.name().to_owned()),
            uid: Some(object.uid().to_owned()),
            resource_version: Some(resource_version(object).to_string()),
            generation: object.generation(),
            ..ObjectMeta::default()
        };
        let status: Option<RequestStatus> = object.status_as();
        // The answer to a review may be large, and is never read again.
        let status = status.map(|status| RequestStatus { review: None, ..status });
        Self { metadata, request: TeamRequest::read(object), status }
    }
}

/// A Controller asks this of its kind.
impl<'de> Deserialize<'de> for SeenRequest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(|object| Self::read(&object))
    }
}

struct RequestWatch {
    shared: Arc<Shared>,
    watch: Watch,
    quota: MemoryQuota,
    last_failure: Option<Failure>,
}

/// A request that is being deleted counts as gone.
pub fn events(shared: Arc<Shared>) -> impl Stream<Item = watcher::Result<watcher::Event<SeenRequest>>> {
    let (kind, served) = Served::requests();
    let watch = Watch::on_provisioner(&shared.provisioner, served.objects(&kind, ""), false).outlined();
    let state = RequestWatch { shared, watch, quota: quota(), last_failure: None };
    stream::unfold(state, async |mut state| {
        loop {
            let event = state.watch.next().await;
            if let Some(event) = state.translate(event) {
                return Some((Ok(event), state));
            }
        }
    })
}

fn quota() -> MemoryQuota {
    MemoryQuota::new(QUOTA, usize::MAX / 2)
}

impl RequestWatch {
    fn translate(&mut self, event: Event) -> Option<watcher::Event<SeenRequest>> {
        match event {
            Event::Init => {
                self.quota = quota();
                Some(watcher::Event::Init)
            }
            Event::InitDone => Some(watcher::Event::InitDone),
            Event::InitApply(object) if self.counts(&object) => {
                Some(watcher::Event::InitApply(SeenRequest::read(&object)))
            }
            Event::Apply(object) if self.counts(&object) => Some(watcher::Event::Apply(SeenRequest::read(&object))),
            Event::InitApply(object) | Event::Apply(object) | Event::Delete(object) => {
                self.quota.charge(&Key::of(&Served::requests().0, &object), 0);
                Some(watcher::Event::Delete(SeenRequest::read(&object)))
            }
            Event::Failed(failure) => {
                if self.last_failure.replace(failure.clone()).as_ref() != Some(&failure) {
                    tracing::warn!(error = %failure, "cannot watch NamespaceRequests; check that the chart is up to date");
                }
                None
            }
            Event::Recovered => {
                self.last_failure = None;
                None
            }
        }
    }

    fn counts(&mut self, object: &Value) -> bool {
        !is_terminating(object) && self.has_room(object)
    }

    fn has_room(&mut self, object: &Value) -> bool {
        let key = Key::of(&Served::requests().0, object);
        let cache = self.shared.cache.read();
        let granted = cache.resources.get(&(OwnKind::Namespaces, key.name.clone())).and_then(|it| it.requested_by());
        self.quota.charge(&key, usize::from(granted != Some(&key.namespace)))
    }
}
