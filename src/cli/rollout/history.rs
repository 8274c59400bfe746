//! `chandler rollout history`

use anyhow::{Context, bail};
use chandler_api::{RevisionStatus, RolloutStatus};
use chandler_core::clip::one_line;
use chandler_inspect::{
    rollout::{Comparison, Extent, RecordedAction, Subject, find_revision, rollout_of},
    text::{Colour, table},
};
use serde_json::json;

use super::LiveRollout;
use crate::cli::Verdict;

pub async fn show(live: &LiveRollout<'_>, diff: Option<&[String]>) -> anyhow::Result<Verdict> {
    let LiveRollout { provisioner, subject, args } = live;
    let object = provisioner.get_subject(subject).await?;
    let status = rollout_of(&object).unwrap_or_default();
    let Some(given) = diff else {
        let actions = RecordedAction::all(&object);
        let all = json!({ "history": status.history, "actions": actions });
        return args.output.print(&all, || list(&status) + list_actions(&actions).as_str()).map(|()| Verdict::Clean);
    };
    let Subject::Object(owner) = subject else { bail!("a secret's values are never shown: leave out --diff") };
    let revision = |at: usize, default: usize| match given.get(at) {
        Some(given) => find_revision(&status, given),
        None => Ok(status.history.get(default).context("there are no two revisions to compare")?.revision.as_str()),
    };
    let (from, to) = (revision(0, 1)?, revision(1, 0)?);
    let comparison = Comparison::read(provisioner, owner, (from, to), Extent::Whole).await?;
    let paint = |line: &str| match line.as_bytes().first() {
        Some(b'-') => Colour::Red.paint(line) + "\n",
        Some(b'+') => Colour::Green.paint(line) + "\n",
        _ => format!("{line}\n"),
    };
    args.output.print(&comparison, || comparison.diff.lines().map(paint).collect()).map(|()| Verdict::Clean)
}

fn list(status: &RolloutStatus) -> String {
    let row = |entry: &RevisionStatus| {
        let is = |revision: &Option<String>| revision.as_ref() == Some(&entry.revision);
        let states = [
            (is(&status.revision), "current"),
            (is(&status.withdrawn_revision), "withdrawn"),
            (entry.complete, "complete"),
        ];
        let states: Vec<_> = states.into_iter().filter(|(holds, _)| *holds).map(|(_, state)| state).collect();
        let mut sources: Vec<_> = entry.sources.iter().map(|it| format!("{}@{:.19}", it.name, it.digest)).collect();
        sources.extend((!entry.found.is_empty()).then(|| format!("({})", one_line(&entry.found.join(", "), 200))));
        let manager = one_line(entry.manager.as_deref().unwrap_or_default(), 64);
        let cells = [entry.revision.clone(), entry.time.to_string(), manager, states.join(", "), sources.join(" ")];
        cells.map(|cell| (if cell.is_empty() { "-".to_owned() } else { cell }, None)).to_vec()
    };
    let head = ["REVISION", "TIME", "MANAGER", "STATE", "SOURCES"].map(|it| (it.to_owned(), None)).to_vec();
    table(&[head].into_iter().chain(status.history.iter().map(row)).collect::<Vec<_>>())
}

fn list_actions(actions: &[RecordedAction]) -> String {
    let row = |it: &RecordedAction| {
        let revision = it.revision.as_deref().unwrap_or("-");
        let cells = [&*it.time.to_string(), &*it.by, revision, &*it.summary].map(|cell| one_line(cell, 400));
        cells.map(|cell| (cell, None)).to_vec()
    };
    let head = ["TIME", "BY", "AT REVISION", "ACTION"].map(|it| (it.to_owned(), None)).to_vec();
    let rows: Vec<_> = [head].into_iter().chain(actions.iter().map(row)).collect();
    if actions.is_empty() { String::new() } else { format!("\n{}", table(&rows)) }
}
