//! Files as people save them.

use super::*;

const ANCHORS: &str = "
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: monitoring}
spec:
  platform: acme
  annotations: ~
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata:
  name: payments
  annotations: &shared {platform: acme}
  labels: {secret: &secret database}
spec:
  <<: *shared
  clusterNames: [core1, CORE2]
  secrets: [{name: *secret}]
";

const UNRELATED: &str = "
apiVersion: v1
kind: Secret
metadata: {name: unrelated}
---
apiVersion: other.example.com/v1
kind: Platform
metadata: {name: theirs}
spec: {anything: 1}
---
";

#[test]
fn files_as_people_save_them_render_the_same_bytes_as_clean_ones() {
    let desk = Desk::with_facts();
    let clean = fs::read_to_string(format!("{SCENARIOS}/namespaces.yaml")).unwrap();
    let objects = clean.objects();
    let render = |name: &str, input: &str, path: &str| {
        let output = desk.pipe(input, &format!("render -f @/platform.yaml -f {path} --facts facts.yaml --out {name}"));
        assert!(output.status.success(), "{name}: {}", output.stderr);
        desk.tree(name)
    };
    let expected = render("clean", "", "@/namespaces.yaml");
    assert_eq!(expected.len(), 4);

    let mut stored = objects.clone();
    for object in &mut stored {
        object["metadata"]["resourceVersion"] = "7".into();
        object["metadata"]["managedFields"] = json!([{ "manager": "kubectl", "fieldsV1": { "f:spec": {} } }]);
        object["status"] = json!({ "clusters": "2/2", "fromALaterRelease": true });
    }
    let pretty = |value: &Value| serde_json::to_string_pretty(value).unwrap().replace("  ", "\t");
    let list = json!({ "apiVersion": "v1", "kind": "List", "items": stored, "metadata": { "resourceVersion": "" } });
    let forms: [(&str, Vec<u8>); 12] = [
        ("crlf", clean.replace('\n', "\r\n").into()),
        ("bom", format!("\u{feff}{}", clean.replace("---", "\u{feff}---")).into()),
        ("utf16", format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("comments", clean.replace('\n', " # note\n# more\n").into()),
        ("empty-documents", format!("---\n---\n# none\n---\n{clean}...\n---\nnull\n---\n").into()),
        ("anchors", ANCHORS.into()),
        ("json-array", pretty(&objects.clone().into()).into()),
        ("json-stream", objects.iter().map(pretty).collect::<String>().into()),
        ("json-list", pretty(&list).into()),
        ("kubectl-get", serde_saphyr::to_string(&list).unwrap().into()),
        ("unrelated", format!("{UNRELATED}{clean}").into()),
        ("twice", format!("{clean}---\n{clean}").into()),
    ];
    for (name, bytes) in forms {
        assert_eq!(render(name, "", &desk.write(&format!("{name}.yaml"), bytes)), expected, "{name}");
    }
    assert_eq!(render("stdin", &clean, "-"), expected);

    desk.write("in/deep/one.YML", objects[0].to_string());
    desk.write("in/two.json", objects[1].to_string());
    desk.write("in/README.md", "# not: [yaml");
    desk.write("in/.git/config.yaml", "not: [yaml");
    std::os::unix::fs::symlink(desk.path("in"), desk.path("in/deep/loop")).unwrap();
    assert_eq!(render("folder", "", "in"), expected);
}

#[test]
fn a_file_that_cannot_be_parsed_is_located_and_never_quoted() {
    let desk = Desk::new();
    let doubling = (1..40).map(|at| format!("a{at}: &a{at} [*a{0}, *a{0}]\n", at - 1)).collect::<String>();
    for (text, words) in [
        ("kind: Secret\nstringData:\n  a: hunter2: b\n".to_owned(), ["bad.yaml:3: error", "not valid YAML"]),
        ("kind: Secret\ndata: hunter2\nkind: Platform\n".to_owned(), ["bad.yaml:3: error", "put ---"]),
        ("a: 1\nb:\u{a0}hunter2\nc: 3\n".to_owned(), ["bad.yaml:2: error", "no-break space"]),
        ("```yaml\na: hunter2\nb: 2\n```\n".to_owned(), ["bad.yaml:1: error", "Markdown fence"]),
        ("hunter2".to_owned(), ["bad.yaml:1: error", "not an object"]),
        ("[".repeat(100_000), ["bad.yaml:1: error", "error"]),
        (format!("a0: &a0 [x, x]\n{doubling}"), ["bad.yaml:", "aliases"]),
    ] {
        desk.write("bad.yaml", text);
        let said = exits(1, desk.run("validate -f bad.yaml"));
        assert_mentions(&said, &words);
        assert!(!said.contains("hunter2"), "{said}");
    }
    desk.write("bad.yaml", b"a: 1\nb: caf\xe9\n");
    assert_mentions(&exits(2, desk.run("validate -f bad.yaml")), &["bad.yaml:2", "UTF-8"]);
    assert_mentions(&exits(2, desk.run("validate -f absent.yaml")), &["absent.yaml"]);
    assert_mentions(&exits(2, desk.pipe("# empty", "validate -f -")), &["none of Chandler's kinds"]);
}
