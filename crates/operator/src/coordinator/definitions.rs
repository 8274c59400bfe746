//! Reads the CRD of a kind whenever one of its objects has gone, before any plan goes without that object.

use std::collections::BTreeMap;

use chandler_api::{Name, Reason, Side};
use chandler_core::{
    inputs::{OwnKind, Snapshot},
    ledger::Ledger,
    object::{Problem, explain},
};
use futures::future::join_all;

use crate::provisioner::{Shared, definitions};

/// The kinds whose objects put something on members.
const KINDS: [OwnKind; 4] = [OwnKind::Classes, OwnKind::Namespaces, OwnKind::Services, OwnKind::Refreshes];

/// For each kind, the UID of its CRD, and how many of its objects had gone when that was read.
#[derive(Default)]
pub struct Definitions(BTreeMap<OwnKind, (Name, u64)>);

impl Definitions {
    /// Returns what [`chandler_core::ledger::Evidence`] needs, and why the Platform has to be frozen, if it has.
    pub async fn read(
        &mut self,
        shared: &Shared,
        (snapshot, removals): (&Snapshot, &BTreeMap<OwnKind, u64>),
        ledger: &Ledger,
    ) -> (BTreeMap<Name, (Name, bool)>, Option<Problem>) {
        let name = |kind: OwnKind| Name::new(kind.served().0.name());
        let is_recorded = |kind| ledger.definitions.contains_key(&name(kind));
        let is_in_use =
            |kind| snapshot.objects.range((kind, Name::default())..).next().is_some_and(|(id, _)| id.0 == kind);
        let count = |kind| removals.get(&kind).copied().unwrap_or(0);
        self.0.retain(|kind, (_, at)| *at == count(*kind) && is_recorded(*kind));
        let due =
            KINDS.into_iter().filter(|kind| !self.0.contains_key(kind) && (is_recorded(*kind) || is_in_use(*kind)));
        let reads = due.map(async |kind| (kind, definitions::uid(&shared.provisioner.client, kind).await));
        let mut doubt = None;
        for (kind, read) in join_all(reads).await {
            let subject = format!("CustomResourceDefinition/{}", definitions::name(kind));
            match read {
                Ok(Some(uid)) => drop(self.0.insert(kind, (uid, count(kind)))),
                Ok(None) => {
                    let message = format!("{subject} was deleted, so members are left as they are: install it again");
                    doubt = Some(Problem::new(Reason::KindMissing, message));
                }
                Err(failure) if is_recorded(kind) => {
                    let resource = ("apiextensions.k8s.io", "customresourcedefinitions");
                    doubt = Some(explain(&subject, Side::Provisioner, resource, &failure));
                }
                Err(_) => {}
            }
        }
        (self.0.iter().map(|(kind, (uid, _))| (name(*kind), (uid.clone(), is_in_use(*kind)))).collect(), doubt)
    }
}
