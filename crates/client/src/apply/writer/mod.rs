//! Carries out one operation.

mod charts;
mod copy;
mod delete;
mod existing;
mod predict;
mod push_secrets;
mod restart;
mod volumes;

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{Name, Reason, Side, keys};
use chandler_core::{
    json::{Meta, ObjectExt},
    object::{
        Cause, Failure, Key, Kind, Live, Phrase, Problem, Served, annotation, explain_declared, managers,
        metadata_suffices, volume::sheds_claims,
    },
    reconcile::{Action, Apply, Done, Expect, Op, VolumeCheck, new_epoch, shield},
};
use jiff::Timestamp;
use kube::{
    Client,
    api::{GetParams, Patch, PatchParams, PropagationPolicy},
    core::Request,
};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use smol_str::ToSmolStr;

use super::{DryRun, Effect, Minter, dry_run::disarm, redact};
use crate::{params, request};

/// How often one operation follows an object that changes under it.
const ATTEMPTS: usize = 3;

#[derive(Clone)]
pub struct Writer {
    pub client: Client,
    pub mode: Mode,
    pub side: Side,
}

#[derive(Clone)]
pub enum Mode {
    /// Operations are carried out, with tokens from this minter.
    Write(Minter),
    /// The API server checks each write and carries none out. No token is minted, and no copy's value is sent. A step
    /// that would wait for an approval or for a running hook counts as taken.
    DryRun(Arc<DryRun>),
}

/// Why an operation ended early.
enum Stop {
    Request(Failure),
    Problem(Problem),
}

enum Inspection {
    /// Write against this UID and resource version.
    Proceed {
        uid: Option<Name>,
        version: Name,
    },
    Ended(Done),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Request(failure)
    }
}

impl Writer {
    pub async fn run(&self, op: Op) -> Done {
        let version = match &op.action {
            Action::Apply(apply) => apply.version.clone(),
            _ => op.served.preferred().into(),
        };
        let request = op.served.request(&op.key.kind, &version, &op.key.namespace);
        let call = Call {
            client: &self.client,
            mode: &self.mode,
            side: self.side,
            key: &op.key,
            served: &op.served,
            request,
            bound: op.action.bound_role(&op.key.kind),
            volumes: op.action.volume_check(),
        };
        let outcome = match op.action {
            Action::Apply(apply) => call.apply(*apply).await,
            Action::Delete { uid, version, foreground, .. } => {
                let policy = if foreground { PropagationPolicy::Foreground } else { PropagationPolicy::Background };
                call.delete_with(policy, uid, version).await
            }
            Action::Seal { uid, version, seal, created } => {
                let annotations = json!({ keys::SEAL: seal, keys::CREATED: created.then_some("true") });
                match call
                    .edit(json!({ "uid": uid, "resourceVersion": version.to_string(), "annotations": annotations }))
                    .await
                {
                    Err(Stop::Request(Failure { cause: Cause::Conflict, .. })) => call.found().await,
                    outcome => outcome,
                }
            }
            Action::Orphan { uid } => call.delete_with(PropagationPolicy::Orphan, uid, None).await,
            Action::ReadDeleteHooks { uid, checksum } => call.read_delete_hooks(&uid, &checksum).await,
            Action::MaintainCopy(maintain_copy) => call.maintain_copy(*maintain_copy).await,
            Action::FreePushSecrets => Ok(call.free_push_secrets().await),
            Action::ForceSync { uid, epoch } => {
                call.edit(json!({ "uid": uid, "annotations": { keys::TOKEN_EPOCH: epoch } })).await
            }
            Action::Release { uid, managed } => call.release(uid, managed).await,
            Action::Vacate { uid } => call.vacate(uid).await,
        };
        outcome.unwrap_or_else(|stop| Done::Failed(call.problem(stop)))
    }
}

