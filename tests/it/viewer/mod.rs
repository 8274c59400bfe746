//! What someone with only `chandler-viewer` can do: look, and compare plans.

mod agreement;
mod comment;
mod looking;
mod unknown;

use std::collections::BTreeSet;

use serde_json::{Value, json};
use testbed::{Auth, Fleet, NAMESPACE, Output, Route, eventually};

use crate::{addons::Workstation, support::*};

const SERVICE: &str = "OptionalService";
const MANAGED: &str = "ManagedNamespace";

/// A user with that role, who reaches the provisioner through its proxy.
struct Viewer<'a> {
    fleet: &'a Fleet,
    token: String,
    desk: Workstation,
}

impl<'a> Viewer<'a> {
    async fn new(fleet: &'a Fleet) -> Self {
        for line in [
            "create serviceaccount viewer --namespace default",
            "create clusterrolebinding viewer --clusterrole=chandler-viewer --serviceaccount=default:viewer",
        ] {
            fleet.provisioner.kubectl(&line.split(' ').collect::<Vec<_>>()).await.success();
        }
        let (token, desk) = (fleet.provisioner.mint("default", "viewer").await, Workstation::new());
        let client = fleet.provisioner.client_with(&token);
        eventually("the binding is in force", async || client.try_list("Platform", "").await).await;
        let kubeconfig = fleet.provisioner.kubeconfig(Route::Proxied, Auth::Token(&token));
        std::fs::write(desk.0.path().join("viewer"), kubeconfig).unwrap();
        Self { fleet, token, desk }
    }

    async fn run(&self, args: &str) -> Output {
        self.desk.run(&format!("{args} --kubeconfig viewer")).await
    }

    /// The exit code and the JSON of `diff --plan`, which must have only read, and no Secret.
    async fn plan(&self, objects: &[Value], flags: &str) -> (i32, Value) {
        self.desk.write("in.yaml", objects);
        let from = self.fleet.traffic.requests().last().map_or(0, |it| it.sequence);
        let output = self.run(&format!("diff --plan -f in.yaml -o json {flags}")).await;
        let mut own = self.fleet.traffic.requests();
        own.retain(|it| it.sequence > from && it.bearer.as_ref() == Some(&self.token));
        assert!(!own.is_empty(), "{}", output.stderr);
        own.retain(|it| {
            it.cluster != "provisioner"
                || it.method != "GET"
                || it.path.contains("secrets/")
                || it.path.ends_with("/secrets")
        });
        assert!(own.is_empty(), "{own:?}");
        parsed(output)
    }

    /// The same of `diff`, as an administrator.
    async fn dry_run(&self, objects: &[Value], flags: &str) -> (i32, Value) {
        self.desk.write("in.yaml", objects);
        let kubeconfig = self.fleet.provisioner.kubeconfig_path();
        parsed(self.desk.run(&format!("diff -f in.yaml -o json {flags} --kubeconfig {}", kubeconfig.display())).await)
    }

    /// Says how the two differ in their exit codes, their changes or their stages, or that `expected` is not among the changes.
    async fn disagreement(&self, objects: &[Value], flags: &str, expected: &str) -> Option<String> {
        let ((code, plan), (real_code, real)) = (self.plan(objects, flags).await, self.dry_run(objects, flags).await);
        let (planned, found) = (named(&plan), named(&real));
        let is_expected = if expected.is_empty() { found.is_empty() } else { found.contains(expected) };
        let is_same = planned == found && ["rollouts", "leaving"].iter().all(|field| plan[field] == real[field]);
        (!is_same || !is_expected || code != real_code).then(|| {
            let (only_planned, only_found) = (&planned - &found, &found - &planned);
            let rest = |it: &Value| json!([it["errors"], it["unknown"], it["rollouts"], it["leaving"]]);
            format!(
                "{expected:?} (found: {is_expected}): only in the plan {only_planned:?}, only in the dry run {only_found:?}; \
                 exits {code} and {real_code}; {} and {}",
                rest(&plan),
                rest(&real)
            )
        })
    }
}

#[track_caller]
fn parsed(output: Output) -> (i32, Value) {
    let data = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{}{}", output.stdout, output.stderr));
    (output.status.code().unwrap(), data)
}

/// Each change, as `diff` heads it.
fn named(data: &Value) -> BTreeSet<String> {
    let line = |it: &Value| format!("{} {} on {}", it["action"], it["object"], it["cluster"]).replace('"', "");
    data["changes"].as_array().unwrap().iter().map(line).collect()
}

/// `object` with `spec` merged into its spec.
fn edited(object: &Value, spec: Value) -> Value {
    let mut object = object.clone();
    json_patch::merge(&mut object["spec"], &spec);
    object
}
