//! `chandler join --print`: manifests for someone else to apply.

use std::time::Duration;

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::Interval;
use chandler_client::{
    ClusterAccessor, Policy,
    credential::{TOKEN_SECRET, system_namespace_of},
    request,
    tunnel::{AUTHORITY_KEY, Fingerprint, TICKET_KEY, Ticket, new_credential},
};
use chandler_core::{
    json::ObjectExt,
    plan::{KubeconfigLocation, SystemNamespace},
};
use chandler_inspect::{offline::render::yaml, text::note};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Args;
use crate::cli::{
    member::{
        self, account, allow,
        relay::{self, OPTIONS_KEY, Relay},
    },
    output::print,
};

const TICKET_LIFE: Duration = Duration::from_secs(24 * 3600);

impl Args {
    /// It speaks to no cluster.
    pub(super) fn print_account(&self) -> anyhow::Result<()> {
        self.refuse_relay_options()?;
        ensure!(
            self.labels.is_empty() && self.ttl.is_none() && self.renew_after.is_none() && self.ticket_ttl.is_none(),
            "--print without --tunnel changes nothing on the provisioner: leave out --label, --ttl, --renew-after and \
             --ticket-ttl, and put labels in the cluster's entry"
        );
        let (name, namespace) =
            (&self.member.name, if self.hosted { SystemNamespace::Hosted } else { SystemNamespace::System });
        let subject =
            |kind, name: &String| json!({ "apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name });
        let users = self.user.iter().map(|name| subject("User", name));
        let subjects: Vec<_> = users.chain(self.group.iter().map(|name| subject("Group", name))).collect();
        let mut objects = Vec::from_iter(self.hosted.then(relay::namespace));
        objects.extend(self.account(namespace, &subjects)?);
        write(&objects)?;
        note(match subjects.is_empty() {
            true => format!(
                "{name}: apply this on the cluster. Then store a kubeconfig with the token and ca.crt of its Secret \
                 {}/{TOKEN_SECRET} on the provisioner, and name that in the cluster's kubeconfigSecretRef",
                namespace.namespace()
            ),
            false => format!("{name}: apply this on the cluster, and list the cluster in the Platform with its auth"),
        });
        Ok(())
    }

    /// The provisioner gets the member's entry and the digest of a ticket, and the site the ticket.
    pub(super) async fn print_tunnel(&self) -> anyhow::Result<()> {
        let name = &self.member.name;
        let provisioner = self.member.provisioner().await?;
        let (platform, platform_name) = self.platform(&provisioner).await?;
        let source = self.member.credential(&provisioner, &platform_name).await?;
        let stored = request::get_optional(&provisioner.0, &source.path()).await?;
        let known = stored.clone().unwrap_or_default();
        let relay = Relay::plan(&provisioner.0, &self.member, platform.as_ref(), &self.relay, &known).await?;

        let entry = platform.iter().flat_map(|it| &it.spec.clusters).find(|it| it.name == *name);
        let own_secret = entry.and_then(|it| it.kubeconfig_secret_ref.as_ref());
        let is_its_secret = own_secret.is_some_and(|it| KubeconfigLocation::new(it, &self.member.namespace) == source);
        let is_member = entry.is_some() || provisioner.workload_cluster(&platform_name, name).await?.is_some();
        let accessor = ClusterAccessor::read(&source, &known, Policy::default()).ok();
        let has_credential = known.entry("value").is_some() || (is_member && !is_its_secret);
        let (ticket, namespace) = match accessor.filter(|_| is_its_secret && Fingerprint::stored(&known).is_some()) {
            Some(accessor) if !self.replace => (None, system_namespace_of(accessor.rest_config())),
            _ => {
                ensure!(
                    self.replace || !has_credential,
                    "{name} has a credential already, and whoever redeems a ticket would get its place and its Secrets: \
                     choose another name, or give --replace"
                );
                // The Job that redeems the ticket runs as the account, beside the relay's Secret.
                (Some(new_credential()), SystemNamespace::Hosted)
            }
        };
        let mut objects = vec![relay::namespace()];
        objects.extend(self.account(namespace, &[])?);
        let life = self.ticket_ttl.as_ref().map_or(TICKET_LIFE, Interval::get);
        let expires = Timestamp::now().checked_add(life).context("--ticket-ttl is too long")?;

        let mut secret = self.secret_frame(&source, &platform_name, &known)?;
        secret["data"][OPTIONS_KEY] = BASE64_STANDARD.encode(json!(relay.options).to_string()).into();
        secret["data"][AUTHORITY_KEY] = BASE64_STANDARD.encode(relay.authority().as_str()).into();
        if let Some(ticket) = &ticket {
            let kept = Ticket { fingerprint: Fingerprint::of(ticket), expires, used_by: None };
            secret["data"][TICKET_KEY] = BASE64_STANDARD.encode(json!(kept).to_string()).into();
        }
        // A credential in this Secret serves until the ticket is redeemed.
        match stored {
            Some(_) => member::merge(&provisioner.0, &source.path(), &secret).await?,
            None => drop(member::apply(&provisioner.0, &source.path(), &secret).await?),
        }
        if let Some(entry) = self.list(&provisioner, platform.as_ref(), &platform_name, &source).await? {
            note(entry.trim_end());
        }
        objects.extend(relay.manifests(ticket.as_deref()));
        write(&objects)?;
        note(match ticket {
            Some(_) => format!(
                "{name}: apply this on the cluster before {expires:.0}. Keep it secret until then: whoever redeems its \
                 ticket first becomes {name}"
            ),
            None => format!(
                "{name}: it has a relay, so this holds no ticket; --replace gives one, for a site that was rebuilt"
            ),
        });
        Ok(())
    }

    fn account(&self, namespace: SystemNamespace, subjects: &[Value]) -> anyhow::Result<Vec<Value>> {
        let privileges = allow::resolve_unseen(&self.allow).map_err(anyhow::Error::msg)?;
        Ok(account::manifests(namespace, &self.extras(&privileges), &privileges, subjects))
    }
}

fn write(objects: &[Value]) -> anyhow::Result<()> {
    let documents: Vec<_> = objects.iter().map(yaml).collect::<anyhow::Result<_>>()?;
    print(&documents.join("---\n")).map(drop)
}
