//! What happens to members, and what waits on the Platform.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use testbed::{Auth, Cluster, Manifests, Route};

use super::*;
use crate::secrets::support::{has_password, set_password, shop};

#[tokio::test]
async fn members_that_are_lost_or_back_together_are_one_message_across_a_kill_and_a_failover() {
    let mut watched = Watched::start().await;
    let lose = async |fleet: &Fleet| {
        fleet.core1().proxy.refuse().await;
        fleet.core2().proxy.refuse().await;
    };
    let lost = watched.across_a_kill_and_a_failover("MemberLost", lose).await;
    assert_has(&lost, json!({ "summary": "2 members are lost", "clusters": ["core1", "core2"] }));
    assert_mentions(lost["cause"].as_str().unwrap(), &["core1: "]);
    assert_mentions(&follow_advice(&watched, &lost).await.stdout, &["Unreachable"]);

    // The new leader finds all three down, and tells only of the third.
    let clusters = present(&watched.provisioner, "Platform", "", "acme").await["spec"]["clusters"].take();
    let mut mistaken = clusters.clone();
    let edge1 = mistaken.as_array_mut().unwrap().iter_mut().find(|it| it["name"] == "edge1").unwrap();
    edge1["kubeconfigSecretRef"] = json!({ "name": "edge1-kubeconfig", "context": HOSTILE });
    watched.provisioner.patch("Platform", "", "acme", json!({ "spec": { "clusters": mistaken } })).await;
    let lost = watched.next(1).await.remove(0);
    assert_has(&lost, json!({ "summary": "edge1 is lost", "clusters": ["edge1"] }));
    assert_mentions(&lost.to_string(), &["<!channel>"]);

    let heal = async |fleet: &Fleet| {
        fleet.core1().proxy.heal().await;
        fleet.core2().proxy.heal().await;
    };
    let back = watched.across_a_kill_and_a_failover("MemberBack", heal).await;
    assert_has(&back, json!({ "summary": "2 members are back", "clusters": ["core1", "core2"] }));
    watched.provisioner.patch("Platform", "", "acme", json!({ "spec": { "clusters": clusters } })).await;
    assert_has(&watched.next(1).await[0], json!({ "summary": "edge1 is back" }));
}

/// Gives a member's kubeconfig a token that has one of its thirty days left. The member goes by the certificate.
async fn store_old_credential(fleet: &Fleet, member: &Cluster) {
    let (now, day) = (jiff::Timestamp::now().as_second(), 86_400);
    let claims = BASE64_URL_SAFE_NO_PAD.encode(json!({ "iat": now - 29 * day, "exp": now + day }).to_string());
    let mut kubeconfig = member.kubeconfig(Route::Direct, Auth::AdminCertificate).objects().remove(0);
    kubeconfig["users"][0]["user"]["token"] = format!("e30.{claims}.c2lnbmF0dXJl").into();
    fleet.store_kubeconfig(&member.name, &kubeconfig.to_string()).await;
}

/// Has a member refuse each write of a Secret, in hostile words.
async fn refuse_secrets(member: &Cluster) {
    let admission = |kind: &str, spec: Value| json!({ "apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": { "name": "no" }, "spec": spec });
    let rule = json!({ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["secrets"] });
    let refusal = json!({ "expression": "false", "message": HOSTILE, "reason": "Forbidden" });
    let policy = json!({ "matchConstraints": { "resourceRules": [rule] }, "validations": [refusal] });
    member.put_secret("default", "probe", &[]).await;
    member.apply(admission("ValidatingAdmissionPolicy", policy)).await;
    let binding = json!({ "policyName": "no", "validationActions": ["Deny"] });
    member.apply(admission("ValidatingAdmissionPolicyBinding", binding)).await;
    let mut attempt = 0;
    eventually("the policy is in force", async || {
        attempt += 1;
        let patch = json!({ "stringData": { "key": attempt.to_string() } });
        member.try_patch("Secret", "default", "probe", patch).await.is_err_and(|it| it.message.contains("HOSTILE"))
    })
    .await;
}

#[tokio::test]
async fn an_approval_an_old_credential_and_a_stale_copy_outlast_a_killed_leader_and_are_told_once() {
    let mut watched = Watched::start().await;
    let secrets = json!([{ "name": "db", "delivery": "Direct" }]);
    let store = json!({ "enabled": false });
    shop(&watched, json!({ "clusterNames": ["core1", "edge1"], "secretStore": store, "secrets": secrets })).await;
    set_password(&watched, "db", "one").await;
    has_password(watched.core1(), "db", "one").await;
    has_password(watched.edge1(), "db", "one").await;
    supply(&watched, object("ManagedNamespace", "lab", json!({ "deletionPolicy": "Delete", "secretStore": store })))
        .await;
    let budget = json!({ "spec": { "deletionBudget": 0 } });
    watched.provisioner.patch("Platform", "", "acme", budget).await;
    ready(&watched, "Platform", "acme").await;

    watched.go_down();
    refuse_secrets(watched.core1()).await;
    set_password(&watched, "db", "two").await;
    store_old_credential(&watched, watched.core2()).await;
    watched.provisioner.delete("ManagedNamespace", "", "lab").await;
    let standby = watched.operator(BINARY).leader_election().start().await;
    outbox_has(&watched, 3).await;
    drop(std::mem::replace(&mut watched.leader, standby));
    watched.come_back();

    let messages = watched.next(3).await;
    let of = |event: &str| messages.iter().find(|it| it["event"] == event).unwrap_or_else(|| panic!("{messages:?}"));
    let waiting = of("ApprovalWaiting");
    assert_has(waiting, json!({ "subject": "platform/acme", "command": "chandler approve acme" }));
    assert_mentions(&waiting.to_string(), &["delete Namespace/lab", "core1", "edge1"]);
    assert_mentions(&follow_advice(&watched, waiting).await.stdout, &["delete Namespace/lab"]);
    assert_has(of("CredentialExpiring"), json!({ "clusters": ["core2"] }));
    assert_mentions(&of("CredentialExpiring").to_string(), &["kubeconfig ends at", "chandler join"]);
    assert_has(of("CopyStale"), json!({ "subject": "namespace/shop", "clusters": ["core1"] }));
    assert_mentions(&of("CopyStale").to_string(), &["Secret/shop/db", "HOSTILE"]);

    // A stale copy is told last, so any repeat by the next leader would come before this one.
    watched.fail_over().await;
    refuse_secrets(watched.edge1()).await;
    set_password(&watched, "db", "three").await;
    assert_has(&watched.next(1).await[0], json!({ "event": "CopyStale", "clusters": ["edge1"] }));
}
