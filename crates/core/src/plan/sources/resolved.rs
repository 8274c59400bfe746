//! What a service's sources have found outside its spec. It is part of the revision, so each change goes through the
//! stages, and an undo brings back what was found before.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{MAX_PROBLEMS, Name, Reason, ValuesReference};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{look_up::Versions, wanted::Wanted};
use crate::{
    object::{Digest, Problem},
    plan::{Location, ValuesAnswer, ValuesEntry, ValuesKey, values::reference_field},
    redact,
};

/// Of all that one service reads, since each of its revisions holds that.
const MAX_VALUES_BYTES: usize = 8 << 20;

/// For each service whose spec alone does not say what its content is.
pub type ResolvedByService = BTreeMap<Name, Arc<Resolved>>;

/// This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resolved {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub versions: Versions,
    /// By [`ValuesKey`].
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    values: BTreeMap<String, ValuesEntry>,
    /// What it answers. A stored revision does not have this, nor the fields below.
    #[serde(skip)]
    pub wanted: Arc<Wanted>,
    /// Some answer is still to come, so the spec comes to no revision yet.
    #[serde(skip)]
    pub is_pending: bool,
    /// As `values`.
    #[serde(skip)]
    faults: BTreeMap<String, Problem>,
    /// As `versions`, for a command. The operator reports a failed look-up beside the plan.
    #[serde(skip)]
    pub failed_look_ups: BTreeMap<Digest, Problem>,
}

impl Resolved {
    /// `answer` is asked for each of [`Wanted::values_keys`].
    pub fn new(wanted: &Arc<Wanted>, answer: impl Fn(&ValuesKey) -> ValuesAnswer) -> Self {
        let (mut this, mut bytes) = (Self { wanted: wanted.clone(), ..Self::default() }, 0);
        for (key, is_open) in &wanted.values {
            let mut found = if *is_open { answer(key) } else { ValuesAnswer::refused(guarded(key)) };
            let size = found.entry.as_ref().and_then(ValuesEntry::json).map_or(0, str::len);
            if bytes + size > MAX_VALUES_BYTES {
                let cause = format!("with {}, the service reads more than {} MiB", key.object, MAX_VALUES_BYTES >> 20);
                let message = format!("{cause} of values: move what clusters share into one file");
                found = ValuesAnswer::refused(Problem::new(Reason::InvalidContent, message));
            } else {
                bytes += size;
            }
            this.is_pending |= found.entry.is_none();
            this.values.extend(found.entry.map(|entry| (key.to_string(), entry)));
            this.faults.extend(found.problem.map(|problem| (key.to_string(), problem)));
        }
        this
    }

    /// Whether a revision has nothing of it to store.
    pub fn is_empty(&self) -> bool {
        self.versions.is_empty() && self.values.is_empty()
    }

    /// As [`Location::pinned`].
    pub fn pin(&self, location: Location) -> Result<Location, Problem> {
        let cause = location.look_up().and_then(|look_up| self.failed_look_ups.get(&look_up.id()));
        location.pinned(&self.versions).map_err(|problem| cause.cloned().unwrap_or(problem))
    }

    /// For each entry of values, a digest of its name and one of its content. That of a Secret is keyed, and that of
    /// no content is zero.
    pub fn value_digests(&self) -> impl Iterator<Item = (Digest, Digest)> {
        let digest =
            |entry: &ValuesEntry| entry.json().map(|_| Digest::of([json!(entry).to_string()])).unwrap_or_default();
        self.values.iter().map(move |(key, entry)| (Digest::of([key]), digest(entry)))
    }

    /// As [`Self::value_digests`] names them, the entries whose content says nothing.
    pub(crate) fn empty_values(&self) -> BTreeSet<Digest> {
        let empty = self.values.iter().filter(|(_, entry)| matches!(entry.json(), Some("{}" | "\"\"")));
        empty.map(|(key, _)| Digest::of([key])).collect()
    }

    /// The optional entries that find nothing, by the digests of their names.
    pub fn passed_over(&self) -> BTreeMap<Digest, ValuesKey> {
        let mut all = BTreeMap::new();
        for source in self.wanted.entries.iter().filter(|source| source.has_optional_values()) {
            for (_, key) in source.values_keys().filter(|(at, _)| source.is_optional(*at)) {
                let name = key.to_string();
                if self.values.get(&name) == Some(&ValuesEntry::Absent) {
                    all.insert(Digest::of([name]), key);
                }
            }
        }
        all
    }

    /// Refuses each optional entry that finds nothing, if the service `relies_on` what it found before. The deletion may
    /// be a slip, and the chart's defaults could lose data.
    pub fn miss_optional(&mut self, relies_on: impl Fn(Digest) -> bool) {
        for (_, key) in self.passed_over().into_iter().filter(|(id, _)| relies_on(*id)) {
            let cause = format!("the key {} of {} is gone, and the chart was given its content", key.key, key.object);
            let remedy = "put it back; to do without it, put it back empty or remove the entry";
            self.values.insert(key.to_string(), ValuesEntry::Refused);
            self.faults.insert(key.to_string(), Problem::new(Reason::FetchFailed, format!("{cause}: {remedy}")));
        }
    }

    /// Adds those values of another that it lacks, and that are `chosen` by the digests of their names.
    pub(crate) fn borrow_values(&mut self, lender: &Self, chosen: impl Fn(Digest) -> bool) {
        for (key, entry) in lender.values.iter().filter(|(key, _)| chosen(Digest::of([key]))) {
            self.values.entry(key.clone()).or_insert_with(|| entry.clone());
        }
    }

