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
