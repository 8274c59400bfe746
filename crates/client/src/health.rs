//! Looks up what an object's own status does not tell of its health.

use std::{collections::BTreeMap, time::Duration};

use chandler_api::{Side, keys};
use chandler_core::{
    health::{
        Answer, Check, Health, PodCauses, PodQuery, Query, SILENCE, Severity, StatusReporting, conclude, kstatus,
        startup_left,
    },
    json::ObjectExt,
    object::{Cause, Failure, Key, Kind, Served, annotation},
};
use futures::{Stream, StreamExt, stream};
use jiff::Timestamp;
use kube::{
    Client,
    api::{GetParams, ListParams},
    core::Request,
};
use serde_json::Value;

use crate::{
    Connection, Pager, discover, request,
    watch::{Event, Watch},
};

/// A Pod is large once it is parsed.
const PAGE_SIZE: u32 = 50;
/// Each takes two lists.
const MOST_CAUSES: usize = 20;
const WARNINGS: &str = "type=Warning";

/// Judges objects of one cluster as the operator does, for a command or a page. Each query is asked once.
pub struct Examiner<'a> {
    client: &'a Client,
    side: Side,
    answers: BTreeMap<Query, Answer>,
}

impl<'a> Examiner<'a> {
    pub fn new(client: &'a Client, side: Side) -> Self {
        Self { client, side, answers: BTreeMap::new() }
    }

    pub async fn health(&mut self, key: &Key, object: &Value, check: Option<&Check>) -> Health {
        let (health, query) = check.map(|check| check.judge(key, object)).unwrap_or_else(|| {
            let health = kstatus(key.kind.group(), key.kind.name(), object);
            (health.clone(), Query::of(key, object, &health))
        });
        let shown = |health: Health| health.without_secret_fields(|| object.clone());
        let Some(query) = query else { return shown(health) };
        if !self.answers.contains_key(&query) && (query.is_decisive() || self.answers.len() < MOST_CAUSES) {
            self.answers.extend(ask(self.client, self.side, &query).await.map(|answer| (query.clone(), answer)));
        }
        let is_new = object.created().is_some_and(|created| Timestamp::now().duration_since(created) < SILENCE);
        shown(conclude(&health, &query, self.answers.get(&query), is_new))
    }
}

/// Asks once. Of a workload's Pods and of its namespace's Events, it reads one page each. `None` for a query that has to
/// be followed over time.
pub async fn ask(client: &Client, side: Side, query: &Query) -> Option<Answer> {
    let answer = match query {
        Query::Pods(query) => cause(client, query).await,
        Query::StorageClass(name) => binds_late(client, name).await,
        Query::Definition(kind) => status_reporting(client, kind).await.map(Answer::Reports),
        Query::Startup(_) | Query::Restarted { .. } => return None,
    };
    Some(answer.unwrap_or_else(|failure| unknown(side, query, &failure)))
}

/// Why a query has no answer, and the remedy.
pub fn unknown(side: Side, query: &Query, failure: &Failure) -> Answer {
    let (subject, rights, flag) = match query {
        Query::Pods(_) | Query::Startup(_) => ("its Pods", "list and watch on pods and events", " with the same flags"),
        Query::StorageClass(_) => ("its StorageClass", "get on storageclasses", ""),
        Query::Definition(_) => ("its CRD", "list on customresourcedefinitions", ""),
        Query::Restarted { .. } => ("it", "get on it", " with --allow-restart"),
    };
    let why = match (failure.cause, side) {
        (Cause::Forbidden, Side::Workload) => {
            format!(
                "{subject} may not be read: run `chandler join` again{flag}, or grant the kubeconfig's user {rights}"
            )
        }
        (Cause::Forbidden, Side::Provisioner) => {
            format!("{subject} may not be read: add {rights} to the chart's rbac.extraRules")
        }
        _ => format!("{subject} cannot be read: {failure}"),
    };
    Answer::Unknown(why.into())
}

/// The cause whenever it may have changed, beginning once the Pods are listed. Without Events it knows fewer causes.
pub fn follow_pods(connection: &Connection, query: PodQuery) -> impl Stream<Item = Result<Answer, Failure>> + use<> {
    let watch = |plural| Watch::new(connection, collection(&query, plural), false).in_pages_of(PAGE_SIZE);
    let pods = watch("pods").labels(&query.selector).into_stream();
    let events = watch("events").fields(WARNINGS).into_stream();
    let events = events.take_while(|event| std::future::ready(!matches!(event, Event::Failed(_))));
    let (mut causes, mut is_listed) = (PodCauses::default(), false);
    stream::select(pods.map(|it| (true, it)), events.map(|it| (false, it))).filter_map(move |event| {
        match event {
            (true, Event::Failed(failure)) => return std::future::ready(Some(Err(failure))),
            (true, Event::Init) => {
                is_listed = false;
                causes.forget_pods();
            }
            (true, Event::InitDone) => is_listed = true,
            (true, Event::InitApply(pod) | Event::Apply(pod)) => causes.note_pod(&pod),
            (true, Event::Delete(pod)) => causes.forget_pod(&pod),
            (false, Event::InitApply(event) | Event::Apply(event)) => causes.note_event(&event),
            _ => {}
        }
        std::future::ready(is_listed.then(|| Ok(Answer::Cause(causes.cause(query.lacks_pods.as_ref())))))
    })
}

