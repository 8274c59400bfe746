//! What to tell which receiver, and in which words.
//!
//! [`Notifications::advance`] is pure. It compares the fleet with what has been told, and puts a message for each
//! difference in the outbox. The operator stores both before it sends anything, so a restart neither decides twice nor
//! loses a message.
//!
//! ```text
//! rollouts, approvals, members ─> occurrences ─> routing ─> outbox ─> format ─> hook
//! ```

mod approvals;
mod format;
mod hook;
mod members;
mod message;
mod rollouts;
mod routing;
mod state;
#[cfg(test)]
mod tests;
mod turns;

use std::{collections::BTreeMap, fmt};

use chandler_api::{Indexes, Name, NotificationEvent, Receiver};
use jiff::{SignedDuration, Timestamp};

use crate::{
    inputs::Snapshot,
    ledger::{Findings, Ledger, Reports},
    object::{Key, Owner},
    plan::Plan,
};

pub use hook::Hook;
pub use members::Gathering;
pub use message::Message;
pub use state::Notifications;
pub use turns::{Answer, Turns};

/// By then a process knows all that exists, and may forget what it has told of the rest.
const SETTLING: SignedDuration = SignedDuration::from_mins(10);

pub struct NotificationInputs<'a> {
    pub receivers: &'a [Receiver],
    pub snapshot: &'a Snapshot,
    pub plan: &'a Plan,
    pub ledger: &'a Ledger,
    pub reports: &'a Reports,
    pub findings: &'a Findings,
    /// Since when this process has decided on notifications.
    pub started: Timestamp,
    pub now: Timestamp,
}

impl NotificationInputs<'_> {
    fn indexes<'n>(&self, clusters: impl IntoIterator<Item = &'n Name>) -> Indexes {
        clusters.into_iter().filter_map(|name| self.plan.fleet().members.get(name)?.index).collect()
    }
}

/// What is rolled out, or what else a message is about. It prints as the commands take it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Object(Owner),
    Secret(Key),
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object(Owner::Platform(name)) => write!(f, "platform/{name}"),
            Self::Object(Owner::Class(name)) => write!(f, "class/{name}"),
            Self::Object(Owner::Namespace(name)) => write!(f, "namespace/{name}"),
            Self::Object(Owner::Service(name)) => write!(f, "service/{name}"),
            Self::Object(Owner::Refresh(name)) => write!(f, "refresh/{name}"),
            Self::Secret(copy) => write!(f, "secret/{}/{}", copy.namespace, copy.name),
        }
    }
}

/// Something that has not been told yet, before any receiver has narrowed it.
struct Occurrence {
    event: NotificationEvent,
    subject: Subject,
    /// A receiver gets it for the first of these that its selector matches.
    owners: Vec<Owner>,
    revision: Option<String>,
    stage: Option<Name>,
    /// Each with its own cause, if it has one.
    clusters: BTreeMap<Name, Option<String>>,
    cause: String,
    /// For a receiver that selects only a part of what `cause` speaks of.
    narrow_cause: Option<String>,
    /// It has been told of these members already. So it is only for a receiver whose selector matches none of them.
    known: Option<Indexes>,
    /// The arguments of `chandler`.
    command: String,
}

impl Occurrence {
    fn of(event: NotificationEvent, owner: Owner, command: String) -> Self {
        Self {
            event,
            subject: Subject::Object(owner.clone()),
            owners: vec![owner],
            revision: None,
            stage: None,
            clusters: BTreeMap::new(),
            cause: String::new(),
            narrow_cause: None,
            known: None,
            command,
        }
    }
}

#[derive(Default)]
struct News {
    occurrences: Vec<Occurrence>,
    /// When time alone could add to them.
    next_time: Option<Timestamp>,
}

impl News {
    /// Whether `until` is still to come. If so, the decision is taken again then.
    fn defers(&mut self, until: Option<Timestamp>, now: Timestamp) -> bool {
        let until = until.filter(|until| now < *until);
        self.next_time = self.next_time.into_iter().chain(until).min();
        until.is_some()
    }
}

/// What a step gives beside the next state.
#[derive(Default)]
pub struct Step {
    /// For each message that was given up, the receivers that had not taken it.
    pub dropped: Vec<Name>,
    /// When time alone could change the state.
    pub next_time: Option<Timestamp>,
}

impl Notifications {
    pub fn advance(&self, gathering: &mut Gathering, inputs: &NotificationInputs) -> (Self, Step) {
        let (mut next, mut news) = (self.clone(), News::default());
        rollouts::find(&mut next.rollouts, inputs, &mut news);
        approvals::find(&mut next.approvals, inputs, &mut news);
        members::find(&mut next.members, gathering, inputs, &mut news);
        for receiver in inputs.receivers {
            for message in routing::messages(receiver, &news.occurrences, inputs) {
                next.enqueue(message, &receiver.name);
            }
        }
        // An entry that cannot be read is missing from the list, but has not been removed.
        if inputs.snapshot.unreadable().is_none() {
            next.keep_only_for(inputs.receivers);
        }
        let (dropped, expiry) = next.trim(inputs.now);
        if next != *self && inputs.now.duration_since(inputs.started) > SETTLING {
            rollouts::forget_the_gone(&mut next.rollouts, inputs);
            next.members.forget_the_gone(inputs.plan);
        }
        (next, Step { dropped, next_time: news.next_time.into_iter().chain(expiry).min() })
    }
}
