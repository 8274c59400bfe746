//! A service's `patches` and `ignore`.

use super::{
    Body,
    manifest::Manifest,
    part::{PartCompiler, RenderError},
};
use crate::{
    api::{IgnoreEntry, PatchEntry, PatchStrategy, PatchTarget, Reason},
    expr::{self, Predicate, Scope, Template},
    json::ObjectExt,
    object::{FieldPath, KeptField, Key, Kind, Problem},
};

pub struct PatchPart {
    pub field: String,
    pub target: Template,
    pub patch: Template,
    pub strategy: PatchStrategy,
    pub when: Option<Predicate>,
}

pub struct IgnorePart {
    pub field: String,
    pub target: Template,
    paths: Vec<FieldPath>,
}

/// Those that hold on one cluster.
pub struct Edits<'a> {
    scope: &'a Scope<'a>,
    patches: Vec<Aimed<'a, PatchPart>>,
    ignores: Vec<Aimed<'a, IgnorePart>>,
}

struct Aimed<'a, T> {
    part: &'a T,
    target: PatchTarget,
    has_matched: bool,
}

impl PatchPart {
    pub fn new(entry: &PatchEntry, field: String, compiler: &mut PartCompiler) -> Option<Self> {
        let when = compiler.predicate(entry.when.as_deref(), &format!("{field}.when"));
        let target = compiler.template(&entry.target, &format!("{field}.target"));
        let patch = expr::patch::parse(&entry.patch)
            .map_err(|error| compiler.fail(Problem::new(Reason::PatchFailed, format!("{field}.patch: {error}"))));
        let patch = compiler.template(&patch.ok()?, &format!("{field}.patch"))?;
        Some(Self { field, target: target?, patch, strategy: entry.strategy.unwrap_or_default(), when })
    }
}

impl IgnorePart {
    pub fn new(entry: &IgnoreEntry, field: String, compiler: &mut PartCompiler) -> Option<Self> {
        let paths: Vec<_> = entry.paths.iter().map(|path| FieldPath::parse(path)).collect();
        if let Some(at) = paths.iter().position(|path| !path.can_be_kept()) {
            let remedy = "name a field of its content, or one label or annotation";
            let message = format!("{field}.paths[{at}]: would leave the object's name or record to others: {remedy}");
            compiler.fail(Problem::new(Reason::InvalidSpec, message));
        }
        Some(Self { target: compiler.template(&entry.target, &format!("{field}.target"))?, field, paths })
    }
}

impl<'a> Edits<'a> {
    pub fn new(scope: &'a Scope<'a>) -> Self {
        Self { scope, patches: Vec::new(), ignores: Vec::new() }
    }

    pub fn add_patch(&mut self, part: &'a PatchPart, target: PatchTarget) {
        self.patches.push(Aimed { part, target, has_matched: false });
    }

    pub fn add_ignore(&mut self, part: &'a IgnorePart, target: PatchTarget) {
        self.ignores.push(Aimed { part, target, has_matched: false });
    }

    /// The field of each, and whether it has matched anything.
    pub fn outcomes(&self) -> impl Iterator<Item = (&String, bool)> {
        let patches = self.patches.iter().map(|it| (&it.part.field, it.has_matched));
        patches.chain(self.ignores.iter().map(|it| (&it.part.field, it.has_matched)))
    }

    pub fn has_patch_for(&self, key: &Key, body: &Body) -> bool {
        self.patches.iter().any(|it| selects(&it.target, identity(key, body)))
    }

    pub fn patch(&mut self, manifest: &mut Manifest) -> Result<(), RenderError> {
        for Aimed { part, target, has_matched } in &mut self.patches {
            let ((group, version), value) = (manifest.api(), &manifest.value);
            if !selects(target, [group, version, value.kind(), value.name(), value.namespace()]) {
                continue;
            }
            *has_matched = true;
            // Only the lists of built-in kinds have keys that are known.
            let is_strategic = part.strategy == PatchStrategy::Strategic && !Kind::new(group, value.kind()).is_custom();
            let apply = if is_strategic { expr::patch::apply_strategic } else { expr::patch::apply };
            apply(&mut manifest.value, &part.patch.render(self.scope)?).map_err(|error| {
                let subject = manifest.field.trim_end_matches([':', ' ']);
                Problem::new(Reason::PatchFailed, format!("{}.patch does not apply to {subject}: {error}", part.field))
            })?;
        }
        Ok(())
    }

    /// Has the object keep these fields, and those that are ignored.
    pub fn keep_fields(&mut self, key: &Key, body: Body, mut kept: Vec<KeptField>) -> Body {
        let Body::Object(object) = &body else { return body };
        for ignore in self.ignores.iter_mut().filter(|it| selects(&it.target, identity(key, &body))) {
            ignore.has_matched = true;
            kept.extend(ignore.part.paths.iter().map(|path| KeptField { path: path.clone(), may_be_removed: true }));
        }
        if kept.is_empty() { body } else { Body::Object(object.keeping(kept).into()) }
    }
}

fn identity<'a>(key: &'a Key, body: &'a Body) -> [&'a str; 5] {
    [key.kind.group(), body.version(), key.kind.name(), &key.name, &key.namespace]
}

fn selects(target: &PatchTarget, actual: [&str; 5]) -> bool {
    let wanted = [&target.group, &target.version, &target.kind, &target.name, &target.namespace];
    wanted.into_iter().zip(actual).all(|(wanted, actual)| wanted.as_ref().is_none_or(|wanted| wanted == actual))
}