struct Call<'a> {
    client: &'a Client,
    mode: &'a Mode,
    side: Side,
    key: &'a Key,
    served: &'a Served,
    request: Request,
    /// The role that the object binds, if it is a binding.
    bound: Option<Name>,
    volumes: VolumeCheck,
}

impl Call<'_> {
    fn dry_run(&self) -> Option<&DryRun> {
        if let Mode::DryRun(dry_run) = self.mode { Some(dry_run) } else { None }
    }

    async fn apply(&self, mut apply: Apply) -> Result<Done, Stop> {
        let mut expect = std::mem::replace(&mut apply.expect, Expect::Unknown);
        let existing_copy = self.existing_copy(&apply).await?;
        if existing_copy.is_some() && matches!(expect, Expect::Absent) {
            // It may belong to someone else's ExternalSecret of this name.
            expect = Expect::Unknown;
        }
        let is_judged_first = apply.replaces || apply.recreates_hook() || apply.is_chart_definition(self.key);
        if matches!(expect, Expect::Ours(_)) && (is_judged_first || apply.builds_on_live(self.key)) {
            expect = Expect::Unknown;
        }
        if self.dry_run().is_some() {
            // The effect is told by comparing with the object that is there.
            expect = Expect::Unknown;
        }
        let mut attempts = 0;
        loop {
            let (uid, version) = match std::mem::replace(&mut expect, Expect::Unknown) {
                Expect::Absent => (None, Some(params::CREATE_ONLY.to_smolstr())),
                Expect::Ours(uid) => (Some(uid), None),
                Expect::Unknown => match self.inspect(&mut apply).await? {
                    Inspection::Proceed { uid, version } => (uid, Some(version)),
                    Inspection::Ended(done) => return Ok(done),
                },
            };
            if let Some(done) = self.make_way(&mut apply, existing_copy.as_ref(), uid.as_ref()).await? {
                return Ok(done);
            }
            if let Some(uid) = uid.as_ref().filter(|_| apply.may_shed_claims) {
                self.keep_volumes(uid).await?;
            }
            self.add_token(&mut apply).await?;
            let inspected = version.is_some() && uid.is_some();
            for (field, precondition) in [(Meta::Uid, &uid), (Meta::ResourceVersion, &version)] {
                match precondition {
                    Some(value) => apply.manifest.set_meta(field, value.as_str()),
                    None => apply.manifest.remove_meta(field),
                }
            }
            // An apply refuses unknown fields anyway. Validation parses it again for repeated keys, and a `Value` has none.
            let params = params::apply().validation_ignore();
            let answer = match self.dry_run() {
                None => self.patch(&params, &Patch::Apply(&apply.manifest)).await,
                Some(dry_run) => Box::pin(self.predict_apply(dry_run, &apply, &params)).await,
            };
            let failure = match answer {
                Ok(object) => return Ok(Done::Written(self.live(&self.drop_foreign_keys(&apply, object).await?))),
                // An API server finds this only after validation, and calls it an error of its own.
                Err(Failure { cause: Cause::Server, detail }) if Phrase::DuplicateNodePort.is_in(&detail) => {
                    Failure { cause: Cause::Invalid, detail: format!("spec.ports: Duplicate value: {detail}") }
                }
                Err(Failure { cause, detail }) => {
                    Failure { cause, detail: redact::without_values(&detail, &apply.manifest) }
                }
            };
            attempts += 1;
            match (failure.cause, uid) {
                (Cause::Invalid, Some(_))
                    if inspected && attempts <= ATTEMPTS && self.clear_the_way(&apply, &failure).await? =>
                {
                    if let Some(dry_run) = self.dry_run() {
                        return Ok(self.predict_end(dry_run, &apply, Effect::Overwritten));
                    }
                }
                (Cause::Invalid, Some(uid)) if inspected && apply.force && self.try_create(&apply).await.is_ok() => {
                    return self.replace(&apply, uid).await;
                }
                // Another UID than the expected one is reported as an invalid change.
                (Cause::Invalid, Some(_)) if !inspected => {}
                (Cause::Conflict, _) if attempts < ATTEMPTS => {}
                _ => return Err(failure.into()),
            }
        }
    }

    /// The object's metadata, if it exists.
    async fn read(&self) -> Result<Option<Value>, Failure> {
        if self.dry_run().is_some() {
            return self.read_whole().await;
        }
        match self.send(self.request.get_metadata(&self.key.name, &GetParams::default())).await {
            Err(Failure { cause: Cause::NotFound, .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Finds out whether the object may be written to.
    async fn inspect(&self, apply: &mut Apply) -> Result<Inspection, Stop> {
        let is_read_whole = apply.authored && self.key.kind != Kind::Namespace;
        let found = if is_read_whole { self.read_whole().await? } else { self.read().await? };
        // Only a Namespace that Chandler really creates may say so, and that was decided on what the watch had shown.
        let found_uid = found.as_ref().and_then(|object| object.meta(Meta::Uid).as_str());
        // Nor is a Job that has been collected created again.
        if (self.key.kind == Kind::Namespace || apply.has_happened || apply.replaces)
            && found_uid != apply.seen_uid.as_deref()
        {
            return Ok(Inspection::Ended(Done::Found(found.map(|object| self.live(&object)))));
        }
        let Some(mut object) = found else {
            return Ok(Inspection::Proceed { uid: None, version: params::CREATE_ONLY.to_smolstr() });
        };
        apply.check(self.key, &object).map_err(Stop::Problem)?;
        let version = |object: &Value| Name::new(object.meta(Meta::ResourceVersion).as_str().unwrap_or_default());
        let uid = Name::new(object.uid());
        // Tokens of an account that was made for another cluster must stop working.
        let made_for = annotation(&object, keys::CLUSTER_UID).zip(annotation(&apply.manifest, keys::CLUSTER_UID));
        if made_for.is_some_and(|(before, now)| before != now) {
            return self.replace(apply, uid).await.map(Inspection::Ended);
        }
        if apply.recreates_hook()
            && let Some(done) = self.replace_hook(apply, &object).await?
        {
            return Ok(Inspection::Ended(done));
        }
        let rebinds = apply.rebinds(self.key, &object);
        // A right that was taken away goes even if the new binding is refused, so only a dry run tries that first.
        if apply.replaces || (rebinds && self.dry_run().is_some()) {
            self.try_create(apply).await?;
        }
        if apply.replaces || rebinds {
            return self.replace(apply, uid).await.map(Inspection::Ended);
        }
        apply.adapt(self.key, &object);
        if self.dry_run().is_some() {
            return Ok(Inspection::Proceed { uid: Some(uid), version: version(&object) });
        }
        if apply.is_chart_definition(self.key) {
            Box::pin(self.keep_custom_resources(&object, &apply.manifest)).await?;
        }
        apply.may_shed_claims &= sheds_claims(&object, &apply.manifest);
        if let Some(managers) = managers::without_deployers(&object).filter(|_| apply.authored) {
            object = self.set_managers(&object, managers).await?;
        }
        let shield = shield(&object);
        if !shield.is_empty() && apply.rights.known_uid.as_ref() != Some(&uid) {
            object = self.merge(json!({ "resourceVersion": version(&object), "annotations": shield })).await?;
        }
        Ok(Inspection::Proceed { uid: Some(uid), version: version(&object) })
    }

    async fn add_token(&self, apply: &mut Apply) -> Result<(), Stop> {
        let Mode::Write(minter) = self.mode else {
            predict::add_lifetime(apply);
            return Ok(());
        };
        let Some(request) = apply.mint.take() else { return Ok(()) };
        let minted = minter.mint(&request).await.map_err(|failure| {
            let account = Key::new(Kind::ServiceAccount, &request.namespace, request.account.clone());
            let message =
                format!("{}: the provisioner minted no token for {account}: {failure}: it is retried", self.key);
            Stop::Problem(Problem::new(Reason::MintFailed, message).about(self.key))
        })?;
        let whole_seconds = |time: Timestamp| format!("{time:.0}");
        let epoch = apply.keep_epoch.take().unwrap_or_else(|| new_epoch(minted.lifetime.issued, request.lives_with()));
        apply.manifest.set_annotation(keys::ISSUED_AT, whole_seconds(minted.lifetime.issued));
        apply.manifest.set_annotation(keys::EXPIRES_AT, whole_seconds(minted.lifetime.expires));
        apply.manifest.set_annotation(keys::TOKEN_EPOCH, epoch.as_str());
        apply.manifest.data_mut()["token"] = BASE64_STANDARD.encode(minted.token.expose_secret()).into();
        Ok(())
    }

    async fn release(&self, uid: Name, managed: bool) -> Result<Done, Stop> {
        let mut labels = json!({ keys::PLATFORM: null, keys::SIDE: null });
        if managed {
            labels[keys::MANAGED_BY] = Value::Null;
        }
        let mut annotations =
            json!({ keys::RECORD: null, keys::DIGEST: null, keys::SEAL: null, keys::RESTART_DUE: null });
        if self.side == Side::Workload {
            // A Namespace that was let go is never deleted, whoever wants it later.
            annotations[keys::CREATED] = Value::Null;
        }
        if let Some(dry_run) = self.dry_run() {
            dry_run.note(self.key, Effect::Released);
        }
        self.edit(json!({ "uid": uid, "labels": labels, "annotations": annotations })).await
    }

    async fn found(&self) -> Result<Done, Stop> {
        Ok(Done::Found(self.read().await?.map(|object| self.live(&object))))
    }

    async fn edit(&self, metadata: Value) -> Result<Done, Stop> {
        if let Some(dry_run) = self.dry_run() {
            return Ok(self.predict_edit(dry_run, metadata));
        }
        match self.merge(metadata).await {
            Ok(object) => Ok(Done::Written(self.live(&object))),
            Err(Failure { cause: Cause::NotFound, .. }) => Ok(Done::Found(None)),
            Err(failure) => Err(failure.into()),
        }
    }

    async fn merge(&self, metadata: Value) -> Result<Value, Failure> {
        let params = params::patch();
        self.patch(&params, &Patch::Merge(&json!({ "metadata": metadata }))).await
    }

    /// The answer has as much of the object as its watch would show.
    async fn patch(&self, params: &PatchParams, patch: &Patch<&Value>) -> Result<Value, Failure> {
        let name = &self.key.name;
        let metadata_only = metadata_suffices(&self.key.kind);
        self.send(if metadata_only {
            self.request.patch_metadata(name, params, patch)
        } else {
            self.request.patch(name, params, patch)
        })
        .await
    }

    /// Every request that could write goes through here.
    async fn send(&self, request: request::Prepared) -> Result<Value, Failure> {
        let request = match self.mode {
            Mode::Write(_) => request,
            Mode::DryRun(_) => request.and_then(|it| disarm(it).map_err(kube::core::request::Error::BuildRequest)),
        };
        request::fetch(self.client, request).await
    }

    fn problem(&self, mut stop: Stop) -> Problem {
        if let (Stop::Request(failure), Some(dry_run)) = (&mut stop, self.dry_run()) {
            failure.detail = dry_run.redactor().message(&failure.detail);
        }
        match stop {
            Stop::Problem(problem) => problem,
            Stop::Request(failure) => explain_declared(
                &self.key.to_string(),
                self.side,
                (&self.key.kind, &self.served.plural),
                self.bound.as_deref(),
                &failure,
            )
            .about(self.key),
        }
    }

    fn live(&self, object: &Value) -> Box<Live> {
        Live::read(self.key, object).into()
    }
}
