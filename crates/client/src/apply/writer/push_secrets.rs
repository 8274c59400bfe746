//! Lets a deleted Namespace go although a PushSecret in it was to delete what it pushed.
//!
//! That delete needs the writer's account, which was revoked first. So the pushed Secret stays on the provisioner.

use chandler_api::{Reason, Side};
use chandler_core::{
    json::{Meta, ObjectExt},
    neighbours::eso::PushSecretSpec,
    object::{Cause, Failure, Key, Kind, ManagedMetadata, Phrase, Problem, explain},
    plan::Role,
    reconcile::Done,
};
use kube::{
    api::{GetParams, ListParams, Patch},
    core::Request,
};
use serde_json::{Value, json};

use super::Call;
use crate::{Page, discover, params};

const FINALIZER: &str = "pushsecret.externalsecrets.io/finalizer";
/// Those that are freed go, and the next round sees further ones.
const AT_ONCE: u32 = 100;

impl Call<'_> {
    pub(super) async fn free_push_secrets(&self) -> Done {
        let problem = match self.free_each().await {
            Ok(stuck) => stuck.map(|name| self.stuck(&name, "pushes to a store that is not Chandler's")),
            Err(Failure { cause: Cause::Forbidden, .. }) => self.unseen().await,
            Err(failure) => {
                let subject = format!("the PushSecrets of {}", self.key);
                Some(explain(&subject, Side::Workload, (Kind::SecretStore.group(), "pushsecrets"), &failure))
            }
        };
        Done::FollowedUp { live: None, restarted: Vec::new(), problem }
    }

    /// Returns the first that holds the Namespace up and is not Chandler's to free.
    async fn free_each(&self) -> Result<Option<String>, Failure> {
        let (kind, namespace) = (Kind::new(Kind::SecretStore.group(), "PushSecret"), &self.key.name);
        let Some(served) = discover(self.client, &kind).await? else { return Ok(None) };
        let request = served.objects(&kind, namespace);
        let page = Page::read(self.send(request.list(&ListParams::default().limit(AT_ONCE))).await?)?;
        let mut stuck = None;
        for push in page.items.iter().take(AT_ONCE as usize).filter(|push| push.finalizers().any(|it| it == FINALIZER))
        {
            let name = Key::of(&kind, push).name;
            if !uses_only_the_writer(push) || self.has_foreign_writer().await? {
                stuck.get_or_insert(format!("PushSecret/{namespace}/{name}"));
                continue;
            }
            let others: Vec<_> = push.finalizers().filter(|finalizer| *finalizer != FINALIZER).collect();
            let metadata = json!({ "resourceVersion": push.meta(Meta::ResourceVersion), "finalizers": others });
            // With the policy as it was, ESO would put the finalizer back.
            let patch = Patch::Merge(json!({ "metadata": metadata, "spec": { "deletionPolicy": "None" } }));
            match self.send(request.patch_metadata(&name, &params::patch(), &patch)).await {
                Err(failure) if failure.cause != Cause::NotFound => return Err(failure),
                _ => {}
            }
        }
        Ok(stuck)
    }

    async fn has_foreign_writer(&self) -> Result<bool, Failure> {
        let key = Key::new(Kind::SecretStore, &self.key.name, Role::Writer.store());
        let Some(served) = discover(self.client, &key.kind).await? else { return Ok(false) };
        match self.send(served.objects(&key.kind, &key.namespace).get_metadata(&key.name, &GetParams::default())).await
        {
            Err(Failure { cause: Cause::NotFound, .. }) => Ok(false),
            found => Ok(ManagedMetadata::read(&key, &found?).is_none()),
        }
    }

    /// Without the right to list PushSecrets, the Namespace's own status still says whether one is in the way.
    async fn unseen(&self) -> Option<Problem> {
        let namespace =
            self.send(Request::new("/api/v1/namespaces").get(&self.key.name, &GetParams::default())).await.ok()?;
        namespace.conditions().find(|it| it.is_true() && Phrase::PushSecretRemains.is_in(it.message))?;
        let cause = "Chandler may not see (`chandler join` again gives it the right)";
        Some(self.stuck(&format!("a PushSecret in {}", self.key.name), cause))
    }

    fn stuck(&self, push_secret: &str, cause: &str) -> Problem {
        let remedy = "if it stays, set its deletionPolicy to None";
        Problem::new(
            Reason::NamespaceTerminating,
            format!("{} waits for {push_secret}, which {cause}: {remedy}", self.key),
        )
        .about(self.key)
    }
}

fn uses_only_the_writer(push: &Value) -> bool {
    let stores = push.spec_as::<PushSecretSpec>().secret_store_refs;
    stores.is_some_and(|stores| stores.iter().all(|store| store.is(Role::Writer.store())))
}
