//! What each page shows, and that it follows the fleet.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;

const GRID: &str = "#grid-acme";
const PASSWORD: &str = "hunter2-correct-horse";

/// Every response that links and panels lead to from the first page.
async fn crawl(view: &WebView) -> Vec<(String, String)> {
    let link = regex::Regex::new(r##"(?:href|src|data-source)="([^"#]+)"##).unwrap();
    let (mut seen, mut waiting, mut answers) = (BTreeSet::new(), vec![view.root()], Vec::new());
    while let Some(path) = waiting.pop() {
        assert!(path.starts_with(&view.root()), "{path} is loaded from elsewhere");
        let mut answer = view.send("GET", &path, &[], "").await;
        if let Some(question) = answer.headers().get("location").cloned() {
            answer = view.send("GET", question.to_str().unwrap(), &[], "").await;
        }
        assert_eq!(answer.status(), 200, "{path}: {}", answer.body());
        let links = link.captures_iter(answer.body()).map(|it| it[1].replace("&amp;", "&"));
        waiting.extend(links.filter(|it| seen.insert(it.clone())));
        answers.push((path.replace(&view.root(), ""), answer.into_body()));
    }
    answers
}

#[tokio::test]
async fn each_page_shows_its_part_and_none_shows_a_secret_or_writes() {
    let mut bench = Bench::supplied().await;
    let home = &bench.provisioner;
    let quota = json!({ "apiVersion": "v1", "kind": "ResourceQuota", "metadata": { "name": "quota" },
        "spec": { "hard": { "pods": "${{ string(ns.values.pods) }}" } } });
    supply(
        &bench,
        object(
            "NamespaceClass",
            "team",
            json!({ "values": { "pods": 10, "adminPassword": "" }, "resources": resources(&[quota]) }),
        ),
    )
    .await;
    let secrets = ["db", "lost"].map(|name| json!({ "name": name, "delivery": "Direct" }));
    let values = json!({ "pods": 42, "adminPassword": PASSWORD });
    let shop = json!({ "clusterNames": ["core1"], "classes": ["team"], "values": values, "secrets": secrets, "secretStore": { "enabled": false } });
    home.apply(object("ManagedNamespace", "shop", shop)).await;
    present(home, "Namespace", "", "shop").await;
    for (namespace, name) in [("shop", "db"), ("payments", "database")] {
        home.put_secret(namespace, name, &[("password", PASSWORD)]).await;
    }
    present(bench.core1(), "Secret", "shop", "db").await;
    wait_at_prod(&bench).await;
    let mut service = web("3", &with_approval());
    let login = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "login", "namespace": "default" }, "stringData": { "a": PASSWORD } });
    service["spec"]["resources"].as_array_mut().unwrap().push(json!({ "manifest": login }));
    home.apply(service).await;
    have(&bench, ["1", "1", "3"]).await;

    let (view, browser) = open(&bench).await;
    browser.shows("#attention-acme", &["Stage prod of OptionalService/web waits", "SourceMissing", "shop/lost"]).await;
    browser.shows(GRID, &["core1 primary ✓ready ✓ready !unsynced ◔pending", "edge1 ✓ready · · ✓ready"]).await;
    assert_eq!(browser.eval("return location.href").await, view.page("/"));
    browser.click("edge1").await;
    browser.shows("#facts", &["Answers ✓yes", "First token expires in 11 hours", "tier=edge"]).await;
    browser.shows("#placed", &["monitoring ManagedNamespace ✓ready", "web OptionalService"]).await;
    browser.shows("#events", &["Reconciled"]).await;

    browser.open(&view.page("/namespace/shop")).await;
    browser.shows("main", &["Class team", "pods: 42"]).await;
    let (whole, broken) =
        ("✓Source holds ✓Sharing holds ✓Cluster holds ✓Copy holds", "✕Source broken ○Sharing not checked");
    browser.shows("#secrets", &[whole, broken, "acme.core1 copy shop/db Direct ManagedNamespace/shop Current"]).await;
    browser.click("team").await;
    browser.shows("#objects", &["ResourceQuota/shop/quota ✓healthy"]).await;
    browser.shows("#users", &["shop"]).await;
    browser.open(&view.page("/namespace/payments")).await;
    browser.shows("#secrets", &["✓Token holds ✕SecretStore broken", "Next:", "acme.core2 read (Namespace)"]).await;

    browser.open(&view.page("/service/web")).await;
    browser.shows("#rollout", &["canary ✓Passed 1 of 1 updated", "prod ◔Waiting 0 of 2 updated"]).await;
    browser.shows("#objects", &["Secret/default/login absent absent ✓healthy"]).await;
    browser.shows("#difference", &["version: \"2\"", "version: \"3\"", "a: (hidden"]).await;
    browser.click("Approvals 1").await;
    browser.shows("main", &["Getting it core1 core2", "version: \"1\"", "version: \"3\""]).await;
    assert_eq!(browser.errors().await, [""; 0]);

    bench.operator.kill();
    drop(view);
    let browser = Browser::start().await;
    bench.traffic.clear();
    let view = view_as(&bench, Auth::AdminToken).await;
    browser.open(&view.url).await;
    browser.shows(GRID, &["edge1"]).await;
    assert!(bench.traffic.requests().iter().all(|it| it.cluster == "provisioner"), "the fleet page asked a member");
    let token = bench.core1().secret_value("payments", "eso-reader", "token").await.unwrap();
    let secrets = [PASSWORD, &token, bench.provisioner.admin_token(), bench.core1().admin_token()];
    let answers = crawl(&view).await;
    assert!(answers.iter().any(|(path, _)| path.starts_with("/confirm")) && answers.len() > 30, "{}", answers.len());
    for (path, body) in answers {
        assert!(secrets.iter().all(|it| !body.contains(it) && !body.contains(&BASE64_STANDARD.encode(it))), "{path}");
    }
    let writes = bench.traffic.writes().into_iter().filter(|it| !it.path.ends_with("reviews"));
    assert_eq!(writes.map(|it| it.path).collect::<Vec<_>>(), [""; 0]);
}

