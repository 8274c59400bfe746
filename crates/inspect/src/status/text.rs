//! An overview as people read it. Its length follows what is wrong, not the size of the fleet.

use chandler_core::clip::one_line;

use super::{
    counts::Counts,
    overview::{Cell, ClusterOverview, Column, Headline, Overview, Readiness},
    problems::{CUT, Listed, ProblemList},
};
use crate::{
    live::Liveness,
    text::{Colour, Text, count, group, paint, table},
};

/// Beyond this many, clusters that are alike share a line, and lists are cut.
const MANY_LINES: usize = 20;
/// Beyond this many, columns that are alike are shown as one.
const MANY_COLUMNS: usize = 8;
const WIDTH: usize = 120;

/// The worst comes first, so that the first line never reads better than the fleet is.
pub fn fleet(platforms: &[Overview], strays: &[Column], operator: Liveness, wide: bool) -> String {
    let mut platforms: Vec<_> = platforms.iter().collect();
    platforms.sort_by_key(|it| it.health.state);
    let strays = strays.iter().map(|it| it.owner.to_string()).collect();
    let strays = list(
        "Not served, since spec.platform names no Platform",
        strays,
        0,
        if wide { usize::MAX } else { MANY_LINES },
    );
    let sections = staleness(operator).into_iter().chain(platforms.into_iter().map(|it| of(it, wide)));
    sections.chain((!strays.is_empty()).then_some(strays)).collect::<Vec<_>>().join("\n")
}

/// A line for the top of whatever rests on statuses.
pub fn staleness(operator: Liveness) -> Option<String> {
    match operator {
        Liveness::Down { since } => {
            let since = since.map(|it| format!(" since {it:.0}")).unwrap_or_default();
            Some(
                Colour::Red
                    .paint(format!("The operator is down{since}: what follows is stale, and no token is renewed"))
                    + "\n",
            )
        }
        Liveness::Running | Liveness::Unknown => None,
    }
}

fn of(overview: &Overview, wide: bool) -> String {
    let limit = if wide { usize::MAX } else { MANY_LINES };
    let mut sections = vec![summary(overview), clusters(overview, limit), grid(overview, wide)];
    sections.push(problems(overview, limit));
    if let Some(approval) = &overview.approval {
        sections.push(list("Waiting for `chandler approve`", approval.waiting.clone(), 0, usize::MAX));
    }
    let orphans = overview.orphan_count as usize;
    sections.push(list("Orphans, which are left in place", overview.orphans.clone(), orphans, limit));
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

fn verdict(state: &Readiness) -> Text {
    match (state.is_frozen(), state.ready) {
        (true, _) => ("Suspended".into(), Some(Colour::Yellow)),
        (_, true) => ("Ready".into(), Some(Colour::Green)),
        _ => (state.reason.clone(), Some(Colour::Red)),
    }
}

fn headline(Headline { state, summary, is_flawless }: &Headline) -> Text {
    let (word, colour) = match state {
        _ if *is_flawless => return ("Ready".into(), Some(Colour::Green)),
        Cell::Ready | Cell::Standby | Cell::Disabled => ("Ready", Colour::Green),
        Cell::Suspended => ("Suspended", Colour::Yellow),
        Cell::Pending | Cell::Undone => ("Pending", Colour::Yellow),
        Cell::Unsynced => ("Unsynced", Colour::Red),
        Cell::Failing => ("Failing", Colour::Red),
    };
    (format!("{word}: {summary}"), Some(colour))
}

fn summary(overview: &Overview) -> String {
    let Counts { clusters, reached, namespaces, services, classes } = &overview.counts;
    let reached = match reached.ready == clusters.ready {
        true => String::new(),
        false => format!(", {}/{} reached", reached.ready, reached.total),
    };
    let classes = if classes.total == 0 { String::new() } else { format!("\n  Classes:     {classes}") };
    let expiry = overview.clusters.iter().filter_map(|it| Some((it.token_expiry?, &it.name))).min();
    let primary = overview.primary.as_ref().map(|name| format!(", primary {name}")).unwrap_or_default();
    let lines = [
        format!("Platform {}: {}", overview.name, paint(&headline(&overview.health))),
        format!("  Clusters:    {clusters}{reached}{primary}"),
        format!("  Namespaces:  {namespaces}"),
        format!("  Services:    {services}{classes}"),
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

/// Without `merge`, each stands by itself.
fn group_if<T, K: Ord>(items: impl IntoIterator<Item = T>, merge: bool, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    if merge { group(items, key) } else { items.into_iter().map(|item| vec![item]).collect() }
}

fn grid(overview: &Overview, wide: bool) -> String {
    let objects = overview
        .objects
        .iter()
        .filter(|it| matches!(it.kind, "ManagedNamespace" | "OptionalService") && !it.clusters.is_empty());
    let objects: Vec<_> = objects.collect();
    let columns =
        group_if(objects.iter().copied(), !wide && objects.len() > MANY_COLUMNS, |it| (it.kind, &it.clusters));
    let cells = |cluster: &ClusterOverview| {
        columns.iter().map(|it| it[0].clusters.get(&cluster.name).copied()).collect::<Vec<_>>()
    };
    let mut rows =
        group_if(&overview.clusters, !wide && overview.clusters.len() > MANY_LINES, |cluster| cells(cluster));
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
        Some(Cell::Undone) => ("undone", Some(Colour::Yellow)),
        Some(Cell::Disabled) => ("disabled", None),
        Some(Cell::Suspended) => ("suspended", Some(Colour::Yellow)),
        Some(Cell::Unsynced) => ("UNSYNCED", Some(Colour::Red)),
        Some(Cell::Failing) => ("FAILING", Some(Colour::Red)),
    };
    (word.to_owned(), colour)
}

fn problems(overview: &Overview, limit: usize) -> String {
    let ProblemList { entries, is_cut } = ProblemList::of_platform(overview);
    let line = |it: &Listed| {
        let others = if it.owners.len() > 1 { format!(" +{}", it.owners.len() - 1) } else { String::new() };
        let places = if it.clusters.is_empty() { String::new() } else { format!(" on {}", it.places()) };
        format!("{}{others}{places}: {}: {}", it.owners[0], it.problem.reason, it.problem.message)
    };
    let cut = if is_cut { format!("  {CUT}\n") } else { String::new() };
    list("Problems", entries.iter().map(line).collect(), 0, limit) + &cut
}

/// `total` is how many there are, if that is more than `lines`.
fn list(title: &str, lines: Vec<String>, total: usize, limit: usize) -> String {
    let more = total.max(lines.len()) - lines.len().min(limit);
    let lines = lines.into_iter().take(limit).chain((more > 0).then(|| format!("and {more} more")));
    let body: String = lines.map(|line| format!("  {}\n", one_line(&line, 1200))).collect();
    if body.is_empty() { body } else { format!("{title}:\n{body}") }
}
