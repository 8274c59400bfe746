//! Kubernetes' quantities, such as `5Gi`.

use serde_json::Value;

/// Near enough to compare two sizes. `None` if it is no quantity.
pub fn quantity(value: &Value) -> Option<f64> {
    let Some(text) = value.as_str() else { return value.as_f64() };
    let (number, base) = text.strip_suffix('i').map_or((text, 1000_f64), |binary| (binary, 1024.0));
    let suffixes = [("m", -1), ("k", 1), ("K", 1), ("M", 2), ("G", 3), ("T", 4), ("P", 5), ("E", 6), ("", 0)];
    let (number, power) =
        suffixes.into_iter().find_map(|(suffix, power)| Some((number.strip_suffix(suffix)?, power)))?;
    Some(number.parse::<f64>().ok()? * base.powi(power))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn sizes_compare_whatever_their_units() {
        let sizes = json!(["500m", 1000, "1Ki", "2e6", "1G", "1Gi", "1.5Gi", "1600Mi", "1T"]);
        let sizes: Vec<_> = sizes.as_array().unwrap().iter().map(|size| quantity(size).unwrap()).collect();
        assert!(sizes.is_sorted_by(|a, b| a < b), "{sizes:?}");
        assert_eq!([json!("Gi"), json!("1GB"), json!(null)].map(|it| quantity(&it)), [None; 3]);
    }
}
