//! What is known of a member, and what is read from it, beside a chart's own lookups.

use std::{
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    sync::Arc,
};

use chandler_api::{Name, Side, keys};
use chandler_client::{discover, probe, request};
use chandler_core::{
    json::items,
    object::{
        Cause, Digest, Failure, Fields, Journal, Key, Kind, ManagedMetadata, Owner, ReleaseState, Served, annotation,
        explain_declared, other_manager, short,
    },
    plan::{Bundle, Capabilities, LiveObjects, RenderInput},
};
use futures::future::try_join_all;
use internment::ArcIntern;
use kube::{
    api::{GetParams, ListParams},
    core::Request,
};
use serde_json::Value;

use crate::FetchError;

/// How many of a release's objects are looked for, to see whether it is there.
const WITNESSES: usize = 6;

/// All about one member that bears on the render of one release.
#[derive(Clone, Default)]
pub struct MemberContext {
    pub cluster: Name,
    /// Its renders are stored under this.
    pub identity: Name,
    /// Without one, the member is not asked.
    pub client: Option<Arc<kube::Client>>,
    pub capabilities: ArcIntern<Capabilities>,
    /// Without how far its operation has got.
    pub state: Option<ReleaseState>,
    /// Chandler 0.1.0 installed it.
    pub is_inherited: bool,
    /// The owners of its other releases, whose objects say nothing of this one.
    pub neighbours: BTreeSet<Owner>,
    /// Changes with the Secrets that hold the release's generated values.
    pub secrets: Option<Digest>,
    /// A person has approved replacing those.
    pub is_approved: bool,
    /// A service that has to be ready first, and is not.
    pub gate: Option<Name>,
}

impl MemberContext {
    /// Takes what a member's journal says of the release that `service` has under this render input.
    #[must_use]
    pub fn recalling(self, journal: &Journal, service: &Owner, render_input: &RenderInput) -> Self {
        let state = render_input.release_id().and_then(|id| journal.releases.get(&id)).map(|state| {
            let (history, render, installed) = (state.history.clone(), state.render, state.installed);
            ReleaseState { history, render, installed, ..ReleaseState::default() }
        });
        let is_inherited =
            journal.done(service, Digest::of([service.name(), &render_input.source].map(Name::as_str))).is_some();
        let others = journal.releases.values().filter(|_| state.is_none()).flat_map(|it| &it.owners);
        let neighbours = others.filter(|owner| *owner != service).cloned().collect();
        Self { is_inherited: is_inherited && state.is_none(), neighbours, state, ..self }
    }

    /// Whether a render that was made for `other` needs no second look.
    pub fn is_like(&self, other: &Self) -> bool {
        let gist =
            |it: &Self| (it.identity.clone(), it.capabilities.clone(), it.secrets, it.is_approved, it.gate.clone());
        gist(self) == gist(other) && self.has_release_of(other)
    }

    pub fn has_release_of(&self, other: &Self) -> bool {
        (&self.state, self.is_inherited) == (&other.state, other.is_inherited)
    }

    /// Whether Helm has a record of the release.
    pub(super) async fn has_helm_release(&self, namespace: &Name, name: &Name) -> Result<bool, FetchError> {
        let Some(client) = &self.client else { return Ok(false) };
        let params = ListParams::default().labels(&format!("owner=helm,name={name},status!=uninstalled")).limit(1);
        let request = Request::new(format!("/api/v1/namespaces/{namespace}/secrets")).list_metadata(&params);
        let list = probe::in_time(request::fetch(client, request)).await;
        let list = list.map_err(|failure| failed("the records of Helm", (&Kind::Secret, "secrets"), &failure))?;
        Ok(items(&list["items"]).next().is_some())
    }

    /// Whether objects of the release are there, and those of them that are someone else's, each with its manager.
    pub(super) async fn find_objects(&self, bundle: &Bundle) -> Result<(bool, Vec<(Key, Name)>), FetchError> {
        let found = self.read(Some(bundle), bundle.witnesses().into_iter().take(WITNESSES).collect(), true).await?;
        let is_its_own = |(key, object): (&Key, &Value)| {
            ManagedMetadata::read(key, object).is_none_or(|stamp| stamp.record.owners.is_disjoint(&self.neighbours))
        };
        let is_foreign = |(key, object): &(&Key, &Value)| {
            ManagedMetadata::read(key, object).is_none()
                && Fields::ours(object).is_none()
                && annotation(object, keys::ADOPT) != Some("true")
        };
        let named = |(key, object): (&Key, _)| (key.clone(), short(other_manager(object).unwrap_or("someone else")));
        Ok((found.iter().any(is_its_own), found.iter().filter(is_foreign).map(named).collect()))
    }

    /// Those of these objects that the member has, in the versions that `bundle` writes them in.
    pub(super) async fn live(&self, bundle: Option<&Bundle>, keys: BTreeSet<&Key>) -> Result<LiveObjects, FetchError> {
        self.read(bundle, keys, false).await
    }

    /// How the member serves this kind, if it does and is asked.
    pub(super) async fn served(&self, kind: &Kind) -> Result<Option<Served>, FetchError> {
        let Some(client) = self.client.as_deref() else { return Ok(None) };
        probe::in_time(discover(client, kind))
            .await
            .map_err(|failure| failed(&format!("the API of {kind}"), (kind, ""), &failure))
    }

    async fn read(
        &self,
        bundle: Option<&Bundle>,
        keys: BTreeSet<&Key>,
        is_glance: bool,
    ) -> Result<LiveObjects, FetchError> {
        let Some(client) = self.client.as_deref() else { return Ok(LiveObjects::new()) };
        let (mut kinds, mut requests) = (BTreeMap::<&Kind, Option<Served>>::new(), Vec::new());
        for key in keys {
            if let Entry::Vacant(unknown) = kinds.entry(&key.kind) {
                unknown.insert(self.served(&key.kind).await?);
            }
            requests.extend(kinds[&key.kind].clone().map(|served| (key, served)));
        }
        let mut found = LiveObjects::new();
        for some in requests.chunks(WITNESSES) {
            let mut reads = Vec::new();
            for (key, served) in some {
                reads.push(get(
                    client,
                    key,
                    served,
                    bundle.and_then(|it| it.version_of(key)).unwrap_or(served.preferred()),
                    is_glance,
                ));
            }
            found.extend(try_join_all(reads).await?.into_iter().flatten());
        }
        Ok(found)
    }
}

async fn get(
    client: &kube::Client,
    key: &Key,
    served: &Served,
    version: &str,
    is_glance: bool,
) -> Result<Option<(Key, Value)>, FetchError> {
    let (objects, params) = (served.request(&key.kind, version, &key.namespace), GetParams::default());
    let request = if is_glance { objects.get_metadata(&key.name, &params) } else { objects.get(&key.name, &params) };
    match probe::in_time(request::fetch(client, request)).await {
        Ok(object) => Ok(Some((key.clone(), object))),
        Err(Failure { cause: Cause::NotFound, .. }) => Ok(None),
        Err(failure) => Err(failed(&key.to_string(), (&key.kind, &served.plural), &failure)),
    }
}

fn failed(what: &str, kind: (&Kind, &str), failure: &Failure) -> FetchError {
    FetchError::from(explain_declared(&format!("cannot read {what}"), Side::Workload, kind, None, failure)).particular()
}
