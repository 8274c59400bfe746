//! The Rust paths of release 0.1.0 whose items have since moved or been renamed. Programs that use them keep compiling.
//!
//! Each module here is re-exported by its namesake, or by the crate root. The unit tests are built without those
//! re-exports, so nothing in this crate can come to use an old name. `tests/it/released.rs` uses every one.

#![cfg_attr(test, allow(unused))]
#![allow(deprecated)]

use std::time::Duration;

use kube::Client;
use serde_json::Value;

use crate::{
    api::{Name, PlatformSpec},
    client::{BoundedJson, request},
    object::{Failure, Key, Owner, Problem},
    offline::Preview,
    plan::{Desired, Guards, KubeconfigPlaces, SystemNamespace, Target},
    status::{Pace, Status, Stored, View},
};

pub mod api {
    #[deprecated = "use `workload_cluster_name`"]
    pub use crate::api::workload_cluster_name as row_name;
}

pub mod apply {
    #[deprecated]
    pub use crate::{
        object::remedy::explain,
        reconcile::{
            Action, Deletion, Done, Observation, Op, Orders, OwnerProgress as Tally, Reconciler as Board, Rights,
            Subject, TokenSummary as TokenTally, Work,
        },
    };
}

#[deprecated]
pub mod connect {
    pub use self::{
        client::{ClientError, Connection, Fence},
        failure::{Cause, Failure},
        kubeconfig::{KubeconfigError, Policy, Target},
    };

    pub mod client {
        pub use crate::client::connection::{ClientError, Connection, Fence, LIMITS, Limits, build, build_with};
    }

    pub mod failure {
        pub use crate::object::failure::{Cause, Failure, MAX_DETAIL_BYTES};
    }

    pub mod kubeconfig {
        pub use crate::client::kubeconfig::{
            KubeconfigError, Policy, RestConfig as Target, USUAL_KEYS, ca_bundle, pick_key, read,
        };
    }
}

#[deprecated]
pub mod credential {
    use super::{Client, Duration, Failure, SystemNamespace};
    pub use crate::{
        client::{
            credential::{MEMBER_ACCOUNT, Renewal, expiry},
            kubeconfig::sole_context,
        },
        object::secret::secret_data,
        plan::Kubeconfig,
    };

    pub const MEMBER_NAMESPACE: &str = SystemNamespace::System.namespace();

    pub async fn mint_member_token(client: &Client, ttl: Duration) -> Result<secrecy::SecretString, Failure> {
        crate::client::credential::mint_member_token(client, SystemNamespace::System, ttl).await
    }
}

pub mod ledger {
    #[deprecated = "use `ConnectionState`, `LedgerInputs` and `Membership`"]
    pub use crate::ledger::{ConnectionState as Link, LedgerInputs as Facts, Membership as Mark};
}

pub mod object {
    #[deprecated = "use `ExclusiveRoles`"]
    pub use crate::object::ExclusiveRoles as Seats;
}

pub mod offline {
    #[deprecated]
    pub use crate::inputs::{parse_spec, plan_with_holders};
}

pub mod operator {
    #[deprecated]
    pub use crate::client::probe::identity;
}

pub mod plan {
    #[deprecated]
    pub use super::{
        connect::kubeconfig::ca_bundle,
        credential::{secret_data, sole_context},
    };
    #[deprecated = "use `Assignment`, `Constraints`, `Desired` and `TokenSettings`"]
    pub use crate::plan::{Assignment as Seat, Constraints as Terms, Desired as Want, TokenSettings as TokenTerms};

    #[deprecated]
    pub fn mark_key() -> super::Key {
        crate::plan::membership_key()
    }
}

#[deprecated]
pub mod tokens {
    pub use crate::{
        apply::mint::{Minted, Minter},
        reconcile::{MintRequest, is_epoch_of, new_epoch, renewal_time},
    };
}

#[deprecated]
pub mod watch {
    pub use crate::{
        client::{
            Backoff, BoundedJson as Document, Page, discover,
            watch::{Event, Signals, Versions, Watch},
        },
        object::served::{Served, metadata_suffices},
    };
}

#[doc(hidden)]
impl BoundedJson {
    #[deprecated]
    pub async fn fetch(client: &Client, request: request::Prepared) -> Result<Value, Failure> {
        request::fetch(client, request).await
    }

    #[deprecated]
    pub async fn get(client: &Client, path: &str) -> Result<Value, Failure> {
        request::get(client, path).await
    }

    #[deprecated]
    pub async fn get_optional(client: &Client, path: &str) -> Result<Option<Value>, Failure> {
        request::get_optional(client, path).await
    }
}

#[doc(hidden)]
impl Guards {
    #[deprecated]
    pub fn add(&mut self, platform: &PlatformSpec, home: &Name) {
        self.add_places(&KubeconfigPlaces::of(platform, home), false);
    }

    #[deprecated]
    pub fn seal(&mut self, rival: &PlatformSpec, home: &Name) {
        self.seal_namespaces(&KubeconfigPlaces::of(rival, home).searched);
    }

    #[deprecated]
    pub fn add_unreadable(&mut self, spec: &Value, home: &Name, is_rival: bool) {
        self.add_places(&KubeconfigPlaces::make_out(spec, home), is_rival);
    }
}

#[doc(hidden)]
impl Preview<'_> {
    #[deprecated = "use `desired`"]
    pub fn wants(&self, target: &Target, problems: &mut Vec<(Owner, Problem)>) -> Vec<(Key, Box<Desired>)> {
        self.desired(target, problems)
    }
}

#[doc(hidden)]
impl View<'_> {
    #[deprecated = "use `clusters`"]
    pub fn rows<'s>(&self, stored: impl Fn(&Name) -> Option<Stored<'s>>) -> Vec<(Name, Status, Pace)> {
        self.clusters(stored)
    }
}
