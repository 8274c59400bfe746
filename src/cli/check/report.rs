//! What `check` found, as data and as people read it.

use std::collections::BTreeSet;

use serde::Serialize;

use super::link::{Broken, Link};
use crate::{
    api::{Delivery, Name},
    cli::output::Colour,
};

#[derive(Default, Serialize)]
pub struct CheckReport {
    pub chains: Vec<Chain>,
    pub warnings: BTreeSet<String>,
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
    pub broken: Option<Broken>,
}

impl CheckReport {
    /// A lone chain is shown link by link; of several, only the broken ones are shown.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for Chain { cluster, namespace, store, copy, broken, .. } in &self.chains {
            // A namespace for which the plan has no store is judged as soon as the cluster has answered.
            let unchecked = (namespace.is_some() && store.is_none() && copy.is_none()).then_some(Link::Eso);
            let end = unchecked.or(broken.as_ref().map(|broken| broken.link));
            let store = store.filter(|store| *store != "default").map(|store| format!(" (store {store})"));
            let store = store.or(copy.as_ref().map(|copy| format!(" (copy {copy})"))).unwrap_or_default();
            let place = namespace
                .as_ref()
                .map_or_else(|| cluster.to_string(), |namespace| format!("{cluster}/{namespace}{store}"));
            let delivery = if copy.is_some() { Delivery::Direct } else { Delivery::ExternalSecrets };
            let holding = Link::of(delivery).iter().take_while(|link| Some(**link) != end);
            for link in holding.filter(|_| self.chains.len() == 1) {
                text += &format!("{}      {place}: {link}\n", Colour::Green.paint("ok"));
            }
            if let Some(Broken { link, cause, remedy }) = broken {
                text +=
                    &format!("{}  {place}: {link}: {cause}\n        remedy: {remedy}\n", Colour::Red.paint("broken"));
            }
        }
        text.extend(self.warnings.iter().map(|warning| format!("{} {warning}\n", Colour::Yellow.paint("warning"))));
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
