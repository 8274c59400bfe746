//! Who can read one Secret, as data and as people read it.

use std::collections::BTreeSet;

use chandler_api::{Delivery, Name};
use chandler_core::object::Owner;
use serde::Serialize;

use crate::text::table;

#[derive(Serialize)]
pub struct AccessReport {
    /// `namespace/name`
    pub secret: String,
    pub exists: bool,
    pub clusters: Vec<Reader>,
    /// What could not be found out.
    pub warnings: BTreeSet<String>,
}

#[derive(Serialize)]
pub struct Reader {
    pub platform: Name,
    pub cluster: Name,
    /// It is not a member any more.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub left: bool,
    pub grants: Vec<Permission>,
    pub copies: Vec<Copy>,
}

#[derive(Clone, Serialize)]
pub struct Permission {
    pub access: ReadAccess,
    /// The ServiceAccount on the provisioner whose token the cluster has, as `namespace/name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    /// The release whose chart is given the Secret's values, as `namespace/name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    /// It can also change the Secret.
    pub writes: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Owner>,
}

#[derive(Clone, Copy, Serialize, strum::Display)]
pub enum ReadAccess {
    Namespace,
    Declared,
    /// A ClusterSecretRefresh delivers the token of an account that may read it.
    Token,
    /// The member is the provisioner itself.
    Provisioner,
    /// A chart's `valuesFrom` reads it.
    Values,
}

impl Permission {
    pub fn values(owner: &Owner, namespace: &str, release: &str) -> Self {
        let (release, owner) = (Some(format!("{namespace}/{release}")), Some(owner.clone()));
        Self { access: ReadAccess::Values, account: None, release, writes: false, owner }
    }
}

#[derive(Serialize)]
pub struct Copy {
    pub namespace: Name,
    pub name: Name,
    /// Absent, like the owner, for a copy that is no longer declared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Delivery>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Owner>,
    /// The member whose Secret of that name it is a copy of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Name>,
    pub state: CopyStatus,
    /// Why it is not updated, or which earlier version it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Serialize, strum::Display)]
pub enum CopyStatus {
    Current,
    /// It is staged, and rightly has an earlier value.
    Earlier,
    Stale,
    Missing,
    /// It is there, and no longer follows the source.
    NotUpdated,
    /// The cluster could not be asked.
    Unknown,
}

impl AccessReport {
    pub fn text(&self) -> String {
        let head = ["CLUSTER", "HAS", "THROUGH", "FOR", "STATE"].map(String::from).to_vec();
        let rows = [head].into_iter().chain(self.rows());
        let rows: Vec<_> = rows.map(|row| row.into_iter().map(|text| (text, None)).collect()).collect();
        if self.clusters.is_empty() { String::new() } else { table(&rows) }
    }

    /// The cluster, what it has, through what, for whom, and in which state.
    pub fn rows(&self) -> Vec<Vec<String>> {
        let mut rows = Vec::new();
        let owner = |owner: &Option<Owner>| owner.as_ref().map_or("-".to_owned(), Owner::to_string);
        for Reader { platform, cluster, grants, copies, left } in &self.clusters {
            let cluster = format!("{platform}.{cluster}");
            for grant in grants {
                let has = format!("{} ({})", if grant.writes { "read and write" } else { "read" }, grant.access);
                let release = grant.release.as_ref().map(|release| format!("release {release}"));
                let through = grant.account.clone().or(release).unwrap_or("-".to_owned());
                let state = if *left { "NotUpdated (Left)" } else { "-" };
                rows.push(vec![cluster.clone(), has, through, owner(&grant.owner), state.to_owned()]);
            }
            for copy in copies {
                let state =
                    copy.reason.as_ref().map_or(copy.state.to_string(), |why| format!("{} ({why})", copy.state));
                let (has, through) =
                    (format!("copy {}/{}", copy.namespace, copy.name), copy.delivery.map(|it| it.to_string()));
                let has = copy.from.iter().fold(has, |has, from| format!("{has} from {from}"));
                rows.push(vec![cluster.clone(), has, through.unwrap_or("-".to_owned()), owner(&copy.owner), state]);
            }
        }
        rows
    }
}
