//! Where an owner has to wait until a role has changed hands.

use std::collections::BTreeSet;

use chandler_api::{Mode, Name, Reason};

use crate::{
    object::Problem,
    plan::{Assignment, Fleet, compile::compiled_spec::CompiledSpec},
};

/// The clusters on which an owner is left as it is, because a write there could have a role held twice. The ledger says
/// what is wrong with the primary, so only a `Single` service's own role comes with a problem.
pub(crate) fn held_back(
    compiled_spec: &CompiledSpec,
    single: Option<&Assignment>,
    fleet: &Fleet,
    placed: &BTreeSet<Name>,
) -> Vec<(Name, Option<Problem>)> {
    let waits = |cluster: &Name, message| Some(Problem::new(Reason::HandingOver, message).on(cluster));
    let check = |cluster: &Name| {
        let problem = match single {
            _ if compiled_spec.follows_primary()
                && (fleet.primary.unconfirmed || fleet.primary.is_replaced(cluster)) =>
            {
                None
            }
            Some(single) if compiled_spec.mode != Mode::All && single.is_replaced(cluster) => {
                waits(cluster, "the cluster that had this name may still run it: waiting for failoverAfter".to_owned())
            }
            Some(single @ Assignment { holder: Some(holder), .. }) if compiled_spec.mode == Mode::Primary => {
                if (fleet.primary.active() == Some(cluster)) == (single.active() == Some(cluster)) {
                    return None;
                }
                waits(cluster, format!("{holder}, which held it under mode Single, is stepping down"))
            }
            _ => return None,
        };
        Some((cluster.clone(), problem))
    };
    placed.iter().filter_map(check).collect()
}
