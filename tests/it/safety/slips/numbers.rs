//! A number whose text would change is refused wherever expressions can print it.

use super::*;

#[tokio::test]
async fn a_model_with_an_unquoted_version_is_invalid_and_the_members_keep_what_they_have() {
    let bench = Bench::start().await;
    let tags = |text: &str| config_map(NAMESPACE, "images", json!({ "tags.yaml": text }));
    bench.provisioner.apply(tags("login: 1.9")).await;
    bench.edit("Platform", "acme", json!({ "modelFrom": [{ "configMapRef": { "name": "images" } }] })).await;
    let login = config_map("default", "login", json!({ "image": "login:${{ model.login }}" }));
    supply(&bench, app(json!({ "resources": resources(&[login]) }))).await;

    bench.provisioner.apply(tags("# Tags\nlogin: 1.10")).await;
    assert_mentions(&unready(&bench, SERVICE, "app", "InvalidModel").await, &["tags.yaml", "line 2", "quote it"]);
    assert_eq!(present(bench.core1(), "ConfigMap", "default", "login").await["data"]["image"], "login:1.9");
    bench.provisioner.apply(tags("login: '1.10'")).await;
    becomes(bench.core1(), ["ConfigMap", "default", "login"], "/data/image", "login:1.10").await;
}

#[tokio::test]
async fn validate_finds_such_a_number_in_the_values_of_a_spec() {
    let desk = Workstation::new();
    for (tag, is_valid) in [("1.10", false), ("'1.10'", true), ("1.5", true)] {
        let head = "apiVersion: chandler.dev/v1alpha1\nkind: NamespaceClass\nmetadata: {name: team}";
        let text = format!("{head}\nspec:\n  platform: acme\n  values:\n    tag: {tag}\n");
        std::fs::write(desk.0.path().join("class.yaml"), text).unwrap();
        let output = desk.run("validate -f platform.yaml class.yaml").await;
        assert_eq!(output.status.success(), is_valid, "{tag}: {}", output.stdout);
        assert!(
            is_valid || output.stdout.contains("class.yaml:7: error") && output.stdout.contains("spec.values.tag"),
            "{}",
            output.stdout
        );
    }
}
