//! The order in which a release's objects are written.

use crate::object::Kind;

/// As Helm installs them, without the kinds that intercept requests.
const KINDS: &str = "PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget \
    ServiceAccount Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole \
    ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicationController ReplicaSet Deployment \
    HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// From `crds/`.
    Definition,
    Hook,
    /// A place in Helm's order.
    Known(u8),
    Other,
    /// It sends requests to the chart's own server, and could keep that from being installed.
    Interceptor,
}

impl Rank {
    pub fn of(kind: &Kind) -> Self {
        if matches!(kind.group(), "admissionregistration.k8s.io" | "apiregistration.k8s.io") {
            return Self::Interceptor;
        }
        let known = (0..).zip(KINDS.split(' ')).find(|(_, name)| *name == kind.name());
        known.map_or(Self::Other, |(at, _)| Self::Known(at))
    }

    /// Whether an object waits for an earlier one even while that fails. As under Helm, most do not. A custom resource
    /// may fail for want of the chart's webhook.
    pub fn depends_on(self, earlier: Self) -> bool {
        earlier == Self::Definition || (self == Self::Interceptor && earlier != Self::Other)
    }
}
