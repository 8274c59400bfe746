//! What is found in files, and on which line.

use std::fs;

use serde_json::{Value, json};

use super::{Facts, Input, Severity};

const PLATFORM: &str = "apiVersion: chandler.dev/v1alpha1
kind: Platform
metadata: { name: acme }
spec:
  provisioner: { url: https://provisioner.example.com }
";

fn read(bytes: impl AsRef<[u8]>) -> Input {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    Input::read(&[file.path().to_owned()]).unwrap()
}

/// The line, severity and field of each diagnostic.
fn found(input: &Input) -> Vec<String> {
    input.diagnostics.iter().map(|it| format!("{} {} {}", it.line, it.severity, it.field).trim().to_owned()).collect()
}

/// `spec` begins on line 6.
fn object(kind: &str, spec: &str) -> String {
    let spec: String = spec.lines().map(|line| format!("  {line}\n")).collect();
    format!(
        "apiVersion: {}\nkind: {kind}\nmetadata: {{ name: lab }}\nspec:\n  platform: acme\n{spec}",
        chandler_api::API_VERSION
    )
}

#[test]
fn objects_are_found_in_each_form_of_file() {
    let [a, b] =
        ["a", "b"].map(|name| json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name } }));
    let list =
        json!({ "apiVersion": "v1", "kind": "List", "items": [a, null, { "kind": "ConfigMapList", "items": [b] }] });
    let utf16 = format!("\u{feff}{a}\r\n---\r\n{b}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("---\n{a}\n---\n# nothing\n---\n{b}"),
        format!("{a}\n{b}"),
        json!([a, b]).to_string(),
        list.to_string(),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let (input, text) = (read(&bytes), String::from_utf8_lossy(&bytes));
        assert_eq!(input.others.iter().map(|it| it.name()).collect::<Vec<_>>(), ["a", "b"], "{text}");
        assert_eq!(input.diagnostics, [], "{text}");
    }
}

#[test]
fn a_file_that_cannot_be_parsed_is_pointed_at_and_not_quoted() {
    let deep = format!("a: {}hunter{}", "[".repeat(200), "]".repeat(200));
    for (text, line, expected) in [
        ("a: hunter\nb: 1\na: 2", 3, "given twice"),
        ("a: 1\nb: *hunter", 2, "not valid YAML"),
        ("# copied\n```yaml\na: hunter\nb: 1\n```", 2, "Markdown fence"),
        ("a:\n  b:\u{a0}hunter\n  c: 1", 2, "no-break space"),
        ("hunter", 1, "not an object"),
        (&deep, 1, "nests deeper"),
    ] {
        let [diagnostic] = &read(text).diagnostics[..] else { panic!("{text} has not one diagnostic") };
        assert!(diagnostic.is_error() && diagnostic.line == line, "{diagnostic}");
        assert!(diagnostic.message.contains(expected) && !diagnostic.message.contains("hunter"), "{diagnostic}");
    }
}

#[test]
fn an_object_is_chandlers_if_its_group_is_or_nearly_is() {
    let lab = object("ManagedNamespace", "");
    let cases: [(_, _, &[&str], _); 7] = [
        ("lab", "lab", &[], (1, 0)),
        ("chandler.dev", "chandlr.dev", &["1 error apiVersion"], (1, 0)),
        ("chandler.dev/", "", &["1 error apiVersion"], (1, 0)),
        ("chandler.dev", "example.com", &[], (0, 1)),
        ("ManagedNamespace", "ManagedNamespaces", &["2 error kind"], (0, 0)),
        ("kind: ManagedNamespace", "", &["1 error kind"], (0, 0)),
        ("apiVersion", "apiversion", &["1 error apiversion", "1 error apiVersion"], (1, 0)),
    ];
    for (from, to, expected, counts) in cases {
        let input = read(lab.replace(from, to));
        assert_eq!(found(&input), expected, "{to}");
        assert_eq!((input.count(), input.others.len()), counts, "{to}");
    }
}

