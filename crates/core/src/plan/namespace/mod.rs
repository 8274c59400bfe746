//! The claim group of one namespace: the Namespace itself, and the accounts, tokens, stores and ExternalSecrets
//! that follow from all of its declarations.

pub(super) mod access;
pub(super) mod copies;
pub(super) mod copy;
pub(super) mod feeding;
pub(super) mod grants;
pub(super) mod implied_access;
pub(super) mod narrowed;
pub(super) mod no_effect;
pub(super) mod objects;
pub(super) mod refresh;
pub(super) mod restrictions;
pub(super) mod staged;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use chandler_api::{Name, Reason, keys};

use super::{
    AccountRef, Accounts, AdmissionState, Body, Claim, ClaimGroup, Constraints, Hold, ImpliedAccess, KeptDeclared,
    Member, Object, Role, Token, TokenSettings, compile::compiled_spec::Origin, evaluate::evaluated_spec::Declaration,
};
use crate::object::{Contribution, Grant, Key, Kind, Owner, Problem};
use access::NamespaceAccess;
use copies::Copies;
use grants::{Contributor, Grants};

/// Accounts are the same in every namespace, so one copy serves all: by role, cluster, identity and binding.
pub type AccountCache = HashMap<(Role, Name, Name, Name), (Name, Arc<Object>, Arc<[Name]>)>;

pub struct Builder<'a> {
    pub name: &'a Name,
    pub constraints: &'a Constraints,
    pub token_settings: &'a Arc<TokenSettings>,
    pub accounts: &'a Accounts,
    pub cache: &'a mut AccountCache,
    pub fed: &'a feeding::FedSources,
    /// The copies that have versions.
    pub staged: &'a BTreeSet<Name>,
}

/// The declarations of one namespace, as they concern one cluster.
struct Contributors<'a> {
    cluster: Name,
    access: &'a NamespaceAccess,
    /// What its reader was last given.
    recorded: Option<&'a Grants>,
    current: Vec<Contributor<'a>>,
    /// Where the cluster has an earlier revision, the contributors that the specs now make.
    limits: Option<Vec<Contributor<'a>>>,
}

impl Contributors<'_> {
    fn grants(&self, role: Role, contributors: &[Contributor], recorded: Option<&Grants>) -> Grants {
        grants::grants(role, contributors, self.access.default(&self.cluster, contributors, self.recorded), recorded)
    }
}

#[derive(Default)]
struct UnitDraft {
    unit: ClaimGroup,
    provisioner: Vec<(Key, Claim)>,
    /// For each role, the accounts with `Namespace` access, and the owners that give it.
    shared: BTreeMap<Role, (Vec<Name>, BTreeSet<Owner>)>,
    stores: BTreeMap<Role, Arc<Object>>,
    tokens: BTreeMap<Role, Arc<Token>>,
    /// The last cluster's, which the next most often shares.
    grant: Option<Arc<Grant>>,
    /// What the cluster at hand may read, if it has a reader with `Declared` access.
    readable: Option<BTreeSet<Name>>,
}

