//! The watches on the provisioner that all Platforms share.

use std::{collections::BTreeSet, sync::Arc};

use chandler_api::{Name, Side};
use chandler_client::watch::{Event, Versions, Watch, watch_definitions};
use chandler_core::{
    inputs::{NamespaceFacts, OwnKind},
    json::ObjectExt,
    ledger,
    object::{Cause, Key, Kind, ManagedMetadata, Served},
    plan::GuardedNamespaces,
};
use k8s_openapi::api::rbac::v1::ClusterRoleBinding;
use kube::{Resource, core::Request};
use serde_json::Value;
use tokio::{sync::oneshot, task::JoinSet};

use super::{Shared, accounts::AccountWatch, cache::Urgency, content, definitions, root_ca};

/// No worker starts before they are listed, and each page costs the server a walk over all that follow it.
const ACCOUNTS_PER_PAGE: u32 = 2000;

/// Starts the watches, and returns once all have listed but that of the accounts, which takes longest.
pub async fn start(shared: &Arc<Shared>) -> JoinSet<()> {
    let mut watches = Watches { shared, tasks: JoinSet::new(), first_lists: Vec::new() };
    let watch = |kind: &Kind, served: Served, metadata_only| {
        Watch::on_provisioner(&shared.provisioner, served.objects(kind, ""), metadata_only)
    };
    for own in OwnKind::ALL {
        let (kind, served) = own.served();
        watches.add(&kind, watch(&kind, served, false), true, move |shared, event| resources(shared, own, event));
    }
    if let Some(selector) = &shared.settings.options.platform_selector {
        let (kind, served) = OwnKind::Platforms.served();
        watches.add(&kind, watch(&kind, served, true).labels(selector), true, |shared, event| {
            Urgency::change_if(shared.cache.write().selected.get_or_insert_default().observe(event, |_| Some(())))
        });
    }
    let metadata = |kind: &Kind| Served::fixed(kind).map(|served| watch(kind, served, true));
    if let Some(watch) = metadata(&Kind::ServiceAccount) {
        let mut accounts = AccountWatch::default();
        let watch = watch.reading_ahead(ACCOUNTS_PER_PAGE);
        watches.add(&Kind::ServiceAccount, watch, true, move |shared, event| accounts.observe(shared, event));
        watches.first_lists.pop();
    }
    if let Some(watch) = metadata(&Kind::ConfigMap) {
        let mut versions = Versions::new(Kind::ConfigMap, shared.config_maps.clone());
        // A plan that was made before the other installations' ledgers are known would not guard their namespaces.
        watches.add(&Kind::ConfigMap, watch, true, move |shared, event| {
            Urgency::change_if(versions.observe(event) | ledgers(shared, event))
        });
    }
    if let Some(watch) = metadata(&Kind::Namespace) {
        let mut unlisted = BTreeSet::new();
        watches.add(&Kind::Namespace, watch, true, move |shared, event| namespaces(shared, event, &mut unlisted));
    }
    if let Some(watch) = metadata(&Kind::Secret) {
        let mut versions = Versions::new(Kind::Secret, shared.secrets.clone());
        watches.add(&Kind::Secret, watch, true, move |shared, event| {
            versions.observe(event);
            let namespace =
                |secret: &Value| GuardedNamespaces::is_token_secret(secret).then(|| secret.namespace().into());
            Urgency::change_if(shared.cache.write().token_secrets.observe(event, namespace))
        });
    }
    let bindings = Request::new(ClusterRoleBinding::url_path(&(), None));
    watches.add(
        &Kind::new(Kind::Role.group(), "ClusterRoleBinding"),
        Watch::on_provisioner(&shared.provisioner, bindings, false).labels(ledger::INSTALLATION_LABELS),
        false,
        |shared, event| Urgency::change_if(shared.cache.write().bindings.observe(event, ledger::bound_namespace)),
    );
    watches.tasks.spawn(watch_definitions(shared.provisioner.clone(), shared.definitions.clone()));
    watches.tasks.spawn(content::keep(shared.clone()));
    let (known, first_read) = oneshot::channel::<()>();
    let (shared, mut known) = (shared.clone(), Some(known));
    watches.tasks.spawn(async move { root_ca::follow(&shared, || drop(known.take())).await });
    futures::future::join_all(watches.first_lists.into_iter().chain([first_read])).await;
    watches.tasks
}

