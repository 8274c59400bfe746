//! The objects that a spec asks never to delete, on every member and whether or not it is placed there.
//!
//! The annotation that protects an object counts once it is on the cluster. An edit that also withdraws the object
//! never gets it there, so pruning asks the spec too. Nothing is evaluated until something is to be pruned.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use chandler_api::{Name, OptionalServiceSpec, PatchTarget, keys};
use serde_json::{Value, json};

use super::context::Context;
use crate::{
    expr::{self, Scope},
    json::ObjectExt,
    object::{Category, HELM_POLICY, Key, Kind, Owner, annotation},
    plan::{
        Fleet, Member, Spec,
        compile::{
            class::{self, Classes},
            compiled_spec::CompiledSpec,
            manifest::{Manifest, unlisted},
            part::ResourcePart,
        },
    },
};

const MARKS: [(&str, &str); 3] = [(keys::PRUNE, "disabled"), (keys::RECONCILE, "disabled"), HELM_POLICY];

#[derive(Clone, Debug, Default)]
pub struct Protections {
    /// The owner's own, and then those of the classes that it lists.
    specs: Arc<[(Owner, Arc<Spec>)]>,
    by_cluster: Arc<OnceLock<BTreeMap<Name, Protected>>>,
}

#[derive(Debug, Default)]
struct Protected {
    keys: Vec<Key>,
    /// The targets of the patches that protect.
    targets: Vec<PatchTarget>,
}

impl PartialEq for Protections {
    fn eq(&self, other: &Self) -> bool {
        let address = |(_, spec): &(Owner, Arc<Spec>)| Arc::as_ptr(spec);
        self.specs.iter().map(address).eq(other.specs.iter().map(address))
    }
}

impl Protections {
    /// `classes` are all of the Platform's.
    pub fn new(owner: &Owner, spec: &Arc<Spec>, classes: &[(&Owner, &Arc<Spec>)]) -> Self {
        let lists = |class: &Name| match &**spec {
            Spec::Namespace(spec) => spec.contents.classes.contains(class),
            Spec::Service(spec) => spec.managed_namespaces.iter().any(|it| it.contents.classes.contains(class)),
            _ => false,
        };
        let all = [(owner, spec)].into_iter().chain(classes.iter().copied().filter(|(class, _)| lists(class.name())));
        Self { specs: all.map(|(owner, spec)| (owner.clone(), spec.clone())).collect(), by_cluster: Arc::default() }
    }

    /// Whether the spec protects the object that it has, or had, for this member.
    pub fn cover(&self, fleet: &Fleet, cluster: &Name, key: &Key, class: Category) -> bool {
        let Some(protected) = self.by_cluster.get_or_init(|| self.evaluate(fleet)).get(cluster) else { return false };
        // Only a cluster knows which custom kinds have no namespace.
        let is_same = |it: &Key| {
            (&it.kind, &it.name) == (&key.kind, &key.name)
                && (key.namespace.is_empty() || it.namespace == key.namespace)
        };
        let selects = |target: &PatchTarget| {
            let wanted = [&target.group, &target.kind, &target.name, &target.namespace];
            let actual = [key.kind.group(), key.kind.name(), &key.name, &key.namespace];
            wanted.into_iter().zip(actual).all(|(wanted, actual)| wanted.as_ref().is_none_or(|it| it == actual))
        };
        protected.keys.iter().any(is_same) || (class >= Category::Certificate && protected.targets.iter().any(selects))
    }

    fn evaluate(&self, fleet: &Fleet) -> BTreeMap<Name, Protected> {
        let context = Context::new(fleet);
        let Some(compiled_spec) = self.compiled_spec(&context) else { return BTreeMap::new() };
        fleet.members.values().map(|it| (it.name.clone(), Protected::on(it, &compiled_spec, &context))).collect()
    }

    /// As if it were switched on. `None` if no spec mentions an annotation that protects.
    fn compiled_spec(&self, context: &Context) -> Option<CompiledSpec> {
        let ((owner, spec), classes) = self.specs.split_first()?;
        self.specs.iter().find(|(_, spec)| mentions_a_mark(spec))?;
        let compile = |(owner, spec): &(Owner, Arc<Spec>)| match &**spec {
            Spec::Class(spec) => Some((owner.name().clone(), class::compile(owner, spec, None))),
            _ => None,
        };
        let classes: Classes = classes.iter().filter_map(compile).collect();
        match &**spec {
            Spec::Namespace(spec) => Some(CompiledSpec::of_namespace(owner, spec, &classes, context)),
            Spec::Service(spec) => {
                let enabled = OptionalServiceSpec { enabled: true, ..OptionalServiceSpec::clone(spec) };
                Some(CompiledSpec::of_service(owner, &enabled, None, &classes, context))
            }
            _ => None,
        }
    }
}

impl Protected {
    fn on(member: &Member, compiled_spec: &CompiledSpec, context: &Context) -> Self {
        let (primary, globals) = context.view(&member.name);
        let (scope, mut this) = (globals.scope(&member.variable(primary)), Self::default());
        this.add_resources(&compiled_spec.resources, &scope, "");
        for part in &compiled_spec.namespaces {
            this.add_resources(&part.resources, &scope.within(&part.variable), &part.name);
            if is_marked(&json!({ "metadata": { "annotations": part.share.annotations } })) {
                this.keys.push(Key::cluster_scoped(Kind::Namespace, part.name.clone()));
            }
        }
        for part in &compiled_spec.patches {
            let holds = part.when.as_ref().is_none_or(|when| when.holds(&scope).unwrap_or(true));
            if holds && part.patch.render(&scope).is_ok_and(|patch| marks(&patch)) {
                this.targets.extend(part.target.render(&scope).ok().and_then(|it| serde_json::from_value(it).ok()));
            }
        }
        this
    }

    /// A manifest counts whatever its `when` says, since that may be what withdraws it.
    fn add_resources(&mut self, parts: &[ResourcePart], scope: &Scope, namespace: &str) {
        let manifests = parts.iter().filter_map(|part| part.manifest.render(scope).ok()).flat_map(unlisted);
        for (_, value) in manifests.filter(|(_, value)| is_marked(value)) {
            let mut manifest = Manifest::new("", value, Category::Resource);
            manifest.default_namespace(namespace);
            self.keys.push(Key::of(&Kind::new(manifest.api().0, manifest.value.kind()), &manifest.value));
        }
    }
}

fn is_marked(object: &Value) -> bool {
    MARKS.iter().any(|(key, value)| annotation(object, key) == Some(value))
}

/// Whether a patch sets an annotation that protects. Its other operations may need the real object.
fn marks(patch: &Value) -> bool {
    let steps = patch.as_array().map_or_else(|| vec![patch.clone()], |it| it.iter().map(|it| json!([it])).collect());
    steps.iter().any(|step| {
        let annotations: Value = MARKS.iter().map(|(key, _)| (*key, "")).collect();
        let mut object = json!({ "metadata": { "annotations": annotations } });
        expr::patch::apply(&mut object, step).is_ok() && is_marked(&object)
    })
}

fn mentions_a_mark(spec: &Spec) -> bool {
    let text = match spec {
        Spec::Namespace(spec) => serde_json::to_string(spec),
        Spec::Service(spec) => serde_json::to_string(spec),
        Spec::Class(spec) => serde_json::to_string(spec),
        _ => return false,
    };
    // A JSON pointer spells the slash `~1`.
    let text = text.unwrap_or_default().replace("~1", "/");
    MARKS.iter().any(|(key, _)| text.contains(key))
}
