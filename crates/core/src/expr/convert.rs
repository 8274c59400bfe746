//! Carries values between JSON and CEL.

use std::collections::HashMap;

use cel::common::{
    types::{CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelOptional, CelString, CelUInt},
    value::Val,
};
use serde_json::{Map, Number, Value};

/// Integers become CEL `int`s wherever they fit, so that `cluster.index + 1` needs no cast.
pub(super) fn to_cel(value: &Value) -> Box<dyn Val> {
    match value {
        Value::Null => Box::new(CelNull),
        Value::Bool(flag) => Box::new(CelBool::from(*flag)),
        Value::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(int), _) => Box::new(CelInt::from(int)),
            (_, Some(uint)) => Box::new(CelUInt::from(uint)),
            _ => Box::new(CelDouble::from(number.as_f64().unwrap_or(f64::NAN))),
        },
        Value::String(text) => Box::new(CelString::from(text.clone())),
        Value::Array(items) => Box::new(CelList::from(items.iter().map(to_cel).collect::<Vec<_>>())),
        Value::Object(map) => {
            let entries = map.iter().map(|(key, value)| (CelMapKey::from(key.clone()), to_cel(value)));
            Box::new(CelMap::from(entries.collect::<HashMap<_, _>>()))
        }
    }
}

/// The value must have passed the meter, which bounds its size and depth.
pub(super) fn to_json(value: &dyn Val) -> Result<Value, String> {
    if let Some(text) = value.downcast_ref::<CelString>() {
        Ok(text.inner().into())
    } else if let Some(int) = value.downcast_ref::<CelInt>() {
        Ok((*int.inner()).into())
    } else if let Some(uint) = value.downcast_ref::<CelUInt>() {
        Ok((*uint.inner()).into())
    } else if let Some(flag) = value.downcast_ref::<CelBool>() {
        Ok((*flag.inner()).into())
    } else if let Some(double) = value.downcast_ref::<CelDouble>() {
        Number::from_f64(*double.inner()).map(Value::Number).ok_or_else(|| "the result is not a finite number".into())
    } else if value.downcast_ref::<CelNull>().is_some() {
        Ok(Value::Null)
    } else if let Some(list) = value.downcast_ref::<CelList>() {
        list.iter().map(|item| to_json(item.as_ref())).collect()
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        map_to_json(map)
    } else if let Some(optional) = value.downcast_ref::<CelOptional>() {
        to_json(optional.option().ok_or("the result is an empty optional; give a default with orValue()")?)
    } else {
        Err(format!("a result of type {} has no JSON form; convert it with string()", value.get_type().name()))
    }
}

fn map_to_json(map: &CelMap<'_>) -> Result<Value, String> {
    // In key order, so that of two faults the same one is always reported.
    let mut entries: Vec<_> = map.inner().iter().collect();
    entries.sort_unstable_by_key(|(key, _)| *key);
    let mut object = Map::new();
    for (key, value) in entries {
        if object.insert(to_text(to_json(key.inner())?)?, to_json(value.as_ref())?).is_some() {
            return Err("two keys of a map are the same text".into());
        }
    }
    Ok(Value::Object(object))
}

/// A scalar as it appears inside a longer string.
pub(super) fn to_text(value: Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Bool(flag) => Ok(flag.to_string()),
        Value::Number(number) => Ok(crate::document::number_text(&number)),
        Value::Null => Err("the result is null, which cannot be part of a text".into()),
        Value::Array(_) | Value::Object(_) => {
            Err("a list or a map cannot be part of a text; use toJson(), toYaml() or join()".into())
        }
    }
}

/// About the length of `value` as compact JSON: escapes are left out, and numbers count as short.
pub(super) fn json_size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => 2 + items.iter().map(|item| json_size(item) + 1).sum::<usize>(),
        Value::Object(map) => 2 + map.iter().map(|(key, item)| key.len() + 4 + json_size(item)).sum::<usize>(),
        _ => 4,
    }
}
