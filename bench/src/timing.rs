//! How long a run took, and which programs used the CPU meanwhile.

use std::{collections::BTreeMap, time::Instant};

use anyhow::{Context, Result};

use crate::machine;

/// The CPU seconds of this process and of each of its children so far.
pub struct Meter(BTreeMap<u32, (String, f64)>);

impl Meter {
    pub fn read() -> Result<Self> {
        let usage = |pid| Some((pid, (machine::program(pid).ok()?, machine::cpu_seconds(pid).ok()?)));
        Ok(Self(machine::family()?.into_iter().filter_map(usage).collect()))
    }

    /// A run from `started` to `ended`, with the CPU used since this reading.
    pub fn timing(&self, started: Instant, ended: Instant) -> Result<Timing> {
        let mut cpu = BTreeMap::<_, Vec<_>>::new();
        for (pid, (program, seconds)) in Self::read()?.0 {
            cpu.entry(program).or_default().push(seconds - self.0.get(&pid).map_or(0.0, |(_, before)| *before));
        }
        Ok(Timing { seconds: (ended - started).as_secs_f64(), cpu })
    }
}

pub struct Timing {
    pub seconds: f64,
    /// By program, the seconds of each of its processes.
    cpu: BTreeMap<String, Vec<f64>>,
}

impl Timing {
    pub fn describe_cpu(&self) -> String {
        let parts = self.cpu.iter().filter_map(|(program, processes)| {
            let (all, most) = (processes.iter().sum::<f64>(), processes.iter().copied().fold(0.0, f64::max));
            let busiest = if processes.len() > 1 { format!(" (the busiest {most:.1})") } else { String::new() };
            (all >= 0.05).then(|| format!("{program} {all:.1} s{busiest}"))
        });
        parts.collect::<Vec<_>>().join(", ")
    }
}

/// Runs of the same work. Whatever else the machine does only ever adds time, so the fastest counts.
#[derive(Default)]
pub struct Runs(pub Vec<Timing>);

impl Runs {
    pub fn best(&self) -> Result<&Timing> {
        self.0.iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)).context("nothing was run")
    }

    pub fn describe(&self) -> Result<String> {
        let times: Vec<_> = self.0.iter().map(|run| run.seconds).collect();
        Ok(format!("{times:.2?} s; CPU: {}", self.best()?.describe_cpu()))
    }
}
