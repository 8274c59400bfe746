//! Runs the tasks of one pool, and ends them with it.

use std::sync::Arc;

use tokio_util::sync::{CancellationToken, DropGuard};

/// While hyper waits for a free stream, it does not notice that its client is gone. A server that grants no stream, and
/// answers pings, would keep the socket and its tasks for ever.
#[derive(Clone)]
pub struct Executor(CancellationToken);

impl Executor {
    /// The tasks are cancelled when the last clone of the guard is dropped.
    pub fn new() -> (Self, Arc<DropGuard>) {
        let token = CancellationToken::new();
        (Self(token.clone()), Arc::new(token.drop_guard()))
    }
}

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Executor {
    fn execute(&self, task: F) {
        tokio::spawn(self.0.clone().run_until_cancelled_owned(task));
    }
}
