//! What has been fetched and rendered for one service. The plan says what it lacks, and is made again once that is here.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use internment::ArcIntern;

use super::{Bundle, Capabilities, Recipe};
use crate::{api::Name, object::Problem};

/// For each cluster, its capabilities, and then its earlier ones. A render for those serves until the new one is there.
pub type FleetCapabilities = BTreeMap<Name, Vec<ArcIntern<Capabilities>>>;

pub type Bundles = HashMap<Arc<Recipe>, Result<Arc<Bundle>, Problem>>;

#[derive(Clone, Debug, Default)]
pub struct Library {
    pub capabilities: Arc<FleetCapabilities>,
    pub bundles: Bundles,
}

impl Library {
    pub(super) fn capabilities_of(&self, cluster: &Name) -> &[ArcIntern<Capabilities>] {
        self.capabilities.get(cluster).map_or(&[], Vec::as_slice)
    }
}
