//! What `check` found, as data and as people read it.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Delivery, Name};
use chandler_core::{
    ledger::copies::ANY_NAMESPACE,
    object::{Field, Owner},
    plan::Role,
};
use serde::Serialize;

use super::link::{Broken, Link};
use crate::{live::copies::Planned, text::Colour};

#[derive(Default, Serialize)]
pub struct CheckReport {
    pub chains: Vec<Chain>,
    pub warnings: BTreeSet<String>,
    /// What an operator of this release will change, where an earlier one runs.
    pub changes: BTreeSet<String>,
}

/// The way from the provisioner to one store or one `Direct` copy, or as far as the cluster.
#[derive(Default, Serialize)]
pub struct Chain {
    pub platform: Name,
    pub cluster: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub store: Option<&'static str>,
    /// The name of a `Direct` copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy: Option<Name>,
    /// That of a copy which is no Secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<&'static str>,
    /// The service and its entry, for a distributed copy.
    #[serde(skip)]
    pub distributed_by: Option<(Owner, Field)>,
    pub broken: Option<Broken>,
    /// Only the operator can reach the cluster, so `broken` says where the check ends, and is no fault.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unchecked: bool,
    /// For a store that works, the copies that do not.
    #[serde(skip)]
    pub broken_copies: Option<BTreeMap<Name, Broken>>,
}

impl CheckReport {
    /// The chains of a distributed copy. One in [`ANY_NAMESPACE`] stands for all of its entry's.
    pub fn distributed(&self, cluster: &Name, copy: &Planned) -> Vec<&Chain> {
        let entry = Some((copy.owner.clone(), copy.entry.field.clone()));
        let is_there = |chain: &Chain| {
            copy.key.namespace == ANY_NAMESPACE || chain.namespace.as_ref() == Some(&copy.key.namespace)
        };
        self.chains.iter().filter(|it| it.cluster == *cluster && it.distributed_by == entry && is_there(it)).collect()
    }

    /// The first broken link on the way to this copy.
    pub fn break_before(&self, cluster: &Name, copy: &Planned) -> Option<&Broken> {
        if let Some(broken) = self.distributed(cluster, copy).into_iter().find_map(|chain| chain.broken.as_ref()) {
            return Some(broken);
        }
        let is_direct = copy.delivery == Delivery::Direct;
        let leads_there = |chain: &&Chain| match &chain.namespace {
            None => !is_direct || chain.broken.as_ref().is_none_or(|it| it.link != Link::Eso),
            Some(_) if copy.entry.is_distributed || chain.distributed_by.is_some() => false,
            Some(namespace) if *namespace != copy.key.namespace => false,
            Some(_) if is_direct => chain.copy.as_ref() == Some(&copy.key.name),
            Some(_) => chain.copy.is_none() && chain.store.is_none_or(|store| store == Role::Reader.store()),
        };
        let chain = self.chains.iter().filter(|chain| chain.cluster == *cluster).find(leads_there)?;
        chain.broken_copies.as_ref().map_or(chain.broken.as_ref(), |copies| copies.get(&copy.key.name))
    }

    /// A lone chain is shown link by link; of several, only the broken ones are shown.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for Chain { cluster, namespace, store, copy, kind, broken, unchecked: is_unchecked, .. } in &self.chains {
            // A namespace for which the plan has no store is judged as soon as the cluster has answered.
            let unchecked = (namespace.is_some() && store.is_none() && copy.is_none()).then_some(Link::Eso);
            let end = unchecked.or(broken.as_ref().map(|broken| broken.link));
            let store = store.filter(|store| *store != "default").map(|store| format!(" (store {store})"));
            let store =
                store.or(copy.as_ref().map(|copy| format!(" ({} {copy})", kind.unwrap_or("copy")))).unwrap_or_default();
            let place = namespace
                .as_ref()
                .map_or_else(|| cluster.to_string(), |namespace| format!("{cluster}/{namespace}{store}"));
            let delivery = if copy.is_some() { Delivery::Direct } else { Delivery::ExternalSecrets };
            let holding = Link::of(delivery).iter().take_while(|link| Some(**link) != end);
            for link in holding.filter(|_| self.chains.len() == 1) {
                text += &format!("{}      {place}: {link}\n", Colour::Green.paint("ok"));
            }
            if let Some(Broken { link, cause, remedy }) = broken {
                let verdict = if *is_unchecked { Colour::Yellow.paint("unseen") } else { Colour::Red.paint("broken") };
                text += &format!("{verdict}  {place}: {link}: {cause}\n        remedy: {remedy}\n");
            }
        }
        text.extend(self.warnings.iter().map(|warning| format!("{} {warning}\n", Colour::Yellow.paint("warning"))));
        text.extend(self.changes.iter().map(|change| format!("{} {change}\n", Colour::Yellow.paint("upgrade"))));
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_chain_shows_only_the_links_that_were_checked() {
        let lines_before_the_break = |store| {
            let broken = Some(Broken::new(Link::Account, "refused", "mend it"));
            let chain = Chain { namespace: Some("team".into()), store, broken, ..Chain::default() };
            let text = CheckReport { chains: vec![chain], ..CheckReport::default() }.text();
            let lines = text.lines().take_while(|line| !line.contains("refused"));
            lines.map(|line| line.rsplit(' ').next().unwrap().to_owned()).collect::<Vec<_>>()
        };
        assert_eq!(lines_before_the_break(Some("default")), ["kubeconfig", "cluster", "ESO", "namespace"]);
        assert_eq!(lines_before_the_break(None), ["kubeconfig", "cluster"]);
    }
}
