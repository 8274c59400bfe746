//! Combines the claims on one object with what frozen owners last put there.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Name, Pairs, Reason, keys};

use super::{Body, ChartRole, Claim, Content, Desired, Hold, Plan, Target, preferred_claims};
use crate::object::{Category, Contribution, Key, Kind, Owner, Problem, Record};

#[derive(Debug, PartialEq)]
pub enum Merged {
    Unwanted,
    /// Only frozen owners have it or want it.
    Frozen,
    /// Its owners disagree, so it stays as it is.
    Conflict(Problem),
    /// What is desired, and the owners whose claims lost to it.
    Wanted(Box<Desired>, Vec<(Owner, Problem)>),
}

/// With `thaw`, frozen owners count like the rest: that is what would be desired if they were resumed.
pub fn merge(key: &Key, claims: &[Claim], record: Option<&Record>, plan: &Plan, target: &Target, thaw: bool) -> Merged {
    let merger = Merger { key, record, plan, target, thaw };
    let applies = |claim: &&Claim| record.is_some() || claim.body.object().is_none_or(|object| !object.lingers);
    let claims: Vec<_> = claims.iter().filter(applies).collect();
    let active: Vec<_> = claims.iter().copied().filter(|claim| !merger.is_frozen(claim)).collect();
    let pinned_by = merger.pinned_by(&active);
    let active = if key.kind == Kind::Definition { preferred_claims(active, None) } else { active };
    let Some(class) = active.iter().map(|claim| claim.body.class()).min() else {
        return if claims.is_empty() && pinned_by.is_empty() { Merged::Unwanted } else { Merged::Frozen };
    };
    let (mut winners, mut losers): (Vec<_>, Vec<_>) = active.into_iter().partition(|claim| claim.body.class() == class);
    winners.sort_by_key(|claim| (merger.rank(claim), &claim.owner, &claim.clusters));
    let first = winners[0];
    let mut record = Record::new(&plan.fleet().uid, class);
    let content = match &first.body {
        Body::Token(token) => {
            losers.extend(winners.iter().filter(|claim| claim.body != first.body));
            record.owners.insert(Owner::Refresh(token.settings.refresh.clone()));
            Ok(Content::Token(token.clone()))
        }
        Body::Namespace(..) => merger.namespace(&winners, &pinned_by, &mut record),
        Body::Object(object) | Body::Account(object, _) => match disagreement(&winners) {
            Some((one, other)) => Err(conflict(key, &describe(one), &describe(other), "different content")),
            None => {
                merger.record_object(&winners, &pinned_by, &mut record);
                // If any owner waits for it to be healthy, it is watched for that.
                let waiting = winners.iter().filter_map(|claim| claim.body.object()).find(|object| object.wait);
                Ok(Content::Object(waiting.unwrap_or(object).clone()))
            }
        },
    };
    let lost = |claim: &Claim| {
        let message = format!("{key}: {} has it, and {} wants it too: change one", describe(first), describe(claim));
        (claim.owner.clone(), Problem::new(Reason::Conflict, message).about(key))
    };
    // Frozen owners cannot hold up a revocation or a renewal, and a Namespace keeps their shares instead.
    let pinned_by = if class > Category::Namespace { pinned_by } else { BTreeSet::new() };
    match content {
        Ok(content) => {
            Merged::Wanted(Desired { record, content, pinned_by }.into(), losers.into_iter().map(lost).collect())
        }
        Err(problem) => Merged::Conflict(problem),
    }
}

/// What one owner gives a Namespace, and from which source.
type Share<'a> = (&'a Owner, Option<&'a Name>, Contribution);

struct Merger<'a> {
    key: &'a Key,
    record: Option<&'a Record>,
    plan: &'a Plan,
    target: &'a Target,
    thaw: bool,
}

