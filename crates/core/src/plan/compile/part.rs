//! The parts of a spec that hold expressions, compiled.

use chandler_api::{HealthCheck, Reason, ResourceEntry, Side};
use serde::Serialize;

use crate::{
    expr::{ExprError, Predicate, Reads, Template},
    health::Checks,
    object::{Field, Owner, Problem},
};

pub struct ResourcePart {
    pub field: Field,
    pub manifest: Template,
    pub when: Option<Predicate>,
    pub side: Side,
}

/// Compiles the parts of one spec, and notes what they read.
#[derive(Default)]
pub struct PartCompiler {
    pub reads: Reads,
    /// The first thing that did not compile. That part is left out.
    pub error: Option<Problem>,
}

impl PartCompiler {
    /// `field` is what holds the entries.
    pub fn resources(&mut self, entries: &[ResourceEntry], field: &Field) -> Vec<ResourcePart> {
        let compile = |(at, entry): (usize, &ResourceEntry)| {
            let when = self.predicate(entry.when.as_deref(), &format!("{}.resources[{at}].when", field.path));
            let field = field.join(format_args!(".resources[{at}].manifest"));
            Some(ResourcePart {
                manifest: self.template(&entry.manifest, &field.path)?,
                field,
                when,
                side: entry.target,
            })
        };
        entries.iter().enumerate().filter_map(compile).collect()
    }

    pub fn template(&mut self, value: &impl Serialize, field: &str) -> Option<Template> {
        let template = self.checked(Template::compile(&serde_json::to_value(value).ok()?, field))?;
        self.reads |= template.reads();
        Some(template)
    }

    pub fn predicate(&mut self, source: Option<&str>, field: &str) -> Option<Predicate> {
        let predicate = self.checked(Predicate::compile(source?, field))?;
        self.reads |= predicate.reads();
        Some(predicate)
    }

    /// `field` is what holds the entries.
    pub fn health_checks(&mut self, entries: &[HealthCheck], field: &Field) -> Checks {
        let checks = Checks::new(entries, field);
        checks.faults().for_each(|problem| self.fail(problem.clone()));
        checks
    }

    pub fn fail(&mut self, problem: Problem) {
        self.error.get_or_insert(problem);
    }

    fn checked<T>(&mut self, compiled: Result<T, ExprError>) -> Option<T> {
        compiled.map_err(|error| self.fail(invalid(error, None))).ok()
    }
}

/// `owner` is whose spec holds the expression, if that is not the spec which is being planned.
pub fn invalid(error: ExprError, owner: Option<&Owner>) -> Problem {
    Problem::at(Reason::InvalidExpression, Field { owner: owner.cloned(), path: error.field }, error.message)
}

/// Why a compiled spec could not be evaluated.
#[derive(Clone)]
pub struct RenderError {
    pub problem: Problem,
    /// The key that an expression did not find.
    pub missing_key: Option<String>,
    /// It holds back only this cluster, since a cluster has a say in what its charts come to.
    pub is_local: bool,
}

impl From<Problem> for RenderError {
    fn from(problem: Problem) -> Self {
        Self { problem, missing_key: None, is_local: false }
    }
}

impl From<ExprError> for RenderError {
    fn from(error: ExprError) -> Self {
        Self::evaluating(error, None)
    }
}

impl RenderError {
    /// `owner` is as for [`invalid`].
    pub fn evaluating(error: ExprError, owner: Option<&Owner>) -> Self {
        Self { missing_key: error.missing_key.clone(), problem: invalid(error, owner), is_local: false }
    }

    pub fn local(problem: Problem) -> Self {
        Self { is_local: true, ..problem.into() }
    }
}
