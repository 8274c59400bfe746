//! The part of the model that a spec's expressions can read. They come to the same with it as with the whole.

use std::collections::BTreeSet;

use cel::{
    IdedExpr,
    common::ast::{Expr, LiteralValue, operators},
};
use serde_json::{Value, json};

use super::{
    instrument::children,
    program::inspect,
    scan::{OPEN, Piece, scan},
};

const MODEL: &str = "model";
/// The fields that hold CEL without `${{ }}`.
const BARE: [&str; 2] = ["when", "expression"];

/// Paths into the model. Where it is not clear what is read, there is more here, never less.
#[derive(Debug)]
pub struct ModelPaths {
    variable: &'static str,
    paths: BTreeSet<Vec<String>>,
}

impl ModelPaths {
    pub fn of(spec: &Value) -> Self {
        Self::of_variable(MODEL, spec)
    }

    /// The same for another variable.
    pub fn of_variable(variable: &'static str, spec: &Value) -> Self {
        let mut paths = Self { variable, paths: BTreeSet::new() };
        paths.add_value(spec, false);
        paths
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    pub fn paths(self) -> BTreeSet<Vec<String>> {
        self.paths
    }

    pub fn excerpt(&self, model: &Value) -> Value {
        let mut excerpt = json!({});
        self.paths.iter().for_each(|path| copy(model, path, &mut excerpt));
        excerpt
    }

    fn add_value(&mut self, value: &Value, is_bare: bool) {
        match value {
            Value::String(text) if is_bare && !text.contains(OPEN) => self.add_source(text),
            Value::String(text) => self.add_text(text),
            Value::Array(items) => items.iter().for_each(|item| self.add_value(item, false)),
            Value::Object(map) => {
                for (key, item) in map {
                    self.add_text(key);
                    self.add_value(item, BARE.contains(&key.as_str()));
                }
            }
            _ => {}
        }
    }

    fn add_text(&mut self, text: &str) {
        match text.contains(self.variable).then(|| scan(text)) {
            None => {}
            Some(Err(_)) => drop(self.paths.insert(Vec::new())),
            Some(Ok(pieces)) => {
                for piece in pieces {
                    if let Piece::Source(source) = piece {
                        self.add_source(source);
                    }
                }
            }
        }
    }

    fn add_source(&mut self, source: &str) {
        if source.contains(self.variable) && inspect(source, |tree| self.add_expr(tree)).is_none() {
            self.paths.insert(Vec::new());
        }
    }

    fn add_expr(&mut self, expr: &IdedExpr) {
        match path(self.variable, expr) {
            Some(path) => drop(self.paths.insert(path)),
            None => children(expr).into_iter().for_each(|child| self.add_expr(child)),
        }
    }
}

/// For the variable, followed only by fixed keys.
fn path(variable: &str, expr: &IdedExpr) -> Option<Vec<String>> {
    let (operand, key) = match &expr.expr {
        Expr::Ident(name) => return (name.trim_start_matches('.') == variable).then(Vec::new),
        Expr::Select(select) => (&*select.operand, select.field.as_str()),
        Expr::Call(call)
            if [operators::INDEX, operators::OPT_INDEX, operators::OPT_SELECT].contains(&&*call.func_name) =>
        {
            let [operand, IdedExpr { expr: Expr::Literal(LiteralValue::String(key)), .. }] = &call.args[..] else {
                return None;
            };
            (operand, key.inner())
        }
        _ => return None,
    };
    Some([path(variable, operand)?, vec![key.to_owned()]].concat())
}

/// The maps on the way to a key that is missing are kept, since `has()` looks into them.
fn copy(from: &Value, path: &[String], to: &mut Value) {
    let (Some((key, rest)), Value::Object(from), Value::Object(map)) = (path.split_first(), from, &mut *to) else {
        return to.clone_from(from);
    };
    if let Some(next) = from.get(key) {
        copy(next, rest, map.entry(key).or_insert_with(|| json!({})));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::{Globals, Template};

    #[test]
    fn an_excerpt_has_what_is_read_and_gives_the_same_results() {
        let model = json!({ "app": { "tag": "1", "size": 2 }, "zones": { "a": 1, "b": 2 }, "list": [1], "a": 3 });
        for (text, expected) in [
            ("a model of ${{ cluster.name }}", json!({})),
            ("${{ model.app.tag }}-${{ model['app']['tag'] }}", json!({ "app": { "tag": "1" } })),
            ("${{ has(model.app.other) }}", json!({ "app": {} })),
            ("${{ model.?app.?size.orValue(0) + model.?gone.?size.orValue(0) }}", json!({ "app": { "size": 2 } })),
            ("${{ model.zones[cluster.name] + model.zones.b }}", json!({ "zones": model["zones"] })),
            ("${{ model.list.map(it, it + model.a) }}", json!({ "list": [1], "a": 3 })),
            ("${{ model[cluster.name] }}", model.clone()),
        ] {
            let spec = json!({ "field": text });
            assert_eq!(ModelPaths::of(&spec).excerpt(&model), expected, "{text}");
            let template = Template::compile(&spec, "spec").unwrap();
            let render = |model| template.render(&Globals::new(&json!({}), model, &[]).scope(&json!({ "name": "a" })));
            assert_eq!(render(&expected).unwrap(), render(&model).unwrap(), "{text}");
        }
        let others = json!({ "when": "model.a > 1", "data": { "${{ model.app.tag }}": 1 }, "when2": "model.list" });
        assert_eq!(ModelPaths::of(&others).excerpt(&model), json!({ "a": 3, "app": { "tag": "1" } }));
        let manifest = json!({ "expression": "up{job='${{ model.app.tag }}'}" });
        assert_eq!(ModelPaths::of(&manifest).excerpt(&model)["app"]["tag"], "1");
    }
}
