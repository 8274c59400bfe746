//! The unit of one namespace: the Namespace itself, and the accounts, tokens, stores and ExternalSecrets
//! that follow from all of its declarations.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use super::{
    AccountRef, Accounts, Body, Claim, Constraints, Hold, Member, Object, Role, Standing, Token, TokenSettings, Unit,
    copies::Copies,
    grants::{self, Grants, Party},
    intent::Declaration,
    objects,
};
use crate::{
    api::{Access, Name, Reason},
    object::{Grant, Key, Kind, Owner, Problem, Share},
};

/// Accounts are the same in every namespace, so one copy serves all: by role, cluster, identity and binding.
pub type AccountCache = HashMap<(Role, Name, Name, Name), (Name, Arc<Object>, Arc<[Name]>)>;

pub struct Builder<'a> {
    pub name: &'a Name,
    pub constraints: &'a Constraints,
    pub token_settings: &'a Arc<TokenSettings>,
    pub accounts: &'a Accounts,
    pub cache: &'a mut AccountCache,
}

#[derive(Default)]
struct UnitDraft {
    unit: Unit,
    /// Some declaration cannot be read.
    has_unknown: bool,
    provisioner: Vec<(Key, Claim)>,
    /// For each role, the accounts with `Namespace` access, and the owners that give it.
    shared: BTreeMap<Role, (Vec<Name>, BTreeSet<Owner>)>,
    stores: BTreeMap<Role, Arc<Object>>,
    tokens: BTreeMap<Role, Arc<Token>>,
    /// The last cluster's, which the next most often shares.
    grant: Option<Arc<Grant>>,
}

