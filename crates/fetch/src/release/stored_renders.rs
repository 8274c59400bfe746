//! The stored renders of releases. This is a stored format: fields may be added, never changed.
//!
//! Each chart of a release has one base, a whole render without its generated values. Every render is stored as its
//! differences from that: with the others of its input if members share it, and else with the member's earlier ones.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fmt,
    str::FromStr,
    sync::{Arc, LazyLock, Weak},
};

use chandler_api::{KEPT_REVISIONS, Name};
use chandler_core::{
    object::{ChartInput, Digest, RenderMode},
    plan::{Bundle, BundleDelta, Generated, Inherited},
};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::sync::OwnedMutexGuard;

use crate::{Artifact, ArtifactStore, FetchError, documents::run_blocking};

/// For one input: one for each mode, and for each version and set of APIs that the members have.
const MOST_SHARED: usize = 32;

/// Each begins with the id of its release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RecordName {
    /// With the digest of its chart.
    Base(Digest, Digest),
    Shared(Digest, ChartInput),
    /// With the digest of the member's identity.
    Member(Digest, Digest),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StoredRender {
    pub id: Digest,
    pub input: ChartInput,
    pub mode: RenderMode,
    /// The digest of the version and the APIs that it was rendered with.
    pub capabilities: Digest,
    /// The same, without the APIs that it brings itself.
    pub surroundings: Digest,
    /// Those of its `crds/`, and those of all its CRDs.
    pub apis: [BTreeSet<Name>; 2],
    /// The namespaces in which it writes objects.
    pub namespaces: BTreeSet<Name>,
    /// The other namespaces in which it looked something up.
    pub unseen: BTreeSet<Name>,
    /// When the certificate fell due that was due already when it was rendered. Another render would not help.
    pub overdue: Option<Timestamp>,
    /// The content digest of its base.
    pub base: Digest,
    pub delta: BundleDelta,
    pub generated: Generated,
    pub inherited: Inherited,
    /// For each Secret, by the digest of its key, that of the request to make it anew which was last seen.
    pub requests: BTreeMap<Digest, Digest>,
}

pub struct StoredRenders<S> {
    artifact_store: S,
    bases: Mutex<HashMap<RecordName, Arc<Bundle>>>,
    shared: Mutex<HashMap<RecordName, Vec<Arc<StoredRender>>>>,
    /// By their ids, the shared renders that some member has.
    bundles: Mutex<HashMap<Digest, Weak<Bundle>>>,
}

impl fmt::Display for RecordName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Base(release, chart) => write!(f, "base-{release}-{chart}"),
            Self::Shared(release, ChartInput { chart, values }) => write!(f, "render-{release}-{chart}-{values}"),
            Self::Member(release, member) => write!(f, "member-{release}-{member}"),
        }
    }
}

impl RecordName {
    pub fn parse(name: &str) -> Option<Self> {
        let (sort, digests) = name.split_once('-')?;
        match (sort, &digests.split('-').map(Digest::from_str).collect::<Result<Vec<_>, _>>().ok()?[..]) {
            ("base", [release, chart]) => Some(Self::Base(*release, *chart)),
            ("render", [release, chart, values]) => {
                Some(Self::Shared(*release, ChartInput { chart: *chart, values: *values }))
            }
            ("member", [release, member]) => Some(Self::Member(*release, *member)),
            _ => None,
        }
    }

    pub fn release(self) -> Digest {
        let (Self::Base(release, _) | Self::Shared(release, _) | Self::Member(release, _)) = self;
        release
    }

