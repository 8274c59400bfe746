//! The model, from the Platform, from ConfigMaps and from `--userdata`.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use chandler_api::{Name, PlatformSpec, Reason};
use chandler_core::{expr::model, object::Problem};
use serde_json::{Map, Value};

use super::files;

/// The data of ConfigMaps, by `namespace/name`.
pub type ConfigMaps = BTreeMap<String, Map<String, Value>>;

/// The sources of a model beside the Platform itself.
#[derive(Default)]
pub struct Model {
    pub config_maps: ConfigMaps,
    pub userdata: Vec<(String, Value)>,
}

impl Model {
    pub fn read_userdata(&mut self, folder: &Path) -> anyhow::Result<()> {
        for path in files::below(folder, &["json"])? {
            let name = path.display().to_string();
            self.userdata.push((name.clone(), model::parse(&name, &files::text(&path)?)?));
        }
        Ok(())
    }

    /// The `namespace/name` of each entry of `modelFrom`.
    pub fn references(spec: &PlatformSpec, operator_namespace: &Name) -> Vec<String> {
        let references = spec.model_from.iter().map(|source| &source.config_map_ref);
        references.map(|it| format!("{}/{}", it.namespace.as_ref().unwrap_or(operator_namespace), it.name)).collect()
    }

    pub fn merge(&self, spec: &PlatformSpec, operator_namespace: &Name) -> Result<Arc<Value>, Problem> {
        let invalid = |field: &str, detail: String| Problem::at(Reason::InvalidModel, field, detail);
        let mut documents = vec![("spec.model".to_owned(), Value::Object(spec.model.clone()))];
        for (at, name) in Self::references(spec, operator_namespace).iter().enumerate() {
            let field = format!("spec.modelFrom[{at}]");
            let missing =
                || invalid(&field, format!("ConfigMap/{name} is missing: add it with -f, or correct the name"));
            for (key, text) in self.config_maps.get(name).ok_or_else(missing)? {
                let source = format!("ConfigMap/{name}, key {key}");
                let text =
                    text.as_str().ok_or_else(|| invalid(&field, format!("{source} must be text: use key: |")))?;
                let value = model::parse(&source, text).map_err(|error| invalid(&field, error.to_string()))?;
                documents.push((source, value));
            }
        }
        documents.extend(self.userdata.iter().cloned());
        model::merge(&documents).map(Arc::new).map_err(|error| invalid("spec.model", error.to_string()))
    }
}
