//! Asks the operator what it would make of a team's requests, with no right but the team's own.
//!
//! Each question is a NamespaceRequest with `spec.review`, which is deleted once it is answered. So the API server's own
//! checks and the operator's own decision judge it, and the answer tells no more than a request's status would.

use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use chandler_api::{API_VERSION, Name, OfferedClass, Reason, RequestStatus, Review, ReviewAnswer};
use chandler_client::{request, watch};
use chandler_core::{
    clip::one_line,
    json::ObjectExt,
    object::{Cause, Digest, Failure, Owner, Served},
};
use futures::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use kube::{
    Client,
    api::{DeleteParams, GetParams, PostParams},
    core::Request,
};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use crate::{
    live::{
        current_condition,
        requests::{MANAGER, pages},
    },
    offline::{Diagnostic, Input, render::yaml},
    text::some_of,
};

const LABEL: &str = "chandler.dev/review";
/// A review that is older was left by a command that was stopped.
const LEFT_BEHIND: SignedDuration = SignedDuration::from_mins(10);

pub struct Reviewer {
    client: Client,
    /// How long the operator has for each answer.
    patience: Duration,
    batch: Name,
    /// The reviews to delete, by namespace and name.
    made: Vec<(Name, Name)>,
}

/// What became of one request of the files.
pub struct Reviewed {
    /// As a finding names it.
    pub object: String,
    pub findings: Vec<Diagnostic>,
    pub answer: ReviewAnswer,
}

fn requests_of(namespace: &str) -> Request {
    let (kind, served) = Served::requests();
    served.objects(&kind, namespace)
}

fn post(dry_run: bool) -> PostParams {
    PostParams { dry_run, field_manager: Some(MANAGER.to_owned()) }
}

fn explain(team: &Name, failure: &Failure) -> anyhow::Error {
    match failure.cause {
        Cause::NotFound => {
            anyhow!("this cluster lacks Chandler or the namespace {team}: choose the provisioner with --context")
        }
        Cause::Forbidden => anyhow!("this user may not make requests in namespace {team}: use your team's namespace"),
        _ => anyhow!("cannot ask in namespace {team}: {failure}"),
    }
}

/// For a request that has been granted as it is. Whoever applies it again need not be allowed to read its Secrets.
fn standing_answer(request: &Value) -> Option<ReviewAnswer> {
    let ready = current_condition(request, "Ready")?;
    let is_sound = !matches!(ready.reason.parse(), Ok(Reason::RequestRefused | Reason::NoClustersMatch));
    let cluster_names = request.status_as::<RequestStatus>().cluster_names;
    (is_sound && !cluster_names.is_empty()).then(|| ReviewAnswer {
        granted: true,
        cluster_names,
        ..ReviewAnswer::default()
    })
}

impl Input {
    /// The valid requests that only the operator can judge, since their classes are not among the files.
    pub fn requests_to_review(&self) -> Vec<(Name, Name)> {
        let lacks_class = |spec: &Value| {
            spec["class"].as_str().is_some_and(|class| !self.objects.contains_key(&Owner::Class(class.into())))
        };
        self.requests.iter().filter(|(_, it)| it.is_valid && lacks_class(&it.spec)).map(|(id, _)| id.clone()).collect()
    }
}

impl Reviewer {
    pub fn new(client: Client, patience: Duration) -> Self {
        let batch = Digest::of([Timestamp::now().to_string(), std::process::id().to_string()]).to_string().into();
        Self { client, patience, batch, made: Vec::new() }
    }

    /// The classes that a team may ask for.
    pub async fn classes(&mut self, team: &Name) -> anyhow::Result<Vec<OfferedClass>> {
        // A spec must name a class, though none is looked at.
        let answer = self.ask(team, json!({ "class": "any" }), None).await?;
        Ok(answer.map_err(|failure| explain(team, &failure))?.classes)
    }

    /// For one of [`Input::requests_to_review`]. Those that were reviewed before it count as made.
    pub async fn review(&mut self, input: &Input, id: &(Name, Name)) -> anyhow::Result<Reviewed> {
        let ((team, name), given) = (id, input.requests.get(id).context("no file has that request")?);
        let answer = match self.try_update(team, name, &given.spec).await {
            Some(answer) => answer,
            None => self.ask(team, given.spec.clone(), Some(name)).await?,
        };
        let answer = answer.unwrap_or_else(|failure| ReviewAnswer {
            message: Some(format!("the API server would refuse it: {failure}")),
            ..ReviewAnswer::default()
        });
        let field = answer.field.as_deref().unwrap_or("spec");
        let mut findings = Vec::from_iter(answer.message.as_ref().map(|message| given.document.error(field, message)));
        if findings.is_empty() && answer.cluster_names.is_empty() {
            let message = "it would be granted, but on no cluster, since the class has none now: ask the platform team";
            findings.push(given.document.error("spec.class", message).warning());
        }
        Ok(Reviewed { object: given.document.error("", "").object, findings, answer })
    }