    /// Two services have one release while it is renamed.
    pub(super) async fn lock(self) -> OwnedMutexGuard<()> {
        static LOCKS: LazyLock<Mutex<HashMap<RecordName, Weak<tokio::sync::Mutex<()>>>>> =
            LazyLock::new(Mutex::default);
        let lock = {
            let mut locks = LOCKS.lock();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = locks.get(&self).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(self, Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }
}

fn encode(record: &impl Serialize) -> Vec<u8> {
    Artifact { digest: "v1".to_owned(), bytes: serde_json::to_vec(record).unwrap_or_default() }.encode()
}

fn decode<T: DeserializeOwned>(stored: &[u8]) -> Option<T> {
    serde_json::from_slice(&Artifact::decode(stored)?.bytes).ok()
}

impl<S: ArtifactStore> StoredRenders<S> {
    pub fn new(artifact_store: S) -> Self {
        Self { artifact_store, bases: Mutex::default(), shared: Mutex::default(), bundles: Mutex::default() }
    }

    pub fn forget(&self) {
        self.shared.lock().clear();
        self.bundles.lock().retain(|_, bundle| bundle.strong_count() > 0);
    }

    /// The newest is first. What is damaged counts as lost.
    pub async fn list(&self, name: RecordName) -> Result<Vec<Arc<StoredRender>>, FetchError> {
        if let Some(known) = self.shared.lock().get(&name) {
            return Ok(known.clone());
        }
        let renders: Vec<_> = match self.artifact_store.get(&name.to_string()).await? {
            Some(stored) => run_blocking(move || Ok(decode(&stored).unwrap_or_default())).await?,
            None => Vec::new(),
        };
        self.remember(name, &renders);
        Ok(renders)
    }

    fn remember(&self, name: RecordName, renders: &[Arc<StoredRender>]) {
        if matches!(name, RecordName::Shared(..)) {
            self.shared.lock().insert(name, renders.to_vec());
        }
    }

    /// Puts it before `others`. A member keeps one render for each input, and the one that it `has`.
    pub async fn add(
        &self,
        name: RecordName,
        render: Arc<StoredRender>,
        others: &[Arc<StoredRender>],
        has: Option<Digest>,
    ) -> Result<(), FetchError> {
        let is_shared = matches!(name, RecordName::Shared(..));
        let is_used = |it: &StoredRender| {
            has == Some(it.id) || self.bundles.lock().get(&it.id).is_some_and(|it| it.strong_count() > 0)
        };
        let is_replaced = |it: &StoredRender| match is_shared {
            true => (it.mode, it.capabilities) == (render.mode, render.capabilities),
            false => it.id == render.id || (it.input == render.input && has != Some(it.id)),
        };
        let most = if is_shared { MOST_SHARED } else { KEPT_REVISIONS };
        let others = others.iter().filter(|it| !is_replaced(it)).enumerate();
        let kept = others.filter(|(at, it)| *at < most || (*at < 2 * most && is_used(it))).map(|(_, it)| it.clone());
        let renders: Vec<_> = [render.clone()].into_iter().chain(kept).collect();
        let own = renders.clone();
        self.artifact_store.put(&name.to_string(), &run_blocking(move || Ok(encode(&own))).await?).await?;
        self.remember(name, &renders);
        Ok(())
    }

    /// `digest` is that of the chart's archive. If there is none, `first` becomes the base.
    pub async fn base(
        &self,
        name: RecordName,
        digest: &str,
        first: Option<&Bundle>,
    ) -> Result<Option<Arc<Bundle>>, FetchError> {
        let _alone = name.lock().await;
        if let Some(known) = self.bases.lock().get(&name) {
            return Ok(Some(known.clone()));
        }
        let (stored, digest) = (self.artifact_store.get(&name.to_string()).await?, digest.to_owned());
        let read = move || Ok(stored.and_then(|it| decode::<BundleDelta>(&it)?.restore(None, &digest)));
        let base = match (run_blocking(read).await?, first.cloned()) {
            (Some(base), _) => Arc::new(base),
            (None, Some(first)) => {
                let (encoded, base) =
                    run_blocking(move || Ok((encode(&BundleDelta::between(None, &first)), first))).await?;
                self.artifact_store.put(&name.to_string(), &encoded).await?;
                Arc::new(base)
            }
            (None, None) => return Ok(None),
        };
        self.bases.lock().insert(name, base.clone());
        Ok(Some(base))
    }

    /// Its objects, with their generated values. `None` if its base is lost.
    pub async fn bundle(
        &self,
        release: Digest,
        digest: &str,
        render: &Arc<StoredRender>,
    ) -> Result<Option<Arc<Bundle>>, FetchError> {
        let is_plain = render.generated.is_empty() && render.inherited.is_empty();
        if let Some(known) = self.bundles.lock().get(&render.id).and_then(Weak::upgrade).filter(|_| is_plain) {
            return Ok(Some(known));
        }
        let base = self.base(RecordName::Base(release, render.input.chart), digest, None).await?;
        let (own, digest) = (render.clone(), digest.to_owned());
        let restore = move || {
            let bundle =
                base.filter(|it| it.content_digest() == own.base).and_then(|it| own.delta.restore(Some(&it), &digest));
            Ok(bundle.map(|bundle| Arc::new(own.inherited.put_into(own.generated.put_into(&bundle)))))
        };
        let Some(bundle) = run_blocking(restore).await? else { return Ok(None) };
        Ok(Some(if is_plain { self.share(render.id, bundle) } else { bundle }))
    }

    /// The one allocation of a render that has no generated values.
    pub fn share(&self, id: Digest, bundle: Arc<Bundle>) -> Arc<Bundle> {
        let mut bundles = self.bundles.lock();
        let bundle = bundles.get(&id).and_then(Weak::upgrade).unwrap_or(bundle);
        bundles.insert(id, Arc::downgrade(&bundle));
        bundle
    }
}
