//! The CRDs of charts: whose counts, and what an update would take away.

use serde_json::Value;

use super::ChartRole;
use crate::{
    json::{ObjectExt, items},
    object::ChartLabel,
    plan::Claim,
};

fn shipped_by(claim: &Claim) -> Option<&ChartLabel> {
    match &claim.body.object()?.step.as_ref()?.role {
        ChartRole::Definition(chart) => Some(chart),
        _ => None,
    }
}

/// Without the claims from `crds/` that give way: to any other claim, else to the chart that `live` came from, and
/// within a chart to its newest version.
pub fn preferred_claims<'c>(mut claims: Vec<&'c Claim>, live: Option<&ChartLabel>) -> Vec<&'c Claim> {
    if claims.iter().any(|claim| shipped_by(claim).is_none()) {
        claims.retain(|claim| shipped_by(claim).is_none());
        return claims;
    }
    let shipped = claims.into_iter().filter_map(|claim| Some((claim, shipped_by(claim)?)));
    let is_newcomer = |chart: &ChartLabel| live.is_none_or(|live| live.name != chart.name);
    let best = shipped.min_by(|(one, of_one), (other, of_other)| {
        let by_chart = (is_newcomer(of_one), &of_one.name).cmp(&(is_newcomer(of_other), &of_other.name));
        by_chart.then(of_other.compare_versions(of_one)).then(one.owner.cmp(&other.owner))
    });
    best.into_iter().map(|(claim, _)| claim).collect()
}

/// What an update takes from one version of a kind.
#[derive(Debug, PartialEq)]
pub struct Dropped {
    pub version: String,
    /// `*` stands for each item of a list or a map. `None` if the whole version goes.
    pub fields: Option<Vec<Vec<String>>>,
}

/// What a CRD serves now, and would not after the update.
pub fn dropped_from(live: &Value, update: &Value) -> Vec<Dropped> {
    fn served(definition: &Value) -> impl Iterator<Item = &Value> {
        items(&definition.spec()["versions"]).filter(|version| version["served"] == true)
    }
    let dropped = |before: &Value| {
        let fields = served(update).find(|after| after["name"] == before["name"]).map(|after| {
            let mut fields = Vec::new();
            let [before, after] = [before, after].map(|it| &it["schema"]["openAPIV3Schema"]);
            compare(before, after, &mut Vec::new(), &mut fields);
            fields
        });
        let version = before["name"].as_str()?.to_owned();
        fields.as_ref().is_none_or(|fields| !fields.is_empty()).then_some(Dropped { version, fields })
    };
    served(live).filter_map(dropped).collect()
}

fn compare(before: &Value, after: &Value, path: &mut Vec<String>, dropped: &mut Vec<Vec<String>>) {
    let is_open = |schema: &Value| {
        schema["x-kubernetes-preserve-unknown-fields"] == true || !schema["additionalProperties"].is_null()
    };
    for (name, was) in before["properties"].as_object().into_iter().flatten() {
        let is_built_in = path.is_empty() && matches!(name.as_str(), "apiVersion" | "kind" | "metadata");
        path.push(name.clone());
        match &after["properties"][name] {
            _ if is_built_in => {}
            Value::Null if is_open(after) => {}
            Value::Null => dropped.push(path.clone()),
            is => compare(was, is, path, dropped),
        }
        path.pop();
    }
    path.push("*".to_owned());
    for each in
        ["items", "additionalProperties"].into_iter().filter(|it| before[it].is_object() && after[it].is_object())
    {
        compare(&before[each], &after[each], path, dropped);
    }
    path.pop();
    if is_open(before) && !is_open(after) {
        let kept = after["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
        let root = ["apiVersion", "kind", "metadata"].into_iter().filter(|_| path.is_empty());
        dropped.push([&path[..], &[format!("!{}", kept.chain(root).collect::<Vec<_>>().join(","))]].concat());
    }
}

impl Dropped {
    /// The first field of these that the object has; for a whole version, whether someone wrote the object in it.
    pub fn used_by(&self, object: &Value, is_stored: bool) -> Option<String> {
        let Some(fields) = &self.fields else {
            let is_written = items(&object.metadata()["managedFields"])
                .any(|it| it["apiVersion"].as_str().and_then(|api| api.rsplit('/').next()) == Some(&self.version));
            return (is_stored || is_written).then(|| format!("the version {}", self.version));
        };
        fields.iter().find_map(|path| find(object, path)).map(|path| format!("the field {}", path.trim_matches('.')))
    }
}

/// A step that begins with `!` stands for any key but those that it lists.
fn find(node: &Value, path: &[String]) -> Option<String> {
    let Some((step, rest)) = path.split_first() else { return Some(String::new()) };
    let is_meant = |key: &str| match step.strip_prefix('!') {
        Some(kept) => kept.split(',').all(|it| it != key),
        None => step == "*" || step == key,
    };
    match node {
        Value::Array(list) if step == "*" => list.iter().find_map(|item| find(item, rest)),
        Value::Object(map) => {
            map.iter().filter(|(key, _)| is_meant(key)).find_map(|(key, it)| Some(format!("{key}.{}", find(it, rest)?)))
        }
        _ => None,
    }
}
