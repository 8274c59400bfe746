//! From an entry of `sources` to its objects on one cluster.

pub(super) mod bundle;
pub(super) mod entry;
pub(super) mod look_up;
pub(super) mod render_cache;
pub(super) mod render_input;
pub(super) mod resolved;
mod secret_values;
pub(super) mod version_range;
pub(super) mod wanted;

use std::{collections::HashSet, sync::Arc};

use chandler_api::{Name, Reason, SourceEntry, SourceVersion};
use serde_json::Value;

use super::{
    Body, Bundle, ChartRole, ChartStep, ChartValues, DeleteHooks, Hook, Location, Object, Rank, Release, ReleasePlan,
    RenderCache, RenderInput, Rendering, Resolved, Warning,
    claim::SourceName,
    compile::{
        manifest::Manifest,
        part::{PartCompiler, RenderError},
    },
    edits::{Edits, Inclusion},
    values::ValuesPart,
};
use crate::{
    expr::{Predicate, Scope},
    object::{Digest, ExclusiveRoles, KeptField, Key, Kind, Owner, Problem, release_id},
    secret_fields::SecretFields,
};
use bundle::BundleItem;
use entry::{EntryTemplate, release_id_of, release_of};

pub struct SourcePart {
    pub field: String,
    pub when: Option<Predicate>,
    /// For a file or an artifact, a digest of all that decides which of its files are read.
    pub folder_id: Option<Digest>,
    entry: EntryTemplate,
    /// For a chart.
    values: Option<ValuesPart>,
}

/// A source as one cluster has it.
pub struct PlacedSource<'a> {
    pub part: &'a SourcePart,
    pub content: SourceContent<'a>,
    render_input: Arc<RenderInput>,
    /// As [`ReleasePlan::secret_values`].
    secret_values: Box<[(Key, Name)]>,
}

/// How a service has its objects treated on one cluster.
#[derive(Clone, Copy)]
pub struct ClaimOptions<'a> {
    pub owner: &'a Owner,
    pub source: &'a SourceName,
    pub roles: ExclusiveRoles,
    pub wait: bool,
    pub is_rollback: bool,
}

/// What a source has come to for one cluster.
#[derive(Clone, Copy)]
pub enum SourceContent<'l> {
    Files(&'l Bundle),
    Chart(&'l Rendering),
}

impl<'l> SourceContent<'l> {
    pub fn bundle(self) -> &'l Bundle {
        match self {
            Self::Files(bundle) => bundle,
            Self::Chart(rendering) => &rendering.bundle,
        }
    }
}

impl SourcePart {
    pub fn new(entry: &SourceEntry, field: String, compiler: &mut PartCompiler) -> Option<Self> {
        let when = compiler.predicate(entry.when.as_deref(), &format!("{field}.when"));
        let Some(location) = Location::of(entry) else {
            compiler.fail(Problem::at(
                Reason::InvalidSpec,
                field,
                "give exactly one of oci, git, helm, and url with a digest",
            ));
            return None;
        };
        let values = match &entry.helm {
            Some(helm) => {
                Some(ValuesPart::new(helm, format!("{field}.helm"), entry::is_namespace_open(entry), compiler)?)
            }
            None => None,
        };
        let folder = || Digest::of([location.id().to_string(), entry.path.clone().unwrap_or_default()]);
        let (folder_id, entry) = (values.is_none().then(folder), EntryTemplate::new(entry, &field, compiler)?);
        Some(Self { field, when, folder_id, entry, values })
    }

    pub fn name(&self) -> &Name {
        &self.entry.stated().name
    }

    /// For a chart whose release is the same on every cluster.
    pub fn release_id(&self) -> Option<Digest> {
        release_id_of(self.entry.stated())
    }

