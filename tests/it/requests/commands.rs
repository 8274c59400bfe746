//! `validate`, `render` and `diff` with requests.

use testbed::Output;

use super::*;
use crate::secrets::support::command;

/// Runs a command on a file of these objects.
pub async fn with_file(bench: &Bench, args: &str, objects: &[Value]) -> Output {
    let folder = testbed::scratch_dir("requests");
    let file = folder.path().join("in.yaml");
    std::fs::write(&file, objects.iter().map(|it| format!("---\n{it}\n")).collect::<String>()).unwrap();
    command(bench, &format!("{args} -f {}", file.display())).await
}

#[tokio::test]
async fn the_commands_judge_a_request_as_the_operator_does() {
    let (bench, shop) = offering(storeless()).await;
    let ask = |pods: u32| request("shop", "shop-cart", json!({ "values": { "pods": pods } }));
    let files = |pods| [platform(&bench), class(storeless()), ask(pods)];

    assert_eq!(with_file(&bench, "validate", &files(20)).await.success(), "");
    let out = testbed::scratch_dir("render");
    with_file(&bench, &format!("render --out {}", out.path().display()), &files(20)).await.success();
    let rendered = bench.provisioner.run("grep", &["-r", "pods:", &out.path().to_string_lossy()]).await.success();
    assert_eq!(rendered.lines().filter(|it| it.ends_with("\"20\"")).count(), 2, "{rendered}");
    for refused in [with_file(&bench, "validate", &files(500)).await, with_file(&bench, "diff", &[ask(500)]).await] {
        assert!(!refused.status.success());
        assert_mentions(&(refused.stdout + &refused.stderr), &["in.yaml:", "shop-cart", "spec.values", "200 pods"]);
    }
    let alone = with_file(&bench, "validate --offline", &[ask(20)]).await;
    assert!(alone.status.success(), "{}", alone.stderr);
    assert_mentions(&(alone.stdout + &alone.stderr), &["warning", "no file has the NamespaceClass team"]);

    assert_mentions(
        &with_file(&bench, "diff", &[ask(20)]).await.stdout,
        &["create ResourceQuota/shop-cart/quota on core1"],
    );
    shop.gets("shop-cart", ask(20)["spec"].take()).await;
    assert_eq!(with_file(&bench, "diff", &[ask(20)]).await.success(), "");
    assert_mentions(
        &with_file(&bench, "diff", &[ask(30)]).await.stdout,
        &["update ResourceQuota/shop-cart/quota", "\"30\""],
    );
    // A team's requests are not in the platform team's files.
    assert_eq!(with_file(&bench, "diff --prune", &files(20)[..2]).await.success(), "");
}
