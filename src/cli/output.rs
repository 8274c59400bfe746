//! Data goes to standard output and progress to standard error. A reader that has gone away is no error.

use std::io::{ErrorKind, Write};

use anyhow::Context;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Yaml,
}

impl Format {
    pub fn print(self, data: &impl Serialize, text: impl FnOnce() -> String) -> anyhow::Result<()> {
        print(&self.show(data, text)?).map(drop)
    }

    pub fn show(self, data: &impl Serialize, text: impl FnOnce() -> String) -> anyhow::Result<String> {
        Ok(match self {
            Self::Text => text(),
            Self::Json => serde_json::to_string_pretty(data)? + "\n",
            Self::Yaml => chandler_inspect::offline::render::yaml(data)?,
        })
    }
}

/// Returns whether anyone is still reading.
pub fn print(text: &str) -> anyhow::Result<bool> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        outcome => outcome.map(|()| true).context("cannot write to standard output"),
    }
}
