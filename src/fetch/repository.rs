//! Finds a chart in the index of a Helm repository.

use std::{collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor},
};

use super::Setback;
use crate::clip::{closest, one_line};

pub const MAX_INDEX_BYTES: usize = 64 << 20;
const MAX_CHARTS: usize = 20_000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ChartVersion {
    pub version: String,
    pub urls: Vec<String>,
    pub digest: Option<String>,
}

/// The versions of one chart, newest first. An index may list thousands of others, which are not kept.
pub fn versions(index: &[u8], chart: &str) -> Result<Vec<ChartVersion>, Setback> {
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
    let mut charts = BTreeMap::new();
    let entries = Entries { chart, charts: &mut charts, is_inside: false };
    let read = serde_saphyr::with_deserializer_from_slice_with_options(index, options, |it| entries.deserialize(it));
    read.map_err(|_| {
        Setback::invalid("its index.yaml is not the index of a Helm repository: correct helm.repository")
    })?;
    charts.remove(chart).ok_or_else(|| {
        let meant =
            closest(chart, charts.keys().map(String::as_str)).map(|it| format!("did you mean {}?", one_line(it, 100)));
        Setback::unfetched(format!(
            "the repository has no chart {chart}: {}",
            meant.as_deref().unwrap_or("correct helm.chart")
        ))
    })
}

pub fn choose(mut versions: Vec<ChartVersion>, wanted: &str) -> Result<ChartVersion, Setback> {
    match versions.iter().position(|it| it.version.trim_start_matches('v') == wanted.trim_start_matches('v')) {
        Some(at) => Ok(versions.swap_remove(at)),
        None => {
            let newest: Vec<_> = versions.iter().take(5).map(|it| one_line(&it.version, 40)).collect();
            Err(Setback::unfetched(format!(
                "the repository has no version {wanted} of the chart: its newest are {}",
                newest.join(", ")
            )))
        }
    }
}

/// Reads the index, or its field `entries`.
struct Entries<'a> {
    chart: &'a str,
    charts: &'a mut BTreeMap<String, Vec<ChartVersion>>,
    is_inside: bool,
}

impl<'de> DeserializeSeed<'de> for Entries<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Entries<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if self.is_inside && key == self.chart {
                self.charts.insert(key, map.next_value()?);
            } else if !self.is_inside && key == "entries" {
                map.next_value_seed(Entries { chart: self.chart, charts: self.charts, is_inside: true })?;
            } else {
                map.next_value::<IgnoredAny>()?;
                let is_listed = self.is_inside && key.len() < 100 && self.charts.len() < MAX_CHARTS;
                self.charts.extend(is_listed.then(|| (key, Vec::new())));
            }
        }
        Ok(())
    }
}
