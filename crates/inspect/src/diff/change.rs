//! One change to one object, with no Secret's value in it.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Name, keys};
use chandler_core::{
    clip::one_line,
    object::{Key, Kind},
    plan::NO_SECRET,
    redact::{Redactor, hide_secret_fields},
    secret_fields::SecretFields,
};
use serde::Serialize;
use serde_json::Value;

use crate::{
    live::requests::without_server_fields,
    offline::render::yaml,
    text::{Colour, count},
};

/// What cannot be undone comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    Delete,
    Replace,
    Revoke,
    Adopt,
    /// Chandler stops managing it, and leaves it.
    Release,
    Create,
    Update,
    Restart,
}

impl Verb {
    pub fn is_loss(self) -> bool {
        self <= Self::Revoke
    }

    pub fn colour(self) -> Colour {
        if self.is_loss() { Colour::Red } else { Colour::Yellow }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Change {
    pub action: Verb,
    pub cluster: Name,
    object: String,
    /// Unified, of the object as YAML.
    #[serde(skip_serializing_if = "String::is_empty")]
    diff: String,
    #[serde(skip)]
    pub key: Key,
    /// One of the object's owners is in the files.
    #[serde(skip)]
    pub is_of_files: bool,
}

impl Change {
    /// `states` are the object before and after. Nothing for an update of Chandler's own records alone.
    pub fn new(
        action: Verb,
        cluster: Name,
        key: &Key,
        states: [Option<&Value>; 2],
        redactor: &Redactor,
    ) -> Option<Self> {
        let secret_fields =
            states.into_iter().flatten().map(SecretFields::of).fold(SecretFields::default(), SecretFields::and);
        let [mut old, mut new] = states.map(|object| object.cloned().map(shown));
        if action == Verb::Update && old.is_some() && old == new {
            return None;
        }
        [&mut old, &mut new].into_iter().flatten().for_each(|it| hide_secret_fields(&secret_fields, it, &mut |_| {}));
        if key.kind == Kind::Secret {
            mask(old.as_mut(), new.as_mut());
        } else {
            [&mut old, &mut new].into_iter().flatten().for_each(|object| redactor.document(object));
        }
        let [old, new] = [old, new].map(|object| object.and_then(|object| yaml(&object).ok()).unwrap_or_default());
        let diff = similar::TextDiff::from_lines(&old, &new).unified_diff().to_string();
        Some(Self {
            action,
            cluster,
            object: one_line(&key.to_string(), 400),
            diff,
            key: key.clone(),
            is_of_files: false,
        })
    }

    /// The same change on another cluster.
    #[must_use]
    pub fn on(self, cluster: &Name) -> Self {
        Self { cluster: cluster.clone(), ..self }
    }

    pub fn diff(&self) -> &str {
        &self.diff
    }

    pub fn headline(&self) -> String {
        format!("{} {} on {}", self.action.colour().paint(self.action), self.object, self.cluster)
    }

    pub fn text(&self) -> String {
        self.text_as(&format!("{} on {}", self.object, self.cluster))
    }

    /// What is the same for one change of a class in each of its namespaces. What cannot be undone is never summed up.
    fn likeness(&self) -> Option<(Verb, &Kind, &Name, Vec<&str>)> {
        let own_namespace = format!("namespace: {}", self.key.namespace);
        let changed =
            self.diff.lines().filter(|line| line.strip_prefix(['+', '-']).is_some_and(|it| it.trim() != own_namespace));
        let can_be_summed_up = matches!(self.action, Verb::Create | Verb::Update) && !self.key.namespace.is_empty();
        can_be_summed_up.then(|| (self.action, &self.key.kind, &self.key.name, changed.collect()))
    }

    fn text_as(&self, subject: &str) -> String {
        let lines = self.diff.lines().map(|line| match line.chars().next() {
            Some('-') => format!("    {}\n", Colour::Red.paint(line)),
            Some('+') => format!("    {}\n", Colour::Green.paint(line)),
            _ => format!("    {line}\n"),
        });
        format!("{} {subject}\n{}", self.action.colour().paint(self.action), lines.collect::<String>())
    }
}

/// The changes as text, where one that is the same in several namespaces stands once.
pub fn folded(changes: &[Change]) -> String {
    let mut alike: BTreeMap<_, Vec<&Change>> = BTreeMap::new();
    for change in changes {
        change.likeness().into_iter().for_each(|likeness| alike.entry(likeness).or_default().push(change));
    }
    alike.retain(|_, group| group.iter().any(|it| it.key.namespace != group[0].key.namespace));
    let text = |change: &Change| {
        let Some(group) = change.likeness().and_then(|likeness| alike.get(&likeness)) else { return change.text() };
        if !group.first().is_some_and(|first| std::ptr::eq(*first, change)) {
            return String::new();
        }
        let namespaces: BTreeSet<_> = group.iter().map(|it| &it.key.namespace).collect();
        let clusters = count(group.iter().map(|it| &it.cluster).collect::<BTreeSet<_>>().len(), "cluster");
        let (object, namespaces) =
            (one_line(&format!("{}/{}", change.key.kind, change.key.name), 400), namespaces.len());
        change.text_as(&format!("{object} in {namespaces} namespaces on {clusters}, such as {}", change.key.namespace))
    };
    changes.iter().map(text).collect()
}

fn shown(mut object: Value) -> Value {
    let own = [
        keys::RECORD,
        keys::DIGEST,
        keys::SEAL,
        keys::TOKEN_EPOCH,
        keys::SOURCE_VERSION,
        keys::RESTART_DUE,
        keys::SECRET_FIELDS,
    ];
    for part in ["/metadata/annotations", "/spec/target/template/metadata/annotations"] {
        if let Some(Value::Object(annotations)) = object.pointer_mut(part) {
            annotations.retain(|key, _| !own.contains(&key.as_str()));
        }
    }
    without_server_fields(object)
}

/// Shows which keys change, as kubectl does. Other tools copy a Secret into its annotations, so those are masked too.
fn mask<'a>(mut old: Option<&'a mut Value>, mut new: Option<&'a mut Value>) {
    for part in ["/data", "/metadata/annotations"] {
        let values =
            |object: &Option<&mut Value>| object.as_ref().and_then(|it| it.pointer(part)).cloned().unwrap_or_default();
        let (before, after) = (values(&old), values(&new));
        for (object, mask) in [(&mut old, "*** (before)"), (&mut new, "*** (after)")] {
            let entries = object.as_mut().and_then(|object| object.pointer_mut(part)?.as_object_mut());
            for (key, value) in entries.into_iter().flatten() {
                *value = if before[key] == after[key] { "***" } else { mask }.into();
            }
        }
    }
}

/// Whether a binding loses a subject, or a role loses a right.
pub fn narrows(kind: &Kind, before: &Value, after: &Value) -> bool {
    fn items<'a>(object: &'a Value, field: &str) -> &'a [Value] {
        object[field].as_array().map_or(&[], Vec::as_slice)
    }
    let includes = |new: &Value, old: &Value, field| items(old, field).iter().all(|it| items(new, field).contains(it));
    let covers = |new: &Value, old: &Value| {
        let is_named = |rule| !items(rule, "resourceNames").is_empty();
        ["apiGroups", "resources", "verbs"].into_iter().all(|field| includes(new, old, field))
            && (!is_named(new) || (is_named(old) && includes(new, old, "resourceNames")))
    };
    match kind {
        Kind::RoleBinding => !includes(after, before, "subjects"),
        Kind::Role => {
            let mut rights = items(before, "rules").iter().filter(|old| items(old, "resourceNames") != [NO_SECRET]);
            !rights.all(|old| items(after, "rules").iter().any(|new| covers(new, old)))
        }
        _ => false,
    }
}