    /// For an earlier revision. What no cluster needed in its time is as it is `now`, and a Secret that needs consent
    /// counts only while it is seen to give that.
    pub(crate) fn completed_by(&self, now: &Self) -> Self {
        let mut this = Self { wanted: Arc::default(), ..now.clone() };
        this.versions.extend(self.versions.clone());
        let is_revoked = |fault: &Problem| matches!(fault.reason, Reason::NotShared | Reason::StoreRefused);
        // Each of these faults is found only after the consent.
        let has_consented = |key: &&String| {
            now.faults.get(*key).is_none_or(|it| matches!(it.reason, Reason::KeyMissing | Reason::InvalidContent))
        };
        let consents: BTreeSet<_> =
            now.values.keys().filter(has_consented).filter_map(|key| ValuesKey::consent_in(key)).collect();
        for (key, entry) in &self.values {
            if now.values.get(key) == Some(entry) || now.faults.get(key).is_some_and(is_revoked) {
                continue;
            }
            match ValuesKey::consent_in(key).filter(|it| entry.json().is_some() && !consents.contains(it)) {
                Some((secret, namespace)) => {
                    let cause =
                        format!("this revision reads {secret}, which is not known to be shared with {namespace} still");
                    let remedy = "have the Secret there and an entry of the spec name it, or let a later revision come";
                    this.values.insert(key.clone(), ValuesEntry::Refused);
                    let problem = match now.is_pending && !now.values.contains_key(key) && !now.faults.contains_key(key)
                    {
                        true => Problem::new(Reason::Progressing, format!("waiting for {secret}")),
                        false => Problem::new(Reason::NotShared, format!("{cause}: {remedy}")),
                    };
                    this.faults.insert(key.clone(), problem);
                }
                None => {
                    this.values.insert(key.clone(), entry.clone());
                    this.faults.remove(key);
                }
            }
        }
        this
    }

    /// `None` for an optional entry that finds nothing. `namespace` is the release's.
    pub(in crate::plan) fn values_for(
        &self,
        reference: &ValuesReference,
        namespace: &Name,
        needs_consent: bool,
    ) -> Result<Option<&ValuesEntry>, Problem> {
        let key = ValuesKey::of(reference, namespace, needs_consent)
            .ok_or_else(|| Problem::new(Reason::InvalidSpec, "give exactly one of configMapRef and secretRef"))?;
        let (id, object) = (key.to_string(), &key.object);
        let (reason, otherwise) = match self.values.get(&id) {
            Some(ValuesEntry::Absent) if reference.optional => return Ok(None),
            Some(ValuesEntry::Absent | ValuesEntry::Refused) => {
                let remedy = "let a later revision reach this cluster";
                (Reason::FetchFailed, format!("{object} could not be used when this revision was made: {remedy}"))
            }
            Some(entry) => return Ok(Some(entry)),
            None if !self.is_pending && !self.is_empty() && self.wanted.entries.is_empty() => {
                let remedy = "have an entry of the spec name it, or let a later revision reach this cluster";
                (Reason::FetchFailed, format!("{object} was not read when this revision was made: {remedy}"))
            }
            None => (Reason::Progressing, format!("waiting for {object}")),
        };
        Err(self.faults.get(&id).cloned().unwrap_or_else(|| Problem::new(reason, otherwise)))
    }

    /// What is wrong with the entries of `valuesFrom` now, also while every cluster has an earlier revision.
    pub(in crate::plan) fn problems(&self) -> impl Iterator<Item = Problem> {
        let mut seen = BTreeSet::new();
        let sources = self.wanted.entries.iter().filter(|_| !self.faults.is_empty());
        let each = sources.flat_map(|source| source.values_keys().map(move |(at, key)| (source, at, key.to_string())));
        let problems = each.filter_map(move |(source, at, key)| {
            let is_optional = source.is_optional(at);
            let fault = self.faults.get(&key)?;
            let is_absent = self.values.get(&key) == Some(&ValuesEntry::Absent) && fault.request_failure().is_none();
            let field = reference_field(&format!("spec.sources[{}].helm", source.at), at);
            (!(is_optional && is_absent) && seen.insert(key))
                .then_some(fault.within(field).on(source.clusters.first()?))
        });
        problems.take(MAX_PROBLEMS)
    }

    /// For a listing of the revision. A Secret's content gives way to a stand-in, which differs where the content does.
    pub fn shown(&self) -> Value {
        let entry = |(key, entry): (&String, &ValuesEntry)| {
            let mut shown = match entry {
                ValuesEntry::Plain(_) => entry.content(),
                ValuesEntry::Secret { content, .. } => redact::stand_in(content).into(),
                ValuesEntry::Absent | ValuesEntry::Refused => json!(entry),
            };
            // One value has no name that could tell whether it is sensitive.
            if matches!(entry, ValuesEntry::Plain(_)) && shown.is_string() {
                redact::hide(&mut shown, &mut |_| {});
            }
            redact::hide_by_place(&mut shown, &mut |_| {});
            (key.clone(), shown)
        };
        let mut shown = json!(Self { versions: self.versions.clone(), ..Self::default() });
        if !self.values.is_empty() {
            shown["values"] = self.values.iter().map(entry).collect::<Map<_, _>>().into();
        }
        shown
    }
}

fn guarded(ValuesKey { object, .. }: &ValuesKey) -> Problem {
    let remedy = "move it to another namespace, and name that in the entry's namespace";
    Problem::new(Reason::StoreRefused, format!("{object} is in a guarded namespace, so it is not read: {remedy}"))
}
