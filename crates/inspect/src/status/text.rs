//! An overview as people read it. Its length follows what is wrong, not the size of the fleet.

use std::collections::BTreeMap;

use chandler_core::clip::one_line;

use super::overview::{Cell, ClusterOverview, Column, Headline, Overview, Readiness};
use crate::{
    live::Liveness,
    text::{Colour, Text, count, paint, table},
};

/// Beyond this many, clusters that are alike share a line, and lists are cut.
const MANY_LINES: usize = 20;
/// Beyond this many, columns that are alike are shown as one.
const MANY_COLUMNS: usize = 8;
const WIDTH: usize = 120;

/// The worst comes first, so that the first line never reads better than the fleet is.
pub fn fleet(platforms: &[Overview], operator: Liveness, wide: bool) -> String {
    let mut platforms: Vec<_> = platforms.iter().collect();
    platforms.sort_by_key(|it| it.health.state);
    let stale = match operator {
        Liveness::Down { since } => {
            let since = since.map(|it| format!(" since {it:.0}")).unwrap_or_default();
            Some(
                Colour::Red
                    .paint(format!("The operator is down{since}: what follows is stale, and no token is renewed"))
                    + "\n",
            )
        }
        Liveness::Running | Liveness::Unknown => None,
    };
    stale.into_iter().chain(platforms.into_iter().map(|it| of(it, wide))).collect::<Vec<_>>().join("\n")
}