#[test]
fn each_fault_of_a_spec_is_found_at_its_own_line() {
    let resource = |when: &str, value: &str| {
        format!(
            "- when: '{when}'\n  manifest: {{ apiVersion: v1, kind: ConfigMap, metadata: {{ name: '{value}' }} }}\n"
        )
    };
    let broken = format!("resources:\n{}{}", resource("1 +", "a"), resource("true", "${{ ( }}"));
    let chart = |values: &str| {
        format!(
            "sources:\n- name: a\n  helm:\n    repository: https://a.test\n    chart: a\n    version: 1.0.0\n    values: {values}"
        )
    };
    let both: &[&str] = &["7 error spec.resources[0].when", "10 error spec.resources[1].manifest.metadata.name"];
    let cases: [(_, &str, &[&str]); 9] = [
        ("ManagedNamespace", "deletionPolicy: Remove", &["6 error spec.deletionPolicy"]),
        ("ManagedNamespace", &broken, both),
        ("OptionalService", &format!("{broken}enabled: true"), both),
        ("OptionalService", &format!("{broken}enabled: false"), &[]),
        ("ManagedNamespace", "values:\n  a: 1.5\n  b: '1.10'\n  1.10: c", &[]),
        ("ManagedNamespace", "values:\n  a:\n  - 1\n  - 1.10", &["9 error spec.values.a[1]"]),
        ("OptionalService", &chart("{ a: 1.10 }"), &["12 warning spec.sources[0].helm.values.a"]),
        ("OptionalService", &chart("{ a: { b: null } }"), &["12 warning spec.sources[0].helm.values.a.b"]),
        ("OptionalService", &chart("{ a: 1 }"), &[]),
    ];
    for (kind, spec, expected) in cases {
        assert_eq!(found(&read(object(kind, spec))), expected, "{spec}");
    }
}

#[test]
fn lines_count_from_the_top_of_the_file_also_in_a_later_document_or_a_list() {
    let faulty = object("ManagedNamespace", "values: { a: 1.10 }");
    let item: String = faulty.lines().map(|line| format!("  {line}\n")).collect();
    for (text, line) in [
        (format!("{PLATFORM}---\n# nothing\n---\n{faulty}"), 14),
        (format!("kind: List\nitems:\n- null\n-\n{item}"), 10),
        (format!("-\n{item}"), 7),
    ] {
        assert_eq!(found(&read(&text)), [format!("{line} error spec.values.a")], "{text}");
    }
}

#[test]
fn an_object_may_be_given_twice_only_with_the_same_spec() {
    let twice =
        |spec| found(&read(format!("{}---\n{}", object("ManagedNamespace", ""), object("ManagedNamespace", spec))));
    assert_eq!(twice("deletionPolicy: Retain"), [""; 0]);
    assert_eq!(twice("deletionPolicy: Delete"), ["9 error metadata.name"]);
}

#[test]
fn a_platform_is_assumed_only_if_no_file_has_one() {
    let lab = object("ManagedNamespace", "clusterNames: [core1]");
    let mut alone = read(&lab);
    assert!(alone.assume_platforms());
    assert_eq!(found(&alone), ["5 warning spec.platform"]);
    assert!(alone.assumed["acme"].clusters.iter().any(|cluster| cluster.name == "core1"));

    let mut misspelt = read(format!("{lab}---\n{}", PLATFORM.replace("acme", "acne")));
    assert!(!misspelt.assume_platforms());
    misspelt.check_platforms();
    assert_eq!(found(&misspelt), ["5 error spec.platform"]);
    assert!(misspelt.diagnostics[0].message.contains("did you mean acne?"));
}

