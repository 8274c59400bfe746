//! What the fleet page's filters ask for, and what to tell someone who has mistyped one. Pure.

use std::collections::BTreeSet;

use chandler_api::Selector;
use chandler_core::{
    clip::{closest, one_line, suggest},
    json::ObjectExt,
    object::Owner,
};
use chandler_inspect::status::overview::{Cell, ClusterOverview};
use serde::Deserialize;
use strum::VariantArray;

use crate::{selector, view_state::FleetSnapshot, widgets::url};

const MAX_WORDS: usize = 20;
const SYNTAX: &str = "Write it as for `kubectl --selector`, with commas between the parts: \
                      `env=prod`, `env!=prod`, `tier in (core, edge)`, `gpu` or `!gpu`.";

/// As the URL has it.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct SearchQuery {
    /// Words, each part of the name of a cluster or an object.
    pub q: String,
    /// A selector of clusters.
    pub label: String,
    pub state: String,
    /// How many of the grid's rows and columns, and how many listed objects, are passed over.
    pub row: usize,
    pub column: usize,
    pub object: usize,
}

impl SearchQuery {
    /// The same page, with one of its windows moved.
    pub fn moved(&self, window: &str, start: &str) -> String {
        let starts = [("row", self.row), ("column", self.column), ("object", self.object)];
        let starts = starts.map(|(name, at)| (name, if name == window { start.to_owned() } else { at.to_string() }));
        let mut parameters = vec![("q", self.q.as_str()), ("label", &self.label), ("state", &self.state)];
        parameters.extend(starts.iter().filter(|(_, at)| at != "0").map(|(name, at)| (*name, at.as_str())));
        url("/", &parameters) + "#filters"
    }
}

#[derive(Default)]
pub struct Search {
    /// A name passes with any one of these, and all names pass if there is none.
    cluster_words: Vec<String>,
    object_words: Vec<String>,
    /// There are words, and none is part of any name.
    is_hopeless: bool,
    selector: Selector,
    pub state: Option<Cell>,
    pub hints: Vec<String>,
}

impl Search {
    pub fn new(query: &SearchQuery, snapshot: &FleetSnapshot) -> Self {
        let mut search = Self::default();
        search.read_words(&query.q, snapshot);
        search.read_selector(&query.label, snapshot);
        let state = query.state.trim().to_lowercase();
        search.state = state.parse().ok();
        if search.state.is_none() && !state.is_empty() {
            let known: Vec<_> = Cell::VARIANTS.iter().map(Cell::to_string).collect();
            let remedy = suggest(&state, &known.iter().map(String::as_str).collect::<Vec<_>>());
            search.hints.push(format!("`{}` is not a state, so all are shown: {remedy}", one_line(&state, 60)));
        }
        search
    }

    fn read_words(&mut self, text: &str, snapshot: &FleetSnapshot) {
        if text.contains(['=', '!', '(']) {
            let text = one_line(text, 200);
            return self
                .hints
                .push(format!("Search looks at names. To choose by label, put `{text}` under Cluster labels."));
        }
        let clusters = || snapshot.platforms.iter().flat_map(|it| &it.clusters).map(|it| it.name.as_str());
        let objects = || {
            let own = snapshot.own.objects.keys().filter(|owner| !matches!(owner, Owner::Platform(_)));
            own.map(|owner| owner.name().as_str()).chain(snapshot.requests.iter().map(|it| it.name()))
        };
        let text = text.to_lowercase().replace(',', " ");
        for word in text.split_whitespace().take(MAX_WORDS) {
            let (of_cluster, of_object) =
                (clusters().any(|it| it.contains(word)), objects().any(|it| it.contains(word)));
            self.cluster_words.extend(of_cluster.then(|| word.to_owned()));
            self.object_words.extend(of_object.then(|| word.to_owned()));
            if !of_cluster && !of_object {
                let meant = closest(word, clusters().chain(objects())).map(|it| format!(" Did you mean `{it}`?"));
                self.hints.push(format!("No name has `{}` in it.{}", one_line(word, 60), meant.unwrap_or_default()));
            }
        }
        self.is_hopeless = !text.trim().is_empty() && self.cluster_words.is_empty() && self.object_words.is_empty();
    }

    fn read_selector(&mut self, text: &str, snapshot: &FleetSnapshot) {
        match selector::parse(text) {
            Ok(selector) => self.selector = selector,
            Err(cause) => self.hints.push(format!("The labels are not applied: {}. {SYNTAX}", one_line(&cause, 200))),
        }
        let labels = || snapshot.platforms.iter().flat_map(|it| &it.clusters).flat_map(|it| &it.labels);
        let instead = |given: &str, known: BTreeSet<&str>| one_line(&suggest(given, &Vec::from_iter(known)), 200);
        for requirement in self.selector.match_expressions.iter().take(MAX_WORDS) {
            let key = &requirement.key;
            let values: BTreeSet<_> = labels().filter(|it| it.0 == key).map(|it| it.1.as_str()).collect();
            let unknown = requirement.values.iter().find(|value| !values.contains(value.as_str()));
            self.hints.extend(match unknown {
                _ if labels().next().is_none() => Some("No cluster has a label.".to_owned()),
                _ if values.is_empty() => {
                    let remedy = instead(key, labels().map(|it| it.0.as_str()).collect());
                    Some(format!("No cluster has the label `{key}`: {remedy}"))
                }
                Some(value) => Some(format!("No cluster has `{key}={value}`: {}", instead(value, values))),
                None => None,
            });
        }
        self.hints.dedup();
    }

    pub fn is_set(&self) -> bool {
        self.is_hopeless || self.state.is_some() || !self.object_words.is_empty() || self.narrows_clusters()
    }

    /// Whether an object has to be on one of the clusters that pass.
    pub fn narrows_clusters(&self) -> bool {
        !self.selector.is_empty() || self.cluster_words.iter().any(|word| !self.object_words.contains(word))
    }

    pub fn has_cluster(&self, cluster: &ClusterOverview) -> bool {
        self.has_name(&self.cluster_words, &cluster.name) && self.selector.matches(&cluster.labels)
    }

    pub fn has_object(&self, name: &str) -> bool {
        self.has_name(&self.object_words, name)
    }

    pub fn has_state(&self, state: Cell) -> bool {
        self.state.is_none_or(|wanted| wanted == state)
    }

    /// For an object that is on no cluster.
    pub fn has_unplaced(&self, name: &str, state: Cell) -> bool {
        self.has_object(name) && self.has_state(state) && !self.narrows_clusters()
    }

    fn has_name(&self, words: &[String], name: &str) -> bool {
        !self.is_hopeless && (words.is_empty() || words.iter().any(|word| name.contains(word)))
    }
}
