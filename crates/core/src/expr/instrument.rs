//! Rewrites a parsed expression so that it pays for its work and walks maps in key order.
//!
//! A value is charged for where it enters an operation: at the end of a path such as `model.a[0]`,
//! and as the result of a call. A path only borrows, so the maps on the way are free. What is left
//! is bounded by the size of the source, and a loop is charged that much for each turn.

use std::mem;

use cel::{
    IdedExpr,
    common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators},
};

use super::{
    functions::{self, COSTLY_METHODS, MAX_METHOD_ARGUMENTS},
    meter::BYTES_PER_UNIT,
};

/// The accumulator of the standard macros. The evaluator knows their steps by shape, and is
/// quadratic on any other, so what touches the accumulator stays as it is.
const ACCUMULATOR: &str = "@result";

pub(super) fn instrument(expr: &mut IdedExpr) {
    charged(expr);
}

/// The direct operands of `expr`.
pub(super) fn children(expr: &IdedExpr) -> Vec<&IdedExpr> {
    match &expr.expr {
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).collect(),
        Expr::Comprehension(c) => vec![&c.iter_range, &c.accu_init, &c.loop_cond, &c.loop_step, &c.result],
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Select(select) => vec![&select.operand],
        Expr::Map(map) => (map.entries.iter())
            .flat_map(|entry| match &entry.expr {
                EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                EntryExpr::StructField(field) => vec![&field.value],
            })
            .collect(),
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Vec::new(),
    }
}

/// Whether the target of `call` is only the first half of a function's name, as in `base64.encode`.
pub(super) fn is_namespaced(call: &CallExpr) -> bool {
    let Some(Expr::Ident(namespace)) = call.target.as_ref().map(|target| &target.expr) else { return false };
    matches!(
        (namespace.as_str(), call.func_name.as_str()),
        ("optional", "of" | "ofNonZeroValue" | "none") | ("base64", "encode" | "decode") | ("strings", "quote")
    )
}

/// Instruments an expression whose whole value may be copied or compared.
fn charged(expr: &mut IdedExpr) {
    let free = match &expr.expr {
        Expr::Literal(_) | Expr::List(_) | Expr::Map(_) => true,
        Expr::Ident(name) => name == ACCUMULATOR,
        Expr::Select(select) => select.test,
        Expr::Call(call) => call.args.iter().any(is_accumulator) || call.func_name == operators::NOT_STRICTLY_FALSE,
        _ => false,
    };
    borrowed(expr);
    if !free {
        wrap(expr, functions::VALUE, None);
    }
}

/// Instruments an expression that is only looked into.
fn looked_into(expr: &mut IdedExpr) {
    if is_path(expr) { borrowed(expr) } else { charged(expr) }
}

/// Whether `expr` borrows part of a variable, and so copies nothing.
fn is_path(expr: &IdedExpr) -> bool {
    match &expr.expr {
        Expr::Ident(_) => true,
        Expr::Select(select) => is_path(&select.operand),
        Expr::Call(call) if call.func_name == operators::INDEX => call.args.first().is_some_and(is_path),
        _ => false,
    }
}

/// Instruments what is inside `expr`, and leaves its own value uncharged.
fn borrowed(expr: &mut IdedExpr) {
    match &mut expr.expr {
        Expr::Select(select) => looked_into(&mut select.operand),
        Expr::Call(call) => instrument_call(call),
        Expr::List(list) => list.elements.iter_mut().for_each(charged),
        Expr::Map(map) => {
            for entry in &mut map.entries {
                if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                    charged(&mut entry.key);
                    charged(&mut entry.value);
                }
            }
        }
        Expr::Comprehension(c) => {
            let price = i64::try_from(weight(&c.loop_cond) + weight(&c.loop_step)).unwrap_or(i64::MAX);
            looked_into(&mut c.iter_range);
            wrap(&mut c.iter_range, functions::RANGE, Some(LiteralValue::Int(price.into())));
            [&mut c.accu_init, &mut c.loop_cond, &mut c.loop_step, &mut c.result].into_iter().for_each(charged);
        }
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => {}
    }
}

fn instrument_call(call: &mut CallExpr) {
    let namespaced = is_namespaced(call);
    match (call.func_name.as_str(), call.args.as_mut_slice()) {
        (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, [operand, key]) => {
            looked_into(operand);
            charged(key);
            if !matches!(key.expr, Expr::Literal(LiteralValue::String(_) | LiteralValue::Int(_))) {
                wrap(key, functions::INDEX, None);
            }
        }
        (operators::ADD, [left, right]) if !is_accumulator(left) => {
            charged(left);
            charged(right);
            wrap(right, functions::ADDEND, None);
        }
        (operators::IN, [item, container]) => {
            charged(item);
            looked_into(container);
            wrap(container, functions::CONTAINER, None);
        }
        (_, args) => args.iter_mut().for_each(charged),
    }
    if let Some(target) = call.target.as_deref_mut().filter(|_| !namespaced) {
        charged(target);
    }

    let name = call.func_name.trim_start_matches('.');
    if name == "matches" && call.args.len() + usize::from(call.target.is_some()) == 2 {
        call.args.splice(..0, call.target.take().map(|target| *target));
        call.func_name = functions::MATCHES.into();
    } else if COSTLY_METHODS.contains(&name)
        && call.args.len() <= MAX_METHOD_ARGUMENTS
        && let Some(target) = call.target.take()
    {
        let name = mem::replace(&mut call.func_name, functions::METHOD.into());
        call.args.splice(..0, [literal(LiteralValue::String(name.into())), *target]);
    }
}

fn is_accumulator(expr: &IdedExpr) -> bool {
    matches!(&expr.expr, Expr::Ident(name) if name == ACCUMULATOR)
}

/// The units for one pass over `expr`, apart from the values that it handles.
fn weight(expr: &IdedExpr) -> usize {
    let bytes = match &expr.expr {
        Expr::Literal(LiteralValue::String(text)) => text.len(),
        Expr::Literal(LiteralValue::Bytes(bytes)) => bytes.inner().len(),
        Expr::Ident(name) => name.len(),
        Expr::Select(select) => select.field.len(),
        _ => 0,
    };
    1 + bytes / BYTES_PER_UNIT + children(expr).into_iter().map(weight).sum::<usize>()
}

fn wrap(expr: &mut IdedExpr, hook: &str, argument: Option<LiteralValue>) {
    let args = std::iter::once(mem::take(expr)).chain(argument.map(literal)).collect();
    expr.expr = Expr::Call(CallExpr { func_name: hook.into(), target: None, args });
}

fn literal(value: LiteralValue) -> IdedExpr {
    IdedExpr { id: 0, expr: Expr::Literal(value) }
}
