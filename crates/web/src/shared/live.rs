//! Tells an open page when to ask for itself again. A team is told only when its own page has changed, since even the
//! moment of another team's change is not its business.

use std::{convert::Infallible, sync::Arc};

use axum::{
    Extension,
    extract::State,
    response::{IntoResponse, Response, Sse},
};
use chandler_core::object::Digest;
use futures::stream;
use http::{StatusCode, Uri};
use tokio::{
    sync::{OwnedSemaphorePermit, watch},
    time::{Instant, sleep_until},
};

use super::{Session, Shared, directory::Entries, teams};
use crate::{
    routes::{AT_REST, changed},
    view_state::ViewState,
};

struct OpenPage {
    shared: Arc<Shared>,
    session: Arc<Session>,
    /// It has the page's query.
    uri: Uri,
    view_states: watch::Receiver<ViewState>,
    entries: watch::Receiver<Arc<Entries>>,
    /// Of the team's page that was last announced.
    digest: Option<Digest>,
    is_over: bool,
    _place: OwnedSemaphorePermit,
}

pub(super) async fn changes(
    State(shared): State<Arc<Shared>>,
    Extension(session): Extension<Arc<Session>>,
    uri: Uri,
) -> Response {
    let Ok(place) = session.open_pages.clone().try_acquire_owned() else {
        return StatusCode::TOO_MANY_REQUESTS.into_response();
    };
    let (mut view_states, mut entries) = (shared.view_states.clone(), shared.directory.entries.clone());
    view_states.mark_changed();
    entries.mark_unchanged();
    let page = OpenPage { shared, session, uri, view_states, entries, digest: None, is_over: false, _place: place };
    Sse::new(stream::unfold(page, |mut page: OpenPage| async move {
        if page.is_over {
            return None;
        }
        page.next_change().await;
        Some((Ok::<_, Infallible>(changed()), page))
    }))
    .into_response()
}

impl OpenPage {
    /// The end of the session is a change too: the page is refused, and signs in again.
    async fn next_change(&mut self) {
        let due = Instant::now() + AT_REST;
        loop {
            tokio::select! {
                biased;
                () = self.session.end() => self.is_over = true,
                () = sleep_until(due) => return,
                Ok(()) = self.view_states.changed() => {}
                Ok(()) = self.entries.changed() => {}
            }
            if self.is_over {
                return;
            }
            let digest = match self.session.rights.sight().await {
                Ok(sight) if sight.fleet => None,
                _ => {
                    let page = teams::document(&self.shared, &self.session, &self.uri).await;
                    Some(Digest::of(page.map(|it| it.body.0)))
                }
            };
            if std::mem::replace(&mut self.digest, digest) != digest || digest.is_none() {
                return;
            }
        }
    }
}
