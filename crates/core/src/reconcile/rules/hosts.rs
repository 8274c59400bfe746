//! A host stays with the service whose Gateway has it. The same host twice on a port breaks the listener for both.

use chandler_api::{Name, Reason};

use crate::{
    object::{Digest, Key, Owner, Problem, host_digest, hosts},
    plan::Desired,
    reconcile::{decision::Decision, queue::Wake, tracked::TrackedObject, view::ObjectContext},
};

/// For a service's own Gateway, the service and the hosts that it serves now.
pub fn served_hosts<'a>(key: &'a Key, tracked: &'a TrackedObject) -> Option<(&'a Name, &'a [Digest])> {
    let (live, _) = tracked.ours().filter(|(live, _)| !live.hosts.is_empty())?;
    is_a_services_own(key, tracked).then_some((&key.name, &*live.hosts))
}

/// The plan gives a disputed host to the service that has it, but only once a report has said which that is.
pub fn taken_host(ctx: &ObjectContext, desired: &Desired) -> Option<Decision> {
    let wanted = desired
        .object()
        .filter(|_| ctx.key.kind.name() == "Gateway" && is_a_services_own(ctx.key, ctx.tracked))?
        .content();
    let own = ctx.tracked.live().map_or(&[][..], |live| &live.hosts);
    let mut gained = hosts(&ctx.key.kind, &wanted).filter(|host| !own.contains(&host_digest(host)));
    let (service, (port, host)) = gained.find_map(|host| Some((serving_service(ctx, &host)?, host)))?;
    let message = format!("{}: OptionalService/{service} serves {host} on port {port}: remove it from one", ctx.key);
    Some(Decision::waiting(Wake::Sweep, Some(Problem::new(Reason::Conflict, message).about(ctx.key))))
}

/// The other service that has this host, and still wants it.
fn serving_service<'a>(ctx: &'a ObjectContext, host: &(u16, String)) -> Option<&'a Name> {
    let digest = host_digest(host);
    ctx.view.objects.in_namespace(&ctx.key.namespace).filter(|(key, _)| *key != ctx.key).find_map(|(key, tracked)| {
        let (service, _) = served_hosts(key, tracked).filter(|(_, served)| served.contains(&digest))?;
        let mut objects = tracked.claims().iter().filter_map(|claim| claim.body.object());
        objects.any(|object| hosts(&key.kind, &object.content()).any(|it| it == *host)).then_some(service)
    })
}

fn is_a_services_own(key: &Key, tracked: &TrackedObject) -> bool {
    tracked.claims().iter().any(|claim| matches!(&claim.owner, Owner::Service(name) if *name == key.name))
}