struct Watches<'a> {
    shared: &'a Arc<Shared>,
    tasks: JoinSet<()>,
    first_lists: Vec<oneshot::Receiver<()>>,
}

impl Watches<'_> {
    fn add(
        &mut self,
        kind: &Kind,
        mut watch: Watch,
        essential: bool,
        mut handle: impl FnMut(&Shared, &Event) -> Urgency + Send + 'static,
    ) {
        let (shared, kind) = (self.shared.clone(), kind.clone());
        let (listed, first_list) = oneshot::channel();
        self.first_lists.push(first_list);
        self.tasks.spawn(async move {
            let (mut listed, mut last_failure) = (Some(listed), None);
            loop {
                let event = watch.next().await;
                shared.announce(handle(&shared, &event));
                // Access must still end, and tokens be renewed, while one of Chandler's CRDs is missing.
                if matches!(&event, Event::Failed(it) if it.cause == Cause::NotFound)
                    && let Some(own) = OwnKind::ALL.into_iter().find(|own| own.served().0 == kind)
                    && matches!(definitions::uid(&shared.provisioner.client, own).await, Ok(None))
                {
                    shared.announce(handle(&shared, &Event::InitDone));
                    listed = None;
                }
                // An installation whose rights are older than its binary still starts.
                listed.take_if(|_| !essential && matches!(&event, Event::Failed(it) if it.cause == Cause::Forbidden));
                match event {
                    Event::InitDone => drop(listed.take()),
                    Event::Failed(failure) if last_failure.as_ref() != Some(&failure) => {
                        tracing::warn!(%kind, error = %failure, "cannot watch the provisioner; check it, and that the chart is installed");
                        last_failure = Some(failure);
                    }
                    Event::Recovered if last_failure.take().is_some() => tracing::info!(%kind, "watching the provisioner again"),
                    _ => {}
                }
            }
        });
    }
}

fn resources(shared: &Shared, kind: OwnKind, event: &Event) -> Urgency {
    let mut cache = shared.cache.write();
    match event {
        Event::InitApply(object) | Event::Apply(object) => return cache.see(kind, object, false),
        Event::Delete(object) => return cache.see(kind, object, true),
        Event::Init | Event::Failed(_) => cache.unsettle(kind),
        Event::InitDone => cache.end_list(kind),
        Event::Recovered => {}
    }
    Urgency::change_if(matches!(event, Event::InitDone))
}

/// Returns whether a ledger came or went.
fn ledgers(shared: &Shared, event: &Event) -> bool {
    let own = |config_map: &Value| {
        let (namespace, platform) = ledger::locate(config_map)?;
        (namespace == *shared.operator_namespace() && ledger::is_open(config_map)).then_some(platform)
    };
    let mut cache = shared.cache.write();
    cache.ledgers.observe(event, ledger::locate) | cache.open_ledgers.observe(event, own)
}

/// Which Platform each namespace serves, and what requests are judged by.
fn namespaces(shared: &Shared, event: &Event, unlisted: &mut BTreeSet<Name>) -> Urgency {
    let set = |name: &Name, object: Option<&Value>| {
        let stamp = object.and_then(|object| ManagedMetadata::read(&Key::of(&Kind::Namespace, object), object));
        shared.source_secrets.set_platform(name, stamp.filter(|it| it.side == Side::Provisioner).map(|it| it.platform));
        let is_news = shared.accounts.write().see_namespace(name, object);
        let (facts, mut cache) = (object.map(NamespaceFacts::read), shared.cache.write());
        let before = match facts.clone() {
            Some(facts) => cache.namespaces.insert(name.clone(), facts),
            None => cache.namespaces.remove(name),
        };
        cache.edits += u64::from(before != facts);
        Urgency::change_if(is_news).max(if before == facts { Urgency::Nothing } else { Urgency::Minor })
    };
    match event {
        Event::Init => *unlisted = shared.cache.read().namespaces.keys().cloned().collect(),
        Event::InitApply(object) | Event::Apply(object) | Event::Delete(object) => {
            unlisted.remove(object.name());
            return set(&object.name().into(), (!matches!(event, Event::Delete(_))).then_some(object));
        }
        Event::InitDone => {
            return std::mem::take(unlisted).iter().map(|name| set(name, None)).fold(Urgency::Nothing, Urgency::max);
        }
        Event::Failed(_) | Event::Recovered => {}
    }
    Urgency::Nothing
}
