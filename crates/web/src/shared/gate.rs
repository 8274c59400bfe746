//! Who is answered. Each of these layers comes before all that it guards, so a new route is guarded too.

use std::sync::Arc;

use axum::{
    Extension,
    extract::{Request, State},
    middleware::Next,
    response::{Html, IntoResponse, Response},
};
use chandler_core::object::Failure;
use http::{StatusCode, header};

use super::{Session, Shared, cookies::SESSION, sign_in, teams};
use crate::{
    guard::with_headers,
    pages::{self, Reader, WebPage},
    view_state::ViewState,
    visit::{Visit, Visitor},
};

/// For a page whose frame tells nothing of the fleet.
pub(super) fn respond(page: &WebPage, reader: Reader) -> Response {
    (page.status, Html(page.render(&ViewState::default(), None, reader).into_string())).into_response()
}

/// Without an answer, nobody has a right.
pub(super) fn unchecked(session: &Session, failure: &Failure) -> Response {
    tracing::warn!(error = %failure, "cannot check a person's rights");
    respond(&pages::rights_unchecked(), Reader::Team(&session.rights.person.name))
}

/// A browser sends its cookies along with another site's form, too.
pub(super) async fn require_origin(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    let is_own = request.headers().get(header::ORIGIN).is_some_and(|it| it.as_bytes() == shared.origin.as_bytes());
    let is_admitted = is_own || request.method().is_safe();
    with_headers(match is_admitted {
        true => next.run(request).await,
        false => (StatusCode::FORBIDDEN, "This does not come from the view's own pages, so nothing was done.\n")
            .into_response(),
    })
}

pub(super) async fn require_session(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    let cookie = shared.cookies.get(&head.headers, SESSION);
    if let Some(session) = cookie.and_then(|it| shared.sessions.get(it)) {
        head.extensions.insert(session);
        return next.run(Request::from_parts(head, body)).await;
    }
    // A script cannot follow to the provider. It loads its page again when it is refused.
    let is_navigation = head.headers.get("sec-fetch-mode").is_none_or(|it| it == "navigate");
    if !is_navigation || !head.method.is_safe() {
        return respond(&pages::session_ended(), Reader::Stranger);
    }
    if cookie == Some(sign_in::SIGNED_OUT) {
        let elsewhere = shared.provider.sign_out_url().await;
        return respond(&pages::signed_out(elsewhere.as_deref()), Reader::Stranger);
    }
    sign_in::begin(&shared, &head.headers, head.uri.path_and_query().map_or("/", |it| it.as_str()), false).await
}

/// Anyone else gets their team's page, or a refusal that is the same whether or not the thing exists.
pub(super) async fn require_fleet(
    State(shared): State<Arc<Shared>>,
    Extension(session): Extension<Arc<Session>>,
    request: Request,
    next: Next,
) -> Response {
    let (mut head, body) = request.into_parts();
    match session.rights.sight().await {
        Err(failure) => unchecked(&session, &failure),
        Ok(sight) if sight.fleet => {
            let (view_states, journal) = (shared.view_states.clone(), session.journal.clone());
            let visitor = Visitor::SignedIn { session, sight, operator: shared.operator.clone() };
            head.extensions.insert(Visit { view_states, journal, visitor });
            next.run(Request::from_parts(head, body)).await
        }
        Ok(_) if head.uri.path() == "/" => teams::page(State(shared), Extension(session), head.uri).await,
        Ok(_) => respond(&pages::not_allowed(&session.rights.person), Reader::Team(&session.rights.person.name)),
    }
}
