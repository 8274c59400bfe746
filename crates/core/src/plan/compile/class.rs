//! A NamespaceClass, compiled once for all of its namespaces, and what it comes to for one of them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{
    DeletionPolicy, Name, NamespaceClassSpec, NamespaceContents, PROVISIONER, Pairs, Reason, is_label_value,
};
use serde_json::{Value, json};

use super::{
    entries::EntryText,
    part::{PartCompiler, ResourcePart, invalid},
    values::{self, NewKeys, Values},
};
use crate::{
    clip::closest,
    expr::{FixedModel, Predicate, Reads, Scope, Template},
    health::Checks,
    object::{Field, Owner, Problem},
    plan::evaluate::context::Context,
};

/// Each namespace has its own copy of its values, and of each class's labels and annotations.
const MAX_BYTES: usize = 16 << 10;

/// The Platform's classes by name.
pub type Classes = BTreeMap<Name, Result<Arc<CompiledClass>, InvalidClass>>;

/// A class that cannot be used. Its placement, and what it says of access, still count.
#[derive(Clone)]
pub struct InvalidClass {
    pub problem: Problem,
    /// `None` if it could not be decoded.
    pub spec: Option<Arc<NamespaceClassSpec>>,
}

pub struct CompiledClass {
    /// How a namespace's problems name its spec.
    pub field: Field,
    pub spec: NamespaceClassSpec,
    pub secrets: Arc<Template>,
    pub entries: Arc<[EntryText]>,
    pub resources: Arc<[ResourcePart]>,
    pub health_checks: Checks,
    pub reads: Reads,
    /// For an earlier revision.
    pub model: Option<FixedModel>,
    /// A label, an annotation or a validation reads the model.
    needs_model: bool,
    labels: Template,
    annotations: Template,
    validations: Vec<Predicate>,
}

/// One namespace with its classes.
pub struct Instance {
    /// The variable `ns`.
    pub variable: Value,
    /// Each class, with its labels and annotations for this namespace.
    pub classes: Vec<(Arc<CompiledClass>, Pairs, Pairs)>,
}

impl CompiledClass {
    pub fn new(owner: &Owner, spec: &NamespaceClassSpec, model: Option<FixedModel>) -> Result<Arc<Self>, Problem> {
        Self::compile(field_of(owner.name()), spec).map(|class| Self { model, ..class }.into())
    }

    /// An error is for the class's own status, so it does not name the class.
    fn compile(field: Field, spec: &NamespaceClassSpec) -> Result<Self, Problem> {
        let mut compiler = PartCompiler::default();
        let [labels, annotations] =
            [("labels", &spec.labels), ("annotations", &spec.annotations)].map(|(name, pairs)| {
                let field = format!("spec.{name}");
                let template = compiler.template(pairs, &field);
                require_uniform(&mut compiler, &field);
                template
            });
        let mut validations = Vec::new();
        for (at, validation) in spec.validations.iter().enumerate() {
            let field = format!("spec.validations[{at}].expression");
            validations.extend(compiler.predicate(Some(&validation.expression), &field));
            require_uniform(&mut compiler, &field);
        }
        let needs_model = compiler.reads.model;
        let secrets = compiler.template(&spec.secrets, "spec.secrets");
        let resources = compiler.resources(&spec.resources, &field).into();
        compiler.health_checks(&spec.health_checks, &"spec".into());
        let (None, Some(labels), Some(annotations), Some(secrets)) = (&compiler.error, labels, annotations, secrets)
        else {
            return Err(compiler.error.unwrap_or_else(|| Problem::at(Reason::InvalidSpec, "spec", "cannot be read")));
        };
        // A parsed manifest is large, and is needed no more.
        let spec = NamespaceClassSpec { resources: Vec::new(), ..spec.clone() };
        Ok(Self {
            entries: EntryText::of_all(&spec.secrets, &field),
            health_checks: Checks::new(&spec.health_checks, &field),
            field,
            spec,
            secrets: secrets.into(),
            resources,
            reads: compiler.reads,
            model: None,
            needs_model,
            labels,
            annotations,
            validations,
        })
    }

    /// A request has no policy of its own, so its namespace is retained unless the class says `Delete`.
    pub fn retains(&self, is_requested: bool) -> bool {
        self.spec.deletion_policy.map_or(is_requested, |policy| policy == DeletionPolicy::Retain)
    }

    /// `field` is where the namespace is declared.
    fn validate(&self, scope: &Scope, field: &Field) -> Result<(), Problem> {
        for (at, (predicate, validation)) in self.validations.iter().zip(&self.spec.validations).enumerate() {
            if !predicate.holds(scope).map_err(|error| invalid(error, self.field.owner.as_ref()))? {
                let unmet = format!("`{}` must hold", validation.expression);
                let remedy = validation.message.as_ref().unwrap_or(&unmet);
                let message = format!("{remedy} ({}.validations[{at}])", self.field);
                return Err(Problem::at(Reason::InvalidSpec, field.join(".values"), message));
            }
        }
        Ok(())
    }

