//! What the writer does only for charts: it makes way for a hook, reads delete hooks, and guards a CRD's data.

use chandler_api::{Name, Reason, is_dns_label, is_dns_subdomain, keys};
use chandler_core::{
    json::{ObjectExt, items},
    object::{Completion, Failure, Kind, Problem, Served, annotation, is_terminating},
    plan::{DeleteHooks, dropped_from},
    reconcile::{Apply, Done, VolumeCheck},
};
use kube::api::ListParams;
use serde_json::Value;

use super::{Call, Stop};
use crate::Pager;

const PAGE: u32 = 100;

impl Call<'_> {
    /// Deletes the hook of an earlier run, as `before-hook-creation` asks. `None` if `found` is of this run.
    pub(super) async fn replace_hook(&self, apply: &Apply, found: &Value) -> Result<Option<Done>, Stop> {
        if annotation(found, keys::DIGEST) == annotation(&apply.manifest, keys::DIGEST) {
            return Ok(None);
        }
        let is_running =
            matches!(self.key.kind.name(), "Job" | "Pod") && Completion::read(&self.key.kind, found).is_none();
        let cause = match (is_terminating(found), is_running) {
            (true, _) => "is being deleted: check its finalizers",
            (_, true) if self.dry_run().is_none() => "is still running, and finishes first: to go on now, delete it",
            _ => {
                self.try_create(apply).await?;
                return self.replace(apply, found.uid().into()).await.map(Some);
            }
        };
        Err(Stop::Problem(Problem::new(Reason::Progressing, format!("the earlier hook {} {cause}", self.key))))
    }

    pub(super) async fn read_delete_hooks(&self, uid: &Name, checksum: &Name) -> Result<Done, Stop> {
        let Some(secret) = self.read_whole().await?.filter(|it| it.uid() == uid) else { return self.found().await };
        let message =
            || format!("{} was changed, so its delete hooks are not run: to go on without them, delete it", self.key);
        let hooks = DeleteHooks::read(self.key, &secret, checksum);
        hooks
            .map(|hooks| Done::Read(hooks.into()))
            .ok_or_else(|| Stop::Problem(Problem::new(Reason::Conflict, message())))
    }

    /// Succeeds unless the update takes a version or a field from objects that have it.
    pub(super) async fn keep_custom_resources(&self, live: &Value, update: &Value) -> Result<(), Stop> {
        if self.volumes == VolumeCheck::Approved {
            return Ok(());
        }
        let cause = match self.first_loss(live, update).await {
            Ok(None) => return Ok(()),
            Ok(Some(loss)) => loss,
            Err(failure) => format!("a version or a field, and it is not known whether any object has that: {failure}"),
        };
        let message =
            format!("{} stays as it is until that is approved, since the chart's would drop {cause}", self.key);
        Err(Stop::Problem(Problem::new(Reason::DeletionHeld, message)))
    }

    async fn first_loss(&self, live: &Value, update: &Value) -> Result<Option<String>, Failure> {
        let Some((plural, group)) = self.key.name.split_once('.').filter(|_| is_dns_subdomain(&self.key.name)) else {
            return Ok(None);
        };
        for dropped in dropped_from(live, update).into_iter().filter(|it| is_dns_label(&it.version)) {
            let is_stored = items(&live.status()["storedVersions"]).any(|it| *it == *dropped.version);
            let served =
                Served { plural: plural.into(), namespaced: false, versions: vec![dropped.version.as_str().into()] };
            let (objects, mut pager) =
                (served.objects(&Kind::new(group, ""), ""), Pager::new(ListParams::default().limit(PAGE)));
            loop {
                let page = pager.next(self.client, &objects, false).await?;
                let found = page.items.iter().find_map(|object| Some((dropped.used_by(object, is_stored)?, object)));
                if let Some((what, object)) = found {
                    return Ok(Some(format!("{what}, which {} has", chandler_core::object::short(object.name()))));
                }
                if page.next.is_none() {
                    break;
                }
            }
        }
        Ok(None)
    }
}