    /// Finds its content for one cluster. What is needed for that, there or not, is added to `wanted`.
    pub fn content<'l>(
        &'l self,
        (cluster, scope): (&Name, &Scope),
        (render_cache, resolved): (&'l RenderCache, &Resolved),
        is_rollback: bool,
        wanted: &mut HashSet<Arc<RenderInput>>,
    ) -> Result<PlacedSource<'l>, RenderError> {
        let entry = self.entry.evaluate(scope)?;
        let location =
            Location::of(&entry).ok_or_else(|| self.locate(&Problem::new(Reason::InvalidSpec, "has no address")))?;
        let location = resolved.pin(location).map_err(|problem| RenderError::local(self.locate(&problem)))?;
        let (mut render_input, mut secret_values) = (RenderInput::of(&entry, location), Box::default());
        if let (Some(part), Some(helm), Some((namespace, name))) = (&self.values, &entry.helm, release_of(&entry)) {
            let values = part.evaluate((&helm.values_from, &namespace), scope, resolved)?;
            secret_values = part.secrets_read((&helm.values_from, &namespace), resolved);
            render_input.release = Some(Release { name, values, is_rollback });
        }
        let rendering = render_cache.renderings_of(cluster).iter().find(|(made, _)| **made == render_input);
        let files = render_cache.bundles.get(&render_input).map(|made| made.as_deref().map(SourceContent::Files));
        let render_input = Arc::new(render_input);
        wanted.insert(render_input.clone());
        match files.or(rendering.map(|(_, made)| made.as_ref().map(SourceContent::Chart))) {
            Some(Ok(content)) => Ok(PlacedSource { part: self, content, render_input, secret_values }),
            Some(Err(problem)) => Err(RenderError::local(self.locate(problem))),
            None => {
                let awaited =
                    if self.values.is_some() { "its render, which needs the cluster's answers" } else { "its content" };
                Err(RenderError::local(
                    self.locate(&Problem::new(Reason::Progressing, format!("waiting for {awaited}"))),
                ))
            }
        }
    }

    /// With the field that it is about.
    pub fn locate(&self, problem: &Problem) -> Problem {
        problem.within(self.field.as_str())
    }

    /// What `validate` says of it.
    pub fn notes(&self, bundle: &Bundle) -> impl Iterator<Item = Warning> {
        bundle.notes.iter().map(|note| Warning { field: self.field.as_str().into(), message: note.clone() })
    }
}

