//! `chandler validate`

use super::*;

/// Each line that must get an error says so in a comment, with the field and some words of the message.
fn assert_errors_as_marked(text: &str, more: &str) {
    let desk = Desk::new();
    desk.write("in.yaml", text);
    let output = desk.run(&format!("validate -o json -f in.yaml {more}"));
    assert_eq!(output.status.code(), Some(1), "{}", output.stderr);
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    let findings = report["findings"].as_array().unwrap();
    let marks = text.lines().zip(1..).filter_map(|(line, at)| Some((at, line.split_once("#! ")?.1.split_once(' ')?)));
    let marks: Vec<_> = marks.collect();
    let lines: Vec<_> = findings.iter().map(|it| it["line"].as_u64().unwrap()).collect();
    assert_eq!(lines, marks.iter().map(|(line, _)| *line).collect::<Vec<_>>(), "{}", output.stdout);
    for (finding, (_, (field, words))) in findings.iter().zip(marks) {
        assert_eq!([&finding["file"], &finding["field"], &finding["severity"]], ["in.yaml", field, "error"]);
        assert_mentions(finding["message"].as_str().unwrap(), &[words]);
    }
}

#[test]
fn the_scenarios_and_the_samples_are_valid_without_facts() {
    let desk = Desk::new();
    assert_mentions(&exits(0, desk.run("validate -f @")), &["8 objects: 0 errors, 0 warnings"]);
    assert_eq!(desk.run("validate -f @/../../config/samples").success(), "");
}

#[test]
fn every_breach_of_the_schema_and_its_rules_is_named_with_file_line_and_field() {
    let text = "
apiVersion: chandler.dev/v1alpha1
kind: Platform
metadata:
  name: acme
  lables: {} #! metadata.lables did you mean labels?
spec:
  provisioner:
    url: http://example.com #! spec.provisioner.url must be an https:// URL
  tokens:
    ttl: 5m #! spec.tokens.ttl must be from 10m
    refreshInterval: soon #! spec.tokens.refreshInterval such as 12h
  ingress: {provider: GatewayAPI} #! spec.ingress gatewayClassName is required
  clusters:
    - name: provisioner #! spec.clusters[0].name reserved
      kubeconfigSecretRef: {name: a}
      index: 0 #! spec.clusters[0].index at least 1
    - {name: b, kubeconfigSecretRef: {name: B_}} #! spec.clusters[1].kubeconfigSecretRef.name make it match
    - {name: b, kubeconfigSecretRef: {name: b}} #! spec.clusters[2].name listed twice
---
---
apiVersion: v1
kind: List
items:
  - apiVersion: chandler.dev/v1alpha1
    kind: ManagedNamespace
    metadata:
      name: Payments #! metadata.name DNS label
    spec:
      platfrom: acme #! spec.platfrom did you mean platform?
      clusterName: [core1] #! spec.clusterName did you mean clusterNames?
      labels:
        example.com/on: yes #! spec.labels[\"example.com/on\"] put it in quotes
      secretStore: {enabled: false, writer: true} #! spec.secretStore writer needs enabled
      deletionPolicy: delete #! spec.deletionPolicy did you mean Delete?
      secrets:
        - type: Opaque #! spec.secrets[0].name is required
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespaces #! kind did you mean ManagedNamespace?
---
apiVersion: chandlr.dev/v1alpha1 #! apiVersion must be chandler.dev/v1alpha1
kind: ClusterSecretRefresh
metadata: {name: all}
spec:
  platform: acne #! spec.platform did you mean acme?
  serviceAccountSelector: {} #! spec.serviceAccountSelector must not be empty
";
    assert_errors_as_marked(text, "");
    assert_errors_as_marked(&text.replace('\n', "\r\n"), "");
}

#[test]
fn expressions_references_and_conflicts_are_errors_where_they_are_written() {
    let service = |name: &str, spec: &str| {
        let head = "---\napiVersion: chandler.dev/v1alpha1\nkind: OptionalService";
        format!("{head}\nmetadata: {{name: {name}}}\nspec:\n  platform: acme\n  enabled: true{spec}\n")
    };
    let shared = |value| {
        format!(
            "
  resources:
    - manifest: #! spec.resources[0] OptionalService/left and OptionalService/right want different content
        {{apiVersion: v1, kind: ConfigMap, metadata: {{name: shared, namespace: default}}, data: {{a: {value}}}}}"
        )
    };
    let syntax = "
  resources:
    - when: cluster.name == #! spec.resources[0].when syntax error
      manifest:
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: ${{ clutser.name }} #! spec.resources[0].manifest.metadata.name clutser";
    let missing = "
  certs:
    - name: a
      issuerRef: {name: a}
      dnsNames:
        - ${{ model.domain }} #! spec.certs[0].dnsNames[0] no such key: domain";
    let text = [
        service("syntax", syntax),
        service("after-syntax", "\n  dependsOn: [syntax]"),
        service("missing", missing),
        service("unknown", "\n  clusterNames: [core3] #! spec.clusterNames core3 is not a cluster"),
        service("circle", "\n  dependsOn: [circle] #! spec.dependsOn is a cycle"),
        service("left", &shared("one")),
        service("right", &shared("other")),
        service("left", "").replace("left}", "left} #! metadata.name is also at in.yaml:"),
    ];
    assert_errors_as_marked(&text.concat(), "-f @/platform.yaml");
}

