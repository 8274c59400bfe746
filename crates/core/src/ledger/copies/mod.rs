//! Which cluster has which copy of a Secret, so that this is still known once the cluster has left. It is a stored
//! format: fields may be added, never changed.
//!
//! A cluster can leave while no operator runs, and then nothing says any more what was placed on it. So the list is
//! kept for members too.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    io::{Read, Write},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{Indexes, Name, keys};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Reports;
use crate::{
    json::ObjectExt,
    object::{Key, Kind, Owner, SigningKey},
    plan::{ClaimGroup, Plan, SecretCopy},
    secrets::PREVIOUS,
};

const DATA_KEY: &str = "copies.v1.json.gz";
pub const ANY_NAMESPACE: &str = "*";
/// In place of the digest of a source Secret that was missing.
const UNKNOWN: &str = "unknown";
const MAX_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CopyList {
    clusters: Vec<CopyHolder>,
    /// Each with its clusters, by their places in `clusters`.
    copies: Vec<(ListedCopy, Indexes)>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CopyHolder {
    pub name: Name,
    pub identity: Name,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedCopy {
    /// [`ANY_NAMESPACE`] for an entry of `distribute`.
    pub namespace: Name,
    pub name: Name,
    pub owner: Owner,
    source_namespace: Name,
    source_name: Name,
    /// The keys of the source Secret that the copy has; empty for all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    keys: Vec<Name>,
    /// Where the source Secret is a member's: that member, and the Secret there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    from: Option<Box<(Name, Key)>>,
    /// It is no Secret, but what the chart of the release with this namespace and name has made of the values.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_values: bool,
    /// Once its clusters have left: a keyed digest of what the source Secret had then. Empty until that is read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    left_with: Option<Name>,
    /// Likewise, of the versions that a rotation then gave to members.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    left_with_versions: Vec<Name>,
    /// The keys that these digests are of, where they differ from `keys`. A key that comes later outdates nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    left_with_keys: Vec<Name>,
}

/// The clusters of each copy, by their places in some list of clusters.
type Places = BTreeMap<ListedCopy, Vec<u32>>;

impl CopyList {
    pub fn location(operator_namespace: &Name, platform: &str) -> Key {
        Key::new(Kind::ConfigMap, operator_namespace, format!("chandler-copies-{platform}"))
    }

    pub fn read(config_map: &Value) -> Option<Self> {
        let packed = BASE64_STANDARD.decode(config_map["binaryData"][DATA_KEY].as_str()?).ok()?;
        let mut text = Vec::new();
        GzDecoder::new(&packed[..]).take(MAX_BYTES).read_to_end(&mut text).ok()?;
        serde_json::from_slice(&text).ok()
    }

    pub fn manifest(&self, key: &Key, platform: &str) -> Value {
        let mut packer = GzEncoder::new(Vec::new(), Compression::default());
        let packed = packer.write_all(&serde_json::to_vec(self).unwrap_or_default()).and_then(|()| packer.finish());
        json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": { "name": key.name, "labels": { keys::MANAGED_BY: keys::MANAGER, keys::COPIES: platform } },
            "binaryData": { DATA_KEY: BASE64_STANDARD.encode(packed.unwrap_or_default()) },
        })
    }

    pub fn is_empty(&self) -> bool {
        self.copies.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&CopyHolder, &ListedCopy)> {
        self.copies.iter().flat_map(move |(copy, on)| self.at(on).map(move |at| (&self.clusters[at], copy)))
    }

    fn at<'a>(&'a self, places: &'a Indexes) -> impl Iterator<Item = usize> + 'a {
        places.iter().map(|at| at as usize).take_while(|at| *at < self.clusters.len())
    }

    /// The list for this plan, and whether a later report may shorten it. A copy that the plan has dropped stays listed
    /// until its cluster says that it is gone.
    pub fn advance(&self, plan: &Plan, reports: &Reports) -> (Self, bool) {
        let members = &plan.fleet().members;
        let holder = |name: &Name| Some(CopyHolder { name: name.clone(), identity: members[name].identity()?.clone() });
        let mut clusters: Vec<_> = members.keys().filter_map(holder).collect();
        let admitted = clusters.len();
        let by_name: HashMap<_, _> = clusters.iter().map(|it| it.name.clone()).zip(0..).collect();
        let by_identity: HashMap<_, _> = clusters.iter().map(|it| it.identity.clone()).zip(0..).collect();
        let mut places = Places::new();
        plan.units.values().for_each(|unit| add_planned(&mut places, unit, &by_name));
        add_values(&mut places, plan, &by_name);

        let place = |holder: &CopyHolder| {
            by_identity.get(&holder.identity).copied().unwrap_or_else(|| {
                clusters.push(holder.clone());
                clusters.len() as u32 - 1
            })
        };
        let moved: Vec<u32> = self.clusters.iter().map(place).collect();
        let (mut kept, mut lingers) = (Vec::new(), false);
        for (copy, on) in &self.copies {
            let current = ListedCopy {
                left_with: None,
                left_with_versions: Vec::new(),
                left_with_keys: Vec::new(),
                ..copy.clone()
            };
            let planned = places.get(&current).map_or(&[][..], Vec::as_slice);
            for at in self.at(on).map(|at| moved[at]).filter(|at| planned.binary_search(at).is_err()) {
                let name = &clusters[at as usize].name;
                if (at as usize) < admitted {
                    if !is_pruned(&copy.owner, name, plan, reports) {
                        kept.push((current.clone(), at));
                        lingers = true;
                    }
                } else if members.get(name).is_some_and(|member| member.identity().is_none()) {
                    // It is not known yet which cluster has that name.
                    kept.push((copy.clone(), at));
                } else {
                    let left_with = Some(copy.left_with.clone().unwrap_or_default());
                    kept.push((ListedCopy { left_with, ..copy.clone() }, at));
                }
            }
        }
        kept.into_iter().for_each(|(copy, at)| places.entry(copy).or_default().push(at));
        (Self::new(&clusters, places), lingers)
    }

    /// Once a cluster has left, the source Secrets that [`Self::note_source`] needs.
    pub fn awaited_sources(&self) -> impl Iterator<Item = Key> {
        let left = self.copies.iter().map(|(copy, _)| copy).filter(|copy| copy.has_left());
        let is_due = left.clone().any(|copy| copy.left_with.as_deref() == Some(""));
        left.filter(move |_| is_due).map(ListedCopy::source)
    }

    /// Notes what the clusters that have just left took along from one source Secret, and forgets the copies that its
    /// new values have outdated. `secrets` are that Secret, if it exists, and the versions of it that members are given.
    /// `is_behind` says whether members are given an earlier revision of a service.
    pub fn note_source(
        &mut self,
        source: &Key,
        secrets: &[Value],
        key: &SigningKey,
        is_behind: impl Fn(&Owner) -> bool,
    ) {
        let is_in_use = self.copies.iter().any(|(copy, _)| !copy.has_left() && copy.source() == *source);
        let is_lost = secrets.iter().all(|secret| secret.entries().next().is_none());
        self.copies.retain_mut(|(copy, _)| {
            if !copy.has_left() || copy.source() != *source {
                return true;
            }
            // Members go on with the values of a lost source, and a member's Secret outlives its derived one.
            if is_lost {
                copy.left_with.iter_mut().filter(|it| it.is_empty()).for_each(|it| *it = UNKNOWN.into());
                return is_in_use || copy.from.is_some();
            }
            if !copy.is_noted_with(key) {
                copy.note(secrets, key);
            }
            copy.is_current(secrets, key) || (copy.is_values && is_behind(&copy.owner))
        });
    }

    /// In one order, and without the clusters that have no copy, so that the same facts give the same list.
    fn new(clusters: &[CopyHolder], places: Places) -> Self {
        let mut is_used = vec![false; clusters.len()];
        places.values().flatten().for_each(|at| is_used[*at as usize] = true);
        let mut order: Vec<_> = (0..clusters.len()).filter(|at| is_used[*at]).collect();
        order.sort_by_key(|at| &clusters[*at]);
        let mut moved = vec![0; clusters.len()];
        order.iter().zip(0..).for_each(|(from, to)| moved[*from] = to);
        let renumber = |(copy, on): (ListedCopy, Vec<u32>)| (copy, on.iter().map(|at| moved[*at as usize]).collect());
        Self {
            clusters: order.iter().map(|at| clusters[*at].clone()).collect(),
            copies: places.into_iter().map(renumber).collect(),
        }
    }
}

