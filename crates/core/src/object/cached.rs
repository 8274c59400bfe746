//! An object as it is kept: a [`Live`] in a sixth of the room.
//!
//! Nearly all that is known of an object is the same for thousands of others, and is stored once for the process.

use std::ops::Deref;

use chandler_api::{Name, Side};
use internment::ArcIntern;
use uuid::Uuid;

use super::{Digest, Lifetime, Live, ManagedMetadata, Provenance, Record};

/// Its own fields and methods stand in for the fields of the same names in the [`Live`] that it dereferences to.
#[derive(Clone, Debug, PartialEq)]
pub struct CachedObject {
    /// Read it with [`Self::uid`]. It is nil if the UID is no UUID, and then that stays in `common`.
    pub uid: Uuid,
    pub version: u64,
    pub stamp: Option<CachedMetadata>,
    /// These two only hide the emptied fields of `common`. Use the methods of their names.
    pub token_epoch: (),
    pub lifetime: (),
    token: Option<Box<TokenFacts>>,
    common: ArcIntern<Live>,
}

const _: () = assert!(size_of::<CachedObject>() <= 64, "the allocator's next size costs 4 MiB on 1,000 clusters");

/// A [`ManagedMetadata`] in a third of the room.
#[derive(Clone, Debug, PartialEq)]
pub struct CachedMetadata {
    pub record: ArcIntern<Record>,
    pub digest: Digest,
    author: ArcIntern<Author>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Author {
    pub platform: Name,
    pub side: Side,
    pub provenance: Provenance,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct TokenFacts {
    epoch: Option<Name>,
    lifetime: Option<Lifetime>,
}

impl From<Live> for CachedObject {
    fn from(mut live: Live) -> Self {
        let is_exact = |uuid: &Uuid| !uuid.is_nil() && spell(uuid) == live.uid;
        let uid = Uuid::try_parse(&live.uid).ok().filter(is_exact).inspect(|_| live.uid = Name::default());
        let token = TokenFacts { epoch: live.token_epoch.take(), lifetime: live.lifetime.take() };
        Self {
            uid: uid.unwrap_or_default(),
            version: std::mem::take(&mut live.version),
            stamp: live.stamp.take().map(|ManagedMetadata { platform, side, record, digest, provenance }| {
                CachedMetadata { record, digest, author: ArcIntern::new(Author { platform, side, provenance }) }
            }),
            token_epoch: (),
            lifetime: (),
            token: (token != TokenFacts::default()).then(|| token.into()),
            common: ArcIntern::new(live),
        }
    }
}

fn spell(uuid: &Uuid) -> Name {
    Name::new(uuid.hyphenated().encode_lower(&mut Uuid::encode_buffer()))
}

impl CachedObject {
    pub fn uid(&self) -> Name {
        if self.uid.is_nil() { self.common.uid.clone() } else { spell(&self.uid) }
    }

    pub fn token_epoch(&self) -> Option<&Name> {
        self.token.as_ref()?.epoch.as_ref()
    }

    pub fn lifetime(&self) -> Option<Lifetime> {
        self.token.as_ref()?.lifetime
    }

    pub fn to_live(&self) -> Box<Live> {
        let stamp = self.stamp.clone().map(|CachedMetadata { record, digest, author }| ManagedMetadata {
            platform: author.platform.clone(),
            side: author.side,
            record,
            digest,
            provenance: author.provenance,
        });
        let (token_epoch, lifetime) = (self.token_epoch().cloned(), self.lifetime());
        Live { uid: self.uid(), version: self.version, stamp, token_epoch, lifetime, ..(*self.common).clone() }.into()
    }
}

impl Deref for CachedObject {
    type Target = Live;

    fn deref(&self) -> &Live {
        &self.common
    }
}

impl Deref for CachedMetadata {
    type Target = Author;

    fn deref(&self) -> &Author {
        &self.author
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::{Key, Kind};
    use chandler_api::keys;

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
            assert_eq!(*CachedObject::from(live.clone()).to_live(), live);
        }
    }

    #[test]
    fn two_tokens_share_the_rest() {
        let [one, other] = [1, 2]
            .map(|n| CachedObject::from(token(&Uuid::from_u128(n).to_string(), &format!("2026-01-0{n}T00:00:00Z"))));
        assert!(one != other && std::ptr::eq(&*one, &*other));
    }
}
