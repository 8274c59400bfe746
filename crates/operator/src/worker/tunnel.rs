//! Lets in a member's relay, and redeems its ticket, for as long as the member's Secret names them.

use chandler_api::Reason;
use chandler_client::{
    ClusterAccessor, params, request,
    tunnel::{Admission, Enrolment, Fingerprint, Hub, Redemption, Refusal, Ticket},
};
use chandler_core::{object::Problem, plan::KubeconfigLocation};
use jiff::Timestamp;
use kube::{api::Patch, core::Request};
use serde_json::{Value, json};

use super::context::WorkerContext;

pub struct Doorkeeper<'a> {
    context: &'a WorkerContext,
    source: &'a KubeconfigLocation,
    admission: Option<Admission>,
    ticket: Option<Box<Ticket>>,
}

impl<'a> Doorkeeper<'a> {
    pub fn new(context: &'a WorkerContext, source: &'a KubeconfigLocation) -> Self {
        Self { context, source, admission: None, ticket: None }
    }

    /// Takes in a version of the Secret, and gives `accessor` its way through the tunnel if it needs one.
    pub fn attend(
        &mut self,
        secret: Option<&Value>,
        accessor: Result<ClusterAccessor, Problem>,
    ) -> Result<ClusterAccessor, Problem> {
        // The old admission goes last, so that a renewal of the token closes no link.
        let _before = self.admission.take();
        self.ticket = secret.and_then(Ticket::stored).map(Box::new);
        let Some(relay) = secret.and_then(Fingerprint::stored) else {
            return if self.ticket.is_some() { self.hub().and(accessor) } else { accessor };
        };
        let (hub, accessor) = (self.hub()?, accessor?);
        self.admission = Some(hub.admit(&relay, accessor.rest_config()));
        Ok(accessor.through(hub))
    }

    /// Whoever can write a discovered Secret has no say in who is let in.
    fn hub(&self) -> Result<&'a Hub, Problem> {
        let context: &'a WorkerContext = self.context;
        let (options, secret) = (&context.shared.settings.options, self.source.secret());
        if self.source.namespace != options.namespace || self.source.argo_cd {
            let message = format!(
                "{secret} names a tunnel, which only a Secret of `chandler join` in the operator's namespace may: run \
                 `chandler join --tunnel`"
            );
            return Err(Problem::new(Reason::KubeconfigInvalid, message));
        }
        options.tunnels.as_ref().map(|tunnels| &tunnels.hub).ok_or_else(|| {
            let remedy = "set the chart's tunnel.enabled, or pass --tunnel-listen";
            Problem::new(
                Reason::Unreachable,
                format!("the cluster needs a tunnel, and the operator has no port for it: {remedy}"),
            )
        })
    }

    /// Never returns: a redemption changes the Secret, and the caller then starts again.
    pub async fn await_site(&self, version: &Value) {
        if let Some((ticket, hub)) = self.ticket.as_deref().zip(self.hub().ok()) {
            let mut desk = Box::new(hub.expect(&ticket.fingerprint));
            Box::pin(async {
                while let Some(Redemption { enrolment, answer }) = desk.next().await {
                    if let Some(verdict) = self.redeem(ticket, &enrolment, version).await {
                        let _ = answer.send(verdict);
                    }
                }
            })
            .await;
        }
        std::future::pending().await
    }

    /// The write holds only for the version that had the unused ticket, so it works once. `None` if that fails.
    async fn redeem(&self, ticket: &Ticket, enrolment: &Enrolment, version: &Value) -> Option<Result<(), Refusal>> {
        let Self { context, source, .. } = *self;
        let data = match ticket.redeem(enrolment, Timestamp::now()) {
            Ok(Some(data)) => data,
            settled => return Some(settled.map(drop)),
        };
        let patch =
            json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "resourceVersion": version }, "data": data });
        if ClusterAccessor::read(source, &patch, context.shared.settings.options.policy).is_err() {
            return Some(Err(Refusal::UnusableEnrolment));
        }
        let secrets = Request::new(format!("/api/v1/namespaces/{}/secrets", source.namespace));
        let write = secrets.patch_metadata(&source.name, &params::patch(), &Patch::Merge(&patch));
        let (platform, cluster) = (&context.platform, context.target.name());
        // The watch may bring the change, and end this task, before the answer comes.
        tracing::info!(%platform, %cluster, "redeeming the cluster's ticket");
        match request::fetch(&context.shared.provisioner.client, write).await {
            Ok(_) => Some(Ok(())),
            Err(failure) => {
                let error = chandler_client::apply::without_values(&failure.detail, &patch);
                tracing::warn!(%platform, %cluster, %error, "cannot store the cluster's credential; its site tries again");
                None
            }
        }
    }
}
