//! Gives each member the render of a release that `helm upgrade --install` would make there.
//!
//! Helm runs only when an input has changed: the chart, the values, or what the chart can see of the member's version and
//! APIs. Every result is stored before it is used. One that owes nothing to a member or to chance is shared.
//!
//! ```text
//! Situation ─> a stored render ────────────────────────────────────┬─> Rendering
//!                └─> runs: Helm, and its view ─> generated values ─┴─> records
//! ```

mod choice;
mod member;
mod own;
mod records;
mod runs;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::{Arc, Weak},
};

use chandler_api::{Name, Reason, keys};
use chandler_core::{
    object::{ChartInput, Digest, Problem},
    plan::{Bundle, Capabilities, Recipe, Release, Rendering},
};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::{
    Package, Setback, Shelf,
    chart::{Chart, Uses},
    content::read_content,
    helm::Appetite,
};
use records::{Records, StoredRender};

pub use member::Situation;
pub use records::RecordName;

/// For one chart at one location. `C` has its archive, and `R` the renders.
pub struct ReleaseRenderer<C, R> {
    content: C,
    records: Records<R>,
    /// Chandler's own namespaces.
    guarded: Vec<Name>,
    chart: OnceCell<Chart>,
    /// It is held only while some run needs it.
    package: tokio::sync::Mutex<Weak<Package>>,
    appetite: Appetite,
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
    failures: HashMap<Digest, Setback>,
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
    recipe: &'a Recipe,
    release: &'a Release,
    id: Digest,
    input: ChartInput,
    situation: &'a Situation,
    /// As far as the chart can see them.
    capabilities: Capabilities,
    now: Timestamp,
}

impl<C: Shelf, R: Shelf> ReleaseRenderer<C, R> {
    pub fn new(content: C, renders: R, guarded: Vec<Name>) -> Self {
        let (chart, package, appetite, memory) = Default::default();
        Self { content, records: Records::new(renders), guarded, chart, package, appetite, memory }
    }

    /// Has what failed be tried again, and lets go of what other values needed.
    pub fn forget(&self) {
        let memory = &mut *self.memory.lock();
        (memory.failures, memory.unshared, memory.reference) = Default::default();
        self.records.forget();
    }

    /// `last` is what this returned before, for the same recipe and member.
    pub async fn render(
        &self,
        recipe: &Recipe,
        situation: &Situation,
        last: Option<&MemberRender>,
    ) -> Result<MemberRender, Setback> {
        let (release, id) =
            recipe.release.as_ref().zip(recipe.release_id()).ok_or_else(|| Setback::invalid("it is no chart"))?;
        let (chart, _package) = self.chart(recipe).await?;
        let job = Job {
            input: ChartInput { chart: Digest::of([&chart.digest]), values: Digest::of([&*release.values]) },
            uses: chart.uses_with(&release.values),
            capabilities: chart.relevant(&situation.capabilities, &release.values),
            now: Timestamp::now(),
            chart,
            recipe,
            release,
            id,
            situation,
        };
        let mut made = Box::pin(self.choose(&job, last)).await?;
        made.rendering.problems = situation.client.iter().flat_map(|_| made.stored.problems(job.now)).collect();
        Ok(made)
    }

    /// With its archive, if that had to be read.
    async fn chart(&self, recipe: &Recipe) -> Result<(&Chart, Option<Arc<Package>>), Setback> {
        let mut package = None;
        let read = async {
            let (chart, read) = read_content(&self.content, recipe, |it| Ok((Chart::read(&it)?, Arc::new(it)))).await?;
            *self.package.lock().await = Arc::downgrade(package.insert(read));
            Ok::<_, Setback>(chart)
        };
        Ok((self.chart.get_or_try_init(|| read).await?, package))
    }

    async fn package(&self, recipe: &Recipe) -> Result<Arc<Package>, Setback> {
        let mut known = self.package.lock().await;
        if let Some(package) = known.upgrade() {
            return Ok(package);
        }
        let package = Arc::new(read_content(&self.content, recipe, Ok).await?);
        *known = Arc::downgrade(&package);
        Ok(package)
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
