//! From a request to a page, a panel or an action.

use std::{convert::Infallible, sync::Arc, time::Duration};

use anyhow::Context;
use axum::{
    Form, Router,
    extract::{Path, Query, State},
    response::{Html, IntoResponse, Redirect, Response, Sse, sse},
    routing::{get, post},
};
use chandler_core::object::{Cause, Failure};
use chandler_inspect::{
    live::ProvisionerClient,
    names::{ResourceRef, subject},
};
use futures::{Stream, stream};
use http::{StatusCode, header};
use serde::Deserialize;
use tokio::{runtime::Handle, sync::watch, task::spawn_blocking, time::timeout};

use crate::{
    action::{Action, ActionRequest},
    grid::GridFilter,
    pages::{self, WebPage},
    panels::{self, PanelQuery},
    view_state::{FleetSnapshot, ViewState},
    widgets::{page_of, url},
};

/// Pages say how long ago something was, so they are refreshed this often even at rest.
const AT_REST: Duration = Duration::from_secs(30);
/// How long the first page waits for the first lists, before it says that it does.
const FIRST_LISTS: Duration = Duration::from_secs(3);
/// The operator's status writes can come between an action's read and its patch.
const ATTEMPTS: usize = 10;

#[derive(Clone)]
struct App {
    provisioner: Arc<ProvisionerClient>,
    view_states: watch::Receiver<ViewState>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PageQuery {
    /// The action that led here.
    done: Option<Action>,
}

pub fn router(provisioner: Arc<ProvisionerClient>, view_states: watch::Receiver<ViewState>) -> Router {
    let asset = |type_, content| get(async move || ([(header::CONTENT_TYPE, type_)], content));
    Router::new()
        .route("/", get(fleet))
        .route("/approvals", get(approvals))
        .route("/{kind}/{name}", get(detail))
        .route("/panel/{name}", get(panel))
        .route("/confirm", get(confirm))
        .route("/act", post(act))
        .route("/changes", get(changes))
        .route("/style.css", asset("text/css; charset=utf-8", include_str!("assets/style.css")))
        .route("/live.js", asset("text/javascript; charset=utf-8", include_str!("assets/live.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .fallback(async |State(app): State<App>| app.show(None, |_| pages::not_found("such page")).await)
        .with_state(App { provisioner, view_states })
}

impl App {
    async fn view_state(&self) -> ViewState {
        let mut view_states = self.view_states.clone();
        let _ = timeout(FIRST_LISTS, view_states.wait_for(|it| it.snapshot.is_some() || it.outage.is_some())).await;
        self.view_states.borrow().clone()
    }

    async fn show(&self, done: Option<Action>, page: impl FnOnce(&FleetSnapshot) -> WebPage) -> Response {
        let view_state = self.view_state().await;
        let document = view_state.snapshot.as_deref().map_or_else(|| pages::unavailable(&view_state), page);
        (document.status, Html(document.render(&view_state, done).into_string())).into_response()
    }

    /// Patches the object only while it is as it was shown.
    async fn execute(&self, action_request: &ActionRequest) -> anyhow::Result<()> {
        let snapshot = self.view_state().await.snapshot.context("the provisioner has not been read yet")?;
        let owner = action_request.owner(&snapshot)?;
        for _ in 0..ATTEMPTS {
            let object = self.provisioner.get_own(&owner).await?;
            let proposal = action_request.propose(&snapshot, &object)?;
            anyhow::ensure!(
                action_request.shown == Some(proposal.basis(&object)),
                "it has changed since it was shown to you"
            );
            match self.provisioner.send_patch(&owner, &proposal.object_patch.only_if_unchanged(&object)).await {
                Err(Failure { cause: Cause::Conflict, .. }) => {}
                outcome => return Ok(outcome?),
            }
        }
        anyhow::bail!("{owner} keeps changing")
    }
}

async fn fleet(State(app): State<App>, Query(page): Query<PageQuery>, Query(filter): Query<GridFilter>) -> Response {
    app.show(page.done, |snapshot| pages::fleet(snapshot, &filter)).await
}

async fn approvals(State(app): State<App>, Query(page): Query<PageQuery>) -> Response {
    app.show(page.done, pages::approvals).await
}

async fn detail(
    State(app): State<App>,
    Path((kind, name)): Path<(String, String)>,
    Query(page): Query<PageQuery>,
    Query(query): Query<PanelQuery>,
) -> Response {
    let document = |snapshot: &FleetSnapshot| match subject(&kind, Some(&name)).ok()? {
        ResourceRef::Cluster(name) => {
            snapshot.cluster(&name).map(|(platform, cluster)| pages::cluster(platform, cluster))
        }
        ResourceRef::Object(owner) => {
            snapshot.column(&owner).map(|(platform, it)| pages::object(snapshot, platform, it, &query))
        }
    };
    app.show(page.done, |snapshot| document(snapshot).unwrap_or_else(|| pages::not_found(&format!("{kind} {name}"))))
        .await
}

async fn panel(State(app): State<App>, Path(name): Path<String>, Query(query): Query<PanelQuery>) -> Response {
    let Some(snapshot) = app.view_state().await.snapshot else {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    };
    // A panel plans the whole fleet, which would hold up the pages.
    let fill =
        move || Handle::current().block_on(panels::fill(&name, &app.provisioner, &snapshot, &query)).into_string();
    spawn_blocking(fill).await.map(Html).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR).into_response()
}

async fn confirm(State(app): State<App>, Query(action_request): Query<ActionRequest>) -> Response {
    let ask = |snapshot: &FleetSnapshot| {
        let object = snapshot.object(&action_request.owner(snapshot)?);
        let proposal = action_request.propose(snapshot, object)?;
        anyhow::Ok(pages::confirm(&action_request, &proposal, &proposal.basis(object)))
    };
    app.show(None, |snapshot| ask(snapshot).unwrap_or_else(|error| pages::refused(&action_request, &error))).await
}

async fn act(State(app): State<App>, Form(action_request): Form<ActionRequest>) -> Response {
    match app.execute(&action_request).await {
        Ok(()) => Redirect::to(&url(&page_of(&action_request.on), &[("done", &action_request.action.to_string())]))
            .into_response(),
        Err(error) => app.show(None, |_| pages::refused(&action_request, &error)).await,
    }
}

/// Says only that something has changed; the script then asks for its page again.
async fn changes(
    State(App { mut view_states, .. }): State<App>,
) -> Sse<impl Stream<Item = Result<sse::Event, Infallible>>> {
    view_states.mark_changed();
    Sse::new(stream::unfold(view_states, async |mut view_states| {
        let is_over = matches!(timeout(AT_REST, view_states.changed()).await, Ok(Err(_)));
        (!is_over).then(|| (Ok(sse::Event::default().data("changed").retry(Duration::from_secs(1))), view_states))
    }))
}
