//! The web view of the simulated fleet, in a real Chromium.

use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::json;
use testbed::{Auth, Browser, Fleet, Operator, Route, WebView};

use crate::{
    api::JSON,
    kind::Kind,
    machine,
    options::Options,
    report::{Report, Samples, Target},
    rig::Rig,
};

const SAMPLES: usize = 10;

/// Stops the operator at the end, so that no request is counted but the view's.
pub async fn run(fleet: &Fleet, rig: &Rig, operator: &mut Operator, options: &Options, report: &Report) -> Result<()> {
    let label = format!("{} simulated", rig.size());
    let browser = Browser::start().await;
    let kubeconfig = fleet.provisioner.kubeconfig(Route::Direct, Auth::AdminToken);
    let open = async || {
        let view = WebView::start(&options.operator, &kubeconfig).await;
        show(&browser, &view).await;
        view
    };
    let (mut loads, mut starts, mut changes) = (Samples::default(), Samples::default(), Samples::default());
    for _ in 0..SAMPLES {
        browser.open("about:blank").await;
        machine::settle(options.settle.min(2)).await?;
        let started = Instant::now();
        let view = open().await;
        starts.add(started, Instant::now());

        browser.open("about:blank").await;
        machine::settle(options.settle.min(2)).await?;
        let started = Instant::now();
        show(&browser, &view).await;
        loads.add(started, Instant::now());
    }
    let note =
        format!("{}\n    with the start of `chandler ui` and its first lists: {}", loads.summary(), starts.summary());
    report.row(
        &format!("Fleet page usable, worst, {label}"),
        (loads.percentile(100), "ms"),
        Target::AtMost(1000.0),
        &note,
    );

    let view = open().await;
    let path = Kind::MANAGED.path("", rig.namespaces.first().context("there is no namespace")?);
    for suspend in [true, false].into_iter().cycle().take(SAMPLES) {
        machine::settle(options.settle.min(5)).await?;
        let started = Instant::now();
        rig.provisioner.merge(&path, &json!({ "spec": { "suspend": suspend } })).await?;
        painted(&browser, &format!("!!document.querySelector('.grid td .suspended') == {suspend}")).await;
        changes.add(started, Instant::now());
    }
    let figure = (changes.percentile(100), "ms");
    report.row(&format!("A change shows on it, worst, {label}"), figure, Target::AtMost(1000.0), &changes.summary());

    drop(view);
    operator.kill();
    machine::settle(options.settle).await?;
    let requests = async || rig.members[0].json("GET", "/requests", JSON, None).await?.as_f64().context("no count");
    let before = requests().await?;
    let _view = open().await;
    report.row("Requests to members for opening it", (requests().await? - before, ""), Target::AtMost(0.0), "");
    Ok(())
}

async fn show(browser: &Browser, view: &WebView) {
    browser.open(&view.url).await;
    painted(browser, "document.querySelector('.grid td .ready')").await;
}

/// Returns after the first frame for which the condition holds.
pub async fn painted(browser: &Browser, condition: &str) {
    let look = format!("const look = () => {condition} ? setTimeout(done) : requestAnimationFrame(look)");
    browser.eval(&format!("return new Promise((done) => {{ {look}; requestAnimationFrame(look) }})")).await;
}
