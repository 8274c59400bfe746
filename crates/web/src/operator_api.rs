//! The two things that the operator's account does for the shared view: it fills a panel, and it sends an action's patch.
//!
//! The view is not trusted. Each call brings the person's own ID token, and the token and their rights are checked here.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use anyhow::ensure;
use axum::{
    Router,
    extract::{Path, Query, State},
    response::{Html, IntoResponse, Response},
    routing::{get, post},
};
use chandler_core::object::Failure;
use chandler_inspect::live::ProvisionerClient;
use http::{HeaderMap, StatusCode, Uri, header};
use parking_lot::Mutex;
use tokio::{
    net::TcpListener,
    runtime::Handle,
    sync::Semaphore,
    task::spawn_blocking,
    time::{Instant, timeout_at},
};

use crate::{
    action::{self, ActionRequest, Outcome},
    api_authority,
    identity::{OidcOptions, Provider, Right, Rights, Sight},
    listener,
    listing::Listing,
    memo::Memo,
    panels::{self, PanelQuery},
    view_state::FleetSnapshot,
};

/// A panel plans the whole fleet, so only so many are filled at once. Actions have as many places of their own,
/// and so have the panels that ask no member.
const AT_ONCE: usize = 2;
/// How long a call waits for a place.
const QUEUE: Duration = Duration::from_secs(20);
const MAX_CONNECTIONS: usize = 512;

type Refusal = (StatusCode, String);

struct Api {
    provisioner: Arc<ProvisionerClient>,
    provider: Provider,
    filled: Memo<(String, Sight), Result<String, Refusal>>,
    member_places: Arc<Semaphore>,
    panel_places: Arc<Semaphore>,
    /// By their names. A person has one of the member places at most.
    turns: Mutex<HashMap<String, Weak<Semaphore>>>,
    action_places: Arc<Semaphore>,
}

pub async fn serve_operator_api(
    provisioner: Arc<ProvisionerClient>,
    listener: TcpListener,
    oidc: OidcOptions,
) -> anyhow::Result<()> {
    let places = || Arc::new(Semaphore::new(AT_ONCE));
    let (provider, filled) = (Provider::new(oidc)?, Memo::default());
    let tls = api_authority::keep(provisioner.clone())?;
    let api = Api {
        provisioner,
        provider,
        filled,
        member_places: places(),
        panel_places: places(),
        turns: Mutex::default(),
        action_places: places(),
    };
    let routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/panel/{name}", get(panel))
        .route("/act", post(act))
        .with_state(Arc::new(api));
    listener::serve(listener, routes, Some(tls), MAX_CONNECTIONS).await;
    Ok(())
}

fn unchecked(failure: Failure) -> Refusal {
    (StatusCode::SERVICE_UNAVAILABLE, format!("your rights cannot be checked: {failure}"))
}

impl Api {
    fn turn_of(&self, person: &str) -> Arc<Semaphore> {
        let mut turns = self.turns.lock();
        turns.retain(|_, it| it.strong_count() > 0);
        let turn = turns.get(person).and_then(Weak::upgrade).unwrap_or_else(|| Arc::new(Semaphore::new(1)));
        turns.insert(person.to_owned(), Arc::downgrade(&turn));
        turn
    }

    /// Nothing is remembered from one call to the next.
    async fn admit(&self, headers: &HeaderMap) -> Result<(Rights, Sight), Refusal> {
        let token = headers.get(header::AUTHORIZATION).and_then(|it| it.to_str().ok()?.strip_prefix("Bearer "));
        let token = token.ok_or_else(|| (StatusCode::UNAUTHORIZED, "this needs an ID token".to_owned()))?;
        let verified = self.provider.verify(token, None).await;
        let verified = verified.map_err(|error| (StatusCode::UNAUTHORIZED, format!("{error:#}")))?;
        let rights = Rights::new(verified.person, &self.provisioner, None);
        match rights.sight().await.map_err(unchecked)? {
            sight if sight.fleet => Ok((rights, sight)),
            _ => Err((StatusCode::FORBIDDEN, format!("{} may not list Chandler's objects", rights.person.name))),
        }
    }
}

/// The work goes on to its end, and keeps its place in each queue, also if the caller hangs up.
async fn in_turn<T: Send + 'static>(
    queues: Vec<Arc<Semaphore>>,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Refusal> {
    let (mut places, until) = (Vec::new(), Instant::now() + QUEUE);
    for queue in queues {
        let place = timeout_at(until, queue.acquire_owned()).await;
        places.push(
            place.map_err(|_| (StatusCode::TOO_MANY_REQUESTS, "the operator is busy with other pages".to_owned()))?,
        );
    }
    let ended = spawn_blocking(move || {
        let _places = places;
        work()
    });
    ended.await.map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
}

async fn panel(
    State(api): State<Arc<Api>>,
    Path(name): Path<String>,
    Query(mut query): Query<PanelQuery>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Html<String>, Refusal> {
    let (rights, sight) = api.admit(&headers).await?;
    if query.is_of_a_cluster() && !rights.allow(Right::events()).await.map_err(unchecked)? {
        return Err((StatusCode::FORBIDDEN, format!("{} may not list the Events in default", rights.person.name)));
    }
    query.is_spec_only = !sight.state;
    let queues = match name != "difference" && !query.is_of_a_cluster() {
        true => vec![api.turn_of(&rights.person.name), api.member_places.clone()],
        false => vec![api.panel_places.clone()],
    };
    let provisioner = api.provisioner.clone();
    let fill = move || {
        Handle::current().block_on(async {
            match Listing::read(&provisioner, sight).await {
                Ok(listing) => panels::fill(&name, &provisioner, &FleetSnapshot::new(listing), &query).await,
                Err(error) => panels::shown(Err(error), false),
            }
            .into_string()
        })
    };
    api.filled.get((uri.to_string(), sight), in_turn(queues, fill)).await.map(Html)
}

async fn act(
    State(api): State<Arc<Api>>,
    Query(request): Query<ActionRequest>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let (rights, sight) = api.admit(&headers).await?;
    let provisioner = api.provisioner.clone();
    let work = move || Handle::current().block_on(act_for(&provisioner, &rights, sight, &request));
    let outcome = in_turn(vec![api.action_places.clone()], work).await?.unwrap_or_else(|error| Outcome::from(&error));
    Ok(([(header::CONTENT_TYPE, "application/json")], serde_json::json!(outcome).to_string()).into_response())
}

async fn act_for(
    provisioner: &ProvisionerClient,
    rights: &Rights,
    sight: Sight,
    request: &ActionRequest,
) -> anyhow::Result<Outcome> {
    ensure!(request.shown.is_some(), "it was not confirmed");
    let snapshot = Arc::new(FleetSnapshot::new(Listing::read(provisioner, sight).await?));
    let name = &rights.person.name;
    if !rights.may_steer(&request.subject(&snapshot)?).await? {
        tracing::warn!(user = %name, action = %request.action, on = ?request.on, "refused an action");
        return Ok(Outcome::forbidden_to(name));
    }
    Ok(action::execute_for(name, provisioner, snapshot, request).await)
}
