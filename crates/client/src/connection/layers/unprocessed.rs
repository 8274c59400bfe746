//! Sends a request again if the server is known not to have processed it, as after a graceful GOAWAY.

use std::{
    error::Error,
    future::{Ready, ready},
};

use h2::Reason;
use http::Request;
use hyper_util::client::legacy;
use kube::client::Body;
use tower::retry::Policy;

/// A server that turns every connection away must not be dialled without end.
const MOST_RESENDS: u8 = 4;

#[derive(Clone, Default)]
pub struct Unprocessed {
    resends: u8,
}

impl<R> Policy<Request<Body>, R, legacy::Error> for Unprocessed {
    type Future = Ready<()>;

    fn retry(&mut self, _: &mut Request<Body>, outcome: &mut Result<R, legacy::Error>) -> Option<Ready<()>> {
        let error = outcome.as_ref().err().filter(|_| self.resends < MOST_RESENDS)?;
        self.resends += 1;
        std::iter::successors(error.source(), |error| (*error).source()).any(is_unprocessed).then(|| ready(()))
    }

    fn clone_request(&mut self, request: &Request<Body>) -> Option<Request<Body>> {
        let mut copy = Request::new(request.body().try_clone()?);
        (*copy.method_mut(), *copy.uri_mut()) = (request.method().clone(), request.uri().clone());
        *copy.headers_mut() = request.headers().clone();
        Some(copy)
    }
}

/// A GOAWAY fails only the streams beyond the last that the server took. hyper cancels only what it has not sent.
fn is_unprocessed(error: &(dyn Error + 'static)) -> bool {
    match error.downcast_ref::<h2::Error>().filter(|error| error.is_remote()) {
        Some(error) if error.is_go_away() => error.reason() == Some(Reason::NO_ERROR),
        Some(error) => error.reason() == Some(Reason::REFUSED_STREAM),
        None => error.downcast_ref::<hyper::Error>().is_some_and(hyper::Error::is_canceled),
    }
}
