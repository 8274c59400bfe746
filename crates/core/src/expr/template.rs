//! A JSON value with `${{ }}` in its strings and keys.

use serde_json::{Map, Value};

use super::{
    ExprError, Reads, Scope,
    convert::{json_size, to_text},
    error::child_path,
    limits::{MAX_EXPRESSIONS, MAX_OUTPUT_BYTES, MAX_VALUE_DEPTH},
    meter::{CostBudget, Exceeded},
    program::Program,
    reads::Variables,
    scan::{OPEN, Piece, scan},
};
use crate::document::nests_deeper;

/// A value that is compiled once and rendered for each cluster.
#[derive(Clone, Debug)]
pub struct Template {
    field: Box<str>,
    root: Node,
    reads: Reads,
    /// The size of everything but the results of expressions.
    fixed_size: usize,
}

#[derive(Clone, Debug)]
enum Node {
    Fixed(Value),
    /// A string that is exactly one expression, and takes its type.
    Typed(Box<Program>),
    Text(Vec<Part>),
    List(Vec<Node>),
    Map {
        field: Box<str>,
        entries: Vec<(Vec<Part>, Node)>,
    },
}

#[derive(Clone, Debug)]
enum Part {
    Fixed(Box<str>),
    Result(Box<Program>),
}

impl Template {
    /// `field` is the path of `value`, such as `spec.resources[0].manifest`; errors continue it.
    pub fn compile(value: &Value, field: &str) -> Result<Self, ExprError> {
        if nests_deeper(value, MAX_VALUE_DEPTH) {
            return Err(ExprError::new(field, Exceeded::Depth.to_string()));
        }
        let fixed_size = json_size(value);
        if fixed_size > MAX_OUTPUT_BYTES {
            return Err(ExprError::new(field, Exceeded::Size.to_string()));
        }
        let mut compiler = Compiler::default();
        let root = compiler.node(value, field)?;
        Ok(Self { field: field.into(), root, reads: compiler.reads, fixed_size })
    }

    /// A value in which `${{` is text.
    pub(crate) fn literal(value: Value, field: &str) -> Self {
        Self { field: field.into(), fixed_size: json_size(&value), root: Node::Fixed(value), reads: Reads::default() }
    }

    /// Results are placed as values, and are not scanned for expressions again.
    pub fn render(&self, scope: &Scope<'_>) -> Result<Value, ExprError> {
        let value = TemplateRenderer { scope, budget: CostBudget::full(), size: self.fixed_size }.node(&self.root)?;
        if nests_deeper(&value, MAX_VALUE_DEPTH) {
            return Err(ExprError::new(&self.field, Exceeded::Depth.to_string()));
        }
        Ok(value)
    }

    pub fn reads(&self) -> Reads {
        self.reads
    }
}

#[derive(Default)]
struct Compiler {
    reads: Reads,
    expressions: usize,
}

impl Compiler {
    fn node(&mut self, value: &Value, field: &str) -> Result<Node, ExprError> {
        Ok(match value {
            Value::String(text) if has_marker(value) => match <[Part; 1]>::try_from(self.parts(text, field)?) {
                Ok([Part::Result(program)]) => Node::Typed(program),
                Ok(part) => Node::Text(part.into()),
                Err(parts) => Node::Text(parts),
            },
            Value::Array(items) if has_marker(value) => {
                let items = items.iter().enumerate().map(|(index, item)| self.node(item, &format!("{field}[{index}]")));
                Node::List(items.collect::<Result<_, _>>()?)
            }
            Value::Object(map) if has_marker(value) => {
                let entries = map.iter().map(|(key, item)| {
                    let field = child_path(field, key);
                    Ok((self.parts(key, &field)?, self.node(item, &field)?))
                });
                Node::Map { entries: entries.collect::<Result<_, ExprError>>()?, field: field.into() }
            }
            _ => Node::Fixed(value.clone()),
        })
    }

    fn parts(&mut self, text: &str, field: &str) -> Result<Vec<Part>, ExprError> {
        let pieces = scan(text).map_err(|error| ExprError::new(field, error.to_string()))?;
        let parts = pieces.into_iter().map(|piece| match piece {
            Piece::Text(text) => Ok(Part::Fixed(text.into())),
            Piece::Source(source) => self.program(source, field).map(Part::Result),
        });
        parts.collect()
    }

    fn program(&mut self, source: &str, field: &str) -> Result<Box<Program>, ExprError> {
        self.expressions += 1;
        if self.expressions > MAX_EXPRESSIONS {
            return Err(ExprError::new(field, format!("one value may hold at most {MAX_EXPRESSIONS} expressions")));
        }
        let program = Program::compile(source, field, Variables::Fleet)?;
        self.reads |= program.reads();
        Ok(Box::new(program))
    }
}

fn has_marker(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(OPEN),
        Value::Array(items) => items.iter().any(has_marker),
        Value::Object(map) => map.iter().any(|(key, item)| key.contains(OPEN) || has_marker(item)),
        _ => false,
    }
}

struct TemplateRenderer<'a> {
    scope: &'a Scope<'a>,
    budget: CostBudget,
    size: usize,
}

impl TemplateRenderer<'_> {
    fn node(&mut self, node: &Node) -> Result<Value, ExprError> {
        match node {
            Node::Fixed(value) => Ok(value.clone()),
            Node::Typed(program) => self.evaluate(program),
            Node::Text(parts) => self.text(parts).map(Value::String),
            Node::List(items) => items.iter().map(|item| self.node(item)).collect(),
            Node::Map { field, entries } => {
                let mut map = Map::new();
                for (key, item) in entries {
                    let key = self.text(key)?;
                    if map.contains_key(&key) {
                        return Err(ExprError::new(field, format!("two keys come out the same: {key:?}")));
                    }
                    map.insert(key, self.node(item)?);
                }
                Ok(Value::Object(map))
            }
        }
    }

    fn text(&mut self, parts: &[Part]) -> Result<String, ExprError> {
        let mut text = String::new();
        for part in parts {
            match part {
                Part::Fixed(fixed) => text.push_str(fixed),
                Part::Result(program) => {
                    text += &to_text(self.evaluate(program)?).map_err(|why| program.error(&why))?
                }
            }
        }
        Ok(text)
    }

    fn evaluate(&mut self, program: &Program) -> Result<Value, ExprError> {
        let value = program.evaluate(self.scope, &mut self.budget)?;
        self.size += json_size(&value);
        if self.size > MAX_OUTPUT_BYTES { Err(program.error(&Exceeded::Size.to_string())) } else { Ok(value) }
    }
}
