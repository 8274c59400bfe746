//! Receivers that narrow what they get, that fail, and whose Secrets are not clean.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{
    rollouts::{deployment, fail},
    *,
};

fn got(site: &Site, receiver: &str) -> Vec<Visit> {
    site.visits().into_iter().filter(|visit| visit.path == format!("/{receiver}")).collect()
}

/// Waits until the last messages that the receiver got are about these subjects.
async fn ends_with(site: &Site, receiver: &str, expected: &[&str]) {
    eventually(&format!("{receiver} is told of {expected:?}"), async || {
        let messages: Vec<_> = got(site, receiver).iter().map(body).collect();
        let subjects: Vec<_> = messages.iter().map(|it| it["subject"].as_str().unwrap()).collect();
        ensure!(subjects.ends_with(expected), "it was told of {subjects:?}");
        Ok(())
    })
    .await;
}

async fn metrics_have(bench: &Bench, series: &[&str]) {
    eventually(&format!("the metrics have {series:?}"), async || {
        let metrics = bench.operator.http_get("/metrics").await?;
        ensure!(series.iter().all(|it| metrics.lines().any(|line| line == format!("chandler_{it}"))), "{metrics}");
        Ok(())
    })
    .await;
}

/// Has a service of this team halt on the canary.
async fn halt(bench: &Bench, name: &str, team: &str) {
    let contents = resources(&[deployment("default", name)]);
    let mut service = service(name, json!({ "rollout": crate::rollouts::with_approval(), "resources": contents }));
    service["metadata"]["labels"] = json!({ "team": team });
    bench.provisioner.apply(service).await;
    fail(bench, "default", name, 1).await;
}

