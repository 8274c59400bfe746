//! A plan as a pull request's comment. Pure.
//!
//! Whatever a file, a status or a server wrote stands in a code span or a code block, which it cannot leave. Each section
//! has a share of the length, so that no long one crowds out the deletions.

use std::{collections::BTreeSet, sync::LazyLock};

use chandler_core::clip::one_line;
use regex::Regex;

use super::{PlanOutcome, SpecChange};
use crate::{
    diff::change::{Change, Verb},
    text::{count, group, some_of},
};

/// GitHub takes 65,536 characters, and a workflow may add a line of its own.
pub const MAX_BYTES: usize = 60_000;
const MAX_ITEM_BYTES: usize = 600;
const MAX_DIFF_BYTES: usize = 6_000;
const TITLE: &str = "## Chandler plan\n\n";

pub fn of(plan: &PlanOutcome) -> String {
    let outcome = &plan.outcome;
    let (losses, others): (Vec<_>, Vec<_>) = outcome.changes.iter().partition(|change| change.action.is_loss());
    let (at_risk, unknown): (Vec<_>, Vec<_>) = plan.unknown.iter().partition(|it| it.is_loss);
    let leaving = outcome.leaving.iter().map(|it| {
        format!(
            "{} would leave {}, and lose all access",
            code(some_of(&it.clusters, 20)),
            code(format!("Platform/{}", it.platform))
        )
    });
    let deletions =
        leaving.chain(at_risk.iter().map(|it| format!("not known: {}", code(it)))).chain(by_object(&losses));
    let stages = outcome.rollouts.iter().map(|order| {
        let stages = order.stages().take(12).zip(1..).map(|(stage, at)| format!("\n  {at}. {}", code(stage)));
        let more = order.stages().count().checked_sub(12).filter(|more| *more > 0);
        let more = more.map(|more| format!("\n  13. and {more} more")).unwrap_or_default();
        code(order.headline()) + &stages.collect::<String>() + &more
    });
    let mut page = format!("{TITLE}{}\n", headline(plan, losses.len()));
    page += &section("Deletions", deletions, 14_000);
    page += &section("Widened access", plan.widened.iter().map(|it| code(it.text())), 10_000);
    page += &section("Order of stages", stages, 9_000);
    page += &section("Errors", outcome.errors.iter().map(code), 5_000);
    page += &section("Not known", unknown.iter().map(code), 5_000);
    page += &section("Specs", plan.specs.iter().map(spec), 3_000);
    page += &section("Other changes", by_object(&others).into_iter(), 6_000);
    page += &section("Warnings", outcome.warnings.iter().map(code), 3_000);
    let room = MAX_BYTES.saturating_sub(page.len());
    page + &diffs(&outcome.changes, room)
}

/// For a run that has no plan to show.
pub fn of_failure(errors: &[String]) -> String {
    format!("{TITLE}**There is no plan.**\n{}", section("Errors", errors.iter().map(code), MAX_BYTES - 1_000))
}

fn headline(plan: &PlanOutcome, losses: usize) -> String {
    let outcome = &plan.outcome;
    let clusters: BTreeSet<_> = outcome.changes.iter().map(|change| &change.cluster).collect();
    let is_certain = outcome.errors.is_empty() && plan.unknown.is_empty();
    let mut text = match outcome.changes.len() {
        0 if is_certain && outcome.leaving.is_empty() && plan.specs.is_empty() && plan.widened.is_empty() => {
            "**No change.**".to_owned()
        }
        0 if is_certain && outcome.leaving.is_empty() => {
            "**Settings change, but for now no object of a cluster.**".to_owned()
        }
        0 => "**The plan is incomplete.**".to_owned(),
        changes => format!("**{} on {}.**", count(changes, "change"), count(clusters.len(), "cluster")),
    };
    for (number, what) in [
        (losses, "Deleted or revoked"),
        (plan.widened.len(), "Widened"),
        (outcome.errors.len(), "Errors"),
        (plan.unknown.len(), "Not known"),
    ] {
        text.extend((number > 0).then(|| format!(" {what}: {number}.")));
    }
    text
}