    fn metadata(&self, scope: &Scope) -> Result<(Pairs, Pairs), Problem> {
        let refuse = |what: &str, key: &str, cause: &str| {
            Problem::at(Reason::InvalidExpression, self.field.join(format_args!(".{what}")), format!("{key} {cause}"))
        };
        let render = |what, template: &Template| -> Result<Pairs, Problem> {
            let rendered = template.render(scope).map_err(|error| invalid(error, self.field.owner.as_ref()))?;
            if rendered.to_string().len() > MAX_BYTES {
                return Err(refuse(what, "the result", "passes 16 KiB: shorten it"));
            }
            let pair = |(key, value): (&String, &Value)| match value.as_str() {
                Some(text) => Ok((key.clone(), text.to_owned())),
                None => Err(refuse(what, key, "is not a string: wrap the expression in string()")),
            };
            rendered.as_object().into_iter().flatten().map(pair).collect()
        };
        let labels = render("labels", &self.labels)?;
        if let Some((key, _)) = labels.iter().find(|(_, value)| !is_label_value(value)) {
            return Err(refuse(
                "labels",
                key,
                "is not a label's value: use at most 63 letters, digits, '-', '_' and '.'",
            ));
        }
        Ok((labels, render("annotations", &self.annotations)?))
    }
}

/// A Namespace has the same labels everywhere, the provisioner included, and is valid everywhere or nowhere.
fn require_uniform(compiler: &mut PartCompiler, field: &str) {
    if compiler.reads.cluster || compiler.reads.clusters || compiler.reads.primary {
        let message = "must be the same on every cluster: do not read the clusters, or which is the primary";
        compiler.fail(Problem::at(Reason::InvalidExpression, field, message));
    }
}

/// The classes that a namespace lists, in order. `field` is where it is declared.
pub fn find(classes: &Classes, listed: &[Name], field: &Field) -> Result<Vec<Arc<CompiledClass>>, Problem> {
    let find = |(at, name): (usize, &Name)| {
        let cause = match classes.get(name) {
            Some(Ok(class)) => return Ok(class.clone()),
            Some(Err(InvalidClass { problem, .. })) => {
                format!("is invalid, so nothing changes here: {}", problem.message)
            }
            None => match closest(name, classes.keys().map(Name::as_str)) {
                Some(meant) => format!("is no NamespaceClass of this Platform: did you mean {meant}?"),
                None => "is no NamespaceClass of this Platform: create it, or correct the name".to_owned(),
            },
        };
        let problem =
            Problem::at(Reason::ClassUnusable, field.join(format_args!(".classes[{at}]")), format!("{name} {cause}"));
        Err(problem.about(&Owner::Class(name.clone()).key()))
    };
    let mut seen = BTreeSet::new();
    listed.iter().enumerate().filter(|(_, name)| seen.insert(*name)).map(find).collect()
}

/// What a class says, even if it cannot be used.
pub fn spec_of<'a>(classes: &'a Classes, name: &Name) -> Option<&'a NamespaceClassSpec> {
    classes.get(name)?.as_ref().map_or_else(|invalid| invalid.spec.as_deref(), |class| Some(&class.spec))
}

/// How a namespace's problems name the spec of a class.
pub fn field_of(class: &Name) -> Field {
    Field::of(Owner::Class(class.clone()), "spec")
}

pub fn compile(
    owner: &Owner,
    spec: &NamespaceClassSpec,
    model: Option<FixedModel>,
) -> Result<Arc<CompiledClass>, InvalidClass> {
    let without_resources = || NamespaceClassSpec { resources: Vec::new(), ..spec.clone() };
    CompiledClass::new(owner, spec, model)
        .map_err(|problem| InvalidClass { problem, spec: Some(without_resources().into()) })
}

impl Instance {
    pub fn new(
        name: &Name,
        requested_by: Option<&Name>,
        contents: &NamespaceContents,
        field: &Field,
        classes: Vec<Arc<CompiledClass>>,
        context: &Context,
    ) -> Result<Self, Problem> {
        let mut merged = Values::new();
        let layers = classes.iter().map(|class| (&class.spec.values, NewKeys::Declare, &class.field));
        for (given, new_keys, field) in layers.chain([(&contents.values, NewKeys::Refuse, field)]) {
            values::merge(&mut merged, given, new_keys, &field.join(".values"))?;
        }
        let mut instance = Self { variable: json!({ "name": name, "values": merged }), classes: Vec::new() };
        if let Some(namespace) = requested_by {
            instance.variable["requestedBy"] = namespace.as_str().into();
        }
        if instance.variable.to_string().len() > MAX_BYTES {
            let message = "with the defaults they pass 16 KiB: put large data in the Platform's model";
            return Err(Problem::at(Reason::InvalidSpec, field.join(".values"), message));
        }
        if classes.is_empty() {
            return Ok(instance);
        }
        if let Some(error) = context.fleet.model.as_ref().err().filter(|_| classes.iter().any(|it| it.needs_model)) {
            return Err(error.clone());
        }
        let mut scope = context.view(&PROVISIONER.into()).1.scope(&Value::Null).within(&instance.variable);
        for class in classes {
            scope = scope.reading(class.model.as_ref());
            class.validate(&scope, field)?;
            let (labels, annotations) = class.metadata(&scope)?;
            instance.classes.push((class, labels, annotations));
        }
        Ok(instance)
    }
}
