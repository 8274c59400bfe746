//! Servers, archives and charts that fail or lie.

use std::time::{Duration, Instant};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::join_all;
use testbed::{Auth, Route};

use super::*;

fn settings(name: &str) -> String {
    config_map("default", name, json!({})).to_string()
}

/// Sources that must fail, each with its reason and some words of its message.
fn bad_files(site: &Site) -> Vec<(Value, &'static str, &'static str)> {
    let at =
        |name: &str, page| json!({ "name": name, "digest": sha256(b""), "url": site.put(&format!("/{name}"), page) });
    // Gzip members may follow one another, so a few megabytes unpack to a gigabyte.
    let mut header = tar::Header::new_gnu();
    header.set_size(1 << 40);
    header.set_cksum();
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        std::io::Write::write_all(&mut encoder, bytes).and_then(|()| encoder.finish()).unwrap()
    };
    let endless = [gzip(header.as_bytes()), gzip(&[0; 1 << 20]).repeat(1000)].concat();
    let list =
        json!({ "kind": "ThingList", "apiVersion": "v".repeat(1 << 20), "items": vec![json!({ "a": 1 }); 2000] });
    let aliases: String = (1..40).map(|at| format!("a{at}: &a{at} [*a{0}, *a{0}]\n", at - 1)).collect();
    vec![
        (at("digest", Page::Content(settings("other").into())), "InvalidContent", "its content has the digest sha256:"),
        (
            file(site, "escape", tar_gz(&[("../../etc/a.yaml", settings("a"))])),
            "InvalidContent",
            "../../etc/a.yaml, which leaves it",
        ),
        (file(site, "endless", endless), "InvalidContent", "unpacks to more than 128 MiB"),
        (at("large", Page::Content(vec![b' '; 17 << 20])), "InvalidContent", "larger than 16 MiB"),
        (file(site, "aliases", format!("a0: &a0 [x, x]\n{aliases}")), "InvalidContent", "too many aliases"),
        (file(site, "list", list.to_string()), "InvalidContent", "no object"),
        (file(site, "empty", "# nothing\n"), "InvalidContent", "has no objects"),
        (file(site, "page", "<!DOCTYPE html>\n<html>hunter2</html>\n"), "InvalidContent", "no object"),
        (
            at("private", Page::Status(401, "www-authenticate", "Basic".into())),
            "FetchFailed",
            "401 Unauthorized: give credentials",
        ),
        (at("busy", Page::Status(429, "retry-after", "600".into())), "FetchFailed", "429 Too Many Requests"),
        (at("circle", Page::Status(302, "location", "circle".into())), "FetchFailed", "redirects more than 10 times"),
    ]
}

#[tokio::test]
async fn each_bad_source_gets_a_quick_clear_message_prunes_nothing_and_stops_only_its_own_service() {
    let (bench, site) = (start().await, Site::http().await);
    let (_charts, repository) = publish(&bench, &["1.0.0"]).await;
    let mut cases = bad_files(&site);
    for (name, values, words) in
        [("loop", json!({ "loop": 5000 }), "15 s of CPU"), ("hoard", json!({ "hoard": 40 }), "384 MiB of memory")]
    {
        let mut source = chart(&repository, "1.0.0", values);
        source["name"] = name.into();
        cases.push((source, "InvalidContent", words));
    }
    let name_of = |source: &Value| source["name"].as_str().unwrap().to_owned();
    let with = |name: &str, source: &Value| service(name, json!({ "clusterNames": ["core1"], "sources": [source] }));
    join_all(
        cases
            .iter()
            .map(|(source, ..)| name_of(source))
            .map(async |name| supply(&bench, with(&name, &file(&site, &name, settings(&name)))).await),
    )
    .await;
    let before = bench.operator.peak_memory();

    for (source, ..) in &cases {
        bench.provisioner.apply(with(&name_of(source), source)).await;
    }
    let started = Instant::now();
    supply(&bench, object("ManagedNamespace", "payments", json!({}))).await;
    supply(&bench, app(json!({ "sources": [file(&site, "good", settings("good"))] }))).await;
    assert!(started.elapsed() < Duration::from_secs(30), "{:?}", started.elapsed());
    for (source, reason, words) in &cases {
        let name = name_of(source);
        // Helm has the lowest priority, so on a busy machine it meets its limit of a minute first.
        let message = testbed::eventually_within(Duration::from_mins(3), &format!("{name} has failed"), async || {
            let service = bench.provisioner.try_get(SERVICE, "", &name).await?;
            let ready = condition(&service, "Ready")?;
            ensure!(ready["reason"] == *reason, "{ready}");
            Ok(ready["message"].to_string())
        })
        .await;
        assert_mentions(&message, &["spec.sources[0]", words]);
        assert!(!message.contains("hunter2") && exists(bench.core1(), "ConfigMap", "default", &name).await, "{name}");
    }
    assert_eq!(deletes(&bench).len(), 0);
    assert_eq!(site.visits().iter().filter(|it| it.path == "/busy").count(), 1);
    let grown = bench.operator.peak_memory() - before;
    // Helm's limit leaves this much of the chart's 512 MiB.
    assert!(grown < 128, "it took {grown} MiB");
}

