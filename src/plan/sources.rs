//! From an entry of `sources` to its objects on one cluster.

use std::{collections::HashSet, sync::Arc};

use internment::ArcIntern;
use serde_json::Value;

use super::{
    Body, Bundle, Capabilities, Library, Location, Object, Recipe, Release,
    bundle::BundleItem,
    edits::{Edits, Inclusion, lost_null},
    hooks::{ChartStep, HookTiming},
    manifest::Manifest,
    part::{PartCompiler, RenderError},
};
use crate::{
    api::{Name, Reason, SourceEntry},
    expr::{Predicate, Scope, Template},
    object::{Digest, ExclusiveRoles, KeptField, Key, Owner, Problem},
};

pub struct SourcePart {
    pub field: String,
    pub when: Option<Predicate>,
    /// For a file or an artifact, a digest of all that decides which of its files are read.
    pub folder_id: Option<Digest>,
    /// Without its release.
    recipe: Recipe,
    /// For a chart, the release's name and its values.
    chart: Option<(Name, Template)>,
}

/// How a service has its objects treated on one cluster.
#[derive(Clone, Copy)]
pub struct Treatment<'a> {
    pub owner: &'a Owner,
    pub roles: ExclusiveRoles,
    pub wait: bool,
}

impl SourcePart {
    pub fn new(entry: &SourceEntry, field: String, compiler: &mut PartCompiler) -> Option<Self> {
        let when = compiler.predicate(entry.when.as_deref(), &format!("{field}.when"));
        let Some(location) = Location::of(entry) else {
            let message = format!("{field}: give exactly one of oci, helm, and url with a digest");
            compiler.fail(Problem::new(Reason::InvalidSpec, message));
            return None;
        };
        let chart = match &entry.helm {
            Some(helm) => {
                let field = format!("{field}.helm.values");
                if let Some(path) = &helm.lost_null {
                    compiler.fail(lost_null(&field, path));
                }
                let values = compiler.template(&helm.values, &field)?;
                Some((helm.release_name.clone().unwrap_or_else(|| entry.name.clone()), values))
            }
            None => None,
        };
        let folder = || Digest::of([location.id().to_string(), entry.path.clone().unwrap_or_default()]);
        Some(Self { field, when, folder_id: chart.is_none().then(folder), recipe: Recipe::of(entry, location), chart })
    }

    pub fn name(&self) -> &Name {
        &self.recipe.source
    }

    pub fn is_chart(&self) -> bool {
        self.chart.is_some()
    }

    /// Finds its bundle for one cluster. What is needed for that, there or not, is added to `wanted`.
    pub fn bundle(
        &self,
        cluster: &Name,
        scope: &Scope,
        library: &Library,
        wanted: &mut HashSet<Arc<Recipe>>,
    ) -> Result<Arc<Bundle>, RenderError> {
        let mut recipes = self.recipes(cluster, scope, library)?.into_iter().map(Arc::new);
        let Some(current) = recipes.next() else { return Err(self.waiting("the cluster's version and APIs")) };
        wanted.insert(current.clone());
        let stand_in = || {
            let (recipe, bundle) =
                recipes.find_map(|it| Some((it.clone(), library.bundles.get(&it)?.clone().ok()?)))?;
            wanted.insert(recipe);
            Some(Ok(bundle))
        };
        match library.bundles.get(&current).cloned().or_else(stand_in) {
            Some(found) => found
                .map_err(|it| RenderError::local(Problem::new(it.reason, format!("{}: {}", self.field, it.message)))),
            None => Err(self.waiting("its content")),
        }
    }

    fn recipes(&self, cluster: &Name, scope: &Scope, library: &Library) -> Result<Vec<Recipe>, RenderError> {
        let Some((name, template)) = &self.chart else { return Ok(vec![self.recipe.clone()]) };
        let values = ArcIntern::<str>::from(template.render(scope)?.to_string().as_str());
        let recipe = |capabilities: &ArcIntern<Capabilities>| {
            let cluster = template.reads().cluster.then(|| cluster.clone());
            let release =
                Release { name: name.clone(), values: values.clone(), capabilities: capabilities.clone(), cluster };
            Recipe { release: Some(release), ..self.recipe.clone() }
        };
        Ok(library.capabilities_of(cluster).iter().map(recipe).collect())
    }

    fn waiting(&self, what: &str) -> RenderError {
        RenderError::local(Problem::new(Reason::Progressing, format!("{}: waiting for {what}", self.field)))
    }

