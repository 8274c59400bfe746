//! Which message a receiver is offered next.
//!
//! Messages keep their order while a receiver is down. But a firewall or a flawed handler may refuse one body for ever,
//! and a cause is someone else's words. So after each refusal of the oldest message, another one is tried.

use std::{collections::BTreeMap, sync::Arc};

use super::Message;
use crate::object::Digest;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Answer {
    #[default]
    Taken,
    /// It may be the body that the receiver objects to.
    Rejected,
    /// The receiver would have taken no other message either.
    Unavailable,
}

#[derive(Default)]
pub struct Turns {
    rejections: BTreeMap<Digest, u32>,
    last: Answer,
    /// The oldest message was rejected, and no other has been since.
    passes_over: bool,
    offered_oldest: bool,
}

impl Turns {
    /// `waiting` is oldest first. `has_paused` says that the pause after the last failure is over.
    pub fn next<'a>(&mut self, waiting: &'a [Arc<Message>], has_paused: bool) -> Option<&'a Arc<Message>> {
        self.rejections.retain(|id, _| waiting.iter().any(|it| it.id == *id));
        let (oldest, others) = waiting.split_first()?;
        let rejections = |message: &Arc<Message>| self.rejections.get(&message.id).copied().unwrap_or_default();
        let other = others.iter().min_by_key(|it| rejections(it)).filter(|_| self.passes_over);
        let is_untried = self.last != Answer::Unavailable && waiting.iter().any(|it| rejections(it) == 0);
        (self.passes_over, self.offered_oldest) = (other.is_some(), other.is_none());
        other.or((has_paused || is_untried).then_some(oldest))
    }

    pub fn note(&mut self, message: &Message, answer: Answer) {
        *self.rejections.entry(message.id).or_default() += u32::from(answer == Answer::Rejected);
        self.passes_over = answer == if self.offered_oldest { Answer::Rejected } else { Answer::Taken };
        self.last = answer;
    }
}
