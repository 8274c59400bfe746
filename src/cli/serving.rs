//! What the commands that run in a Pod share: their address, their log, and their end.

use std::net::SocketAddr;

use anyhow::Context;
use chandler_inspect::text::has_colour;
use chandler_web::ACTION_LOG;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tracing_subscriber::{filter::Targets, prelude::*};

#[derive(clap::Args)]
pub struct Logging {
    /// How log lines are written to standard error
    #[arg(long, value_enum, default_value_t = LogFormat::Text)]
    log_format: LogFormat,

    /// The least important lines to log: error, warn, info, debug or trace
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: tracing::Level,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl Logging {
    pub fn start(&self) {
        // Only Chandler's own lines: the libraries below it may log whole requests and answers.
        let own = Targets::new().with_target("chandler", self.log_level).with_target(ACTION_LOG, tracing::Level::INFO);
        let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
        let lines = match self.log_format {
            LogFormat::Text => lines.with_ansi(has_colour(&std::io::stderr())).boxed(),
            LogFormat::Json => lines.json().flatten_event(true).boxed(),
        };
        tracing_subscriber::registry().with(lines).with(own).init();
    }
}

pub fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let text = text.strip_prefix("localhost:").map_or_else(|| text.to_owned(), |port| format!("127.0.0.1:{port}"));
    let host = if text.starts_with(':') { "[::]" } else { "" };
    format!("{host}{text}").parse().or(Err("write it like 127.0.0.1:8080 or :8080"))
}

pub async fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let bound = chandler_operator::listen(address).await;
    bound.with_context(|| format!("cannot listen on {address}; choose another --listen"))
}

/// A container's first process ignores a signal for which it has no handler.
pub async fn until_terminated(server: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        outcome = server => outcome,
        _ = terminate.recv() => Ok(()),
    }
}
