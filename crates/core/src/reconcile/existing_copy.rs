//! Whether ESO may be let at a Secret that has the copy's name. It takes over any Secret that has no controller.

use chandler_api::Reason;
use serde_json::Value;

use super::{OwnershipCheck, op::TypeCheck, ownership::controller};
use crate::{
    json::ObjectExt,
    object::{Category, Key, Kind, ManagedMetadata, Problem, annotation},
};

/// ESO puts this on every Secret that it has written.
const DATA_HASH: &str = "reconcile.external-secrets.io/data-hash";

#[derive(Debug, PartialEq)]
pub enum ExistingCopy {
    Usable,
    /// It may be had, but ESO cannot change its type.
    Replaceable,
    /// As that, but it must not go yet.
    Mistyped(Problem),
    Foreign(Problem),
}

/// Whether Chandler's ExternalSecret of the copy's name exists.
#[derive(Clone, Copy, PartialEq)]
pub enum OwnExternalSecret {
    Present,
    Absent,
}

impl ExistingCopy {
    pub fn judge(secret: &Value, rights: &OwnershipCheck, type_check: &TypeCheck, own: OwnExternalSecret) -> Self {
        let key = Key::of(&Kind::Secret, secret);
        let by_eso = match controller(secret) {
            Some(owner) => owner.kind == "ExternalSecret" && owner.name == key.name,
            // A restore from a backup drops owner references.
            None => own == OwnExternalSecret::Present && annotation(secret, DATA_HASH).is_some(),
        };
        let other_use = ManagedMetadata::read(&key, secret).filter(|stamp| stamp.record.class != Category::Store);
        if let Some(owner) = other_use.as_ref().and_then(|stamp| stamp.record.owners.first()) {
            let message = format!("{key} is {owner}'s, and {} wants a copy of that name: change one", type_check.field);
            return Self::Foreign(Problem::new(Reason::Conflict, message).about(&key));
        }
        if !by_eso && let Err(problem) = (OwnershipCheck { known_uid: None, ..rights.clone() }).check(&key, secret) {
            return Self::Foreign(problem);
        }
        match type_check.wanted.as_ref().filter(|wanted| secret.secret_type() != Some(wanted)) {
            None => Self::Usable,
            Some(_) if type_check.may_replace => Self::Replaceable,
            Some(wanted) => {
                let when = "it is replaced once its SecretStore is valid and nothing is suspended";
                Self::Mistyped(Problem::new(Reason::SyncFailed, format!("{key} is not a {wanted}: {when}")).about(&key))
            }
        }
    }
}
