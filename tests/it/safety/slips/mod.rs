//! A slip in a patch, a value or a source is held or refused, and no credential is shown.

mod nulls;
mod numbers;
mod patches;
mod shown;
mod sources;

use serde_json::{Value, json};
use testbed::{Manifests, NAMESPACE, Page, Site, eventually, sha256, tar_gz};

use crate::{
    addons::{Workstation, app, file, start},
    services::{SERVICE, becomes, lists_problem},
    support::*,
};

fn settings(name: &str) -> Value {
    config_map("default", name, json!({ "a": "1", "b": "2" }))
}

/// Serves a chart `app` of these files, and returns a source for it.
fn chart(site: &Site, files: &[(&str, &str)], values: Value) -> Value {
    let archive = tar_gz(&[&[("app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")], files].concat());
    let digest = sha256(&archive);
    let index = json!({ "entries": { "app": [{ "version": "1.0.0", "urls": [site.put("/app.tgz", Page::Content(archive))] }] } });
    site.put("/index.yaml", Page::Content(index.to_string().into()));
    let helm = json!({ "repository": site.url, "chart": "app", "version": "1.0.0", "values": values });
    json!({ "name": "app", "digest": digest, "helm": helm })
}
