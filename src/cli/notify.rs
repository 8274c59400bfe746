//! `chandler notify`

use anyhow::ensure;
use chandler_api::{Name, Receiver};
use chandler_core::notifications::{Hook, Message};
use chandler_inspect::{
    live::{OwnObjects, ProvisionerClient},
    names::require_known,
};
use futures::future::join_all;
use jiff::Timestamp;
use serde::Serialize;

use super::{Verdict, args::label, connect::Connect, output::Format, target::block_on};

/// Send a test message to each receiver of notifications
#[derive(clap::Args)]
#[command(after_help = "Examples:
  chandler notify --test
  chandler notify --test ops --platform acme

Exits with 0 if every receiver has taken its message, 1 if one has not, and 2 on an error.")]
pub struct Args {
    /// Only these receivers
    #[arg(value_name = "RECEIVER", value_parser = label)]
    receivers: Vec<Name>,

    /// Send the messages
    #[arg(long, required = true)]
    test: bool,

    /// Only this Platform
    #[arg(long, value_name = "NAME", value_parser = label)]
    platform: Option<Name>,

    /// How the result is printed
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    output: Format,

    #[command(flatten)]
    connect: Connect,
}

#[derive(Serialize)]
struct Attempt {
    platform: Name,
    receiver: Name,
    sent: bool,
    message: String,
}

pub fn run(args: &Args) -> anyhow::Result<Verdict> {
    let attempts = block_on(async {
        let provisioner = args.connect.open().await?;
        let (own, mut receivers) = (OwnObjects::read(&provisioner).await?, Vec::new());
        for platform in own.choose(args.platform.as_ref())? {
            receivers.extend(own.spec(&platform)?.notifications.iter().map(|it| (platform.clone(), it.clone())));
        }
        ensure!(!receivers.is_empty(), "there is no receiver: add one to the Platform's spec.notifications");
        require_known("receiver", &args.receivers, receivers.iter().map(|(_, it)| &it.name))?;
        receivers.retain(|(_, it)| args.receivers.is_empty() || args.receivers.contains(&it.name));
        Ok(join_all(receivers.iter().map(|(platform, it)| attempt(&provisioner, platform, it))).await)
    })?;
    let line = |it: &Attempt| format!("{}/{}: {}\n", it.platform, it.receiver, it.message);
    args.output.print(&attempts, || attempts.iter().map(line).collect())?;
    Ok(Verdict::clean_if(attempts.iter().all(|it| it.sent)))
}

async fn attempt(provisioner: &ProvisionerClient, platform: &Name, receiver: &Receiver) -> Attempt {
    let location = Hook::location(receiver, &provisioner.operator_namespace);
    let outcome = async {
        let secret = provisioner.get(&location).await.map_err(|error| format!("{error:#}"))?;
        let hook = Hook::read(receiver.type_, &location, secret.as_ref())?;
        let message = Message::test(platform, &receiver.name, Timestamp::now());
        chandler_client::notify::send(&hook, &message).await.map_err(|undelivered| undelivered.cause)?;
        Ok::<_, String>(if hook.is_unsigned() { "sent, but unsigned: its Secret has no signingKey" } else { "sent" })
    };
    let (sent, message) = match outcome.await {
        Ok(said) => (true, said.to_owned()),
        Err(cause) => (false, format!("failed: {cause}")),
    };
    Attempt { platform: platform.clone(), receiver: receiver.name.clone(), sent, message }
}
