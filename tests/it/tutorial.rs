//! The tutorial's own commands, run against the demo.

use std::path::Path;

use anyhow::{Result, ensure};
use testbed::{ChartRepository, Page, Site, eventually, scratch_dir};

use crate::{manual::blocks, support::BINARY};

/// Whether a block changes nothing, so that it can be run again.
fn only_reads(commands: &str) -> bool {
    let reads = |line: &str| line.split(' ').any(|word| ["get", "who-can-read"].contains(&word));
    commands.lines().all(reads)
}

/// The words of each line. An age such as `5s` or `2m10s` equals any other.
fn words(text: &str) -> Vec<Vec<&str>> {
    let is_age = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_digit())
            && word.ends_with(['s', 'm'])
            && word.chars().all(|c| c.is_ascii_digit() || "sm".contains(c))
    };
    let lines = text.lines().map(str::split_whitespace);
    lines.map(|line| line.map(|word| if is_age(word) { "AGE" } else { word }).collect()).collect()
}

#[tokio::test]
async fn every_command_of_the_tutorial_prints_what_the_tutorial_says() {
    let blocks = blocks("docs/get-started.md");
    let (start, steps) = blocks.split_first().unwrap();

    // Make would build the workspace again, so the test calls what that target runs.
    assert_eq!(start.text, "make demo KEEP=1\n");
    let demo = Box::pin(testbed::demo(Path::new(BINARY))).await.unwrap();
    let _view = demo.start_view().await;
    let checkout = scratch_dir("checkout");
    demo.write_env(checkout.path()).await.unwrap();

    // Each block has a shell of its own, which first sources what the blocks before it did.
    let mut sourced = String::new();
    for step in steps.chunks(2) {
        let [commands, printed] = step else { panic!("{}: say what this prints", step[0].place) };
        assert_eq!([&commands.language, &printed.language], ["sh", "text"], "{}", commands.place);

        let script = format!("set -euo pipefail\nexec 2>&1\ncd \"$1\"\n{sourced}{}", commands.text);
        let args = ["-c", &script, "tutorial", checkout.path().to_str().unwrap()];
        let run = async || -> Result<()> {
            let output = demo.fleet.provisioner.run("bash", &args).await;
            let as_written = output.status.success() && words(&output.stdout) == words(&printed.text);
            ensure!(as_written, "{}, after printing:\n{}{}", output.status, output.stdout, output.stderr);
            Ok(())
        };
        if only_reads(&commands.text) {
            // A reader takes longer to reach the next block than the operator takes to act. A test may not.
            eventually(&format!("{} prints what follows it", commands.place), run).await;
        } else if let Err(error) = run().await {
            panic!("{}: {error}", commands.place);
        }
        sourced.extend(commands.text.split_inclusive('\n').filter(|line| line.starts_with("source ")));
    }

    // A reader who goes on to add-ons needs Helm, in the shell and in the operator.
    let (site, charts) = (Site::http().await, ChartRepository::new(&["1.0.0"]).await);
    let import = r#"chandler import "$2" --chart shop --name chart --platform acme | kubectl apply -f -"#;
    let script = format!("set -euo pipefail\ncd \"$1\"\n{sourced}{import}");
    let args = ["-c", &script, "tutorial", checkout.path().to_str().unwrap(), &charts.publish(&site, Page::Content)];
    demo.fleet.provisioner.run("bash", &args).await.success();
    let has_chart = async || demo.fleet.core1().get("CustomResourceDefinition", "", "widgets.example.com").await;
    eventually("core1 has the chart's CRD", has_chart).await;
}
