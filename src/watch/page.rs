//! One page of a list.

use serde_json::Value;

use crate::connect::{Cause, Failure};

pub struct Page {
    pub items: Vec<Value>,
    /// What to ask for the next page with; `None` on the last.
    pub next: Option<String>,
    pub version: Option<String>,
}

impl Page {
    /// Taking some other answer for an empty list would make every object look deleted.
    pub fn read(mut answer: Value) -> Result<Self, Failure> {
        let items = match answer.get_mut("items").map(Value::take) {
            Some(Value::Array(items)) => items,
            Some(Value::Null) => Vec::new(),
            _ => return Err(Failure::new(Cause::Undecodable, "the answer is not a list")),
        };
        let text = |field: &str| answer["metadata"][field].as_str().filter(|it| !it.is_empty()).map(str::to_owned);
        Ok(Self { items, next: text("continue"), version: text("resourceVersion") })
    }
}
