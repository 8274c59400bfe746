//! One request for a page of the fleet: who asks, what they may see of it, and who acts for them.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use axum::response::{Html, IntoResponse, Response};
use chandler_inspect::{live::ProvisionerClient, rollout::Subject};
use futures::future::OptionFuture;
use tokio::{sync::watch, time::timeout};

use crate::{
    action::{Action, ActionRequest, Journal, Outcome},
    identity::Sight,
    pages::{self, Reader, WebPage},
    shared::{OperatorClient, Session},
    view_state::{FleetSnapshot, ViewState},
    widgets::{action_targets, without_actions},
};

/// How long the first page waits for the first lists, before it says that it does.
const FIRST_LISTS: Duration = Duration::from_secs(3);

/// Whoever has admitted a request puts this in its extensions. The routes serve no request without it.
#[derive(Clone)]
pub struct Visit {
    pub view_states: watch::Receiver<ViewState>,
    pub journal: Arc<Journal>,
    pub visitor: Visitor,
}

#[derive(Clone)]
pub enum Visitor {
    /// Whoever runs `chandler ui` on their own machine, with their own kubeconfig.
    Local(Arc<ProvisionerClient>),
    SignedIn {
        session: Arc<Session>,
        sight: Sight,
        operator: Arc<OperatorClient>,
    },
}

/// All of it, whoever asks.
pub async fn listed(view_states: &watch::Receiver<ViewState>) -> ViewState {
    let mut view_states = view_states.clone();
    let _ = timeout(FIRST_LISTS, view_states.wait_for(|it| it.snapshot.is_some() || it.outage.is_some())).await;
    view_states.borrow().clone()
}

impl Visit {
    /// As far as the visitor may see it.
    pub async fn view_state(&self) -> ViewState {
        let mut view_state = listed(&self.view_states).await;
        if let Visitor::SignedIn { sight, .. } = &self.visitor {
            view_state.snapshot = view_state.snapshot.map(|it| it.within(*sight));
        }
        view_state
    }

    pub async fn may_steer(&self, subject: &Subject) -> bool {
        match &self.visitor {
            Visitor::Local(_) => true,
            Visitor::SignedIn { session, .. } => session.rights.may_steer(subject).await.unwrap_or(false),
        }
    }

    /// For a page that is this visitor's alone.
    pub async fn show(&self, page: impl FnOnce(&FleetSnapshot) -> WebPage) -> Response {
        let view_state = self.view_state().await;
        let document = view_state.snapshot.as_deref().map_or_else(|| pages::unavailable(&view_state), page);
        self.answer(&view_state, &document, None).await
    }

    /// For a page that depends only on its address and the snapshot, so that all who see the same share one rendering.
    /// `done` is the question whose action led here.
    pub async fn share(
        &self,
        address: String,
        done: Option<u64>,
        page: impl FnOnce(&FleetSnapshot) -> WebPage,
    ) -> Response {
        let outcome = OptionFuture::from(done.map(|id| self.journal.outcome(id))).await.flatten();
        let result = if let Some(Outcome::Done(result)) = &outcome { Some(result.as_str()) } else { None };
        let view_state = self.view_state().await;
        let document = match view_state.snapshot.as_deref() {
            Some(snapshot) => snapshot.pages.get(address, async move { Arc::new(page(snapshot)) }).await,
            None => Arc::new(pages::unavailable(&view_state)),
        };
        self.answer(&view_state, &document, result).await
    }

    async fn answer(&self, view_state: &ViewState, document: &WebPage, result: Option<&str>) -> Response {
        let Visitor::SignedIn { session, .. } = &self.visitor else {
            return (document.status, Html(document.render(view_state, result, Reader::Local).into_string()))
                .into_response();
        };
        let mut barred = BTreeSet::new();
        for on in action_targets(&document.body.0) {
            let request = ActionRequest::new(Action::Pause, on);
            let is_allowed = match view_state.snapshot.as_deref().and_then(|it| request.subject(it).ok()) {
                Some(subject) => self.may_steer(&subject).await,
                None => false,
            };
            barred.extend((!is_allowed).then_some(on));
        }
        let page = document.render(view_state, result, Reader::Viewer(&session.rights.person.name)).into_string();
        (document.status, Html(without_actions(page, &barred))).into_response()
    }
}
