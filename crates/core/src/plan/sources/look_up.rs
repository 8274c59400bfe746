//! What only a server can say: where a Git ref points, and which version of a chart is the newest in a range.

use std::{collections::BTreeMap, fmt, time::Duration};

use chandler_api::{Interval, Reason, SourceEntry, is_exact_version};
use serde::{Deserialize, Serialize};

use super::{
    render_input::{Location, Remote},
    version_range::VersionRange,
};
use crate::{
    clip::one_line,
    object::{Digest, Problem},
};

const GIT_INTERVAL: Duration = Duration::from_secs(300);
/// An index is many times larger than a list of refs.
const CHART_INTERVAL: Duration = Duration::from_secs(3600);

/// It is not `Debug`, since an address may have a token in its query.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LookUp {
    Ref { url: String, name: String },
    Range { repository: String, chart: String, range: String },
}

/// The result of a look-up. This is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Found {
    Branch {
        name: String,
        commit: String,
    },
    /// It is never looked up again.
    Tag {
        name: String,
        commit: String,
    },
    Chart {
        name: String,
        version: String,
    },
}

/// By [`LookUp::id`]. `None` stands for a look-up that has never succeeded.
pub type Versions = BTreeMap<Digest, Option<Found>>;

impl LookUp {
    /// `None` for an entry that names fixed content. Its expressions must have been filled in.
    pub fn of(entry: &SourceEntry) -> Option<Self> {
        Location::of(entry)?.look_up()
    }

    /// Results are stored under this, so it must not change.
    pub fn id(&self) -> Digest {
        match self {
            Self::Ref { url, name } => Digest::of(["git", url, name]),
            Self::Range { repository, chart, range } => Digest::of(["helm", repository, chart, range]),
        }
    }

    /// One answer from this address serves all look-ups that have it.
    pub fn server(&self) -> String {
        match self {
            Self::Ref { url, .. } => format!("git {url}"),
            Self::Range { repository, chart, .. } if repository.starts_with("oci://") => {
                format!("{}/{chart}", repository.trim_end_matches('/'))
            }
            Self::Range { repository, .. } => repository.trim_end_matches('/').to_owned(),
        }
    }

    /// How often the entry is looked up.
    pub fn interval(entry: &SourceEntry) -> Duration {
        match &entry.git {
            Some(git) => git.interval.as_ref().map_or(GIT_INTERVAL, Interval::get),
            None => entry.helm.as_ref().and_then(|it| it.interval.as_ref()).map_or(CHART_INTERVAL, Interval::get),
        }
    }

    /// Why no server could answer it.
    pub fn fault(&self) -> Option<Problem> {
        let Self::Range { repository, range, .. } = self else { return None };
        let message = if VersionRange::parse(range).is_none() {
            format!("helm.version {:?} is no version and no range: write it like 2.9.0 or ~2.9", one_line(range, 128))
        } else if repository.starts_with("http:") {
            "a range of versions needs HTTPS: use that, or give one version with its digest".to_owned()
        } else {
            return None;
        };
        Some(Problem::new(Reason::InvalidSpec, message))
    }
}

impl fmt::Display for LookUp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ref { name, .. } => write!(f, "the ref {name}"),
            Self::Range { chart, range, .. } => write!(f, "the newest {chart} in {range}"),
        }
    }
}

impl Found {
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Tag { .. })
    }

    /// Where the content of an entry is, if its look-up has found this.
    pub fn location(&self, entry: &SourceEntry) -> Option<Location> {
        let location = Location::of(entry)?;
        let versions = Versions::from([(location.look_up()?.id(), Some(self.clone()))]);
        location.pinned(&versions).ok()
    }
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Branch { name, commit } | Self::Tag { name, commit } => write!(f, "{name}@{commit:.12}"),
            Self::Chart { name, version } => write!(f, "{name} {version}"),
        }
    }
}

impl Location {
    pub(super) fn look_up(&self) -> Option<LookUp> {
        match &self.remote {
            Remote::Git { url, name, commit, .. } if commit.is_empty() => {
                Some(LookUp::Ref { url: url.clone(), name: name.clone() })
            }
            Remote::Chart { repository, chart, version } if !is_exact_version(version) => {
                Some(LookUp::Range { repository: repository.clone(), chart: chart.clone(), range: version.clone() })
            }
            _ => None,
        }
    }

    /// With the result of its look-up in place of a ref or a range.
    pub fn pinned(mut self, versions: &Versions) -> Result<Self, Problem> {
        let Some(look_up) = self.look_up() else { return Ok(self) };
        look_up.fault().map_or(Ok(()), Err)?;
        match (&mut self.remote, versions.get(&look_up.id())) {
            (
                Remote::Git { commit: place, .. },
                Some(Some(Found::Branch { commit: found, .. } | Found::Tag { commit: found, .. })),
            )
            | (Remote::Chart { version: place, .. }, Some(Some(Found::Chart { version: found, .. }))) => {
                place.clone_from(found);
                Ok(self)
            }
            (_, None) => Err(Problem::new(Reason::Progressing, format!("waiting for a look-up of {look_up}"))),
            // The service reports why, once for all its clusters.
            _ => {
                let cause = format!("the cluster's revision has no result for {look_up}");
                Err(Problem::new(
                    Reason::FetchFailed,
                    format!("{cause}: a revision with one follows a look-up that succeeds"),
                ))
            }
        }
    }
}
