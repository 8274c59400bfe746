//! Which version of a staged secret each member is to have.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use chandler_api::{Name, Reason};

use super::{CopyContent, SourceSecret, SourceSecretState, SourceSecrets, Unavailable};
use crate::{
    object::{Digest, Key, Problem},
    plan::SecretCopy,
};

/// For one copy. By default it has no version for any member, so that nothing is written.
#[derive(Debug, Default, PartialEq)]
pub struct Pins {
    pub usual: Option<Pin>,
    pub exceptions: BTreeMap<Name, Pin>,
    /// For a version and a source, the Secret that keeps the value.
    pub stored: BTreeMap<(Digest, Key), Key>,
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
}

impl Pins {
    /// The sources themselves, for a command that finds no stored version.
    pub fn of_sources(sources: impl Iterator<Item = Key>) -> Self {
        let stored = sources.map(|source| ((Digest::default(), source.clone()), source)).collect();
        Self { usual: Some(Pin::default()), exceptions: BTreeMap::new(), stored }
    }

    pub fn of(&self, member: &Name) -> Option<Pin> {
        self.exceptions.get(member).copied().or(self.usual)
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

    /// What a staged copy is made from on one member. The error is `None` where that is only a matter of time.
    /// A source that is gone or withholds its consent is itself the answer, so that revocation waits for no stage.
    pub fn staged_supply(&self, key: &Key, copy: &SecretCopy, member: &Name) -> Result<Supply, Option<Problem>> {
        let source = self.secrets.get(&copy.source).ok_or(None)?;
        let Some(offered) = source.offered_to(key, copy) else {
            return Ok(Supply { key: copy.source.clone(), state: source.clone(), pin: None });
        };
        let pins = self.pins.get(key).ok_or(None)?;
        let pin = pins.of(member).ok_or(None)?;
        if pin.is_held {
            let command = format!("chandler rollout status secret/{}/{}", key.namespace, key.name);
            let message = format!("{key} stays as it is until its stage: see `{command}`");
            return Err(Some(Problem::new(Reason::RollingOut, message).about(key)));
        }
        let stored = pins.stored.get(&(pin.version, copy.source.clone())).ok_or(None)?;
        match &**self.secrets.get(stored).ok_or(None)? {
            SourceSecretState::Found(version) => {
                let state = SourceSecretState::Found(offered.with_content_of(version)).into();
                Ok(Supply { key: stored.clone(), state, pin: Some(pin) })
            }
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

    pub fn with_content_of(&self, version: &Self) -> Self {
        let mut this = self.clone();
        (this.type_, this.values) = (version.type_.clone(), version.values.clone());
        this
    }
}
