//! Deletes the stored renders that no member has, has had lately, or is about to get.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
    time::Duration,
};

use chandler_core::{
    object::{ChartInput, Digest},
    plan::Plan,
};
use chandler_fetch::{ClusterArtifactStore, RecordName};
use jiff::{SignedDuration, Timestamp};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use super::renders::FleetFacts;
use crate::provisioner::Shared;

/// Changes come in crowds.
const PAUSE: Duration = Duration::from_secs(3);
/// A render is stored before any member or plan shows that it is needed.
const GRACE: SignedDuration = SignedDuration::from_mins(10);

#[derive(Default, PartialEq)]
pub struct NeededRenders {
    names: HashSet<RecordName>,
    /// The releases that some service names.
    named: BTreeSet<Digest>,
    /// The members that are not being served, by the digests of their identities.
    unreported: BTreeSet<Digest>,
}

impl NeededRenders {
    pub fn new(plan: &Plan, members: &FleetFacts) -> Self {
        let mut this = Self::default();
        for sources in plan.owners.values().filter_map(|it| it.sources.as_ref()) {
            this.named.extend(&sources.release_ids);
        }
        for (name, identity) in plan.fleet().members.values().filter_map(|it| Some((&it.name, it.identity()?))) {
            let member = Digest::of([identity.as_str()]);
            let Some(facts) = members.get(name) else {
                this.unreported.insert(member);
                continue;
            };
            for (id, state) in &facts.journal.releases {
                state.history.iter().for_each(|(input, _)| this.add(*id, member, *input));
            }
            plan.releases(&chandler_core::plan::Target::Member(name.clone()))
                .for_each(|(_, it)| this.add(it.id, member, it.input));
        }
        this
    }

    fn add(&mut self, release: Digest, member: Digest, input: ChartInput) {
        let names = [
            RecordName::Base(release, input.chart),
            RecordName::Shared(release, input),
            RecordName::Member(release, member),
        ];
        self.names.extend(names);
    }

    fn has(&self, name: RecordName) -> bool {
        self.names.contains(&name)
            || match name {
                RecordName::Member(release, member) => {
                    self.named.contains(&release) && self.unreported.contains(&member)
                }
                // A member that has not been heard may have any of these.
                RecordName::Base(release, _) => self.named.contains(&release) && !self.unreported.is_empty(),
                RecordName::Shared(release, _) => {
                    self.named.contains(&release)
                        && (!self.unreported.is_empty() || self.names.iter().all(|it| it.release() != release))
                }
            }
    }
}

pub async fn tidy(shared: Arc<Shared>, store: ClusterArtifactStore, mut needed: watch::Receiver<Arc<NeededRenders>>) {
    loop {
        sleep(PAUSE).await;
        needed.mark_unchanged();
        let mut is_unfinished = false;
        let keeps = |name: &str, created: Option<Timestamp>| {
            let (needed, Some(name)) = (needed.borrow(), RecordName::parse(name)) else { return true };
            let is_new =
                needed.named.contains(&name.release()) && created.is_none_or(|at| Timestamp::now() < at + GRACE);
            is_unfinished |= is_new && !needed.has(name);
            is_new || needed.has(name)
        };
        if store.retain(keeps, &shared.discarded).await.is_ok() {
            let longest = if is_unfinished { GRACE.unsigned_abs() } else { Duration::MAX };
            if let Ok(Err(_)) = timeout(longest, needed.changed()).await {
                return;
            }
        }
    }
}
