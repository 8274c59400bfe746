//! A host stays with the service whose Gateway has it. The same host twice on a port breaks the listener for both.

use super::{Board, decide::Case, queue::Wake, slot::Slot, verdict::Verdict};
use crate::{
    api::{Name, Reason},
    object::{Digest, Key, Owner, Problem, host_digest, hosts},
    plan::Want,
};

impl Board {
    /// For a service's own Gateway, the service and the hosts that it serves now.
    pub(super) fn served_hosts<'s>(&self, key: &'s Key, slot: &'s Slot) -> Option<(&'s Name, &'s [Digest])> {
        let (live, _) = self.ours(slot).filter(|(live, _)| !live.hosts.is_empty())?;
        is_a_services_own(key, slot).then_some((&key.name, &*live.hosts))
    }
}

impl Case<'_> {
    /// The plan gives a disputed host to the service that has it, but only once a report has said which that is.
    pub fn taken_host(&self, want: &Want) -> Option<Verdict> {
        let wanted = want
            .object()
            .filter(|_| self.key.kind.name() == "Gateway" && is_a_services_own(self.key, self.slot))?
            .content();
        let own = self.slot.live.as_ref().map_or(&[][..], |live| &live.hosts);
        let mut gained = hosts(&self.key.kind, &wanted).filter(|host| !own.contains(&host_digest(host)));
        let (service, (port, host)) = gained.find_map(|host| Some((self.keeper(&host)?, host)))?;
        let message =
            format!("{}: OptionalService/{service} serves {host} on port {port}: remove it from one", self.key);
        Some(Verdict::waiting(Wake::Sweep, Some(Problem::new(Reason::Conflict, message))))
    }

    /// The other service that has this host, and still wants it.
    fn keeper(&self, host: &(u16, String)) -> Option<&Name> {
        let digest = host_digest(host);
        self.board.in_namespace(&self.key.namespace).filter(|(key, _)| *key != self.key).find_map(|(key, slot)| {
            let (service, _) = self.board.served_hosts(key, slot).filter(|(_, served)| served.contains(&digest))?;
            let mut objects = slot.claims.iter().filter_map(|claim| claim.body.object());
            objects.any(|object| hosts(&key.kind, &object.content()).any(|it| it == *host)).then_some(service)
        })
    }
}

fn is_a_services_own(key: &Key, slot: &Slot) -> bool {
    slot.claims.iter().any(|claim| matches!(&claim.owner, Owner::Service(name) if *name == key.name))
}
