//! The variables that expressions see.

use std::sync::Arc;

use cel::{
    common::{
        types::CelList,
        value::{CowVal, Val},
    },
    context::VariableResolver,
};
use serde_json::Value;

use super::convert::to_cel;

/// The variables that are the same for every cluster of a Platform, converted once.
#[derive(Debug)]
pub struct Globals {
    platform: Box<dyn Val>,
    model: Box<dyn Val>,
    clusters: CelList<'static>,
}

/// The variables for one cluster. It borrows the rest of the fleet, so its cost is that of one cluster.
#[derive(Debug)]
pub struct Scope<'a> {
    globals: &'a Globals,
    cluster: Arc<dyn Val>,
    namespace: Option<Box<dyn Val>>,
    model: Option<FixedModel>,
}

/// What stands in for the Platform's model where an earlier revision is evaluated.
#[derive(Clone, Debug)]
pub struct FixedModel(Arc<dyn Val>);

impl FixedModel {
    pub fn new(model: &Value) -> Self {
        Self(to_cel(model).into())
    }
}

impl Globals {
    /// Expressions see `clusters` in the order given.
    pub fn new(platform: &Value, model: &Value, clusters: &[Value]) -> Self {
        let clusters = clusters.iter().map(to_cel).collect::<Vec<_>>().into();
        Self { platform: to_cel(platform), model: to_cel(model), clusters }
    }

    pub fn scope(&self, cluster: &Value) -> Scope<'_> {
        Scope { globals: self, cluster: to_cel(cluster).into(), namespace: None, model: None }
    }
}

impl Scope<'_> {
    /// The same, and the variable `ns`.
    pub fn within(&self, namespace: &Value) -> Self {
        Self {
            globals: self.globals,
            cluster: self.cluster.clone(),
            namespace: Some(to_cel(namespace)),
            model: self.model.clone(),
        }
    }

    /// With `None`, expressions read the Platform's model.
    pub fn reading(self, model: Option<&FixedModel>) -> Self {
        Self { model: model.cloned(), ..self }
    }
}

/// The one variable of a health check.
pub(super) struct ObjectScope(Box<dyn Val>);

impl ObjectScope {
    pub fn new(object: &Value) -> Self {
        Self(to_cel(object))
    }
}

impl VariableResolver for ObjectScope {
    fn resolve<'b>(&'b self, variable: &str) -> Option<CowVal<'b, 'b>> {
        (variable == "object").then(|| CowVal::Borrowed(self.0.as_ref()))
    }
}

impl VariableResolver for Scope<'_> {
    fn resolve<'b>(&'b self, variable: &str) -> Option<CowVal<'b, 'b>> {
        Some(CowVal::Borrowed(match variable {
            "platform" => self.globals.platform.as_ref(),
            "model" => self.model.as_ref().map_or(self.globals.model.as_ref(), |fixed| fixed.0.as_ref()),
            "clusters" => &self.globals.clusters,
            "cluster" => self.cluster.as_ref(),
            "ns" => self.namespace.as_deref()?,
            _ => return None,
        }))
    }
}
