//! Label and field selectors, without the set operators.

use serde_json::Value;

use super::store::Refusal;

#[derive(Default)]
pub struct Selector(Vec<Term>);

struct Term {
    label: bool,
    key: String,
    /// `None` asks only whether the key is there.
    value: Option<String>,
    negated: bool,
}

impl Selector {
    pub fn parse(namespace: &str, labels: &str, fields: &str) -> Result<Self, Refusal> {
        let within = if namespace.is_empty() { String::new() } else { format!("metadata.namespace={namespace}") };
        let mut terms = Vec::new();
        for (label, selector) in [(true, labels), (false, fields), (false, &within)] {
            for term in selector.split(',').map(str::trim).filter(|term| !term.is_empty()) {
                if term.contains('(') {
                    return Err(Refusal(400, "BadRequest", "set operators are not simulated".into()));
                }
                let (key, value) = term.split_once('=').map_or((term, None), |(key, value)| (key, Some(value)));
                let value = value.map(|value| value.trim_start_matches('=').into());
                terms.push(Term { label, key: key.trim_matches('!').into(), value, negated: key.contains('!') });
            }
        }
        Ok(Self(terms))
    }

    pub fn matches(&self, object: &Value) -> bool {
        self.0.iter().all(|term| {
            let found = match term.label {
                true => &object["metadata"]["labels"][&term.key],
                false => term.key.split('.').fold(object, |value, field| &value[field]),
            };
            term.value.as_ref().map_or(!found.is_null(), |value| found == value) != term.negated
        })
    }
}
