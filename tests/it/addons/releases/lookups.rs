//! What a chart can see of a member.

use super::*;
use crate::join::User;

#[tokio::test]
async fn a_chart_finds_its_own_namespaces_and_cluster_scoped_objects_and_no_token() {
    let template = r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: seen, namespace: annex}
data:
  cluster: {{ dig "metadata" "uid" "" (lookup "v1" "Namespace" "" "kube-system") | quote }}
  {{- range list "shop/own" "shop/eso-reader" "annex/own" "default/own" }}
  {{ replace "/" "." . }}: {{ lookup "v1" "Secret" (dir .) (base .) | empty | not | quote }}
  {{- end }}
  all: "{{ range (lookup "v1" "Secret" "" "").items }}{{ .metadata.namespace }}/{{ .metadata.name }} {{ end }}"
"#;
    let (bench, site) = (start().await, Site::http().await);
    supply(&bench, object("ManagedNamespace", "shop", json!({}))).await;
    for cluster in &bench.workloads {
        cluster.create_namespace("annex").await;
        present(cluster, "Secret", "shop", "eso-reader").await;
    }
    for namespace in ["shop", "annex", "default"] {
        bench.core1().put_secret(namespace, "own", &[("key", "value")]).await;
    }
    let mut source = inline_chart(&site, "1.0.0", template, &[]);
    source["helm"]["namespace"] = "shop".into();
    let service = everywhere(release(&source, json!({})));
    supply(&bench, service.clone()).await;

    for (cluster, has, all) in [(bench.core1(), "true", "annex/own shop/own "), (bench.core2(), "false", "")] {
        let uid = present(cluster, "Namespace", "", "kube-system").await["metadata"]["uid"].take();
        let expected = json!({
            "cluster": uid, "shop.own": has, "shop.eso-reader": "false", "annex.own": has, "default.own": "false", "all": all,
        });
        assert_eq!(present(cluster, "ConfigMap", "annex", "seen").await["data"], expected);
    }
    lists_problem(&bench, "app", &["NoEffect", "looks up an object in default"]).await;
    let desk = Workstation::new();
    assert_eq!(desk.diff(&bench, std::slice::from_ref(&service)).await, "");
    assert_mentions(&desk.validate(&[service]).await.1, &["warning", "depends on the member", "lookup finds nothing"]);
}

#[tokio::test]
async fn a_lookup_that_a_member_refuses_or_floods_holds_back_that_member_alone() {
    let template =
        r#"{{- range until (int .Values.count) }}{{ $_ := lookup "v1" "Node" "" (print "node-" .) }}{{ end }}"#;
    let (bench, site) = (start().await, Site::http().await);
    let source = inline_chart(&site, "1.0.0", &format!("{template}\n{MARK}"), &[]);
    bench.core2().proxy.answer_when(403, |request| request.path.contains("/nodes/"));
    let count = "${{ cluster.name == 'edge1' ? 600 : 1 }}";
    bench.provisioner.apply(everywhere(release(&source, json!({ "v": "1", "count": count })))).await;
    has_mark(bench.core1(), "1").await;
    lists_problem(&bench, "app", &["Forbidden", "core2", "looks up /api/v1/nodes/node-0", "--allow nodes"]).await;
    lists_problem(&bench, "app", &["InvalidContent", "edge1", "more than 500"]).await;
    assert!(!exists(bench.core2(), "ConfigMap", "default", "mark").await);
}

#[tokio::test]
async fn only_an_object_that_is_written_opens_its_namespace_to_lookups() {
    let template = r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: seen}
data:
  {{- range .Values.namespaces }}
  {{ . }}: {{ lookup "v1" "Secret" . "theirs" | empty | not | quote }}
  {{- end }}
  v: {{ quote .Values.v }}
{{- range $namespace, $hook := dict "tested" "test" "deleted" "pre-delete" "hooked" "pre-install,pre-upgrade" }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, namespace: {{ $namespace }}, annotations: {helm.sh/hook: "{{ $hook }}"}}}
{{- end }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: idle, namespace: ignored, annotations: {chandler.dev/reconcile: disabled}}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: app, namespace: unscoped}, value: 1}
{{- if and (eq .Values.v "2") (not (lookup "v1" "Secret" "conditional" "theirs")) }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: bait, namespace: conditional}}
{{- end }}
"#;
    let namespaces = ["tested", "deleted", "hooked", "ignored", "unscoped", "conditional"];
    let (bench, site) = (start().await, Site::http().await);
    for namespace in namespaces {
        bench.core1().create_namespace(namespace).await;
        bench.core1().put_secret(namespace, "theirs", &[("key", "value")]).await;
    }
    let source = inline_chart(&site, "1.0.0", template, &[]);
    for v in ["1", "2"] {
        supply(&bench, release(&source, json!({ "v": v, "namespaces": namespaces }))).await;
        let mut expected: Value = namespaces.iter().map(|it| (*it, (*it == "hooked").to_string())).collect();
        expected["v"] = v.into();
        assert_eq!(present(bench.core1(), "ConfigMap", "default", "seen").await["data"], expected);
    }
}

#[tokio::test]
async fn what_charts_commonly_look_up_is_answered_on_a_joined_accounts_rights() {
    let template = r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: seen}
data:
  secret: {{ dig "data" "key" "" (lookup "v1" "Secret" "default" "own") | b64dec | quote }}
  {{- range list "v1 Namespace" "v1 Node" "storage.k8s.io/v1 StorageClass" "networking.k8s.io/v1 IngressClass" "scheduling.k8s.io/v1 PriorityClass" }}
  {{- $_ := lookup (first (splitList " " .)) (last (splitList " " .)) "" "" }}
  {{- end }}
  {{- range list "v1 Service" "v1 ServiceAccount" "v1 PersistentVolumeClaim" "apps/v1 Deployment" "apps/v1 StatefulSet" "apps/v1 DaemonSet" }}
  {{- $_ := lookup (first (splitList " " .)) (last (splitList " " .)) "default" "none" }}
  {{- end }}
  definition: {{ lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "secretstores.external-secrets.io" | empty | not | quote }}
  {{- if .Values.roles }}
  role: {{ lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" "view" | empty | not | quote }}
  {{- end }}
"#;
    let (mut user, site) = (User::new().await, Site::http().await);
    user.bench.operator.ready().await;
    assert!(user.bench.operator.terminate().await.success());
    user.bench.operator = user.bench.operator(BINARY).env("PATH", &path_with_helm().await).start().await;
    let (bench, source) = (&user.bench, inline_chart(&site, "1.0.0", template, &[]));
    user.chandler("join core1 --context core1 --allow configmaps").await.success();
    bench.core1().put_secret("default", "own", &[("key", "value")]).await;
    supply(bench, release(&source, json!({}))).await;
    let seen = present(bench.core1(), "ConfigMap", "default", "seen").await;
    assert_eq!(seen["data"], json!({ "secret": "value", "definition": "true" }));

    bench.provisioner.apply(release(&source, json!({ "roles": true }))).await;
    lists_problem(bench, "app", &["Forbidden", "looks up", "clusterroles/view", "--allow clusterroles"]).await;
}