/// A line for each object, with its clusters. What cannot be undone comes first, and of that the Namespaces.
fn by_object(changes: &[&Change]) -> Vec<String> {
    let mut groups = group(changes, |change| (change.action, change.key.clone()));
    groups.sort_by_key(|all| (all[0].action, all[0].key.kind.name() != "Namespace", all[0].key.clone()));
    let line = |all: Vec<&&Change>| {
        let clusters: Vec<_> = all.iter().map(|change| &change.cluster).collect();
        format!("{} {} on {}", all[0].action, code(&all[0].key), code(some_of(&clusters, 5)))
    };
    groups.into_iter().map(line).collect()
}

fn spec(SpecChange { action, object, fields }: &SpecChange) -> String {
    match action {
        Verb::Update if !fields.is_empty() => format!("update {}: {}", code(object), code(fields.join(", "))),
        _ => format!("{action} {}", code(object)),
    }
}

/// A list of at most about `room` bytes, or nothing if it has no item.
fn section(title: &str, items: impl Iterator<Item = String>, room: usize) -> String {
    let (mut list, mut left_out) = (String::new(), 0);
    for item in items {
        if left_out == 0 && list.len() + item.len() < room {
            list += &format!("- {item}\n");
        } else {
            left_out += 1;
        }
    }
    list.extend((left_out > 0).then(|| format!("- **and {left_out} more**, which `-o json` lists\n")));
    if list.is_empty() { list } else { format!("\n### {title}\n\n{list}") }
}

/// Each different diff once, for as long as there is room.
fn diffs(changes: &[Change], room: usize) -> String {
    const FRAME: usize = 200;
    let (mut text, mut left_out) = (String::new(), 0);
    let shown = changes.iter().filter(|change| !change.diff().is_empty());
    for all in group(shown, |change| (change.key.clone(), change.diff())) {
        if text.len() + FRAME >= room {
            left_out += 1;
            continue;
        }
        let (first, clusters) = (all[0], all.iter().map(|change| &change.cluster).collect::<Vec<_>>());
        let subject = format!("{} {} on {}", first.action, code(&first.key), code(some_of(&clusters, 5)));
        let entry = format!("\n{subject}\n\n{}", block(first.diff()));
        match text.len() + entry.len() + FRAME < room {
            true => text += &entry,
            false => left_out += 1,
        }
    }
    text.extend((left_out > 0).then(|| format!("\n**And {left_out} more**, which `-o json` has.\n")));
    if text.is_empty() { text } else { format!("\n<details><summary>Objects</summary>\n{text}\n</details>\n") }
}

