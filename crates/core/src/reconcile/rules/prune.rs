//! What becomes of an object that nobody wants any more: the rules of deletion.

use chandler_api::Name;

use super::{copy, deletion_order, follow_up, old_copy, retention, unselected, withdrawal};
use crate::{
    object::{CachedObject, Category, Contribution, Key, Kind, Owner, Record},
    plan::{Body, Claim, ClaimGroupId, Desired, Role},
    reconcile::{
        Action,
        cluster::{ClusterContext, Loss},
        decision::{Decision, Propagation},
        queue::{Priority, Wake},
        releases,
        tracked::{Owned, Phase, TrackedObject},
        view::ObjectContext,
    },
};

pub fn decide(ctx: &ObjectContext) -> Decision {
    let Some((live, stamp)) = ctx.ours() else { return Decision::default() };
    if live.terminating {
        return help_deletion(ctx, Decision::default());
    }
    let record = &*stamp.record;
    if let Some(decision) = copy::hand_over(ctx, live, record) {
        return decision;
    }
    // These go even without a seal: `intake` has seen to it that they are Chandler's by their kind and name.
    match record.class {
        Category::Access => return Decision::delete(Priority::Revocation, live),
        Category::Bookkeeping => return Decision::delete(Priority::Ordinary, live),
        _ => {}
    }
    match ctx.tracked.owned() {
        Some(owned) => unselected::decide(ctx, owned).unwrap_or_else(|| prune_owned(ctx, owned)),
        // After the provisioner is lost, a role must still not be held twice.
        None if ctx.cluster().is_demotion(record)
            && is_planned_elsewhere(ctx, record)
            && !ctx.cluster().is_protected(ctx.key, live, record)
            && !ctx.key.kind.is_precious() =>
        {
            awaits_list(ctx).unwrap_or_else(|| demote(ctx, live))
        }
        None => Decision::new(Phase::Orphan, Wake::Sweep),
    }
}

/// Why an object is no longer wanted here.
#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    /// Its owners have stopped claiming it.
    Unclaimed,
    /// It was written for a role that this cluster no longer has.
    Demotion,
}

/// What becomes of an object once nothing holds it back.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Delete,
    /// It stays as it is, without Chandler's record.
    Release,
    /// The cluster made it, so only what Chandler set is taken off.
    Vacate,
}

impl Fate {
    /// For an object that confines no former Namespace. `namespace_may_go` is asked only if it is a Namespace.
    pub fn of(key: &Key, is_protected: bool, namespace_may_go: impl FnOnce() -> bool) -> Self {
        if is_protected {
            return Self::Release;
        }
        if key.is_default_account() {
            return Self::Vacate;
        }
        let may_go = if key.kind == Kind::Namespace { namespace_may_go() } else { !key.kind.is_precious() };
        if may_go { Self::Delete } else { Self::Release }
    }
}

fn prune_owned(ctx: &ObjectContext, owned: Owned) -> Decision {
    let (live, record) = (owned.live(), owned.record());
    let cause = if ctx.cluster().is_demotion(record) { Cause::Demotion } else { Cause::Unclaimed };
    let (fate, loss) = fate(ctx, live, record);
    let kept = left_behind(ctx, record, cause)
        .or_else(|| withdrawal::awaits_holder(ctx, record))
        .or_else(|| releases::kept_by_release(ctx, live, record))
        .or_else(|| match (fate, &ctx.key.kind) {
            (Fate::Delete, Kind::Namespace) => awaits_contents(ctx),
            _ => awaits_list(ctx),
        });
    if let Some(decision) = kept {
        return decision;
    }
    let Some(needs) = withdrawal::needs(ctx, owned, loss) else { return Decision::new(Phase::Held, Wake::Sweep) };
    if ctx.view.finished.is_replay(ctx.cluster(), &needs) {
        return Decision::new(Phase::Orphan, Wake::Sweep);
    }
    let mut decision = match needs.iter().find(|need| !ctx.cluster().is_permitted(need)) {
        Some(need) => withdrawal::held(ctx, need),
        None => carry_out(ctx, owned, fate, cause),
    };
    decision.notes.needs = needs;
    decision
}

fn fate(ctx: &ObjectContext, live: &CachedObject, record: &Record) -> (Fate, Loss) {
    let loss = Loss::of_deleting(&ctx.key.kind, record);
    if retention::confines_former_namespace(ctx, record) {
        return (Fate::Release, if goes_with_namespace(ctx) { loss } else { Loss::None });
    }
    let may_go = || may_delete_namespace(ctx.cluster(), &ctx.key.name, live.created, record);
    let fate = Fate::of(ctx.key, ctx.cluster().is_protected(ctx.key, live, record), may_go);
    (fate, if fate == Fate::Delete { loss } else { Loss::None })
}