impl Builder<'_> {
    pub fn build(mut self, declarations: &[Arc<Declaration>]) -> Unit {
        let fleet = &self.constraints.fleet;
        let key = Key::cluster_scoped(Kind::Namespace, self.name.clone());
        let (mut draft, mut copies) = (UnitDraft::default(), Copies::new(self.name, &fleet.guards));
        for declaration in declarations {
            draft.has_unknown |= declaration.is_unknown;
            if declaration.yields {
                continue;
            }
            // Labels such as a Pod Security level could lock the operator out of a guarded namespace.
            let guarded = fleet.guards.get(self.name).is_some();
            let share =
                if guarded { Share::default() } else { Share { delete: false, ..(*declaration.share).clone() } };
            draft.provisioner.push((key.clone(), Claim::new(&declaration.owner, Body::Namespace(share.into()))));
        }
        // The provisioner as a member has the Namespace already, and a store there would copy Secrets onto themselves.
        for member in fleet.members.values().filter(|member| !member.is_provisioner()) {
            let mut claims = Vec::new();
            let (mut parties, mut limits) = (Vec::new(), Vec::new());
            let is_limited = declarations.iter().any(|it| it.limits.is_some() && it.secrets.contains_key(&member.name));
            for declaration in declarations {
                let Some(party) = self.party(declaration, member) else { continue };
                claims.push((key.clone(), Claim::new(party.owner, Body::Namespace(declaration.share.clone()))));
                parties.push(party);
                if is_limited {
                    let stated = declaration.limits.as_deref().unwrap_or(std::slice::from_ref(declaration));
                    let stated = stated.iter().filter_map(|it| self.party(it, member));
                    limits.extend(stated.map(|it| Party { frozen: it.frozen || it.secrets.is_none(), ..it }));
                }
            }
            let limits = is_limited.then_some(&limits[..]);
            if !parties.is_empty() && member.standing != Standing::Refused {
                let [refused, _] =
                    Role::ALL.map(|role| self.supply(&mut draft, &mut claims, member, role, (&parties, limits)).err());
                claims.extend(copies.claims(&mut draft.unit, &member.name, &parties, refused.as_ref()));
                draft.unit.place(&member.name, claims);
            }
        }
        for (role, (accounts, owners)) in std::mem::take(&mut draft.shared) {
            draft.provisioner.extend(self.rbac(role, None, None, &accounts, &owners));
        }
        draft.unit.provisioner = draft.provisioner.into();
        draft.unit.sources = copies.sources().collect();
        draft.unit
    }

    fn party<'d>(&self, declaration: &'d Declaration, member: &Member) -> Option<Party<'d>> {
        let Declaration { owner, store, writers, secrets, .. } = declaration;
        Some(Party {
            secrets: secrets.get(&member.name)?.as_deref(),
            owner,
            store,
            delivery: self.constraints.fleet.delivery_to(member),
            may_write: writers.as_ref().is_none_or(|writers| writers.contains(&member.name)),
            frozen: self.constraints.freezes(owner, Some(&member.name)),
        })
    }

    /// Adds all that one role means for one cluster, on both sides, unless it is refused. Where the cluster has an
    /// earlier revision, `limits` are the parties that the specs now make.
    fn supply(
        &mut self,
        draft: &mut UnitDraft,
        claims: &mut Vec<(Key, Claim)>,
        member: &Member,
        role: Role,
        (parties, limits): (&[Party], Option<&[Party]>),
    ) -> Result<(), Problem> {
        let fleet = &self.constraints.fleet;
        let users = || parties.iter().filter(|party| party.uses(role));
        if !parties.iter().any(|party| party.gives(role)) {
            return Ok(());
        }
        let existing = self.accounts.own(&fleet.name, self.name, &role.account(&member.name));
        let recorded =
            self.accounts.last_record(fleet, self.name, &role.account(&member.name)).map(|record| &record.grants);
        // The declaration that cannot be read may be the one that said `Declared`.
        let may_default = !draft.has_unknown || recorded.is_some_and(|grants| grants::reach(grants).is_none());
        let default = if may_default { self.default_access() } else { Access::Declared };
        let mut grants = grants::grants(role, parties, default, recorded);
        if let Some(limits) = limits {
            grants = grants::within(grants, &grants::grants(role, limits, default, recorded));
        }
        let grants = self.without_tokens(draft, grants);
        if let Some(problem) = self.refusal(role, grants::reach(&grants).as_ref()) {
            users().for_each(|party| draft.unit.report(party.owner, problem.clone()));
            draft.unit.refused.extend(users().map(|party| (party.owner.clone(), member.name.clone())));
            return Err(problem);
        }
        let grants = self.while_unlisted(draft, member, grants, recorded);
        let reach = grants::reach(&grants);
        self.report_withheld(draft, member, role, parties, &grants);

        let identity = member.identity().or(existing.and_then(|account| account.cluster_uid.as_ref()));
        if let Some(identity) = identity.filter(|_| !grants.is_empty()) {
            self.account(draft, member, role, identity, &grants, reach.as_ref());
            let token = || Arc::new(Token { account: AccountRef::Own(role), terms: self.token_settings.clone() });
            let token = Body::Token(draft.tokens.entry(role).or_insert_with(token).clone());
            let key = Key::new(Kind::Secret, self.name, role.secret());
            claims.extend(grants.keys().map(|owner| (key.clone(), Claim::new(owner, token.clone()))));
        } else if identity.is_none()
            && fleet.guards.get(self.name).is_none()
            && !fleet.guards.has_token_secrets(self.name)
        {
            self.expect(draft, member, role, parties);
        }
        self.stores(draft, claims, role, parties);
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

    fn default_access(&self) -> Access {
        if *self.name == self.constraints.fleet.ingress.namespace { Access::Declared } else { Access::Namespace }
    }

    fn refusal(&self, role: Role, reach: Option<&BTreeSet<Name>>) -> Option<Problem> {
        let why = grants::refusal(role, reach, self.name, &self.constraints.fleet.guards)?;
        let message = format!("namespace {} is guarded on the provisioner, so {why}", self.name);
        Some(Problem::new(Reason::StoreRefused, message))
    }

    /// Tells each suspended owner if it asks for more than the `grants` in force, or for what would be refused.
    fn report_withheld(&self, draft: &mut UnitDraft, member: &Member, role: Role, parties: &[Party], grants: &Grants) {
        let is_suspended = |owner: &Owner| match self.constraints.holds.get(owner) {
            Some(Hold::Suspended) => true,
            Some(Hold::Doubt) => false,
            Some(Hold::Unsure(_)) | None => self.constraints.fleet.suspended || member.suspended,
        };
        if member.identity().is_none() || !parties.iter().any(|party| is_suspended(party.owner)) {
            return;
        }
        let stays_frozen = |party: &Party| party.frozen && !is_suspended(party.owner);
        let resumed: Vec<_> = parties.iter().map(|party| Party { frozen: stays_frozen(party), ..*party }).collect();
        let stated = grants::grants(role, &resumed, self.default_access(), Some(grants));
        let refusal = self.refusal(role, grants::reach(&stated).as_ref());
        for (owner, wanted) in stated.iter().filter(|(owner, _)| is_suspended(owner)) {
            if let Some(problem) = &refusal {
                draft.unit.report(owner, problem.clone());
            } else if !grants::covers(grants.get(owner), wanted) {
                let account = Key::new(Kind::ServiceAccount, self.name, role.account(&member.name));
                let message = format!("{account} gets no further access while suspended: set suspend to false");
                draft.unit.report(owner, Problem::new(Reason::Suspended, message).on(&member.name));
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
        if !self.is_foreign(&name) {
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
    fn expect(&self, draft: &mut UnitDraft, member: &Member, role: Role, parties: &[Party]) {
        let stays_frozen = |party: &Party<'_>| member.suspended || self.constraints.freezes(party.owner, None);
        let parties: Vec<_> = parties.iter().map(|party| Party { frozen: stays_frozen(party), ..*party }).collect();
        let grants = grants::grants(role, &parties, self.default_access(), None);
        let name = role.account(&member.name);
        if grants::reach(&grants).is_none() && !self.is_foreign(&name) {
            let shared = draft.shared.entry(role).or_default();
            shared.0.push(name);
            shared.1.extend(grants.into_keys());
        }
    }

    /// Somebody else's account of that name must not be bound.
    fn is_foreign(&self, account: &str) -> bool {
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

    fn stores(&self, draft: &mut UnitDraft, claims: &mut Vec<(Key, Claim)>, role: Role, parties: &[Party]) {
        let Ok(server) = &self.constraints.fleet.server else { return };
        let store = draft.stores.entry(role).or_insert_with(|| objects::store(role, self.name, server).into());
        for party in parties.iter().filter(|party| party.uses(role)) {
            let key = Key::new(Kind::SecretStore, self.name, role.store());
            claims.push((key, Claim::new(party.owner, Body::Object(store.clone()))));
        }
    }
}
