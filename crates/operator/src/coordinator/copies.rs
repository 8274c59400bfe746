//! Keeps a Platform's list of copies in a ConfigMap of the operator's namespace. It has a task of its own, so that no
//! revocation waits for it.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use chandler_api::Name;
use chandler_client::{params, request};
use chandler_core::{
    ledger::{Reports, copies::CopyList},
    object::{Cause, Failure, Key, Owner, resource_version},
    plan::Plan,
};
use kube::{api::DeleteParams, core::Request};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    process::{spawn, when},
    provisioner::{Shared, secret_watch},
};

const RETRY: Duration = Duration::from_secs(2);
/// How many times as long as it has worked it rests.
const REST_FACTOR: u32 = 10;

type Latest = Option<(Arc<Plan>, Arc<Reports>)>;

pub struct Recorder {
    latest: watch::Sender<Latest>,
    task: Option<AbortOnDropHandle<()>>,
}

impl Recorder {
    pub fn new(shared: &Arc<Shared>, platform: &Name) -> Self {
        let (latest, receiver) = watch::channel(None);
        let key = CopyList::location(shared.operator_namespace(), platform);
        let store = CopyListStore { shared: shared.clone(), platform: platform.clone(), key, list: None, stored: None };
        Self { latest, task: Some(spawn(store.run(receiver))) }
    }

    pub fn follow(&self, plan: &Arc<Plan>, reports: &Reports) {
        let reports = Reports { members: reports.members.clone(), ..Reports::default() };
        self.latest.send_replace(Some((plan.clone(), reports.into())));
    }
}

/// The members of a deleted Platform have left too, and its coordinator does not wait until that is stored.
impl Drop for Recorder {
    fn drop(&mut self) {
        if self.latest.borrow().as_ref().is_some_and(|(plan, _)| plan.fleet().is_deleted()) {
            drop(self.task.take().map(AbortOnDropHandle::detach));
        }
    }
}

struct CopyListStore {
    shared: Arc<Shared>,
    platform: Name,
    key: Key,
    /// `None` until the ConfigMap is first read.
    list: Option<CopyList>,
    /// What the ConfigMap has, and its resource version, which is 0 if there is none. `None` while that is not known.
    stored: Option<(CopyList, u64)>,
}

impl CopyListStore {
    async fn run(mut self, mut latest: watch::Receiver<Latest>) {
        let mut versions = self.shared.config_maps.listen(self.key.clone());
        // The version of the plan that the list is final for.
        let (mut done, mut last_failure) = (None, None);
        loop {
            let current = latest.borrow_and_update().clone();
            if let Some((plan, reports)) = current.filter(|(plan, _)| done != Some(plan.version)) {
                let outcome = self.update(&plan, &reports).await;
                done = (outcome == Ok(true)).then_some(plan.version);
                if let Some(failure) = outcome.as_ref().err().filter(|it| last_failure.as_ref() != Some(*it)) {
                    tracing::warn!(object = %self.key, error = %failure, "cannot store the list of copies; retrying");
                }
                last_failure = outcome.err();
            }
            tokio::select! {
                changed = latest.changed() => if changed.is_err() { return },
                Ok(()) = versions.changed() => {
                    if self.stored.take_if(|(_, version)| *version != *versions.borrow()).is_some() {
                        done = None;
                    }
                }
                () = when(last_failure.is_some().then(|| tokio::time::sleep(RETRY))) => {}
            }
        }
    }

    /// Returns whether only another plan can change the list.
    async fn update(&mut self, plan: &Plan, reports: &Reports) -> Result<bool, Failure> {
        let (stored, version) = match self.stored.take() {
            Some(stored) => stored,
            None => {
                let path = format!("{}/{}", self.collection().url_path, self.key.name);
                let found = request::get_optional(&self.shared.provisioner.client, &path).await?.unwrap_or_default();
                (CopyList::read(&found).unwrap_or_default(), resource_version(&found))
            }
        };
        let started = Instant::now();
        let (list, lingers) = self.list.as_ref().unwrap_or(&stored).advance(plan, reports);
        let (list, rest) = (self.list.insert(list), started.elapsed() * REST_FACTOR);
        for source in list.awaited_sources().collect::<BTreeSet<_>>() {
            let (keys, mut secrets) = (self.shared.source_secrets.table.read().with_versions(&source), Vec::new());
            for key in keys {
                secrets.extend(self.shared.read_secret(&secret_watch::path(&key)).await?);
            }
            let is_behind = |owner: &Owner| plan.owners.get(owner).is_some_and(|it| it.class_clusters.is_some());
            list.note_source(&source, &secrets, &self.shared.signing_key, is_behind);
        }
        let list = list.clone();
        let version = if list == stored { version } else { self.write(&list, version).await? };
        self.stored = Some((list, version));
        tokio::time::sleep(rest).await;
        Ok(!lingers)
    }

    /// Returns the new resource version. Only the leader writes, so the last write may win.
    async fn write(&self, list: &CopyList, version: u64) -> Result<u64, Failure> {
        let (collection, name) = (self.collection(), &self.key.name);
        let body = || list.manifest(&self.key, &self.platform).to_string().into_bytes();
        let write = match version {
            _ if list.is_empty() => collection.delete(name, &DeleteParams::default()),
            0 => collection.create(&params::post(), body()),
            _ => collection.replace(name, &params::post(), body()),
        };
        match request::fetch(&self.shared.provisioner.client, write).await {
            Ok(_) | Err(Failure { cause: Cause::NotFound, .. }) if list.is_empty() => Ok(0),
            written => written.map(|object| resource_version(&object)),
        }
    }

    fn collection(&self) -> Request {
        Request::new(format!("/api/v1/namespaces/{}/configmaps", self.key.namespace))
    }
}
