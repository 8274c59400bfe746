//! Whether the operator runs, which its statuses cannot say.

use std::time::Duration;

use chandler_client::classify;
use chandler_core::object::{Cause, Digest, Failure};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::coordination::v1::Lease;
use kube::{Api, ResourceExt, api::ListParams};
use serde::Serialize;

use super::ProvisionerClient;

/// Twice the Lease's duration, which leaves room for a failover and for this machine's clock.
const SILENCE: SignedDuration = SignedDuration::from_secs(30);
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(tag = "state", rename_all = "lowercase")]
pub enum Liveness {
    /// It runs without leader election, or the user may not list its Leases.
    #[default]
    Unknown,
    Running,
    Down {
        since: Option<Timestamp>,
    },
}

impl Liveness {
    /// A Lease outlives its `--platform-selector`, so one that is held is enough.
    fn of(leases: &[Lease], now: Timestamp) -> Self {
        let is_own = |name: &str| {
            name == "chandler" || name.strip_prefix("chandler-").is_some_and(|it| it.parse::<Digest>().is_ok())
        };
        let own = leases.iter().filter(|lease| is_own(&lease.name_any())).filter_map(|lease| lease.spec.as_ref());
        let terms: Vec<_> =
            own.map(|it| (it.holder_identity.is_some(), it.renew_time.as_ref().map(|at| at.0))).collect();
        match terms.iter().map(|(_, renewed)| *renewed).max() {
            None => Self::Unknown,
            _ if terms
                .iter()
                .any(|(is_held, at)| *is_held && at.is_some_and(|at| now.duration_since(at) < SILENCE)) =>
            {
                Self::Running
            }
            Some(since) => Self::Down { since },
        }
    }
}

impl ProvisionerClient {
    pub async fn operator(&self) -> Result<Liveness, Failure> {
        let leases = Api::<Lease>::namespaced(self.client.clone(), &self.operator_namespace);
        let listed = tokio::time::timeout(PATIENCE, leases.list(&ListParams::default())).await;
        match listed.map_err(|_| Failure::new(Cause::Unreachable, "it does not answer"))?.map_err(classify) {
            Err(Failure { cause: Cause::Forbidden, .. }) => Ok(Liveness::Unknown),
            listed => Ok(Liveness::of(&listed?.items, Timestamp::now())),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn it_is_down_once_its_lease_is_given_up_or_no_longer_renewed() {
        let renewed: Timestamp = "2026-01-01T00:00:00Z".parse().unwrap();
        let judged = |name: &str, holder: Option<&str>, seconds| {
            let spec = json!({ "holderIdentity": holder, "renewTime": "2026-01-01T00:00:00.000000Z" });
            let lease = serde_json::from_value(json!({ "metadata": { "name": name }, "spec": spec })).unwrap();
            Liveness::of(&[lease], renewed + SignedDuration::from_secs(seconds))
        };
        let down = Liveness::Down { since: Some(renewed) };
        assert_eq!(judged("chandler", Some("a"), 29), Liveness::Running);
        assert_eq!(judged("chandler", Some("a"), 30), down);
        assert_eq!(judged(&format!("chandler-{}", Digest::of(["x"])), None, 1), down);
        assert_eq!(judged("chandler-neighbour", None, 60), Liveness::Unknown);
    }
}