/// For an object that has every permit. All that is left is the order.
fn carry_out(ctx: &ObjectContext, owned: Owned, fate: Fate, cause: Cause) -> Decision {
    let (live, record) = (owned.live(), owned.record());
    if cause != Cause::Demotion && must_wait(ctx, record, fate) {
        return Decision::waiting(Wake::Sweep, None);
    }
    // The Secret that holds the delete hooks starts them only once it is next in the order of deletion.
    let delete_hooks = || releases::awaits_delete_hooks(ctx, live, record);
    if record.hooks.is_none()
        && let Some(decision) = delete_hooks()
    {
        return decision;
    }
    match fate {
        Fate::Vacate => Decision::act(Priority::Ordinary, Action::Vacate { uid: live.uid() }),
        Fate::Release => release(ctx),
        Fate::Delete => deletion_order::awaits_deletion_order(ctx, record, cause)
            .or_else(|| record.hooks.as_ref().and_then(|_| delete_hooks()))
            .or_else(|| old_copy::awaits_new_copies(ctx, live, record))
            .unwrap_or_else(|| match cause {
                Cause::Demotion => demote(ctx, live),
                Cause::Unclaimed => Decision::delete(Priority::Ordinary, live),
            }),
    }
}

fn demote(ctx: &ObjectContext, live: &CachedObject) -> Decision {
    let has_pods = live.has_pods || may_own_pods(&ctx.key.kind);
    Decision::delete_with(
        Priority::Demotion,
        live,
        if has_pods { Propagation::Foreground } else { Propagation::Background },
    )
}

/// Whether one of its owners has an object of this very name on another member.
fn is_planned_elsewhere(ctx: &ObjectContext, record: &Record) -> bool {
    let units =
        record.owners.iter().filter_map(|owner| ctx.cluster().plan().units.get(&ClaimGroupId::Owner(owner.clone())));
    let mut claims = units.flat_map(|unit| unit.members.values()).flat_map(|claims| claims.iter());
    !ctx.cluster().is_provisioner() && claims.any(|(key, _)| key == ctx.key)
}

/// A PushSecret that is to delete what it pushed never can once its writer is revoked, and its Namespace would
/// wait for it for ever.
pub fn help_deletion(ctx: &ObjectContext, mut decision: Decision) -> Decision {
    if let Some(live) = ctx
        .tracked
        .owned()
        .map(Owned::live)
        .filter(|_| ctx.key.kind == Kind::Namespace && !ctx.cluster().is_provisioner())
    {
        let general = decision.notes.problem.take();
        follow_up::take_once(ctx, &mut decision, Some(live), Action::FreePushSecrets);
        decision.notes.problem = decision.notes.problem.or(general);
    }
    decision
}

/// Stops managing the object, and leaves it as it is.
pub fn release(ctx: &ObjectContext) -> Decision {
    ctx.ours().map_or_else(Decision::default, |(live, _)| {
        let managed = ctx.key.kind != Kind::Namespace || live.created;
        Decision::act(Priority::Ordinary, Action::Release { uid: live.uid(), managed })
    })
}

/// A list that failed may hide a change that would save the object.
fn awaits_list(ctx: &ObjectContext) -> Option<Decision> {
    let state = ctx.view.kinds.get(&ctx.key.kind).filter(|state| !state.is_current())?;
    Some(Decision::waiting(Wake::Change, state.last_error().cloned()))
}

/// A Namespace takes objects of every kind along, so all must be known, and none may have to stay. While a kind is in
/// doubt, the Namespace keeps what is in it.
fn awaits_contents(ctx: &ObjectContext) -> Option<Decision> {
    if let Some(state) = ctx.view.kinds.first_in_doubt() {
        return Some(Decision { phase: Phase::Held, ..Decision::waiting(Wake::Sweep, state.last_error().cloned()) });
    }
    contents(ctx).any(is_staying).then(|| Decision::new(Phase::Frozen, Wake::Sweep))
}

/// What an earlier Platform left, and what was made for a cluster that has left, stays. Only that
/// cluster's own certificates go.
fn left_behind(ctx: &ObjectContext, record: &Record, cause: Cause) -> Option<Decision> {
    let fleet = ctx.cluster().fleet();
    let orphan = Decision::new(Phase::Orphan, Wake::Sweep);
    let own_certificate = record.class == Category::Certificate && record.clusters.len() == 1;
    if record.platform_uid != fleet.uid && cause != Cause::Demotion && !(own_certificate && fleet.is_deleted()) {
        return Some(orphan);
    }
    let left = record.clusters.iter().find(|cluster| fleet.known_as(cluster).is_none())?;
    if fleet.members.values().any(|member| member.former.as_ref() == Some(left)) || (own_certificate && fleet.probing) {
        return Some(Decision::new(Phase::Frozen, Wake::Change));
    }
    (!own_certificate).then_some(orphan)
}

fn goes_with_namespace(ctx: &ObjectContext) -> bool {
    let owned = ctx.namespace().filter(|it| it.claims().is_empty()).and_then(|it| it.owned());
    owned.is_some_and(|it| may_delete_namespace(ctx.cluster(), &ctx.key.namespace, it.live().created, it.record()))
}