/// Neighbours mostly share one list of claims, which is then read once.
fn add_planned(places: &mut Places, unit: &ClaimGroup, by_name: &HashMap<Name, u32>) {
    let members: Vec<_> = unit.members.iter().collect();
    for alike in members.chunk_by(|one, next| Arc::ptr_eq(one.1, next.1)) {
        for (key, claim) in alike[0].1.iter() {
            let Some(copy) = claim.body.copy().filter(|copy| copy.flaw.is_none()) else { continue };
            let listed = ListedCopy::new(&key.namespace, &key.name, &claim.owner, copy);
            places.entry(listed).or_default().extend(alike.iter().filter_map(|(name, _)| by_name.get(*name)));
        }
    }
    for (cluster, distributions) in &unit.distributed {
        // A ConfigMap holds nothing secret.
        for it in distributions.iter().filter(|it| it.kind == Kind::Secret && it.copy.flaw.is_none()) {
            let listed = ListedCopy::new(ANY_NAMESPACE, &it.name, &it.owner, &it.copy);
            places.entry(listed).or_default().extend(by_name.get(cluster));
        }
    }
}

fn add_values(places: &mut Places, plan: &Plan, by_name: &HashMap<Name, u32>) {
    for (owner, sources) in plan.owners.iter().filter_map(|(owner, it)| Some((owner, it.sources.as_ref()?))) {
        for (cluster, releases) in &sources.releases {
            for release in releases {
                for (source, key) in &release.secret_values {
                    let plain = ListedCopy::whole(&release.namespace, &release.name, owner, source);
                    let listed = ListedCopy { keys: vec![key.clone()], is_values: true, ..plain };
                    places.entry(listed).or_default().extend(by_name.get(cluster));
                }
            }
        }
    }
}

