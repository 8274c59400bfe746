//! Fetching takes what Helm takes, in bounded memory.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use testbed::{Registry, tools::Tool};

use super::*;

const CHART_TYPES: [&str; 2] =
    ["application/vnd.cncf.helm.config.v1+json", "application/vnd.cncf.helm.chart.content.v1.tar+gzip"];
const SETTINGS: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}'}}";

fn archive(version: &str, template: &str) -> Vec<u8> {
    let about = format!("{{apiVersion: v2, name: shop, version: {version}}}");
    tar_gz(&[("shop/Chart.yaml", about.as_str()), ("shop/templates/all.yaml", template)])
}

/// Serves these versions below `/charts`, and returns an index of them in this order, with stale digests.
fn index(site: &Site, versions: &[&str]) -> String {
    let entry = |version: &&str| {
        site.put(&format!("/charts/{version}.tgz"), Page::Content(archive(version, SETTINGS)));
        format!("  - {{name: shop, version: {version}, urls: [{version}.tgz], digest: {}}}\n", "a".repeat(64))
    };
    format!("apiVersion: v1\nentries:\n  shop:\n{}", versions.iter().map(entry).collect::<String>())
}

async fn import(desk: &Workstation, line: &str) -> Value {
    yaml(&desk.run(&format!("import {line} --platform acme")).await.success())["spec"]["sources"][0].take()
}

fn targets(site: &Site) -> Vec<String> {
    site.visits().into_iter().map(|it| it.target).collect()
}

#[tokio::test]
async fn import_picks_the_newest_of_an_unsorted_index_and_keeps_the_repositorys_query() {
    let (site, desk) = (Site::http().await, Workstation::new());
    site.put("/charts/index.yaml", Page::Content(index(&site, &["1.9.0", "2.0.0-rc1", "1.10.0", "1.2.0"]).into()));
    let source = import(&desk, &format!("{}/charts/?sig=a%2Fb&x=1 --chart shop", site.url)).await;
    assert_eq!([&source["helm"]["version"], &source["digest"]], ["1.10.0", &sha256(&archive("1.10.0", SETTINGS))]);
    assert_eq!(targets(&site), ["/charts/index.yaml?sig=a%2Fb&x=1", "/charts/1.10.0.tgz?sig=a%2Fb&x=1"]);
}

#[tokio::test]
async fn a_repository_that_is_slow_to_begin_is_waited_for() {
    let (site, desk) = (Site::http().await, Workstation::new());
    site.put("/charts/index.yaml", Page::Late(Duration::from_secs(12), index(&site, &["1.0.0"]).into()));
    assert_eq!(import(&desk, &format!("{}/charts --chart shop", site.url)).await["helm"]["version"], "1.0.0");
}

#[tokio::test]
async fn a_proxy_gets_plain_http_as_a_request_and_not_as_a_tunnel() {
    let (proxy, desk) = (Site::http().await, Workstation::new());
    proxy.put("/charts/index.yaml", Page::Content(index(&proxy, &["1.0.0"]).into()));
    let environment = [("HTTP_PROXY", &*proxy.url.replace("://", "://me:word@"))];
    desk.run_with(&environment, "import http://charts.invalid/charts --chart shop --platform acme").await.success();
    assert_eq!(targets(&proxy), ["index.yaml", "1.0.0.tgz"].map(|it| format!("http://charts.invalid/charts/{it}")));
    let login = format!("Basic {}", BASE64_STANDARD.encode("me:word"));
    assert!(proxy.visits().iter().all(|it| it.proxy_authorization.as_ref() == Some(&login)));
}

#[tokio::test]
async fn a_registry_gives_a_chart_with_the_old_layer_type_and_one_behind_an_image_index() {
    let (registry, desk) = (Registry::start().await, Workstation::new());
    let secret = [("ca.crt", &*registry.ca_pem), ("username", Registry::USER), ("password", Registry::PASSWORD)];
    desk.write("login.yaml", &[login(&secret)]);
    let push = async |tag, types, content| registry.push_layer("charts/shop", tag, types, content).await;
    push("1.0.0", [CHART_TYPES[0], "application/tar+gzip"], archive("1.0.0", SETTINGS)).await;
    let other =
        push("other", ["application/vnd.oci.empty.v1+json", "application/vnd.in-toto+json"], b"{ }".into()).await;
    let inner = push("inner", CHART_TYPES, archive("2.0.0", SETTINGS)).await;
    registry.push_index("charts/shop", "2.0.0", &[other, inner]).await;
    for version in ["1.0.0", "2.0.0"] {
        let line = format!("oci://{}/charts --chart shop --version {version} --secret login.yaml", registry.host);
        assert_eq!(import(&desk, &line).await["digest"], sha256(&archive(version, SETTINGS)));
    }
}

