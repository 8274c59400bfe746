//! The renders that are one member's own, and how each takes over the generated values of the one before.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{Reason, keys};
use chandler_core::{
    object::{Digest, Key, Kind, Problem, RenderMode, annotation},
    plan::{Bundle, EarlierValues, Generated, Inherited, LiveObjects, PreviousValues},
};
use jiff::Timestamp;
use tokio::sync::OwnedMutexGuard;

use super::{
    Job, MemberRender, ReleaseRenderer,
    runs::FreshRender,
    stored_renders::{RecordName, StoredRender},
};
use crate::{ArtifactStore, FetchError, chart::Feature};

pub struct OwnRenders<'a, C, R> {
    renderer: &'a ReleaseRenderer<C, R>,
    job: &'a Job<'a>,
    name: RecordName,
    renders: Vec<Arc<StoredRender>>,
    _alone: OwnedMutexGuard<()>,
}

/// The render that a member has, as its Secrets are now.
pub struct PreviousRender {
    pub render: Arc<StoredRender>,
    /// The Secrets that someone has asked to have made anew.
    pub renewed: BTreeSet<Key>,
    is_rotated: bool,
}

impl StoredRender {
    /// Whether a certificate has fallen due since it was rendered.
    pub fn is_due(&self, now: Timestamp) -> bool {
        self.generated.next_renewal().is_some_and(|(_, due, _)| self.overdue != Some(due) && due <= now)
    }
}

impl PreviousRender {
    pub fn needs_new_values(&self, job: &Job) -> bool {
        job.is_unchanged() && (!self.renewed.is_empty() || self.render.is_due(job.now))
    }
}

fn requests(live: &LiveObjects) -> BTreeMap<Digest, Digest> {
    let each = |(key, object): (&Key, _)| Some((key.digest(), Digest::of([annotation(object, keys::REGENERATE)?])));
    live.iter().filter_map(each).collect()
}

impl<'a, C: ArtifactStore, R: ArtifactStore> OwnRenders<'a, C, R> {
    pub async fn open(renderer: &'a ReleaseRenderer<C, R>, job: &'a Job<'a>) -> Result<Self, FetchError> {
        let name = RecordName::Member(job.id, Digest::of([job.member_context.identity.as_str()]));
        let _alone = name.lock().await;
        Ok(Self { renderer, job, name, renders: renderer.records.list(name).await?, _alone })
    }

    pub fn has_input(&self) -> bool {
        self.renders.iter().any(|render| render.input == self.job.input)
    }

    /// Where no member is asked, the last render stands for the one that it has.
    fn is_offline(&self) -> bool {
        self.job.member_context.client.is_none()
    }

    pub async fn previous(&self) -> Result<Option<PreviousRender>, FetchError> {
        let is_had = |it: &&Arc<StoredRender>| self.is_offline() || Some(it.id) == self.job.current();
        let Some(stored) = self.renders.iter().find(is_had) else { return Ok(None) };
        let holders = stored.generated.holders().into_iter().chain(stored.inherited.secrets());
        let secrets: BTreeSet<_> = holders.filter(|key| key.kind == Kind::Secret).collect();
        let live = self.job.member_context.live(None, secrets).await?;
        let (mut render, seen) = (StoredRender::clone(stored), requests(&live));
        (render.generated, render.inherited) = (stored.generated.rotated(&live), stored.inherited.rotated(&live));
        let is_new =
            |key: &&Key| seen.get(&key.digest()).is_some_and(|it| stored.requests.get(&key.digest()) != Some(it));
        let renewed = live.keys().filter(is_new).cloned().collect();
        render.requests.extend(seen);
        Ok(Some(PreviousRender { is_rotated: render != **stored, render: render.into(), renewed }))
    }

