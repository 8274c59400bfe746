//! `chandler rollout history`

use anyhow::{Context, anyhow};
use serde_json::{Value, json};
use similar::TextDiff;

use super::{LiveRollout, find_revision, rollout_of};
use crate::{
    api::{RevisionStatus, RolloutStatus},
    cli::{
        Verdict,
        output::{Colour, table},
    },
    clip::one_line,
    fetch::ContentStore,
    json::ObjectExt,
    object::Digest,
    offline::render::yaml,
};

pub async fn show(live: &LiveRollout<'_>, diff: Option<&[String]>) -> anyhow::Result<Verdict> {
    let LiveRollout { provisioner, owner, args } = live;
    let status = rollout_of(&provisioner.get_own(owner).await?).unwrap_or_default();
    let Some(given) = diff else {
        return args.output.print(&json!({ "history": status.history }), || list(&status)).map(|()| Verdict::Clean);
    };
    let revision = |at: usize, default: usize| match given.get(at) {
        Some(given) => find_revision(&status, given),
        None => Ok(status.history.get(default).context("there are no two revisions to compare")?.revision.as_str()),
    };
    let (from, to) = (revision(0, 1)?, revision(1, 0)?);
    let (client, home) = (provisioner.client.clone(), provisioner.home.clone());
    let (store, salt) = (ContentStore { client, home, owner: owner.clone(), uid: None }, fastrand::u128(..));
    let read = async |id: &str| {
        let revision = store.revision(id.parse()?).await.map_err(|problem| anyhow!(problem.message))?;
        let mut content: Value = serde_json::from_slice(&revision.encode())?;
        hide_secrets(&mut content, salt);
        anyhow::Ok(content)
    };
    let (before, after) = futures::try_join!(read(from), read(to))?;
    let (old, new) = (yaml(&before)?, yaml(&after)?);
    let unified = TextDiff::from_lines(&old, &new).unified_diff().header(from, to).to_string();
    let paint = |line: &str| match line.as_bytes().first() {
        Some(b'-') => Colour::Red.paint(line) + "\n",
        Some(b'+') => Colour::Green.paint(line) + "\n",
        _ => format!("{line}\n"),
    };
    let data = json!({ "from": from, "to": to, "patch": json_patch::diff(&before, &after), "diff": unified });
    args.output.print(&data, || unified.lines().map(paint).collect()).map(|()| Verdict::Clean)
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
        let sources: Vec<_> = entry.sources.iter().map(|it| format!("{}@{:.19}", it.name, it.digest)).collect();
        let manager = one_line(entry.manager.as_deref().unwrap_or_default(), 64);
        let cells = [entry.revision.clone(), entry.time.to_string(), manager, states.join(", "), sources.join(" ")];
        cells.map(|cell| (if cell.is_empty() { "-".to_owned() } else { cell }, None)).to_vec()
    };
    let head = ["REVISION", "TIME", "MANAGER", "STATE", "SOURCES"].map(|it| (it.to_owned(), None)).to_vec();
    table(&[head].into_iter().chain(status.history.iter().map(row)).collect::<Vec<_>>())
}

/// What stands in for a value differs where the value does, and only within one run.
fn hide_secrets(content: &mut Value, salt: u128) {
    let is_secret = content.kind() == "Secret";
    match content {
        Value::Array(items) => items.iter_mut().for_each(|item| hide_secrets(item, salt)),
        Value::Object(map) => {
            for (field, value) in map {
                let hide = |value: &mut Value| {
                    *value =
                        format!("(hidden {:.6})", Digest::of([salt.to_string(), value.to_string()]).to_string()).into();
                };
                match value {
                    _ if !is_secret || (field != "data" && field != "stringData") => hide_secrets(value, salt),
                    Value::Object(entries) => entries.values_mut().for_each(hide),
                    other => hide(other),
                }
            }
        }
        _ => {}
    }
}
