//! A strategic merge patch, as kustomize applies one to a built-in kind.

use serde_json::{Map, Value};

pub(super) const DIRECTIVE: &str = "$patch";

/// The field by which the items of a list are matched. Other lists are replaced.
fn merge_key(kind: &str, list: &str) -> Option<&'static str> {
    Some(match list {
        "containers"
        | "initContainers"
        | "ephemeralContainers"
        | "env"
        | "volumes"
        | "secrets"
        | "webhooks"
        | "matchConditions"
        | "schedulingGates"
        | "resourceClaims"
        | "claims"
        | "variables" => "name",
        "imagePullSecrets" if kind != "ServiceAccount" => "name",
        "ports" if kind == "Service" => "port",
        "ports" if kind != "EndpointSlice" => "containerPort",
        "volumeMounts" => "mountPath",
        "volumeDevices" => "devicePath",
        "hostAliases" => "ip",
        "topologySpreadConstraints" => "topologyKey",
        "ownerReferences" => "uid",
        _ => return None,
    })
}

/// The error names a list with an item that lacks its key.
pub(super) fn merge(kind: &str, target: &mut Value, patch: &Map<String, Value>) -> Result<(), (String, &'static str)> {
    if !target.is_object() || patch.get(DIRECTIVE).is_some_and(|it| it == "replace") {
        *target = Map::new().into();
    }
    let Value::Object(fields) = target else { return Ok(()) };
    for (field, value) in patch.iter().filter(|(field, _)| *field != DIRECTIVE) {
        if value.is_null() || value[DIRECTIVE] == "delete" {
            fields.remove(field);
            continue;
        }
        let slot = fields.entry(field).or_insert(Value::Null);
        match (value, merge_key(kind, field)) {
            (Value::Object(patch), _) => merge(kind, slot, patch)?,
            (Value::Array(items), Some(key)) => *slot = merge_list(kind, (field, key), slot.take(), items)?.into(),
            _ => slot.clone_from(value),
        }
    }
    Ok(())
}

/// The patch's items come first.
fn merge_list(
    kind: &str,
    (list, key): (&str, &'static str),
    target: Value,
    patch: &[Value],
) -> Result<Vec<Value>, (String, &'static str)> {
    let (mut rest, mut merged) = (if let Value::Array(items) = target { items } else { Vec::new() }, Vec::new());
    for item in patch {
        let Some(fields) = item.as_object().filter(|fields| fields.contains_key(key)) else {
            if item[DIRECTIVE] != "replace" {
                return Err((list.to_owned(), key));
            }
            rest.clear();
            continue;
        };
        // One port may be listed for each protocol.
        let protocol = |port: &'_ Value| port["protocol"].as_str().unwrap_or("TCP").to_owned();
        let is_same =
            |it: &Value| it[key] == item[key] && (item["protocol"].is_null() || protocol(it) == protocol(item));
        let mut found = rest.iter().position(is_same).map(|at| rest.remove(at)).unwrap_or_default();
        if item[DIRECTIVE] != "delete" {
            merge(kind, &mut found, fields)?;
            merged.push(found);
        }
    }
    Ok([merged, rest].concat())
}
