mod bounds;
mod reading;
mod rendering;

use serde_json::{Value, json};

use super::*;

fn member(index: usize) -> Value {
    json!({
        "name": format!("core{index}"), "index": index, "primary": index == 1, "ingressClassName": "",
        "labels": {"tier": "core"}, "values": {},
        "apiServer": {"url": "https://api.example.com:6443", "host": "api.example.com", "port": 6443},
        "kubeconfigSecret": {"namespace": "chandler-system", "name": "kubeconfig", "key": "value"},
    })
}

fn fleet(size: usize, model: &Value) -> Globals {
    let platform = json!({"name": "acme", "org": {"domain": "example.com"}, "primaryCluster": "core1"});
    Globals::new(&platform, model, &(1..=size).map(member).collect::<Vec<_>>())
}

fn render_in(globals: &Globals, value: &Value) -> Result<Value, ExprError> {
    Template::compile(value, "spec")?.render(&globals.scope(&member(2)))
}

/// Renders for core2, in a fleet of three whose primary is core1.
fn render(value: impl Into<Value>) -> Result<Value, ExprError> {
    let model = json!({"images": {"login": "2.4.0"}, "tricky": "\"a\": '${{ 1 }}'\n- b", "nothing": null});
    render_in(&fleet(3, &model), &value.into())
}

fn expression(source: &str) -> Value {
    format!("${{{{ {source} }}}}").into()
}

fn evaluate(source: &str) -> Value {
    render(expression(source)).unwrap()
}

#[track_caller]
fn assert_refused(result: Result<Value, ExprError>, words: &str) {
    let Err(error) = result else { panic!("expected an error with {words:?}") };
    assert!(error.message.contains(words), "expected {words:?} in {error}");
}
