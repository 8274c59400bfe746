//! Finds each cluster that can read a Secret of the provisioner, or has a copy of it.

mod copies;
mod departed;
mod report;

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::Name;
use chandler_client::request;
use chandler_core::{
    json::ObjectExt,
    object::{Failure, Key, Owner, SigningKey},
    plan::{AccountRef, Body, Member, Role},
    secrets::{SourceSecretState, SourceSecrets},
};
use futures::{StreamExt, stream};
use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec, SubjectAccessReviewStatus,
};
use kube::{Client, api::PostParams, core::Request};
use serde_json::json;

use crate::live::{AT_ONCE, LivePlan, ProvisionerClient};
use departed::NotedCopy;
use report::{Permission, ReadAccess, Reader};

pub use report::AccessReport;

pub async fn inquire(
    provisioner: &ProvisionerClient,
    live_plans: &[LivePlan],
    secret: &Key,
) -> anyhow::Result<AccessReport> {
    let signing_key = SigningKey::generate();
    let upkeep = live_plans.iter().flat_map(|it| it.plan.units.values()).flat_map(|unit| &unit.upkeep);
    let derived = upkeep.filter(|(_, copy)| copy.named() == secret).map(|(_, copy)| copy.source.clone());
    let sources: BTreeSet<_> = derived.chain([secret.clone()]).collect();
    let mut source_secrets = provisioner.source_secrets(sources, &signing_key).await?;
    for live_plan in live_plans {
        provisioner.add_versions(&live_plan.plan, &mut source_secrets, &signing_key).await?;
        provisioner.renew_bundles(&live_plan.plan, &mut source_secrets, &signing_key).await?;
    }
    let exists = *source_secrets.secrets[secret] != SourceSecretState::Missing;
    let (mut clusters, mut warnings) = (Vec::new(), BTreeSet::new());
    let noted = departed::noted(provisioner, secret, (live_plans, &source_secrets)).await.unwrap_or_else(|error| {
        warnings.insert(format!("the copies on clusters that have left are not known: {error:#}"));
        Vec::new()
    });
    for live_plan in live_plans {
        let query = AccessQuery {
            secret,
            live_plan,
            source_secrets: &source_secrets,
            signing_key: &signing_key,
            noted: &noted,
        };
        let tokens = query.tokens_that_read(provisioner).await.unwrap_or_else(|failure| {
            warnings.insert(format!("what the tokens of ClusterSecretRefreshes can read is not known: {failure}"));
            BTreeMap::new()
        });
        let mut values = query.values();
        let members = stream::iter(live_plan.plan.fleet().members.values());
        let answers = members.map(async |member| (member, query.copies(&member.name).await)).buffered(AT_ONCE);
        for (member, (copies, trouble)) in answers.collect::<Vec<_>>().await {
            warnings.extend(trouble.map(|trouble| format!("{} could not be asked: {trouble}", member.name)));
            let mut grants = query.grants(member);
            grants.extend(tokens.get(&member.name).into_iter().flatten().cloned());
            grants.extend(values.remove(&member.name).into_iter().flat_map(BTreeMap::into_values));
            if !grants.is_empty() || !copies.is_empty() {
                clusters.push(Reader {
                    platform: live_plan.plan.fleet().name.clone(),
                    cluster: member.name.clone(),
                    left: false,
                    grants,
                    copies,
                });
            }
        }
    }
    clusters.extend(departed::readers(&noted, live_plans));
    Ok(AccessReport { secret: format!("{}/{}", secret.namespace, secret.name), exists, clusters, warnings })
}

struct AccessQuery<'a> {
    secret: &'a Key,
    live_plan: &'a LivePlan,
    source_secrets: &'a SourceSecrets,
    signing_key: &'a SigningKey,
    noted: &'a [NotedCopy],
}

