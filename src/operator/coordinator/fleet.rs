//! Who is in the fleet, before the ledger has its say.

use std::sync::Arc;

use super::Coordinator;
use crate::{
    api::{API_VERSION, PlatformSpec, Reason},
    client::request,
    ledger::{Ledger, Listing},
    object::{Problem, is_terminating},
    operator::provisioner::cache::{Entry, Parsed, Snapshot},
    plan::Fleet,
};

impl Coordinator {
    /// The Platform as its spec lists it; else why nothing can be planned.
    pub(super) async fn listed(
        &mut self,
        snapshot: &Snapshot,
    ) -> Result<(Fleet, Option<Arc<PlatformSpec>>), Option<Problem>> {
        let (mut fleet, spec) = match &snapshot.platform {
            Some(Entry { uid, parsed: Parsed::Platform(spec, unreadable), .. }) => {
                self.deletion_confirmed = false;
                let error = unreadable.as_ref().map(|it| Problem::new(Reason::InvalidSpec, &it.error));
                let spec = spec.as_ref().ok_or_else(|| error.clone())?;
                let mut fleet = Fleet::from_spec(&self.name, uid, spec, self.shared.home(), self.own_ca.as_deref());
                fleet.model = self.model.load(&self.shared, spec).await;
                fleet.server = error.map_or(fleet.server, Err);
                (fleet, Some(spec.clone()))
            }
            _ => {
                if !self.deletion_confirmed {
                    let path = format!("/apis/{API_VERSION}/platforms/{}", self.name);
                    let found = request::get_optional(&self.shared.provisioner.client, &path).await.or(Err(None))?;
                    self.deletion_confirmed = found.is_none_or(|object| is_terminating(&object));
                }
                self.deletion_confirmed.then(|| (Fleet::deleted(&self.name), None)).ok_or(None)?
            }
        };
        (fleet.guards, fleet.rivals) = (Arc::new(snapshot.guards.clone()), snapshot.rivals.clone());
        Ok((fleet, spec))
    }

    /// Adds the discovered members, and guards their kubeconfigs.
    pub(super) fn discover(
        &mut self,
        ledger: &mut Ledger,
        fleet: &mut Fleet,
        spec: Option<&PlatformSpec>,
    ) -> Vec<Problem> {
        let listings = self.searches.listings(&self.shared, spec.map_or(&[], |spec| &spec.discovery));
        let Some(spec) = spec else { return Vec::new() };
        let problems = ledger.discover(spec, &listings, self.shared.home());
        ledger.add_discovered(fleet, spec);
        fleet.probing = listings.iter().any(|listing| !listing.complete && listing.trouble.is_none());
        // Where the kind is not installed, there is nothing to find.
        let is_unlisted =
            |it: &Listing| !it.complete && it.trouble.as_ref().is_none_or(|it| it.reason != Reason::NotDiscovered);
        for (rule, _) in spec.discovery.iter().zip(&listings).filter(|(_, listing)| is_unlisted(listing)) {
            let namespaces = rule.search().map_or(&[][..], |(_, search)| search.namespaces(self.shared.home()));
            Arc::make_mut(&mut fleet.guards).add_unlisted(namespaces);
        }
        let found = listings.iter().flat_map(|listing| listing.found.values()).map(|found| &found.cluster);
        for cluster in found.chain(ledger.discovered.values()) {
            Arc::make_mut(&mut fleet.guards).add_kubeconfig(&cluster.kubeconfig);
        }
        problems
    }
}
