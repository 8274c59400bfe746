//! Reads the ConfigMaps of `modelFrom`, again whenever one changes.

use std::{collections::BTreeMap, sync::Arc};

use chandler_api::{PlatformSpec, Reason, Side};
use chandler_client::request;
use chandler_core::{
    expr::model,
    json::ObjectExt,
    ledger::model_digest,
    object::{Digest, Key, Kind, LastWriter, Problem, explain, resource_version},
};
use serde_json::Value;
use tokio::sync::watch;

use crate::provisioner::Shared;

type MergedModel = Result<Arc<Value>, Problem>;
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
}

impl ModelLoader {
    /// Whether a read failed, and is to be tried again.
    pub fn is_behind(&self) -> bool {
        self.config_maps.values().any(|source| source.version.is_none())
    }

    pub fn last_writer(&self) -> Option<&LastWriter> {
        self.config_maps.values().filter_map(|source| source.writer.as_ref()).max()
    }

    pub async fn load(&mut self, shared: &Shared, spec: &Arc<PlatformSpec>) -> MergedModel {
        let mut before = std::mem::take(&mut self.config_maps);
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
            };
            let mut source = before.remove(&key).or_else(|| self.config_maps.remove(&key)).unwrap_or_else(listen);
            let announced = source.changes.has_changed().unwrap_or(false).then(|| *source.changes.borrow_and_update());
            if source.version.is_none()
                || announced.is_some_and(|announced| announced == 0 || Some(announced) != source.version)
            {
                source.read(shared, &key).await;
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
    async fn read(&mut self, shared: &Shared, key: &Key) {
        let path = format!("/api/v1/namespaces/{}/configmaps/{}", key.namespace, key.name);
        match request::get_optional(&shared.provisioner.client, &path).await {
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
