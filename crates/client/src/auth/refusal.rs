//! Says what a cloud's refusal means, and what to do.
//!
//! Only its status, its code and its clock are read. Its words may quote a credential, and differ with each attempt.

use std::time::Duration;

use bytes::Bytes;
use chandler_api::Reason;
use chandler_core::object::{Problem, failure::status_line};
use http::{Response, header};
use jiff::{SignedDuration, Timestamp, fmt::rfc2822::DateTimeParser};
use serde_json::Value;

/// For one request.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
/// AWS and Entra allow five minutes.
const MAX_SKEW: SignedDuration = SignedDuration::from_mins(4);

const THROTTLED: &[&str] = &["Throttling", "ThrottlingException", "TooManyRequestsException", "RequestLimitExceeded"];
const EXPIRED: &[&str] = &["ExpiredToken", "ExpiredTokenException", "AADSTS700024", "AADSTS7000222"];
const UNTRUSTED: &[&str] = &["InvalidIdentityToken", "AADSTS70021", "AADSTS700211", "AADSTS700212", "AADSTS700213"];

/// What is asked of whom.
#[derive(Clone, Debug)]
pub(super) struct Question {
    pub service: &'static str,
    /// It follows "refused to".
    pub action: String,
    /// The next step, if the identity is not allowed.
    pub remedy: String,
}

pub(super) fn silence(service: &str) -> Problem {
    unanswered(service, "it gave no answer in time")
}

pub(super) fn unanswered(service: &str, cause: &str) -> Problem {
    let remedy = "it is retried; check the network and any proxy";
    Problem::new(Reason::Unreachable, format!("cannot reach {service}: {cause}: {remedy}"))
}

impl Question {
    pub fn refused(&self, answer: &Response<Bytes>, now: Timestamp) -> Problem {
        let date = answer.headers().get(header::DATE).map(|it| DateTimeParser::new().parse_timestamp(it.as_bytes()));
        let ahead = date.and_then(Result::ok).map(|theirs| now.duration_since(theirs)).unwrap_or_default();
        self.explain(answer.status().as_u16(), code(answer).as_deref(), ahead)
    }

    /// `ahead` is how far this machine's clock is ahead of the service's.
    pub fn explain(&self, status: u16, code: Option<&str>, ahead: SignedDuration) -> Problem {
        let is_among = |codes: &[&str]| code.is_some_and(|code| codes.contains(&code));
        let (reason, remedy) = match status {
            _ if status == 429 || is_among(THROTTLED) => {
                (Reason::Throttled, "it is retried; if this lasts, raise the quota there".to_owned())
            }
            500.. | ..400 => (Reason::ServerError, "it is retried; check that service and any proxy".to_owned()),
            404 => (Reason::Unreachable, "it does not exist there; check its name and the identity's account".into()),
            _ if ahead.abs() > MAX_SKEW => {
                let side = if ahead.is_positive() { "ahead of" } else { "behind" };
                (Reason::Unauthorized, format!("this machine's clock is minutes {side} that service's; set the clock"))
            }
            _ if is_among(EXPIRED) => {
                let remedy =
                    "the identity has expired; sign in again, or in a Pod check that its token file is renewed";
                (Reason::Unauthorized, remedy.to_owned())
            }
            _ if is_among(UNTRUSTED) => {
                let remedy = "have it trust the issuer, the subject and the audience of the ServiceAccount's token";
                (Reason::Unauthorized, remedy.to_owned())
            }
            403 => (Reason::Forbidden, self.remedy.clone()),
            _ => (Reason::Unauthorized, self.remedy.clone()),
        };
        let said = code.map_or_else(|| status_line(status), str::to_owned);
        Problem::new(reason, format!("{} refused to {} ({said}): {remedy}", self.service, self.action))
    }

    pub fn undecodable(&self) -> Problem {
        let Self { service, action, .. } = self;
        let message = format!("{service} was asked to {action}, and its answer cannot be read: check any proxy");
        Problem::new(Reason::ServerError, message)
    }
}

/// Each of the services has its own place for it.
fn code(answer: &Response<Bytes>) -> Option<String> {
    let text = String::from_utf8_lossy(answer.body());
    let body: Value = serde_json::from_str(&text).unwrap_or_default();
    let entra = body["error_codes"][0].as_u64().map(|number| format!("AADSTS{number}"));
    let in_header = answer.headers().get("x-amzn-errortype").and_then(|it| it.to_str().ok()?.split(':').next());
    let in_xml = text.split_once("<Code>").and_then(|(_, rest)| rest.split('<').next());
    let paths = ["/__type", "/error/status", "/error/code", "/errors/0/code", "/error", "/code"];
    let in_json = paths.into_iter().find_map(|path| body.pointer(path)?.as_str()?.rsplit('#').next());
    let code = entra.as_deref().or(in_header).or(in_json).or(in_xml)?;
    let is_word = (1..=40).contains(&code.len()) && code.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
    is_word.then(|| code.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_refusal_gets_its_remedy_and_none_of_the_services_words() {
        let question = Question { service: "STS", action: "answer".into(), remedy: "allow it".into() };
        let now: Timestamp = "2027-01-02T12:00:00Z".parse().unwrap();
        let xml = |code| format!("<Error><Code>{code}</Code><Message>hunter</Message></Error>");
        let entra = |code: u32| format!(r#"{{"error":"invalid_client","error_codes":[{code}],"trace_id":"hunter"}}"#);
        for (status, body, minute, reason, expected) in [
            (403, xml("AccessDenied"), "12:00", Reason::Forbidden, "(AccessDenied): allow it"),
            (400, xml("ExpiredTokenException"), "12:00", Reason::Unauthorized, "has expired"),
            (400, xml("InvalidIdentityToken"), "12:00", Reason::Unauthorized, "audience"),
            (400, xml("Throttling"), "12:20", Reason::Throttled, "quota"),
            (403, xml("SignatureDoesNotMatch"), "12:20", Reason::Unauthorized, "clock is minutes behind"),
            (401, entra(700024), "11:40", Reason::Unauthorized, "clock is minutes ahead"),
            (401, entra(700212), "12:01", Reason::Unauthorized, "(AADSTS700212): have it trust"),
            (403, r#"{"error":{"code":403,"status":"DENIED"}}"#.into(), "12:00", Reason::Forbidden, "(DENIED)"),
            (400, r#"{"error":"a hunter's words"}"#.into(), "12:00", Reason::Unauthorized, "HTTP 400"),
            (502, "hunter".into(), "12:00", Reason::ServerError, "HTTP 502"),
        ] {
            let answer = Response::builder().status(status).header("date", format!("Sat, 02 Jan 2027 {minute}:00 GMT"));
            let problem = question.refused(&answer.body(Bytes::from(body)).unwrap(), now);
            assert!(problem.message.contains(expected) && !problem.message.contains("hunter"), "{problem}");
            assert_eq!(problem.reason, reason, "{problem}");
        }
    }
}
