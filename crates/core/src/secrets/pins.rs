//! Which version of a staged secret each member is to have.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use chandler_api::{Indexes, Name, Reason};
use serde::{Deserialize, Serialize};

use super::{
    CopyContent, PREVIOUS, SourceSecret, SourceSecretState, SourceSecrets, Unavailable, Upstream, content::is_origin,
};
use crate::{
    object::{Digest, Key, Problem, SourceSecretVersion},
    plan::SecretCopy,
};

/// A key whose name ends in one of these words says whom to log in as, or where.
const PUBLIC_WORDS: [&str; 7] = ["user", "username", "host", "hostname", "port", "database", "dbname"];

/// For one copy. By default it has no version for any member, so that nothing is written.
#[derive(Debug, Default, PartialEq)]
pub struct Pins {
    pub usual: Option<Pin>,
    pub exceptions: BTreeMap<Name, Pin>,
    /// For a version and a source, the Secret that keeps the value.
    pub stored: BTreeMap<(Digest, Key), Key>,
    /// For a version and a source, the members that have that source's value in it.
    pub members: BTreeMap<Digest, BTreeMap<Key, Indexes>>,
    pub origins: BTreeMap<Key, SourceOrigin>,
    /// For a source that stands for its own versions, the keys that no copy may have.
    pub withheld: BTreeMap<Key, Vec<Name>>,
    /// They are made from the rotation's state.
    pub is_known: bool,
}

/// What it takes to judge a source once no entry names it, or once it is gone. This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SourceOrigin {
    uid: Name,
    #[serde(rename = "type")]
    type_: Name,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_requesters: bool,
    /// For a derived Secret, the member and the Secret there.
    #[serde(skip_serializing_if = "Option::is_none")]
    upstream: Option<Box<(Name, Key)>>,
}

impl SourceOrigin {
    pub fn new(entry: &SecretCopy, found: &SourceSecret) -> Self {
        let upstream = entry.source_cluster().map(|cluster| Box::new((cluster.clone(), entry.named().clone())));
        Self { uid: found.uid.clone(), type_: found.copy_type().into(), is_requesters: entry.is_requesters, upstream }
    }

    pub fn upstream(&self) -> Option<Upstream> {
        self.upstream.as_deref().cloned().map(|(cluster, secret)| Upstream::Member { cluster, secret })
    }

