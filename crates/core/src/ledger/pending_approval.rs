//! What waits for a person.

use std::collections::BTreeSet;

use chandler_api::Name;

use crate::reconcile::Deletion;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PendingApproval {
    /// Change the primary although the old one is not known to have stepped down.
    Promote {
        from: Name,
        to: Option<Name>,
    },
    /// Replace the provisioner objects of a renamed cluster.
    Rename {
        from: Name,
        to: Name,
    },
    Delete(Deletion),
}

impl std::fmt::Display for PendingApproval {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Promote { from, to: Some(to) } if from == to => {
                write!(f, "promote {to} although the cluster that had its name has not stepped down")
            }
            Self::Promote { from, to: Some(to) } => write!(f, "promote {to} although {from} has not stepped down"),
            Self::Promote { from, to: None } => write!(f, "leave no primary although {from} has not stepped down"),
            Self::Rename { from, to } => write!(f, "replace the provisioner's objects for {from} with those for {to}"),
            Self::Delete(Deletion { subject, cluster }) => write!(f, "{subject} on {cluster}"),
        }
    }
}

impl PendingApproval {
    /// How many of these steps are deletions, as the budget counts them, and how many are not.
    pub fn count(steps: &BTreeSet<Self>) -> (usize, usize) {
        let deletions = || steps.iter().filter_map(|step| if let Self::Delete(it) = step { Some(it) } else { None });
        (Deletion::cost(deletions()), steps.len() - deletions().count())
    }
}
