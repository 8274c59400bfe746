//! The index of a Helm repository, cut down to each version's address.

use std::{cmp::Reverse, collections::BTreeMap, fmt};

use chandler_core::{
    clip::{closest, one_line},
    plan::Precedence,
};
use serde::{
    Deserialize, Deserializer,
    de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor},
};

use crate::FetchError;

pub const MAX_INDEX_BYTES: usize = 64 << 20;
/// Of the names, versions and addresses in it.
pub const MAX_KEPT_BYTES: usize = 32 << 20;
const BYTES_OF_A_CHART: usize = 128;
/// Of one chart. Sorting them takes many times the memory of their text.
const MAX_VERSIONS: usize = 100_000;

/// For each chart, a line for each version, with a tab before its address. One text takes a third of the memory.
#[derive(Default)]
pub struct ChartIndex {
    charts: BTreeMap<String, String>,
    pub size: usize,
}

pub struct ChartVersion {
    pub version: String,
    /// It may be relative, or empty.
    pub url: String,
}

impl ChartIndex {
    pub fn read(bytes: &[u8]) -> Result<Self, FetchError> {
        #[derive(Deserialize)]
        struct IndexFile {
            entries: Option<ChartIndex>,
        }
        let options = serde_saphyr::options! {
            with_snippet: false,
            duplicate_keys: serde_saphyr::DuplicateKeyPolicy::FirstWins,
            budget: serde_saphyr::budget! {
                max_depth: 32,
                max_nodes: 4_000_000,
                max_events: 8_000_000,
                max_total_scalar_bytes: MAX_INDEX_BYTES,
                enforce_alias_anchor_ratio: false,
            },
        };
        let file: Option<IndexFile> =
            serde_json::from_slice(bytes).ok().or_else(|| serde_saphyr::from_slice_with_options(bytes, options).ok());
        file.map(|it| it.entries.unwrap_or_default()).ok_or_else(|| {
            FetchError::invalid(format!(
                "its index.yaml is not the index of a Helm repository, or has more than {} MiB of addresses or {MAX_VERSIONS} versions of a chart: correct helm.repository",
                MAX_KEPT_BYTES >> 20
            ))
        })
    }

    /// As in Helm, the very text counts first. Then `1.0.0` also finds `v1.0.0` and `1.0.0+up2`.
    pub fn find(&self, chart: &str, wanted: &str) -> Result<ChartVersion, FetchError> {
        let (versions, rank) = (self.versions(chart)?, Precedence::of(wanted));
        let is_alike = |version| rank.is_some() && !wanted.contains('+') && Precedence::of(version) == rank;
        let found = (versions.iter().find(|it| it.0 == wanted))
            .or_else(|| versions.iter().find(|it| it.0.trim_start_matches('v') == wanted.trim_start_matches('v')))
            .or_else(|| versions.iter().find(|it| is_alike(it.0)));
        found.map(owned).ok_or_else(|| {
            let newest: Vec<_> = versions.iter().take(5).map(|it| one_line(it.0, 40)).collect();
            FetchError::unfetched(format!(
                "the repository has no version {wanted} of the chart: its newest are {}",
                newest.join(", ")
            ))
            .absent()
        })
    }

    /// The newest that is no pre-release.
    pub fn latest(&self, chart: &str) -> Result<Option<ChartVersion>, FetchError> {
        let is_release = |version| Precedence::of(version).is_some_and(|it| it.is_release());
        Ok(self.versions(chart)?.iter().find(|it| is_release(it.0)).map(owned))
    }

    /// Newest first.
    pub fn versions_of(&self, chart: &str) -> Result<Vec<&str>, FetchError> {
        Ok(self.versions(chart)?.into_iter().map(|it| it.0).collect())
    }

    /// Newest first, in whatever order the index has them.
    fn versions(&self, chart: &str) -> Result<Vec<(&str, &str)>, FetchError> {
        let lines = self.charts.get(chart).ok_or_else(|| {
            let meant = closest(chart, self.charts.keys().map(String::as_str).filter(|it| it.len() < 100));
            let remedy = meant.map_or("correct helm.chart".into(), |it| format!("did you mean {}?", one_line(it, 100)));
            FetchError::unfetched(format!("the repository has no chart {chart}: {remedy}")).absent()
        })?;
        let mut versions: Vec<_> = lines.lines().filter_map(|line| line.split_once('\t')).collect();
        versions.sort_by_cached_key(|it| Reverse(Precedence::of(it.0)));
        Ok(versions)
    }
}

fn owned((version, url): &(&str, &str)) -> ChartVersion {
    ChartVersion { version: (*version).to_owned(), url: (*url).to_owned() }
}

