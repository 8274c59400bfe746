//! Revokes from the Roles and bindings while the first list of the provisioner's accounts is under way.
//!
//! The plan of a namespace reads only that namespace's accounts. So a plan without any shows where something may be due.
//! Those few namespaces' accounts are listed, and the plan that has them is, for those namespaces, the first pass's own.
//! Neither plan is kept: no worker, ledger or status sees one, and the first pass makes up for whatever fails here.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use chandler_api::{Name, Side, keys};
use chandler_client::{
    Pager,
    apply::{Mode, Writer},
    request,
};
use chandler_core::{
    decide::{Decision, PlanInputs, SourceContent},
    object::{Key, Kind, Live, Served},
    plan::{Account, Accounts, Plan, Planner},
    reconcile::{Done, revocations, widened},
};
use futures::{
    StreamExt,
    future::{join, join_all},
    stream,
};
use jiff::Timestamp;
use kube::{Client, api::ListParams};
use serde_json::Value;
use tokio::time::timeout;

use super::{Coordinator, observe::Observation};
use crate::provisioner::{Shared, read_account};

/// A list that ends within this is simply waited for.
const PATIENCE: Duration = Duration::from_millis(200);
/// Beyond these, going ahead would only slow down the list.
const MOST_NAMESPACES: usize = 16;
const MOST_OBJECTS: usize = 4000;
const PAGE_SIZE: u32 = 500;
const WRITES_AT_ONCE: usize = 8;

type Listed<T> = Vec<(Key, T)>;

impl Coordinator {
    /// Returns once the accounts are listed.
    pub(super) async fn await_accounts(&mut self) {
        let mut are_listed = self.shared.are_accounts_listed.subscribe();
        let mut listed = std::pin::pin!(async move { are_listed.wait_for(|it| *it).await.is_ok() });
        if timeout(PATIENCE, &mut listed).await.is_ok() {
            return;
        }
        if let Ok(seen) = self.observe().await {
            let (decision, error) = self.decide_and_store(&seen).await;
            if error.is_none() && seen.doubt.is_none() {
                tokio::select! {
                    biased;
                    _ = &mut listed => return,
                    _ = Box::pin(self.revoke_ahead(decision, &seen)) => {}
                }
            }
        }
        listed.await;
    }

    async fn revoke_ahead(&mut self, decision: Decision, seen: &Observation) -> Option<()> {
        let shared = self.shared.clone();
        // The pages of the list fill the shared connection.
        let client = &shared.settings.connect().ok()?.client;
        let selector = format!("{}={},{}={}", keys::PLATFORM, self.name, keys::SIDE, Side::Provisioner.label());
        let ours = ListParams::default().labels(&selector);
        let of_kind = |kind| list(client, kind, "", ours.clone(), Live::read);
        let (roles, bindings) = join(of_kind(Kind::Role), of_kind(Kind::RoleBinding)).await;
        let mut objects: BTreeMap<Key, Live> = roles?.0.into_iter().chain(bindings?.0).collect();

        let (seal, mut planner) = ((&shared.identity, &shared.signing_key), Planner::default());
        let mut accounts = shared.accounts.read().emptied();
        let rough = self.plan_apart(&decision, seen, &mut planner, &accounts);
        // Without its accounts a frozen owner seems to grant nothing, whether or not anything is due.
        let is_frozen = |key: &Key| {
            let stamp = objects.get(key).and_then(|live| live.stamp.as_ref());
            stamp.is_some_and(|it| it.record.owners.iter().any(|owner| rough.constraints.freezes(owner, None)))
        };
        let suspects: BTreeSet<Name> = revocations(&rough, seal, &objects, Timestamp::now())
            .into_iter()
            .filter(|op| !is_frozen(&op.key))
            .map(|op| op.key.namespace)
            .collect();

        let reads: Vec<_> =
            suspects.iter().take(MOST_NAMESPACES).map(|name| read_namespace(&shared, client, name)).collect();
        let mut known = BTreeMap::new();
        for (namespace, listed) in join_all(reads).await.into_iter().flatten() {
            for (key, account) in listed {
                accounts.set(&key.namespace, &key.name, account);
            }
            known.extend([namespace]);
        }
        objects.retain(|key, _| known.contains_key(&Key::cluster_scoped(Kind::Namespace, key.namespace.clone())));
        if objects.is_empty() {
            return None;
        }
        objects.append(&mut known);
        let plan = self.plan_apart(&decision, seen, &mut planner, &accounts);
        // Discovery has not been heard yet, and no later edit is, so wider access could not be taken back.
        let widened = widened(&plan, &accounts);
        objects.retain(|key, _| !widened.contains(&key.namespace));

        let writer =
            Writer { client: client.clone(), mode: Mode::Write(shared.minter.clone()), side: Side::Provisioner };
        let mut writes = Vec::new();
        for op in revocations(&plan, seal, &objects, Timestamp::now()) {
            let (writer, platform, key) = (&writer, &self.name, op.key.clone());
            writes.push(async move {
                if matches!(writer.run(op).await, Done::Written(_) | Done::Deleted(_)) {
                    tracing::info!(%platform, object = %key, "updated access ahead of the list of accounts");
                }
            });
        }
        stream::iter(writes).buffer_unordered(WRITES_AT_ONCE).count().await;
        Some(())
    }

    fn plan_apart(
        &mut self,
        decision: &Decision,
        seen: &Observation,
        planner: &mut Planner,
        accounts: &Accounts,
    ) -> Arc<Plan> {
        let (snapshot, reports, resolved) = (&seen.snapshot, &seen.reports, self.resolver.resolved());
        let rollouts = self.rollouts.follow(snapshot, seen.model.as_ref().ok(), self.model.last_writer(), resolved);
        let render_caches = self.render_caches.current();
        let content = SourceContent::Rendered(&render_caches, resolved);
        decision.trial_plan(planner, rollouts, &PlanInputs { snapshot, reports, accounts, content })
    }
}

/// A Namespace, and every account in it.
async fn read_namespace(
    shared: &Shared,
    client: &Client,
    name: &Name,
) -> Option<((Key, Live), Listed<Option<Account>>)> {
    let path = format!("/api/v1/namespaces/{name}");
    let read = |key: &Key, account: &Value| read_account(shared, key, account);
    let accounts = list(client, Kind::ServiceAccount, name, ListParams::default(), read);
    let (namespace, accounts) = join(request::get_optional(client, &path), accounts).await;
    let (accounts, _) = accounts.filter(|(_, is_whole)| *is_whole)?;
    let key = Key::cluster_scoped(Kind::Namespace, name.clone());
    let live = Live::read(&key, &namespace.ok().flatten()?);
    Some(((key, live), accounts))
}

/// What `read` makes of the metadata of the first objects, and whether those are all.
async fn list<T>(
    client: &Client,
    kind: Kind,
    namespace: &str,
    params: ListParams,
    read: impl Fn(&Key, &Value) -> T,
) -> Option<(Listed<T>, bool)> {
    let request = Served::fixed(&kind)?.objects(&kind, namespace);
    let (mut pager, mut objects) = (Pager::new(params.limit(PAGE_SIZE)), Vec::new());
    loop {
        let page = pager.next(client, &request, true).await.ok()?;
        for object in &page.items {
            let key = Key::of(&kind, object);
            objects.push((key.clone(), read(&key, object)));
        }
        if page.next.is_none() || objects.len() >= MOST_OBJECTS {
            return Some((objects, page.next.is_none()));
        }
    }
}
