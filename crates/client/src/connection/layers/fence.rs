//! Stops the writes of a replica that does not lead.

use chandler_core::object::{Cause, Failure};

use super::{Answer, Guard, RequestInfo};
use crate::Fence;

#[derive(Clone)]
pub struct WriteFence(pub Fence);

impl<B: Send> Guard<B> for WriteFence {
    type Body = B;

    async fn around(self, request: RequestInfo, answer: impl Future<Output = Answer<B>> + Send) -> Answer<B> {
        // A write that is still dialling when the fence lapses must not go out afterwards.
        tokio::select! {
            biased;
            () = self.0.lapsed(), if request.is_write => {
                Err(Failure::new(Cause::Fenced, "this replica does not lead, so it may not write").into())
            }
            answer = answer => answer,
        }
    }
}