fn of(overview: &Overview, wide: bool) -> String {
    let limit = if wide { usize::MAX } else { MANY_LINES };
    let mut sections = vec![summary(overview), clusters(overview, limit), grid(overview, wide)];
    sections.push(list("Problems", problems(overview), 0, limit));
    if let Some(approval) = &overview.approval {
        sections.push(list("Waiting for `chandler approve`", approval.waiting.clone(), 0, usize::MAX));
    }
    let orphans = overview.orphan_count as usize;
    sections.push(list("Orphans, which are left in place", overview.orphans.clone(), orphans, limit));
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

fn verdict(state: &Readiness) -> Text {
    match (state.suspended, state.ready) {
        (true, _) => ("Suspended".into(), Some(Colour::Yellow)),
        (_, true) => ("Ready".into(), Some(Colour::Green)),
        _ => (state.reason.clone(), Some(Colour::Red)),
    }
}

fn headline(Headline { state, summary, is_flawless }: &Headline) -> Text {
    let (word, colour) = match state {
        _ if *is_flawless => return ("Ready".into(), Some(Colour::Green)),
        Cell::Ready | Cell::Standby => ("Ready", Colour::Green),
        Cell::Suspended => ("Suspended", Colour::Yellow),
        Cell::Pending => ("Pending", Colour::Yellow),
        Cell::Unsynced => ("Unsynced", Colour::Red),
        Cell::Failing => ("Failing", Colour::Red),
    };
    (format!("{word}: {summary}"), Some(colour))
}

fn summary(overview: &Overview) -> String {
    let ready =
        |states: Vec<&Readiness>| format!("{}/{} ready", states.iter().filter(|it| it.ready).count(), states.len());
    let of_kind = |kind| ready(overview.objects.iter().filter(|it| it.kind == kind).map(|it| &it.state).collect());
    let expiry = overview.clusters.iter().filter_map(|it| Some((it.token_expiry?, &it.name))).min();
    let primary = overview.primary.as_ref().map(|name| format!(", primary {name}")).unwrap_or_default();
    let lines = [
        format!("Platform {}: {}", overview.name, paint(&headline(&overview.health))),
        format!("  Clusters:    {}{primary}", ready(overview.clusters.iter().map(|it| &it.state).collect())),
        format!("  Namespaces:  {}", of_kind("ManagedNamespace")),
        format!("  Services:    {}", of_kind("OptionalService")),
        format!(
            "  Tokens:      {}",
            expiry.map_or("none".into(), |(time, name)| format!("the first expires at {time}, on {name}"))
        ),
    ];
    lines.join("\n") + "\n"
}

fn clusters(overview: &Overview, limit: usize) -> String {
    let is_notable = |it: &&ClusterOverview| !it.state.ready || it.state.suspended || overview.clusters.len() <= limit;
    let or_dash = |text: Option<String>| (one_line(&text.unwrap_or("-".into()), 40), None);
    let row = |it: &ClusterOverview| {
        let (version, expiry) =
            (it.version.as_ref().map(ToString::to_string), it.token_expiry.map(|time| time.to_string()));
        vec![
            (it.name.to_string(), None),
            verdict(&it.state),
            or_dash(it.state.synced.clone()),
            or_dash(version),
            or_dash(expiry),
        ]
    };
    let rows: Vec<_> = overview.clusters.iter().filter(is_notable).take(limit).map(row).collect();
    let hidden = overview.clusters.len() - rows.len();
    let head = ["CLUSTER", "STATE", "SYNCED", "VERSION", "TOKEN-EXPIRY"].map(|title| (title.to_owned(), None));
    let table = if rows.is_empty() { String::new() } else { table(&[vec![head.to_vec()], rows].concat()) };
    if hidden == 0 { table } else { format!("{table}{} not listed; -o wide lists all\n", count(hidden, "cluster")) }
}

/// Items with equal keys together, in the order of their first; or with `merge` off, each by itself.
fn group<T, K: Ord>(items: impl IntoIterator<Item = T>, merge: bool, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut groups, mut places) = (Vec::<Vec<T>>::new(), BTreeMap::new());
    for item in items {
        let at = if merge { *places.entry(key(&item)).or_insert(groups.len()) } else { groups.len() };
        match groups.get_mut(at) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

fn grid(overview: &Overview, wide: bool) -> String {
    let objects = overview
        .objects
        .iter()
        .filter(|it| matches!(it.kind, "ManagedNamespace" | "OptionalService") && !it.clusters.is_empty());
    let objects: Vec<_> = objects.collect();
    let columns = group(objects.iter().copied(), !wide && objects.len() > MANY_COLUMNS, |it| (it.kind, &it.clusters));
    let cells = |cluster: &ClusterOverview| {
        columns.iter().map(|it| it[0].clusters.get(&cluster.name).copied()).collect::<Vec<_>>()
    };
    let mut rows = group(&overview.clusters, !wide && overview.clusters.len() > MANY_LINES, |cluster| cells(cluster));
    let hidden = if wide { 0 } else { rows.len().saturating_sub(MANY_LINES) };
    if hidden > 0 {
        rows.sort_by_key(|row| cells(row[0]).into_iter().flatten().min().unwrap_or(Cell::Ready));
        rows.truncate(MANY_LINES);
    }
    let title = |name: String, alike: usize| (if alike > 1 { format!("{name} +{}", alike - 1) } else { name }, None);
    let head = |alike: &Vec<&Column>| {
        let prefix = if alike[0].kind == "OptionalService" { "svc" } else { "ns" };
        title(format!("{prefix}/{}", alike[0].name), alike.len())
    };
    let names: Vec<_> = rows.iter().map(|row| title(row[0].name.to_string(), row.len())).collect();
    let room = WIDTH.saturating_sub(names.iter().map(|(name, _)| name.len()).fold("CLUSTER".len(), usize::max));

    let mut blocks = Vec::new();
    let mut rest = &columns[..];
    while !rest.is_empty() {
        let mut used = 0;
        let fitting = rest.iter().take_while(|column| {
            used += head(column).0.len().max("suspended".len()) + 2;
            used <= room
        });
        let block;
        (block, rest) = rest.split_at(fitting.count().max(1));
        let mut lines = vec![[("CLUSTER".to_owned(), None)].into_iter().chain(block.iter().map(head)).collect()];
        for (name, row) in names.iter().zip(&rows) {
            let cells = block.iter().map(|column| word(column[0].clusters.get(&row[0].name)));
            lines.push([name.clone()].into_iter().chain(cells).collect());
        }
        blocks.push(table(&lines));
    }
    let mut text = blocks.join("\n");
    if !columns.is_empty() && (columns.len() < objects.len() || rows.len() < overview.clusters.len()) {
        let cut = if hidden > 0 { format!(", and {} are left out", count(hidden, "line")) } else { String::new() };
        text += &format!("+N stands for N more that are alike{cut}; -o wide shows each\n");
    }
    text
}

fn word(cell: Option<&Cell>) -> Text {
    let (word, colour) = match cell {
        None => ("-", None),
        Some(Cell::Ready) => ("ready", Some(Colour::Green)),
        Some(Cell::Standby) => ("standby", None),
        Some(Cell::Pending) => ("pending", Some(Colour::Yellow)),
        Some(Cell::Suspended) => ("suspended", Some(Colour::Yellow)),
        Some(Cell::Unsynced) => ("UNSYNCED", Some(Colour::Red)),
        Some(Cell::Failing) => ("FAILING", Some(Colour::Red)),
    };
    (word.to_owned(), colour)
}

/// A problem that several objects report is listed once, for the first.
fn problems(overview: &Overview) -> Vec<String> {
    let platform = (format!("Platform/{}", overview.name), &overview.state);
    let states = overview.objects.iter().map(|it| (format!("{}/{}", it.kind, it.name), &it.state)).chain([platform]);
    let all = states.flat_map(|(object, state)| state.problems.iter().map(move |problem| (object.clone(), problem)));
    let line = |alike: Vec<(String, &chandler_api::ProblemEntry)>| {
        let (object, problem) = &alike[0];
        let others = if alike.len() > 1 { format!(" +{}", alike.len() - 1) } else { String::new() };
        let cluster = problem.cluster.as_ref().map(|cluster| format!(" on {cluster}")).unwrap_or_default();
        format!("{object}{others}{cluster}: {}: {}", problem.reason, problem.message)
    };
    group(all, true, |(_, problem)| (&problem.cluster, &problem.message)).into_iter().map(line).collect()
}

/// `total` is how many there are, if that is more than `lines`.
fn list(title: &str, lines: Vec<String>, total: usize, limit: usize) -> String {
    let more = total.max(lines.len()) - lines.len().min(limit);
    let lines = lines.into_iter().take(limit).chain((more > 0).then(|| format!("and {more} more")));
    let body: String = lines.map(|line| format!("  {}\n", one_line(&line, 1200))).collect();
    if body.is_empty() { body } else { format!("{title}:\n{body}") }
}
