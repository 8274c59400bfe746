//! Finds a discovered cluster by its address, among those that its cloud lists.

use std::{sync::Arc, time::Duration};

use chandler_core::object::Problem;

use super::{invalid, is_same_server, recent::Recent};

/// So one list serves all the members that start together.
const FRESH: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Listed {
    pub host: String,
    /// The cluster's name in its cloud.
    pub id: String,
}

#[derive(Clone, Default)]
pub(super) struct Listing {
    pub clusters: Vec<Listed>,
    /// Why a project or a subscription is missing from it. That hides no cluster of another.
    pub gap: Option<Problem>,
}

#[derive(Default)]
pub(super) struct Directory(Recent<Arc<Listing>>);

impl Directory {
    pub async fn find(
        &self,
        server: &str,
        list: impl Future<Output = Result<Listing, Problem>>,
    ) -> Result<Option<Listed>, Problem> {
        self.0.get(FRESH, async { list.await.map(Arc::new) }).await?.find(server)
    }
}

impl Listing {
    pub fn add(&mut self, part: Result<Vec<Listed>, Problem>) {
        match part {
            Ok(clusters) => self.clusters.extend(clusters),
            Err(problem) => self.gap = self.gap.take().or(Some(problem)),
        }
    }

    /// Private addresses repeat from one network to the next.
    fn find(&self, server: &str) -> Result<Option<Listed>, Problem> {
        let mut matches = self.clusters.iter().filter(|it| is_same_server(&it.host, server));
        let Some(first) = matches.next() else { return self.gap.clone().map_or(Ok(None), Err) };
        match matches.find(|other| other.id != first.id) {
            None => Ok(Some(first.clone())),
            Some(other) => Err(invalid(format!(
                "its server is the address of both {} and {}: give the cluster auth in the Platform",
                first.id, other.id
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use chandler_api::Reason;

    use super::*;

    #[test]
    fn an_address_finds_one_cluster_and_a_gap_is_blamed_only_for_what_is_not_found() {
        let listed = |host: &str, id: &str| Listed { host: host.into(), id: id.into() };
        let mut listing = Listing::default();
        listing.add(Ok(vec![listed("a", "one"), listed("a", "one"), listed("b", "one"), listed("b", "two")]));
        assert_eq!(listing.find("https://c"), Ok(None));
        listing.add(Err(Problem::new(Reason::Throttled, "later")));
        assert_eq!(listing.find("https://a"), Ok(Some(listed("a", "one"))));
        assert!(listing.find("https://b").unwrap_err().message.contains("both one and two"));
        assert_eq!(listing.find("https://c").unwrap_err().reason, Reason::Throttled);
    }
}
