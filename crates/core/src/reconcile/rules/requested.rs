//! Keeps a request out of a Namespace that was not made for it.

use chandler_api::{Name, Reason, keys};

use crate::{
    object::{Key, Kind, Owner, Problem},
    plan::{Body, Claim},
    reconcile::{decision::Decision, queue::Wake, tracked::TrackedObject, view::ObjectContext},
};

/// The owners of claims on this object whose Namespace is someone else's on this cluster.
pub fn barred(ctx: &ObjectContext) -> Vec<(Owner, Problem)> {
    let bar = |(owner, by, key): (&Owner, &Name, Key)| {
        let namespace = ctx.view.objects.get(&key).filter(|tracked| tracked.live().is_some())?;
        let message = || {
            if namespace.live().is_some_and(|live| live.requested_by.as_deref() == Some(by)) {
                return format!(
                    "{key} was made for an earlier team called {by}, so it is left alone: choose another name, or \
                     ask the platform team to hand it over with the annotation {} on Namespace/{by}",
                    keys::INHERITS
                );
            }
            let remedy = format!("choose another name, or have its owner annotate it with {}={by}", keys::REQUESTED_BY);
            format!("{key} exists already and was not made for this request, so it is left alone: {remedy}")
        };
        (!is_for(namespace, owner, by)).then(|| (owner.clone(), Problem::new(Reason::RequestRefused, message())))
    };
    requests(ctx).filter_map(bar).collect()
}

/// Nothing is created for a request until it is known whose its Namespace is. What lies in that Namespace waits
/// for it anyway, once the Namespaces are listed.
pub fn awaits_requested_namespace(ctx: &ObjectContext) -> Option<Decision> {
    let is_listed = || ctx.view.kinds.get(&Kind::Namespace).is_some_and(|state| state.is_listed());
    let is_awaited = |(.., key): (_, _, Key)| {
        key != *ctx.key
            && !(key.name == ctx.key.namespace && is_listed())
            && ctx.view.objects.get(&key).is_none_or(|tracked| tracked.live().is_none())
    };
    requests(ctx).any(is_awaited).then(|| Decision::waiting(Wake::Sweep, None))
}

/// For each claim of a requested namespace: its owner, who asked, and the Namespace.
fn requests<'a>(ctx: &'a ObjectContext) -> impl Iterator<Item = (&'a Owner, &'a Name, Key)> {
    let owners = ctx.tracked.claims().iter().map(|claim| &claim.owner);
    owners.filter(|owner| matches!(owner, Owner::Namespace(_))).filter_map(|owner| {
        let requested = ctx.cluster().plan().owners.get(owner)?.requested.as_ref()?;
        Some((owner, &requested.by, Key::cluster_scoped(Kind::Namespace, owner.name().clone())))
    })
}

/// The record counts too, so that an annotation which someone takes off is put back like any other.
fn is_for(namespace: &TrackedObject, owner: &Owner, by: &Name) -> bool {
    let binding = |claim: &'_ Claim| match &claim.body {
        Body::Namespace(share, _) if claim.owner == *owner => share.annotations.get(keys::REQUESTED_BY_UID).cloned(),
        _ => None,
    };
    let accepted = namespace.claims().iter().find_map(binding);
    let is_team = |name: Option<&str>, uids: Option<&str>| {
        let uid = uids.and_then(|uids| uids.split(',').next());
        name == Some(by) && uid.zip(accepted.as_ref()).is_none_or(|(uid, all)| all.split(',').any(|it| it == uid))
    };
    let recorded = namespace.owned().and_then(|owned| owned.record().shares.get(owner));
    let noted = |key| recorded?.annotations.get(key).map(String::as_str);
    let is_marked = namespace.live().is_some_and(|live| {
        is_team(live.requested_by.as_deref().map(Name::as_str), live.requested_by_uid.as_deref().map(Name::as_str))
    });
    is_marked || is_team(noted(keys::REQUESTED_BY), noted(keys::REQUESTED_BY_UID))
}