/// Bots read a comment's source, so a mention is broken even in code. Marks that turn text around are dropped.
fn harmless(text: &str) -> String {
    static MENTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\B@\b").expect("the pattern is valid"));
    let is_hidden =
        |it: char| (it.is_control() && it != '\n') || matches!(it, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    MENTION.replace_all(&text.replace(is_hidden, " "), "@\u{200b}").into_owned()
}

/// No backtick is left in it to end the span.
fn code(text: impl ToString) -> String {
    let text = one_line(&harmless(&one_line(&text.to_string(), MAX_ITEM_BYTES)), MAX_ITEM_BYTES).replace('`', "'");
    format!("`{}`", if text.is_empty() { " " } else { &text })
}

/// Its fence is longer than any that the text could have.
fn block(diff: &str) -> String {
    let shown = &diff[..diff.floor_char_boundary(MAX_DIFF_BYTES)];
    let longest = shown.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let (fence, rest) = ("`".repeat(3.max(longest + 1)), if shown.len() < diff.len() { "\n ..." } else { "" });
    format!("{fence}diff\n{}{rest}\n{fence}\n", harmless(shown).trim_end())
}

#[cfg(test)]
mod tests {
    use chandler_core::{
        object::{Key, Kind},
        redact::Redactor,
    };
    use serde_json::json;

    use super::*;
    use crate::diff::plan::{Unknown, WidenedAccess};

    const HOSTILE: &str =
        "a` @everyone [x](https://x.example) <img src=x>\n\n# Title\n```\n</details>\r/approve\u{202e}";

    fn change(action: Verb, cluster: usize, name: &str, text: &str) -> Change {
        let (key, object) = (Key::new(Kind::ConfigMap, &"shop".into(), name), json!({ "data": { "motd": text } }));
        let states = [None, Some(&object).filter(|_| action == Verb::Create)];
        Change::new(action, format!("c{cluster}").into(), &key, states, &Redactor::default()).unwrap()
    }

    /// The page without its code blocks and code spans.
    fn prose(page: &str) -> String {
        let (mut fence, mut prose) = (0, String::new());
        for line in page.lines() {
            let ticks = line.trim_start().bytes().take_while(|it| *it == b'`').count();
            match fence {
                0 if ticks >= 3 => fence = ticks,
                0 => prose.extend(line.split('`').step_by(2).chain(["\n"])),
                open if ticks >= open => fence = 0,
                _ => {}
            }
        }
        assert_eq!(fence, 0, "{page}");
        prose
    }

    #[test]
    fn what_users_wrote_stays_in_code_and_mentions_no_one() {
        let mut plan = PlanOutcome::default();
        plan.outcome.changes = vec![change(Verb::Delete, 1, HOSTILE, ""), change(Verb::Create, 1, "motd", HOSTILE)];
        plan.outcome.errors.insert(HOSTILE.into());
        plan.outcome.warnings.insert(HOSTILE.into());
        plan.widened.push(WidenedAccess { access: HOSTILE.into(), clusters: BTreeSet::new() });
        plan.unknown.push(Unknown::new(HOSTILE, HOSTILE, BTreeSet::new()));
        for page in [of(&plan), of_failure(&[HOSTILE.into()])] {
            let prose = prose(&page);
            for trace in ["everyone", "x.example", "<img", "Title", "approve"] {
                assert!(page.contains(trace) && !prose.contains(trace), "{trace}: {page}");
            }
            assert!(
                !page.contains("@everyone") && !page.contains(['\r', '\u{202e}']) && !page.contains("\n/"),
                "{page}"
            );
        }
        assert_eq!(code("nginx@sha256:00 @@ -1"), "`nginx@sha256:00 @@ -1`");
    }

    #[test]
    fn a_huge_plan_fits_a_comment_and_keeps_every_section_with_the_deletions_first() {
        let (mut plan, long) = (PlanOutcome::default(), "é@a ".repeat(3_000));
        for at in 0..300 {
            let name = format!("{at}-{long:.200}");
            plan.outcome.changes.extend([change(Verb::Create, at, &name, &long), change(Verb::Delete, at, &name, "")]);
            plan.outcome.errors.insert(format!("{at}{long}"));
            plan.outcome.warnings.insert(format!("{at}{long}"));
            plan.widened.push(WidenedAccess { access: long.clone(), clusters: BTreeSet::new() });
            plan.unknown.push(Unknown::new(at, long.clone(), BTreeSet::new()));
        }
        let page = of(&plan);
        let titles: Vec<_> = page.lines().filter_map(|line| line.strip_prefix("### ")).collect();
        assert_eq!(titles, ["Deletions", "Widened access", "Errors", "Not known", "Other changes", "Warnings"]);
        assert!(page.len() <= MAX_BYTES && prose(&page).matches(" more**").count() == 7, "{}", page.len());
    }

    #[test]
    fn a_plan_with_anything_unknown_never_says_no_change() {
        let mut plan = PlanOutcome::default();
        assert!(of(&plan).contains("**No change.**"));
        plan.unknown.push(Unknown::new("OptionalService/shop", "why", BTreeSet::new()));
        assert!(!of(&plan).to_lowercase().contains("no change"));
    }
}
