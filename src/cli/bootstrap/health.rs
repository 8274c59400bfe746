//! Judges one step of a bootstrap. Pure. An `Err` says what is still awaited.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use chandler_api::Summary;
use chandler_core::{
    health::Health,
    json::{ConditionRef, ObjectExt},
};
use chandler_inspect::live::{current_condition, is_suspended};
use serde_json::Value;

/// Objects are applied one by one, so one may stall for a moment on another that is about to follow.
const GRACE: Duration = Duration::from_secs(3);

pub enum Finding {
    Healthy,
    /// It is ready, and something about it needs a look.
    Warning(String),
    Failed(String),
}

pub fn of_deployment(health: Health) -> Result<Finding, String> {
    match health {
        Health::Healthy => Ok(Finding::Healthy),
        Health::Failed(message) => Ok(Finding::Failed(format!("{message}: check its Pods, and --image"))),
        Health::Progressing(message) => Err(message.into()),
    }
}

/// For one of Chandler's kinds.
pub fn of_object(
    object: &Value,
    platform_suspended: bool,
    stalled_since: &Cell<Option<Instant>>,
    now: Instant,
) -> Result<Finding, String> {
    if is_suspended(object) || platform_suspended {
        let subject = if platform_suspended { "its Platform" } else { "it" };
        return Ok(Finding::Failed(format!("{subject} is suspended, so nothing is applied: run `chandler resume`")));
    }
    let having = |type_, status: &str| current_condition(object, type_).filter(|it| it.status == status);
    let say = |it: ConditionRef| format!("{}: {}", it.reason, it.message);
    let since = having("Stalled", "True").map(|_| stalled_since.get().unwrap_or(now));
    stalled_since.set(since);
    let ready = current_condition(object, "Ready").ok_or("the operator has not seen this generation")?;
    if !ready.is_true() {
        let needs_a_person = ready.reason.ends_with("Held");
        let is_final = needs_a_person || since.is_some_and(|since| now >= since + GRACE);
        return if is_final { Ok(Finding::Failed(say(ready))) } else { Err(say(ready)) };
    }
    let problem = object.status_as::<Summary>().problems.first().map(|it| format!("{}: {}", it.reason, it.message));
    Ok(having("SecretsSynced", "False").map(say).or(problem).map_or(Finding::Healthy, Finding::Warning))
}
