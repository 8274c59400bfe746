//! What the parts of the request controller share.

use std::{collections::BTreeMap, sync::Arc};

use chandler_api::Name;
use chandler_core::inputs::RequestableClasses;
use jiff::Timestamp;
use kube::runtime::reflector::Store;
use tokio::sync::{Mutex, Notify};

use super::intake::SeenRequest;
use crate::provisioner::Shared;

pub struct RequestContext {
    pub shared: Arc<Shared>,
    pub store: Store<SeenRequest>,
    /// The store has changed.
    pub seen: Notify,
    /// Held while a ManagedNamespace is decided on and written, so that two requests cannot both take the last place.
    pub controller_state: Mutex<ControllerState>,
}

#[derive(Default)]
pub struct ControllerState {
    pub requestable_classes: RequestableClasses,
    /// The ManagedNamespaces that go once their requests do: those that were there at the start, and those whose
    /// requests have been seen. One that is restored from a backup before its request is not among them.
    /// Each has a time at which its request is known to have existed.
    pub tied: BTreeMap<Name, Timestamp>,
}

impl RequestContext {
    pub fn new(shared: Arc<Shared>, store: Store<SeenRequest>) -> Self {
        let tied = shared
            .cache
            .read()
            .resources
            .iter()
            .filter(|(_, it)| it.requested_by().is_some())
            .filter_map(|((_, name), it)| Some((name.clone(), it.created?)))
            .collect();
        Self {
            shared,
            store,
            seen: Notify::new(),
            controller_state: Mutex::new(ControllerState { tied, ..ControllerState::default() }),
        }
    }
}