#[tokio::test]
async fn an_identity_token_is_exchanged_at_the_token_service_and_follows_no_redirect() {
    let (site, other, desk) = (Site::https().await, Site::https().await, Workstation::new());
    let realm = site.put("/oauth2/token", Page::Content(br#"{"access_token":"t0"}"#.into()));
    let challenge = format!(r#"Bearer realm="{realm}",service="acr""#);
    let private = |content| Page::Private { authorization: "Bearer t0".into(), challenge: challenge.clone(), content };
    let (host, content) = (site.url.trim_start_matches("https://"), archive("1.0.0", SETTINGS));
    let manifest = json!({ "layers": [{ "mediaType": CHART_TYPES[1], "digest": sha256(&content) }] });
    site.put("/v2/charts/shop/manifests/1.0.0", private(manifest.to_string().into()));
    site.put(&format!("/v2/charts/shop/blobs/{}", sha256(&content)), private(content));
    let entry =
        json!({ "auth": BASE64_STANDARD.encode("00000000-0000-0000-0000-000000000000:"), "identitytoken": "hunter2" });
    let (config, roots) = (json!({ "auths": { host: entry } }).to_string(), [&*site.ca_pem, &other.ca_pem].concat());
    desk.write("login.yaml", &[login(&[("ca.crt", &roots), (".dockerconfigjson", &config)])]);
    let line = format!("oci://{host}/charts --chart shop --version 1.0.0 --secret login.yaml");

    import(&desk, &line).await;
    let exchange = site.visits().into_iter().find(|it| it.target == "/oauth2/token").unwrap();
    let scope = "scope=repository%3Acharts%2Fshop%3Apull";
    assert_mentions(&exchange.body, &["grant_type=refresh_token", "refresh_token=hunter2", "service=acr", scope]);

    site.put("/oauth2/token", Page::Status(307, "location", format!("{}/token", other.url)));
    let refused = desk.run(&format!("import {line} --platform acme")).await;
    assert!(!refused.status.success() && !refused.stderr.contains("hunter2"), "{}", refused.stderr);
    assert_eq!(
        other.visits().into_iter().map(|it| (it.body, it.authorization)).collect::<Vec<_>>(),
        [("".into(), None)]
    );
}

#[tokio::test]
async fn a_generated_file_in_someone_elses_archive_is_content() {
    let (site, desk) = (Site::http().await, Workstation::new());
    let files = ["a.yaml", "crd-all.gen.yaml"].map(|it| (it, config_map("default", it, json!({})).to_string()));
    let rendered = desk.render(&[app(json!({ "sources": [file(&site, "app", tar_gz(&files))] }))]).await;
    assert_eq!(rendered.iter().map(|it| &it["metadata"]["name"]).collect::<Vec<_>>(), ["a.yaml", "crd-all.gen.yaml"]);
}

#[tokio::test]
async fn yaml_means_what_it_means_to_kubectl() {
    let text = r##"apiVersion: example.com/v1
kind: Thing
metadata: {name: thing, namespace: default}
spec:
  brackets: [apply, -f, -, --wait, a:b, "c",]
  comment: "run"# a note
  unindented: [
"a",
  b ]
  folded: "one
  two"
  numbers: [123e4567, 123456e789, 1e+06, 1.0, 1.5, .5, 0644, 089, 0o17, 0x1F, -0b11, 1_000, +1, 0, -0, 1e3, 1.2.3, 1:30, -inf]
  words: [y, No, off, ~, Null, nULL, tRUE, =, 2001-01-01, 2001-01-01T00:00:00Z, !!str 1, !!int "2", !!binary aGk=, !own 3]
  keys: {on: 1, 80: 2, 0x10: 3, "no": 4, 1.5: 5}
  twice: {a: 1, a: 2}
  base: &base {a: 1, b: 1}
  merged: {a: 0, <<: [*base, {b: 2, c: 2}], c: 3}
  tab:	after
  last: |
    no line break"##;
    let (site, desk) = (Site::http().await, Workstation::new());
    fs::write(desk.0.path().join("thing.yaml"), text).unwrap();
    let mut kubectl = std::process::Command::new(Tool::Kubectl.path().await);
    kubectl.args(["label", "--local", "--filename=thing.yaml", "a=b", "--output=json"]).current_dir(&desk.0);
    let output = kubectl.env_clear().output().unwrap();
    let expected: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let rendered = desk.render(&[app(json!({ "sources": [file(&site, "app", text)] }))]).await;
    assert_eq!(rendered[0]["spec"], expected["spec"]);
}

#[tokio::test]
async fn one_index_serves_all_its_charts_until_one_is_wanted_that_it_lacks() {
    let (bench, site) = (start().await, Site::http().await);
    let filler = |at| format!("  other-{at}:\n  - {{version: 1.0.0, description: {}}}\n", "word ".repeat(2000));
    let filler: String = (0..1600).map(filler).collect();
    let publish = |versions| site.put("/charts/index.yaml", Page::Content((index(&site, versions) + &filler).into()));
    let release = |at: usize, version| {
        let helm = json!({ "repository": format!("{}/charts", site.url), "chart": "shop", "version": version });
        let source = json!({ "name": format!("s{at}"), "digest": sha256(&archive(version, SETTINGS)), "helm": helm });
        service(&format!("s{at}"), json!({ "clusterNames": ["core1"], "sources": [source] }))
    };
    let readings = || site.visits().iter().filter(|it| it.path.ends_with("index.yaml")).count();
    publish(&["1.0.0"]);
    let before = bench.operator.peak_memory();
    bench.provisioner.apply((0..10).map(|at| release(at, "1.0.0")).collect::<Value>()).await;
    for at in 0..10 {
        ready(&bench, SERVICE, &format!("s{at}")).await;
    }
    supply(&bench, release(10, "1.0.0")).await;
    assert_eq!(readings(), 1);
    let grown = bench.operator.peak_memory() - before;
    assert!(grown < 64, "an index of 16 MiB took {grown} MiB");

    publish(&["1.0.0", "1.1.0"]);
    supply(&bench, release(0, "1.1.0")).await;
    assert_eq!(readings(), 2);
}

#[tokio::test]
async fn many_large_sources_take_turns_and_a_server_that_stalls_holds_up_no_other() {
    let (mut bench, stalling) = (start().await, Site::http().await);
    let on_core1 = |name: String, source| service(&name, json!({ "clusterNames": ["core1"], "sources": [source] }));
    let stalled = json!({ "name": "a", "digest": sha256(b""), "url": stalling.put("/a", Page::Stall) });
    bench
        .provisioner
        .apply((0..70).map(|at| on_core1(format!("stalled-{at}"), stalled.clone())).collect::<Value>())
        .await;
    eventually("the server is asked", async || stalling.visits().len() >= 8).await;

    let sites = futures::future::join_all((0..20).map(|_| Site::http())).await;
    let large = |(at, site)| {
        let settings = config_map("default", &format!("large-{at}"), json!({})).to_string();
        let padded = [tar_gz(&[("a.yaml", settings)]), vec![0; 15 << 20]].concat();
        on_core1(format!("large-{at}"), file(site, "a", padded))
    };
    let before = bench.operator.peak_memory();
    bench.provisioner.apply(sites.iter().enumerate().map(large).collect::<Value>()).await;
    for at in 0..sites.len() {
        ready(&bench, SERVICE, &format!("large-{at}")).await;
    }
    let fetching = bench.operator.peak_memory().saturating_sub(before);

    drop(sites);
    bench.operator.kill();
    for at in 0..20 {
        bench.core1().delete("ConfigMap", "default", &format!("large-{at}")).await;
    }
    bench.operator.restart();
    for at in 0..20 {
        present(bench.core1(), "ConfigMap", "default", &format!("large-{at}")).await;
    }
    let restarting = bench.operator.peak_memory().saturating_sub(before);
    assert!(
        fetching < 160 && restarting < 160,
        "300 MiB of sources took {fetching} MiB, and {restarting} MiB from the store"
    );
}

#[tokio::test]
async fn a_kill_while_helm_renders_leaves_nothing_in_the_temporary_folder() {
    let (path, folder) = (path_with_helm().await, scratch_dir("temporary"));
    let temporary = folder.path().to_str().unwrap();
    let mut bench =
        Bench::with(Fleet::lease().await, |fleet| fleet.operator(BINARY).env("PATH", &path).env("TMPDIR", temporary))
            .await;
    supply(&bench, platform(&bench)).await;
    let (_site, repository) = publish(&bench, &["1.0.0"]).await;
    bench.provisioner.apply(app(json!({ "sources": [chart(&repository, "1.0.0", json!({ "loop": 5000 }))] }))).await;
    let is_rendering = |stat: String| {
        let fields: Vec<_> = stat.split(' ').collect();
        // Its name, its parent, and a second of CPU.
        fields[1] == "(helm)"
            && fields[3] == bench.operator.pid().to_string()
            && fields[13].parse().is_ok_and(|it: u32| it > 100)
    };
    eventually("Helm renders", async || {
        let processes = fs::read_dir("/proc").unwrap().flatten();
        processes.filter_map(|it| fs::read_to_string(it.path().join("stat")).ok()).any(is_rendering)
    })
    .await;
    bench.operator.kill();
    assert_eq!(fs::read_dir(temporary).unwrap().flatten().map(|it| it.file_name()).collect::<Vec<_>>(), [""; 0]);
}