impl<'de> Deserialize<'de> for ChartIndex {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for ChartIndex {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of charts")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((chart, versions)) = map.next_entry::<String, Option<VersionLines>>()? {
            let VersionLines(mut lines) = versions.unwrap_or_default();
            lines.shrink_to_fit();
            self.size += BYTES_OF_A_CHART + chart.len() + lines.len();
            if self.size > MAX_KEPT_BYTES {
                return Err(Error::custom("too large"));
            }
            self.charts.insert(chart, lines);
        }
        Ok(self)
    }
}

#[derive(Default)]
struct VersionLines(String);

impl<'de> Deserialize<'de> for VersionLines {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for VersionLines {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of versions")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        #[derive(Deserialize)]
        struct IndexEntry {
            version: Option<String>,
            urls: Option<FirstUrl>,
        }
        let mut count = 0;
        while let Some(entry) = list.next_element::<Option<IndexEntry>>()? {
            let Some(IndexEntry { version: Some(version), urls }) = entry else { continue };
            let FirstUrl(url) = urls.unwrap_or_default();
            count += 1;
            if !version.contains(char::is_control) && !url.contains(char::is_control) {
                self.0.extend([&version, "\t", &url, "\n"]);
            }
            if self.0.len() > MAX_KEPT_BYTES || count > MAX_VERSIONS {
                return Err(Error::custom("too large"));
            }
        }
        Ok(self)
    }
}

/// Helm uses no other. All of them could take many times the memory of the index.
#[derive(Default)]
struct FirstUrl(String);

impl<'de> Deserialize<'de> for FirstUrl {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for FirstUrl {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of URLs")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self, A::Error> {
        let Some(first) = list.next_element()? else { return Ok(self) };
        while list.next_element::<IgnoredAny>()?.is_some() {}
        Ok(Self(first))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn index(versions: &[&str]) -> ChartIndex {
        let entries: String = versions.iter().map(|it| format!("  - {{version: {it}, urls: [{it}.tgz]}}\n")).collect();
        ChartIndex::read(format!("entries:\n  none:\n  shop:\n  - null\n  - {{urls: null}}\n{entries}").as_bytes())
            .unwrap()
    }

    #[test]
    fn the_newest_is_found_by_precedence_and_not_by_place_or_text() {
        let latest = |versions| index(versions).latest("shop").unwrap().map(|it| it.version);
        assert_eq!(latest(&["1.9.0", "2.0.0-rc.1", "v1.10.0", "1.2.0", "nightly"]).unwrap(), "v1.10.0");
        assert_eq!(latest(&["1.9.0", "1.10"]).unwrap(), "1.10");
        assert_eq!(latest(&["2024.1.2", "2024.02.01+build-7"]).unwrap(), "2024.02.01+build-7");
        assert_eq!(latest(&["1.0.0-rc.1"]), None);
    }

    #[test]
    fn only_the_first_url_counts_and_a_chart_has_a_bounded_number_of_versions() {
        for text in [
            r#"{"entries":{"shop":[{"version":"1","urls":["a","b"]},{"version":"2","urls":[]}]}}"#,
            "entries: {shop: [{version: 1, urls: [a, b]}, {version: 2, urls: []}]}",
        ] {
            let index = ChartIndex::read(text.as_bytes()).unwrap();
            assert_eq!(["1", "2"].map(|version| index.find("shop", version).unwrap().url), ["a", ""]);
        }
        let read = |count| {
            let versions = vec![r#"{"version":"1"}"#; count].join(",");
            ChartIndex::read(format!(r#"{{"entries":{{"shop":[{versions}]}}}}"#).as_bytes()).is_ok()
        };
        assert!(read(MAX_VERSIONS) && !read(MAX_VERSIONS + 1));
    }

    #[test]
    fn a_version_is_found_by_its_text_or_else_without_its_build() {
        let all = index(&["1.0.0+up2", "2.0.0+up1", "2.0.0", "v3.0.0", "v0.5.0", "0.5.0", "4.0.0-rc.2", "4.0.0-rc.10"]);
        let find = |wanted| all.find("shop", wanted).map(|it| it.url).map_err(|it| it.problem.message);
        for (wanted, found) in [
            ("1.0.0", "1.0.0+up2"),
            ("2.0.0", "2.0.0"),
            ("2.0.0+up1", "2.0.0+up1"),
            ("3.0.0", "v3.0.0"),
            ("0.5.0", "0.5.0"),
        ] {
            assert_eq!(find(wanted), Ok(format!("{found}.tgz")));
        }
        assert!(find("1.0.0+up3").is_err());
        assert!(find("4.0.0").unwrap_err().contains("its newest are 4.0.0-rc.10, 4.0.0-rc.2, v3.0.0"));
    }
}
