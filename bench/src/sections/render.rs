//! `chandler render`, which needs no server.

use std::{fs, path::Path, time::Instant};

use anyhow::{Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    kind::Kind,
    machine,
    options::Options,
    report::{Report, Target},
    rig::{PLATFORM, names, platform},
};

const SERVICES: usize = 10;

pub async fn run(options: &Options, report: &Report) -> Result<()> {
    let (size, dir) = (options.render_size, testbed::scratch_dir("render"));
    let mut platform = platform("https://provisioner.example.com", names("cluster", size).iter().map(String::as_str));
    let certificate = rcgen::generate_simple_self_signed(["provisioner.example.com".to_owned()])?.cert.pem();
    platform["spec"]["provisioner"]["caBundle"] = BASE64_STANDARD.encode(certificate).into();
    let mut documents = vec![Kind::PLATFORM.object(PLATFORM, platform)];
    let namespace = |name: &String| Kind::MANAGED.object(name, json!({ "spec": { "platform": PLATFORM } }));
    documents.extend(names("team", size).iter().map(namespace));
    documents.extend(names("service", SERVICES).iter().map(|name| service(name)));
    let (input, out) = (dir.path().join("input.yaml"), dir.path().join("out"));
    fs::write(&input, documents.iter().map(|document| format!("---\n{document}\n")).collect::<String>())?;

    let mut command = tokio::process::Command::new(&options.operator);
    command.env_clear().kill_on_drop(true).args(["render", "-f"]).arg(&input).arg("--out").arg(&out);
    machine::settle(options.settle).await?;
    let started = Instant::now();
    let output = tokio::time::timeout(options.limit(), command.output()).await??;
    let seconds = started.elapsed().as_secs_f64();
    ensure!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    for (kind, wanted) in [("SecretStore", size * (size + SERVICES)), ("Deployment", size * SERVICES)] {
        let found = count_lines(&out, &format!("kind: {kind}"))?;
        ensure!(found >= wanted, "{found} of {wanted} objects of kind {kind} were rendered");
    }
    let name = format!("Render {size} clusters x {size} namespaces x {SERVICES} services");
    report.row(&name, (seconds, "s"), Target::Under(2.0), "");
    Ok(())
}

/// A namespace with a secret, and a Deployment that differs for each cluster and is patched on standbys.
fn service(name: &str) -> Value {
    let env = json!([{ "name": "CLUSTER", "value": "${{ cluster.name + '.' + platform.org.domain }}" }]);
    let deployment = json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": name, "namespace": name },
        "spec": {
            "replicas": 2,
            "selector": { "matchLabels": { "app": name } },
            "template": {
                "metadata": { "labels": { "app": name } },
                "spec": { "containers": [{ "name": "app", "image": "registry.example.com/app:1", "env": env }] },
            },
        },
    });
    let standby = json!({
        "when": "!cluster.primary",
        "target": { "group": "apps", "kind": "Deployment", "name": name },
        "patch": { "spec": { "replicas": 0 } },
    });
    let spec = json!({
        "platform": PLATFORM, "enabled": true,
        "managedNamespaces": [{ "name": name, "secrets": [{ "name": "database" }] }],
        "resources": [{ "manifest": deployment }], "patches": [standby],
    });
    Kind::SERVICE.object(name, json!({ "spec": spec }))
}

fn count_lines(path: &Path, line: &str) -> Result<usize> {
    if path.is_dir() {
        return fs::read_dir(path)?.map(|entry| count_lines(&entry?.path(), line)).sum();
    }
    Ok(fs::read_to_string(path)?.lines().filter(|found| *found == line).count())
}