    /// The member's render, if no input has changed or an undo asks for an earlier one.
    pub async fn stored(
        &self,
        mode: RenderMode,
        previous: Option<&PreviousRender>,
    ) -> Result<Option<MemberRender>, FetchError> {
        let job = self.job;
        let fits = |render: &StoredRender| render.input == job.input && job.surrounds(render);
        let is_current = |it: &&PreviousRender| {
            fits(&it.render) && (job.is_unchanged() || self.is_offline()) && !it.needs_new_values(job)
        };
        let (render, is_changed) = match (previous.filter(is_current), self.renders.iter().find(|it| fits(it))) {
            (Some(previous), _) => (previous.render.clone(), previous.is_rotated),
            (None, Some(earlier)) if job.is_undone() => {
                let Some(bundle) = self.bundle(earlier).await? else { return Ok(None) };
                let live = job.member_context.live(Some(&bundle), earlier.generated.holders()).await?;
                let generated = self.keep(&earlier.generated, previous, &live)?;
                let (inherited, requests) = (earlier.inherited.rotated(&live), requests(&live));
                (Arc::new(StoredRender { generated, inherited, requests, ..StoredRender::clone(earlier) }), true)
            }
            _ => return Ok(None),
        };
        let Some(bundle) = self.bundle(&render).await? else { return Ok(None) };
        if is_changed {
            self.renderer.records.add(self.name, render.clone(), &self.renders, job.current()).await?;
        }
        Ok(Some(job.result(mode, render, bundle)))
    }

    async fn bundle(&self, render: &Arc<StoredRender>) -> Result<Option<Arc<Bundle>>, FetchError> {
        self.renderer.records.bundle(self.job.id, &self.job.chart.digest, render).await
    }

    /// Stores a new render, with the values that the member has. `generated` is what differs between its two runs.
    pub async fn add(
        &self,
        mode: RenderMode,
        fresh: FreshRender,
        generated: Generated,
        previous: Option<PreviousRender>,
    ) -> Result<MemberRender, FetchError> {
        let job = self.job;
        let render = match &previous {
            None if job.member_context.is_inherited || job.is_unchanged() => self.inherit(fresh).await?,
            _ => self.succeed(fresh, generated, previous.as_ref()).await?,
        };
        self.renderer.records.add(self.name, render.clone(), &self.renders, job.current()).await?;
        tracing::info!(source = %job.render_input.source, cluster = %job.member_context.cluster, "rendered");
        let bundle = self
            .bundle(&render)
            .await?
            .ok_or_else(|| FetchError::unfetched("its stored render is damaged: it is retried"))?;
        Ok(job.result(mode, render, bundle))
    }

    async fn succeed(
        &self,
        fresh: FreshRender,
        mut generated: Generated,
        previous: Option<&PreviousRender>,
    ) -> Result<Arc<StoredRender>, FetchError> {
        let job = self.job;
        let overdue =
            |generated: &Generated| generated.next_renewal().map(|(_, due, _)| due).filter(|due| *due <= job.now);
        let looked_up = match previous {
            Some(previous) => Some(previous.render.generated.clone()),
            None => self.looked_up(&fresh).await?,
        };
        if looked_up.is_some() {
            generated = job.detect([&fresh.first, &fresh.second], looked_up.as_ref()).await?;
        }
        if let Some(previous) = previous.filter(|it| job.is_unchanged() && it.renewed.is_empty())
            && !(previous.render.is_due(job.now) && generated.has_new_certificate())
            && let Some(had) = self.bundle(&previous.render).await?
            && previous
                .render
                .generated
                .explains(&had, &previous.render.inherited.put_into(Bundle::clone(&fresh.first)))
        {
            let (had, StoredRender { capabilities, surroundings, .. }) =
                (StoredRender::clone(&previous.render), fresh.stored);
            return Ok(StoredRender { capabilities, surroundings, overdue: overdue(&had.generated), ..had }.into());
        }
        let live = job.member_context.live(Some(&fresh.first), generated.holders()).await?;
        let generated = self.keep(&generated, previous, &live)?;
        let render =
            StoredRender { id: self.new_id(), requests: requests(&live), overdue: overdue(&generated), ..fresh.stored };
        self.renderer.with_objects(job, render, &fresh.first, &generated).await
    }

