//! `chandler join --print`: manifests for someone else to apply.

use std::time::Duration;

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::Interval;
use chandler_client::{
    credential::TOKEN_SECRET,
    request,
    tunnel::{Fingerprint, TICKET_KEY, Ticket, new_credential},
};
use chandler_core::plan::SystemNamespace;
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
        write(&self.account(namespace, &subjects)?)?;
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
        // The Job that redeems the ticket runs as the account, beside the relay's Secret.
        let mut objects = self.account(SystemNamespace::Hosted, &[])?;
        let provisioner = self.member.provisioner().await?;
        let (platform, platform_name) = self.platform(&provisioner).await?;
        let source = self.member.credential(&provisioner, &platform_name).await?;
        let stored = request::get_optional(&provisioner.0, &source.path()).await?;
        let known = stored.clone().unwrap_or_default();
        let relay = Relay::plan(&provisioner.0, &self.member, platform.as_ref(), &self.relay, &known).await?;

        let status = provisioner.workload_cluster(&platform_name, name).await?.and_then(|it| it.status);
        let is_connected = status.is_some_and(|it| it.reachable && it.tunnel) && Fingerprint::stored(&known).is_some();
        let ticket = (!is_connected).then(new_credential);
        let life = self.ticket_ttl.as_ref().map_or(TICKET_LIFE, Interval::get);
        let expires = Timestamp::now().checked_add(life).context("--ticket-ttl is too long")?;

        let mut secret = self.secret_frame(&source, &platform_name, &known)?;
        secret["data"][OPTIONS_KEY] = BASE64_STANDARD.encode(json!(relay.options).to_string()).into();
        if let Some(ticket) = &ticket {
            let kept = Ticket { fingerprint: Fingerprint::of(ticket), expires, used_by: None };
            secret["data"][TICKET_KEY] = BASE64_STANDARD.encode(json!(kept).to_string()).into();
        }
        // A credential that is there serves until the ticket is redeemed.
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
            None => format!("{name}: its relay is connected, so this holds no ticket"),
        });
        Ok(())
    }

    fn account(&self, namespace: SystemNamespace, subjects: &[Value]) -> anyhow::Result<Vec<Value>> {
        let privileges = allow::resolve_unseen(&self.allow).map_err(anyhow::Error::msg)?;
        let account = account::manifests(namespace, &self.extras(&privileges), &privileges, subjects);
        Ok((namespace == SystemNamespace::Hosted).then(relay::namespace).into_iter().chain(account).collect())
    }
}

fn write(objects: &[Value]) -> anyhow::Result<()> {
    let documents: Vec<_> = objects.iter().map(yaml).collect::<anyhow::Result<_>>()?;
    print(&documents.join("---\n")).map(drop)
}
