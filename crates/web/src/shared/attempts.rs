//! Sign-ins that have begun. Anyone can begin one, so none takes memory: `state` holds it, signed for one browser.

use std::collections::BTreeSet;

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use jiff::Timestamp;
use parking_lot::Mutex;
use ring::hmac;

use crate::{
    guard::{is_same, random_token},
    identity::Challenge,
};

pub const CALLBACK: &str = "/signed-in";
const LIFE_SECONDS: i64 = 600;
const MAX_PATH_BYTES: usize = 512;
const MAX_FINISHED: usize = 10_000;

pub struct Attempts {
    redirect_url: String,
    key: hmac::Key,
    /// When each would have expired, and its id.
    finished: Mutex<BTreeSet<(i64, String)>>,
}

pub struct Attempt {
    pub challenge: Challenge,
    /// The page that was asked for.
    pub path: String,
    id: (i64, String),
}

impl Attempts {
    pub fn new(origin: &str) -> anyhow::Result<Self> {
        let key = hmac::Key::new(hmac::HMAC_SHA256, random_token()?.as_bytes());
        Ok(Self { redirect_url: format!("{origin}{CALLBACK}"), key, finished: Mutex::default() })
    }

    pub fn begin(&self, browser: &str, path: &str, now: Timestamp) -> anyhow::Result<Challenge> {
        let path = if path.starts_with('/') && path.len() <= MAX_PATH_BYTES { path } else { "/" };
        let content = format!("{}.{}.{}", now.as_second() + LIFE_SECONDS, random_token()?, BASE64.encode(path));
        Ok(self.challenge(browser, &content))
    }

    fn challenge(&self, browser: &str, content: &str) -> Challenge {
        let derive =
            |purpose: &str| BASE64.encode(hmac::sign(&self.key, format!("{purpose}\0{browser}\0{content}").as_bytes()));
        Challenge {
            redirect_url: self.redirect_url.clone(),
            state: format!("{content}.{}", derive("state")),
            nonce: derive("nonce"),
            verifier: derive("verifier"),
        }
    }

    pub fn resume(&self, browser: &str, state: &str, now: Timestamp) -> anyhow::Result<Attempt> {
        let content = state.rsplit_once('.').unwrap_or_default().0;
        let challenge = self.challenge(browser, content);
        ensure!(
            is_same(state, &challenge.state),
            "this sign-in did not begin in this browser, or the view has restarted"
        );
        let [expires, id, path] = content.split('.').collect::<Vec<_>>()[..] else { anyhow::bail!("it is cut off") };
        let id = (expires.parse::<i64>()?, id.to_owned());
        ensure!(now.as_second() < id.0, "this sign-in began more than {} minutes ago", LIFE_SECONDS / 60);
        ensure!(!self.finished.lock().contains(&id), "this sign-in has been used");
        Ok(Attempt { challenge, path: String::from_utf8(BASE64.decode(path)?).context("it is cut off")?, id })
    }

    /// Only a sign-in that the provider has vouched for is remembered.
    pub fn finish(&self, attempt: &Attempt, now: Timestamp) -> anyhow::Result<()> {
        let mut finished = self.finished.lock();
        while finished.len() >= MAX_FINISHED || finished.first().is_some_and(|it| it.0 < now.as_second()) {
            finished.pop_first();
        }
        ensure!(finished.insert(attempt.id.clone()), "this sign-in has been used");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_in_works_once_in_its_own_browser_for_ten_minutes() {
        let (attempts, at) = (Attempts::new("https://a.test").unwrap(), |it| Timestamp::from_second(it).unwrap());
        let begun = attempts.begin("mine", "/service/a?start=10", at(1000)).unwrap();
        let refusal = |browser, state: &str, now| attempts.resume(browser, state, at(now)).err().unwrap().to_string();
        assert!(refusal("yours", &begun.state, 1000).contains("this browser"));
        assert!(refusal("mine", &begun.state.replacen("1600", "9600", 1), 1000).contains("this browser"));
        assert!(refusal("mine", "", 1000).contains("this browser"));
        assert!(refusal("mine", &begun.state, 1600).contains("10 minutes"));

        let attempt = attempts.resume("mine", &begun.state, at(1599)).unwrap();
        assert_eq!(attempt.path, "/service/a?start=10");
        assert_eq!((&attempt.challenge.nonce, &attempt.challenge.verifier), (&begun.nonce, &begun.verifier));
        assert!(!begun.state.contains(&begun.verifier) && begun.verifier.len() == 43);
        attempts.finish(&attempt, at(1599)).unwrap();
        assert!(attempts.finish(&attempt, at(1599)).is_err());
        assert!(refusal("mine", &begun.state, 1599).contains("has been used"));
    }
}
