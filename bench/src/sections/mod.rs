//! The sections, in the order in which they run. No two run at once.

mod addons;
mod busy;
mod causes;
mod charts;
mod cold;
mod distribution;
mod git;
mod job;
mod latency;
mod mixed;
mod musl;
mod notifications;
mod plan;
mod releases;
mod render;
mod renewal;
mod rest;
mod restart;
mod rollouts;
mod rotation;
mod scale;
mod shared_view;
mod simulated;
mod supply;
mod teams;
mod tunnel;
mod view;

use testbed::{Fleet, FleetOptions};

use crate::{
    options::{Options, Section::*},
    report::Report,
    rig::names,
};

/// The most memory that the operator may take on the real fleet, in MiB.
const MEMORY: f64 = 48.0;

/// What the sections on real API servers share.
#[derive(Clone, Copy)]
struct Run<'a> {
    fleet: &'a Fleet,
    options: &'a Options,
    report: &'a Report,
}

pub async fn run(options: &Options, report: &Report) {
    if options.wants(Render) {
        report.attempt("render", render::run(options, report)).await;
    }
    if options.wants_any(&supply::SECTIONS)
        || options.wants_any(&[
            Cold, Renew, Frozen, Growth, Foreign, Rotation, Distribute, Class, Request, Stage, Cause, Notify, Job, Git,
            Busy, Mixed, Soak, Tunnel,
        ])
    {
        on_real_servers(options, report).await;
    }
    if options.wants(Addon) {
        report.attempt("kube-prometheus", addons::kube_prometheus(options, report)).await;
    }
    if options.wants(Chart) {
        report.attempt("one chart on many clusters", charts::run(options, report)).await;
    }
    if options.wants(Release) {
        report.attempt("releases beside Helm", releases::speed(options, report)).await;
    }
    if options.wants(Index) {
        report.attempt("many releases and a large index", releases::memory(options, report)).await;
    }
    if options.wants(Rollout) {
        report.attempt("a rollout over simulated clusters", rollouts::simulated(options, report)).await;
    }
    if options.wants(Musl) {
        report.attempt("the binary for musl", musl::run(options, report)).await;
    }
    if options.wants(SharedView) {
        report.attempt("the shared view", shared_view::run(options, report)).await;
    }
    if options.wants(Simulated) {
        report.attempt("simulated clusters", simulated::run(options, report)).await;
    }
    if options.wants(Tunnel) {
        report.attempt("idle tunnels", tunnel::idle(options, report)).await;
    }
}

async fn on_real_servers(options: &Options, report: &Report) {
    let start = async { Ok(start_fleet(options.clusters).await) };
    let Some(fleet) = &report.attempt("starting the real API servers", start).await else { return };
    let run = Run { fleet, options, report };
    if options.wants(Cold) {
        report.attempt("cold starts", cold::run(run)).await;
    }
    if options.wants(Tunnel) {
        report.attempt("a cold supply through tunnels", tunnel::cold_supply(run)).await;
    }
    if options.wants(Renew) {
        report.attempt("renewals", renewal::run(run)).await;
    }
    if options.wants_any(&supply::SECTIONS) {
        supply::run(run).await;
    }
    if options.wants(Frozen) {
        report.attempt("frozen clusters", scale::frozen(run)).await;
    }
    if options.wants(Growth) {
        report.attempt("ten times the namespaces", scale::growth(run)).await;
    }
    if options.wants(Rotation) {
        report.attempt("rotations", rotation::run(run)).await;
    }
    if options.wants(Distribute) {
        report.attempt("distributed Secrets", distribution::run(run)).await;
    }
    if options.wants(Class) {
        report.attempt("a change of a class", teams::class_change(run)).await;
    }
    if options.wants(Request) {
        report.attempt("requests", teams::requests(run)).await;
    }
    if options.wants(Stage) {
        report.attempt("the next stage", rollouts::next_stage(run)).await;
    }
    if options.wants(Cause) {
        report.attempt("a failing Pod's cause", causes::run(run)).await;
    }
    if options.wants(Notify) {
        report.attempt("a halt at the receiver", notifications::run(run)).await;
    }
    if options.wants(Job) {
        report.attempt("quotas and bindings", job::run(run)).await;
    }
    if options.wants(Git) {
        report.attempt("following a branch", git::run(run)).await;
    }
    if options.wants(Busy) {
        report.attempt("revocations under load", busy::run(run)).await;
    }
    if options.wants(Mixed) {
        report.attempt("a mixed fleet", mixed::run(run)).await;
    }
    if options.wants(Soak) {
        report.attempt("the soak", mixed::soak(run)).await;
    }
    if options.wants(Foreign) {
        report.attempt("foreign Secrets", scale::foreign(run)).await;
    }
}

async fn start_fleet(workloads: usize) -> Fleet {
    Fleet::start(FleetOptions { workloads: names("real", workloads), ..FleetOptions::default() }).await
}