    /// The entry `like`, if it still named this source.
    pub fn entry(&self, source: &Key, like: &SecretCopy) -> SecretCopy {
        let (source, upstream, is_requesters) = (source.clone(), self.upstream().map(Arc::new), self.is_requesters);
        SecretCopy { source, upstream, is_requesters, generation: None, flaw: None, ..like.clone() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pin {
    pub version: Digest,
    /// Changes with the version's values, as when one source leaks, so that no report on the earlier ones counts.
    pub content: Digest,
    /// No stage has proved it for this member, so it may not replace a copy with other content.
    pub is_guarded: bool,
    /// No version has been proved for this member, so it stays as it is until its stage.
    pub is_held: bool,
    /// The rollout wants to know the health of the restarted workloads, for up to this long.
    pub soak: Option<Duration>,
}

/// What a copy is made from.
pub struct Supply {
    /// The Secret of the provisioner that has the values.
    pub key: Key,
    /// For a version: its values, with the consent that the source gives now.
    pub state: Arc<SourceSecretState>,
    pub pin: Option<Pin>,
    /// Where the version is of a source that the entry no longer names, the entry as if it did.
    pub former: Option<Arc<SecretCopy>>,
    /// Why the source that the entry names gives nothing, although a version does.
    pub lack: Option<Unavailable>,
}

impl Supply {
    /// The source itself.
    pub fn of(copy: &SecretCopy, state: &Arc<SourceSecretState>) -> Self {
        Self { key: copy.source.clone(), state: state.clone(), pin: None, former: None, lack: None }
    }

    /// The entry by which `state` is to be copied.
    pub fn entry<'a>(&'a self, copy: &'a SecretCopy) -> &'a SecretCopy {
        self.former.as_deref().unwrap_or(copy)
    }
}

impl Pins {
    /// The sources themselves, for a command that finds no stored version.
    pub fn of_sources(sources: impl Iterator<Item = Key>) -> Self {
        let stored = sources.map(|source| ((Digest::default(), source.clone()), source)).collect();
        Self { usual: Some(Pin::default()), stored, ..Self::default() }
    }

    pub fn of(&self, member: &Name) -> Option<Pin> {
        self.exceptions.get(member).copied().or(self.usual)
    }

    /// The source whose value the member with this index has in a version.
    pub fn source_of(&self, version: Digest, index: Option<u32>) -> Option<&Key> {
        let (mut sources, index) = (self.members.get(&version)?.iter(), index?);
        sources.find(|(_, members)| members.contains(index)).map(|(source, _)| source)
    }

    /// Whether a copy with this version was made from a source that the rotation knows.
    pub fn has_given(&self, copy: &SecretCopy, version: SourceSecretVersion) -> bool {
        self.origins.values().any(|it| is_origin((it.uid.as_str(), it.type_.as_str()), copy, version))
    }

    /// For each other source than its own that a member has in some version, the entry as if it named that.
    pub fn former_entries(&self, copy: &SecretCopy, index: Option<u32>) -> Vec<SecretCopy> {
        let sources = self.members.keys().filter_map(|version| self.source_of(*version, index));
        let former = sources.filter(|source| **source != copy.source);
        former.filter_map(|source| Some(self.origins.get(source)?.entry(source, copy))).collect()
    }
}

impl SourceSecrets {
    /// A source, and then the Secrets that keep those of its versions that members are given.
    pub fn with_versions(&self, source: &Key) -> Vec<Key> {
        let mut all = vec![source.clone()];
        for pins in self.pins.values() {
            for pin in pins.usual.iter().chain(pins.exceptions.values()) {
                let stored = pins.stored.get(&(pin.version, source.clone())).filter(|key| !all.contains(key)).cloned();
                all.extend(stored);
            }
        }
        all
    }

    /// What a staged copy is made from on the member of this name and index. The error is `None` where that is only a
    /// matter of time. A source that withholds its consent is itself the answer, so that revocation waits for no stage.
    /// One that is gone is the answer only for a member that has no version of it.
    pub fn staged_supply(
        &self,
        key: &Key,
        copy: &SecretCopy,
        (member, index): (&Name, Option<u32>),
    ) -> Result<Supply, Option<Problem>> {
        let named = self.secrets.get(&copy.source).ok_or(None)?;
        let is_offered = named.offered_to(key, copy).is_some();
        let waits = |until: &str| {
            let command = format!("chandler rollout status secret/{}/{}", key.namespace, key.name);
            Problem::new(Reason::RollingOut, format!("{key} stays as it is until {until}: see `{command}`")).about(key)
        };
        let no_version = |why: Option<Problem>| if is_offered { Err(why) } else { Ok(Supply::of(copy, named)) };
        let Some((pins, pin)) = self.pins.get(key).and_then(|pins| Some((pins, pins.of(member)?))) else {
            return no_version(None);
        };
        let stored_for = |source: &Key| pins.stored.get(&(pin.version, source.clone()));
        let own = Some(&copy.source).filter(|source| is_offered && stored_for(source).is_some());
        let given = own.or_else(|| pins.source_of(pin.version, index)).filter(|_| !pin.is_held);
        let Some((given, stored)) = given.and_then(|source| Some((source, stored_for(source)?))) else {
            return no_version(Some(waits("its stage")));
        };
        let origin = pins.origins.get(given).cloned().unwrap_or_default();
        let former = (*given != copy.source).then(|| Arc::new(origin.entry(given, copy)));
        let (entry, source) = (former.as_deref().unwrap_or(copy), self.secrets.get(given).ok_or(None)?);
        let offered = source.offered_to(key, entry);
        if offered.is_none() && **source != SourceSecretState::Missing {
            return no_version(CopyContent::of(key, entry, source).err().map(Unavailable::into_problem));
        }
        let version = self.version(key, stored)?;
        // A source that is merely missing has withdrawn nothing.
        let as_last_seen =
            || SourceSecret { uid: origin.uid.clone(), share_with: key.namespace.as_str().into(), ..version.clone() };
        let found = offered.cloned().unwrap_or_else(as_last_seen).with_content_of(version);
        let withheld = pins.withheld.get(stored).map_or(&[][..], Vec::as_slice);
        let state = Arc::new(SourceSecretState::Found(found.without(withheld)));
        let of_named = || CopyContent::of(key, copy, named);
        if CopyContent::of(key, entry, &state).is_err() && of_named().is_ok() {
            return Err(Some(waits("it gets a version with the keys that its entry asks for")));
        }
        let lack = if own.is_some() { None } else { of_named().err() };
        Ok(Supply { key: stored.clone(), state, pin: Some(pin), former, lack })
    }

    fn version(&self, key: &Key, stored: &Key) -> Result<&SourceSecret, Option<Problem>> {
        match &**self.secrets.get(stored).ok_or(None)? {
            SourceSecretState::Found(version) => Ok(version),
            SourceSecretState::Unreadable(problem) => Err(Some(problem.clone())),
            SourceSecretState::Missing => {
                let cause =
                    format!("{key} stays as it is, since the provisioner has lost {stored}, which keeps its value");
                let message = format!("{cause}: restore that, or let a newer value reach this cluster");
                Err(Some(Problem::new(Reason::SyncFailed, message).about(key)))
            }
        }
    }
}

impl Unavailable {
    pub fn into_problem(self) -> Problem {
        let (Self::Absent(problem) | Self::Refused(problem)) = self;
        problem
    }
}

impl SourceSecretState {
    /// The Secret, if it is there and consents to this copy.
    pub fn offered_to(&self, key: &Key, copy: &SecretCopy) -> Option<&SourceSecret> {
        let Self::Found(source) = self else { return None };
        let is_refusal = |it: &Problem| matches!(it.reason, Reason::NotShared | Reason::RequestRefused);
        let refuses = matches!(CopyContent::of(key, copy, self), Err(Unavailable::Refused(it)) if is_refusal(&it));
        (!refuses).then_some(source)
    }
}

impl SourceSecret {
    /// Names its content, as one version of `copy`. Without the signing key, no guess can be tested against it.
    pub fn value_id(&self, copy: &Key, source: &Key) -> Digest {
        let names = [copy.digest().bytes(), source.digest().bytes()];
        let values = self.values.iter().flat_map(|(name, tag)| [name.as_bytes(), tag]);
        Digest::of([&names[0][..], &names[1], self.copy_type().as_bytes()].into_iter().chain(values))
    }

    /// Each key that holds a secret, with a name for its value that is the same under any key of any source of `copy`.
    pub fn secret_ids(&self, copy: &Key) -> Vec<(Name, Digest)> {
        let is_secret = |name: &str| {
            let current = name.strip_suffix(PREVIOUS).unwrap_or(name);
            let word = current.rsplit(['-', '_', '.']).next().unwrap_or(current);
            !PUBLIC_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word))
                && !self.not_secret.iter().any(|it| it.as_str() == name)
        };
        let (secrets, copy) = (self.values.iter().filter(|(name, _)| is_secret(name)), copy.digest().bytes());
        secrets.map(|(name, tag)| (name.clone(), Digest::of([&copy[..], &tag[..]]))).collect()
    }

    #[must_use]
    pub fn without(&self, keys: &[Name]) -> Self {
        let mut this = self.clone();
        this.values.retain(|name, _| !keys.contains(name));
        this
    }

    fn with_content_of(self, version: &Self) -> Self {
        Self { type_: version.type_.clone(), values: version.values.clone(), is_version: true, ..self }
    }

    /// Whether a Secret that has just been read has all of this content.
    pub fn is_part_of(&self, read: &Self) -> bool {
        self.values.iter().all(|(name, tag)| read.values.get(name) == Some(tag))
    }
}
