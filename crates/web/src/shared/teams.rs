//! Which teams a person belongs to, and the page of one of them.

use std::{collections::BTreeSet, sync::Arc};

use axum::{
    Extension,
    extract::{Query, State},
    response::Response,
};
use chandler_api::{Name, is_dns_label};
use chandler_core::{json::ObjectExt, object::Failure};
use chandler_inspect::live::Liveness;
use http::Uri;
use serde::Deserialize;

use super::{
    Session, Shared,
    gate::{respond, unchecked},
};
use crate::{
    identity::Right,
    pages::{self, Reader, TeamPage, WebPage},
    visit::listed,
};

/// Each costs a review. Any other team's page can still be opened by its name.
const MAX_LISTED: usize = 50;

#[derive(Deserialize)]
struct TeamQuery {
    team: Name,
}

pub(super) async fn page(
    State(shared): State<Arc<Shared>>,
    Extension(session): Extension<Arc<Session>>,
    uri: Uri,
) -> Response {
    let name = &session.rights.person.name;
    match (session.rights.sight().await, document(&shared, &session, &uri).await) {
        (Ok(sight), Ok(page)) => respond(&page, if sight.fleet { Reader::Viewer(name) } else { Reader::Team(name) }),
        (Err(failure), _) | (_, Err(failure)) => unchecked(&session, &failure),
    }
}

/// For the team that the address names, or else for the person's first.
pub(super) async fn document(shared: &Shared, session: &Session, uri: &Uri) -> Result<WebPage, Failure> {
    let (rights, view_state) = (&session.rights, listed(&shared.view_states).await);
    let Some(snapshot) = &view_state.snapshot else { return Ok(pages::teams_unavailable()) };
    let entries = shared.directory.entries.borrow().clone();
    let may = |verb: &'static str, team: &str| Right::own(verb, "NamespaceRequest", team);

    let mut candidates = entries.bound(&rights.person);
    let asking: BTreeSet<&str> = snapshot.requests.iter().map(|it| it.namespace()).collect();
    if rights.allow(may("list", "")).await? {
        candidates.extend(asking.iter().map(Name::new));
    }
    let mut candidates: Vec<Name> = candidates.into_iter().collect();
    candidates.sort_by_key(|it| !asking.contains(it.as_str()));
    candidates.truncate(MAX_LISTED);
    let wanted: Vec<Right> = candidates.iter().map(|it| may("list", it)).collect();
    let answers = rights.allow_each(wanted).await?;
    let teams: Vec<Name> = candidates.into_iter().zip(answers).filter(|it| it.1).map(|it| it.0).collect();

    let named = Query::<TeamQuery>::try_from_uri(uri).ok().map(|it| it.0.team);
    let Some(team) = named.or_else(|| teams.first().cloned()) else {
        return Ok(if rights.sight().await?.fleet { pages::no_team() } else { pages::not_allowed(&rights.person) });
    };
    if !is_dns_label(&team) || !rights.allow(may("list", &team)).await? {
        return Ok(pages::not_allowed(&rights.person));
    }
    let may_ask = rights.allow(may("create", &team)).await?;
    let is_stale = view_state.outage.is_some() || matches!(view_state.operator, Liveness::Down { .. });
    Ok(TeamPage { team: &team, teams: &teams, may_ask, is_stale }.page(snapshot, &entries.namespaces))
}
