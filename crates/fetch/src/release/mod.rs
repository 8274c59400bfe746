//! Gives each member the render of a release that `helm upgrade --install` would make there.
//!
//! Helm runs only when an input has changed: the chart, the values, or what the chart can see of the member's version and
//! APIs. Every result is stored before it is used. One that owes nothing to a member or to chance is shared.
//!
//! ```text
//! Member context ─> a stored render ────────────────────────────────────┬─> Rendering
//!                └─> runs: Helm, and its view ─> generated values ─┴─> records
//! ```

mod choice;
mod member;
mod own;
mod runs;
mod scope;
mod stored_renders;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::{Arc, Weak},
};

use chandler_api::{Name, Reason, keys};
use chandler_core::{
    object::{ChartInput, Digest, Problem},
    plan::{Bundle, Capabilities, Release, RenderInput, Rendering},
};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::{
    Artifact, ArtifactStore, FetchError,
    chart::{Chart, Feature, Uses},
    content::read_content,
    program::ResourceUsage,
};
use stored_renders::{StoredRender, StoredRenders};

pub use member::MemberContext;
pub use stored_renders::RecordName;

/// For one chart at one location. `C` has its archive, and `R` the renders.
pub struct ReleaseRenderer<C, R> {
    content: C,
    records: StoredRenders<R>,
    /// Chandler's own namespaces.
    guarded: Vec<Name>,
    chart: OnceCell<Chart>,
    /// It is held only while some run needs it.
    artifact: tokio::sync::Mutex<Weak<Artifact>>,
    resource_usage: ResourceUsage,
    memory: Mutex<Memory>,
}

/// What saves runs of Helm while the inputs stay.
#[derive(Default)]
struct Memory {
    /// The APIs of the chart's `crds/`, as they last were. Values can switch a subchart's off.
    crd_apis: BTreeSet<Name>,
    /// The values for which each member needs a render of its own.
    unshared: HashSet<Digest>,
    /// The failures that owe nothing to a member's answers.
    failures: HashMap<Digest, FetchError>,
    /// A second render, which serves all members that have the same input and answers.
    reference: Option<(Digest, Arc<Bundle>)>,
}

/// A member's render, and what it was made for.
#[derive(Clone)]
pub struct MemberRender {
    pub rendering: Rendering,
    stored: Arc<StoredRender>,
    /// The render that the member had then, and whether it was installed.
    after: (Option<Digest>, bool),
    secrets: Option<Digest>,
}

/// One member's wish for one render.
struct Job<'a> {
    chart: &'a Chart,
    uses: Uses,
    render_input: &'a RenderInput,
    release: &'a Release,
    id: Digest,
    input: ChartInput,
    member_context: &'a MemberContext,
    /// As far as the chart can see them.
    capabilities: Capabilities,
    now: Timestamp,
}

impl<C: ArtifactStore, R: ArtifactStore> ReleaseRenderer<C, R> {
    pub fn new(content: C, renders: R, guarded: Vec<Name>) -> Self {
        let (chart, artifact, resource_usage, memory) = Default::default();
        Self { content, records: StoredRenders::new(renders), guarded, chart, artifact, resource_usage, memory }
    }

    /// Has what failed be tried again, and lets go of what other values needed.
    pub fn forget(&self) {
        let memory = &mut *self.memory.lock();
        (memory.failures, memory.unshared, memory.reference) = Default::default();
        self.records.forget();
    }

    /// `last` is what this returned before, for the same render input and member.
    pub async fn render(
        &self,
        render_input: &RenderInput,
        member_context: &MemberContext,
        last: Option<&MemberRender>,
    ) -> Result<MemberRender, FetchError> {
        let (release, id) = render_input
            .release
            .as_ref()
            .zip(render_input.release_id())
            .ok_or_else(|| FetchError::invalid("it is no chart"))?;
        let (chart, _artifact) = self.chart(render_input).await?;
        let job = Job {
            input: ChartInput { chart: Digest::of([&chart.digest]), values: release.values.digest() },
            uses: chart.uses_with(&release.values.json),
            capabilities: chart.relevant(&member_context.capabilities, &release.values.json),
            now: Timestamp::now(),
            chart,
            render_input,
            release,
            id,
            member_context,
        };
        let mut made = Box::pin(self.choose(&job, last)).await?;
        made.rendering.problems = member_context.client.iter().flat_map(|_| made.stored.problems(job.now)).collect();
        Ok(made)
    }

    /// What a render without a member may have got wrong, once the chart has been read.
    pub fn needs_from_member(&self, render_input: &RenderInput, capabilities: &Capabilities) -> Option<&'static str> {
        let uses = self.chart.get()?.uses_with(&render_input.release.as_ref()?.values.json);
        let needs = [
            (uses.has(Feature::Lookup), "objects of the cluster"),
            (uses.has(Feature::Apis) && capabilities.apis.is_empty(), "the cluster's APIs"),
            (uses.has(Feature::Operation), "whether this is an install or an upgrade"),
        ];
        needs.into_iter().find_map(|(is_needed, what)| is_needed.then_some(what))
    }

    /// With its archive, if that had to be read.
    async fn chart(&self, render_input: &RenderInput) -> Result<(&Chart, Option<Arc<Artifact>>), FetchError> {
        let mut artifact = None;
        let read = async {
            let (chart, read) =
                read_content(&self.content, render_input, |it| Ok((Chart::read(&it)?, Arc::new(it)))).await?;
            *self.artifact.lock().await = Arc::downgrade(artifact.insert(read));
            Ok::<_, FetchError>(chart)
        };
        Ok((self.chart.get_or_try_init(|| read).await?, artifact))
    }

    async fn artifact(&self, render_input: &RenderInput) -> Result<Arc<Artifact>, FetchError> {
        let mut known = self.artifact.lock().await;
        if let Some(artifact) = known.upgrade() {
            return Ok(artifact);
        }
        let artifact = Arc::new(read_content(&self.content, render_input, Ok).await?);
        *known = Arc::downgrade(&artifact);
        Ok(artifact)
    }
}

impl MemberRender {
    /// When a certificate is due or expires, or to see again whether its objects have been handed over.
    pub fn next_time(&self, now: Timestamp) -> Option<Timestamp> {
        if !self.rendering.foreign.is_empty() {
            return Some(now + SignedDuration::from_secs(5));
        }
        let (_, due, expires) = self.stored.generated.next_renewal()?;
        [due, expires].into_iter().find(|at| now < *at)
    }
}

impl StoredRender {
    fn problems(&self, now: Timestamp) -> Vec<Problem> {
        let unseen = self.unseen.first().map(|namespace| {
            let cause =
                format!("the chart looks up an object in {namespace}, where it has none of its own, and finds nothing");
            Problem::new(Reason::NoEffect, format!("{cause}: if it needs that, give it in the values"))
        });
        let stuck = self.generated.next_renewal().filter(|(_, due, _)| *due <= now).map(|(key, _, expires)| {
            let (reason, verb) = if expires <= now {
                (Reason::CertificateExpired, "expired")
            } else {
                (Reason::CertificateExpiring, "expires")
            };
            let remedy = format!("annotate its Secret on the member with {}=1, or change the values", keys::REGENERATE);
            Problem::new(
                reason,
                format!("the certificate in {key} {verb} at {expires}, and the chart does not renew it: {remedy}"),
            )
        });
        unseen.into_iter().chain(stuck).collect()
    }
}
