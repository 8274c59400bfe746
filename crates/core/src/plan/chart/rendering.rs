//! A chart as it was rendered for one member.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{Hash, Hasher},
    sync::Arc,
};

use chandler_api::{Name, Reason, keys};

use crate::{
    clip::one_line,
    object::{ChartInput, Digest, Key, Problem, RenderMode},
    plan::Bundle,
};

#[derive(Clone, Debug)]
pub struct Rendering {
    pub bundle: Arc<Bundle>,
    /// It stays when someone rotates a generated value.
    pub id: Digest,
    pub input: ChartInput,
    pub mode: RenderMode,
    /// None of them keeps the objects from being written.
    pub problems: Vec<Problem>,
    /// A digest of each generated password and key, with the Secret that holds it.
    pub secrets: Vec<(Key, Digest)>,
    /// Before a takeover, objects of the release that are someone else's, each with that manager.
    pub foreign: Vec<(Key, Name)>,
}

/// Members that share a render have one allocation of it.
impl PartialEq for Rendering {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.bundle, &other.bundle)
            && (self.id, self.input, self.mode, &self.problems) == (other.id, other.input, other.mode, &other.problems)
            && self.foreign == other.foreign
    }
}

impl Eq for Rendering {}

impl Hash for Rendering {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.bundle).hash(state);
    }
}

/// Finds the members that have the same generated value.
#[derive(Default)]
pub struct SharedValues(BTreeMap<(Key, Digest), BTreeSet<Name>>);

impl SharedValues {
    pub fn add(&mut self, cluster: &Name, secrets: &[(Key, Digest)]) {
        for secret in secrets {
            self.0.entry(secret.clone()).or_default().insert(cluster.clone());
        }
    }

    pub fn remarks(&self) -> Vec<Problem> {
        let mut sharing: BTreeMap<&Key, BTreeSet<&str>> = BTreeMap::new();
        for ((key, _), clusters) in self.0.iter().filter(|(_, clusters)| clusters.len() > 1) {
            sharing.entry(key).or_default().extend(clusters.iter().map(Name::as_str));
        }
        let remark = |(key, clusters): (&Key, BTreeSet<&str>)| {
            let clusters = one_line(&Vec::from_iter(clusters).join(", "), 400);
            let remedy = format!("change it on each member, or annotate the Secret there with {}=1", keys::REGENERATE);
            Problem::new(Reason::ValueShared, format!("{key} has the same generated value on {clusters}: {remedy}"))
        };
        sharing.into_iter().map(remark).collect()
    }
}
