//! From a request to a page, a panel or an action.

use std::{convert::Infallible, time::Duration};

use axum::{
    Extension, Form, Router,
    extract::{Path, Query},
    middleware::map_response,
    response::{Html, IntoResponse, Redirect, Response, Sse, sse},
    routing::{get, post},
};
use chandler_core::object::{Key, Kind};
use chandler_inspect::names::{ResourceRef, subject};
use futures::{Stream, stream};
use http::{StatusCode, Uri, header};
use serde::Deserialize;
use tokio::{runtime::Handle, task::spawn_blocking, time::timeout};

use crate::{
    action::{self, ActionRequest, Outcome},
    pages,
    panels::{self, PanelQuery},
    search::SearchQuery,
    view_state::FleetSnapshot,
    visit::{Visit, Visitor},
    widgets::{page_of, question_url, url},
};

/// Pages say how long ago something was, so they are refreshed this often even at rest.
pub const AT_REST: Duration = Duration::from_secs(30);

#[derive(Default, Deserialize)]
#[serde(default)]
struct PageQuery {
    /// The question whose action led here.
    done: Option<u64>,
}

pub fn assets() -> Router {
    let asset = |type_, content| get(async move || ([(header::CONTENT_TYPE, type_)], content));
    Router::new()
        .route("/style.css", asset("text/css; charset=utf-8", include_str!("assets/style.css")))
        .route("/live.js", asset("text/javascript; charset=utf-8", include_str!("assets/live.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
}

/// Each request must bring a [`Visit`].
pub fn router() -> Router {
    assets()
        .route("/", get(fleet))
        .route("/approvals", get(approvals))
        .route("/{kind}/{name}", get(detail))
        .route("/secret/{namespace}/{name}", get(rotation))
        .route("/panel/{name}", get(panel))
        .route("/confirm", get(confirm))
        .route("/act", post(act))
        .route("/changes", get(changes))
        .fallback(unknown)
        .layer(map_response(explain))
}

async fn unknown(Extension(visit): Extension<Visit>) -> Response {
    visit.show(|_| pages::not_found("such page")).await
}

/// axum refuses a query, a form, a path or a method in the words of its parsers.
async fn explain(Extension(visit): Extension<Visit>, response: Response) -> Response {
    let is_page =
        response.headers().get(header::CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(b"text/html"));
    match response.status() {
        status if status.is_client_error() && !is_page => visit.show(|_| pages::bad_address(status)).await,
        _ => response,
    }
}

async fn fleet(
    Extension(visit): Extension<Visit>,
    uri: Uri,
    Query(page): Query<PageQuery>,
    Query(query): Query<SearchQuery>,
) -> Response {
    visit.share(uri.to_string(), page.done, |snapshot| pages::fleet(snapshot, &query)).await
}

async fn approvals(Extension(visit): Extension<Visit>, uri: Uri, Query(page): Query<PageQuery>) -> Response {
    visit.share(uri.to_string(), page.done, pages::approvals).await
}

async fn detail(
    Extension(visit): Extension<Visit>,
    uri: Uri,
    Path((kind, name)): Path<(String, String)>,
    Query(page): Query<PageQuery>,
    Query(query): Query<PanelQuery>,
) -> Response {
    let document = |snapshot: &FleetSnapshot| match subject(&kind, Some(&name)).ok()? {
        ResourceRef::Cluster(name) => {
            snapshot.cluster(&name).map(|(platform, cluster)| pages::cluster(platform, cluster))
        }
        ResourceRef::Object(owner) => {
            let stray = || snapshot.strays.iter().find(|it| it.owner == owner).map(|it| pages::stray(snapshot, it));
            let found = snapshot.column(&owner).map(|(platform, it)| pages::object(snapshot, platform, it, &query));
            Some(found.or_else(stray)?.followed_by(&pages::actions("actions", "Actions", snapshot.object(&owner))))
        }
    };
    let missing = || pages::not_found(&format!("{kind} {name}"));
    visit.share(uri.to_string(), page.done, |snapshot| document(snapshot).unwrap_or_else(missing)).await
}

async fn rotation(
    Extension(visit): Extension<Visit>,
    uri: Uri,
    Path((namespace, name)): Path<(String, String)>,
    Query(page): Query<PageQuery>,
) -> Response {
    let copy = Key::new(Kind::Secret, &namespace.as_str().into(), name.as_str());
    let document = |snapshot: &FleetSnapshot| match snapshot.rotation(&copy) {
        Some((platform, it)) => pages::rotation(platform, it).followed_by(&pages::actions(
            "actions",
            "Actions",
            snapshot.object_of(&it.subject()),
        )),
        None => pages::not_found(&format!("staged secret {namespace}/{name}")),
    };
    visit.share(uri.to_string(), page.done, document).await
}

async fn panel(
    Extension(visit): Extension<Visit>,
    uri: Uri,
    Path(name): Path<String>,
    Query(query): Query<PanelQuery>,
) -> Response {
    let provisioner = match &visit.visitor {
        Visitor::Local(provisioner) => provisioner.clone(),
        Visitor::SignedIn { session, operator, .. } => {
            return Html(operator.panel(session, &uri).await).into_response();
        }
    };
    let Some(snapshot) = visit.view_state().await.snapshot else {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    };
    // A panel plans the whole fleet, which would hold up the pages.
    let fill = move || Handle::current().block_on(panels::fill(&name, &provisioner, &snapshot, &query)).into_string();
    spawn_blocking(fill).await.map(Html).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR).into_response()
}

/// Each question has an address of its own, so that Back leads to its answer, and not to the next question.
async fn confirm(Extension(visit): Extension<Visit>, Query(mut request): Query<ActionRequest>) -> Response {
    let Some(id) = request.id else {
        request.id = Some(visit.journal.next_id());
        return Redirect::to(&question_url(&request)).into_response();
    };
    if let Some(outcome) = visit.journal.outcome(id).await {
        return visit.show(|_| pages::outcome(&request, &outcome)).await;
    }
    if let Visitor::SignedIn { session, .. } = &visit.visitor {
        let subject = visit.view_state().await.snapshot.and_then(|it| request.subject(&it).ok());
        if let Some(subject) = subject
            && !visit.may_steer(&subject).await
        {
            return visit.show(|_| pages::outcome(&request, &Outcome::forbidden_to(&session.rights.person.name))).await;
        }
    }
    let ask = |snapshot: &FleetSnapshot| {
        let object = snapshot.object_of(&request.subject(snapshot)?);
        let proposal = request.propose(snapshot, object)?;
        anyhow::Ok(pages::confirm(snapshot, &request, &proposal, &proposal.basis(object)))
    };
    visit.show(|snapshot| ask(snapshot).unwrap_or_else(|error| pages::outcome(&request, &(&error).into()))).await
}

async fn act(Extension(visit): Extension<Visit>, Form(request): Form<ActionRequest>) -> Response {
    let id = request.id.unwrap_or_else(|| visit.journal.next_id());
    match visit.journal.once(id, carry_out(visit.clone(), request.clone())).await {
        Outcome::Done(_) => Redirect::to(&url(&page_of(&request.on), &[("done", &id.to_string())])).into_response(),
        outcome => visit.show(|_| pages::outcome(&request, &outcome)).await,
    }
}

async fn carry_out(visit: Visit, request: ActionRequest) -> Outcome {
    let view_states = visit.view_states.clone();
    match &visit.visitor {
        Visitor::Local(provisioner) => action::execute(provisioner, view_states, &request).await,
        Visitor::SignedIn { session, operator, .. } => {
            let snapshot = visit.view_state().await.snapshot;
            action::delegate(snapshot, view_states, &request, operator.act(session, &request)).await
        }
    }
}

/// Says only that something has changed; the script then asks for its page again.
pub fn changed() -> sse::Event {
    sse::Event::default().data("changed").retry(Duration::from_secs(1))
}

async fn changes(
    Extension(Visit { mut view_states, .. }): Extension<Visit>,
) -> Sse<impl Stream<Item = Result<sse::Event, Infallible>>> {
    view_states.mark_changed();
    Sse::new(stream::unfold(view_states, async |mut view_states| {
        let is_over = matches!(timeout(AT_REST, view_states.changed()).await, Ok(Err(_)));
        (!is_over).then(|| (Ok(changed()), view_states))
    }))
}