impl AccessQuery<'_> {
    /// What the cluster's accounts have been given, which is not what the specs ask for while the operator is down.
    fn grants(&self, member: &Member) -> Vec<Permission> {
        if member.is_provisioner() {
            let access = ReadAccess::Provisioner;
            return vec![Permission { access, account: None, release: None, writes: true, owner: None }];
        }
        let Key { namespace, name, .. } = self.secret;
        let mut grants = Vec::new();
        for role in Role::ALL {
            let account = role.account(&member.name);
            let found = self.live_plan.accounts.own(&self.live_plan.plan.fleet().name, namespace, &account);
            let given = found.and_then(|it| it.record.as_ref()).into_iter().flat_map(|record| &record.grants);
            grants.extend(given.filter(|(_, grant)| grant.all || grant.secrets.contains(name)).map(
                |(owner, grant)| Permission {
                    access: if grant.all { ReadAccess::Namespace } else { ReadAccess::Declared },
                    account: Some(format!("{namespace}/{account}")),
                    release: None,
                    writes: role == Role::Writer,
                    owner: Some(owner.clone()),
                },
            ));
        }
        grants
    }

    /// By cluster. These accounts are the user's own, so only the provisioner knows what they may do.
    async fn tokens_that_read(
        &self,
        provisioner: &ProvisionerClient,
    ) -> Result<BTreeMap<Name, Vec<Permission>>, Failure> {
        let (mut grants, mut known) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for (cluster, claims) in self.live_plan.plan.units.values().flat_map(|unit| &unit.members) {
            for (key, claim) in claims.iter() {
                let Body::Token(token) = &claim.body else { continue };
                let AccountRef::Selected { name, .. } = &token.account else { continue };
                let account = (&key.namespace, name);
                let [reads, writes] = match known.get(&account) {
                    Some(rights) => *rights,
                    None => {
                        let may = |verb| self.may(&provisioner.client, account, verb);
                        *known.entry(account).or_insert([may("get").await? || may("list").await?, may("update").await?])
                    }
                };
                let (account, owner) = (Some(format!("{}/{name}", key.namespace)), Some(claim.owner.clone()));
                grants.entry(cluster.clone()).or_default().extend(reads.then_some(Permission {
                    access: ReadAccess::Token,
                    account,
                    release: None,
                    writes,
                    owner,
                }));
            }
        }
        Ok(grants)
    }

    async fn may(&self, client: &Client, (namespace, account): (&Name, &Name), verb: &str) -> Result<bool, Failure> {
        let groups = ["system:authenticated", "system:serviceaccounts", &format!("system:serviceaccounts:{namespace}")];
        let spec = SubjectAccessReviewSpec {
            user: Some(format!("system:serviceaccount:{namespace}:{account}")),
            groups: Some(groups.map(str::to_owned).into()),
            resource_attributes: Some(ResourceAttributes {
                verb: Some(verb.to_owned()),
                resource: Some("secrets".to_owned()),
                namespace: Some(self.secret.namespace.to_string()),
                name: Some(self.secret.name.to_string()),
                ..Default::default()
            }),
            ..Default::default()
        };
        let review = json!(SubjectAccessReview { spec, ..Default::default() });
        let reviews = Request::new("/apis/authorization.k8s.io/v1/subjectaccessreviews");
        let answer = request::fetch(client, reviews.create(&PostParams::default(), review.to_string().into())).await?;
        Ok(answer.status_as::<SubjectAccessReviewStatus>().allowed)
    }

    /// What the operator has noted for a member.
    fn noted_on<'s>(&'s self, cluster: &'s Name) -> impl Iterator<Item = &'s NotedCopy> {
        let platform = &self.live_plan.plan.fleet().name;
        self.noted
            .iter()
            .filter(move |it| it.platform == *platform && it.holder.name == *cluster && !it.copy.has_left())
    }

    /// By cluster and release, the charts that the specs give the Secret to, and those that the operator has given it to.
    fn values(&self) -> BTreeMap<Name, BTreeMap<(Name, Name), Permission>> {
        let mut all: BTreeMap<Name, BTreeMap<(Name, Name), Permission>> = BTreeMap::new();
        let consents = |namespace: &Name| match &*self.source_secrets.secrets[self.secret] {
            SourceSecretState::Found(source) => source.is_shared_with(namespace),
            _ => false,
        };
        for (service, wanted) in self.live_plan.wanted_by_enabled().iter() {
            for (release, clusters) in wanted.releases_reading(self.secret, consents) {
                let permission = Permission::values(&Owner::Service(service.clone()), &release.0, &release.1);
                for cluster in clusters {
                    all.entry(cluster.clone()).or_default().insert(release.clone(), permission.clone());
                }
            }
        }
        for cluster in self.live_plan.plan.fleet().members.keys() {
            for it in self.noted_on(cluster).filter(|it| it.copy.is_values) {
                let release = (it.copy.namespace.clone(), it.copy.name.clone());
                all.entry(cluster.clone()).or_default().insert(release, it.permission());
            }
        }
        all
    }
}
