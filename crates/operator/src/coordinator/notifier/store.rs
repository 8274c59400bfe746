//! Keeps what has been told, and what has still to be sent, in a ConfigMap of the operator's namespace.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use chandler_api::Name;
use chandler_client::{Backoff, params, request};
use chandler_core::{
    json::ObjectExt,
    notifications::Notifications,
    object::{Cause, Failure, Key, resource_version},
};
use kube::{api::DeleteParams, core::Request};
use tokio::sync::watch;

use super::replace;
use crate::{
    process::when,
    provisioner::{Shared, cache::Urgency},
};

pub struct Outbox {
    pub shared: Arc<Shared>,
    pub platform: Name,
    key: Key,
    wanted: watch::Sender<Wanted>,
    /// Only this is sent from.
    pub stored: watch::Sender<Notifications>,
    /// Why the two differ.
    pub failure: watch::Sender<Option<String>>,
    has_ended: AtomicBool,
}

#[derive(Clone)]
struct Wanted {
    /// `None` until the ConfigMap is first read.
    state: Option<Notifications>,
    platform_uid: Name,
    /// The last receiver is gone.
    is_closed: bool,
}

/// What the ConfigMap has.
struct Found {
    state: Option<Notifications>,
    platform_uid: Name,
    /// 0 if there is none.
    version: u64,
}

impl Outbox {
    pub fn new(shared: &Arc<Shared>, platform: &Name, uid: &Name) -> Self {
        Self {
            shared: shared.clone(),
            platform: platform.clone(),
            key: Notifications::location(shared.operator_namespace(), platform),
            wanted: watch::Sender::new(Wanted { state: None, platform_uid: uid.clone(), is_closed: false }),
            stored: watch::Sender::default(),
            failure: watch::Sender::default(),
            has_ended: AtomicBool::new(false),
        }
    }

    /// Does nothing until the ConfigMap has been read.
    pub fn change(&self, next: impl FnOnce(&Notifications) -> Notifications) {
        self.wanted.send_if_modified(|wanted| {
            let Some(state) = &mut wanted.state else { return false };
            let next = next(state);
            std::mem::replace(state, next) != *state
        });
    }

    pub fn set_owner(&self, uid: &Name) {
        self.wanted.send_if_modified(|wanted| std::mem::replace(&mut wanted.platform_uid, uid.clone()) != *uid);
    }

    /// Has the ConfigMap deleted.
    pub fn close(&self) {
        self.wanted.send_if_modified(|wanted| !std::mem::replace(&mut wanted.is_closed, true));
    }

    pub fn is_closed(&self) -> bool {
        self.wanted.borrow().is_closed
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Ordering::Relaxed)
    }

    /// Returns once it is closed. Only the leader writes, so whatever else changes the ConfigMap is put right.
    pub async fn keep(self: Arc<Self>) {
        let (mut wanted, mut versions) = (self.wanted.subscribe(), self.shared.config_maps.listen(self.key.clone()));
        let (mut found, mut backoff) = (None, Backoff::default());
        loop {
            let is_closed = wanted.borrow_and_update().is_closed;
            let outcome = if is_closed { self.delete().await } else { self.update(&mut found).await };
            if is_closed && outcome.is_ok() {
                self.has_ended.store(true, Ordering::Relaxed);
                return self.shared.announce(Urgency::Change);
            }
            let pause = outcome.is_err().then(|| backoff.pause());
            let failure = outcome.err().filter(|_| backoff.failures() > 2).map(|failure| {
                let remedy = "check the provisioner, and the operator's Role";
                format!("nothing is sent while {} cannot be stored ({failure}): {remedy}", self.key)
            });
            if replace(&self.failure, &failure) {
                self.shared.announce(Urgency::Minor);
            }
            if pause.is_none() {
                backoff.reset();
            }
            tokio::select! {
                _ = wanted.changed(), if pause.is_none() => {}
                Ok(()) = versions.changed() => drop(found.take_if(|it: &mut Found| it.version != *versions.borrow())),
                () = when(pause.map(tokio::time::sleep)) => {}
            }
        }
    }

    /// `known` is `None` while it is not known what the ConfigMap has.
    async fn update(&self, known: &mut Option<Found>) -> Result<(), Failure> {
        let mut found = match known.take() {
            Some(found) => found,
            None => self.read().await?,
        };
        let is_first = self.wanted.send_if_modified(|wanted| {
            let is_first = wanted.state.is_none();
            wanted.state.get_or_insert_with(|| found.state.clone().unwrap_or_default());
            is_first
        });
        if is_first {
            self.shared.announce(Urgency::Change);
        }
        let Wanted { state, platform_uid, .. } = self.wanted.borrow().clone();
        let state = state.unwrap_or_default();
        if found.state.as_ref() != Some(&state) || found.platform_uid != platform_uid {
            let body = state.manifest(&self.key, &self.platform, &platform_uid).to_string().into_bytes();
            let write = match found.version {
                0 => self.collection().create(&params::post(), body),
                _ => self.collection().replace(&self.key.name, &params::post(), body),
            };
            let version = resource_version(&request::fetch(&self.shared.provisioner.client, write).await?);
            found = Found { state: Some(state.clone()), platform_uid, version };
        }
        replace(&self.stored, &state);
        *known = Some(found);
        Ok(())
    }

    /// A state that cannot be read is replaced. At worst, a fault that lasts is told once more.
    async fn read(&self) -> Result<Found, Failure> {
        let path = format!("{}/{}", self.collection().url_path, self.key.name);
        let object = request::get_optional(&self.shared.provisioner.client, &path).await?.unwrap_or_default();
        let platform_uid = object.owners().next().map(|owner| Name::from(owner.uid)).unwrap_or_default();
        Ok(Found { state: Notifications::read(&object), platform_uid, version: resource_version(&object) })
    }

    async fn delete(&self) -> Result<(), Failure> {
        let delete = self.collection().delete(&self.key.name, &DeleteParams::default());
        match request::fetch(&self.shared.provisioner.client, delete).await {
            Err(failure) if failure.cause != Cause::NotFound => Err(failure),
            _ => Ok(()),
        }
    }

    fn collection(&self) -> Request {
        Request::new(format!("/api/v1/namespaces/{}/configmaps", self.key.namespace))
    }
}