impl<'a> Builder<'a> {
    pub fn build(mut self, declarations: &[Arc<Declaration>], kept: &KeptDeclared) -> ClaimGroup {
        let fleet = &self.constraints.fleet;
        let key = Key::cluster_scoped(Kind::Namespace, self.name.clone());
        let staged_names = staged::names(declarations, self.staged);
        let declarations: Vec<_> = declarations.iter().map(|it| staged::stage(it, &staged_names)).collect();
        let declarations = &declarations[..];
        let (mut draft, mut copies) =
            (UnitDraft::default(), Copies::new(self.name, &fleet.guards, declarations, self.fed));
        let is_foreign = self.accounts.is_foreign(self.name);
        let access = NamespaceAccess::new(self.name, declarations, fleet, is_foreign, kept);
        (draft.unit.presumes_created, draft.unit.kept_declared) = (!is_foreign, access.kept.clone());
        for declaration in declarations.iter().filter(|declaration| !declaration.yields) {
            let share = self.provisioner_share(&declaration.share);
            draft.provisioner.push((key.clone(), Claim::new(&declaration.owner, Body::Namespace(share.into(), None))));
        }
        for member in fleet.members.values().filter(|member| member.admission_state != AdmissionState::Refused) {
            let placed: Vec<_> = declarations.iter().filter(|it| it.secrets.contains_key(&member.name)).collect();
            if placed.is_empty() {
                continue;
            }
            let (contributors, mut claims, mut refused) =
                (self.contributors(&placed, member, &access), Vec::new(), None);
            // The provisioner as a member has the Namespace already, and a store there would copy Secrets onto themselves.
            if !member.is_provisioner() {
                let claim = |it: &&Arc<Declaration>| {
                    (key.clone(), Claim::new(&it.owner, Body::Namespace(it.share.clone(), None)))
                };
                claims.extend(placed.iter().map(claim));
                [refused, _] =
                    Role::ALL.map(|role| self.supply(&mut draft, &mut claims, member, role, &contributors).err());
                note_implied(&mut draft, member, &placed, &contributors);
            }
            for (declaration, contributor) in placed.iter().zip(&contributors.current) {
                let has_labels = !member.is_provisioner() || self.labels_provisioner();
                for remark in no_effect::on_cluster(declaration, contributor, &member.name, has_labels) {
                    draft.unit.report(contributor.owner, remark);
                }
            }
            let both = (&contributors.current[..], contributors.limits.as_deref());
            claims.extend(copies.claims(&mut draft.unit, &member.name, both, refused.as_ref()));
            draft.unit.place(&member.name, claims);
        }
        for (role, (accounts, owners)) in std::mem::take(&mut draft.shared) {
            draft.provisioner.extend(self.rbac(role, None, None, &accounts, &owners));
        }
        draft.unit.provisioner = draft.provisioner.into();
        draft.unit.sources.extend(copies.sources());
        if !staged_names.is_empty() {
            draft.unit.staged = staged::StagedCopy::all_in(&draft.unit, &staged_names);
        }
        draft.unit
    }

    /// Labels such as a Pod Security level could open someone else's Namespace, or lock the operator out of its own.
    fn labels_provisioner(&self) -> bool {
        !self.accounts.is_foreign(self.name) && self.constraints.fleet.guards.get(self.name).is_none()
    }

    fn provisioner_share(&self, stated: &Contribution) -> Contribution {
        let mut share = Contribution { delete: false, ..stated.clone() };
        if !self.labels_provisioner() {
            let is_guarded = self.constraints.fleet.guards.get(self.name).is_some();
            share.labels.clear();
            share.annotations.retain(|key, _| key.starts_with(keys::REQUESTED_BY) && !is_guarded);
        }
        share
    }