#[test]
fn a_platform_is_checked_for_its_primary_its_indexes_its_ca_and_its_model() {
    let text = "
apiVersion: chandler.dev/v1alpha1
kind: Platform
metadata: {name: acme}
spec:
  provisioner:
    url: https://example.com
    caBundle: bm90IFBFTQ== #! spec.provisioner.caBundle not base64 of a PEM certificate
  primaryCluster: core-1 #! spec.primaryCluster did you mean core1?
  modelFrom:
    - configMapRef: {name: images} #! spec.modelFrom[0] ConfigMap/chandler-system/images is missing
  clusters:
    - {name: core1, index: 4, kubeconfigSecretRef: {name: a}}
    - {name: edge1, index: 4, kubeconfigSecretRef: {name: b}} #! spec.clusters[1].index 4 is core1's
";
    assert_errors_as_marked(text, "");
}

#[test]
fn a_warning_is_printed_as_a_compiler_would_and_fails_nothing() {
    let desk = Desk::new();
    let login = fs::read_to_string(format!("{SCENARIOS}/login.yaml")).unwrap();
    desk.write("login.yaml", login.replacen("kind: Deployment, name: login", "kind: Deployment, name: logon", 1));
    let printed = desk.run("validate -f @/platform.yaml login.yaml").success();
    assert_mentions(
        &printed,
        &["login.yaml:36: warning: OptionalService/login: spec.patches[0].target: matches nothing"],
    );
}

#[test]
fn a_fault_of_a_class_is_reported_once_and_a_wrong_value_at_its_line() {
    let desk = Desk::new();
    let samples = crate::manual::page("config/samples/teams.yaml");
    let validate = |teams: String| {
        desk.write("teams.yaml", teams);
        let said = desk.run("validate -f @/../../config/samples/platform.yaml -f teams.yaml");
        (said.stdout + &said.stderr)
            .lines()
            .filter(|line| line.contains("error:"))
            .map(String::from)
            .collect::<Vec<_>>()
    };
    for (right, wrong, said) in [
        ("ns.values.pods <= 200", "ns.values.pods <=", "NamespaceClass/team: spec.validations[0].expression: syntax"),
        ("string(ns.values.cpu)", "string(ns.values.cpu", "NamespaceClass/team: spec.resources[0].manifest"),
        ("pods: 200}", "pod: 200}", "ManagedNamespace/team-search: spec.values.pod: no class declares this value"),
    ] {
        let errors = validate(samples.replace(right, wrong));
        assert!(errors.len() == 1 && errors[0].contains(said), "{errors:#?}");
    }
    let elsewhere = crate::manual::page("config/samples/platform.yaml").replacen("name: acme", "name: lab", 1);
    let errors = validate(samples.replacen("platform: acme", "platform: lab", 1) + "---\n" + &elsewhere);
    assert!(errors.iter().any(|it| it.contains("team is no NamespaceClass of this Platform")), "{errors:#?}");
}

#[test]
fn a_teams_file_is_checked_as_far_as_it_can_be_without_the_platform() {
    let desk = Desk::new();
    let namespace = |spec| object("ManagedNamespace", "shop", spec).to_string();
    let own = |value: &str| {
        let resources = resources(&[config_map("shop", "own", json!({ "a": value }))]);
        let selector = json!({ "matchLabels": { "tier": "core" } });
        service("own", json!({ "clusterSelector": selector, "resources": resources })).to_string()
    };
    let said =
        exits(0, desk.pipe(&namespace(json!({ "clusterNames": ["core1"], "classes": ["team"] })), "validate -f -"));
    assert_mentions(&said, &["warning: ", "no file has the Platform acme, so placement", "team is no NamespaceClass"]);
    assert_mentions(&exits(0, desk.pipe(&own("${{ model.region }}"), "validate -f -")), &["region", "may settle this"]);
    for scenario in ["namespaces", "vault", "runner"] {
        exits(0, desk.run(&format!("validate -f @/{scenario}.yaml")));
    }

    assert_mentions(
        &exits(1, desk.pipe(&namespace(json!({ "secrest": [] })), "validate -f -")),
        &["did you mean secrets"],
    );
    assert_mentions(
        &exits(1, desk.pipe(&own("${{ 1 / 0 }}.svc.cluster.local"), "validate -f -")),
        &["error: OptionalService/own"],
    );
    assert_mentions(&exits(1, desk.pipe(&namespace(json!({})), "render -f - --out out")), &["add it with -f"]);
}
