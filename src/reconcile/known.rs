//! An object as a reconciler keeps it: a [`Live`] in a third of the room.
//!
//! Nearly all that is known of an object is the same for thousands of others, and is stored once for the process.

use std::ops::Deref;

use internment::ArcIntern;
use uuid::Uuid;

use crate::{
    api::Name,
    object::{Lifetime, Live, Stamp},
};

/// Its own fields stand in for those of the same names in the [`Live`] that it dereferences to.
#[derive(Clone, PartialEq)]
pub struct Known {
    /// Read it with [`Self::uid`]. It is nil if the UID is no UUID, and then that stays in `common`.
    pub uid: Uuid,
    pub version: u64,
    pub stamp: Option<Stamp>,
    pub token_epoch: Option<Name>,
    pub lifetime: Option<Box<Lifetime>>,
    common: ArcIntern<Live>,
}

const _: () = assert!(size_of::<Known>() <= 128, "the allocator's next size costs 6 MiB on 1,000 clusters");

impl From<Live> for Known {
    fn from(mut live: Live) -> Self {
        let is_exact = |uuid: &Uuid| !uuid.is_nil() && spell(uuid) == live.uid;
        let uid = Uuid::try_parse(&live.uid).ok().filter(is_exact).inspect(|_| live.uid = Name::default());
        Self {
            uid: uid.unwrap_or_default(),
            version: std::mem::take(&mut live.version),
            stamp: live.stamp.take(),
            token_epoch: live.token_epoch.take(),
            lifetime: live.lifetime.take().map(Box::new),
            common: ArcIntern::new(live),
        }
    }
}

fn spell(uuid: &Uuid) -> Name {
    Name::new(uuid.hyphenated().encode_lower(&mut Uuid::encode_buffer()))
}

impl Known {
    pub fn uid(&self) -> Name {
        if self.uid.is_nil() { self.common.uid.clone() } else { spell(&self.uid) }
    }

    pub fn lifetime(&self) -> Option<Lifetime> {
        self.lifetime.as_deref().copied()
    }

    pub fn to_live(&self) -> Box<Live> {
        let Self { version, stamp, token_epoch, .. } = self.clone();
        Live { uid: self.uid(), version, stamp, token_epoch, lifetime: self.lifetime(), ..(*self.common).clone() }
            .into()
    }
}

impl Deref for Known {
    type Target = Live;

    fn deref(&self) -> &Live {
        &self.common
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        api::keys,
        object::{Key, Kind},
    };

    fn token(uid: &str, issued: &str) -> Live {
        let annotations = json!({ keys::ISSUED_AT: issued, keys::EXPIRES_AT: issued, keys::TOKEN_EPOCH: issued });
        let object = json!({ "metadata": { "uid": uid, "resourceVersion": "7", "annotations": annotations } });
        Live::read(&Key::new(Kind::Secret, &"shop".into(), "eso-reader"), &object)
    }

    #[test]
    fn nothing_is_lost_whatever_a_cluster_takes_for_a_uid() {
        let uuid = "6f1c2a9e-0b3d-4c5e-8f70-1a2b3c4d5e6f";
        for uid in [uuid, &uuid.to_uppercase(), &uuid.replace('-', ""), &Uuid::nil().to_string(), "short", ""] {
            let live = token(uid, "2026-01-01T00:00:00Z");
            assert_eq!(*Known::from(live.clone()).to_live(), live);
        }
    }

    #[test]
    fn two_tokens_share_the_rest() {
        let [one, other] =
            [1, 2].map(|n| Known::from(token(&Uuid::from_u128(n).to_string(), &format!("2026-01-0{n}T00:00:00Z"))));
        assert!(one != other && std::ptr::eq(&*one, &*other));
    }
}