    fn recorded(&self, role: Role, member: &Member) -> Option<&'a Grants> {
        let record = self.accounts.last_record(&self.constraints.fleet, self.name, &role.account(&member.name));
        record.map(|record| &record.grants)
    }

    fn contributors<'d>(
        &self,
        placed: &[&'d Arc<Declaration>],
        member: &Member,
        access: &'d NamespaceAccess,
    ) -> Contributors<'d>
    where
        'a: 'd,
    {
        let recorded = self.recorded(Role::Reader, member);
        let mut current: Vec<_> = placed.iter().filter_map(|it| self.contributor(it, member)).collect();
        let mut limits = placed.iter().any(|it| it.limits.is_some()).then(|| {
            let stated = placed.iter().flat_map(|it| it.limits.as_deref().unwrap_or(std::slice::from_ref(it)));
            let stated = stated.filter_map(|it| self.contributor(it, member));
            stated.map(|it| Contributor { frozen: it.frozen || it.secrets.is_none(), ..it }).collect::<Vec<_>>()
        });
        let is_open =
            limits.iter().chain([&current]).all(|contributors| access::is_stated_open(contributors, recorded));
        current.iter_mut().chain(limits.iter_mut().flatten()).for_each(|contributor| contributor.is_open = is_open);
        Contributors { cluster: member.name.clone(), access, recorded, current, limits }
    }

    fn contributor<'d>(&self, declaration: &'d Declaration, member: &Member) -> Option<Contributor<'d>> {
        let Declaration { owner, store, writers, secrets, entries, origin, .. } = declaration;
        Some(Contributor {
            secrets: secrets.get(&member.name)?.as_deref(),
            entries,
            owner,
            store,
            origin: *origin,
            delivery: self.constraints.fleet.delivery_to(member),
            is_open: false,
            may_write: writers.as_ref().is_none_or(|writers| writers.contains(&member.name)),
            frozen: self.constraints.freezes(owner, Some(&member.name)),
        })
    }

    /// Adds all that one role means for one cluster, on both sides, unless it is refused.
    fn supply(
        &mut self,
        draft: &mut UnitDraft,
        claims: &mut Vec<(Key, Claim)>,
        member: &Member,
        role: Role,
        all: &Contributors,
    ) -> Result<(), Problem> {
        let (fleet, contributors) = (&self.constraints.fleet, &all.current);
        let users = || contributors.iter().filter(|contributor| contributor.uses(role));
        if !contributors.iter().any(|contributor| contributor.gives(role)) {
            return Ok(());
        }
        let existing = self.accounts.own(&fleet.name, self.name, &role.account(&member.name));
        let recorded = self.recorded(role, member);
        let mut grants = all.grants(role, contributors, recorded);
        if let Some(limits) = &all.limits {
            grants = grants::within(grants, &all.grants(role, limits, recorded));
        }
        let grants = self.without_tokens(draft, grants);
        if let Some(problem) = self.refusal(role, grants::reach(&grants).as_ref()) {
            users().for_each(|contributor| draft.unit.report(contributor.owner, problem.clone()));
            draft.unit.refused.extend(users().map(|contributor| (contributor.owner.clone(), member.name.clone())));
            return Err(problem);
        }
        let grants = self.while_unlisted(draft, member, grants, recorded);
        let reach = grants::reach(&grants);
        self.report_withheld(draft, member, role, all, &grants);
        if role == Role::Reader {
            draft.readable = reach.clone().filter(|_| !grants.is_empty());
        }

        let identity = member.identity().or(existing.and_then(|account| account.cluster_uid.as_ref()));
        if let Some(identity) = identity.filter(|_| !grants.is_empty()) {
            self.account(draft, member, role, identity, &grants, reach.as_ref());
            let token = || Arc::new(Token { account: AccountRef::Own(role), settings: self.token_settings.clone() });
            let token = Body::Token(draft.tokens.entry(role).or_insert_with(token).clone());
            let key = Key::new(Kind::Secret, self.name, role.secret());
            claims.extend(grants.keys().map(|owner| (key.clone(), Claim::new(owner, token.clone()))));
        } else if identity.is_none()
            && fleet.guards.get(self.name).is_none()
            && !fleet.guards.has_token_secrets(self.name)
        {
            self.expect(draft, member, role, all);
        }
        self.stores(draft, claims, role, contributors);
        Ok(())
    }

    /// With every Secret, a cluster could read another's token and outlive its own revocation. The accounts stay, so
    /// that what is declared goes on arriving.
    fn without_tokens(&self, draft: &mut UnitDraft, mut grants: Grants) -> Grants {
        for (owner, grant) in
            grants.iter_mut().filter(|(_, it)| it.all && self.constraints.fleet.guards.has_token_secrets(self.name))
        {
            grant.all = false;
            let cause = format!(
                "the provisioner keeps the tokens of accounts in Secrets of namespace {}, as OpenShift does",
                self.name
            );
            let message =
                format!("{cause}, so clusters may read only the declared ones: set secretStore.access to Declared");
            draft.unit.report(owner, Problem::new(Reason::StoreRefused, message));
        }
        grants
    }

    /// Until the clusters in this namespace are listed, any Secret there may be a kubeconfig, so no grant grows.
    fn while_unlisted(
        &self,
        draft: &mut UnitDraft,
        member: &Member,
        mut grants: Grants,
        recorded: Option<&Grants>,
    ) -> Grants {
        for (owner, grant) in grants.iter_mut().filter(|_| self.constraints.fleet.guards.is_unlisted(self.name)) {
            let had = |name: &Name| recorded.and_then(|it| it.get(owner)).is_some_and(|it| it.secrets.contains(name));
            if let Some(name) = grant.secrets.extract_if(.., |name| !had(name)).last() {
                let cause = format!(
                    "the clusters in namespace {} are not listed yet, so {name} could be a kubeconfig",
                    self.name
                );
                draft.unit.report(
                    owner,
                    Problem::new(Reason::NotDiscovered, format!("{cause}: see the Platform's status")).on(&member.name),
                );
            }
        }
        grants
    }

    fn refusal(&self, role: Role, reach: Option<&BTreeSet<Name>>) -> Option<Problem> {
        let why = grants::refusal(role, reach, self.name, &self.constraints.fleet.guards)?;
        let message = format!("namespace {} is guarded on the provisioner, so {why}", self.name);
        Some(Problem::new(Reason::StoreRefused, message))
    }

    /// Tells each suspended owner if it asks for more than the `grants` in force, or for what would be refused.
    fn report_withheld(&self, draft: &mut UnitDraft, member: &Member, role: Role, all: &Contributors, grants: &Grants) {
        let contributors = &all.current;
        let is_suspended = |owner: &Owner| match self.constraints.holds.get(owner) {
            Some(Hold::Suspended) => true,
            Some(Hold::Doubt) => false,
            Some(Hold::UnknownOn(_)) | None => self.constraints.fleet.suspended || member.suspended,
        };
        if member.identity().is_none() || !contributors.iter().any(|contributor| is_suspended(contributor.owner)) {
            return;
        }
        let stays_frozen = |contributor: &Contributor| contributor.frozen && !is_suspended(contributor.owner);
        let resumed: Vec<_> = contributors
            .iter()
            .map(|contributor| Contributor { frozen: stays_frozen(contributor), ..*contributor })
            .collect();
        let stated = all.grants(role, &resumed, Some(grants));
        let refusal = self.refusal(role, grants::reach(&stated).as_ref());
        for (owner, wanted) in stated.iter().filter(|(owner, _)| is_suspended(owner)) {
            if let Some(problem) = &refusal {
                draft.unit.report(owner, problem.clone());
            } else if !grants::covers(grants.get(owner), wanted) {
                let account = Key::new(Kind::ServiceAccount, self.name, role.account(&member.name));
                let message = format!("{account} gets no further access while suspended: set suspend to false");
                draft.unit.report(owner, Problem::new(Reason::Suspended, message).about(&account).on(&member.name));
            }
        }
    }

    fn account(
        &mut self,
        draft: &mut UnitDraft,
        member: &Member,
        role: Role,
        identity: &Name,
        grants: &Grants,
        reach: Option<&BTreeSet<Name>>,
    ) {
        let name = role.account(&member.name);
        let owners: BTreeSet<_> = grants.keys().cloned().collect();
        if !self.is_foreign_account(&name) {
            if reach.is_some() {
                let own = self.rbac(role, Some(&member.name), reach, std::slice::from_ref(&name), &owners);
                draft.provisioner.extend(own);
            } else {
                let shared = draft.shared.entry(role).or_default();
                shared.0.push(name.clone());
                shared.1.extend(owners);
            }
        }
        let binding = objects::rbac_name(role, reach.map(|_| member.name.as_str()));
        let (name, account, clusters) =
            self.cache.entry((role, member.name.clone(), identity.clone(), binding.clone())).or_insert_with(|| {
                (
                    name,
                    Arc::new(objects::account(role, &member.name, identity, binding)),
                    Arc::new([member.name.clone()]),
                )
            });
        let key = Key::new(Kind::ServiceAccount, self.name, name.clone());
        for (owner, grant) in grants {
            draft.grant.take_if(|last| **last != *grant);
            let body = Body::Account(account.clone(), draft.grant.get_or_insert_with(|| grant.clone().into()).clone());
            draft.provisioner.push((key.clone(), Claim { owner: owner.clone(), body, clusters: clusters.clone() }));
        }
    }

    /// Binds the account that a cluster will have once it is reached, so that the shared binding is not
    /// rewritten as each cluster of a new fleet answers.
    fn expect(&self, draft: &mut UnitDraft, member: &Member, role: Role, all: &Contributors) {
        let stays_frozen =
            |contributor: &Contributor<'_>| member.suspended || self.constraints.freezes(contributor.owner, None);
        let contributors: Vec<_> = all
            .current
            .iter()
            .map(|contributor| Contributor { frozen: stays_frozen(contributor), ..*contributor })
            .collect();
        let grants = all.grants(role, &contributors, None);
        let name = role.account(&member.name);
        if grants::reach(&grants).is_none() && !self.is_foreign_account(&name) {
            let shared = draft.shared.entry(role).or_default();
            shared.0.push(name);
            shared.1.extend(grants.into_keys());
        }
    }

    /// Somebody else's account of that name must not be bound.
    fn is_foreign_account(&self, account: &str) -> bool {
        self.accounts.get(self.name, account).is_some_and(|account| !account.applied)
    }

    fn rbac(
        &self,
        role: Role,
        cluster: Option<&Name>,
        reach: Option<&BTreeSet<Name>>,
        accounts: &[Name],
        owners: &BTreeSet<Owner>,
    ) -> Vec<(Key, Claim)> {
        let name = objects::rbac_name(role, cluster.map(Name::as_str));
        let clusters: Arc<[Name]> = cluster.into_iter().cloned().collect();
        let mut claims = Vec::new();
        let binding = objects::binding(&name, self.name, accounts);
        for (kind, object) in [(Kind::Role, objects::role(role, reach)), (Kind::RoleBinding, binding)] {
            let (key, body) = (Key::new(kind, self.name, name.clone()), Body::Object(object.into()));
            let claim = |owner: &Owner| Claim { owner: owner.clone(), body: body.clone(), clusters: clusters.clone() };
            claims.extend(owners.iter().map(|owner| (key.clone(), claim(owner))));
        }
        claims
    }

    fn stores(&self, draft: &mut UnitDraft, claims: &mut Vec<(Key, Claim)>, role: Role, contributors: &[Contributor]) {
        let Ok(server) = &self.constraints.fleet.server else { return };
        let store = draft.stores.entry(role).or_insert_with(|| objects::store(role, self.name, server).into());
        for contributor in contributors.iter().filter(|contributor| contributor.uses(role)) {
            let key = Key::new(Kind::SecretStore, self.name, role.store());
            claims.push((key, Claim::new(contributor.owner, Body::Object(store.clone()))));
        }
    }
}

/// Notes a cluster whose access is `Declared` although no spec says so, for the status to name what that shuts out.
fn note_implied(draft: &mut UnitDraft, member: &Member, placed: &[&Arc<Declaration>], contributors: &Contributors) {
    let Some(readable) = draft.readable.take().filter(|_| placed.iter().all(|it| it.store.access.is_none())) else {
        return;
    };
    let cause = contributors.access.narrowing(&member.name, &contributors.current, contributors.recorded);
    let Some((cause, giver)) = cause.zip(placed.iter().find(|it| it.origin == Origin::Own && it.store.enabled)) else {
        return;
    };
    let implied = ImpliedAccess { cause, owner: giver.owner.clone(), field: giver.field.to_string(), readable };
    let same = draft.unit.implied.values().next_back().filter(|last| ***last == implied).cloned();
    draft.unit.implied.insert(member.name.clone(), same.unwrap_or_else(|| implied.into()));
}
