//! What `/proc` says of the machine and of one process.

use std::{
    fs,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};

/// `/proc` counts CPU time in hundredths of a second, whatever the kernel's own tick.
const TICKS_PER_SECOND: f64 = 100.0;

fn field(file: &str, name: &str) -> Result<String> {
    let text = fs::read_to_string(file).with_context(|| format!("read {file}"))?;
    let rest = text.lines().find_map(|line| line.strip_prefix(name)).with_context(|| format!("no {name} in {file}"))?;
    Ok(rest.trim_start_matches([':', ' ', '\t']).to_owned())
}

fn number(file: &str, name: &str) -> Result<f64> {
    Ok(field(file, name)?.split_whitespace().next().unwrap_or_default().parse()?)
}

pub fn describe() -> String {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let model = field("/proc/cpuinfo", "model name").unwrap_or_else(|_| std::env::consts::ARCH.into());
    let memory = number("/proc/meminfo", "MemTotal").unwrap_or_default() / 1024.0 / 1024.0;
    format!("{cores} cores of {model}, {memory:.0} GiB")
}

pub fn open_file_limit() -> Result<usize> {
    Ok(number("/proc/self/limits", "Max open files")? as usize)
}

pub fn peak_mib(pid: u32) -> Result<f64> {
    Ok(number(&format!("/proc/{pid}/status"), "VmHWM")? / 1024.0)
}

pub fn resident_mib(pid: u32) -> Result<f64> {
    Ok(number(&format!("/proc/{pid}/status"), "VmRSS")? / 1024.0)
}

/// This process and its children.
pub fn family() -> Result<Vec<u32>> {
    Ok([vec![std::process::id()], children(std::process::id())?].concat())
}

fn children(parent: u32) -> Result<Vec<u32>> {
    let pids = fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    Ok(pids
        .filter(|pid| number(&format!("/proc/{pid}/status"), "PPid").is_ok_and(|it| it == f64::from(parent)))
        .collect())
}

/// The peaks so far of the runs of Helm that this process has under way, added up.
pub fn helm_mib(parent: u32) -> Result<f64> {
    let runs = children(parent)?.into_iter().filter(|pid| program(*pid).is_ok_and(|name| name == "helm"));
    Ok(runs.filter_map(|pid| peak_mib(pid).ok()).sum())
}

pub fn program(pid: u32) -> Result<String> {
    field(&format!("/proc/{pid}/status"), "Name")
}

/// User and system time so far.
pub fn cpu_seconds(pid: u32) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let (_, fields) = stat.rsplit_once(')').context("a process has a name")?;
    let ticks: Result<f64, _> = fields.split_whitespace().skip(11).take(2).map(str::parse::<f64>).sum();
    Ok(ticks? / TICKS_PER_SECOND)
}

/// Waits until the machine is mostly idle, so that a run does not pay for the one before.
pub async fn settle(most_seconds: u64) -> Result<()> {
    let idle_and_total = || {
        let ticks: Vec<f64> = field("/proc/stat", "cpu ")?.split_whitespace().flat_map(str::parse).take(8).collect();
        anyhow::Ok((*ticks.get(3).context("no idle time in /proc/stat")?, ticks.iter().sum::<f64>()))
    };
    let started = Instant::now();
    while started.elapsed().as_secs() < most_seconds {
        let before = idle_and_total()?;
        tokio::time::sleep(Duration::from_millis(500)).await;
        let after = idle_and_total()?;
        if after.0 - before.0 >= 0.65 * (after.1 - before.1) {
            return Ok(());
        }
    }
    if most_seconds > 0 {
        eprintln!("the machine is still busy after {most_seconds} s, which disturbs the next figure");
    }
    Ok(())
}
