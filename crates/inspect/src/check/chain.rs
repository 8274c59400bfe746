//! Judges one store's chain, link by link. Pure.

use std::{collections::BTreeMap, fmt::Display};

use chandler_api::Name;
use chandler_client::credential::TokenClaims;
use chandler_core::{
    health::{Synced, synced},
    json::{ObjectExt, view},
    neighbours::eso::SecretStoreSpec,
    object::{Cause, is_terminating},
};
use jiff::Timestamp;
use k8s_openapi::api::rbac::v1::{RoleBinding, Subject};
use serde_json::Value;

use super::{
    evidence::{MemberEvidence, ProvisionerEvidence},
    link::{Broken, Link, repair},
    wanted::{self, Wanted},
};

/// What is broken behind a store that works.
pub struct StoreVerdict {
    pub copies: BTreeMap<Name, Broken>,
    pub certificate: Option<Broken>,
}

pub fn judge(
    wanted: &Wanted,
    source: &ProvisionerEvidence,
    delivered: &MemberEvidence,
    now: Timestamp,
) -> Result<StoreVerdict, Broken> {
    let case = ChainJudge { wanted, source, delivered };
    case.namespaces()?;
    let account = case.access()?;
    case.token(account, now)?;
    case.store()?;
    let copies =
        wanted.secrets.iter().filter_map(|(name, source)| Some((name.clone(), case.copy(name, source).err()?)));
    let certificate = wanted.certificates.iter().find_map(|name| case.certificate(name).err());
    Ok(StoreVerdict { copies: copies.collect(), certificate })
}

struct ChainJudge<'a> {
    wanted: &'a Wanted,
    source: &'a ProvisionerEvidence,
    delivered: &'a MemberEvidence,
}