/// With `is_created`, Chandler created it.
pub fn may_delete_namespace(cluster: &ClusterContext, name: &Name, is_created: bool, record: &Record) -> bool {
    let plans = &cluster.plan().owners;
    let all_agree =
        !record.shares.is_empty() && record.shares.iter().all(|(owner, share)| !retains(cluster, name, owner, share));
    // A service that was switched off earlier has left the record, but perhaps not its data.
    let retained = plans.values().any(|plan| !plan.enabled && plan.retains.contains(name));
    all_agree && !retained && is_created && !cluster.is_provisioner()
}

/// A change to `Retain` counts before it has reached the record: it may come with the edit that withdraws the
/// namespace, or while the cluster is down.
fn retains(cluster: &ClusterContext, name: &Name, owner: &Owner, share: &Contribution) -> bool {
    let plan = cluster.plan();
    !share.delete
        || plan.owners.get(owner).is_some_and(|plan| plan.retains.contains(name))
        || plan.fleet().retained.contains(&(owner.clone(), name.clone()))
}

/// Whether writing this takes an owner that says `Retain` off a Namespace. From then on it is used, not owned.
pub fn is_retained(ctx: &ObjectContext, desired: &Desired) -> bool {
    let mut shares = ctx.ours().into_iter().flat_map(|(_, stamp)| &stamp.record.shares);
    !ctx.cluster().is_provisioner()
        && shares.any(|(owner, share)| {
            !desired.record.owners.contains(owner) && retains(ctx.cluster(), &ctx.key.name, owner, share)
        })
}

/// The other objects in this Namespace.
fn contents<'a>(ctx: &'a ObjectContext) -> impl Iterator<Item = &'a TrackedObject> {
    ctx.view.objects.in_namespace(&ctx.key.name).map(|(_, tracked)| tracked)
}

/// Whether deleting the Namespace would take along something that is desired or must be left alone.
/// A token and a distributed copy only follow their namespace.
fn is_staying(tracked: &TrackedObject) -> bool {
    if !tracked.claims().is_empty() && tracked.claims().iter().all(Claim::is_distributed) {
        return false;
    }
    let counts = || tracked.owned().is_some_and(|owned| owned.record().class != Category::Token);
    tracked.claims().iter().any(|claim| !matches!(claim.body, Body::Token(_)))
        || (matches!(tracked.phase(), Phase::Frozen | Phase::Orphan) && counts())
}

fn must_wait(ctx: &ObjectContext, record: &Record, fate: Fate) -> bool {
    let goes = fate == Fate::Delete;
    let namespace = ctx.namespace();
    let is_present = |tracked: &TrackedObject| {
        tracked.phase() != Phase::Orphan && tracked.ours().is_some_and(|(live, _)| !live.terminating)
    };
    // While an owner's withdrawal waits, only its accounts go.
    let is_fellow = |tracked: &TrackedObject| {
        !std::ptr::eq(tracked, ctx.tracked)
            && tracked.ours().is_some_and(|(_, it)| !it.record.owners.is_disjoint(&record.owners))
    };
    // Emptying a namespace does most of the harm that holding its deletion is meant to prevent.
    if namespace.is_some_and(|tracked| tracked.phase() == Phase::Held) {
        return true;
    }
    match record.class {
        // With a typo in a kind or a name, the old object goes only once the new one is there.
        Category::Resource | Category::Certificate => !ctx.view.scans.have_all_applied(&record.owners),
        // A token stays for as long as the store that uses it does.
        Category::Token => Role::ALL.iter().filter(|role| role.secret() == ctx.key.name).any(|role| {
            let store = ctx.view.objects.get(&Key::new(Kind::SecretStore, &ctx.key.namespace, role.store()));
            store.is_some_and(is_present) || namespace.is_some_and(|tracked| tracked.phase() == Phase::Frozen)
        }),
        Category::Namespace => {
            contents(ctx).any(|tracked| tracked.phase() == Phase::Held && (goes || is_fellow(tracked)))
                || (!goes && retention::awaits_confinement(ctx, record))
        }
        Category::Store if ctx.key.kind == Kind::SecretStore => {
            ctx.view.objects.in_namespace(&ctx.key.namespace).any(|(key, tracked)| {
                let is_awaited =
                    key.kind == Kind::ExternalSecret && tracked.claims().is_empty() && tracked.problem().is_some();
                (tracked.phase() == Phase::Held || is_awaited) && is_fellow(tracked)
            })
        }
        Category::Access | Category::Bookkeeping | Category::Store => false,
    }
}

/// Pods outlive their owner unless it is deleted in the foreground, and few kinds say whether they have any. So
/// every kind may, except those that are known to run nothing.
fn may_own_pods(kind: &Kind) -> bool {
    match kind.group() {
        "" => matches!(kind.name(), "Pod" | "ReplicationController"),
        "rbac.authorization.k8s.io" | "networking.k8s.io" | "networking.istio.io" | "policy" => false,
        _ => matches!(kind, Kind::Other(_)),
    }
}
