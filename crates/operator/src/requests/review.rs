//! Answers a review: a request that only asks what would be. Nothing is written but its status, and that once.

use chandler_api::{OfferedClass, RequestStatus, ReviewAnswer, Summary};
use chandler_core::{
    inputs::{OwnKind, TeamRequest},
    object::Failure,
};

use super::{
    answer::write_status,
    context::RequestContext,
    intake::SeenRequest,
    judge::{Judgement, judge},
    policy,
};

pub async fn answer(seen: &SeenRequest, context: &RequestContext) -> Result<(), Failure> {
    let observed_generation = seen.metadata.generation.unwrap_or(1);
    if seen.status.as_ref().is_some_and(|it| it.summary.observed_generation == observed_generation) {
        return Ok(());
    }
    let answer = match reviewed(seen, context) {
        Some(request) => verdict(seen, &request, context).await?,
        None => classes(seen, context),
    };
    let Some(answer) = answer else { return Ok(()) };
    let summary = Summary { observed_generation, ..Summary::default() };
    let status = RequestStatus { summary, review: Some(answer.into()), ..RequestStatus::default() };
    write_status(&context.shared, seen, &status).await
}

fn reviewed(seen: &SeenRequest, context: &RequestContext) -> Option<TeamRequest> {
    let name = seen.request.review()?.name.as_ref()?;
    let stored = context.store.find(|it| it.request.namespace == seen.request.namespace && it.request.name == *name);
    seen.request.reviewed(stored.map(|it| it.request.clone()).as_slice())
}

async fn verdict(
    seen: &SeenRequest,
    request: &TeamRequest,
    context: &RequestContext,
) -> Result<Option<ReviewAnswer>, Failure> {
    let is_author_unchecked = policy::authorized_generation(&context.shared, seen).await?.is_none();
    let mut controller_state = context.controller_state.lock().await;
    let judged = judge(context, request, is_author_unchecked, &mut controller_state.requestable_classes).await?;
    Ok(judged.map(|Judgement { tenant, plan, verdict }| tenant.review(verdict, plan.as_ref().map(|it| it.fleet()))))
}

/// `None` while a plan is yet to come, and if all the team's classes are another installation's.
fn classes(seen: &SeenRequest, context: &RequestContext) -> Option<ReviewAnswer> {
    let plans = context.shared.plans.borrow().clone();
    let tenant = context.shared.cache.read().tenant(&seen.request.namespace);
    let mut classes = tenant.offered_classes(|platform| plans.get(platform).map(|plan| plan.fleet()));
    let cache = context.shared.cache.read();
    let platform = |class: &OfferedClass| Some(&cache.resources.get(&(OwnKind::Classes, class.name.clone()))?.platform);
    classes.retain(|class| platform(class).is_some_and(|it| cache.has_platform(it)));
    let is_own = |class: &OfferedClass| platform(class).is_some_and(|it| cache.serves(it));
    let is_early = classes.iter().any(|class| is_own(class) && class.clusters_unknown);
    (!is_early && (classes.is_empty() || classes.iter().any(is_own)))
        .then(|| ReviewAnswer { classes, ..ReviewAnswer::default() })
}
