//! `make bench`: times the operator, as a process of its own, against baselines taken in the same run.
//!
//! A missed target is a result. Only a section that could not be measured makes the exit status a failure.

mod api;
mod counters;
mod floor;
mod kind;
mod machine;
mod options;
mod report;
mod repository;
mod rig;
mod script;
mod sections;
mod simulator;
mod timing;
mod verify;
mod watch;

use std::process::ExitCode;

use clap::Parser;

/// The floor and the simulator get the allocator that the operator has.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> anyhow::Result<ExitCode> {
    let options = options::Options::parse();
    if let Some(clusters) = options.serve_simulated {
        simulator::serve(clusters).await?;
        return Ok(ExitCode::SUCCESS);
    }
    options.check()?;
    let report = report::Report::new(&options)?;
    sections::run(&options, &report).await;
    Ok(report.finish())
}