#[tokio::test]
async fn credentials_go_to_the_sources_own_origin_and_nowhere_else() {
    let (site, mirror, plain, desk) =
        (Site::https().await, Site::https().await, Site::http().await, Workstation::new());
    let authorization = format!("Basic {}", BASE64_STANDARD.encode("me:hunter2-password"));
    let secret = login(&[
        ("username", "me"),
        ("password", "hunter2-password\n"),
        ("ca.crt", &[&*site.ca_pem, &mirror.ca_pem].concat()),
    ]);
    let private =
        |content: Vec<u8>| Page::Private { authorization: authorization.clone(), challenge: "Basic".into(), content };
    let try_ = async |url: String| {
        let source = json!({ "name": "a", "url": url, "digest": sha256(settings("a").as_bytes()), "secretRef": { "name": "login" } });
        let (passes, said) = desk.validate(&[secret.clone(), app(json!({ "sources": [source] }))]).await;
        assert!(!said.contains("hunter2"), "{said}");
        if passes { String::new() } else { said }
    };
    let redirect = |path: &str, to: String| site.put(path, Page::Status(307, "location", to));
    site.put("/private", private(settings("a").into()));
    assert_eq!(try_(redirect("/moved", "private".into())).await, "");
    assert_eq!(try_(redirect("/mirrored", mirror.put("/public", Page::Content(settings("a").into())))).await, "");
    let back = mirror.put("/back", Page::Status(302, "location", format!("{}/private", site.url)));
    assert_mentions(&try_(redirect("/round", back)).await, &["401", "not sent to another host"]);
    assert_mentions(&try_(redirect("/down", plain.put("/a", Page::Stall))).await, &["from HTTPS to plain HTTP"]);
    assert_mentions(&try_(format!("{}/a?token=hunter2", plain.url)).await, &["only over HTTPS"]);

    // An index may name any host for its charts.
    let charts = ChartRepository::new(&["1.0.0"]).await;
    let archive = mirror.put("/shop.tgz", Page::Content(fs::read(charts.archive("1.0.0")).unwrap()));
    site.put(
        "/index.yaml",
        private(json!({ "entries": { "shop": [{ "version": "1.0.0", "urls": [archive] }] } }).to_string().into()),
    );
    let (passes, said) =
        desk.validate(&[secret.clone(), app(json!({ "sources": [chart(&site.url, "1.0.0", json!({}))] }))]).await;
    assert!(passes, "{said}");
    assert!(mirror.visits().iter().all(|it| it.authorization.is_none()) && plain.visits().is_empty());

    let challenge = format!(r#"Bearer realm="{}/token""#, mirror.url);
    plain.put("/v2/extras/manifests/1", Page::Status(401, "www-authenticate", challenge));
    let source = json!({ "name": "a", "oci": format!("{}/extras:1", plain.url), "digest": sha256(b""), "secretRef": { "name": "login" } });
    assert_mentions(&desk.validate(&[secret, app(json!({ "sources": [source] }))]).await.1, &["only over HTTPS"]);
    assert!(mirror.visits().iter().all(|it| it.path != "/token"));
}

#[tokio::test]
async fn a_registry_that_wants_a_token_gets_one_and_one_that_lies_about_a_layer_is_refused() {
    let (site, desk) = (Site::https().await, Workstation::new());
    let challenge =
        format!(r#"Bearer realm="{}",service="a b""#, site.put("/token", Page::Content(br#"{"token":"t0"}"#.into())));
    let private =
        |content: Vec<u8>| Page::Private { authorization: "Bearer t0".into(), challenge: challenge.clone(), content };
    for (tag, promised) in [("true", "a"), ("false", "b")] {
        let digest = sha256(settings(promised).as_bytes());
        let manifest = json!({ "layers": [{ "mediaType": "application/yaml", "digest": digest }] });
        site.put(&format!("/v2/org/extras/manifests/{tag}"), private(manifest.to_string().into()));
        site.put(&format!("/v2/org/extras/blobs/{digest}"), private(settings("a").into()));
        let source = json!({ "name": "a", "oci": format!("{}/org/extras:{tag}", site.url.replace("https", "oci")), "secretRef": { "name": "login" } });
        let (passes, said) =
            desk.validate(&[login(&[("ca.crt", &site.ca_pem)]), app(json!({ "sources": [source] }))]).await;
        assert_eq!(
            [passes.to_string(), (!said.contains("other content than its manifest names")).to_string()],
            [tag, tag],
            "{said}"
        );
    }
}

#[tokio::test]
async fn a_charts_schema_cannot_have_helm_fetch_a_url() {
    let (site, desk) = (Site::http().await, Workstation::new());
    let schema = json!({ "$ref": site.put("/schema.json", Page::Content(b"{}".into())) }).to_string();
    let about = |name: &str| format!("{{apiVersion: v2, name: {name}, version: 1.0.0}}");
    let inner = tar_gz(&[("inner/Chart.yaml", about("inner")), ("inner/values.schema.json", schema)]);
    let archive = tar_gz(&[
        ("shop/Chart.yaml", about("shop").into_bytes()),
        ("shop/templates/a.yaml", settings("a").into()),
        ("shop/charts/inner-1.0.0.tgz", inner),
    ]);
    let (digest, url) = (sha256(&archive), site.put("/shop.tgz", Page::Content(archive)));
    site.put(
        "/index.yaml",
        Page::Content(json!({ "entries": { "shop": [{ "version": "1.0.0", "urls": [url] }] } }).to_string().into()),
    );
    let source = json!({ "name": "shop", "digest": digest, "helm": chart(&site.url, "1.0.0", json!({}))["helm"] });
    let (passes, said) = desk.validate(&[app(json!({ "sources": [source] }))]).await;
    assert!(passes && said.contains("its values are not checked"), "{said}");
    assert!(site.visits().iter().all(|it| it.path != "/schema.json"));
}

#[tokio::test]
async fn where_the_provisioner_is_a_member_a_source_that_fails_leaves_its_namespace_alone() {
    let (bench, site) = (start().await, Site::http().await);
    bench.store_kubeconfig("hub", &bench.provisioner.kubeconfig(Route::Proxied, Auth::AdminToken)).await;
    let entry = |name: &str| json!({ "name": name, "kubeconfigSecretRef": { "name": format!("{name}-kubeconfig") } });
    let mut platform = platform(&bench);
    platform["spec"]["clusters"].as_array_mut().unwrap().push(entry("hub"));
    bench.provisioner.apply(platform).await;
    let namespace = json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "tools" } });
    let mut source = file(&site, "tools", namespace.to_string());
    supply(&bench, app(json!({ "clusterNames": ["hub"], "sources": [source] }))).await;
    let before = present(&bench.provisioner, "Namespace", "", "tools").await;

    source["url"] = format!("{}/missing", site.url).into();
    source["digest"] = sha256(b"").into();
    bench.edit(SERVICE, "app", json!({ "sources": [source] })).await;
    unready(&bench, SERVICE, "app", "FetchFailed").await;
    catch_up(&bench).await;
    assert_eq!(present(&bench.provisioner, "Namespace", "", "tools").await, before);
}
