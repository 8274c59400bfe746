//! The shared view of a simulated fleet, with a page open for each of many people.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, future::try_join_all};
use serde_json::json;
use testbed::{Browser, Fleet, Guest, Login, SharedView};
use tokio::{sync::watch, time::timeout};

use super::{start_fleet, view::painted};
use crate::{
    kind::Kind,
    machine,
    options::Options,
    report::{Report, Samples, Target},
    rig::Rig,
    simulator::Simulator,
};

const PAGES: usize = 50;
const MAX_NAMESPACES: usize = 5;
const SAMPLES: usize = 10;
/// As the page's script rests after it has asked.
const PACE: Duration = Duration::from_millis(150);
/// Each group with its role. The two see different renderings.
const GROUPS: [(&str, &str); 2] = [("viewers", "chandler-viewer"), ("admins", "cluster-admin")];

pub async fn run(options: &Options, report: &Report) -> Result<()> {
    let (fleet, simulator) = (start_fleet(0).await, Simulator::start(options.simulated_clusters).await?);
    let rig = Rig::new(&fleet, simulator.endpoints.clone(), options.simulated_namespaces.min(MAX_NAMESPACES));
    let (mut operator, _) = rig.cold_start(&fleet, options).await?;
    report.attempt("pages", open_pages(&fleet, &rig, options, report)).await;
    super::plan::run(&fleet, &rig, &mut operator, options, report).await
}

async fn open_pages(fleet: &Fleet, rig: &Rig, options: &Options, report: &Report) -> Result<()> {
    for (group, role) in GROUPS {
        let line = format!("create clusterrolebinding {group} --clusterrole={role} --group=oidc:{group}");
        fleet.provisioner.kubectl(&line.split(' ').collect::<Vec<_>>()).await.success();
    }
    let (view, browser) = tokio::join!(SharedView::start(&fleet.provisioner, &options.operator), Browser::start());
    browser.open(&view.url).await;
    browser.type_into("login", "in-chromium").await;
    browser.type_into("groups", GROUPS[0].0).await;
    browser.click("Log in").await;
    browser.shows(".grid", &["ready"]).await;

    let (mut pages, mut shown) = (Vec::new(), Vec::new());
    for at in 1..PAGES {
        let guest = view.guest(Login::new(&format!("person-{at}"), GROUPS[at % 2].0)).await;
        let (sender, receiver) = watch::channel(None);
        pages.push(follow(guest, sender));
        shown.push(receiver);
    }
    let path = Kind::MANAGED.path("", rig.namespaces.first().context("there is no namespace")?);
    let measure = async {
        let mut changes = Samples::default();
        all_show(&mut shown, false, options).await?;
        let (began, cpu) = (Instant::now(), machine::cpu_seconds(view.pid())?);
        for suspend in [true, false].into_iter().cycle().take(SAMPLES) {
            machine::settle(options.settle.min(3)).await?;
            let started = Instant::now();
            rig.provisioner.merge(&path, &json!({ "spec": { "suspend": suspend } })).await?;
            let in_chromium = format!("!!document.querySelector('.grid td .suspended') == {suspend}");
            let (others, ()) = tokio::join!(all_show(&mut shown, suspend, options), painted(&browser, &in_chromium));
            others?;
            changes.add(started, Instant::now());
        }
        anyhow::Ok((changes, machine::cpu_seconds(view.pid())? - cpu, began.elapsed().as_secs_f64()))
    };
    let (changes, cpu, seconds) = tokio::select! {
        measured = measure => measured?,
        ended = try_join_all(pages) => return ended.map(drop),
    };
    let label = format!("{PAGES} people's pages, {} simulated", rig.size());
    let note = format!("{}\n    the view took {cpu:.1} s of CPU in {seconds:.0} s", changes.summary());
    report.row(
        &format!("A change shows on all, worst, {label}"),
        (changes.percentile(100), "ms"),
        Target::AtMost(1000.0),
        &note,
    );
    let peak = machine::peak_mib(view.pid())?;
    report.row(&format!("The shared view's peak memory, {label}"), (peak, "MiB"), Target::AtMost(256.0), "");

    let (guest, started) = (view.guest(Login::new("asker", GROUPS[1].0)).await, Instant::now());
    let panel = guest.get(&format!("/panel/secrets?on=namespace/{}", rig.namespaces[0])).await.into_body();
    ensure!(panel.contains("Who can read"), "the panel is not filled: {panel}");
    let (name, note) =
        (format!("Its API's peak memory for a panel of secrets, {} simulated", rig.size()), started.elapsed());
    report.row(
        &name,
        (machine::peak_mib(view.api_pid())?, "MiB"),
        Target::AtMost(512.0),
        &format!("it took {note:.1?}"),
    );
    Ok(())
}

/// Does what an open page's script does, and says whether the grid has a suspended cell. It only ever fails.
async fn follow(guest: Guest, shown: watch::Sender<Option<bool>>) -> Result<()> {
    let mut changes = guest.changes().await.ready_chunks(1024);
    while changes.next().await.is_some() {
        let page = guest.get("/").await;
        let grid = page.body().split_once("<table class=\"grid").and_then(|(_, rest)| rest.split_once("</table>"));
        ensure!(page.status() == 200, "a page was answered with {}", page.status());
        shown.send_replace(Some(grid.context("a page has no grid")?.0.contains(" suspended\"")));
        tokio::time::sleep(PACE).await;
    }
    anyhow::bail!("a page's stream of changes has ended")
}

async fn all_show(shown: &mut [watch::Receiver<Option<bool>>], suspended: bool, options: &Options) -> Result<()> {
    for page in shown {
        timeout(options.limit(), page.wait_for(|it| *it == Some(suspended))).await.context("a page is stale")??;
    }
    Ok(())
}
