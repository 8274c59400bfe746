//! `chandler rollout status`

use chandler_api::{MAX_PROBLEMS, Omission, RolloutPhase, RolloutStatus, StageStatus, Summary, keys};
use chandler_core::{
    inputs::{Parsed, Resource, SharedFields, parse_spec},
    json::ObjectExt,
    object::Owner,
    plan::{Revision, Spec, Wanted},
};
use chandler_inspect::{
    live::{OwnObjects, current_condition},
    offline::Model,
    rollout::Subject,
    text::{Colour, note, table},
    values,
};
use serde_json::{Value, json};

use super::LiveRollout;
use crate::cli::{
    Verdict,
    output::{Format, print},
};

pub async fn show(live: &LiveRollout<'_>, is_watching: bool) -> anyhow::Result<Verdict> {
    let mut shown = String::new();
    live.wait(async |object, status| {
        let (verdict, remark) = judge(&live.subject, object, &status);
        if !matches!(verdict, Verdict::Incomplete) && lags_behind_model(live, object, &status).await {
            return Err(
                "the operator has not seen the model's or the values' last change: check that it is running".to_owned()
            );
        }
        if !matches!(verdict, Verdict::Incomplete) && lags_behind_fetch(&live.subject, object) {
            let why = current_condition(object, "Ready").filter(|it| !it.is_true()).map(|it| it.message.to_string());
            let why = why.unwrap_or("check that the operator is running".to_owned());
            return Err(format!("the look-up that {} asks for has not succeeded yet: {why}", keys::FETCH));
        }
        let mut text = render(live, &status).map_err(|error| error.to_string())?;
        text.insert_str(0, if is_watching && live.args.output == Format::Yaml { "---\n" } else { "" });
        let is_read = shown == text || print(&text).unwrap_or(false);
        shown = text;
        if is_watching && is_read && matches!(verdict, Verdict::Incomplete) {
            return Err(remark.unwrap_or(status.message));
        }
        remark.into_iter().for_each(note);
        Ok(verdict)
    })
    .await
}

/// An annotation raises no generation either, so the status may be of the commit or the version before.
fn lags_behind_fetch(subject: &Subject, object: &Value) -> bool {
    let Subject::Object(owner) = subject else { return false };
    let Ok(Parsed::Spec(spec)) = parse_spec(owner, object.spec()) else { return false };
    matches!(&*spec, Spec::Service(spec) if Wanted::is_needed(spec))
        && Resource::fetch_of(object).is_some_and(|asked| object.status()["observedFetch"] != asked.as_str())
}

/// A change of the model or of a chart's values is a revision, but raises no generation of the service or the class.
async fn lags_behind_model(live: &LiveRollout<'_>, object: &Value, status: &RolloutStatus) -> bool {
    let Subject::Object(owner) = &live.subject else { return false };
    let Ok(Parsed::Spec(spec)) = parse_spec(owner, object.spec()) else { return false };
    let reads_no_model = Revision::of(&spec, None, None).is_some();
    if reads_no_model || object.spec_as::<SharedFields>().suspend == Some(true) {
        return false;
    }
    let stated = status.withdrawn_revision.as_ref().or(status.revision.as_ref());
    if matches!(&*spec, Spec::Service(spec) if Wanted::is_needed(spec)) {
        let Some(id) = stated.and_then(|id| id.parse().ok()) else { return false };
        return values::is_outdated(&live.provisioner, (owner, &spec), id).await.unwrap_or(false);
    }
    let model = async {
        let platform = Owner::Platform(object.spec_as::<SharedFields>().platform.unwrap_or_default().into());
        let own = OwnObjects { objects: [(platform.clone(), live.provisioner.get_own(&platform).await?)].into() };
        live.provisioner.model(&*own.spec(platform.name())?, &mut Model::default()).await
    };
    // A model that is invalid shows in the status, and a user who may not read it has only the status to go by.
    let Ok(Ok(model)) = model.await else { return false };
    Revision::of(&spec, Some(&model), None).zip(stated).is_some_and(|(now, stated)| now.id.to_string() != *stated)
}

/// What the operator goes on trying, such as a download, is not over.
fn judge(subject: &Subject, object: &Value, status: &RolloutStatus) -> (Verdict, Option<String>) {
    let holds = |type_| current_condition(object, type_).filter(|it| it.is_true());
    let why = || current_condition(object, "Ready").map(|it| format!("{}: {}", it.reason, it.message));
    // A namespace or a service that stalls by its own fault does not fail the rollout of its class.
    let summary = object.status_as::<Summary>();
    let cause = summary.condition("Stalled").and_then(|stalled| summary.problem_behind(stalled));
    let is_users = matches!(subject, Subject::Object(Owner::Class(_)))
        && status.phase != RolloutPhase::NotApplied
        && cause.is_some_and(|problem| problem.is_of_a_namespace());
    let is_proved = status.history.first().is_some_and(|it| it.complete);
    match status.phase {
        RolloutPhase::Halted | RolloutPhase::RolledBack => (Verdict::Found, None),
        RolloutPhase::Complete if is_proved || holds("Ready").is_some() => (Verdict::Clean, None),
        _ if holds("Stalled").is_some() && !is_users => (Verdict::Found, why()),
        RolloutPhase::Complete => (Verdict::Incomplete, why()),
        _ => (Verdict::Incomplete, None),
    }
}

