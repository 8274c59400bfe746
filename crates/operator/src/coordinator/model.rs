//! Reads the ConfigMaps of `modelFrom`, again whenever one changes.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use chandler_api::{PlatformSpec, Reason, Side};
use chandler_client::request;
use chandler_core::{
    expr::model,
    json::ObjectExt,
    ledger::model_digest,
    object::{Digest, Failure, Key, Kind, LastWriter, Problem, explain, resource_version},
};
use serde_json::Value;
use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{process::spawn, provisioner::Shared};

/// How long a pass waits for a changed ConfigMap, so that an edit which comes with it does not go out with the old model.
/// Revocations wait no longer.
const GRACE: Duration = Duration::from_secs(1);

type MergedModel = Result<Arc<Value>, Problem>;
type Read = AbortOnDropHandle<Result<Option<Value>, Failure>>;
type Documents = Result<Vec<(String, Value)>, Problem>;

#[derive(Default)]
pub struct ModelLoader {
    config_maps: BTreeMap<Key, ModelConfigMap>,
    merged: Option<(Arc<PlatformSpec>, MergedModel)>,
    /// Of the merged model, if ConfigMaps have a part in it.
    pub digest: Option<Digest>,
}

struct ModelConfigMap {
    changes: watch::Receiver<u64>,
    /// The version that was read, or `None` if it has to be read again.
    version: Option<u64>,
    documents: Option<Documents>,
    writer: Option<LastWriter>,
    /// One that has outlasted its pass.
    read: Option<Read>,
}

impl ModelLoader {
    /// Whether a read has failed or is still under way.
    pub fn is_behind(&self) -> bool {
        self.config_maps.values().any(|source| source.version.is_none())
    }

    pub fn last_writer(&self) -> Option<&LastWriter> {
        self.config_maps.values().filter_map(|source| source.writer.as_ref()).max()
    }

    pub async fn load(&mut self, shared: &Shared, spec: &Arc<PlatformSpec>) -> MergedModel {
        let (mut before, deadline) = (std::mem::take(&mut self.config_maps), Instant::now() + GRACE);
        for reference in spec.model_from.iter().map(|source| &source.config_map_ref) {
            let key = Key::new(
                Kind::ConfigMap,
                reference.namespace.as_ref().unwrap_or(shared.operator_namespace()),
                reference.name.clone(),
            );
            let listen = || ModelConfigMap {
                changes: shared.config_maps.listen(key.clone()),
                version: None,
                documents: None,
                writer: None,
                read: None,
            };
            let mut source = before.remove(&key).or_else(|| self.config_maps.remove(&key)).unwrap_or_else(listen);
            let has_changed = source.read.is_none() && source.changes.has_changed().unwrap_or(false);
            let announced = has_changed.then(|| *source.changes.borrow_and_update());
            source.version.take_if(|version| announced.is_some_and(|it| it == 0 || it != *version));
            if source.version.is_none() && source.read(shared, &key, deadline).await {
                self.merged = None;
            }
            self.config_maps.insert(key, source);
        }
        let kept = self.merged.take().filter(|(of, _)| Arc::ptr_eq(of, spec));
        let merged = kept.unwrap_or_else(|| {
            let model = self.merge(spec);
            self.digest = model.as_deref().ok().filter(|_| !spec.model_from.is_empty()).map(model_digest);
            (spec.clone(), model)
        });
        self.merged.insert(merged).1.clone()
    }

    fn merge(&self, spec: &PlatformSpec) -> MergedModel {
        let mut documents = vec![("spec.model".to_owned(), Value::Object(spec.model.clone()))];
        for source in self.config_maps.values().filter_map(|source| source.documents.as_ref()) {
            documents.extend(source.clone()?);
        }
        model::merge(&documents).map(Arc::new).map_err(invalid)
    }
}

impl ModelConfigMap {
    /// Returns whether the read has ended. Only the first one is awaited in full, since no model stands until then.
    async fn read(&mut self, shared: &Shared, key: &Key, deadline: Instant) -> bool {
        let waits = self.read.is_none();
        let mut read = self.read.take().unwrap_or_else(|| {
            let client = shared.provisioner.client.clone();
            let path = format!("/api/v1/namespaces/{}/configmaps/{}", key.namespace, key.name);
            spawn(async move { request::get_optional(&client, &path).await })
        });
        let outcome = match &self.documents {
            None => Some((&mut read).await),
            Some(_) if waits || read.is_finished() => timeout_at(deadline, &mut read).await.ok(),
            Some(_) => None,
        };
        match outcome {
            Some(Ok(found)) => self.take_in(key, found),
            Some(Err(_)) => return false,
            None => self.read = Some(read),
        }
        self.read.is_none()
    }

    fn take_in(&mut self, key: &Key, found: Result<Option<Value>, Failure>) {
        match found {
            Ok(Some(object)) => {
                let parse = |(name, text): (&String, &Value)| {
                    let source = format!("{key}, key {name}");
                    model::parse(&source, text.as_str().unwrap_or_default())
                        .map(|value| (source, value))
                        .map_err(invalid)
                };
                self.documents = Some(object.data().as_object().into_iter().flatten().map(parse).collect());
                self.version = Some(resource_version(&object));
                self.writer = LastWriter::of(&object, "data", |_| true);
            }
            Ok(None) => {
                self.documents =
                    Some(Err(invalid(format!("spec.modelFrom: {key} does not exist: create it, or correct the name"))));
                self.version = Some(0);
            }
            // What was read before stands.
            Err(failure) => {
                self.documents.get_or_insert_with(|| {
                    Err(explain(&key.to_string(), Side::Provisioner, ("", "configmaps"), &failure))
                });
                self.version = None;
            }
        }
    }
}

fn invalid(error: impl ToString) -> Problem {
    Problem::new(Reason::InvalidModel, error.to_string())
}
