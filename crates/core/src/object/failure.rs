//! A failed request, as a cause to act on and one line to show.
//!
//! The line goes into a status, so it holds no credential, and it is the same for the same fault:
//! a line that changed with each attempt would cause a status write each time.

use std::sync::LazyLock;

use kube_core::Status;
use regex::Regex;

use super::server_message::without_dump;
use crate::clip::one_line;

/// The longest [`Failure::detail`].
pub const MAX_DETAIL_BYTES: usize = 500;
/// The reason that kube gives to a Status that it made out of a raw response body.
pub const RAW_BODY_REASON: &str = "Failed to parse error data";

/// Why a request failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct Failure {
    pub cause: Cause,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    /// No answer: refused, timed out, or cut off.
    Unreachable,
    Tls,
    /// 401.
    Unauthorized,
    /// 403.
    Forbidden,
    /// 404.
    NotFound,
    /// 409, for an object that already exists too.
    Conflict,
    /// 410: list again.
    Gone,
    /// Any other 4xx, or a request that could not be built.
    Invalid,
    /// 429.
    Throttled,
    /// 5xx and 408.
    Server,
    /// An answer that is not what was asked for.
    Undecodable,
    /// An answer that passes a limit of size.
    TooLarge,
    /// A list whose pages do not run out.
    EndlessList,
    /// A write that this replica may not make, since it does not lead.
    Fenced,
}

impl Failure {
    pub fn too_large(what: &str, max_bytes: usize) -> Self {
        Self::new(Cause::TooLarge, format!("{what} is larger than {max_bytes} bytes"))
    }

    /// `detail` is scrubbed and cut to one line.
    pub fn new(cause: Cause, detail: impl AsRef<str>) -> Self {
        let line = one_line(&without_dump(detail.as_ref()), 16 * MAX_DETAIL_BYTES);
        Self { cause, detail: one_line(&scrub(&line), MAX_DETAIL_BYTES) }
    }

    /// The decoder's own message would quote the answer.
    pub fn undecodable() -> Self {
        Self::new(Cause::Undecodable, "the answer is not the Kubernetes JSON that was asked for")
    }
}

/// Removes what differs between two attempts, and tokens that a webhook may have quoted back.
fn scrub(detail: &str) -> String {
    static RULES: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
        [
            // A JSON Web Token, as it is or in a Secret's base64.
            (r"(?:eyJ|ZXlK)[A-Za-z0-9_.+/=-]{20,}", "<redacted>"),
            (r":[0-9]+->", "->"),
            (r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]{8,}(?:Z|[+-][0-9:]{5})", "<time>"),
            (r"(resource version): [0-9]+(?: \([0-9]+\)|, current: [0-9]+)", "$1"),
        ]
        .map(|(pattern, replacement)| (Regex::new(pattern).expect("the pattern is valid"), replacement))
    });
    RULES.iter().fold(detail.to_owned(), |text, (pattern, replacement)| pattern.replace_all(&text, *replacement).into())
}

/// `HTTP 503 Service Unavailable`.
pub fn status_line(code: u16) -> String {
    let name = http::StatusCode::from_u16(code).ok().and_then(|code| code.canonical_reason());
    format!("HTTP {code} {}", name.unwrap_or_default()).trim_end().to_owned()
}

impl From<&Status> for Failure {
    fn from(status: &Status) -> Self {
        let cause = match status.code {
            401 => Cause::Unauthorized,
            403 => Cause::Forbidden,
            404 => Cause::NotFound,
            409 => Cause::Conflict,
            410 => Cause::Gone,
            429 => Cause::Throttled,
            408 | 500.. => Cause::Server,
            400.. => Cause::Invalid,
            // Any JSON map decodes as a Status, so kube offers one for a watch event that it cannot read.
            _ => return Self::undecodable(),
        };
        if status.message.is_empty() || status.reason == RAW_BODY_REASON {
            Self::new(cause, status_line(status.code))
        } else {
            Self::new(cause, &status.message)
        }
    }
}