impl ChainJudge<'_> {
    fn drifted(&self, link: Link, cause: impl Display) -> Broken {
        Broken::new(link, cause, repair(self.wanted.frozen.as_ref()))
    }

    fn there<'v>(&self, link: Link, object: Option<&'v Value>, what: impl Display) -> Result<&'v Value, Broken> {
        let object = object.ok_or_else(|| self.drifted(link, format!("{what} does not exist")))?;
        match is_terminating(object) {
            false => Ok(object),
            true => Err(Broken::new(
                link,
                format!("{what} is being deleted"),
                "check its finalizers; it is made again once it is gone",
            )),
        }
    }

    fn namespaces(&self) -> Result<(), Broken> {
        self.there(Link::Namespace, self.source.namespace.as_ref(), "the Namespace on the provisioner")?;
        self.there(Link::Namespace, self.delivered.namespace.as_ref(), "the Namespace on the cluster").map(drop)
    }

    /// Returns the account.
    fn access(&self) -> Result<&Value, Broken> {
        let Wanted { cluster, namespace, role, rbac, rules, .. } = self.wanted;
        let name = role.account(cluster);
        let on_provisioner = |kind, name| format!("{kind}/{namespace}/{name} on the provisioner");
        let account =
            self.there(Link::Account, self.source.accounts.get(&name), on_provisioner("ServiceAccount", &name))?;
        let role = self.there(Link::Role, self.source.roles.get(rbac), on_provisioner("Role", rbac))?;
        let actual = wanted::rules(role);
        if !rules.iter().all(|rule| actual.contains(rule)) {
            return Err(
                self.drifted(Link::Role, format!("{} has other rules than it should", on_provisioner("Role", rbac)))
            );
        }
        let what = on_provisioner("RoleBinding", rbac);
        let binding: RoleBinding = view(self.there(Link::Role, self.source.bindings.get(rbac), &what)?);
        let is_account =
            |it: &Subject| it.kind == "ServiceAccount" && it.name == name && it.namespace.as_deref() == Some(namespace);
        if binding.role_ref.name != *rbac || !binding.subjects.iter().flatten().any(is_account) {
            return Err(self.drifted(Link::Role, format!("{what} does not give its Role to {name}")));
        }
        Ok(account)
    }

    fn renew(&self) -> String {
        let Wanted { cluster, namespace, .. } = self.wanted;
        format!(
            "check that the operator is running, then run `chandler refresh --cluster {cluster} --namespace {namespace}`"
        )
    }

    fn token(&self, account: &Value, now: Timestamp) -> Result<(), Broken> {
        let what = format!("Secret/{}/{}", self.wanted.namespace, self.wanted.role.secret());
        let Some(token) = &self.delivered.token else {
            let remedy =
                "check that the operator is running, and that the Platform's ClusterSecretRefresh is not suspended";
            return Err(Broken::new(Link::Token, format!("{what} does not exist"), remedy));
        };
        let claims = TokenClaims::of(token);
        let cause = match claims.expiry() {
            _ if token.contains(char::is_whitespace) => "has white space in its token".to_owned(),
            None => "holds no token under the key token".to_owned(),
            Some(expiry) if expiry <= now => format!("holds a token that expired at {expiry}"),
            _ if claims.account_uid() != account.uid() => {
                "holds a token of another account, or of one that has been recreated since".to_owned()
            }
            _ => return Ok(()),
        };
        Err(Broken::new(Link::Token, format!("{what} {cause}"), self.renew()))
    }

    fn store(&self) -> Result<(), Broken> {
        let Wanted { namespace, role, provider, .. } = self.wanted;
        let what = format!("SecretStore/{namespace}/{}", role.store());
        let store = self.there(Link::Store, self.delivered.store.as_ref(), &what)?;
        let live = store.spec_as::<SecretStoreSpec>().provider.kubernetes;
        let (token, expected) = (&live.auth.token.bearer_token, &provider.auth.token.bearer_token);
        let differences = [
            ("server.url", live.server.url != provider.server.url),
            ("server.caBundle", live.server.ca_bundle != provider.server.ca_bundle),
            ("remoteNamespace", live.remote_namespace != provider.remote_namespace),
            ("auth.token.bearerToken.name", token.name != expected.name),
            ("auth.token.bearerToken.key", token.key != expected.key),
        ];
        if let Some((field, _)) = differences.into_iter().find(|(_, differs)| *differs) {
            return Err(self.drifted(Link::Store, format!("{what} has another {field} than it should")));
        }
        let (url, status) = (&provider.server.url, synced("SecretStore", store));
        if let Err(failure) = &self.delivered.read {
            let broken = |link, remedy: &str| Err(Broken::new(link, format!("{url}: {failure}"), remedy));
            match failure.cause {
                // The URL is for the clusters, and this machine may be outside their network.
                Cause::Unreachable if status == Synced::Yes => {}
                // With Declared access and no secrets, being known to the server is all that there is.
                Cause::Forbidden if !self.wanted.may_use(self.wanted.probe()) => {}
                Cause::Unauthorized => return broken(Link::Read, &self.renew()),
                Cause::Forbidden => {
                    return broken(Link::Read, "check the provisioner's authorization webhooks and proxies");
                }
                Cause::Tls => {
                    return broken(
                        Link::Store,
                        "set the Platform's provisioner.caBundle to the CA of that URL, or correct the URL",
                    );
                }
                _ => {
                    return broken(
                        Link::Store,
                        "set the Platform's provisioner.url to the provisioner's API, as the clusters reach it",
                    );
                }
            }
        }
        reported(
            Link::StoreStatus,
            &what,
            status,
            "the External Secrets Operator",
            &format!("check that its Pods can reach {url}"),
        )
    }

    fn copy(&self, name: &Name, source: &Name) -> Result<(), Broken> {
        let namespace = &self.wanted.namespace;
        let what = format!("ExternalSecret/{namespace}/{name}");
        let copy = self.there(Link::ExternalSecret, self.delivered.copies.get(name), &what)?;
        if !self.source.secrets.contains_key(source) {
            // It is the Certificate that makes the Secret, so that is where to look.
            if self.wanted.certificates.contains(source) {
                self.certificate(source)?;
            }
            let cause = format!("{what} has nothing to copy: the provisioner has no Secret/{namespace}/{source}");
            return Err(Broken::new(Link::ExternalSecret, cause, "create that Secret, or correct the name in secrets"));
        }
        let remedy =
            format!("read its Events with `kubectl describe externalsecret -n {namespace} {name}` on the cluster");
        reported(Link::ExternalSecret, &what, synced("ExternalSecret", copy), "the External Secrets Operator", &remedy)
    }

    fn certificate(&self, name: &Name) -> Result<(), Broken> {
        let what = format!("Certificate/{}/{name} on the provisioner", self.wanted.namespace);
        let certificate = self.there(Link::Certificate, self.source.certificates.get(name), &what)?;
        reported(
            Link::Certificate,
            &what,
            synced("Certificate", certificate),
            "cert-manager",
            "check its issuer and its Events",
        )
    }
}

fn reported(link: Link, what: &str, status: Synced, controller: &str, remedy: &str) -> Result<(), Broken> {
    match status {
        Synced::Yes => Ok(()),
        Synced::Silent => {
            Err(Broken::new(link, format!("{what} has no status yet"), format!("check that {controller} is running")))
        }
        Synced::No { reason, message } => Err(Broken::new(link, format!("{what} reports {reason}: {message}"), remedy)),
    }
}
