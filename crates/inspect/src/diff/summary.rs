//! Like changes in one line each, so that its length follows the kinds and not the objects. Pure.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Name, PROVISIONER};
use chandler_core::clip::one_line;
use serde::Serialize;

use super::change::{Change, Verb};
use crate::text::{count, table};

pub const MAX_REMARKS: usize = 8;
const MAX_LINES: usize = 40;
/// How many objects a line names, of those that are lost and of the others.
const NAMED: (usize, usize) = (8, 2);

#[derive(Serialize)]
pub struct ChangeGroup<'a> {
    action: Verb,
    kind: &'a str,
    changes: usize,
    clusters: BTreeSet<&'a Name>,
    /// `namespace/name`
    objects: BTreeSet<String>,
}

/// What cannot be undone comes first, and of that the Namespaces.
pub fn groups(changes: &[Change]) -> Vec<ChangeGroup<'_>> {
    let mut groups = BTreeMap::new();
    for Change { action, cluster, key, .. } in changes {
        let (action, kind) = (*action, key.kind.name());
        let group =
            groups.entry((action, kind != "Namespace", &key.kind, cluster == PROVISIONER)).or_insert_with(|| {
                ChangeGroup { action, kind, changes: 0, clusters: BTreeSet::new(), objects: BTreeSet::new() }
            });
        group.changes += 1;
        group.clusters.insert(cluster);
        group.objects.insert(format!("{}/{}", key.namespace, key.name).trim_start_matches('/').to_owned());
    }
    groups.into_values().collect()
}

pub fn text(groups: &[ChangeGroup]) -> String {
    let row = |ChangeGroup { action, kind, changes, clusters, objects }: &ChangeGroup| {
        let place = match clusters.len() {
            ..=2 => clusters.iter().map(|it| it.as_str()).collect::<Vec<_>>().join(", "),
            many => count(many, "cluster"),
        };
        let named = objects.iter().take(if action.is_loss() { NAMED.0 } else { NAMED.1 });
        let named: Vec<_> = named.map(|name| one_line(name, 100)).collect();
        let more = Some(objects.len() - named.len()).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
        let rest = [changes.to_string(), one_line(kind, 63), place, named.join(", ") + &more.unwrap_or_default()];
        [(action.to_string(), Some(action.colour()))].into_iter().chain(rest.map(|text| (text, None))).collect()
    };
    let head = ["ACTION", "COUNT", "KIND", "ON", "OBJECTS"].map(|title| (title.to_owned(), None)).to_vec();
    let (shown, rest) = groups.split_at(groups.len().min(MAX_LINES));
    let mut left_out = BTreeMap::new();
    rest.iter().for_each(|group| *left_out.entry(group.action).or_insert(0) += group.changes);
    let left_out =
        left_out.iter().map(|(action, changes)| format!("and {changes} more to {action}; -o json has all\n"));
    match groups.is_empty() {
        true => String::new(),
        false => {
            table(&[head].into_iter().chain(shown.iter().map(row)).collect::<Vec<_>>()) + &left_out.collect::<String>()
        }
    }
}
