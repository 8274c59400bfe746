//! Reads the ConfigMaps and Secrets of `valuesFrom`, again whenever one changes. Each read is a task, so no pass waits
//! for it.

use std::{collections::BTreeMap, sync::Arc};

use chandler_api::{Reason, Side};
use chandler_client::request;
use chandler_core::{
    object::{Key, Kind, Problem, explain, resource_version},
    plan::{ValuesAnswer, ValuesEntry, ValuesKey},
};
use chandler_fetch::{read_values, run_blocking};
use jiff::Timestamp;
use tokio::sync::{Semaphore, oneshot, watch};
use tokio_util::task::AbortOnDropHandle;

use super::RETRY;
use crate::{
    process::spawn,
    provisioner::{Shared, cache::Urgency},
};

const AT_ONCE: usize = 16;

/// The object's version, and what it gives.
type Outcome = Result<(u64, Vec<(ValuesKey, ValuesAnswer)>), Problem>;

pub struct ValuesLoader {
    objects: BTreeMap<Key, ValuesObject>,
    permits: Arc<Semaphore>,
}

struct ValuesObject {
    changes: watch::Receiver<u64>,
    /// The version that was read, or `None` if it has to be read again.
    version: Option<u64>,
    /// After a read that failed.
    retry_at: Option<Timestamp>,
    answers: BTreeMap<ValuesKey, ValuesAnswer>,
    read: Option<Read>,
    /// The change of a Secret does not wake the coordinator by itself, as that of a ConfigMap does.
    _waker: Option<AbortOnDropHandle<()>>,
}

struct Read {
    since: Timestamp,
    outcome: oneshot::Receiver<Outcome>,
    _task: AbortOnDropHandle<()>,
}

impl Default for ValuesLoader {
    fn default() -> Self {
        Self { objects: BTreeMap::new(), permits: Semaphore::new(AT_ONCE).into() }
    }
}

impl ValuesLoader {
    /// When a read that failed is to be tried again.
    pub fn retry_at(&self) -> Option<Timestamp> {
        self.objects.values().filter(|object| object.read.is_none()).filter_map(|object| object.retry_at).min()
    }

    /// What was last read.
    pub fn answer(&self, key: &ValuesKey) -> ValuesAnswer {
        self.objects.get(&key.object).and_then(|object| object.answers.get(key)).cloned().unwrap_or_default()
    }

    /// Since when the object is being read, unless its answers already say that the last read failed.
    pub fn awaited_since(&self, key: &ValuesKey) -> Option<Timestamp> {
        Some(self.objects.get(&key.object).filter(|object| object.retry_at.is_none())?.read.as_ref()?.since)
    }

    /// Takes in what has been read, begins to read those of these that are new or have changed, and forgets all others.
    pub fn follow(&mut self, shared: &Arc<Shared>, keys: Vec<&ValuesKey>) {
        let mut wanted: BTreeMap<&Key, Vec<&ValuesKey>> = BTreeMap::new();
        keys.into_iter().for_each(|key| wanted.entry(&key.object).or_default().push(key));
        self.objects.retain(|name, _| wanted.contains_key(name));
        let now = Timestamp::now();
        for (name, keys) in wanted {
            let object = self.objects.entry(name.clone()).or_insert_with(|| ValuesObject::new(shared, name));
            object.reap();
            object.follow(&keys);
            if object.read.is_none() && object.version.is_none() && object.retry_at.is_none_or(|at| at <= now) {
                let keys = object.answers.keys().cloned().collect();
                object.read = Some(Read::start(shared.clone(), self.permits.clone(), name.clone(), keys));
            }
        }
    }
}

impl ValuesObject {
    fn new(shared: &Arc<Shared>, name: &Key) -> Self {
        let is_secret = name.kind == Kind::Secret;
        let changes = if is_secret { &shared.secrets } else { &shared.config_maps }.listen(name.clone());
        let _waker = is_secret.then(|| {
            let (shared, mut changes) = (shared.clone(), changes.clone());
            spawn(async move {
                while changes.changed().await.is_ok() {
                    shared.announce(Urgency::Change);
                }
            })
        });
        Self { changes, version: None, retry_at: None, answers: BTreeMap::new(), read: None, _waker }
    }

    fn reap(&mut self) {
        let Some(Ok(outcome)) = self.read.as_mut().map(|read| read.outcome.try_recv()) else { return };
        self.read = None;
        match outcome {
            Ok((version, answers)) => {
                (self.version, self.retry_at) = (Some(version), None);
                self.answers = answers.into_iter().collect();
            }
            // What was read before stands, and so does a refusal.
            Err(problem) => {
                self.retry_at = Some(Timestamp::now() + RETRY);
                for answer in self.answers.values_mut().filter(|it| it.entry != Some(ValuesEntry::Refused)) {
                    answer.problem = Some(problem.clone());
                }
            }
        }
    }

    /// A change during a read is looked at once that has ended.
    fn follow(&mut self, keys: &[&ValuesKey]) {
        let mut before = std::mem::take(&mut self.answers);
        for key in keys {
            if !self.answers.contains_key(*key) {
                self.version.take_if(|_| !before.contains_key(*key));
                self.answers.insert((*key).clone(), before.remove(*key).unwrap_or_default());
            }
        }
        if self.read.is_none() && self.changes.has_changed().unwrap_or(false) {
            let announced = *self.changes.borrow_and_update();
            self.version.take_if(|version| *version != announced);
        }
    }
}

impl Read {
    fn start(shared: Arc<Shared>, permits: Arc<Semaphore>, name: Key, keys: Vec<ValuesKey>) -> Self {
        let (sender, outcome) = oneshot::channel();
        let task = spawn(async move {
            let _permit = permits.acquire().await;
            let _ = sender.send(read(shared.clone(), name, keys).await);
            shared.announce(Urgency::Change);
        });
        Self { since: Timestamp::now(), outcome, _task: task }
    }
}

async fn read(shared: Arc<Shared>, name: Key, keys: Vec<ValuesKey>) -> Outcome {
    let plural = if name.kind == Kind::Secret { "secrets" } else { "configmaps" };
    let path = format!("/api/v1/namespaces/{}/{plural}/{}", name.namespace, name.name);
    let object = request::get_optional(&shared.provisioner.client, &path).await.map_err(|failure| {
        let problem = explain(&name.to_string(), Side::Provisioner, ("", plural), &failure);
        problem.with_reason(Reason::FetchFailed).caused_by(failure.cause)
    })?;
    let (version, mut answers) = (object.as_ref().map_or(0, resource_version), Vec::new());
    let object = Arc::new(object);
    for key in keys {
        let (shared, object, asked) = (shared.clone(), object.clone(), key.clone());
        let answer = run_blocking(move || Ok(read_values(&asked, (*object).as_ref(), &shared.signing_key))).await;
        answers.push((key, answer.unwrap_or_else(|error| ValuesAnswer::refused(error.problem))));
    }
    Ok((version, answers))
}