/// How much longer the workload's containers without a probe have to run.
pub async fn time_to_start(client: &Client, query: &PodQuery) -> Result<Duration, Failure> {
    let mut pager = Pager::new(ListParams::default().labels(&query.selector).limit(PAGE_SIZE));
    let (pods, mut left) = (collection(query, "pods"), Duration::ZERO);
    loop {
        let page = pager.next(client, &pods, false).await?;
        left = page.items.iter().map(|pod| startup_left(pod, Timestamp::now())).fold(left, Duration::max);
        if page.next.is_none() {
            return Ok(left);
        }
    }
}

/// A workload that a copy restarts. One that Chandler has never restarted counts as healthy.
pub struct Restarted {
    pub health: Health,
    query: Option<Query>,
    /// `None` if it was never restarted.
    pub generation: Option<i64>,
    pub unprobed: Option<PodQuery>,
    pub severity: Severity,
}

impl Restarted {
    pub fn answer(self) -> Answer {
        Answer::Workload { health: self.health, severity: self.severity, query: self.query }
    }
}

pub async fn restarted(client: &Client, key: &Key) -> Result<Restarted, Failure> {
    let workloads = request::workloads(key.kind.name(), &key.namespace);
    let workload = match request::fetch(client, workloads.get(&key.name, &GetParams::default())).await {
        Err(Failure { cause: Cause::NotFound, .. }) => Value::Null,
        found => found?,
    };
    let was_restarted = annotation(&workload["spec"]["template"], keys::SECRETS_CHECKSUM).is_some();
    let health = if was_restarted { kstatus(key.kind.group(), key.kind.name(), &workload) } else { Health::Healthy };
    let query = Query::of(key, &workload, &health);
    let generation = workload.generation().filter(|_| was_restarted);
    let unprobed = PodQuery::of_unprobed(key, &workload, &health).filter(|_| was_restarted);
    Ok(Restarted { health, query, generation, unprobed, severity: Severity::Unready })
}

fn collection(query: &PodQuery, plural: &str) -> Request {
    Request::new(format!("/api/v1/namespaces/{}/{plural}", query.namespace))
}

async fn first_page(client: &Client, objects: &Request, params: ListParams) -> Result<Vec<Value>, Failure> {
    Ok(Pager::new(params.limit(PAGE_SIZE)).next(client, objects, false).await?.items)
}

async fn cause(client: &Client, query: &PodQuery) -> Result<Answer, Failure> {
    let (pods, events) = (collection(query, "pods"), collection(query, "events"));
    let (pods, events) = tokio::join!(
        first_page(client, &pods, ListParams::default().labels(&query.selector)),
        first_page(client, &events, ListParams::default().fields(WARNINGS)),
    );
    let mut causes = PodCauses::default();
    pods?.iter().for_each(|pod| causes.note_pod(pod));
    events.iter().flatten().for_each(|event| causes.note_event(event));
    Ok(Answer::Cause(causes.cause(query.lacks_pods.as_ref())))
}

async fn binds_late(client: &Client, name: &str) -> Result<Answer, Failure> {
    Ok(match request::get_optional(client, &format!("/apis/storage.k8s.io/v1/storageclasses/{name}")).await? {
        Some(class) => Answer::BindsLate(class["volumeBindingMode"] == "WaitForFirstConsumer"),
        None => Answer::Unknown(format!("there is no StorageClass {name}: create it, or correct the name").into()),
    })
}

/// A member's account may list CRDs, and perhaps not get them. The kind of an aggregated API has none.
async fn status_reporting(client: &Client, kind: &Kind) -> Result<StatusReporting, Failure> {
    let Some((served, definitions)) = discover(client, kind).await?.zip(Served::fixed(&Kind::Definition)) else {
        return Err(Failure::new(Cause::NotFound, format!("{kind} is not served")));
    };
    let named = ListParams::default().fields(&format!("metadata.name={}.{}", served.plural, kind.group()));
    let found = first_page(client, &definitions.objects(&Kind::Definition, ""), named).await?;
    Ok(found.first().map_or(StatusReporting::Never, StatusReporting::of))
}
