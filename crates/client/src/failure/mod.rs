//! Turns the errors of kube and of the transport into a [`Failure`].

#[cfg(test)]
mod tests;
mod tls;

use std::{error::Error, io};

use chandler_core::object::{Cause, Failure};

/// Explains an error of the transport by the deepest of its sources.
pub(crate) fn transport(error: &(dyn Error + 'static)) -> Failure {
    let (mut root, mut cut_off) = (error, false);
    for link in std::iter::successors(Some(error), |error| source(*error)).take(32) {
        if let Some(failure) = link.downcast_ref::<Failure>() {
            return failure.clone();
        }
        if let Some(error) = link.downcast_ref::<rustls::Error>() {
            return Failure::new(Cause::Tls, tls::explain(error));
        }
        if link.is::<kube::client::AuthError>() {
            return Failure::new(Cause::Unauthorized, "the operator's own credential could not be loaded");
        }
        cut_off |= is_cut_off(link);
        root = link;
    }
    if cut_off {
        return Failure::new(Cause::Unreachable, "the connection was closed, or stopped answering");
    }
    let words = root.to_string();
    Failure::new(Cause::Unreachable, words.split(" (os error").next().unwrap_or_default())
}

/// One lost connection shows as any of these, depending on which side noticed first.
fn is_cut_off(error: &(dyn Error + 'static)) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    if let Some(error) = error.downcast_ref::<hyper::Error>() {
        let is_io = error.source().is_some_and(|source| source.is::<io::Error>());
        return is_io
            || error.is_timeout()
            || error.is_incomplete_message()
            || error.is_canceled()
            || error.is_closed();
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

/// The cause of one of kube's errors, in words that quote no credential.
pub fn classify(error: kube::Error) -> Failure {
    use kube::Error as E;
    match &error {
        E::Api(status) => Failure::from(&**status),
        E::SerdeError(error) => crate::json::explain(error),
        E::FromUtf8(_) | E::LinesCodecMaxLineLengthExceeded => Failure::undecodable(),
        E::ReadEvents(io) if io.kind() == io::ErrorKind::InvalidData => Failure::undecodable(),
        E::Discovery(problem) => Failure::new(Cause::NotFound, problem.to_string()),
        E::BuildRequest(kube::core::request::Error::Validation(problem)) => Failure::new(Cause::Invalid, problem),
        E::BuildRequest(_) | E::HttpError(_) => {
            Failure::new(Cause::Invalid, "the request could not be built; check the object's name and namespace")
        }
        // These quote the kubeconfig or the proxy's URL.
        E::InferConfig(_)
        | E::InferKubeconfig(_)
        | E::ProxyProtocolUnsupported { .. }
        | E::ProxyProtocolDisabled { .. } => Failure::new(Cause::Invalid, "the kubeconfig cannot be used"),
        E::RustlsTls(_) => Failure { cause: Cause::Tls, ..transport(&error) },
        _ => transport(&error),
    }
}
