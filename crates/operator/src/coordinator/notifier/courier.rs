//! Sends one receiver's messages, in order, until it has taken each.

use std::{sync::Arc, time::Duration};

use chandler_api::{Name, Receiver};
use chandler_client::{Backoff, notify};
use chandler_core::notifications::{Answer, Hook, Message, Turns};
use tokio::{sync::watch, time::Instant};

use super::{replace, store::Outbox};
use crate::{
    process::named_metrics::ReceiverMetrics,
    provisioner::{cache::Urgency, secret_watch::SecretWatch},
};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(15);

pub struct Courier {
    outbox: Arc<Outbox>,
    name: Name,
    pub receiver: watch::Sender<Receiver>,
    /// What is wrong with the Secret, or with the last attempt.
    pub failure: watch::Sender<Option<String>>,
    pub metrics: ReceiverMetrics,
}

impl Courier {
    pub fn new(outbox: &Arc<Outbox>, receiver: &Receiver) -> Self {
        Self {
            outbox: outbox.clone(),
            name: receiver.name.clone(),
            receiver: watch::Sender::new(receiver.clone()),
            failure: watch::Sender::default(),
            metrics: outbox.shared.settings.metrics.named.receiver(&outbox.platform, &receiver.name),
        }
    }

    /// Begins again whenever the entry or its Secret changes, but never in the middle of an exchange.
    pub async fn run(self: Arc<Self>) {
        let (shared, mut entry) = (&self.outbox.shared, self.receiver.subscribe());
        loop {
            let receiver = entry.borrow_and_update().clone();
            let location = Hook::location(&receiver, shared.operator_namespace());
            let mut secret = SecretWatch::new(shared, &location);
            let found = secret.read(|failure| self.report(Some(format!("{location} cannot be read: {failure}")))).await;
            let hook = Hook::read(receiver.type_, &location, found.as_ref());
            self.report(hook.as_ref().err().cloned());
            let mut backoff = Backoff::between(FIRST_RETRY, LONGEST_RETRY);
            let (mut turns, mut retry_at) = (Turns::default(), Instant::now());
            loop {
                let message = tokio::select! {
                    biased;
                    () = secret.changed() => break,
                    _ = entry.changed() => break,
                    message = self.next(&mut turns, retry_at), if hook.is_ok() => message,
                };
                let Ok(hook) = &hook else { break };
                let outcome = self.deliver(hook, &message).await;
                turns.note(&message, outcome.as_ref().map_or_else(|it| it.answer, |()| Answer::Taken));
                match outcome {
                    Ok(()) => backoff.reset(),
                    Err(it) => retry_at = Instant::now() + backoff.pause().max(it.retry_after.unwrap_or_default()),
                }
            }
        }
    }

    async fn next(&self, turns: &mut Turns, retry_at: Instant) -> Arc<Message> {
        let mut stored = self.outbox.stored.subscribe();
        loop {
            let waiting: Vec<_> = stored.borrow_and_update().waiting_for(&self.name).cloned().collect();
            let has_paused = retry_at <= Instant::now();
            match turns.next(&waiting, has_paused) {
                Some(message) if self.outbox.shared.settings.fence.allows_writes() => return message.clone(),
                // Another replica may lead by now, and send it too.
                Some(_) => tokio::time::sleep(FIRST_RETRY).await,
                None => tokio::select! {
                    _ = stored.changed() => {}
                    () = tokio::time::sleep_until(retry_at), if !has_paused => {}
                },
            }
        }
    }

    /// Returns once it is stored that the receiver has the message.
    async fn deliver(&self, hook: &Hook, message: &Message) -> Result<(), notify::Undelivered> {
        let (outbox, receiver) = (&self.outbox, &self.name);
        let _exchange = outbox.shared.settings.exchanges.read().await;
        let outcome = notify::send(hook, message).await;
        self.report(outcome.as_ref().err().map(ToString::to_string));
        if outcome.is_err() {
            self.metrics.errors.inc();
            return outcome;
        }
        outbox.change(|state| {
            let mut next = state.clone();
            next.mark_sent(message.id, receiver);
            next
        });
        self.metrics.sent.inc();
        let (platform, event, subject) = (&outbox.platform, &message.event, &message.subject);
        tracing::info!(%platform, %receiver, %event, %subject, "sent a notification");
        let mut stored = outbox.stored.subscribe();
        let _ = stored.wait_for(|state| state.waiting_for(receiver).all(|it| it.id != message.id)).await;
        Ok(())
    }

    fn report(&self, failure: Option<String>) {
        if replace(&self.failure, &failure) {
            if let Some(error) = failure {
                tracing::warn!(platform = %self.outbox.platform, receiver = %self.name, %error, "cannot notify");
            }
            self.outbox.shared.announce(Urgency::Minor);
        }
    }
}
