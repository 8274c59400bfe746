//! An entry of `healthChecks`, compiled.

use std::sync::Arc;

use chandler_api::{HealthCheck, PatchTarget, Reason};
use serde_json::{Value, json};

use super::{Health, Query, unsettled};
use crate::{
    expr::{ExprError, ObjectPredicate},
    object::{Digest, Field, Key, Problem},
};

#[derive(Debug)]
pub struct Check {
    pub field: Field,
    /// Changes with all that decides a verdict or its message.
    pub id: Digest,
    target: PatchTarget,
    rules: Result<Rules, Problem>,
}

#[derive(Debug)]
struct Rules {
    healthy: ObjectPredicate,
    failed: Option<ObjectPredicate>,
}

impl PartialEq for Check {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Check {}

/// In the order in which they are tried.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checks(Vec<Arc<Check>>);

impl Checks {
    /// `spec` is the field that holds `healthChecks`.
    pub fn new(entries: &[HealthCheck], spec: &Field) -> Self {
        let compile = |(at, entry)| Check::new(entry, spec.join(format_args!(".healthChecks[{at}]"))).into();
        Self(entries.iter().enumerate().map(compile).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Check>> {
        self.0.iter()
    }

    /// Adds those that it does not have yet.
    pub fn append(&mut self, later: &Self) {
        let new: Vec<_> = later.iter().filter(|check| !self.0.contains(check)).cloned().collect();
        self.0.extend(new);
    }

    /// Why some did not compile. The objects of such a check are never healthy.
    pub fn faults(&self) -> impl Iterator<Item = &Problem> {
        self.iter().filter_map(|check| check.rules.as_ref().err())
    }

    pub fn find(&self, key: &Key, version: &str) -> Option<&Arc<Check>> {
        let identity = [key.kind.group(), version, key.kind.name(), &key.name, &key.namespace];
        self.iter().find(|check| check.target.selects(identity))
    }
}

impl Check {
    fn new(entry: &HealthCheck, field: Field) -> Self {
        let compile = |source: &str, name: &str| {
            ObjectPredicate::compile(source, name)
                .map_err(|error| Problem::at(Reason::InvalidExpression, field.join(name), error.message))
        };
        let rules = || {
            if json!(entry.target).to_string().contains("${{") {
                let remedy = "cannot hold an expression: leave that field out, or write its value";
                return Err(Problem::at(Reason::InvalidSpec, field.join(".target"), remedy));
            }
            let failed = entry.failed.as_deref().map(|source| compile(source, ".failed")).transpose()?;
            Ok(Rules { healthy: compile(&entry.healthy, ".healthy")?, failed })
        };
        let id = Digest::of([field.to_string(), json!(entry).to_string()]);
        Self { id, target: entry.target.clone(), rules: rules(), field }
    }

    /// The verdict, and what would explain it. No answer overrules a check.
    pub fn judge(&self, key: &Key, object: &Value) -> (Health, Option<Query>) {
        let health = self.verdict(object);
        let query = Query::of(key, object, &health).filter(|query| !query.is_decisive());
        (health, query)
    }

    fn verdict(&self, object: &Value) -> Health {
        let rules = match &self.rules {
            Ok(rules) => rules,
            Err(problem) => return Health::progressing(format!("its health check is invalid: {}", problem.message)),
        };
        unsettled(object).unwrap_or_else(|| {
            let unclear = |error: ExprError| format!("{}{}: {}", self.field, error.field, error.message);
            self.ask(rules, object).unwrap_or_else(|error| Health::progressing(unclear(error)))
        })
    }

    fn ask(&self, Rules { healthy, failed }: &Rules, object: &Value) -> Result<Health, ExprError> {
        if let Some(failed) = failed
            && failed.holds(object).or_else(|error| if error.missing_key.is_some() { Ok(false) } else { Err(error) })?
        {
            return Ok(Health::failed(format!("{}.failed holds: `{}`", self.field, failed.source())));
        }
        Ok(match healthy.holds(object)? {
            true => Health::Healthy,
            false => Health::progressing(format!("{}.healthy does not hold: `{}`", self.field, healthy.source())),
        })
    }
}
