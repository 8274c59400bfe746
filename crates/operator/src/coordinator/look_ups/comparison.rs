//! Finds out whether a commit changes what a service reads. In a repository that many share, most do not, and such a
//! commit is no revision: the service stays at the one that it has.

use std::{collections::BTreeMap, sync::Arc};

use chandler_api::{Reason, SourceEntry};
use chandler_core::{
    object::{Digest, Problem},
    plan::{Found, RenderInput},
};
use chandler_fetch::{ClusterArtifactStore, FetchError, content_digest, folder_digest};
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    coordinator::fetch_task::pause_after,
    process::spawn,
    provisioner::{Shared, cache::Urgency},
};

/// How often the service's own commit is asked for in vain before it counts as gone, so that no new one waits for ever.
const ATTEMPTS: u32 = 5;

/// Its store only reads, so a commit that is no revision leaves nothing there.
pub type Context = (Arc<Shared>, ClusterArtifactStore);

/// By location, the digests of the files that have been read.
type Digests = Arc<Mutex<BTreeMap<Digest, String>>>;

/// The files that count, each as a source that reads them.
#[derive(Clone, Default, PartialEq)]
pub struct Files {
    /// Those that members read.
    pub read: Vec<SourceEntry>,
    /// Those that a member may come to read at the service's commit, which must not be outdated by then.
    pub readable: Vec<SourceEntry>,
}

#[derive(Clone, PartialEq)]
struct Question {
    /// The service's, and the new one.
    commits: [Found; 2],
    files: Files,
    /// The service's commit was undone, and only a change of what members read may end that.
    is_undone: bool,
}

pub struct Comparison {
    question: Question,
    digests: Digests,
    /// Whether they differ, once that has been tried.
    outcome: Arc<Mutex<Option<Result<bool, Problem>>>>,
    _task: AbortOnDropHandle<()>,
}

impl Comparison {
    /// The one `before`, if that is of the same.
    pub fn of(
        before: Option<Self>,
        (commits, files, is_undone): ([&Found; 2], &Files, bool),
        context: impl FnOnce() -> Context,
    ) -> Self {
        let is_same =
            |it: &Question| it.commits.each_ref() == commits && it.files == *files && it.is_undone == is_undone;
        let digests = match before {
            Some(before) if is_same(&before.question) => return before,
            before => before.map(|it| it.digests.lock().clone()).unwrap_or_default(),
        };
        let question = Question { commits: commits.map(Found::clone), files: files.clone(), is_undone };
        let needed = question.pairs().into_iter().flat_map(|(pair, _)| pair).map(|it| it.location.id());
        let digests: BTreeMap<_, _> = needed.filter_map(|id| Some((id, digests.get(&id)?.clone()))).collect();
        let (digests, outcome) = (Arc::new(Mutex::new(digests)), Arc::new(Mutex::new(None)));
        let ((shared, store), asked, known, result) = (context(), question.clone(), digests.clone(), outcome.clone());
        let task = spawn(async move {
            let (object, commit) = (&store.owner, &asked.commits[1]);
            for failures in 0.. {
                let compared = asked.differs(&store, &known, failures).await;
                *result.lock() = Some(compared.clone().map_err(|error| error.problem));
                shared.announce(Urgency::Change);
                match compared {
                    Ok(false) if asked.is_undone => {
                        return tracing::info!(%object, %commit, "its files are the same, so the undo holds");
                    }
                    Ok(_) => return,
                    Err(error) => tokio::time::sleep(pause_after(&error, failures)).await,
                }
            }
        });
        Self { question, digests, outcome, _task: task }
    }

    /// `None` until it is known.
    pub fn differs(&self) -> Option<bool> {
        self.outcome.lock().as_ref()?.as_ref().ok().copied()
    }

    pub fn failure(&self) -> Option<Problem> {
        let Problem { reason, message, .. } = self.outcome.lock().clone()?.err()?;
        let [kept, new] = &self.question.commits;
        Some(Problem::new(reason, format!("{new} cannot be compared with {kept}: {message}")))
    }
}

impl Question {
    /// Each set of files at both commits, and whether members read it.
    fn pairs(&self) -> Vec<([RenderInput; 2], bool)> {
        let readable = self.files.readable.iter().filter(|_| !self.is_undone).map(|entry| (entry, false));
        let pair = |(entry, is_read): (&SourceEntry, bool)| {
            let at = |found: &Found| Some(RenderInput::standalone(entry, found.location(entry)?, &Value::Null));
            Some(([at(&self.commits[0])?, at(&self.commits[1])?], is_read))
        };
        self.files.read.iter().map(|entry| (entry, true)).chain(readable).filter_map(pair).collect()
    }

    async fn differs(&self, store: &ClusterArtifactStore, known: &Digests, failures: u32) -> Result<bool, FetchError> {
        for ([before, now], is_read) in self.pairs() {
            let now = match digest(store, known, &now, is_read).await {
                Err(error) if !self.is_undone && error.problem.reason == Reason::InvalidContent => return Ok(true),
                now => now?,
            };
            match digest(store, known, &before, is_read).await {
                Ok(before) if before == now => {}
                // What may pass must end no undo and no soak. The other errors say that the commit is broken or gone.
                Err(error) if may_pass(&error) && (self.is_undone || failures < ATTEMPTS) => return Err(error),
                _ => return Ok(true),
            }
        }
        Ok(false)
    }
}

fn may_pass(error: &FetchError) -> bool {
    error.is_general && error.problem.reason != Reason::InvalidContent
}

async fn digest(
    store: &ClusterArtifactStore,
    known: &Digests,
    files: &RenderInput,
    is_read: bool,
) -> Result<String, FetchError> {
    let id = files.location.id();
    let found = known.lock().get(&id).cloned();
    let digest = match found {
        Some(digest) => digest,
        None if is_read => content_digest(store, files).await?,
        None => folder_digest(store, files).await?,
    };
    known.lock().insert(id, digest.clone());
    Ok(digest)
}
