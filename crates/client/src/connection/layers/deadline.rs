//! Gives up on a request whose answer does not begin.

use std::time::Duration;

use chandler_core::object::{Cause, Failure};

use super::{Answer, Guard, RequestInfo};

#[derive(Clone)]
pub struct Deadline {
    pub read: Duration,
    pub write: Duration,
    pub probe: Duration,
}

impl<B> Guard<B> for Deadline {
    type Body = B;

    async fn around(self, request: RequestInfo, answer: impl Future<Output = Answer<B>> + Send) -> Answer<B> {
        crate::probe::allow(self.probe);
        let limit = if request.is_write { self.write } else { self.read };
        let late = |_| Failure::new(Cause::Unreachable, format!("no answer within {limit:?}"));
        tokio::time::timeout(limit, answer).await.map_err(late)?
    }
}
