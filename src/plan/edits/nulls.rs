//! Finds the nulls that a client-side `kubectl apply` has dropped from a service's patches and chart values.
//!
//! There a null removes something, so the spec would mean less than its file. kubectl keeps the file in an annotation.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    api::{OptionalServiceSpec, PatchEntry, Reason, SourceEntry},
    clip::one_line,
    json::{ObjectExt, items},
    object::{Problem, annotation},
    plan::Spec,
};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

impl Spec {
    /// With a note on each part that has lost a null. It is the same allocation while those notes stay the same.
    pub(crate) fn with_lost_nulls(self: Arc<Self>, object: &Value) -> Arc<Self> {
        let Self::Service(spec) = &*self else { return self };
        let text = annotation(object, LAST_APPLIED).filter(|text| text.contains(":null"));
        let file: Value = text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let written = |field| if is_superseded(object, field) { &Value::Null } else { &file.spec()[field] };
        let patches = spec.patches.iter().enumerate().map(|(at, entry)| in_patch(entry, &written("patches")[at]));
        let sources = spec.sources.iter().map(|entry| in_values(entry, written("sources")));
        let found: Vec<_> = patches.chain(sources).collect();
        let in_charts = spec.sources.iter().map(|entry| entry.helm.as_ref().and_then(|helm| helm.lost_null.as_ref()));
        let noted = spec.patches.iter().map(|entry| entry.lost_null.as_ref()).chain(in_charts);
        if noted.eq(found.iter().map(Option::as_ref)) {
            return self;
        }
        let (mut spec, mut found) = (OptionalServiceSpec::clone(spec), found.into_iter());
        for entry in &mut spec.patches {
            entry.lost_null = found.next().flatten();
        }
        for (helm, path) in spec.sources.iter_mut().zip(found).filter_map(|(it, path)| Some((it.helm.as_mut()?, path)))
        {
            helm.lost_null = path;
        }
        Self::Service(spec).into()
    }
}

/// Why the service is held. `path` continues `field`.
pub fn lost_null(field: &str, path: &str) -> Problem {
    let remedy = r#"write "${{ null }}" in its place, or apply the file with --server-side"#;
    Problem::new(
        Reason::InvalidSpec,
        format!("{field}{path}: is null in the file, which kubectl apply drops: {remedy}"),
    )
}

/// Whether someone has since applied this field server-side, which keeps nulls and leaves the annotation behind.
fn is_superseded(object: &Value, field: &str) -> bool {
    let annotation = format!("f:{LAST_APPLIED}");
    let by_kubectl =
        object.managed_fields().filter(|it| !it.fields["f:metadata"]["f:annotations"][&annotation].is_null());
    let written_at = by_kubectl.map(|it| it.time).max().unwrap_or_default();
    let mut later = object.managed_fields().filter(|it| it.operation == "Apply" && it.time > written_at);
    later.any(|it| !it.fields["f:spec"][format!("f:{field}")].is_null())
}

fn in_patch(entry: &PatchEntry, written: &Value) -> Option<String> {
    let target = serde_json::from_value(written["target"].clone()).unwrap_or_default();
    (entry.target == target).then(|| missing(&written["patch"], &entry.patch)).flatten()
}

fn in_values(entry: &SourceEntry, sources: &Value) -> Option<String> {
    let written = items(sources).find(|it| it["name"] == entry.name.as_str())?;
    missing(&written["helm"]["values"], &entry.helm.as_ref()?.values.clone().into())
}

/// The path of the first null of `written` whose key `stored` lacks.
fn missing(written: &Value, stored: &Value) -> Option<String> {
    match (written, stored) {
        (Value::Object(written), Value::Object(stored)) => written.iter().find_map(|(key, value)| {
            let rest = stored.get(key).map_or(value.is_null().then(String::new), |stored| missing(value, stored))?;
            Some(format!(".{}{rest}", one_line(key, 64)))
        }),
        (Value::Array(written), Value::Array(stored)) => {
            let mut pairs = written.iter().zip(stored).enumerate();
            pairs.find_map(|(at, (written, stored))| Some(format!("[{at}]{}", missing(written, stored)?)))
        }
        _ => None,
    }
}
