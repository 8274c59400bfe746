//! Looks up a repository's refs, and fetches one commit. No program runs, and nothing is checked out.

mod address;
mod answers;
mod commit;
mod connection;
mod known_hosts;
mod pack;
mod protocol;
mod refs;
mod ssh;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, time::Duration};

use chandler_core::clip::one_line;
use gix_hash::ObjectId;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::Instant,
};

use crate::{
    Artifact, FetchError, SourceCredentials, archive,
    artifact::MAX_BYTES,
    documents::run_blocking,
    download_permit::DownloadPermit,
    selection::{all_manifests, select},
    tree::Tree,
};
use address::Address;
use answers::{Answer, Answers};
use commit::Commit;
use connection::Connection;
use protocol::{Advertisement, MAX_PACK_BYTES, MAX_REFS_BYTES};
use refs::Refs;

pub use refs::GitRefKind;
pub use ssh::SshLogin;

/// The services of one repository come for a commit within this time.
const COMMIT_KEPT_FOR: Duration = Duration::from_secs(60);
/// Those that fail together ask once.
const FAILURE_KEPT_FOR: Duration = Duration::from_secs(1);

static REFS: Answers<Refs> = Answers::new(MAX_REFS_BYTES, Refs::size);
static COMMITS: Answers<HeldCommit> = Answers::new(MAX_PACK_BYTES, |it| it.commit.size());
/// For the commits that are kept, and beside them the largest one. So downloads wait until earlier ones are stored.
static ROOM: Semaphore = Semaphore::const_new(2 * MAX_PACK_BYTES);

struct HeldCommit {
    commit: Commit,
    _room: Option<SemaphorePermit<'static>>,
}

#[derive(Clone, Debug)]
pub struct GitRef {
    pub kind: GitRefKind,
    /// In 40 hex digits. For an annotated tag, it is the commit that the tag leads to.
    pub commit: String,
    /// When the server was asked. Callers that wait from then on fall into step, and so share their look-ups.
    pub asked_at: Instant,
}

/// What a branch, a tag or a commit stands for. An empty `reference` is the default branch.
///
/// One request gives all refs. Callers with the same credentials share it, if it is no older than their `max_age`.
pub async fn look_up_git(
    url: &str,
    reference: &str,
    credentials: &SourceCredentials,
    max_age: Duration,
) -> Result<GitRef, FetchError> {
    let (address, now) = (Address::parse(url)?, Instant::now());
    if let Ok(commit) = ObjectId::from_hex(reference.as_bytes()) {
        return Ok(GitRef { kind: GitRefKind::Commit, commit: commit.to_string(), asked_at: now });
    }
    let serves = |answer: &Answer<Refs>| {
        let age = now.saturating_duration_since(answer.asked_at);
        match &answer.result {
            Ok(refs) if refs.find(reference).is_ok() => age <= max_age,
            // The ref may have been pushed since.
            Ok(_) => age <= max_age.min(FAILURE_KEPT_FOR),
            Err(_) => now.saturating_duration_since(answer.given_at) <= max_age.min(FAILURE_KEPT_FOR),
        }
    };
    let ask = Box::pin(list_refs(&address, credentials));
    let answer = REFS.get(credentials.key(&[url]), max_age, serves, ask).await;
    let (kind, commit) =
        answer.result?.find(reference).map_err(|fault| address.failed(&fault).particular().absent())?;
    Ok(GitRef { kind, commit: commit.to_string(), asked_at: answer.asked_at })
}

/// A .tar.gz of only those files that `path` needs, since each service stores its own for each of its revisions.
pub async fn download(
    url: &str,
    commit: &str,
    path: &str,
    credentials: &SourceCredentials,
) -> Result<(Artifact, DownloadPermit), FetchError> {
    download_part((url, commit, path), credentials, part).await
}

/// A .tar.gz of every YAML and JSON file at `path`, whether or not they can be built.
pub async fn download_manifests(
    place: (&str, &str, &str),
    credentials: &SourceCredentials,
) -> Result<(Artifact, DownloadPermit), FetchError> {
    download_part(place, credentials, manifests).await
}