#[test]
fn without_its_platform_a_failing_expression_is_an_error_only_if_none_reads_the_platform() {
    for (when, expected) in [
        ("values.a == 1", Severity::Error),
        ("values.modelName == 1", Severity::Error),
        ("model.a == 1", Severity::Warning),
        (r#""edge" == cluster.name"#, Severity::Warning),
    ] {
        let manifest = "{ apiVersion: v1, kind: ConfigMap, metadata: { name: a } }";
        let input = read(object("ManagedNamespace", &format!("resources:\n- when: '{when}'\n  manifest: {manifest}")));
        assert_eq!(input.severity_without_platform(chandler_api::Reason::InvalidExpression), Some(expected), "{when}");
    }
}

#[test]
fn fluxs_substitution_is_warned_of_where_it_would_meet_an_expression() {
    let exempt = "{ name: lab, annotations: { kustomize.toolkit.fluxcd.io/substitute: disabled } }";
    let resources =
        "resources:\n- manifest: { apiVersion: v1, kind: ConfigMap, metadata: { name: '${{ cluster.name }}' } }";
    let (plain, with_expression) = (object("ManagedNamespace", ""), object("ManagedNamespace", resources));
    for (lab, flux_spec, is_warned) in [
        (&with_expression, json!({ "postBuild": {} }), true),
        (&with_expression, json!({}), false),
        (&with_expression.replace("{ name: lab }", exempt), json!({ "postBuild": {} }), false),
        (&plain, json!({ "postBuild": {} }), false),
    ] {
        let flux =
            json!({ "apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "spec": flux_spec });
        let expected = Vec::from_iter(is_warned.then_some("3 warning metadata"));
        assert_eq!(found(&read(format!("{lab}---\n{flux}"))), expected, "{lab}{flux}");
    }
}

#[test]
fn a_gateway_selector_is_warned_of_if_istios_chart_is_known_to_label_its_pods_otherwise() {
    for (name, mut spec, is_warned) in [
        ("istio-ingressgateway", json!({}), false),
        ("istio-ingress", json!({}), true),
        ("ingressgateway", json!({ "targetNamespace": "edge" }), true),
        ("other", json!({ "releaseName": "istio-ingressgateway" }), false),
        ("other", json!({ "values": { "name": "ingressgateway" } }), false),
        ("other", json!({ "values": { "labels": { "istio": "ingressgateway" } } }), false),
        ("other", json!({ "values": { "labels": { "istio": "${label}" } } }), false),
        ("other", json!({ "valuesFrom": [{ "kind": "ConfigMap", "name": "a" }] }), false),
    ] {
        spec["chart"] = json!({ "spec": { "chart": "gateway", "sourceRef": { "name": "istio" } } });
        let release: Value = json!({
            "apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": { "name": name }, "spec": spec,
        });
        let ingress = "  ingress: { provider: Istio, selector: { istio: ingressgateway } }";
        let expected = Vec::from_iter(is_warned.then_some("6 warning spec.ingress.selector"));
        assert_eq!(found(&read(format!("{PLATFORM}{ingress}\n---\n{release}"))), expected, "{release}");
    }
}

#[test]
fn facts_that_status_did_not_write_are_refused() {
    for (text, expected) in [
        ("platforms: { acme: { clusters: { core1: { index: 1 } } } }", None),
        ("- a", Some("holds no facts")),
        ("platforms: { acme: { clusters: { core1: { index: one } } } }", Some("platforms.acme.clusters.core1.index")),
        ("platform: {}", Some("unknown field")),
        ("platforms: { acme: { clusters: { ../core1: {} } } }", Some("not a cluster's name")),
        ("platforms: { acme: { clusters: { provisioner: {} } } }", Some("not a cluster's name")),
    ] {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        let error = Facts::read(file.path()).err().map(|error| error.to_string());
        assert_eq!(error.is_some(), expected.is_some(), "{text}: {error:?}");
        assert!(error.iter().zip(expected).all(|(error, expected)| error.contains(expected)), "{text}: {error:?}");
    }
}