    /// The answer, if the stored request of this name settles it: the API server refuses the edit, or it is no edit.
    async fn try_update(&self, team: &Name, name: &Name, spec: &Value) -> Option<Result<ReviewAnswer, Failure>> {
        let collection = requests_of(team);
        let mut stored = request::fetch(&self.client, collection.get(name, &GetParams::default())).await.ok()?;
        *stored.spec_mut() = spec.clone();
        let update = collection.replace(name, &post(true), stored.to_string().into_bytes());
        match request::fetch(&self.client, update).await {
            Ok(updated) => standing_answer(&updated).map(Ok),
            Err(failure) => (failure.cause == Cause::Invalid).then_some(Err(failure)),
        }
    }

    /// The inner error is the API server's refusal of the spec, or of its author.
    async fn ask(
        &mut self,
        team: &Name,
        mut spec: Value,
        name: Option<&Name>,
    ) -> anyhow::Result<Result<ReviewAnswer, Failure>> {
        let (collection, client) = (requests_of(team), self.client.clone());
        if self.made.iter().all(|(namespace, _)| namespace != team) {
            self.sweep(team).await?;
        }
        spec["review"] = json!(Review { name: name.cloned(), batch: Some(self.batch.clone()) });
        // Without a '-' in its name, not even an operator that knows no reviews would grant it.
        let own = Name::from(format!("review{}{}", self.batch, self.made.len()));
        let metadata = json!({ "name": own, "labels": { LABEL: "true" } });
        let create = async |spec: &Value, dry_run| {
            let object =
                json!({ "apiVersion": API_VERSION, "kind": "NamespaceRequest", "metadata": metadata, "spec": spec });
            request::fetch(&client, collection.create(&post(dry_run), object.to_string().into_bytes())).await
        };
        self.made.push((team.clone(), own.clone()));
        match create(&spec, false).await {
            Ok(made) if made.spec().get("review").is_some() => {}
            Ok(_) => bail!("the provisioner's Chandler is too old to answer: ask the platform team to upgrade it"),
            Err(failure) if failure.cause == Cause::Invalid => return Ok(Err(failure)),
            // It is the spec that is forbidden only if this user may ask at all.
            Err(failure) if failure.cause == Cause::Forbidden => {
                let bare = create(&json!({ "class": "any", "review": {} }), true).await;
                return bare.map(|_| Err(failure)).map_err(|failure| explain(team, &failure));
            }
            Err(failure) => return Err(explain(team, &failure)),
        }
        let until = Instant::now() + self.patience;
        let mut changes = Box::pin(watch::changes(&client, &collection, &own).chain(stream::pending()));
        loop {
            let found = request::fetch(&client, collection.get(&own, &GetParams::default())).await;
            let found = found.with_context(|| format!("cannot read the answer in namespace {team}"))?;
            if let Some(answer) = found.status_as::<RequestStatus>().review {
                return Ok(Ok(*answer));
            }
            if Instant::now() >= until {
                bail!(
                    "the operator has not answered in {} s: ask the platform team whether it runs",
                    self.patience.as_secs()
                );
            }
            let _ = timeout_at(until.min(Instant::now() + Duration::from_secs(1)), changes.next()).await;
        }
    }

    /// Deletes the reviews that earlier commands have left.
    async fn sweep(&self, team: &Name) -> anyhow::Result<()> {
        let listed = pages(&self.client, &requests_of(team), LABEL, false).await.map_err(|it| explain(team, &it))?;
        let is_old = |it: &&Value| it.created().is_some_and(|at| Timestamp::now().duration_since(at) > LEFT_BEHIND);
        for review in listed.iter().filter(|it| it.spec().get("review").is_some()).filter(is_old) {
            self.delete(team, review.name()).await;
        }
        Ok(())
    }

    /// Deletes its reviews. Call it whatever has become of them.
    pub async fn finish(self) {
        for (team, name) in &self.made {
            self.delete(team, name).await;
        }
    }

    /// What stays does no harm, and the next command takes it away.
    async fn delete(&self, team: &str, name: &str) {
        let _ = request::fetch(&self.client, requests_of(team).delete(name, &DeleteParams::default())).await;
    }
}

/// A class as a team would want to read it.
pub fn text(class: &OfferedClass) -> anyhow::Result<String> {
    let OfferedClass { name, values, rules, secrets, max_per_namespace, used, deletion_policy, .. } = class;
    let clusters = match &class.cluster_names[..] {
        _ if class.clusters_unknown => "not known".to_owned(),
        [] => "none".to_owned(),
        names => some_of(names, 20),
    };
    let mut lines = vec![name.to_string(), format!("  namespaces: {used} of {max_per_namespace} in use")];
    lines.push(format!("  clusters: {clusters}"));
    lines.push(format!("  deletionPolicy: {deletion_policy:?}"));
    lines.extend((!secrets.is_empty()).then(|| format!("  secrets: {}", some_of(secrets, 20))));
    match values {
        None => lines.push("  values: too large to be listed; ask the platform team".to_owned()),
        Some(values) if values.is_empty() => lines.push("  values: none".to_owned()),
        Some(values) => {
            lines.push("  values, with their defaults:".to_owned());
            lines.extend(yaml(values)?.lines().map(|line| format!("    {line}")));
        }
    }
    lines.extend(rules.iter().map(|rule| format!("  rule: {}", one_line(rule, 256))));
    Ok(lines.join("\n") + "\n")
}
