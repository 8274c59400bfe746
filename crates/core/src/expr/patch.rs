//! Applies a JSON 6902 patch or a merge patch to a manifest.

use json_patch::PatchOperation;
use serde::Deserialize;
use serde_json::Value;

use super::{
    convert::json_size,
    dropped,
    limits::{MAX_OUTPUT_BYTES, MAX_PATCH_OPERATIONS, MAX_VALUE_DEPTH},
    scan::OPEN,
    strategic,
};
use crate::{
    clip::one_line,
    document::{self, DocumentError, nests_deeper},
    json::ObjectExt,
};

/// Operations are counted from 0, as in a field path.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatchError {
    #[error("the patch {0}")]
    Unreadable(#[from] DocumentError),
    #[error("the patch must be a list of JSON 6902 operations, or a map to merge")]
    NotAPatch,
    #[error("the patch has more than {MAX_PATCH_OPERATIONS} operations")]
    TooManyOperations,
    #[error("operation {index} is not valid JSON 6902: {problem}")]
    InvalidOperation { index: usize, problem: String },
    #[error("operation {index} at {path:?} does not apply: {problem}")]
    DoesNotApply { index: usize, path: String, problem: &'static str },
    #[error(
        "the patched manifest is larger than {MAX_OUTPUT_BYTES} bytes, or nests deeper than {MAX_VALUE_DEPTH} levels"
    )]
    TooLarge,
    #[error("the patched manifest is not a map")]
    NotAManifest,
    #[error("each item of {list} needs its {key}, by which it is merged")]
    NoMergeKey { list: String, key: &'static str },
}

/// Reads a patch that is written as YAML text. This comes before its expressions are evaluated, so that no
/// result can become part of that text. A string that starts with an expression is not such a text.
pub fn parse(written: &Value) -> Result<Value, PatchError> {
    match written.as_str() {
        Some(text) if !text.trim_start().starts_with(OPEN) => Ok(document::parse(text)?),
        _ => Ok(written.clone()),
    }
}

/// Whether it has `$patch: delete` at its top, which leaves the whole object out.
pub(crate) fn drops_object(patch: &Value) -> bool {
    patch[strategic::DIRECTIVE] == "delete"
}

/// The path of the first thing that this, as a merge patch, would take out of a list by not repeating it.
pub(crate) fn dropped_item(manifest: &Value, patch: &Value) -> Option<String> {
    dropped::first(manifest, patch, "")
}

/// A list is JSON 6902, and a map is a merge patch (RFC 7386). After an error `manifest` is as it was.
pub fn apply(manifest: &mut Value, patch: &Value) -> Result<(), PatchError> {
    apply_as(manifest, patch, false)
}

/// As [`apply`], but a map is a strategic merge patch.
pub(crate) fn apply_strategic(manifest: &mut Value, patch: &Value) -> Result<(), PatchError> {
    apply_as(manifest, patch, true)
}

fn apply_as(manifest: &mut Value, patch: &Value, is_strategic: bool) -> Result<(), PatchError> {
    if nests_deeper(patch, MAX_VALUE_DEPTH) {
        return Err(PatchError::TooLarge);
    }
    let mut patched = manifest.clone();
    match patch {
        Value::Array(operations) => operate(&mut patched, operations)?,
        Value::Object(patch) if is_strategic => strategic::merge(manifest.kind(), &mut patched, patch)
            .map_err(|(list, key)| PatchError::NoMergeKey { list, key })?,
        Value::Object(_) => json_patch::merge(&mut patched, patch),
        _ => return Err(PatchError::NotAPatch),
    }
    if !patched.is_object() {
        return Err(PatchError::NotAManifest);
    }
    if json_size(&patched) > MAX_OUTPUT_BYTES {
        return Err(PatchError::TooLarge);
    }
    *manifest = patched;
    Ok(())
}

fn operate(manifest: &mut Value, operations: &[Value]) -> Result<(), PatchError> {
    if operations.len() > MAX_PATCH_OPERATIONS {
        return Err(PatchError::TooManyOperations);
    }
    let mut placed_bytes = 0;
    for (index, operation) in operations.iter().enumerate() {
        let operation = PatchOperation::deserialize(operation)
            .map_err(|error| PatchError::InvalidOperation { index, problem: one_line(&error.to_string(), 200) })?;
        // Checked before each step: `copy` can double a manifest, and `move` can deepen it, every time.
        if let Some(placed) = placed_by(&operation, manifest) {
            placed_bytes += json_size(placed);
            let room = MAX_VALUE_DEPTH.saturating_sub(operation.path().count());
            if placed_bytes > MAX_OUTPUT_BYTES || nests_deeper(placed, room) {
                return Err(PatchError::TooLarge);
            }
        }
        json_patch::patch_unsafe(manifest, &[operation]).map_err(|error| PatchError::DoesNotApply {
            index,
            path: one_line(error.path.as_str(), 200),
            problem: explain(&error.kind),
        })?;
    }
    Ok(())
}

