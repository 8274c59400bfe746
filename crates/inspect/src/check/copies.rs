//! Judges one copy by its content. Pure.

use chandler_api::{Delivery, Reason};
use chandler_core::object::Owner;

use super::link::{Broken, Link, repair};
use crate::live::copies::{CopyState, Planned};

pub fn judge(copy: &Planned, state: &CopyState, frozen: Option<&Owner>) -> Result<(), Broken> {
    let Planned { key, entry, delivery, .. } = copy;
    let remedy = match delivery {
        Delivery::Direct => repair(frozen),
        Delivery::ExternalSecrets => "check that the operator and the External Secrets Operator are running".to_owned(),
    };
    match state {
        CopyState::Current | CopyState::Earlier(_) => Ok(()),
        CopyState::Stale if entry.staged => Err(Broken::new(
            Link::Copy,
            format!("{key} is stale: it differs from the version that it is to have"),
            remedy,
        )),
        CopyState::Missing => Err(Broken::new(Link::Copy, format!("{key} does not exist"), remedy)),
        CopyState::Stale => Err(Broken::new(
            Link::Copy,
            match entry.source_cluster() {
                Some(_) => format!("{key} is stale: it differs from the last value of {}", entry.title()),
                None => format!("{key} is stale: it differs from {} on the provisioner", entry.named()),
            },
            remedy,
        )),
        CopyState::Undeliverable { problem, .. } => {
            let link = match (delivery, problem.reason) {
                (Delivery::ExternalSecrets, _) => Link::ExternalSecret,
                (Delivery::Direct, Reason::NotShared) => Link::Sharing,
                (Delivery::Direct, _) => Link::Source,
            };
            Err(Broken::from_problem(link, problem))
        }
    }
}
