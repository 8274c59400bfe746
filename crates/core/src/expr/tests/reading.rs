use super::*;

const MODEL: Reads = Reads { cluster: false, clusters: false, model: true, primary: false };

fn reads(source: &str) -> Reads {
    Predicate::compile(source, "when").unwrap().reads()
}

#[test]
fn reads_add_up_over_a_template_and_its_keys() {
    let of = |value| Template::compile(&value, "f").unwrap().reads();
    assert_eq!(of(json!(["${{ model.a }}", "$${{ cluster }}"])), MODEL);
    let both = Reads { cluster: true, clusters: true, model: false, primary: false };
    assert_eq!(of(json!({"${{ cluster.name }}": "${{ size(clusters) }}"})), both);
}

#[test]
fn a_loop_variable_hides_a_global_unless_a_dot_reaches_past_it() {
    assert_eq!(reads("model.all(cluster, cluster.primary)"), MODEL);
    assert_eq!(reads("model.all(cluster, .cluster.primary)"), Reads { cluster: true, primary: true, ..MODEL });
}

#[test]
fn picking_other_fields_does_not_read_the_primary() {
    for source in [
        "cluster.name",
        "cluster['name'] + cluster.?index",
        "cluster.labels.primary",
        "cluster.values[model.key]",
        "toJson(platform.org)",
        "model.primary",
        "has(cluster.values.a)",
        "clusters.map(c, c.name)",
        "clusters[0].name",
        "clusters.size()",
        "clusters.filter(c, c.name != cluster.name).map(c, c.apiServer)",
        "(model.a ? cluster : clusters[0]).name",
    ] {
        assert!(!reads(source).primary, "{source}");
    }
}

#[test]
fn any_way_to_the_primary_counts_as_reading_it() {
    for source in [
        "cluster.primary",
        "cluster['primary']",
        "cluster.?primary",
        "cluster[model.key]",
        "platform.primaryCluster",
        "has(platform.primaryCluster)",
        "'primaryCluster' in platform",
        "size(platform)",
        "platform.map(k, k)",
        "cluster",
        "clusters",
        "toYaml(cluster)",
        "'%s'.format([cluster])",
        "cluster == clusters[0]",
        "clusters[0]",
        "clusters[?0].primary",
        "clusters.exists(c, c.primary)",
        "clusters.map(c, c)",
        "clusters.filter(c, true)[0].primary",
        "clusters.map(c, [c])[0][0].primary",
        "[cluster].map(c, c.primary)",
        "{'a': cluster}.a.primary",
        "(model.a ? platform : cluster).primary",
        "dyn(cluster).primary",
        "clusters[?0].optMap(c, c.primary)",
    ] {
        assert!(reads(source).primary, "{source}");
    }
}
