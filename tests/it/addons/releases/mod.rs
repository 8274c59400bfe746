//! What Chandler adds to a Helm release. `differential` has what the two do alike.

mod definitions;
mod generated;
mod hooks;
mod lookups;
mod storage;

use super::*;

/// Serves a chart `app` with this template and these further files, and returns a source for it.
pub fn inline_chart(site: &Site, version: &str, template: &str, more: &[(&str, &str)]) -> Value {
    let about = format!("{{apiVersion: v2, name: app, version: {version}}}");
    let archive = tar_gz(&[&[("app/Chart.yaml", &*about), ("app/templates/all.yaml", template)], more].concat());
    let (digest, folder) = (sha256(&archive), &sha256(&archive)[7..20]);
    let url = site.put(&format!("/{folder}/app.tgz"), Page::Content(archive));
    let index = json!({ "entries": { "app": [{ "version": version, "urls": [url] }] } });
    site.put(&format!("/{folder}/index.yaml"), Page::Content(index.to_string().into()));
    let helm = json!({ "repository": format!("{}/{folder}", site.url), "chart": "app", "version": version });
    json!({ "name": "app", "digest": digest, "helm": helm })
}

/// The service `app` on core1, with this source and these values.
pub fn release(source: &Value, values: Value) -> Value {
    let mut source = source.clone();
    source["helm"]["values"] = values;
    app(json!({ "sources": [source] }))
}

fn everywhere(mut service: Value) -> Value {
    service["spec"].as_object_mut().unwrap().remove("clusterNames");
    service
}

const MARK: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: mark}, data: {v: '{{ .Values.v }}'}}\n";

async fn has_mark(cluster: &Cluster, value: &str) {
    becomes(cluster, ["ConfigMap", "default", "mark"], "/data/v", value).await;
}

/// A template of a Job with these annotations, whose image has the value `v`.
pub fn hook(name: &str, annotations: &str) -> String {
    let pod = "{restartPolicy: Never, containers: [{name: main, image: 'task:{{ .Values.v }}'}]}";
    format!(
        "---\napiVersion: batch/v1\nkind: Job\nmetadata: {{name: {name}, annotations: {{{annotations}}} }}\nspec: {{template: {{spec: {pod} }} }}\n"
    )
}

fn helm_runs(bench: &Bench) -> usize {
    bench.operator.logs().matches("ran helm").count()
}
