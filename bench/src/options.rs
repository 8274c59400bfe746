//! The command line. Its defaults are the sizes that the targets are for.

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Section {
    Cold,
    Renew,
    Drift,
    Revoke,
    Rest,
    NewNamespace,
    Frozen,
    Growth,
    Foreign,
    Rotation,
    Distribute,
    Class,
    Request,
    Stage,
    Cause,
    Notify,
    Job,
    Git,
    Busy,
    Mixed,
    Addon,
    Chart,
    Release,
    Index,
    Rollout,
    Musl,
    Simulated,
    Tunnel,
    SharedView,
    Render,
    /// Runs only if it is asked for
    Soak,
}

/// Measure the operator on real API servers, and on simulated ones for fleet size
#[derive(Clone, Debug, clap::Parser)]
#[command(args_override_self = true)]
pub struct Options {
    /// The binary to measure
    #[arg(long, default_value = "target/release/chandler")]
    pub operator: PathBuf,
    /// The same, built for musl
    #[arg(long)]
    pub musl_operator: Option<PathBuf>,
    /// Run only these sections
    #[arg(long, value_delimiter = ',')]
    pub only: Vec<Section>,
    /// Where the results are written
    #[arg(long, default_value = "target/bench.json")]
    pub json: PathBuf,
    /// Real workload API servers
    #[arg(long, default_value_t = 10)]
    pub clusters: usize,
    /// Namespaces on each of them
    #[arg(long, default_value_t = 100)]
    pub namespaces: usize,
    /// How many of them run ESO, for the rotations through it
    #[arg(long, default_value_t = 3)]
    pub eso_clusters: usize,
    /// Cold starts, of which the fastest counts
    #[arg(long, default_value_t = 3)]
    pub runs: usize,
    /// Samples for each p99
    #[arg(long, default_value_t = 200)]
    pub samples: usize,
    /// Seconds at rest
    #[arg(long, default_value_t = 300)]
    pub rest: u64,
    /// Minutes of the soak
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u64).range(2..))]
    pub soak: u64,
    /// Secrets that are not Chandler's, on each side
    #[arg(long, default_value_t = 10_000)]
    pub foreign_secrets: usize,
    /// Simulated workload API servers
    #[arg(long, default_value_t = 1000)]
    pub simulated_clusters: usize,
    /// Namespaces on each of them
    #[arg(long, default_value_t = 50)]
    pub simulated_namespaces: usize,
    /// Releases that are timed beside Helm; the section `index` has four times as many
    #[arg(long, default_value_t = 10)]
    pub releases: usize,
    /// The size of their repository's index in that section, in MiB
    #[arg(long, default_value_t = 24)]
    pub index: usize,
    /// Clusters to render, and as many namespaces
    #[arg(long, default_value_t = 100)]
    pub render_size: usize,
    /// The floor's requests in flight to each server; the fastest is used
    #[arg(long, value_delimiter = ',', default_value = "4,16,64")]
    pub concurrency: Vec<usize>,
    /// The most seconds to wait for an idle machine before a timed run
    #[arg(long, default_value_t = 15)]
    pub settle: u64,
    /// The most seconds that one run may take
    #[arg(long, default_value_t = 600)]
    pub timeout: u64,
    #[arg(long, hide = true)]
    pub serve_simulated: Option<usize>,
}

impl Options {
    pub fn check(&self) -> Result<()> {
        ensure!(self.operator.is_file(), "{} is not a file: build it, or set --operator", self.operator.display());
        ensure!(self.clusters >= 2, "--clusters must be at least 2");
        let sizes = [self.namespaces, self.runs, self.samples, self.simulated_clusters, self.simulated_namespaces];
        let positive = sizes.iter().chain(&self.concurrency).all(|size| *size > 0);
        ensure!(positive && self.render_size > 0 && self.releases > 0 && self.rest > 0, "sizes must be at least 1");
        Ok(())
    }

    pub fn wants(&self, section: Section) -> bool {
        (self.only.is_empty() && section != Section::Soak) || self.only.contains(&section)
    }

    pub fn wants_any(&self, sections: &[Section]) -> bool {
        sections.iter().any(|section| self.wants(*section))
    }

    pub fn limit(&self) -> Duration {
        Duration::from_secs(self.timeout)
    }
}
