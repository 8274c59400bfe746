//! The fleet page's filters, and addresses that cannot be read.

use super::*;

const ROWS: &str = "table.grid tbody th a";

async fn finds(browser: &Browser, selector: &str, expected: Value) {
    eventually(&format!("{selector} is {expected}"), async || {
        let found = texts(browser, selector).await;
        if found == expected { Ok(()) } else { Err(found) }
    })
    .await;
}

#[tokio::test]
async fn every_object_can_be_found_by_its_state() {
    let bench = Bench::supplied().await;
    let namespace = |name, spec| object("ManagedNamespace", name, spec);
    let request = json!({ "apiVersion": "chandler.dev/v1alpha1", "kind": "NamespaceRequest",
        "metadata": { "name": "wish", "namespace": "default" }, "spec": { "class": "typo" } });
    let objects = json!([
        namespace("half", json!({ "clusterNames": ["core1", "croe2"] })),
        namespace("named", json!({ "clusterNames": ["croe2"] })),
        namespace("selected", json!({ "clusterSelector": { "matchLabels": { "tier": "egde" } } })),
        namespace("astray", json!({ "platform": "acmee" })),
        namespace("idle", json!({ "clusterNames": [], "suspend": true })),
        object("NamespaceClass", "broken", json!({ "labels": { "a": "b" }, "clusterNames": ["croe2"] })),
        object("OptionalService", "off", json!({})),
        request,
    ]);
    bench.provisioner.apply(objects).await;
    let (view, browser) = open(&bench).await;
    browser
        .shows("#grid-acme thead", &["ns half ✕failing", "ns named ✕failing", "ns payments ns selected ✕failing"])
        .await;
    browser.shows("#strays", &["astray There is no Platform acmee. Did you mean acme?"]).await;

    let listed = "#catalogue-acme tbody th, #found-strays tbody th, #requests tbody th";
    for (query, expected) in [
        ("state=failing", json!(["broken", "half", "named", "selected", "astray", "default/wish"])),
        ("state=suspended", json!(["idle"])),
        ("state=disabled", json!(["off"])),
        ("state=ready", json!(["monitoring", "payments", "acme"])),
        ("state=failing&q=astray+half", json!(["half", "astray"])),
        ("state=failing&label=tier%3Dcore", json!(["half"])),
        ("label=tier%3Dedge", json!(["monitoring", "acme"])),
    ] {
        browser.open(&view.page(&format!("/?{query}"))).await;
        finds(&browser, listed, expected).await;
    }
    browser.click("astray").await;
    browser.shows("main", &["astray ✕failing", "delete this and apply it again"]).await;

    crate::secrets::support::command(&bench, "suspend cluster/acme.edge1").await.success();
    browser.open(&view.page("/?state=suspended&q=payments")).await;
    finds(&browser, ROWS, json!(["edge1"])).await;
}

#[tokio::test]
async fn labels_select_as_on_the_api_server_and_a_slip_is_told_what_to_do() {
    let bench = Bench::empty().await;
    let mut platform = platform(&bench);
    let labels =
        [json!({ "env": "prod", "gpu": "" }), json!({ "env": "dev", "tier": "core" }), json!({ "tier": "edge" })];
    for (cluster, labels) in platform["spec"]["clusters"].as_array_mut().unwrap().iter_mut().zip(labels) {
        let mut twin = config_map("kube-public", cluster["name"].as_str().unwrap(), json!({}));
        (twin["metadata"]["labels"], cluster["labels"]) = (labels.clone(), labels);
        twin["metadata"]["labels"]["twin"] = "true".into();
        bench.provisioner.apply(twin).await;
    }
    supply(&bench, platform).await;
    for name in ["blog", "shop", "wiki"] {
        supply(&bench, object("ManagedNamespace", name, json!({}))).await;
    }
    let (view, browser) = open(&bench).await;
    let search = async |field, text| {
        browser.open(&view.page("/")).await;
        browser.type_into(field, text).await;
    };
    for selector in [
        "env!=prod",
        "env==prod",
        "env in (prod, dev), !gpu",
        "tier notin (core)",
        "gpu=",
        "env,tier",
        "env prod",
        "env=a b",
    ] {
        let flag = format!("--selector=twin,{selector}");
        let listed = bench
            .provisioner
            .kubectl(&["get", "cm", "-n=kube-public", &flag, "-o=jsonpath={.items[*].metadata.name}"])
            .await;
        search("label", selector).await;
        if listed.status.success() {
            finds(&browser, ROWS, json!(listed.stdout.split_whitespace().collect::<Vec<_>>())).await;
        } else {
            browser.shows("#hints", &["The labels are not applied", "with commas between the parts"]).await;
        }
    }

    search("q", "core1 edge1 shop blog").await;
    browser.shows("table.grid", &["Cluster ns blog ns shop core1 primary ✓ready ✓ready edge1"]).await;
    for (field, text, hint) in [
        ("q", "shpo", "No name has shpo in it. Did you mean shop?"),
        ("q", "env!=prod", "put env!=prod under Cluster labels"),
        ("label", "evn=prod", "No cluster has the label evn"),
        ("label", "env=prd", "No cluster has env=prd: did you mean prod?"),
    ] {
        search(field, text).await;
        browser.shows("#hints", &[hint]).await;
    }
    browser.open(&view.page("/?state=failed")).await;
    browser.shows("#hints", &["did you mean failing?"]).await;
    for path in [
        "/?row=x",
        "/?q=a&q=b",
        "/namespace/shop?start=-1",
        "/namespace/%FF",
        "/confirm",
        "/confirm?action=x&on=y",
        "/act",
    ] {
        browser.open(&view.page(path)).await;
        shows_but(&browser, "main", &["This address cannot be read", "Go to the fleet"], &["deserialize"]).await;
    }
}