pub fn render(live: &LiveRollout, status: &RolloutStatus) -> anyhow::Result<String> {
    let mut data = json!(status);
    match &live.subject {
        Subject::Object(owner) => (data["kind"], data["name"]) = (json!(owner.kind()), json!(owner.name())),
        Subject::Secret(copy) => {
            (data["kind"], data["namespace"], data["name"]) = (json!("Secret"), json!(copy.namespace), json!(copy.name))
        }
    }
    live.args.output.show(&data, || text(&live.subject, status))
}

fn text(subject: &Subject, status: &RolloutStatus) -> String {
    let colour = match status.phase {
        RolloutPhase::Complete => Colour::Green,
        RolloutPhase::Halted | RolloutPhase::RolledBack | RolloutPhase::NotApplied => Colour::Red,
        _ => Colour::Yellow,
    };
    let revision = status.revision.as_deref().unwrap_or("unknown");
    let paused = if status.paused && status.phase != RolloutPhase::Paused { ", and paused" } else { "" };
    let mut lines = vec![format!("{subject}: {}{paused}, revision {revision}", colour.paint(status.phase))];
    lines.extend((!status.message.is_empty()).then(|| format!("  {}", status.message)));
    let row = |stage: &StageStatus| {
        let state = match stage {
            StageStatus { total_clusters: 0, .. } => ("no clusters".to_owned(), Some(Colour::Yellow)),
            _ if status.stage.as_ref() == Some(&stage.name) => (status.phase.to_string(), Some(colour)),
            StageStatus { passed: true, .. } => ("Passed".to_owned(), Some(Colour::Green)),
            _ => ("-".to_owned(), None),
        };
        let share = |count| (format!("{count}/{}", stage.total_clusters), None);
        vec![(stage.name.to_string(), None), share(stage.updated_clusters), share(stage.healthy_clusters), state]
    };
    if !status.stages.is_empty() {
        let head = ["STAGE", "UPDATED", "HEALTHY", "STATE"].map(|it| (it.to_owned(), None)).to_vec();
        let rows: Vec<_> = [head].into_iter().chain(status.stages.iter().map(row)).collect();
        lines.extend(table(&rows).lines().map(|line| format!("  {line}")));
    }
    for (what, all) in [("skipped", &status.skipped), ("not waiting for", &status.ignored)] {
        lines.extend(all.iter().map(|Omission { name, message }| format!("  {what} {name}: {message}")));
        lines.extend((all.len() >= MAX_PROBLEMS).then(|| format!("  and perhaps more: a status lists {MAX_PROBLEMS}")));
    }
    lines.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_owner_of_the_problem_that_stalls_decides_the_exit_code_and_its_text_does_not() {
        let owner = |kind| json!({ "kind": kind, "name": "shop" });
        for (message, owner, has_failed) in [
            ("ManagedNamespace/shop: spec.values: no", owner("ManagedNamespace"), false),
            ("no", owner("ManagedNamespace"), false),
            ("spec.labels: no (in `'ManagedNamespace/shop'`)", Value::Null, true),
            ("OptionalService/shop: ManagedNamespace/shop wants it too", owner("OptionalService"), false),
            // An earlier release wrote no owner.
            ("ManagedNamespace/shop: spec.values: no", Value::Null, true),
        ] {
            let condition = |type_, status| {
                json!({ "type": type_, "status": status, "reason": "InvalidSpec", "message": message,
                    "observedGeneration": 1, "lastTransitionTime": "2020-01-01T00:00:00Z" })
            };
            let class = json!({ "kind": "NamespaceClass", "metadata": { "generation": 1 }, "status": {
                "observedGeneration": 1,
                "conditions": [condition("Ready", "False"), condition("Stalled", "True")],
                "problems": [{ "reason": "InvalidSpec", "message": message, "owner": owner }],
            } });
            for phase in [RolloutPhase::Progressing, RolloutPhase::Complete] {
                let status = serde_json::from_value(json!({ "phase": phase })).unwrap();
                match judge(&Subject::Object(Owner::Class("team".into())), &class, &status).0 {
                    Verdict::Found => assert!(has_failed, "{message}"),
                    verdict => assert!(matches!(verdict, Verdict::Incomplete) && !has_failed, "{message}"),
                }
            }
        }
    }
}
