//! The watches on the provisioner that all Platforms share.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use serde_json::Value;
use tokio::{sync::oneshot, task::JoinSet};

use super::{
    kind_watch, ledger_store,
    shared::Shared,
    world::{News, Table},
};
use crate::{
    api::{Name, Side, keys},
    object::{Key, Kind, Stamp},
    plan::Account,
    watch::{Event, Served, Versions, Watch},
};

/// Starts the watches, and returns once those that a plan depends on have listed.
pub async fn start(shared: &Arc<Shared>) -> JoinSet<()> {
    let mut watches = Watches { shared, tasks: JoinSet::new(), first_lists: Vec::new() };
    for table in Table::ALL {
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
                News::change_if(matches!(event, Event::Listed))
            },
        );
    }
    if let Some(selector) = &shared.settings.options.platform_selector {
        let (kind, served) = Table::Platforms.served();
        let mut names = Names::default();
        watches.add(
            &kind,
            Watch::new(&shared.provisioner, served.objects(&kind, ""), true).labels(selector),
            true,
            move |shared, event| {
                let name = |object: &Value| object["metadata"]["name"].as_str().map(Name::new);
                News::change_if(names.observe(event, name, shared.world.write().selected.get_or_insert_default()))
            },
        );
    }
    let metadata =
        |kind: &Kind| Served::fixed(kind).map(|served| Watch::new(&shared.provisioner, served.objects(kind, ""), true));
    if let Some(watch) = metadata(&Kind::ServiceAccount) {
        let mut unlisted = HashSet::new();
        watches.add(&Kind::ServiceAccount, watch, true, move |shared, event| accounts(shared, event, &mut unlisted));
    }
    if let Some(watch) = metadata(&Kind::ConfigMap) {
        let mut versions = Versions::new(Kind::ConfigMap, shared.config_maps.clone());
        let mut names = Names { counts: Some(ledger_store::is_open), ..Names::default() };
        // A plan that was made before the other installations' ledgers are known would not guard their namespaces.
        watches.add(&Kind::ConfigMap, watch, true, move |shared, event| {
            let heard = versions.observe(event);
            let mut world = shared.world.write();
            let found = matches!(event, Event::Seen(object) if world.see_installation(object));
            let platform = |object: &Value| ledger_store::platform_of(object, shared.home());
            News::change_if(names.observe(event, platform, &mut world.ledgers) || heard || found)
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
        watches.add(&Kind::Secret, watch, false, move |_, event| {
            versions.observe(event);
            News::Nothing
        });
    }
    watches.tasks.spawn(kind_watch::definitions(shared.provisioner.clone(), shared.definitions.clone()));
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
        mut handle: impl FnMut(&Shared, &Event) -> News + Send + 'static,
    ) {
        let (shared, kind) = (self.shared.clone(), kind.clone());
        let (listed, first_list) = oneshot::channel();
        self.first_lists.extend(essential.then_some(first_list));
        self.tasks.spawn(async move {
            let (mut listed, mut last_failure) = (Some(listed), None);
            loop {
                let event = watch.next().await;
                shared.announce(handle(&shared, &event));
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
                } else {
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
fn namespaces(shared: &Shared, event: &Event, unlisted: &mut BTreeSet<Name>) -> News {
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
    News::Nothing
}

fn accounts(shared: &Shared, event: &Event, unlisted: &mut HashSet<(Name, Name)>) -> News {
    match event {
        Event::Listing => {
            *unlisted =
                shared.accounts.read().iter().map(|(namespace, name, _)| (namespace.clone(), name.clone())).collect();
            News::Nothing
        }
        Event::Seen(object) | Event::Gone(object) => {
            let key = Key::of(&Kind::ServiceAccount, object);
            let account = Account::read(&key, object).filter(|_| matches!(event, Event::Seen(_)));
            unlisted.remove(&(key.namespace.clone(), key.name.clone()));
            set_account(shared, &key.namespace, &key.name, account)
        }
        Event::Listed => std::mem::take(unlisted)
            .iter()
            .map(|(namespace, name)| set_account(shared, namespace, name, None))
            .fold(News::Nothing, News::max),
        Event::Failed(_) | Event::Recovered => News::Nothing,
    }
}

/// A new `eso-*` account goes straight to its cluster's worker, which is waiting to mint for it.
fn set_account(shared: &Shared, namespace: &Name, name: &Name, account: Option<Account>) -> News {
    let before = shared.accounts.write().set(namespace, name, account.clone());
    if before == account {
        return News::Nothing;
    }
    if let Some((platform, cluster)) = account.iter().chain(&before).find_map(Account::made_for) {
        let key = (Name::new(platform), Name::new(cluster));
        let mut listeners = shared.account_listeners.lock();
        if listeners.get(&key).is_some_and(|listener| listener.send(namespace.clone()).is_err()) {
            listeners.remove(&key);
        }
    }
    News::Stir
}
