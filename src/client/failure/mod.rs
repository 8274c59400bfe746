//! Turns the errors of kube and of the transport into a [`Failure`].

#[cfg(test)]
mod tests;
mod tls;

use std::{error::Error, io};

use crate::object::{Cause, Failure};

impl Failure {
    /// Explains an error of the transport by the deepest of its sources.
    pub(in crate::client) fn transport(error: &(dyn Error + 'static)) -> Self {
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