    /// What `validate` says of it.
    pub fn notes(&self, bundle: &Bundle) -> Vec<String> {
        let is_shared = self.chart.as_ref().is_some_and(|(_, values)| !values.reads().cluster);
        let shared = bundle.generated_fields().find(|field| is_shared && field.starts_with("Secret/")).map(|field| {
            format!("the chart generates {field}, and all clusters get the same: for one each, add a value that reads cluster.name")
        });
        bundle.notes.iter().cloned().chain(shared).map(|note| format!("{}: {note}", self.field)).collect()
    }

    /// The bundle's objects, patched.
    pub fn objects(
        &self,
        bundle: &Bundle,
        treatment: Treatment,
        edits: &mut Edits,
    ) -> Result<Vec<(Key, Body)>, RenderError> {
        let (mut objects, mut items) = (Vec::new(), Vec::new());
        let remedy = "change its path or digest; path: . is the whole archive";
        let unlisted = self.folder_id.filter(|_| !bundle.unlisted.is_empty());
        let unlisted = unlisted.map_or(Inclusion::Dropped, |id| edits.leave_out(id, &self.field, remedy));
        let lingering = bundle.unlisted.iter().filter(|_| unlisted == Inclusion::Lingering).map(|it| (it, unlisted));
        for (item, inclusion) in bundle.items.iter().map(|item| (item, Inclusion::Wanted)).chain(lingering) {
            if let Some((key, body)) = self.edited(item, edits)? {
                objects.push((key, inclusion.mark(body)));
                items.push(item);
            }
        }
        let digests = objects.iter().filter_map(|(key, body)| Some([key.digest(), body.object()?.digest]));
        let revision = Digest::of(digests.flatten().map(Digest::bytes));
        let release = Digest::of([treatment.owner.name(), self.name()].map(Name::as_str));
        let is_ordered = items.iter().any(|item| item.timing.is_some_and(|it| it.is_hook));
        for ((_, body), item) in objects.iter_mut().zip(items) {
            let Body::Object(object) = body else { continue };
            let step = item.timing.map(|timing| Box::new(ChartStep { release, revision, timing, is_ordered }));
            let mut treated =
                Object { seats: treatment.roles, wait: treatment.wait, is_fetched: true, step, ..(**object).clone() };
            if item
                .timing
                .is_some_and(|HookTiming { is_hook, is_transient, .. }| is_hook && (treated.is_run || is_transient))
            {
                (treated.digest, treated.force) = (Digest::of([treated.digest, revision].map(Digest::bytes)), true);
                treated.wait = treated.is_run;
            }
            *object = treated.into();
        }
        Ok(objects)
    }

    fn edited(&self, item: &BundleItem, edits: &mut Edits) -> Result<Option<(Key, Body)>, RenderError> {
        let (mut key, mut body, mut generated) = (item.key.clone(), item.body.clone(), item.generated.clone());
        if edits.has_patch_for(&key, &body) {
            let mut manifest = Manifest::of(format!("{}: {key}: ", self.field), &key, &body);
            let inclusion = edits.patch(&mut manifest)?;
            if inclusion == Inclusion::Dropped {
                return Ok(None);
            }
            (key, body) = manifest.claim(ExclusiveRoles::default())?;
            body = inclusion.mark(body);
            // What a patch sets is not generated.
            let [before, after] =
                [&item.body, &body].map(|it| it.object().map_or(Value::Null, |object| object.content()));
            generated.retain(|path| path.get(&before) == path.get(&after));
        }
        let generated = generated.into_iter().map(|path| KeptField { path, may_be_removed: false }).collect();
        let body = edits.keep_fields(&key, body, generated);
        Ok(Some((key, body)))
    }
}

impl Recipe {
    /// For no cluster in particular. `values` are a chart's, with their expressions evaluated.
    pub(crate) fn standalone(entry: &SourceEntry, location: Location, values: &Value) -> Self {
        let release = entry.helm.as_ref().map(|helm| Release {
            name: helm.release_name.clone().unwrap_or_else(|| entry.name.clone()),
            values: ArcIntern::from(values.to_string().as_str()),
            capabilities: ArcIntern::default(),
            cluster: None,
        });
        Self { release, ..Self::of(entry, location) }
    }

    /// Without a chart's release.
    fn of(entry: &SourceEntry, location: Location) -> Self {
        let of_chart = entry
            .helm
            .as_ref()
            .map(|helm| helm.namespace.clone().or(entry.namespace.clone()).unwrap_or("default".into()));
        Self {
            source: entry.name.clone(),
            location: location.into(),
            secret: entry.secret_ref.as_ref().map(|it| it.name.clone()),
            path: entry.path.clone().unwrap_or_default(),
            namespace: of_chart.or(entry.namespace.clone()).unwrap_or_default(),
            release: None,
        }
    }
}
