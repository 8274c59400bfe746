//! The table and the JSON file, both written row by row so that an interrupted run keeps what it has.

use std::{fs, panic::AssertUnwindSafe, path::PathBuf, process::ExitCode, time::Instant};

use anyhow::{Context, Result, anyhow};
use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{machine, options::Options};

#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    Under(f64),
    /// At most this multiple of the named baseline.
    Within(f64, &'static str, f64),
    /// At least this many times faster than the named baseline.
    Faster(f64, &'static str, f64),
    /// The same as the named baseline.
    Same(&'static str, f64),
}

pub struct Report {
    path: PathBuf,
    started: Instant,
    run: Value,
    rows: Mutex<Vec<Value>>,
    failures: Mutex<Vec<Value>>,
}

impl Report {
    pub fn new(options: &Options) -> Result<Self> {
        let hardware = machine::describe();
        println!("{hardware}; {}", options.operator.display());
        let run = json!({
            "hardware": hardware,
            "kubernetes": testbed::tools::Tool::KubeApiserver.version(),
            "arguments": std::env::args().skip(1).collect::<Vec<_>>(),
            "started": jiff::Timestamp::now().to_string(),
        });
        let (rows, failures) = Default::default();
        let report = Self { path: options.json.clone(), started: Instant::now(), run, rows, failures };
        report.save()?;
        print_line(["", "figure", "baseline", "ratio", "target", ""]);
        Ok(report)
    }

    pub fn row(&self, name: &str, (figure, unit): (f64, &str), target: Target, note: &str) {
        let amount = |value: f64| format!("{value:.*} {unit}", if value.fract() == 0.0 { 0 } else { 2 });
        let (wanted, met, baseline) = match target {
            Target::AtMost(most) => (format!("<= {}", amount(most)), figure <= most, None),
            Target::Under(bound) => (format!("< {}", amount(bound)), figure < bound, None),
            Target::Within(most, name, base) => {
                (format!("<= {most} x"), figure <= most * base, Some((name, base, figure / base)))
            }
            Target::Faster(least, name, base) => {
                (format!(">= {least} x faster"), figure * least <= base, Some((name, base, base / figure)))
            }
            Target::Same(name, base) => ("the same".into(), figure == base, Some((name, base, figure / base))),
        };
        let (base, ratio) = baseline
            .map(|(name, base, ratio)| (format!("{name} {}", amount(base)), format!("{ratio:.2} x")))
            .unwrap_or_default();
        print_line([name, &amount(figure), &base, &ratio, &wanted, if met { "met" } else { "MISSED" }]);
        if !note.is_empty() {
            println!("    {note}");
        }
        self.rows.lock().push(json!({
            "name": name, "figure": figure, "unit": unit, "target": wanted, "met": met, "note": note,
            "baseline": baseline.map(|(name, figure, _)| json!({ "name": name, "figure": figure })),
            "ratio": baseline.map(|(.., ratio)| ratio),
        }));
        self.save_or_warn();
    }

    pub fn progress(&self, text: &str) {
        eprintln!("[{:>4} s] {text}", self.started.elapsed().as_secs());
    }

    /// Runs one step. If it fails, or the testbed panics, that is recorded and the other steps go on.
    pub async fn attempt<T>(&self, name: &str, step: impl Future<Output = Result<T>>) -> Option<T> {
        self.progress(name);
        let outcome = AssertUnwindSafe(step).catch_unwind().await.unwrap_or_else(|panic| {
            Err(anyhow!("{}", panic.downcast_ref::<String>().map_or("it panicked", String::as_str)))
        });
        if let Err(error) = &outcome {
            println!("{name}: NOT MEASURED: {error:#}");
            self.failures.lock().push(json!({ "step": name, "error": format!("{error:#}") }));
            self.save_or_warn();
        }
        outcome.ok()
    }

    pub fn finish(self) -> ExitCode {
        let (rows, failures) = (self.rows.into_inner(), self.failures.into_inner().len());
        let met = rows.iter().filter(|row| row["met"] == true).count();
        let (seconds, path) = (self.started.elapsed().as_secs(), self.path.display());
        println!("{met} met, {} missed, {failures} not measured, in {seconds} s; see {path}", rows.len() - met);
        if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }

    fn save(&self) -> Result<()> {
        let all = json!({ "run": self.run, "rows": *self.rows.lock(), "notMeasured": *self.failures.lock() });
        fs::write(&self.path, format!("{all:#}\n")).with_context(|| format!("write {}", self.path.display()))
    }

    fn save_or_warn(&self) {
        self.save().unwrap_or_else(|error| eprintln!("{error:#}"));
    }
}

fn print_line([name, figure, baseline, ratio, target, verdict]: [&str; 6]) {
    println!("{name:<54} {figure:>14} {baseline:>26} {ratio:>9} {target:>15}  {verdict}");
}

/// Latencies, in milliseconds.
#[derive(Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    /// An effect can be seen before the answer to its cause arrives; that counts as no time.
    pub fn add(&mut self, from: Instant, to: Instant) {
        self.0.push(to.saturating_duration_since(from).as_secs_f64() * 1000.0);
        self.0.sort_by(f64::total_cmp);
    }

    /// By nearest rank.
    pub fn percentile(&self, percent: usize) -> f64 {
        self.0[(self.0.len() * percent).div_ceil(100) - 1]
    }

    pub fn summary(&self) -> String {
        format!("{} samples, median {:.1} ms, worst {:.1} ms", self.0.len(), self.percentile(50), self.percentile(100))
    }
}
