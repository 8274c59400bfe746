//! The unit of one ClusterSecretRefresh: a token for each selected account on each placed cluster.

use std::{collections::BTreeSet, sync::Arc};

use super::{Account, AccountRef, Accounts, Body, Claim, Fleet, Token, TokenSettings, Unit};
use crate::{
    api::{Name, Reason, Selector, is_dns_subdomain, keys},
    object::{Key, Kind, Owner, Problem},
};

/// The unit, and whether it is in doubt.
pub fn unit(
    selector: &Selector,
    settings: &Arc<TokenSettings>,
    placed: &BTreeSet<Name>,
    fleet: &Fleet,
    accounts: &Accounts,
) -> (Unit, bool) {
    let owner = Owner::Refresh(settings.refresh.clone());
    let mut unit = Unit::default();
    let mut doubt = false;
    let mut wanted = Vec::new();
    for (namespace, name, account) in accounts.iter().filter(|(.., account)| selector.matches(&account.labels)) {
        let subject = Key::new(Kind::ServiceAccount, namespace, name.clone());
        let pin = account.labels.get(keys::CLUSTER).map(|cluster| Name::from(cluster.to_ascii_lowercase()));
        let secret = account.secret_name.as_ref().unwrap_or(name);
        // Accounts of the Platform's own refresh are planned with their namespaces.
        if account.made_for().is_some_and(|(platform, _)| platform == settings.refresh && platform == fleet.name) {
            continue;
        }
        if let Some(problem) = refusal(&subject, account, pin.as_ref(), fleet, accounts) {
            unit.report(&owner, problem);
        } else if !is_dns_subdomain(secret) {
            let message = format!("{subject}: the annotation {} is not a Secret's name: correct it", keys::SECRET_NAME);
            unit.report(&owner, Problem::new(Reason::InvalidSpec, message));
            doubt = true;
        } else {
            let account = AccountRef::Selected { name: name.clone(), uid: account.uid.clone() };
            let claim = Claim::new(&owner, Body::Token(Arc::new(Token { account, terms: settings.clone() })));
            wanted.push((pin, (Key::new(Kind::Secret, namespace, secret.clone()), claim)));
        }
    }
    for member in fleet.members.values().filter(|member| placed.contains(&member.name) && !member.is_provisioner()) {
        let here = wanted.iter().filter(|(pin, _)| pin.as_ref().is_none_or(|pin| *pin == member.name));
        unit.place(&member.name, here.map(|(_, claim)| claim.clone()).collect());
    }
    (unit, doubt)
}

fn refusal(
    subject: &Key,
    account: &Account,
    pin: Option<&Name>,
    fleet: &Fleet,
    accounts: &Accounts,
) -> Option<Problem> {
    let rival = accounts.served_platform(&subject.namespace).filter(|platform| *platform != fleet.name);
    let (reason, cause) = if fleet.guards.get(&subject.namespace).is_some() {
        (
            Reason::StoreRefused,
            "its namespace is guarded, so no token is minted: move it, or stop selecting it".to_owned(),
        )
    } else if let Some((platform, _)) = account.made_for() {
        (Reason::Conflict, format!("its token belongs to ClusterSecretRefresh/{platform}: narrow the selector"))
    } else if let Some(platform) = rival {
        (Reason::Conflict, format!("its namespace serves Platform {platform}: move it, or narrow the selector"))
    } else {
        let pin = pin.filter(|pin| !fleet.members.contains_key(*pin))?;
        (Reason::UnknownCluster, format!("its label {} names {pin}, which is no member: correct it", keys::CLUSTER))
    };
    Some(Problem::new(reason, format!("{subject}: {cause}")))
}
