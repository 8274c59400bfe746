//! `chandler render`

use super::*;

const ALL: &str = "render -f @ --facts facts.yaml --out out";

fn file(cluster: &str, component: &str) -> String {
    format!("out/clusters/{cluster}/components/{component}/{component}.gen.yaml")
}

fn service(name: &str, needs: &[&str]) -> Value {
    let manifest =
        json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name, "namespace": "default" } });
    object(
        "OptionalService",
        name,
        json!({ "enabled": true, "dependsOn": needs, "resources": [{ "manifest": manifest }] }),
    )
}

#[test]
fn the_scenarios_render_a_stable_file_for_each_component_that_has_objects_and_no_token() {
    let desk = Desk::with_facts();
    assert_eq!(desk.run(ALL).success(), "");
    let tree = desk.tree("out");
    let expected = [
        ("core1", "login namespaces runner vault"),
        ("core2", "login namespaces runner vault"),
        ("edge1", "namespaces runner shop"),
        ("provisioner", "cilium namespaces shop vault"),
    ];
    let expected = expected.iter().flat_map(|(cluster, names)| names.split(' ').map(|name| file(cluster, name)));
    assert_eq!(tree.keys().map(|path| format!("out/{path}")).collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    for (path, text) in &tree {
        let objects = text.objects();
        assert!(!objects.is_empty() && objects.iter().all(|object| object["kind"] != "Secret"), "{path}");
    }
    let values = &desk.object(&file("provisioner", "cilium"), "HelmRelease", "cilium-edge1")["spec"]["values"];
    assert_eq!((&values["cluster"]["id"], &values["k8sServicePort"]), (&json!(7), &json!(6443)));
    assert_eq!(desk.object(&file("core2", "login"), "Deployment", "login")["spec"]["replicas"], 0);
    assert!(desk.read(&file("core2", "runner")).contains("listener"));
    assert!(!desk.read(&file("core1", "runner")).contains("listener"));

    assert_mentions(&exits(0, desk.run(ALL)), &["0 files written, 15 unchanged"]);
    let reversed = ["vault", "runner", "remote-app", "platform", "namespaces", "login", "cilium"];
    let reversed = reversed.map(|name| format!("-f @/{name}.yaml")).join(" ");
    desk.run(&format!("render {reversed} --facts facts.yaml --out again")).success();
    assert_eq!(desk.tree("again"), tree);
}

#[test]
fn stale_files_go_within_the_chosen_scope_and_other_peoples_files_stay() {
    let desk = Desk::with_facts();
    desk.run(ALL).success();
    let theirs = [
        desk.write("out/clusters/core1/components/vault/kustomization.yaml", "resources: []"),
        desk.write(&file("core1", "mine"), "kind: Mine"),
        desk.write(&file("core1", "copy"), desk.read(&file("core1", "vault"))),
    ];
    let fewer = "render -f @/platform.yaml @/namespaces.yaml @/login.yaml --facts facts.yaml --out out";
    let before = desk.tree("out");
    desk.run(&format!("{fewer} --cluster Core1 --component namespaces")).success();
    let changed: Vec<_> = desk.tree("out").into_iter().filter(|(path, text)| before[path] != *text).collect();
    assert_eq!((changed.len(), desk.tree("out").len()), (1, before.len()));
    assert_eq!(format!("out/{}", changed[0].0), file("core1", "namespaces"));

    assert_mentions(&exits(0, desk.run(fewer)), &["9 removed"]);
    assert!(!desk.path(&file("core1", "vault")).exists() && !desk.path("out/clusters/core2/components/vault").exists());
    assert!(theirs.iter().all(|path| Path::new(path).exists()));
    assert_mentions(&exits(1, desk.run(&format!("{fewer} --cluster core3"))), &["no cluster core3", "did you mean"]);
    assert_mentions(&exits(1, desk.run(&format!("{fewer} --component logn"))), &["did you mean login?"]);

    desk.write(&file("core1", "vault"), "kind: Mine");
    let before = desk.tree("out");
    assert_mentions(&exits(1, desk.run(ALL)), &["vault.gen.yaml was not rendered for Platform acme"]);
    assert_eq!(desk.tree("out"), before);
}

#[test]
fn a_missing_fact_is_an_error_that_names_it_and_nothing_is_written() {
    let desk = Desk::new();
    let said = exits(1, desk.run("render -f @ --out out"));
    let facts = ["fact caBundle", "fact index", "fact endpoint", "platforms.acme.holders.runner", "status -o facts"];
    assert_mentions(&said, &facts);
    assert!(!desk.path("out").exists());

    let mut platform = scenario("platform");
    (0..3).for_each(|at| platform[0]["spec"]["clusters"][at]["index"] = json!(at + 1));
    let said = exits(1, desk.pipe(&platform.to_string(), "render -f - @/cilium.yaml --out out"));
    assert!(said.contains("fact endpoint is missing (for core1, core2, edge1)") && !said.contains("index"), "{said}");
    desk.write("facts.yaml", "platforms: {acme: {clusters: {core1: {indx: 1}}}}");
    assert_mentions(&exits(1, desk.run(ALL)), &["facts.yaml", "indx", "index"]);
}

#[test]
fn userdata_and_config_maps_are_merged_into_the_model() {
    let desk = Desk::with_facts();
    let mut platform = scenario("platform")[0].take();
    platform["spec"]["model"] = json!({});
    platform["spec"]["modelFrom"] = json!([{ "configMapRef": { "name": "zones" } }]);
    let zones = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "zones" }, "data": { "a": "zone: west" } });
    desk.write("platform.json", json!([platform, zones]).to_string());
    desk.write("data/deep/er/login.json", r#"{"images": {"login": "2.5.0"}}"#);
    let render = "render -f platform.json @/login.yaml --facts facts.yaml --userdata data --out out";
    desk.run(render).success();
    assert_mentions(&desk.read(&file("core1", "login")), &["login:2.5.0", "zone: west"]);

    desk.write("data/other.json", r#"{"images": {"login": "2.6.0"}}"#);
    assert_mentions(&exits(1, desk.run(render)), &["model.images.login", "login.json", "other.json"]);
}

#[test]
fn gitops_objects_apply_each_component_after_its_dependencies_and_never_prune_a_retained_namespace() {
    let desk = Desk::with_facts();
    let empty = object("OptionalService", "empty", json!({ "enabled": true, "dependsOn": ["base"] }));
    let scratch = object("ManagedNamespace", "scratch", json!({ "deletionPolicy": "Delete" }));
    let services =
        json!([service("base", &[]), empty, service("app", &["empty"]), service("namespaces", &[]), scratch]);
    desk.write("services.json", services.to_string());
    let render = "render -f @/platform.yaml @/namespaces.yaml services.json --facts facts.yaml --out out";
    let annotations =
        |name| desk.object(&file("core1", "namespaces"), "Namespace", name)["metadata"]["annotations"].take();

    desk.run(&format!("{render} --gitops flux --source fleet")).success();
    let app = desk.object("out/clusters/core1/gitops/app.gen.yaml", "Kustomization", "acme-app");
    assert_eq!(app["spec"]["dependsOn"], json!([{ "name": "acme-base" }, { "name": "acme-namespaces" }]));
    assert_eq!(app["spec"]["path"], "./out/clusters/core1/components/app");
    assert_eq!(app["spec"]["sourceRef"]["name"], "fleet");
    assert_eq!(annotations("payments"), json!({ "kustomize.toolkit.fluxcd.io/prune": "disabled" }));
    assert_eq!(annotations("scratch"), Value::Null);
    desk.object(&file("core1", "namespaces.service"), "ConfigMap", "namespaces");

    let argo = "--gitops argocd --repo-url https://example.com/fleet.git --revision main --repo-path deploy/";
    desk.run(&format!("{render} {argo}")).success();
    let application = |name| desk.read(&format!("out/clusters/core1/gitops/{name}.gen.yaml")).objects().remove(0);
    let waves = ["namespaces", "base", "app"].map(|name| application(name)["metadata"]["annotations"].take());
    assert_eq!(waves, ["0", "1", "3"].map(|wave| json!({ "argocd.argoproj.io/sync-wave": wave })));
    let source = json!({ "repoURL": "https://example.com/fleet.git", "targetRevision": "main", "path": "deploy/clusters/core1/components/app" });
    assert_eq!(application("app")["spec"]["source"], source);
    assert_eq!(annotations("payments"), json!({ "argocd.argoproj.io/sync-options": "Prune=false,Delete=false" }));

    desk.run(render).success();
    assert!(!desk.path("out/clusters/core1/gitops").exists());
}

#[test]
fn no_name_and_no_link_makes_render_write_outside_its_folder() {
    let desk = Desk::with_facts();
    desk.write("outside/keep", "mine");
    let before = desk.tree("");
    for name in ["../../../outside", "..", desk.path("outside/x").to_str().unwrap(), "a/b", "a\\b", ""] {
        let mut platform = scenario("platform")[0].take();
        let named_service = json!([platform, service(name, &[])]);
        platform["spec"]["clusters"][2]["name"] = name.into();
        for input in [named_service, json!([platform, service("app", &[])])] {
            let said = exits(1, desk.pipe(&input.to_string(), "render -f - --facts facts.yaml --out out"));
            assert_mentions(&said, &["name: must be a DNS label"]);
        }
        let facts = json!({ "platforms": { "acme": { "clusters": { name: {} } } } }).to_string();
        assert_mentions(&exits(1, desk.pipe(&facts, "render -f @ --facts - --out out")), &["is not a cluster's name"]);
    }
    assert_eq!(desk.tree(""), before);

    fs::create_dir_all(desk.path("out/clusters")).unwrap();
    std::os::unix::fs::symlink(desk.path("outside"), desk.path("out/clusters/core1")).unwrap();
    assert_mentions(&exits(1, desk.run(ALL)), &["out/clusters/core1 is a link"]);
    assert_eq!(desk.tree("outside").len(), 1);
}

#[test]
fn discovered_clusters_come_from_the_facts() {
    let desk = Desk::new();
    let mut platform = scenario("platform")[0].take();
    platform["spec"]["provisioner"]["caBundle"] = ca_bundle().into();
    platform["spec"]["discovery"] = json!([{ "clusterAPI": { "namespaces": ["fleet"] } }]);
    let placed = object("ManagedNamespace", "edge", json!({ "clusterNames": ["edge9"] }));
    desk.write("in.json", json!([platform, placed]).to_string());
    assert_mentions(&exits(0, desk.run("validate -f in.json")), &["warning", "edge9"]);
    assert_mentions(&exits(1, desk.run("render -f in.json --out out")), &["fact platforms.acme.clusters is missing"]);

    let kubeconfig = json!({ "namespace": "fleet", "name": "edge9-kubeconfig" });
    let edge9 = json!({ "discovered": { "origin": chandler_api::Origin::ClusterApi, "object": "edge9", "kubeconfig": kubeconfig } });
    desk.write("facts.yaml", json!({ "platforms": { "acme": { "clusters": { "edge9": edge9 } } } }).to_string());
    desk.run("render -f in.json --facts facts.yaml --out out").success();
    desk.object(&file("edge9", "namespaces"), "Namespace", "edge");
}
