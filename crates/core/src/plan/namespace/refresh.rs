//! The claim group of one ClusterSecretRefresh: a token for each selected account on each placed cluster, and on the
//! provisioner the Secret that it is bound to.

use std::{collections::BTreeSet, sync::Arc};

use chandler_api::{Name, Reason, Selector, is_dns_subdomain, keys};
use serde_json::json;

use crate::{
    json::ObjectExt,
    object::{Category, Key, Kind, Owner, Problem},
    plan::{
        Account, AccountRef, Accounts, AdmissionState, Body, Claim, ClaimGroup, Fleet, Member, Object, Token,
        TokenSettings, Version,
    },
};

/// The claim group, and whether it is in doubt.
pub fn unit(
    selector: &Selector,
    settings: &Arc<TokenSettings>,
    placed: &BTreeSet<Name>,
    fleet: &Fleet,
    accounts: &Accounts,
) -> (ClaimGroup, bool) {
    let owner = Owner::Refresh(settings.refresh.clone());
    let mut unit = ClaimGroup::default();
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
            continue;
        }
        let is_named = is_dns_subdomain(secret);
        if !is_named {
            let message = format!("{subject}: the annotation {} is not a Secret's name: correct it", keys::SECRET_NAME);
            unit.report(&owner, Problem::new(Reason::InvalidSpec, message).about(&subject));
            doubt = true;
        }
        let account = AccountRef::Selected { name: name.clone(), uid: account.uid.clone() };
        let token = Arc::new(Token { account, settings: settings.clone() });
        wanted.push((pin, Key::new(Kind::Secret, namespace, secret.clone()), token, is_named));
    }
    let mut bound_secrets = Vec::new();
    for member in fleet.members.values().filter(|member| placed.contains(&member.name) && !member.is_provisioner()) {
        let (mut claims, body) = (Vec::new(), bound_secret(member));
        for (_, key, token, is_named) in wanted.iter().filter(|it| it.0.as_ref().is_none_or(|pin| *pin == member.name))
        {
            claims.extend(is_named.then(|| (key.clone(), Claim::new(&owner, Body::Token(token.clone())))));
            let claim =
                body.clone().map(|body| Claim { owner: owner.clone(), body, clusters: [member.name.clone()].into() });
            bound_secrets.extend(token.bound_secret(&key.namespace, &member.name).zip(claim));
        }
        unit.place(&member.name, claims);
    }
    unit.provisioner = bound_secrets.into();
    (unit, doubt)
}

/// It is revoked as an account is, and replaced when another cluster gets the member's name. A member that has not been
/// reached keeps the one that it has.
fn bound_secret(member: &Member) -> Option<Body> {
    let mut content = json!({ "metadata": { "labels": { keys::CLUSTER: member.name } }, "type": "Opaque" });
    member.identity().into_iter().for_each(|it| content.set_annotation(keys::CLUSTER_UID, it.as_str()));
    let mut object = Object::new(Category::Access, Version::V1, &content);
    (object.cluster_uid, object.lingers) = (member.identity().cloned(), member.identity().is_none());
    (member.admission_state != AdmissionState::Refused).then(|| Body::Object(object.into()))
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
    Some(Problem::new(reason, format!("{subject}: {cause}")).about(subject))
}
