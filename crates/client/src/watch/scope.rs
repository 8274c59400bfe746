//! What one watch shares with the code that kube-runtime's `watcher` calls for it.
//!
//! The watcher passes no context to the client's layers or to an object's `Deserialize`. Both run while the watcher is
//! polled, so a task-local reaches them. A client for each watch would do the same at 20 KiB a watch.

use std::sync::Arc;

use chandler_core::object::Failure;
use futures::{Stream, StreamExt, stream};
use parking_lot::Mutex;

use crate::{json::ParseBudget, page::ListProgress};

tokio::task_local! {
    static SCOPE: Scope;
}

struct Scope {
    list: Arc<Mutex<List>>,
    skips_list: bool,
    /// One poll parses one page or one event.
    budget: ParseBudget,
}

#[derive(Default)]
struct List {
    progress: ListProgress,
    objects_on_page: usize,
}

/// Polls a watcher within a scope of its own. The watcher must be dropped at its first error, so that it lists only once.
pub(super) fn enter<S: Stream + Unpin>(mut watcher: S, skips_list: bool) -> impl Stream<Item = S::Item> {
    let list = Arc::<Mutex<List>>::default();
    stream::poll_fn(move |context| {
        let scope = Scope { list: list.clone(), skips_list, budget: ParseBudget::default() };
        SCOPE.sync_scope(scope, || watcher.poll_next_unpin(context))
    })
}

pub(crate) fn is_entered() -> bool {
    SCOPE.try_with(|_| ()).is_ok()
}

/// Counts an object, and has `parse` read it within what is left for its page. It must be called within a scope.
pub(super) fn parse_object<T>(parse: impl FnOnce(&ParseBudget) -> T) -> T {
    SCOPE.with(|scope| {
        scope.list.lock().objects_on_page += 1;
        parse(&scope.budget)
    })
}

/// Fails if the list has gone on for too long to ask for another page. Outside a scope it does nothing.
pub(crate) fn turn_page() -> Result<(), Failure> {
    let turned = SCOPE.try_with(|scope| {
        let List { progress, objects_on_page } = &mut *scope.list.lock();
        progress.turn_page(std::mem::take(objects_on_page))
    });
    turned.unwrap_or(Ok(()))
}

/// Whether the list serves only to learn the current version.
pub(crate) fn skips_list() -> bool {
    SCOPE.try_with(|scope| scope.skips_list).unwrap_or(false)
}
