//! The watches on the provisioner that all Platforms share.

use std::{collections::BTreeSet, ops::Bound, sync::Arc};

use kube::core::Request;
use serde_json::Value;
use smol_str::format_smolstr;
use tokio::{sync::oneshot, task::JoinSet};

use super::{
    Shared,
    accounts::AccountWatch,
    cache::{OwnKind, Urgency},
};
use crate::{
    api::{Name, Side, keys},
    client::watch::{Event, Versions, Watch, watch_definitions},
    ledger,
    object::{Cause, Key, Kind, Served, Stamp},
    plan::Guards,
};

const NAMES_PER_NAMESPACE: usize = 4096;

/// Starts the watches, and returns once they have listed.
pub async fn start(shared: &Arc<Shared>) -> JoinSet<()> {
    let mut watches = Watches { shared, tasks: JoinSet::new(), first_lists: Vec::new() };
    for table in OwnKind::ALL {
        let (kind, served) = table.served();
        watches.add(
            &kind,
            Watch::new(&shared.provisioner, served.objects(&kind, ""), false),
            true,
            move |shared, event| {
                let mut world = shared.world.write();
                match event {
                    Event::Seen(object) => return world.see(table, object, false),
                    Event::Gone(object) => return world.see(table, object, true),
                    Event::Listing | Event::Failed(_) => world.unsettle(table),
                    Event::Listed => world.end_list(table),
                    Event::Recovered => {}
                }
                Urgency::change_if(matches!(event, Event::Listed))
            },
        );
    }
    if let Some(selector) = &shared.settings.options.platform_selector {
        let (kind, served) = OwnKind::Platforms.served();
        let mut names = Names::default();
        watches.add(
            &kind,
            Watch::new(&shared.provisioner, served.objects(&kind, ""), true).labels(selector),
            true,
            move |shared, event| {
                let name = |object: &Value| object["metadata"]["name"].as_str().map(Name::new);
                Urgency::change_if(names.observe(event, name, shared.world.write().selected.get_or_insert_default()))
            },
        );
    }
    let metadata =
        |kind: &Kind| Served::fixed(kind).map(|served| Watch::new(&shared.provisioner, served.objects(kind, ""), true));
    if let Some(watch) = metadata(&Kind::ServiceAccount) {
        let mut accounts = AccountWatch::default();
        watches.add(&Kind::ServiceAccount, watch, true, move |shared, event| accounts.observe(shared, event));
    }
    if let Some(watch) = metadata(&Kind::ConfigMap) {
        let mut versions = Versions::new(Kind::ConfigMap, shared.config_maps.clone());
        let (mut names, mut places) = (Names { counts: Some(ledger::is_open), ..Names::default() }, Names::default());
        // A plan that was made before the other installations' ledgers are known would not guard their namespaces.
        watches.add(&Kind::ConfigMap, watch, true, move |shared, event| {
            let heard = versions.observe(event);
            let mut world = shared.world.write();
            let place = |object: &Value| {
                ledger::locate(object).map(|(namespace, platform)| format_smolstr!("{namespace}/{platform}"))
            };
            let found = places.observe(event, place, &mut world.ledger_places);
            let platform = |object: &Value| ledger::locate(object).filter(|it| it.0 == *shared.home()).map(|it| it.1);
            Urgency::change_if(names.observe(event, platform, &mut world.ledgers) || heard || found)
        });
    }
    if let Some(watch) = metadata(&Kind::Namespace) {
        let (selector, mut unlisted) = (format!("{}={}", keys::SIDE, Side::Provisioner.label()), BTreeSet::new());
        watches.add(&Kind::Namespace, watch.labels(&selector), true, move |shared, event| {
            namespaces(shared, event, &mut unlisted)
        });
    }
    if let Some(watch) = metadata(&Kind::Secret) {
        let mut versions = Versions::new(Kind::Secret, shared.secrets.clone());
        let mut names = Names { counts: Some(Guards::is_token_secret), ..Names::default() };
        watches.add(&Kind::Secret, watch, true, move |shared, event| {
            versions.observe(event);
            let place = |object: &Value| {
                Some(Key::of(&Kind::Secret, object)).map(|it| format_smolstr!("{}/{}", it.namespace, it.name))
            };
            Urgency::change_if(names.observe(event, place, &mut shared.world.write().token_secrets))
        });
    }
    let (kind, mut names) = (Kind::new(Kind::Role.group(), "ClusterRoleBinding"), Names::default());
    let bindings = Request::new("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings");
    watches.add(
        &kind,
        Watch::new(&shared.provisioner, bindings, false).labels(ledger::INSTALLATION_LABELS),
        false,
        move |shared, event| {
            let place = |it: &Value| {
                Some(format_smolstr!("{}/{}", ledger::bound_namespace(it)?, it["metadata"]["name"].as_str()?))
            };
            Urgency::change_if(names.observe(event, place, &mut shared.world.write().bindings))
        },
    );
    watches.tasks.spawn(watch_definitions(shared.provisioner.clone(), shared.definitions.clone()));
    futures::future::join_all(watches.first_lists).await;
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
                // An installation whose rights are older than its binary still starts.
                listed.take_if(|_| !essential && matches!(&event, Event::Failed(it) if it.cause == Cause::Forbidden));
                match event {
                    Event::Listed => drop(listed.take()),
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

/// Keeps a set of names in step with a watch.
#[derive(Default)]
struct Names {
    unlisted: BTreeSet<Name>,
    /// Which objects count, if not all.
    counts: Option<fn(&Value) -> bool>,
}

impl Names {
    fn observe(&mut self, event: &Event, name_of: impl Fn(&Value) -> Option<Name>, names: &mut BTreeSet<Name>) -> bool {
        let before = names.len();
        match event {
            Event::Listing => self.unlisted.clone_from(names),
            Event::Seen(object) | Event::Gone(object) => {
                let Some(name) = name_of(object) else { return false };
                self.unlisted.remove(&name);
                if matches!(event, Event::Gone(_)) || !self.counts.is_none_or(|counts| counts(object)) {
                    names.remove(&name);
                } else if has_room(names, &name) {
                    names.insert(name);
                }
            }
            Event::Listed => *names = &*names - &std::mem::take(&mut self.unlisted),
            Event::Failed(_) | Event::Recovered => {}
        }
        names.len() != before
    }
}

/// Which Platform each namespace serves.
fn namespaces(shared: &Shared, event: &Event, unlisted: &mut BTreeSet<Name>) -> Urgency {
    match event {
        Event::Listing => *unlisted = shared.sources.table.read().platforms.keys().cloned().collect(),
        Event::Seen(object) | Event::Gone(object) => {
            let key = Key::of(&Kind::Namespace, object);
            unlisted.remove(&key.name);
            let stamp = Stamp::read(&key, object).filter(|_| matches!(event, Event::Seen(_)));
            shared.sources.set_platform(&key.name, stamp.map(|stamp| stamp.platform));
        }
        Event::Listed => std::mem::take(unlisted).iter().for_each(|name| shared.sources.set_platform(name, None)),
        Event::Failed(_) | Event::Recovered => {}
    }
    Urgency::Nothing
}

/// A name with a slash is of a namespace, and whoever can write there decides how many there are.
fn has_room(names: &BTreeSet<Name>, name: &str) -> bool {
    let Some(prefix) = name.split_inclusive('/').next().filter(|prefix| prefix.ends_with('/')) else { return true };
    let following = names.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
    following.take_while(|other| other.starts_with(prefix)).nth(NAMES_PER_NAMESPACE - 1).is_none()
}
