//! The task that fetches one file or artifact, and tries again after a failure.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use chandler_api::{Name, Reason};
use chandler_core::{
    object::{Key, Kind, Problem},
    plan::{Library, Recipe},
    reconcile::doubling,
};
use chandler_fetch::{ContentStore, Setback, Workshop};
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, sleep_until},
};

use crate::{
    process::when,
    provisioner::{Shared, cache::Urgency},
};

#[derive(Clone, Default, PartialEq)]
pub struct Demand {
    /// Each with the clusters that need it.
    pub recipes: HashMap<Arc<Recipe>, BTreeSet<Name>>,
    /// An edit of the service may mend what failed.
    pub generation: i64,
}

/// What all the suppliers of one service have made.
#[derive(Default)]
pub struct Stock {
    pub library: Library,
    pub is_new: bool,
}

struct Supplier {
    shared: Arc<Shared>,
    stock: Arc<Mutex<Stock>>,
    workshop: Workshop<ContentStore>,
    /// What has failed since the last retry, and would for any recipe.
    blocked: Option<Problem>,
    retry_at: Option<Instant>,
    failures: u32,
}

pub async fn supply(
    shared: Arc<Shared>,
    store: ContentStore,
    stock: Arc<Mutex<Stock>>,
    mut demand: watch::Receiver<Demand>,
) {
    let mut supplier =
        Supplier { shared, stock, workshop: Workshop::new(store), blocked: None, retry_at: None, failures: 0 };
    let (mut last_generation, mut is_retry) = (0, false);
    loop {
        let Demand { recipes, generation } = demand.borrow_and_update().clone();
        let secret = recipes.keys().find_map(|recipe| recipe.secret.clone());
        let mut secret =
            secret.map(|name| supplier.shared.secrets.listen(Key::new(Kind::Secret, supplier.shared.home(), name)));
        is_retry |= std::mem::replace(&mut last_generation, generation) != generation;
        if is_retry {
            (supplier.blocked, supplier.retry_at) = (None, None);
        }
        for recipe in recipes.keys() {
            let is_due = supplier.stock.lock().library.bundles.get(recipe).is_none_or(|made| made.is_err() && is_retry);
            let mut demand = demand.clone();
            tokio::select! {
                () = supplier.make(recipe), if is_due => {}
                () = async { drop(demand.wait_for(|it| !it.recipes.contains_key(recipe)).await) }, if is_due => {}
                else => {}
            }
        }
        supplier.failures = supplier.retry_at.map_or(0, |_| supplier.failures.saturating_add(u32::from(is_retry)));
        is_retry = tokio::select! {
            changed = demand.changed() => if changed.is_ok() { false } else { return },
            Ok(()) = when(secret.as_mut().map(watch::Receiver::changed)) => true,
            () = when(supplier.retry_at.map(sleep_until)) => true,
        };
    }
}

impl Supplier {
    async fn make(&mut self, recipe: &Arc<Recipe>) {
        let made = match self.blocked.clone() {
            Some(problem) => Err(problem),
            None => self.workshop.make(recipe).await.map_err(|setback| self.note(setback)),
        };
        let mut stock = self.stock.lock();
        let before = stock.library.bundles.insert(recipe.clone(), made.clone());
        if made.is_ok() || before.and_then(Result::err) != made.err() {
            stock.is_new = true;
            self.shared.announce(Urgency::Change);
        }
    }

    fn note(&mut self, setback: Setback) -> Problem {
        let at = Instant::now() + pause_after(&setback, self.failures);
        self.retry_at = Some(self.retry_at.map_or(at, |earlier| earlier.min(at)));
        self.blocked = setback.is_general.then(|| setback.problem.clone());
        setback.problem
    }
}

/// Content that is wrong is seldom mended by waiting.
pub fn pause_after(setback: &Setback, failures: u32) -> Duration {
    let (first, longest) = match setback.problem.reason {
        Reason::InvalidContent => (60, 3600),
        Reason::FetchFailed => (1, 60),
        _ => (1, 8),
    };
    doubling(Duration::from_secs(first), failures, Duration::from_secs(longest))
        .max(setback.retry_after.unwrap_or_default())
}
