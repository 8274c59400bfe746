//! What a chart can see of a member.

use super::*;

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
