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
    names::{Addressee, subject},
};
use futures::{Stream, stream};
use http::{StatusCode, header};
use serde::Deserialize;
use tokio::{runtime::Handle, sync::watch, task::spawn_blocking, time::timeout};

use crate::{
    action::{Deed, Wish},
    grid::GridFilter,
    pages::{self, WebPage},
    panels::{self, PanelQuery},
    scene::{Census, Scene},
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
    scenes: watch::Receiver<Scene>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PageQuery {
    /// The action that led here.
    done: Option<Deed>,
}

pub fn router(provisioner: Arc<ProvisionerClient>, scenes: watch::Receiver<Scene>) -> Router {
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
        .with_state(App { provisioner, scenes })
}

impl App {
    async fn scene(&self) -> Scene {
        let mut scenes = self.scenes.clone();
        let _ = timeout(FIRST_LISTS, scenes.wait_for(|it| it.census.is_some() || it.outage.is_some())).await;
        self.scenes.borrow().clone()
    }

    async fn show(&self, done: Option<Deed>, page: impl FnOnce(&Census) -> WebPage) -> Response {
        let scene = self.scene().await;
        let document = scene.census.as_deref().map_or_else(|| pages::unavailable(&scene), page);
        (document.status, Html(document.render(&scene, done).into_string())).into_response()
    }

    /// Patches the object only while it is as it was shown.
    async fn carry_out(&self, wish: &Wish) -> anyhow::Result<()> {
        let census = self.scene().await.census.context("the provisioner has not been read yet")?;
        let owner = wish.owner(&census)?;
        for _ in 0..ATTEMPTS {
            let object = self.provisioner.get_own(&owner).await?;
            let proposal = wish.propose(&census, &object)?;
            anyhow::ensure!(wish.shown == Some(proposal.basis(&object)), "it has changed since it was shown to you");
            match self.provisioner.amend(&owner, &proposal.amendment.only_if_unchanged(&object)).await {
                Err(Failure { cause: Cause::Conflict, .. }) => {}
                outcome => return Ok(outcome?),
            }
        }
        anyhow::bail!("{owner} keeps changing")
    }
}

async fn fleet(State(app): State<App>, Query(page): Query<PageQuery>, Query(filter): Query<GridFilter>) -> Response {
    app.show(page.done, |census| pages::fleet(census, &filter)).await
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
    let document = |census: &Census| match subject(&kind, Some(&name)).ok()? {
        Addressee::Cluster(name) => census.cluster(&name).map(|(platform, cluster)| pages::cluster(platform, cluster)),
        Addressee::Object(owner) => {
            census.column(&owner).map(|(platform, it)| pages::object(census, platform, it, &query))
        }
    };
    app.show(page.done, |census| document(census).unwrap_or_else(|| pages::not_found(&format!("{kind} {name}")))).await
}

async fn panel(State(app): State<App>, Path(name): Path<String>, Query(query): Query<PanelQuery>) -> Response {
    let Some(census) = app.scene().await.census else { return StatusCode::SERVICE_UNAVAILABLE.into_response() };
    // A panel plans the whole fleet, which would hold up the pages.
    let fill = move || Handle::current().block_on(panels::fill(&name, &app.provisioner, &census, &query)).into_string();
    spawn_blocking(fill).await.map(Html).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR).into_response()
}

async fn confirm(State(app): State<App>, Query(wish): Query<Wish>) -> Response {
    let ask = |census: &Census| {
        let object = census.object(&wish.owner(census)?);
        let proposal = wish.propose(census, object)?;
        anyhow::Ok(pages::confirm(&wish, &proposal, &proposal.basis(object)))
    };
    app.show(None, |census| ask(census).unwrap_or_else(|error| pages::refused(&wish, &error))).await
}

async fn act(State(app): State<App>, Form(wish): Form<Wish>) -> Response {
    match app.carry_out(&wish).await {
        Ok(()) => Redirect::to(&url(&page_of(&wish.on), &[("done", &wish.action.to_string())])).into_response(),
        Err(error) => app.show(None, |_| pages::refused(&wish, &error)).await,
    }
}

/// Says only that something has changed; the script then asks for its page again.
async fn changes(State(App { mut scenes, .. }): State<App>) -> Sse<impl Stream<Item = Result<sse::Event, Infallible>>> {
    scenes.mark_changed();
    Sse::new(stream::unfold(scenes, async |mut scenes| {
        let is_over = matches!(timeout(AT_REST, scenes.changed()).await, Ok(Err(_)));
        (!is_over).then(|| (Ok(sse::Event::default().data("changed").retry(Duration::from_secs(1))), scenes))
    }))
}