#[tokio::test]
async fn the_grid_is_live_and_filtered_by_its_url_and_a_clusters_text_stays_text() {
    let bench = Bench::supplied().await;
    let (view, browser) = open(&bench).await;
    browser.shows("#platform-acme", &["✓ready"]).await;
    browser.eval("window.unreloaded = true").await;

    let hostile = "<img src=x onerror=window.hacked=1><script>window.hacked=1</script>`<b>";
    let rule =
        json!({ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"] });
    let admission = |kind, spec| json!({ "apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": { "name": "no" }, "spec": spec });
    let refusal = json!({ "expression": "object.metadata.name != 'web'", "message": hostile });
    let policy = admission(
        "ValidatingAdmissionPolicy",
        json!({ "matchConstraints": { "resourceRules": [rule] }, "validations": [refusal] }),
    );
    let binding =
        admission("ValidatingAdmissionPolicyBinding", json!({ "policyName": "no", "validationActions": ["Deny"] }));
    bench.core2().apply(json!([policy, binding])).await;
    let probe = config_map("default", "web", json!({}));
    let trial =
        async || bench.core2().request("POST", "/api/v1/namespaces/default/configmaps?dryRun=All", Some(&probe)).await;
    eventually("the policy is in force", async || trial().await.is_err()).await;
    bench.provisioner.apply(web("1", &json!({}))).await;
    browser.shows("#attention-acme", &["On core2", "<script>window.hacked=1</script>"]).await;
    browser.shows(GRID, &["svc web core2 ✓ready ✓ready ✕failing core1 primary ✓ready ✓ready ✓ready"]).await;
    browser.shows("#platform-acme", &["failing: 1 of 3 clusters, 1 of 1 services"]).await;
    let harm = "return [window.hacked, document.querySelector('main img, main b, main script'), window.unreloaded]";
    assert_eq!(browser.eval(harm).await, json!([null, null, true]));

    browser.type_into("q", "pay").await;
    browser.type_into("label", "tier=core").await;
    let narrow = async || {
        browser.shows("#grid-acme table", &[]).await == "Cluster ns payments core1 primary ✓ready core2 ✓ready"
    };
    eventually("the grid is narrowed", narrow).await;
    assert_eq!(browser.eval("return location.search").await, "?q=pay&label=tier%3Dcore");
    browser.open(&view.page("/?state=failing")).await;
    assert_eq!(browser.shows("#grid-acme table", &[]).await, "Cluster svc web core2 ✕failing");
    for path in ["/?q=%22%3E%3Cb%3E", "/service/web", "/cluster/acme.core2", "/namespace/%3Cb%3E"] {
        browser.open(&view.page(path)).await;
        assert_eq!(browser.eval(harm).await, json!([null, null, null]), "{path}");
    }
    browser.shows("h1", &["There is no namespace <b>"]).await;
}

#[tokio::test]
async fn an_empty_fleet_a_stopped_operator_and_a_lost_connection_each_say_what_to_do() {
    let fleet = testbed::Fleet::lease().await;
    let mut bench = Bench::with(fleet, |fleet| fleet.operator(BINARY).leader_election()).await;
    let (view, browser) = open(&bench).await;
    browser.shows("main", &["There is no Platform yet", "chandler init"]).await;
    bench.provisioner.apply(platform(&bench)).await;
    browser.shows(GRID, &["core1", "Nothing is placed yet"]).await;
    bench.provisioner.delete("Secret", NAMESPACE, "edge1-kubeconfig").await;
    browser.shows("#attention-acme", &["KubeconfigMissing edge1"]).await;

    bench.operator.terminate().await;
    browser.shows("#banners", &["The operator is down, so these statuses are stale", "describe pods"]).await;
    let status = crate::secrets::support::command(&bench, "status").await.success();
    assert!(status.starts_with("The operator is down"), "{status}");

    bench.provisioner.proxy.refuse().await;
    browser.shows("main", &["This page is stale. The provisioner was lost", "reconnects by itself", "core1"]).await;
    let late = view_as(&bench, Auth::AdminToken).await;
    assert_mentions(late.send("GET", &late.url[late.origin.len()..], &[], "").await.body(), &["does not answer"]);
    bench.provisioner.proxy.heal().await;
    browser.shows("#banners", &["The operator is down"]).await;
    drop(view);
    browser.shows("#gone:not([hidden])", &["This page is stale", "Run it again"]).await;
}
