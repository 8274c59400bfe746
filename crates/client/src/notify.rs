//! Takes one notification to one receiver. No error quotes the address or the answer.

use std::time::Duration;

use chandler_core::{
    notifications::{Answer, Hook, Message},
    object::{Cause, Failure, failure::status_line},
};
use http::{HeaderMap, StatusCode, header};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};

use crate::connection::send_once;

const PATIENCE: Duration = Duration::from_secs(15);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);

/// Why a receiver has not taken a message.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Undelivered {
    /// With the remedy.
    pub cause: String,
    pub retry_after: Option<Duration>,
    pub answer: Answer,
}

impl Undelivered {
    fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), retry_after: None, answer: Answer::Unavailable }
    }
}

pub async fn send(hook: &Hook, message: &Message) -> Result<(), Undelivered> {
    let request = hook.request(message).map_err(|_| Undelivered::new("no request can be made of url: correct it"))?;
    let answer = tokio::time::timeout(PATIENCE, Box::pin(send_once(request, &hook.roots))).await;
    let silence = || Undelivered::new(format!("it has not answered in {} s: check the receiver", PATIENCE.as_secs()));
    let answer = answer.map_err(|_| silence())?.map_err(|failure| unreached(hook, &failure))?;
    if answer.status().is_success() { Ok(()) } else { Err(refused(answer.status(), answer.headers())) }
}

fn unreached(hook: &Hook, Failure { cause, detail }: &Failure) -> Undelivered {
    let remedy = "check url, the receiver and any NetworkPolicy";
    Undelivered::new(match cause {
        Cause::Tls => "TLS has failed: check the host and port of url, or give the receiver's CA as ca.crt".to_owned(),
        _ if hook.is_named_in(detail) => format!("it cannot be reached: {remedy}"),
        _ => format!("it cannot be reached ({detail}): {remedy}"),
    })
}

fn refused(status: StatusCode, headers: &HeaderMap) -> Undelivered {
    let remedy = match status.as_u16() {
        300..=399 => "Chandler follows no redirect, so put the final address in url",
        400 | 413 | 415 | 422 => "check that type is right for this receiver",
        403 | 406 => "check url and signingKey, and any firewall that reads the body",
        401 | 404 | 410 => "check url and signingKey, and that the hook still exists",
        429 => "it asks for fewer messages, which events and selector can give",
        _ => "check the receiver",
    };
    let wait = |text: &str| match text.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => DateTimeParser::new().parse_timestamp(text).ok()?.duration_since(Timestamp::now()).try_into().ok(),
    };
    let retry_after = headers.get(header::RETRY_AFTER).and_then(|it| wait(it.to_str().ok()?));
    let is_rejected = matches!(status.as_u16(), 400 | 403 | 406 | 413 | 415 | 422 | 500) && retry_after.is_none();
    Undelivered {
        cause: format!("it answers {}: {remedy}", status_line(status.as_u16())),
        retry_after: retry_after.map(|it| it.min(LONGEST_RETRY_AFTER)),
        answer: if is_rejected { Answer::Rejected } else { Answer::Unavailable },
    }
}