fn placed_by<'a>(operation: &'a PatchOperation, manifest: &'a Value) -> Option<&'a Value> {
    match operation {
        PatchOperation::Add(add) => Some(&add.value),
        PatchOperation::Replace(replace) => Some(&replace.value),
        PatchOperation::Copy(copy) => manifest.pointer(copy.from.as_str()),
        PatchOperation::Move(moved) => manifest.pointer(moved.from.as_str()),
        PatchOperation::Remove(_) | PatchOperation::Test(_) => None,
    }
}

fn explain(kind: &json_patch::PatchErrorKind) -> &'static str {
    use json_patch::PatchErrorKind as Kind;
    match kind {
        Kind::TestFailed => "the value there is another",
        Kind::InvalidFromPointer => "the manifest has nothing at `from`",
        Kind::CannotMoveInsideItself => "a value cannot move into itself",
        _ => "the manifest has no such path (in a key, write `/` as `~1`)",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn manifest() -> Value {
        json!({"labels": {"app": "login"}, "spec": {"replicas": 2, "ports": [80]}})
    }

    fn patched(patch: Value) -> Result<Value, PatchError> {
        let mut value = manifest();
        let outcome = parse(&patch).and_then(|patch| apply(&mut value, &patch));
        assert!(outcome.is_ok() || value == manifest(), "a failed patch changed the manifest");
        outcome.map(|()| value)
    }

    #[test]
    fn a_list_is_json_6902() {
        let patch = json!([
            {"op": "add", "path": "/labels/sidecar.istio.io~1inject", "value": "true"},
            {"op": "add", "path": "/spec/ports/-", "value": 443},
            {"op": "remove", "path": "/spec/replicas"},
        ]);
        let labels = json!({"app": "login", "sidecar.istio.io/inject": "true"});
        assert_eq!(patched(patch), Ok(json!({"labels": labels, "spec": {"ports": [80, 443]}})));
    }

    #[test]
    fn a_map_merges_replaces_lists_and_removes_nulls() {
        let patch = json!({"labels": null, "spec": {"ports": [443]}});
        assert_eq!(patched(patch), Ok(json!({"spec": {"replicas": 2, "ports": [443]}})));
    }

    #[test]
    fn a_string_is_yaml_of_either() {
        for text in ["spec:\r\n  replicas: 0\r\n", "- op: replace\n  path: /spec/replicas\n  value: 0\n"] {
            assert_eq!(patched(json!(text)).unwrap()["spec"], json!({"replicas": 0, "ports": [80]}));
        }
    }

    #[test]
    fn an_operation_that_does_not_apply_is_named_and_undoes_the_earlier_ones() {
        let error = patched(json!([{"op": "remove", "path": "/labels"}, {"op": "remove", "path": "/spec/nope"}]));
        assert!(error.unwrap_err().to_string().starts_with(r#"operation 1 at "/spec/nope" does not apply"#));
    }

    #[test]
    fn what_is_not_a_patch_is_refused() {
        for patch in [json!(null), json!(3), json!(""), json!("words")] {
            assert_eq!(patched(patch), Err(PatchError::NotAPatch));
        }
        assert!(matches!(patched(json!("a: [")), Err(PatchError::Unreadable(_))));
        for operation in [json!({"op": "set", "path": "/a"}), json!({"op": "add", "path": "a", "value": 1}), json!(1)] {
            assert!(matches!(patched(json!([operation])), Err(PatchError::InvalidOperation { index: 0, .. })));
        }
        assert_eq!(patched(json!([{"op": "replace", "path": "", "value": 1}])), Err(PatchError::NotAManifest));
    }

    #[test]
    fn a_patch_cannot_double_or_deepen_a_manifest_without_end() {
        let doubling = (0..60).map(|n| json!({"op": "copy", "from": "/spec", "path": format!("/spec/{n}")}));
        assert_eq!(patched(doubling.collect()).err(), Some(PatchError::TooLarge));
        let wrap = [
            json!({"op": "add", "path": "/box", "value": {}}),
            json!({"op": "move", "from": "/spec", "path": "/box/in"}),
            json!({"op": "move", "from": "/box", "path": "/spec"}),
        ];
        assert_eq!(patched(wrap.iter().cycle().take(900).cloned().collect()).err(), Some(PatchError::TooLarge));
        assert_eq!(patched(wrap.iter().cycle().take(1001).cloned().collect()), Err(PatchError::TooManyOperations));
    }
}
