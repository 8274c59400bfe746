//! Passwords and certificates that a chart makes up.

use super::*;
use crate::rollouts::rollout;

const DATABASE: &str = r#"{{- $password := randAlphaNum 24 }}
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData:
  password: {{ $password | quote }}
  url: "db://app:{{ $password }}@{{ .Values.v }}"
  {{- if .Values.login }}
  login: {{ htpasswd "app" $password | quote }}
  {{- end }}
---
"#;

async fn entry(cluster: &Cluster, key: &str) -> String {
    present(cluster, "Secret", "default", "db").await;
    cluster.secret_value("default", "db", key).await.unwrap()
}

async fn has_login(cluster: &Cluster, password: &str, host: &str) {
    let url = format!("db://app:{password}@{host}");
    eventually(&format!("the URL is {url}"), async || entry(cluster, "url").await == url).await;
    assert_eq!(entry(cluster, "password").await, password);
}

#[tokio::test]
async fn a_rotated_password_outlasts_a_repair_an_edit_an_undo_and_an_uninstall() {
    let (bench, site) = (start().await, Site::http().await);
    let (core1, source) = (bench.core1(), inline_chart(&site, "1.0.0", &format!("{DATABASE}{MARK}"), &[]));
    supply(&bench, release(&source, json!({ "v": "old" }))).await;
    let first = entry(core1, "password").await;
    supply(&bench, release(&source, json!({ "v": "new" }))).await;
    has_login(core1, &first, "new").await;

    let runs = helm_runs(&bench);
    core1.patch("Secret", "default", "db", json!({ "stringData": { "password": "rotated" } })).await;
    has_login(core1, "rotated", "new").await;
    core1.delete("Secret", "default", "db").await;
    has_login(core1, "rotated", "new").await;
    rollout(&bench, 0, "undo service/app").await;
    has_login(core1, "rotated", "old").await;
    assert_eq!(helm_runs(&bench), runs);

    bench.provisioner.delete(SERVICE, "", "app").await;
    absent(core1, "ConfigMap", "default", "mark").await;
    becomes(core1, ["ConfigMap", "kube-system", "chandler"], "/data/releases", Value::Null).await;
    supply(&bench, release(&source, json!({ "v": "again" }))).await;
    has_login(core1, "rotated", "again").await;

    core1
        .patch("Secret", "default", "db", json!({ "metadata": { "annotations": { "chandler.dev/regenerate": "1" } } }))
        .await;
    eventually("it is made anew", async || entry(core1, "password").await != "rotated").await;
    has_login(core1, &entry(core1, "password").await, "again").await;
    assert!(!bench.operator.logs().contains(&first));
}

#[tokio::test]
async fn an_upgrade_that_cannot_keep_a_password_waits_for_approval() {
    let (bench, site) = (start().await, Site::http().await);
    let (core1, source) = (bench.core1(), inline_chart(&site, "1.0.0", &format!("{DATABASE}{MARK}"), &[]));
    supply(&bench, release(&source, json!({ "v": "old", "login": true }))).await;
    let first = entry(core1, "password").await;

    bench.provisioner.apply(release(&source, json!({ "v": "new", "login": true }))).await;
    assert_mentions(
        &unready(&bench, SERVICE, "app", "UpgradeHeld").await,
        &["core1", "/data/login", "chandler approve"],
    );
    let waiting = approval(&bench, 1).await;
    assert_mentions(&waiting.to_string(), &["replace the generated values of OptionalService/app"]);
    has_login(core1, &first, "old").await;

    approve(&bench, &waiting["digest"]).await;
    has_mark(core1, "new").await;
    ready(&bench, SERVICE, "app").await;
    assert_ne!(entry(core1, "password").await, first);
    has_login(core1, &entry(core1, "password").await, "new").await;
}

#[tokio::test]
async fn a_certificate_that_is_due_is_renewed_unless_the_chart_looks_it_up() {
    let template = r#"{{- $made := genSelfSignedCertWithKey "app" nil nil 30 (genPrivateKey "ecdsa") }}
{{- $found := ternary (lookup "v1" "Secret" "default" "db") dict .Values.looks }}
apiVersion: v1
kind: Secret
metadata: {name: db}
data: {crt: {{ dig "data" "crt" (b64enc $made.Cert) $found }} }
"#;
    let (bench, site) = (start().await, Site::http().await);
    let (core1, source) = (bench.core1(), inline_chart(&site, "1.0.0", template, &[]));
    let expired = |name: &str| {
        let mut params = rcgen::CertificateParams::new([name.to_owned()]).unwrap();
        params.not_after = rcgen::date_time_ymd(2020, 1, 1);
        params.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap().pem()
    };
    supply(&bench, release(&source, json!({ "looks": false }))).await;
    let old = expired("first");
    core1.patch("Secret", "default", "db", json!({ "stringData": { "crt": old } })).await;
    eventually("it is renewed", async || entry(core1, "crt").await != old).await;

    supply(&bench, release(&source, json!({ "looks": true }))).await;
    core1.patch("Secret", "default", "db", json!({ "stringData": { "crt": expired("second") } })).await;
    let message = unready(&bench, SERVICE, "app", "CertificateExpired").await;
    assert_mentions(&message, &["core1", "Secret/default/db", "2020-01-01", "chandler.dev/regenerate"]);
    core1
        .patch("Secret", "default", "db", json!({ "metadata": { "annotations": { "chandler.dev/regenerate": "1" } } }))
        .await;
    ready(&bench, SERVICE, "app").await;
}
