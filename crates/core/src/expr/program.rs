//! One compiled expression.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cel::{Context, ExecutionError, IdedExpr, ParseErrors, context::VariableResolver};
use serde_json::Value;

use super::{
    ExprError, Reads, Scope,
    convert::to_json,
    functions::ENV,
    instrument::{children, instrument},
    limits::{MAX_EXPRESSION_BYTES, MAX_EXPRESSION_DEPTH},
    meter::{CostBudget, charge_for},
    reads::{self, Variables},
    scan::OPEN,
    scope::ObjectScope,
};

/// The parser and the evaluator recurse, with frames of tens of kilobytes in a debug build. They
/// get a stack of their own when the thread's has less than this left.
const PARSER_STACK: usize = 32 << 20;
const EVALUATOR_STACK_BASE: usize = 512 << 10;
const EVALUATOR_STACK_PER_LEVEL: usize = if cfg!(debug_assertions) { 256 << 10 } else { 32 << 10 };

#[derive(Clone, Debug)]
pub(super) struct Program {
    field: Box<str>,
    source: Box<str>,
    tree: IdedExpr,
    depth: usize,
    reads: Reads,
}

impl Program {
    pub fn compile(source: &str, field: &str, variables: Variables) -> Result<Self, ExprError> {
        if source.len() > MAX_EXPRESSION_BYTES {
            return Err(ExprError::new(field, format!("the expression is longer than {MAX_EXPRESSION_BYTES} bytes")));
        }
        if source.trim().is_empty() {
            return Err(ExprError::new(field, "the expression is empty"));
        }
        let compile = || -> Result<Self, String> {
            let (mut tree, depth) = parse(source)?;
            let reads = reads::analyse(&tree, variables)?;
            instrument(&mut tree);
            Ok(Self { field: field.into(), source: source.into(), tree, depth, reads })
        };
        contained(PARSER_STACK, compile)
            .unwrap_or_else(|| Err("this is not valid CEL".into()))
            .map_err(|message| ExprError::within(field, source, &message))
    }

    pub fn reads(&self) -> Reads {
        self.reads
    }

    pub fn evaluate(&self, scope: &dyn VariableResolver, budget: &mut CostBudget) -> Result<Value, ExprError> {
        let evaluate = || {
            let mut context = Context::with_env(ENV.clone());
            context.set_variable_resolver(scope);
            let result = cel::Value::resolve_val(&self.tree, &context)?;
            charge_for(result.as_ref())?;
            to_json(result.as_ref()).map_err(|message| ExecutionError::function_error("", message))
        };
        let stack = EVALUATOR_STACK_BASE + self.depth * EVALUATOR_STACK_PER_LEVEL;
        match budget.spend(|| contained(stack, evaluate)) {
            Ok(Some(result)) => result.map_err(|error| ExprError::evaluating(&self.field, &self.source, &error)),
            Ok(None) => Err(self.error("CEL cannot evaluate this")),
            Err(limit) => Err(self.error(&limit.to_string())),
        }
    }

    fn compile_condition(source: &str, field: &str, variables: Variables) -> Result<Self, ExprError> {
        if source.trim_start().starts_with(OPEN) {
            return Err(ExprError::new(field, "this field is bare CEL; leave out the `${{ }}`"));
        }
        Self::compile(source, field, variables)
    }

    fn holds(&self, scope: &dyn VariableResolver) -> Result<bool, ExprError> {
        let result = self.evaluate(scope, &mut CostBudget::full())?;
        result.as_bool().ok_or_else(|| self.error("the result must be true or false"))
    }

    pub fn error(&self, message: &str) -> ExprError {
        ExprError::within(&self.field, &self.source, message)
    }
}

fn parse(source: &str) -> Result<(IdedExpr, usize), String> {
    let parser = ENV.parser().max_recursion_depth(MAX_EXPRESSION_DEPTH as u16).error_recovery_limit(1);
    let tree = parser.parse(source).map_err(|errors| syntax_error(&errors))?;
    let depth = depth(&tree);
    if depth > MAX_EXPRESSION_DEPTH { Err(too_deep()) } else { Ok((tree, depth)) }
}

/// Shows `look` the syntax as it was written. `None` if that is no expression.
pub(super) fn inspect(source: &str, look: impl FnOnce(&IdedExpr)) -> Option<()> {
    let source = Some(source).filter(|source| source.len() <= MAX_EXPRESSION_BYTES)?;
    contained(PARSER_STACK, || parse(source).ok().map(|(tree, _)| look(&tree)))?
}

/// Runs `work` with `stack` bytes to spare. A panic in the `cel` crate costs one spec, not the operator.
fn contained<T>(stack: usize, work: impl FnOnce() -> T) -> Option<T> {
    stacker::maybe_grow(stack, stack, || catch_unwind(AssertUnwindSafe(work)).ok())
}

fn depth(expr: &IdedExpr) -> usize {
    1 + children(expr).into_iter().map(depth).max().unwrap_or(0)
}

fn too_deep() -> String {
    format!("the expression nests deeper than {MAX_EXPRESSION_DEPTH} levels")
}

fn syntax_error(errors: &ParseErrors) -> String {
    if errors
        .errors
        .iter()
        .any(|error| format!("{} {:?}", error.msg, error.source).to_lowercase().contains("recursion"))
    {
        return too_deep();
    }
    let Some(first) = errors.errors.iter().find(|error| error.pos.0 > 0).or(errors.errors.first()) else {
        return "this is not valid CEL".into();
    };
    // The list of every token that could have come next helps nobody.
    let message = first.msg.split(" expecting {").next().unwrap_or_default().trim_start_matches("Syntax error: ");
    format!("syntax error at {}:{}: {message}", first.pos.0, first.pos.1)
}

/// A `when`: bare CEL that must come out true or false.
#[derive(Clone, Debug)]
pub struct Predicate(Program);

impl Predicate {
    /// `field` is the path that errors name, such as `spec.patches[0].when`.
    pub fn compile(source: &str, field: &str) -> Result<Self, ExprError> {
        Program::compile_condition(source, field, Variables::Fleet).map(Self)
    }

    pub fn holds(&self, scope: &Scope<'_>) -> Result<bool, ExprError> {
        self.0.holds(scope)
    }

    pub fn reads(&self) -> Reads {
        self.0.reads()
    }
}

/// As [`Predicate`], with the one variable `object`.
#[derive(Clone, Debug)]
pub struct ObjectPredicate(Program);

impl ObjectPredicate {
    pub fn compile(source: &str, field: &str) -> Result<Self, ExprError> {
        Program::compile_condition(source, field, Variables::Object).map(Self)
    }

    pub fn holds(&self, object: &Value) -> Result<bool, ExprError> {
        self.0.holds(&ObjectScope::new(object))
    }

    pub fn source(&self) -> &str {
        &self.0.source
    }
}
