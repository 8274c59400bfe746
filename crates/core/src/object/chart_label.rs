//! Which chart a CRD came from.

use std::{cmp::Ordering, fmt};

use chandler_api::Name;
use serde::{Deserialize, Serialize};

use super::short;

/// The annotation `chandler.dev/chart` holds it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ChartLabel {
    pub name: Name,
    pub version: Name,
}

impl ChartLabel {
    pub fn parse(text: &str) -> Option<Self> {
        text.split_once(' ').map(|(name, version)| Self { name: short(name), version: short(version) })
    }

    /// By the precedence of semantic versions.
    pub fn compare_versions(&self, other: &Self) -> Ordering {
        fn parts(text: &str) -> Vec<Result<u64, &str>> {
            text.split('.').map(|part| part.parse().map_err(|_| part)).collect()
        }
        let [own, others] = [self, other].map(|label| {
            let version = label.version.trim_start_matches('v').split('+').next().unwrap_or_default();
            let (numbers, pre_release) = version.split_once('-').unwrap_or((version, ""));
            (parts(numbers), pre_release.is_empty(), parts(pre_release))
        });
        own.cmp(&others)
    }
}

impl fmt::Display for ChartLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_sort_by_number_and_a_pre_release_comes_before_its_release() {
        let rising = ["1.9.0", "v1.10.0-rc.2", "1.10.0-rc.10", "1.10.0+build", "2.0.0"];
        let labels = rising.map(|version| ChartLabel { name: "shop".into(), version: version.into() });
        assert!(labels.windows(2).all(|pair| pair[0].compare_versions(&pair[1]).is_lt()));
    }
}
