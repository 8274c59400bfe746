//! The floor: only the writes that the result needs, each sent as soon as what it needs is there.
//!
//! It reads nothing, records nothing, and is an administrator, whom the servers neither authorise nor queue.

use std::{sync::Arc, time::Instant};

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::try_join_all;
use serde_json::{Value, json};
use tokio::{task::JoinSet, try_join};

use crate::{
    api::{Api, JSON},
    kind::Kind,
    machine,
    options::Options,
    rig::{ACCESS, PLATFORM, Rig, STORE, TOKEN_SECRET, account, names},
};

pub const EXPIRES_AT: &str = "chandler.dev/expires-at";

#[derive(Clone)]
pub struct Floor {
    rig: Arc<Rig>,
    /// A further object in each namespace on each member, with its name.
    extra: Option<(Kind, &'static str, Value)>,
}

impl Floor {
    /// With connections of its own, and this many requests in flight to each server.
    pub fn new(rig: &Rig, concurrency: usize) -> Self {
        let rig = Rig {
            provisioner: rig.provisioner.reconnect(concurrency),
            members: rig.members.iter().map(|member| member.reconnect(concurrency)).collect(),
            namespaces: rig.namespaces.clone(),
        };
        Self { rig: rig.into(), extra: None }
    }

    pub fn with(self, kind: Kind, name: &'static str, content: Value) -> Self {
        Self { extra: Some((kind, name, content)), ..self }
    }

    pub fn rig(&self) -> &Rig {
        &self.rig
    }

    /// Tries each concurrency on a sample of namespaces, which stay. The first round only warms the servers.
    pub async fn best_concurrency(rig: &Rig, sample: usize, options: &Options) -> Result<usize> {
        let mut times = Vec::new();
        for (round, concurrency) in [&16].into_iter().chain(&options.concurrency).enumerate() {
            let rig = Rig { namespaces: names(&format!("trial{round}"), sample), ..rig.clone() };
            machine::settle(options.settle).await?;
            let started = Instant::now();
            Self::new(&rig, *concurrency).supply_all().await?;
            times.push((started.elapsed(), *concurrency));
        }
        eprintln!("the floor's trials, as time and concurrency: {:.2?}", &times[1..]);
        Ok(times[1..].iter().min().context("no concurrency to try")?.1)
    }

    /// Everything up to Ready. Returns when it began.
    pub async fn cold_start(&self) -> Result<Instant> {
        let (started, rig) = (Instant::now(), &self.rig);
        let rows: Vec<_> = rig.members.iter().map(|member| format!("{PLATFORM}.{}", member.name())).collect();
        let create_rows = try_join_all(rig.members.iter().zip(&rows).map(|(member, row)| {
            let spec = json!({ "spec": { "platform": PLATFORM, "cluster": member.name() } });
            Kind::ROW.apply(&rig.provisioner, "", row, spec)
        }));
        let namespaces = self.for_each_namespace(|floor, name| async move {
            floor.supply(&name).await?;
            floor.report_ready(Kind::MANAGED, &name).await
        });
        try_join!(create_rows, namespaces)?;
        let rows = try_join_all(rows.iter().map(|row| self.report_ready(Kind::ROW, row)));
        try_join!(rows, self.report_ready(Kind::PLATFORM, PLATFORM))?;
        Ok(started)
    }

    pub async fn renew(&self, hours: u64) -> Result<()> {
        self.for_each_namespace(|floor, name| async move {
            let renewals = floor.rig.members.iter().map(async |member| {
                let secret = floor.mint(member, &name, hours).await?;
                Kind::SECRET.apply(member, &name, TOKEN_SECRET, secret).await
            });
            try_join_all(renewals).await.map(drop)
        })
        .await
    }

    pub async fn supply_all(&self) -> Result<()> {
        self.for_each_namespace(|floor, name| async move { floor.supply(&name).await }).await
    }

    /// One namespace, on the provisioner and on every member.
    pub async fn supply(&self, namespace: &str) -> Result<()> {
        let Rig { provisioner, members, .. } = &*self.rig;
        let subject =
            |member: &Api| json!({ "kind": "ServiceAccount", "name": account(member.name()), "namespace": namespace });
        let role = json!({ "rules": [{ "apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "list"] }] });
        let binding = json!({
            "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": ACCESS },
            "subjects": members.iter().map(subject).collect::<Vec<_>>(),
        });
        let store = json!({ "spec": { "provider": { "kubernetes": {
            "remoteNamespace": namespace,
            "server": { "url": provisioner.endpoint.url, "caBundle": BASE64_STANDARD.encode(&provisioner.endpoint.ca) },
            "auth": { "token": { "bearerToken": { "name": TOKEN_SECRET, "key": "token" } } },
        } } } });

        let created = tokio::sync::OnceCell::new();
        let here = || created.get_or_try_init(|| Kind::NAMESPACE.apply(provisioner, "", namespace, json!({})));
        let access = async {
            here().await?;
            let role = Kind::ROLE.apply(provisioner, namespace, ACCESS, role);
            try_join!(role, Kind::BINDING.apply(provisioner, namespace, ACCESS, binding))
        };
        let deliveries = try_join_all(members.iter().map(async |member| {
            let created = tokio::sync::OnceCell::new();
            let there = || created.get_or_try_init(|| Kind::NAMESPACE.apply(member, "", namespace, json!({})));
            let store = async {
                there().await?;
                Kind::STORE.apply(member, namespace, STORE, store.clone()).await
            };
            let token = async {
                here().await?;
                Kind::ACCOUNT.apply(provisioner, namespace, &account(member.name()), json!({})).await?;
                let secret = self.mint(member, namespace, 12).await?;
                there().await?;
                Kind::SECRET.apply(member, namespace, TOKEN_SECRET, secret).await
            };
            let extra = async {
                let Some((kind, name, content)) = &self.extra else { return Ok(()) };
                there().await?;
                kind.apply(member, namespace, name, content.clone()).await
            };
            try_join!(store, token, extra)
        }));
        try_join!(access, deliveries).map(drop)
    }

    /// The content of a Secret with a new token.
    async fn mint(&self, member: &Api, namespace: &str, hours: u64) -> Result<Value> {
        let path = format!("{}/token", Kind::ACCOUNT.path(namespace, &account(member.name())));
        let request = json!({ "spec": { "expirationSeconds": hours * 3600 } });
        let answer = self.rig.provisioner.json("POST", &path, JSON, Some((JSON, &request))).await?;
        let token = answer["status"]["token"].as_str().context("the answer holds no token")?;
        Ok(json!({
            "metadata": { "annotations": { EXPIRES_AT: answer["status"]["expirationTimestamp"] } },
            "data": { "token": BASE64_STANDARD.encode(token) },
        }))
    }

    pub async fn report_ready(&self, kind: Kind, name: &str) -> Result<()> {
        let now = format!("{:.0}", jiff::Timestamp::now());
        let ready =
            json!({ "type": "Ready", "status": "True", "reason": "Done", "message": "", "lastTransitionTime": now });
        let status = json!({ "observedGeneration": 1, "readyClusters": self.rig.members.len(), "conditions": [ready] });
        let path = format!("{}/status", kind.path("", name));
        self.rig.provisioner.apply(&path, &kind.object(name, json!({ "status": status }))).await
    }

    async fn for_each_namespace<F>(&self, work: impl Fn(Self, String) -> F) -> Result<()>
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let mut tasks: JoinSet<_> = self.rig.namespaces.iter().map(|name| work(self.clone(), name.clone())).collect();
        while let Some(outcome) = tasks.join_next().await {
            outcome??;
        }
        Ok(())
    }
}
