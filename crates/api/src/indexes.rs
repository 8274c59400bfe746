//! A set of cluster indexes, short enough for a status in a fleet of any size.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Numbers and ranges, such as 1-3,7.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Indexes(Vec<RangeInclusive<u32>>);

impl Indexes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().cloned().flatten()
    }

    pub fn contains(&self, index: u32) -> bool {
        self.0.iter().any(|range| range.contains(&index))
    }
}

impl FromIterator<u32> for Indexes {
    fn from_iter<I: IntoIterator<Item = u32>>(all: I) -> Self {
        let mut all: Vec<_> = all.into_iter().collect();
        all.sort_unstable();
        Self(all.chunk_by(|one, next| next - one <= 1).map(|run| run[0]..=run[run.len() - 1]).collect())
    }
}

impl From<String> for Indexes {
    fn from(text: String) -> Self {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            Some(first.parse().ok()?..=last.parse().ok()?)
        };
        Self(text.split(',').filter_map(range).collect())
    }
}

impl From<Indexes> for String {
    fn from(Indexes(ranges): Indexes) -> Self {
        let part = |(first, last)| if first == last { format!("{first}") } else { format!("{first}-{last}") };
        ranges.into_iter().map(RangeInclusive::into_inner).map(part).collect::<Vec<_>>().join(",")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_share_a_range_and_are_read_back() {
        let set: Indexes = [7, 2, 1, 3, u32::MAX].into_iter().collect();
        assert_eq!(String::from(set.clone()), "1-3,7,4294967295");
        assert_eq!(Indexes::from("1-3,7,4294967295".to_owned()), set);
        assert_eq!((0..9).filter(|index| set.contains(*index)).collect::<Vec<_>>(), [1, 2, 3, 7]);
        assert!(Indexes::from(String::new()).is_empty());
    }
}
