//! Asks a server where a Git ref points, or which version of a chart is the newest in a range.

use std::collections::BTreeMap;

use chandler_core::{
    clip::one_line,
    plan::{Found, LookUp, Precedence, VersionRange},
};
use futures::future::join_all;
use tokio::{sync::OnceCell, time::Instant};

use crate::{
    FetchError, GitRefKind, SourceCredentials, look_up_git,
    oci::{Registry, in_time},
    repository::Repository,
};

/// Asks the server once for all these, which must have the same [`LookUp::server`].
pub async fn look_up_all(
    look_ups: impl IntoIterator<Item = LookUp>,
    credentials: Result<SourceCredentials, FetchError>,
) -> BTreeMap<LookUp, Result<Found, FetchError>> {
    let listing = credentials.map(|credentials| Listing { credentials, since: Instant::now(), tags: OnceCell::new() });
    let find = async |look_up: LookUp| {
        let found = match &listing {
            Ok(listing) => in_time(listing.find(&look_up)).await,
            Err(error) => Err(error.clone()),
        };
        (look_up, found)
    };
    let each: Vec<_> = look_ups.into_iter().map(|look_up| Box::pin(find(look_up))).collect();
    join_all(each).await.into_iter().collect()
}

/// Look-ups that run at the same time share their request.
struct Listing {
    credentials: SourceCredentials,
    since: Instant,
    tags: OnceCell<Result<Vec<String>, FetchError>>,
}

impl Listing {
    async fn find(&self, look_up: &LookUp) -> Result<Found, FetchError> {
        look_up.fault().map_or(Ok(()), Err)?;
        match look_up {
            LookUp::Ref { url, name } => {
                let found = look_up_git(url, name, &self.credentials, self.since.elapsed()).await?;
                let (name, commit) = (name.clone(), found.commit);
                Ok(match found.kind {
                    GitRefKind::Branch => Found::Branch { name, commit },
                    GitRefKind::Tag | GitRefKind::Commit => Found::Tag { name, commit },
                })
            }
            LookUp::Range { repository, chart, range } => {
                let version = if repository.starts_with("oci://") {
                    newest(self.tags(repository, chart).await?.iter().map(String::as_str).collect(), range)?
                } else {
                    let repository = Repository::open(repository, &self.credentials)?;
                    repository
                        .search_since(self.since, |index| {
                            newest(index.versions_of(chart).map_err(FetchError::particular)?, range)
                        })
                        .await?
                };
                Ok(Found::Chart { name: chart.clone(), version })
            }
        }
    }

    async fn tags(&self, repository: &str, chart: &str) -> Result<&Vec<String>, FetchError> {
        let list = async {
            let reference = format!("{}/{chart}", repository.trim_end_matches('/'));
            Registry::open(&reference, &self.credentials).0.versions().await
        };
        self.tags.get_or_init(|| list).await.as_ref().map_err(FetchError::clone)
    }
}

fn newest(mut versions: Vec<&str>, range: &str) -> Result<String, FetchError> {
    // The result goes into statuses and into an address.
    versions.retain(|it| it.len() <= 128 && chandler_api::is_exact_version(it));
    if let Some(version) = VersionRange::parse(range).and_then(|it| it.newest(versions.iter().copied())) {
        return Ok(version.to_owned());
    }
    let remedy = match versions.into_iter().max_by_key(|it| Precedence::of(it)) {
        Some(newest) => format!("correct helm.version; the newest is {newest}"),
        None => "give one exact version, since a range in a registry sees only tags like 1.2.3, with no v".to_owned(),
    };
    let range = one_line(range, 128);
    Err(FetchError::unfetched(format!("the repository has no version of the chart in {range}: {remedy}"))
        .particular()
        .absent())
}