#[tokio::test]
async fn a_receiver_that_fails_shows_in_the_status_and_loses_nothing_and_delays_no_other() {
    let (bench, site) = (Bench::start().await, Site::http().await);
    assert!(bench.traffic.requests().iter().all(|it| !it.path.contains(OUTBOX)), "it costs a request while unused");
    let elsewhere = site.put("/elsewhere", accepts());
    let pages = [
        ("silent", Page::Stall),
        ("busy", Page::Status(429, "retry-after", "3".into())),
        ("moved", Page::Status(307, "location", elsewhere)),
        ("fine", accepts()),
        ("blue", accepts()),
        ("core", accepts()),
        ("quiet", accepts()),
    ];
    let mut receivers = vec![receiver("absent", "Webhook")];
    for (name, page) in pages {
        put_hook(&bench, &site, name, page).await;
        receivers.push(receiver(name, "Webhook"));
    }
    receivers[5]["selector"] = json!({ "matchLabels": { "team": "blue", "tier": "edge" } });
    receivers[6]["selector"] = json!({ "matchLabels": { "tier": "core" } });
    receivers[7]["events"] = json!(["RolloutComplete"]);
    bench.edit("Platform", "acme", json!({ "notifications": receivers })).await;
    wait_for(&bench, "Platform", "acme", "Ready", "True", Some("NotificationFailed")).await;

    let both = ["service/first", "service/second"];
    halt(&bench, "first", "red").await;
    ends_with(&site, "fine", &both[..1]).await;
    halt(&bench, "second", "blue").await;
    ends_with(&site, "fine", &both).await;
    ends_with(&site, "blue", &both[1..]).await;
    let causes = ["absent-hook does not exist", "has not answered in 15 s", "HTTP 429", "follows no redirect"];
    eventually("the Platform has each cause", async || {
        let platform = ready(&bench, "Platform", "acme").await;
        ensure!(causes.iter().all(|it| platform["status"]["problems"].to_string().contains(it)), "{platform}");
        Ok(())
    })
    .await;
    let series = [
        r#"rollout_halted{platform="acme",owner="service/first",phase="Halted",cluster="edge1"} 1"#,
        r#"rollout_halted{platform="acme",owner="service/second",phase="Halted",cluster="edge1"} 1"#,
        r#"receiver_failing{platform="acme",receiver="busy"} 1"#,
        r#"receiver_failing{platform="acme",receiver="fine"} 0"#,
        r#"notifications_waiting{platform="acme",receiver="busy"} 2"#,
        r#"notifications_sent_total{platform="acme",receiver="fine"} 2"#,
    ];
    metrics_have(&bench, &series).await;
    let attempts = got(&site, "busy");
    assert!(attempts.len() > 1 && attempts.windows(2).all(|it| (it[1].at - it[0].at).as_secs() >= 3), "{attempts:?}");
    assert!(attempts.iter().all(|it| it.body == attempts[0].body));

    bench.provisioner.delete("ConfigMap", NAMESPACE, OUTBOX).await;
    outbox_has(&bench, 2).await;
    for name in ["silent", "busy", "moved"] {
        site.put(&format!("/{name}"), accepts());
    }
    put_hook(&bench, &site, "absent", accepts()).await;
    for name in ["absent", "silent", "busy", "moved"] {
        ends_with(&site, name, &both).await;
    }
    wait_for(&bench, "Platform", "acme", "Ready", "True", Some("Reconciled")).await;
    metrics_have(&bench, &[r#"receiver_failing{platform="acme",receiver="busy"} 0"#]).await;
    at_rest(&bench).await;
    assert_eq!(["fine", "blue", "core", "quiet", "elsewhere"].map(|name| got(&site, name).len()), [2, 1, 0, 0, 0]);

    bench.edit("Platform", "acme", json!({ "notifications": null })).await;
    absent(&bench.provisioner, "ConfigMap", NAMESPACE, OUTBOX).await;
    eventually("its series go", async || !bench.operator.http_get("/metrics").await.unwrap().contains("receiver="))
        .await;
}

#[tokio::test]
async fn a_leader_that_is_stopped_while_a_receiver_answers_leaves_no_repeat() {
    let mut watched = Watched::start().await;
    watched.site.put("/json", Page::Late(std::time::Duration::from_secs(1), Vec::new()));
    let rollout = json!({ "stages": [{ "name": "all", "approval": true }] });
    let contents = resources(&[config_map("default", "web", json!({}))]);
    watched.provisioner.apply(service("web", json!({ "rollout": rollout, "resources": contents }))).await;
    eventually("the receiver has the request", async || !watched.taken("json").is_empty()).await;
    watched.leader.terminate().await;
    watched.leader.restart();
    catch_up(&watched).await;
    watched.next(1).await;
}

#[tokio::test]
async fn the_test_command_tries_each_receiver_with_its_secret_as_people_save_it() {
    let (fleet, site) = (Fleet::lease().await, Site::https().await);
    fleet.provisioner.apply(platform(&fleet)).await;
    let output = command(&fleet, "notify --test").await;
    assert_eq!(output.status.code(), Some(2));
    assert_mentions(&output.stderr, &["spec.notifications"]);

    let url = site.put("/hunter", accepts());
    let clean = [("url", url.as_str()), ("ca.crt", site.ca_pem.as_str()), ("signingKey", SIGNING_KEY)];
    let as_windows = |text: &str| format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    let saved = |save: &dyn Fn(&str) -> Vec<u8>| clean.map(|(key, text)| (key, Some(save(text))));
    let with = |key: &str, text: Option<&str>| {
        clean.map(|(other, usual)| {
            (other, if other == key { text } else { Some(usual) }.map(|it| it.as_bytes().to_vec()))
        })
    };
    let cases = [
        ("clean", saved(&|text| text.into()), "sent"),
        ("echo", saved(&|text| format!("{text}\n").into()), "sent"),
        ("notepad", saved(&|text| as_windows(text).into()), "sent"),
        ("powershell", saved(&|text| as_windows(text).encode_utf16().flat_map(u16::to_le_bytes).collect()), "sent"),
        ("indented", with("ca.crt", Some(&format!("# the CA\n  {}", site.ca_pem.replace('\n', "\n  ")))), "sent"),
        ("padded", with("url", Some(&format!("\n  {url} \n\n"))), "sent"),
        ("quoted", with("url", Some(&format!("\"{url}\""))), "without quotes"),
        ("login", with("url", Some(&url.replace("://", "://user:hunter@"))), "a user or a password"),
        ("no-url", with("url", None), "has no key url"),
        ("no-ca", with("ca.crt", None), "give the receiver's CA"),
        ("bad-ca", with("ca.crt", Some("hunter")), "no PEM certificate"),
        ("empty-key", with("signingKey", Some("\n")), "empty signingKey"),
        ("gone", with("url", Some(&format!("{url}-gone"))), "HTTP 404"),
    ];
    for (name, data, _) in &cases {
        let data: Value =
            data.iter().filter_map(|(key, it)| Some((*key, BASE64_STANDARD.encode(it.as_ref()?)))).collect();
        let metadata = json!({ "namespace": NAMESPACE, "name": format!("{name}-hook") });
        fleet
            .provisioner
            .apply(json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data }))
            .await;
    }
    let receivers: Value = cases.iter().map(|(name, ..)| receiver(name, "Webhook")).collect();
    fleet.provisioner.patch("Platform", "", "acme", json!({ "spec": { "notifications": receivers } })).await;

    let output = command(&fleet, "notify --test -o json").await;
    let said = format!("{}{}", output.stdout, output.stderr);
    assert_eq!(output.status.code(), Some(1), "{said}");
    assert!(!said.contains("hunter") && !said.contains("127.0.0.1"), "{said}");
    let attempts: Value = serde_json::from_str(&output.stdout).unwrap();
    for (at, (name, _, words)) in cases.iter().enumerate() {
        assert_has(&attempts[at], json!({ "receiver": name, "sent": *words == "sent" }));
        assert_mentions(attempts[at]["message"].as_str().unwrap(), &[*words]);
    }
    let visits = got(&site, "hunter");
    assert_eq!(visits.len(), 6);
    for visit in visits {
        assert_eq!(body(&visit)["event"], "Test");
        assert_eq!(visit.headers["x-signature"], testbed::hmac_sha256(SIGNING_KEY, &visit.body));
    }
    assert_eq!(command(&fleet, "notify --test echo").await.success(), "acme/echo: sent\n");
    assert_mentions(&command(&fleet, "notify --test ecco").await.stderr, &["did you mean echo"]);
}
