//! A generated value outlives a restore of the provisioner.

use super::*;
use crate::secrets::generate::restore_without_core1;

#[tokio::test]
async fn a_member_that_joins_again_after_a_new_value_was_generated_keeps_its_own_and_gets_all_else() {
    let mut bench = WithEso::start().await;
    let generate = json!({ "keys": [{ "name": "password" }] });
    let secrets = json!([{ "name": "session", "generate": generate }, { "name": "db" }]);
    shop(&bench, json!({ "secrets": secrets })).await;
    set_password(&bench, "db", "one").await;
    let before = present(bench.core1(), "Secret", "shop", "session").await["data"].take();
    synced(&bench).await;

    restore_without_core1(&mut bench, &secrets).await;
    set_password(&bench, "db", "two").await;
    bench.traffic.clear();
    let mut whole = platform(&bench);
    whole["spec"]["clusters"][1]["secretDelivery"] = "Direct".into();
    whole["spec"]["secretDelivery"] = "ExternalSecrets".into();
    bench.provisioner.apply(whole).await;
    let message = unready(&bench, "ManagedNamespace", "shop", "Conflict").await;
    assert_mentions(&message, &["core1", "spec.secrets[0].generate", "delete ExternalSecret/shop/session"]);
    has_password(bench.core1(), "db", "two").await;
    let writes: Vec<_> =
        bench.traffic.writes().into_iter().filter(|it| it.cluster == "core1").map(|it| it.path.clone()).collect();
    let first = |path: &str| writes.iter().position(|it| it.ends_with(path)).unwrap_or_else(|| panic!("{writes:#?}"));
    assert!(first("/externalsecrets/session") < first("/shop/secrets/eso-reader"), "{writes:#?}");

    // With a store that works, ESO tries again and leaves the copy.
    bench.backs_off("session").await;
    assert_eq!(present(bench.core1(), "Secret", "shop", "session").await["data"], before);

    // The source is made again from the member's copy.
    bench.provisioner.delete("Secret", "shop", "session").await;
    let metadata = json!({ "namespace": "shop", "name": "session", "annotations": { "chandler.dev/adopt": "true" } });
    bench
        .provisioner
        .apply(json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": before }))
        .await;
    ready(&bench, "ManagedNamespace", "shop").await;
    synced(&bench).await;
    command(&bench, "rotate shop/session").await.success();
    eventually("ESO follows the source again", async || {
        present(bench.core1(), "Secret", "shop", "session").await["data"]["password.previous"] == before["password"]
    })
    .await;
}
