//! Keeps a generated value that the provisioner has lost, and has made anew without hearing of this member.
//!
//! A `Direct` copy is simply not written. ESO writes a copy as soon as it has a token that works, so the ExternalSecret
//! is first *parked*: it is given a store that does not exist. Until then, the token waits.

use chandler_api::Reason;

use crate::{
    object::{Digest, Key, Kind, Problem, SourceSecretVersion},
    plan::{ClaimGroupId, SecretCopy},
    reconcile::{decision::Decision, queue::Wake, view::ObjectContext},
    secrets::SourceSecretState,
};

/// What an object of Chandler's was given, and the digest of its entry.
fn given(ctx: &ObjectContext, key: &Key) -> Option<(SourceSecretVersion, Digest)> {
    let (live, stamp) = ctx.view.objects.get(key)?.ours()?;
    Some((live.delivered.as_ref()?.version, stamp.digest))
}

/// Why the copy stays, under whichever delivery it has the value. `digest` is that of its entry.
pub fn find(ctx: &ObjectContext, copy: &SecretCopy, source: &SourceSecretState, digest: Digest) -> Option<Problem> {
    if !source.was_generated_unasked() || ctx.key.kind == Kind::ConfigMap {
        return None;
    }
    let carriers =
        [ctx.key.kind.clone(), Kind::Secret, Kind::ExternalSecret].map(|kind| Key { kind, ..ctx.key.clone() });
    let (carrier, (version, entry)) = carriers.iter().find_map(|key| Some((key, given(ctx, key)?)))?;
    // Under one entry, a rotation may give values of several sources.
    let is_rotated = ctx.cluster().source_secrets().pins.get(ctx.key).is_some_and(|it| it.has_given(copy, version));
    source.would_replace_lost_value((ctx.key, copy), version, entry == digest && !is_rotated).then(|| {
        let cause = format!("{} has a value from before {} was generated, so it stays", ctx.key.carried(), copy.source);
        let detail = format!("{cause}: restore the source from this copy, or delete {carrier} to get the new value");
        Problem::at(Reason::Conflict, copy.field.join(".generate"), detail)
    })
}

/// For a reader's token that ESO does not have yet.
pub fn holds_token(ctx: &ObjectContext) -> Option<Decision> {
    let (namespace, plan) = (&ctx.key.namespace, ctx.cluster().plan());
    let unit = plan.units.get(&ClaimGroupId::Namespace(namespace.clone()))?;
    unit.upkeep.iter().find(|(_, copy)| copy.generation.is_some())?;
    let kind = ctx.view.kinds.get(&Kind::ExternalSecret).filter(|kind| !kind.is_missing())?;
    let sources = ctx.cluster().source_secrets();
    for (key, claim) in unit.members.get(ctx.cluster().member()?)?.iter() {
        let Some(copy) = claim.body.copy() else { continue };
        let source = sources.secrets.get(&copy.source);
        if !source.map_or(copy.flaw.is_none(), |source| source.was_generated_unasked()) {
            continue;
        }
        if !kind.is_listed() {
            return Some(Decision::waiting(Wake::Sweep, kind.last_error().cloned()));
        }
        let carrier = Key { kind: Kind::ExternalSecret, ..key.clone() };
        let Some((version, _)) = given(ctx, &carrier).filter(|(version, _)| !version.is_parked()) else { continue };
        if source.is_none_or(|source| source.would_replace_lost_value((key, copy), version, true)) {
            let cause =
                format!("{} waits, since {carrier} could replace a value that the provisioner has lost", ctx.key);
            let message = format!("{cause}: if that lasts, restore {} from its copy, or delete {carrier}", copy.source);
            return Some(Decision::waiting(Wake::Sweep, Some(Problem::new(Reason::Progressing, message))));
        }
    }
    None
}