impl Merger<'_> {
    fn freezes(&self, owner: &Owner, cluster: Option<&Name>) -> bool {
        !self.thaw
            && (self.plan.constraints.freezes(owner, self.target.member().or(cluster)) || self.is_unsure_of_own(owner))
    }

    /// Where the provisioner is a member, the Namespaces of its source Secrets are claimed on the provisioner.
    fn is_unsure_of_own(&self, owner: &Owner) -> bool {
        let Some(Hold::UnknownOn(clusters)) = self.plan.constraints.holds.get(owner) else { return false };
        let is_provisioner = |name| self.plan.fleet().members.get(name).is_some_and(|it| it.is_provisioner());
        *self.target == Target::Provisioner && self.key.kind == Kind::Namespace && clusters.iter().any(is_provisioner)
    }

    /// The plan has already narrowed what a frozen owner grants, and tokens go on being renewed.
    fn is_frozen(&self, claim: &Claim) -> bool {
        let for_each = || claim.clusters.iter().all(|cluster| self.freezes(&claim.owner, Some(cluster)));
        claim.body.class() >= Category::Namespace
            && (self.freezes(&claim.owner, None) || (!claim.clusters.is_empty() && for_each()))
    }

    /// The frozen owners that the object's record names.
    fn pinned_by(&self, active: &[&Claim]) -> BTreeSet<Owner> {
        let Some(record) = self.record.filter(|record| record.class >= Category::Token) else { return BTreeSet::new() };
        let is_frozen = |owner: &&Owner| {
            self.freezes(owner, None) || record.clusters.iter().any(|cluster| self.freezes(owner, Some(cluster)))
        };
        let is_active = |owner: &Owner| active.iter().any(|claim| claim.owner == *owner);
        record.owners.iter().filter(|owner| !is_active(owner)).filter(is_frozen).cloned().collect()
    }

    /// Of refreshes that want one Secret, the one that has it comes first, then the oldest.
    fn rank<'c>(&self, claim: &'c Claim) -> Option<impl Ord + use<'c>> {
        let Body::Token(token) = &claim.body else { return None };
        let refresh = Owner::Refresh(token.settings.refresh.clone());
        let has_it = self.record.is_some_and(|record| record.owners.contains(&refresh));
        Some((!has_it, token.settings.created, refresh, &token.account))
    }

    fn record_object(&self, claims: &[&Claim], pinned_by: &BTreeSet<Owner>, record: &mut Record) {
        record.owners = claims.iter().map(|claim| &claim.owner).chain(pinned_by).cloned().collect();
        for claim in claims {
            if let Body::Account(_, grant) = &claim.body {
                record.grants.insert(claim.owner.clone(), (**grant).clone());
            }
            if let Some(ChartRole::DeleteHooks(checksum)) = claim.body.object().and_then(|object| object.role()) {
                record.hooks = Some(checksum.clone());
            }
            if record.class >= Category::Certificate {
                record.clusters.extend(claim.clusters.iter().cloned());
            }
            record.seats = claim.body.object().map_or(record.seats, |object| object.seats.union(record.seats));
        }
        if let Some(before) = self.record {
            let is_kept = |cluster: &&Name| record.owners.iter().any(|owner| self.freezes(owner, Some(cluster)));
            let kept: Vec<_> = before.clusters.iter().filter(is_kept).cloned().collect();
            record.clusters.extend(kept);
            if !pinned_by.is_empty() {
                record.seats = record.seats.union(before.seats);
            }
        }
    }

    fn namespace(
        &self,
        claims: &[&Claim],
        pinned_by: &BTreeSet<Owner>,
        record: &mut Record,
    ) -> Result<Content, Problem> {
        let mut shares: Vec<Share> = Vec::new();
        for claim in claims {
            if let Body::Namespace(share, source) = &claim.body {
                shares.push((&claim.owner, source.as_deref(), (**share).clone()));
            }
        }
        let earlier = self.record.is_some_and(|before| before.platform_uid != record.platform_uid);
        for (owner, share) in self.record.iter().flat_map(|before| &before.shares) {
            if pinned_by.contains(owner) {
                shares.push((owner, None, share.clone()));
            } else if (earlier || share.inherited) && !self.plan.owners.contains_key(owner) {
                shares.push((owner, None, Contribution { inherited: true, delete: false, ..share.clone() }));
            }
        }
        shares.sort_by_key(|(owner, _, share)| (share.inherited, *owner));
        let labels = self.unite(&shares, "label", |share| &share.labels)?;
        let annotations = self.unite(&shares, "annotation", |share| &share.annotations)?;
        for (owner, _, share) in shares {
            let sum = record.shares.entry(owner.clone()).or_insert_with(|| share.clone());
            sum.labels.extend(share.labels);
            sum.annotations.extend(share.annotations);
            sum.delete &= share.delete;
        }
        record.owners = record.shares.keys().cloned().collect();
        Ok(Content::Namespace { labels, annotations })
    }

    /// Owners that are placed on different clusters may well disagree, so on the provisioner a disputed key
    /// is left out instead of being a conflict.
    fn unite(&self, shares: &[Share], what: &str, pairs: fn(&Contribution) -> &Pairs) -> Result<Pairs, Problem> {
        let mut united: BTreeMap<&String, (&Owner, Option<&Name>, Option<&String>)> = BTreeMap::new();
        for (owner, source, share) in shares {
            // Only the writer knows whether it created the Namespace; a copied annotation must not say so.
            for (key, value) in pairs(share).iter().filter(|(key, _)| *key != keys::CREATED) {
                let (first, first_source, agreed) = united.entry(key).or_insert((owner, *source, Some(value)));
                if *agreed == Some(value) || share.inherited {
                    continue;
                }
                if *self.target != Target::Provisioner {
                    let about = format!("different values for the {what} {key}");
                    return Err(conflict(self.key, &author(first, *first_source), &author(owner, *source), &about));
                }
                *agreed = None;
            }
        }
        Ok(united.into_iter().filter_map(|(key, (.., value))| Some((key.clone(), value?.clone()))).collect())
    }
}

/// Two claims that want different content, of two owners if there are such.
fn disagreement<'c>(claims: &[&'c Claim]) -> Option<(&'c Claim, &'c Claim)> {
    let differ = |a: &Claim, b: &Claim| !a.body.object().zip(b.body.object()).is_some_and(|(a, b)| a.is_same(b));
    let rival_of = |claim: &Claim| claims.iter().copied().find(|it| it.owner != claim.owner && differ(claim, it));
    let first = *claims.first()?;
    let second = claims.iter().copied().find(|claim| differ(first, claim))?;
    let between_owners = [first, second].into_iter().find_map(|claim| Some((claim, rival_of(claim)?)));
    between_owners.or(Some((first, second)))
}

fn conflict(key: &Key, one: &str, other: &str, about: &str) -> Problem {
    Problem::new(
        Reason::Conflict,
        format!("{key}: {one} and {other} want {about}, so it stays as it is: make them agree"),
    )
    .about(key)
}

fn describe(claim: &Claim) -> String {
    match (&claim.body, claim.clusters.first()) {
        (Body::Token(token), _) => match &token.account {
            super::AccountRef::Own(_) => Owner::Refresh(token.settings.refresh.clone()).to_string(),
            super::AccountRef::Selected { name, .. } => format!("{} (for the account {name})", claim.owner),
        },
        (_, Some(cluster)) => format!("{} (for {cluster})", claim.owner),
        (body, None) => author(&claim.owner, body.source()),
    }
}

fn author(owner: &Owner, source: Option<&Name>) -> String {
    source.map_or_else(|| owner.to_string(), |source| format!("{owner} (source {source})"))
}
