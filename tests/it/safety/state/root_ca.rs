//! The provisioner's CA is rotated.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;

#[tokio::test]
async fn a_new_ca_of_the_provisioner_reaches_the_stores() {
    let bench = Bench::start().await;
    supply(&bench, object("ManagedNamespace", "shop", json!({ "clusterNames": ["core1"] }))).await;
    let bundle = [bench.provisioner.ca_pem(), bench.edge1().ca_pem()].concat();
    // The fleet's own publisher has only the old CA, and would put that back.
    let published = json!({ "immutable": true, "data": { "ca.crt": bundle } });
    bench.provisioner.patch("ConfigMap", NAMESPACE, "kube-root-ca.crt", published).await;
    let (store, field) = (["SecretStore", "shop", "default"], "/spec/provider/kubernetes/server/caBundle");
    becomes(bench.core1(), store, field, BASE64_STANDARD.encode(bundle)).await;
}
