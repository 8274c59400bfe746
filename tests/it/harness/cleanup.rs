use std::{env, fs, path::Path, process::Stdio};

use testbed::{Fleet, FleetOptions, eventually, scratch_dir};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

const CHILD: &str = "TESTBED_CLEANUP_CHILD";

/// The processes whose environment mentions `dir`.
fn processes_using(dir: &Path) -> usize {
    let environments =
        fs::read_dir("/proc").unwrap().flatten().flat_map(|entry| fs::read(entry.path().join("environ")));
    environments.filter(|environment| String::from_utf8_lossy(environment).contains(dir.to_str().unwrap())).count()
}

/// Runs itself again as the process to be killed.
#[tokio::test]
async fn nothing_is_left_after_sigkill() {
    if env::var_os(CHILD).is_some() {
        let fleet = Fleet::start(FleetOptions { workloads: Vec::new(), ..FleetOptions::default() }).await;
        fleet.provisioner.pause();
        println!("\nstarted");
        // Returns only if the parent has died first.
        std::io::stdin().read_line(&mut String::new()).unwrap();
        return;
    }

    let dir = scratch_dir("cleanup");
    let mut child = Command::new(env::current_exe().unwrap())
        .args(["--exact", "harness::cleanup::nothing_is_left_after_sigkill", "--nocapture"])
        .env(CHILD, "1")
        .env("TMPDIR", dir.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    while lines.next_line().await.unwrap().expect("the child starts a fleet") != "started" {}
    assert!(processes_using(dir.path()) >= 4, "the child, etcd, the API server and the controllers run");

    child.kill().await.unwrap();

    eventually("its processes are gone", async || processes_using(dir.path()) == 0).await;
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 0);
}