async fn download_part(
    (url, commit, path): (&str, &str, &str),
    credentials: &SourceCredentials,
    part: fn(&dyn Tree, &str) -> Result<Vec<u8>, FetchError>,
) -> Result<(Artifact, DownloadPermit), FetchError> {
    let (address, now) = (Address::parse(url)?, Instant::now());
    let id = ObjectId::from_hex(commit.as_bytes())
        .map_err(|_| FetchError::invalid("its ref is no commit of 40 hex digits: correct it"))?;
    let serves = |answer: &Answer<HeldCommit>| match &answer.result {
        Err(error) if !error.is_of_content() => now.saturating_duration_since(answer.given_at) <= FAILURE_KEPT_FOR,
        _ => true,
    };
    let ask = Box::pin(fetch(&address, id, credentials));
    let held = COMMITS.get(credentials.key(&[url, commit]), COMMIT_KEPT_FOR, serves, ask).await.result?;

    let (permit, path) = (DownloadPermit::for_part().await, path.to_owned());
    let bytes = run_blocking(move || part(&held.commit, &path))
        .await
        .map_err(|error| FetchError::invalid(format!("commit {commit:.12}: {}", error.problem.message)).particular())?;
    Ok((Artifact { digest: format!("sha1:{id}"), bytes }, permit))
}

async fn list_refs(address: &Address, credentials: &SourceCredentials) -> Result<Refs, FetchError> {
    let failed = |fault: protocol::Fault| address.failed(fault.message());
    let (connection, greeting) = Connection::open(address, credentials).await?;
    match Advertisement::read(&greeting.bytes).map_err(failed)? {
        Advertisement::V0 { refs, .. } => {
            drop(greeting);
            connection.close().await;
            Ok(refs)
        }
        advertisement => {
            drop(greeting);
            let (answer, _permit) = connection.ask(&advertisement, protocol::list_refs(), MAX_REFS_BYTES).await?;
            protocol::listed_refs(&answer).map_err(failed)
        }
    }
}

async fn fetch(address: &Address, id: ObjectId, credentials: &SourceCredentials) -> Result<HeldCommit, FetchError> {
    let (connection, greeting) = Connection::open(address, credentials).await?;
    let advertisement = Advertisement::read(&greeting.bytes).map_err(|fault| address.failed(fault.message()))?;
    drop(greeting);
    let (answer, _permit) = connection.ask(&advertisement, advertisement.fetch(id), MAX_PACK_BYTES).await?;
    let lacking = address.failed(&format!(
        "the server does not give commit {id}, which a forced push may have removed: choose another ref"
    ));
    let lacking = lacking.particular();
    let pack = protocol::pack(answer).map_err(|fault| match fault {
        protocol::Fault::Refusal => lacking.clone(),
        fault => address.failed(fault.message()),
    })?;
    tracing::info!(repository = %address, commit = %id, bytes = pack.len(), "fetched a commit");
    let commit = run_blocking(move || Commit::read(pack, id)?.ok_or(lacking)).await?;
    Ok(HeldCommit { _room: ROOM.acquire_many(commit.size().min(MAX_PACK_BYTES) as u32).await.ok(), commit })
}

fn manifests(tree: &dyn Tree, path: &str) -> Result<Vec<u8>, FetchError> {
    pack_up(tree, &all_manifests(tree.listing(), &archive::tidy(path)))
}

fn pack_up(tree: &dyn Tree, paths: &BTreeSet<String>) -> Result<Vec<u8>, FetchError> {
    archive::write(&tree.read(paths)?)
        .map_err(|_| FetchError::invalid("it has a file whose name cannot be stored: rename it"))
}

fn part(tree: &dyn Tree, path: &str) -> Result<Vec<u8>, FetchError> {
    let selection = select(tree, path)?;
    // Any of these may stand for a folder of manifests, and leaving that out would prune its objects.
    selection.passed_over.iter().filter(|it| !it.ends_with(".md")).try_for_each(|it| tree.listing().check(it))?;
    let mut paths = selection.plain;
    paths.extend(selection.build.into_iter().flat_map(|build| build.sources).chain(selection.components));
    if let Some(path) = paths.iter().find(|it| it.contains(['\\', char::REPLACEMENT_CHARACTER])) {
        let path = one_line(path, 200);
        return Err(FetchError::invalid(format!("the name {path} has a backslash, or is not UTF-8: rename the file")));
    }
    let bytes = pack_up(tree, &paths)?;
    if bytes.len() > MAX_BYTES {
        let most = MAX_BYTES >> 20;
        return Err(FetchError::invalid(format!("its manifests take more than {most} MiB compressed: choose a part")));
    }
    Ok(bytes)
}
