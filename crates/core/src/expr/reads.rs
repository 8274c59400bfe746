//! Finds out from its syntax what an expression may read, and refuses unknown variables.
//!
//! The walk follows the objects that say who is primary. Picking another field out of one is
//! harmless; any other use of it may read that fact, and counts as doing so.

use std::ops::{BitOr, BitOrAssign};

use cel::{
    IdedExpr,
    common::ast::{CallExpr, ComprehensionExpr, Expr, LiteralValue, operators},
};

use super::instrument::{children, is_namespaced};

const TYPE_NAMES: [&str; 11] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "optional_type", "string", "type", "uint"];

/// What a result may depend on, besides the rest of `platform`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reads {
    pub cluster: bool,
    pub clusters: bool,
    pub model: bool,
    /// False only when the result cannot change with the primary.
    pub primary: bool,
}

impl BitOr for Reads {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            cluster: self.cluster || other.cluster,
            clusters: self.clusters || other.clusters,
            model: self.model || other.model,
            primary: self.primary || other.primary,
        }
    }
}

impl BitOrAssign for Reads {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

/// What a value may be.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// Nothing that says who is primary.
    Plain,
    Platform,
    Member,
    Members,
}

/// Which variables an expression has.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Variables {
    #[default]
    Fleet,
    Object,
}

pub(super) fn analyse(expr: &IdedExpr, variables: Variables) -> Result<Reads, String> {
    let mut walk = ReadsVisitor { variables, ..ReadsVisitor::default() };
    walk.consume(expr)?;
    Ok(walk.reads)
}

#[derive(Default)]
struct ReadsVisitor<'a> {
    variables: Variables,
    reads: Reads,
    /// Loop variables, innermost last.
    bound: Vec<(&'a str, Shape)>,
}

impl<'a> ReadsVisitor<'a> {
    /// Visits a value that is used as a whole.
    fn consume(&mut self, expr: &'a IdedExpr) -> Result<(), String> {
        let shape = self.shape(expr)?;
        self.expose(shape);
        Ok(())
    }

    fn expose(&mut self, shape: Shape) -> Shape {
        self.reads.primary |= shape != Shape::Plain;
        Shape::Plain
    }

    fn shape(&mut self, expr: &'a IdedExpr) -> Result<Shape, String> {
        match &expr.expr {
            Expr::Ident(name) => self.variable(name),
            Expr::Select(select) => {
                let operand = self.shape(&select.operand)?;
                Ok(self.field(operand, &select.field))
            }
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(comprehension) => self.comprehension(comprehension),
            Expr::List(list) => list.elements.iter().try_fold(Shape::Plain, |list, element| {
                let with_element = match self.shape(element)? {
                    Shape::Member => Shape::Members,
                    other => self.expose(other),
                };
                Ok(self.either(list, with_element))
            }),
            Expr::Map(_) | Expr::Literal(_) => {
                children(expr).into_iter().try_for_each(|child| self.consume(child)).map(|()| Shape::Plain)
            }
            Expr::Struct(message) => Err(format!("unknown type `{}`", message.type_name)),
            Expr::Unspecified => Err("the expression is incomplete".into()),
        }
    }

    fn variable(&mut self, name: &str) -> Result<Shape, String> {
        if let Some((_, shape)) = self.bound.iter().rev().find(|(bound, _)| *bound == name) {
            return Ok(*shape);
        }
        match name.trim_start_matches('.') {
            name if TYPE_NAMES.contains(&name) => Ok(Shape::Plain),
            "object" if self.variables == Variables::Object => Ok(Shape::Plain),
            name if self.variables == Variables::Object => {
                Err(format!("unknown variable `{name}`; there is only object"))
            }
            "platform" => Ok(Shape::Platform),
            "cluster" => {
                self.reads.cluster = true;
                Ok(Shape::Member)
            }
            "clusters" => {
                self.reads.clusters = true;
                Ok(Shape::Members)
            }
            "model" => {
                self.reads.model = true;
                Ok(Shape::Plain)
            }
            "ns" => Ok(Shape::Plain),
            name => Err(format!(
                "unknown variable `{name}`; there are platform, model, cluster and clusters, and in a namespace ns"
            )),
        }
    }

    fn field(&mut self, operand: Shape, field: &str) -> Shape {
        self.reads.primary |=
            matches!((operand, field), (Shape::Platform, "primaryCluster") | (Shape::Member, "primary"));
        Shape::Plain
    }

    fn either(&mut self, one: Shape, other: Shape) -> Shape {
        match (one, other) {
            (Shape::Plain, shape) | (shape, Shape::Plain) => shape,
            _ if one == other => one,
            _ => self.expose(one),
        }
    }

    fn call(&mut self, call: &'a CallExpr) -> Result<Shape, String> {
        let target = call.target.as_deref().filter(|_| !is_namespaced(call));
        let operands: Vec<_> = target.into_iter().chain(&call.args).collect();
        let shapes = operands.iter().map(|operand| self.shape(operand)).collect::<Result<Vec<_>, _>>()?;
        let key = match operands.get(1).map(|key| &key.expr) {
            Some(Expr::Literal(LiteralValue::String(key))) => Some(key.inner()),
            _ => None,
        };
        Ok(match (call.func_name.as_str(), shapes.as_slice(), key) {
            (operators::INDEX | operators::OPT_INDEX, [Shape::Members, Shape::Plain], _) => Shape::Member,
            (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, [of, _], Some(key)) => {
                self.field(*of, key)
            }
            (operators::CONDITIONAL, [Shape::Plain, yes, no], _) => self.either(*yes, *no),
            (operators::ADD, [a @ (Shape::Plain | Shape::Members), b @ (Shape::Plain | Shape::Members)], _) => {
                self.either(*a, *b)
            }
            ("size", [Shape::Members], _) => Shape::Plain,
            _ => shapes.iter().fold(Shape::Plain, |_, shape| self.expose(*shape)),
        })
    }

    fn comprehension(&mut self, c: &'a ComprehensionExpr) -> Result<Shape, String> {
        let item = match self.shape(&c.iter_range)? {
            Shape::Members => Shape::Member,
            other => self.expose(other),
        };
        let start = self.shape(&c.accu_init)?;
        let outer = self.bound.len();
        self.bound.extend([(c.accu_var.as_str(), start), (c.iter_var.as_str(), item)]);
        self.consume(&c.loop_cond)?;
        let step = self.shape(&c.loop_step)?;
        let end = self.either(start, step);
        self.bound.truncate(outer);
        self.bound.push((&c.accu_var, end));
        let result = self.shape(&c.result);
        self.bound.truncate(outer);
        result
    }
}