/// Whether a member has nothing left of this owner's that the plan lacks.
fn is_pruned(owner: &Owner, cluster: &Name, plan: &Plan, reports: &Reports) -> bool {
    let sync_report = reports.of(cluster).complete_sync_report_at(plan.version);
    !plan.constraints.freezes(owner, Some(cluster))
        && sync_report.is_some_and(|sync_report| sync_report.of(owner, None).is_none_or(|it| !it.unready))
}

impl ListedCopy {
    fn new(namespace: &str, name: &Name, owner: &Owner, copy: &SecretCopy) -> Self {
        Self {
            keys: copy.keys.iter().map(|(name, _)| name.clone()).collect(),
            from: copy.source_cluster().map(|cluster| Box::new((cluster.clone(), copy.named().clone()))),
            ..Self::whole(namespace, name, owner, &copy.source)
        }
    }

    fn whole(namespace: &str, name: &Name, owner: &Owner, source: &Key) -> Self {
        Self {
            namespace: namespace.into(),
            name: name.clone(),
            owner: owner.clone(),
            source_namespace: source.namespace.clone(),
            source_name: source.name.clone(),
            keys: Vec::new(),
            from: None,
            is_values: false,
            left_with: None,
            left_with_versions: Vec::new(),
            left_with_keys: Vec::new(),
        }
    }

    pub fn source(&self) -> Key {
        Key::new(Kind::Secret, &self.source_namespace, self.source_name.clone())
    }

    /// As [`SecretCopy::named`].
    pub fn named(&self) -> Key {
        self.from.as_deref().map_or_else(|| self.source(), |(_, secret)| secret.clone())
    }

    pub fn source_cluster(&self) -> Option<&Name> {
        self.from.as_deref().map(|(cluster, _)| cluster)
    }

    pub fn has_left(&self) -> bool {
        self.left_with.is_some()
    }

    /// A digest from another signing key cannot show that the copy differs.
    fn is_noted_with(&self, key: &SigningKey) -> bool {
        self.left_with.as_ref().is_some_and(|it| it.starts_with(&format!("{:08x}.", key.id())))
    }

    /// A key that holds the value before is left out, since it goes first.
    fn note(&mut self, secrets: &[Value], key: &SigningKey) {
        let mut names = BTreeSet::new();
        for secret in secrets {
            for (name, _) in secret.entries() {
                if self.keys.is_empty() || self.keys.iter().any(|it| it == name) {
                    names.insert(name.strip_suffix(PREVIOUS).filter(|it| secret.entry(it).is_some()).unwrap_or(name));
                }
            }
        }
        self.left_with_keys = names.into_iter().map(Name::new).collect();
        if self.left_with_keys == self.keys {
            self.left_with_keys.clear();
        }
        let mut digests: Vec<_> = secrets.iter().map(|secret| self.digest(secret, "", key)).collect();
        self.left_with_versions = digests.split_off(1);
        self.left_with = digests.pop();
    }

    /// Whether the copy may have values that one of these Secrets has, as its own or as those before.
    pub fn is_current(&self, secrets: &[Value], key: &SigningKey) -> bool {
        let had = |now: Name| self.left_with.iter().chain(&self.left_with_versions).any(|then| *then == now);
        !self.is_noted_with(key)
            || secrets.is_empty()
            || secrets.iter().any(|secret| ["", PREVIOUS].into_iter().any(|it| had(self.digest(secret, it, key))))
    }

    /// A key that has a namesake with this `suffix` counts with that one's value. Without the signing key, no guess can
    /// be tested against the digest.
    fn digest(&self, source: &Value, suffix: &str, key: &SigningKey) -> Name {
        let keys = if self.left_with_keys.is_empty() { &self.keys } else { &self.left_with_keys };
        let copied = source.entries().filter(|(name, _)| keys.is_empty() || keys.iter().any(|it| it == name));
        let content: BTreeMap<_, _> =
            copied.map(|(name, value)| (name, source.entry(&format!("{name}{suffix}")).unwrap_or(value))).collect();
        let context = ["left with", self.source_namespace.as_str(), self.source_name.as_str()];
        let tag = key.sign(context.into_iter().chain(content.into_iter().flat_map(<[_; 2]>::from)));
        format!("{:08x}.{:032x}", key.id(), u128::from_be_bytes(tag)).into()
    }
}

#[cfg(test)]
mod tests;