    fn new_id(&self) -> Digest {
        Digest::of([format!("{} {:?} {} {}", self.name, self.job.input, self.job.now, self.renders.len())])
    }

    fn keep(
        &self,
        generated: &Generated,
        previous: Option<&PreviousRender>,
        live: &LiveObjects,
    ) -> Result<Generated, FetchError> {
        let renewed = &previous.map(|it| it.renewed.clone()).unwrap_or_default();
        let previous_values =
            PreviousValues { previous: previous.map(|it| &it.render.generated), live, renewed, now: self.job.now };
        generated.keeping(&previous_values).or_else(|doubt| {
            if self.job.member_context.is_approved || self.is_offline() {
                return Ok(generated.replacing(&previous_values));
            }
            let remedy = "give the member's passwords in the values, or run `chandler approve` to have all made anew, as Helm would";
            let message = format!("the chart makes its passwords anew, and they cannot be kept, since {doubt}: {remedy}");
            Err(FetchError::from(Problem::new(Reason::UpgradeHeld, message)).particular())
        })
    }

    /// For a chart that has found its own Secret, of which no render is known. What it would make up otherwise is generated.
    async fn looked_up(&self, fresh: &FreshRender) -> Result<Option<Generated>, FetchError> {
        let secrets = fresh.view.iter().flat_map(|view| view.secrets()).map(|it| (Key::of(&Kind::Secret, &it), it));
        let live: LiveObjects = secrets.filter(|(key, _)| fresh.first.keys().any(|own| own == key)).collect();
        if live.is_empty() || !self.job.uses.has(Feature::Random) {
            return Ok(None);
        }
        let Ok(blind) = self.renderer.render_client_only(self.job).await else { return Ok(None) };
        let generated = self.job.detect([&blind, &fresh.first], None).await?;
        Ok(Some(generated.as_found(&PreviousValues {
            previous: None,
            live: &live,
            renewed: &BTreeSet::new(),
            now: self.job.now,
        })))
    }

    async fn inherit(&self, fresh: FreshRender) -> Result<Arc<StoredRender>, FetchError> {
        let (job, reads_the_time) = (self.job, self.job.uses.has(Feature::Time));
        let (mut first, mut second) = (Bundle::clone(&fresh.first), Bundle::clone(&fresh.second));
        Inherited::settle_names(&mut first, &mut second);
        let (first, second) = (Arc::new(first), Arc::new(second));
        let mut live =
            job.member_context.live(Some(&first), Inherited::holders(&first, &second, reads_the_time)).await?;
        let mut earlier = EarlierValues::new();
        for cluster in ["", &job.member_context.cluster].into_iter().filter(|_| job.member_context.is_inherited) {
            let stored = self
                .renderer
                .content
                .get(&format!("generated-{}", Digest::of([&*job.render_input.source, cluster])))
                .await?;
            earlier.append(&mut serde_json::from_slice(&stored.unwrap_or_default()).unwrap_or_default());
        }
        let inherited = Inherited::find(&first, &second, &live, &earlier, reads_the_time);
        let (requests, whole) = (requests(&live), inherited.put_into(Bundle::clone(&first)));
        let looked_up = self.looked_up(&fresh).await?;
        let generated = job.detect([&first, &second], looked_up.as_ref()).await?;
        for key in generated.holders() {
            live.extend(whole.content_of(key).map(|content| (key.clone(), content)));
        }
        let generated = generated.as_found(&PreviousValues {
            previous: None,
            live: &live,
            renewed: &BTreeSet::new(),
            now: job.now,
        });
        let id = job.current().unwrap_or_else(|| self.new_id());
        let render = StoredRender { id, inherited, requests, ..fresh.stored };
        self.renderer.with_objects(job, render, &first, &generated).await
    }
}
