//! `chandler init`

use super::*;

fn kubeconfig(ca: &str) -> Value {
    json!({
        "current-context": "admin@Prod_EU",
        "contexts": [
            { "name": "admin@Prod_EU", "context": { "cluster": "prod", "user": "me" } },
            { "name": "lab", "context": { "cluster": "lab", "user": "me" } },
        ],
        "clusters": [
            { "name": "prod", "cluster": { "server": "https://me:hunter2@api.example.com:6443/", "certificate-authority-data": ca } },
            { "name": "lab", "cluster": { "server": "https://127.0.0.1:1", "certificate-authority": "ca.crt" } },
        ],
        "users": [{ "name": "me", "user": { "token": "hunter2" } }],
    })
}

#[test]
fn init_writes_a_valid_starter_from_the_context_without_its_credentials() {
    let (desk, ca) = (Desk::new(), ca_bundle());
    desk.write(".kube/config", kubeconfig(&ca).to_string());
    let starter = desk.run("init").success();
    assert!(!starter.contains("hunter2"));
    let [platform, namespace, class] = &starter.objects()[..] else { panic!("{starter}") };
    assert_eq!(platform["spec"]["provisioner"], json!({ "url": "https://api.example.com:6443", "caBundle": ca }));
    assert_eq!((&platform["metadata"]["name"], &namespace["spec"]["platform"]), (&json!("prod-eu"), &json!("prod-eu")));
    assert_eq!((&class["kind"], &class["spec"]["platform"]), (&json!("NamespaceClass"), &json!("prod-eu")));
    desk.pipe(&starter, "validate -f -").success();
    desk.pipe(&starter.replace("# classes:", "classes:"), "validate -f -").success();
    assert!(platform["spec"].get("clusters").is_none());
    let uncommented = starter
        .replace("# clusters:", "clusters:")
        .replace("# - name", "  - name")
        .replace("#   kubeconfig", "    kubeconfig");
    desk.pipe(&uncommented, "render -f - --cluster core1 --out uncommented").success();

    desk.write(".kube/ca.crt", ca_pem());
    let said = exits(0, desk.run("init acme --context lab --cluster core1,no --out platform.yaml"));
    assert_mentions(&said, &["other machines cannot reach https://127.0.0.1:1"]);
    desk.run("render -f platform.yaml --out out").success();
    desk.object("out/clusters/no/components/namespaces/namespaces.gen.yaml", "SecretStore", "default");

    let before = desk.read("platform.yaml");
    assert_mentions(&exits(1, desk.run("init --out platform.yaml")), &["platform.yaml", "exists"]);
    assert_eq!(desk.read("platform.yaml"), before);
}

#[test]
fn a_missing_or_broken_kubeconfig_is_explained_without_being_quoted() {
    let desk = Desk::new();
    assert_mentions(&exits(1, desk.run("init")), &[".kube/config", "--kubeconfig"]);
    desk.write("good", kubeconfig("").to_string());
    assert_mentions(&exits(1, desk.run("init --kubeconfig good --context lap")), &["\"lap\"", "lab"]);
    desk.write("broken", "users:\n- name: me\n  user: {token: hunter2\n");
    let said = exits(1, desk.run("init --kubeconfig broken"));
    assert!(said.contains("malformed") && !said.contains("hunter2"), "{said}");
}