impl PlacedSource<'_> {
    pub fn version(&self) -> SourceVersion {
        self.render_input.location.version(self.part.name(), &self.content.bundle().digest)
    }

    pub fn release_id(&self) -> Option<Digest> {
        self.render_input.release_id()
    }

    /// The objects of a file or an artifact, patched.
    pub fn files(
        &self,
        bundle: &Bundle,
        claim_options: ClaimOptions,
        edits: &mut Edits,
    ) -> Result<Vec<(Key, Body)>, RenderError> {
        let remedy = "change its path or digest; path: . is the whole archive";
        if let Some(id) = self.part.folder_id.filter(|_| bundle.is_transformed) {
            edits.check_transformed(id, &self.part.field, remedy)?;
        }
        let unlisted = self.part.folder_id.filter(|_| !bundle.unlisted.is_empty());
        let unlisted = unlisted.map_or(Inclusion::Dropped, |id| edits.leave_out(id, &self.part.field, remedy));
        let lingering = bundle.unlisted.iter().filter(|_| unlisted == Inclusion::Lingering).map(|it| (it, unlisted));
        let mut objects = Vec::new();
        for (item, inclusion) in bundle.items.iter().map(|item| (item, Inclusion::Wanted)).chain(lingering) {
            objects.extend(
                self.edited(item, edits)?.map(|(key, body)| (key, claim_options.of(inclusion.mark(body), None))),
            );
        }
        Ok(objects)
    }

    /// The objects of a chart that are claimed, patched, and what the member needs to know of their release.
    pub fn release(
        &self,
        rendering: &Rendering,
        claim_options: ClaimOptions,
        edits: &mut Edits,
    ) -> Result<(Vec<(Key, Body)>, ReleasePlan), RenderError> {
        let Rendering { id: render, input, mode, .. } = *rendering;
        let (namespace, name) = (
            self.render_input.namespace.clone(),
            self.render_input.release.as_ref().map(|it| it.name.clone()).unwrap_or_default(),
        );
        let (mut objects, mut hooks, mut secrets) = (Vec::new(), Vec::new(), Vec::new());
        edits.applied = Digest::default();
        for item in &rendering.bundle.items {
            let Some((key, body)) = self.edited(item, edits)? else { continue };
            match (&item.hook, claim_options.of(body.clone(), None)) {
                (Some(_), Body::Object(object)) if object.lingers || object.ignored => {}
                (Some(settings), Body::Object(object)) => hooks.push(Hook { key, object, settings: settings.clone() }),
                _ if item.is_from_crds => {
                    objects.push((key, body, ChartRole::Definition(self.render_input.location.label())))
                }
                _ => {
                    secrets.extend((key.kind == Kind::Secret && !item.generated.is_empty()).then(|| key.clone()));
                    objects.push((key, body, ChartRole::Template));
                }
            }
        }
        Hook::sort(&mut hooks);
        let kept =
            DeleteHooks::of(&namespace, &name, &hooks).map_err(|it| RenderError::local(self.part.locate(&it)))?;
        objects.extend(kept.map(|it| (it.key, it.body, ChartRole::DeleteHooks(it.checksum))));

        let id = release_id(&namespace, &name);
        let digest = Digest::of([render, input.chart, input.values, edits.applied].map(Digest::bytes));
        let (mut claimed, mut order, mut namespaces) = (Vec::new(), Vec::new(), Vec::new());
        for (key, body, role) in objects {
            let rank = if matches!(role, ChartRole::Definition(_)) { Rank::Definition } else { Rank::of(&key.kind) };
            order.extend(body.object().map(|_| (rank, key.clone())));
            namespaces.extend(body.object().is_none().then(|| key.clone()));
            claimed.push((key, claim_options.of(body, Some(ChartStep { release: id, digest, rank, role }))));
        }
        order.sort();
        let former_id = Digest::of([claim_options.owner.name(), self.part.name()].map(Name::as_str));
        let is_rollback = claim_options.is_rollback;
        let plan = ReleasePlan {
            id,
            namespace,
            name,
            input,
            mode,
            render,
            digest,
            is_rollback,
            former_id,
            objects: order,
            namespaces,
            hooks,
            secrets,
            secret_values: self.secret_values.clone(),
        };
        Ok((claimed, plan))
    }

    fn edited(&self, item: &BundleItem, edits: &mut Edits) -> Result<Option<(Key, Body)>, RenderError> {
        let (mut key, mut body, mut generated) = (item.key.clone(), item.body.clone(), item.generated.clone());
        if edits.has_patch_for(&key, &body) {
            let mut manifest = Manifest {
                field: Some(self.part.field.as_str().into()),
                ..Manifest::of(format!("{key}: "), &key, &body)
            };
            let secret_fields = SecretFields::of(&manifest.value);
            let inclusion = edits.patch(&mut manifest)?;
            // A patch may have replaced the annotations.
            secret_fields.note_in(&mut manifest.value);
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
        let generated = generated.into_iter().map(|path| KeptField { is_generated: true, ..KeptField::new(path) });
        let mut body = edits.keep_fields(&key, body, generated.collect());
        if let Some(salt) = self.render_input.release.as_ref().and_then(|release| release.values.salt()) {
            body = item.keyed(&key, body, salt);
        }
        Ok(Some((key, body)))
    }
}

impl ClaimOptions<'_> {
    fn of(self, body: Body, step: Option<ChartStep>) -> Body {
        let (Self { roles: seats, wait, .. }, source) = (self, Some(self.source.clone()));
        match body {
            Body::Namespace(share, _) => Body::Namespace(share, source),
            Body::Object(object) => {
                let step = step.map(Box::new);
                Body::Object(Object { seats, wait, is_fetched: true, source, step, ..(*object).clone() }.into())
            }
            other => other,
        }
    }
}

impl RenderInput {
    /// For no cluster in particular. `values` are a chart's, with their expressions evaluated.
    pub fn standalone(entry: &SourceEntry, location: Location, values: &Value) -> Self {
        let release =
            release_of(entry).map(|(_, name)| Release { name, values: ChartValues::plain(values), is_rollback: false });
        Self { release, ..Self::of(entry, location) }
    }

    /// Without a chart's release.
    fn of(entry: &SourceEntry, location: Location) -> Self {
        let of_chart = release_of(entry).map(|(namespace, _)| namespace);
        Self {
            source: entry.name.clone(),
            location: location.into(),
            secret: entry.secret_ref.as_ref().map(|it| it.name.clone()),
            auth: entry.auth,
            keys: entry.verify.as_ref().map(|it| it.secret_ref.name.clone()),
            path: entry.path.clone().unwrap_or_default(),
            namespace: of_chart.or(entry.namespace.clone()).unwrap_or_default(),
            release: None,
        }
    }
}
