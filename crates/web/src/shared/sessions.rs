//! Who is signed in. Sessions are in memory only, so a restart sends everyone through the provider again.

use std::{collections::HashMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};
use tokio::sync::{Semaphore, watch};

use crate::{action::Journal, guard::random_token, identity::Rights};

const MAX_SESSIONS: usize = 2000;
const MAX_OF_A_PERSON: usize = 10;
const MAX_OPEN_PAGES: usize = 32;

pub struct Session {
    pub rights: Rights,
    pub journal: Arc<Journal>,
    /// What the operator is shown with each call.
    pub(super) id_token: String,
    /// A place for each stream of changes.
    pub(super) open_pages: Arc<Semaphore>,
    began: Timestamp,
    expires: Timestamp,
    is_ended: watch::Sender<bool>,
}

impl Session {
    pub fn new(rights: Rights, id_token: String, expires: Timestamp) -> Self {
        let began = Timestamp::now();
        Self {
            rights,
            // A page of an earlier session may still be open, and its question must not be taken for a new one.
            journal: Arc::new(Journal::counting_from(began.as_microsecond().unsigned_abs())),
            id_token,
            open_pages: Arc::new(Semaphore::new(MAX_OPEN_PAGES)),
            began,
            expires,
            is_ended: watch::Sender::new(false),
        }
    }

    pub fn is_over(&self) -> bool {
        *self.is_ended.borrow() || self.expires <= Timestamp::now()
    }

    /// Returns once it is over.
    pub async fn end(&self) {
        let left = Duration::try_from(self.expires.duration_since(Timestamp::now())).unwrap_or_default();
        let mut is_ended = self.is_ended.subscribe();
        let _ = tokio::time::timeout(left, is_ended.wait_for(|it| *it)).await;
    }
}

/// By a digest of the cookie, so that the time of a look-up says nothing of it.
#[derive(Default)]
pub struct Sessions(Mutex<HashMap<Vec<u8>, Arc<Session>>>);

fn key(cookie: &str) -> Vec<u8> {
    digest(&SHA256, cookie.as_bytes()).as_ref().to_vec()
}

impl Sessions {
    /// Returns its cookie.
    pub fn add(&self, session: Session) -> anyhow::Result<String> {
        let (cookie, mut all) = (random_token()?, self.0.lock());
        all.retain(|_, it| !it.is_over());
        let tenure = |(key, it): (&Vec<u8>, &Arc<Session>)| Tenure {
            has_had_a_right: it.rights.has_had_any(),
            began: it.began,
            is_newcomers: it.rights.person.name == session.rights.person.name,
            key: key.clone(),
        };
        let displaced = displaced(all.iter().map(tenure).collect());
        if let Some(displaced) = displaced.and_then(|key| all.remove(&key)) {
            displaced.is_ended.send_replace(true);
        }
        all.insert(key(&cookie), Arc::new(session));
        Ok(cookie)
    }

    pub fn get(&self, cookie: &str) -> Option<Arc<Session>> {
        self.0.lock().get(&key(cookie)).filter(|it| !it.is_over()).cloned()
    }

    pub fn end(&self, cookie: &str) -> Option<Arc<Session>> {
        let session = self.0.lock().remove(&key(cookie))?;
        session.is_ended.send_replace(true);
        Some(session)
    }
}

struct Tenure {
    has_had_a_right: bool,
    began: Timestamp,
    /// It is of the person who is signing in.
    is_newcomers: bool,
    key: Vec<u8>,
}

/// The session that a new one ends, past a limit. A provider may let anyone in, so those without a right go first.
fn displaced(all: Vec<Tenure>) -> Option<Vec<u8>> {
    let has_too_many = all.iter().filter(|it| it.is_newcomers).count() >= MAX_OF_A_PERSON;
    let is_full = all.len() >= MAX_SESSIONS;
    let candidates = all.into_iter().filter(|it| if has_too_many { it.is_newcomers } else { is_full });
    candidates.min_by_key(|it| (it.has_had_a_right && !has_too_many, it.began)).map(|it| it.key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stranger_displaces_a_stranger_and_a_person_with_too_many_only_their_own() {
        let among = |count: usize, strangers: &[usize], own: std::ops::Range<usize>| {
            let tenure = |at: usize| Tenure {
                has_had_a_right: !strangers.contains(&at),
                began: Timestamp::from_second(at as i64).unwrap(),
                is_newcomers: own.contains(&at),
                key: at.to_string().into_bytes(),
            };
            displaced((0..count).map(tenure).collect()).map(|key| String::from_utf8(key).unwrap())
        };
        assert_eq!(among(MAX_SESSIONS - 1, &[70], 0..9), None);
        assert_eq!(among(MAX_SESSIONS, &[70, 90], 0..0).as_deref(), Some("70"));
        assert_eq!(among(MAX_SESSIONS, &[], 0..0).as_deref(), Some("0"));
        assert_eq!(among(MAX_SESSIONS, &[3, 25], 20..30).as_deref(), Some("20"));
    }
}
