//! What `kubectl apply` makes of a spec. Pure.

use chandler_api::Pairs;
use chandler_core::{
    json::{LAST_APPLIED, Meta, ObjectExt},
    object::annotation,
};
use serde_json::{Value, json};

/// What an earlier apply stated of one object or field.
#[derive(Clone, Copy)]
enum Stated<'a> {
    ClientSide(&'a Value),
    /// As `managedFields` has it.
    ServerSide(&'a Value),
}

impl Stated<'_> {
    fn field(self, name: &str) -> Option<Self> {
        match self {
            Self::ClientSide(value) => value.get(name).map(Self::ClientSide),
            Self::ServerSide(fields) => fields.get(format!("f:{name}")).map(Self::ServerSide),
        }
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Leftovers {
    /// The fields that stay although the file lacks them.
    pub kept: Vec<String>,
    /// Those of them that the file has with no value, which a first client-side apply takes for a deletion.
    pub at_risk: Vec<String>,
}

/// The spec once a file is applied to `live`.
///
/// An apply removes only what an earlier one stated. It is not known who will apply and how, so what any did counts,
/// and a list is replaced whole. That errs towards showing a loss.
pub fn spec(live: &Value, written: &Value, mut defaulted: Value) -> (Value, Leftovers) {
    let last = last_applied(live);
    let stated: Vec<_> = applies(live, &last).filter_map(|it| it.field("spec")).collect();
    let mut leftovers = Leftovers::default();
    leftovers.keep(live.spec(), written, &stated, &mut defaulted, "spec");
    (defaulted, leftovers)
}

/// The labels of `live` once a file is applied to it, likewise.
pub fn labels(live: &Value, written: &Value) -> Pairs {
    let (last, mut labels) = (last_applied(live), live.labels());
    let stated: Vec<_> = applies(live, &last).filter_map(|it| it.field("metadata")?.field("labels")).collect();
    labels.retain(|key, _| stated.iter().all(|it| it.field(key).is_none()));
    labels.extend(written.labels());
    labels
}

fn last_applied(live: &Value) -> Value {
    annotation(live, LAST_APPLIED).and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default()
}

fn applies<'a>(live: &'a Value, last: &'a Value) -> impl Iterator<Item = Stated<'a>> {
    let managers = live.meta(Meta::ManagedFields).as_array().into_iter().flatten();
    let applies = managers.filter(|it| it["operation"] == "Apply").map(|it| Stated::ServerSide(&it["fieldsV1"]));
    applies.chain([Stated::ClientSide(last)])
}

impl Leftovers {
    fn keep(&mut self, live: &Value, written: &Value, stated: &[Stated], result: &mut Value, path: &str) {
        let (Some(live), Some(result)) = (live.as_object(), result.as_object_mut()) else { return };
        for (name, value) in live {
            let stated: Vec<_> = stated.iter().filter_map(|it| it.field(name)).collect();
            let (path, written) = (format!("{path}.{name}"), written.get(name));
            // kubectl removes a field whose line is taken out, even if that had no value.
            let was_null = |it: &Stated| written.is_some() && matches!(it, Stated::ClientSide(Value::Null));
            let owns_no_entry = |it: &Stated| matches!(it, Stated::ServerSide(fields) if **fields == json!({}) && written.is_some() && path == "spec.clusters");
            match (written.filter(|it| !it.is_null()), result.get_mut(name)) {
                (Some(written), Some(result)) => self.keep(value, written, &stated, result, &path),
                (None, default)
                    if default.as_deref() != Some(value)
                        && stated.iter().all(|it| was_null(it) || owns_no_entry(it)) =>
                {
                    result.insert(name.clone(), value.clone());
                    self.at_risk.extend((written.is_some() && !stated.iter().any(was_null)).then(|| path.clone()));
                    self.kept.push(path);
                }
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_an_apply_stated_goes_when_the_file_lacks_it() {
        let live = json!({ "clusters": [1, 2], "budget": 9, "model": { "applied": 1, "edited": 2 }, "mode": "All" });
        let (written, defaulted) = (json!({ "model": {} }), json!({ "model": {}, "budget": 5, "mode": "All" }));
        let last = json!({ "spec": { "budget": 9, "model": { "applied": 1 } } }).to_string();
        let fields = json!({ "f:spec": { "f:budget": {}, "f:model": { "f:applied": {} } } });
        let joined = json!({ "operation": "Update", "fieldsV1": { "f:spec": { "f:clusters": {} } } });
        for metadata in [
            json!({ "annotations": { LAST_APPLIED: last } }),
            json!({ "managedFields": [{ "operation": "Apply", "fieldsV1": fields }, joined] }),
        ] {
            let live = json!({ "metadata": metadata, "spec": live });
            let (result, Leftovers { kept, .. }) = spec(&live, &written, defaulted.clone());
            assert_eq!(result, json!({ "clusters": [1, 2], "budget": 5, "model": { "edited": 2 }, "mode": "All" }));
            assert_eq!(kept, ["spec.clusters", "spec.model.edited"]);
            let empty = json!({ "clusters": null });
            assert_eq!(spec(&live, &empty, json!({})).1.at_risk, ["spec.clusters"]);
            let listed = json!({ "clusters": [1] });
            assert_eq!(spec(&live, &listed, listed.clone()).0["clusters"], json!([1]));
        }
    }
}
