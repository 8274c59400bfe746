//! A host stays with the service whose Gateway has it. The same host twice on a port breaks the listener for both.

use chandler_api::{Name, Reason};

use super::{Reconciler, decide::ObjectContext, decision::Decision, queue::Wake, tracked::TrackedObject};
use crate::{
    object::{Digest, Key, Owner, Problem, host_digest, hosts},
    plan::Desired,
};

impl Reconciler {
    /// For a service's own Gateway, the service and the hosts that it serves now.
    pub(super) fn served_hosts<'s>(
        &self,
        key: &'s Key,
        tracked: &'s TrackedObject,
    ) -> Option<(&'s Name, &'s [Digest])> {
        let (live, _) = self.ours(tracked).filter(|(live, _)| !live.hosts.is_empty())?;
        is_a_services_own(key, tracked).then_some((&key.name, &*live.hosts))
    }
}

impl ObjectContext<'_> {
    /// The plan gives a disputed host to the service that has it, but only once a report has said which that is.
    pub fn taken_host(&self, desired: &Desired) -> Option<Decision> {
        let wanted = desired
            .object()
            .filter(|_| self.key.kind.name() == "Gateway" && is_a_services_own(self.key, self.tracked))?
            .content();
        let own = self.tracked.live.as_ref().map_or(&[][..], |live| &live.hosts);
        let mut gained = hosts(&self.key.kind, &wanted).filter(|host| !own.contains(&host_digest(host)));
        let (service, (port, host)) = gained.find_map(|host| Some((self.keeper(&host)?, host)))?;
        let message =
            format!("{}: OptionalService/{service} serves {host} on port {port}: remove it from one", self.key);
        Some(Decision::waiting(Wake::Sweep, Some(Problem::new(Reason::Conflict, message).about(self.key))))
    }

    /// The other service that has this host, and still wants it.
    fn keeper(&self, host: &(u16, String)) -> Option<&Name> {
        let digest = host_digest(host);
        self.reconciler.objects.in_namespace(&self.key.namespace).filter(|(key, _)| *key != self.key).find_map(
            |(key, tracked)| {
                let (service, _) =
                    self.reconciler.served_hosts(key, tracked).filter(|(_, served)| served.contains(&digest))?;
                let mut objects = tracked.claims.iter().filter_map(|claim| claim.body.object());
                objects.any(|object| hosts(&key.kind, &object.content()).any(|it| it == *host)).then_some(service)
            },
        )
    }
}

fn is_a_services_own(key: &Key, tracked: &TrackedObject) -> bool {
    tracked.claims.iter().any(|claim| matches!(&claim.owner, Owner::Service(name) if *name == key.name))
}
