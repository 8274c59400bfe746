//! Turns a failed request into a cause to act on and one line to show.
//!
//! The line goes into a status, so it holds no credential, and it is the same for the same fault:
//! a line that changed with each attempt would cause a status write each time.

#[cfg(test)]
mod tests;
mod tls;

use std::{borrow::Cow, error::Error, io, sync::LazyLock};

use kube::core::Status;
use regex::Regex;

use crate::clip::one_line;

/// The longest [`Failure::detail`].
pub const MAX_DETAIL_BYTES: usize = 500;
/// The reason that kube gives to a Status that it made out of a raw response body.
const RAW_BODY_REASON: &str = "Failed to parse error data";

/// Why a request failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct Failure {
    pub cause: Cause,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// An answer that is too large, or not what was asked for.
    Undecodable,
    /// A write that this replica may not make, since it does not lead.
    Fenced,
}

const TOO_LARGE: &str = "is larger than";

impl Failure {
    pub(crate) fn too_large(what: &str, max_bytes: usize) -> Self {
        Self::new(Cause::Undecodable, format!("{what} {TOO_LARGE} {max_bytes} bytes"))
    }

    pub(crate) fn is_too_large(&self) -> bool {
        self.cause == Cause::Undecodable && self.detail.contains(TOO_LARGE)
    }

    /// `detail` is scrubbed and cut to one line.
    pub fn new(cause: Cause, detail: impl AsRef<str>) -> Self {
        let line = one_line(&without_dump(detail.as_ref()), 16 * MAX_DETAIL_BYTES);
        Self { cause, detail: one_line(&scrub(&line), MAX_DETAIL_BYTES) }
    }

    /// The decoder's own message would quote the answer.
    fn undecodable() -> Self {
        Self::new(Cause::Undecodable, "the answer is not the Kubernetes JSON that was asked for")
    }

    /// Explains an error of the transport by the deepest of its sources.
    pub(super) fn transport(error: &(dyn Error + 'static)) -> Self {
        let (mut root, mut cut_off) = (error, false);
        for link in std::iter::successors(Some(error), |error| source(*error)).take(32) {
            if let Some(failure) = link.downcast_ref::<Self>() {
                return failure.clone();
            }
            if let Some(error) = link.downcast_ref::<rustls::Error>() {
                return Self::new(Cause::Tls, tls::explain(error));
            }
            if link.is::<kube::client::AuthError>() {
                return Self::new(Cause::Unauthorized, "the operator's own credential could not be loaded");
            }
            cut_off |= is_cut_off(link);
            root = link;
        }
        if cut_off {
            return Self::new(Cause::Unreachable, "the connection was closed, or stopped answering");
        }
        let words = root.to_string();
        Self::new(Cause::Unreachable, words.split(" (os error").next().unwrap_or_default())
    }
}

/// One lost connection shows as any of these, depending on which side noticed first.
fn is_cut_off(error: &(dyn Error + 'static)) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    if let Some(error) = error.downcast_ref::<hyper::Error>() {
        return error.is_timeout() || error.is_incomplete_message() || error.is_canceled() || error.is_closed();
    }
    if let Some(error) = error.downcast_ref::<h2::Error>() {
        return error.is_io() || error.is_go_away();
    }
    let kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
    matches!(kind, Some(BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof))
}

/// `io::Error::source` skips the error that it wraps.
fn source<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(inner) => Some(inner),
        None => error.source(),
    }
}

/// An API server quotes a refused structure whole, before it says what is wrong with it.
fn without_dump(detail: &str) -> Cow<'_, str> {
    static DUMP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)Invalid value: [\w.&*\[\]]*\{.*\}\]?: ").expect("the pattern is valid"));
    DUMP.replace(detail, "Invalid value: ")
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
pub(super) fn status_line(code: u16) -> String {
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

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        use kube::Error as E;
        match &error {
            E::Api(status) => Self::from(&**status),
            E::SerdeError(_) | E::FromUtf8(_) | E::LinesCodecMaxLineLengthExceeded => Self::undecodable(),
            E::ReadEvents(io) if io.kind() == io::ErrorKind::InvalidData => Self::undecodable(),
            E::Discovery(problem) => Self::new(Cause::NotFound, problem.to_string()),
            E::BuildRequest(kube::core::request::Error::Validation(problem)) => Self::new(Cause::Invalid, problem),
            E::BuildRequest(_) | E::HttpError(_) => {
                Self::new(Cause::Invalid, "the request could not be built; check the object's name and namespace")
            }
            // These quote the kubeconfig or the proxy's URL.
            E::InferConfig(_)
            | E::InferKubeconfig(_)
            | E::ProxyProtocolUnsupported { .. }
            | E::ProxyProtocolDisabled { .. } => Self::new(Cause::Invalid, "the kubeconfig cannot be used"),
            E::RustlsTls(_) => Self { cause: Cause::Tls, ..Self::transport(&error) },
            _ => Self::transport(&error),
        }
    }
}
