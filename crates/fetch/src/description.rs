//! What a chart says of itself.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Artifact, FetchError,
    archive::{self, UnpackingBudget},
    documents,
};

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct ChartMetadata {
    api_version: Option<String>,
    name: String,
    version: String,
    app_version: Option<String>,
}

/// Its `metadata` and its default `values`, as Helm's record of a release has them.
pub fn describe_chart(artifact: Artifact) -> Result<Value, FetchError> {
    let name = |path: &str| path.split_once('/').map(|(_, name)| name.to_owned()).unwrap_or_default();
    let is_wanted = |path: &str| matches!(&*name(path), "Chart.yaml" | "values.yaml");
    let mut chart = json!({ "values": {} });
    for (path, bytes) in archive::files(&artifact.bytes, &mut UnpackingBudget::default(), is_wanted)? {
        if name(&path) == "Chart.yaml" {
            let metadata = serde_saphyr::from_slice::<ChartMetadata>(&bytes);
            chart["metadata"] =
                json!(metadata.map_err(|_| FetchError::invalid("its Chart.yaml is not valid: check the chart"))?);
        } else {
            documents::each("its values.yaml", &bytes, |values| {
                if values.is_object() {
                    chart["values"] = values;
                }
                Ok(())
            })?;
        }
    }
    Ok(chart)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::tests::pack;

    #[test]
    fn a_chart_is_described_by_its_own_files_and_not_by_a_subcharts() {
        for (values, expected) in [("a: 1", json!({ "a": 1 })), ("# none", json!({})), ("- a", json!({}))] {
            let bytes = pack(&[
                ("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\nappVersion: 1.10"),
                ("app/values.yaml", values),
                ("app/charts/db/Chart.yaml", "name: db"),
                ("app/charts/db/values.yaml", "b: 2"),
            ]);
            let metadata = json!({ "apiVersion": "v2", "name": "app", "version": "1.0.0", "appVersion": "1.10" });
            let found = describe_chart(Artifact { digest: String::new(), bytes }).unwrap();
            assert_eq!(found, json!({ "metadata": metadata, "values": expected }), "{values}");
        }
    }
}
