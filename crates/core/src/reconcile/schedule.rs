//! When a token is renewed.

use std::time::Duration;

use jiff::Timestamp;

use crate::object::{Digest, Key, Lifetime};

/// Tokens that were minted together drift apart by up to this part of their interval.
const SPREAD: f64 = 0.1;
/// Keeps a server whose clock is far behind from causing a stream of renewals.
const SHORTEST: Duration = Duration::from_secs(5);

/// After `interval` or two thirds of the lifetime that the server granted, whichever comes first, and a
/// little early. How early depends on the token alone, so a restart does not change it.
pub fn renewal_time(cluster: &str, secret: &Key, lifetime: Lifetime, interval: Duration) -> Timestamp {
    let granted = Duration::try_from(lifetime.expires.duration_since(lifetime.issued)).unwrap_or_default();
    let issued = lifetime.issued.as_second().to_be_bytes();
    let chance = Digest::of([cluster.as_bytes(), &secret.digest().bytes(), &issued]).fraction();
    let wait = interval.min(granted * 2 / 3).mul_f64(1.0 - SPREAD * chance).max(SHORTEST);
    lifetime.issued.checked_add(wait).unwrap_or(lifetime.expires)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::object::Kind;

    const HOUR: Duration = Duration::from_secs(3600);

    fn minutes_until_renewal(cluster: &str, granted: Duration, interval: Duration) -> i64 {
        let issued = Timestamp::UNIX_EPOCH;
        let key = Key::new(Kind::Secret, &"payments".into(), "eso-reader");
        renewal_time(cluster, &key, Lifetime { issued, expires: issued + granted }, interval).as_second() / 60
    }

    #[test]
    fn renewals_are_spread_over_the_last_tenth_of_the_interval() {
        let times: BTreeSet<_> =
            (0..200).map(|n| minutes_until_renewal(&format!("c{n}"), 12 * HOUR, 8 * HOUR)).collect();
        assert!(times.len() > 40 && times.iter().all(|minutes| (432..=480).contains(minutes)), "{times:?}");
    }

    #[test]
    fn a_token_that_the_server_shortened_is_renewed_within_two_thirds_of_its_life() {
        assert!((36..=40).contains(&minutes_until_renewal("core1", HOUR, 8 * HOUR)));
    }
}
