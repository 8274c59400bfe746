//! What has been fetched and rendered for one service. The plan says what it lacks, and is made again once that is here.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use chandler_api::Name;

use crate::{
    object::Problem,
    plan::{Bundle, Recipe, Rendering},
};

/// The charts of one member.
pub type Renderings = Vec<(Arc<Recipe>, Result<Rendering, Problem>)>;

#[derive(Clone, Debug, Default)]
pub struct Library {
    /// Files and artifacts, which are the same for all members.
    pub bundles: HashMap<Arc<Recipe>, Result<Arc<Bundle>, Problem>>,
    pub renderings: HashMap<Name, Renderings>,
}

impl Library {
    pub(crate) fn renderings_of(&self, cluster: &Name) -> &[(Arc<Recipe>, Result<Rendering, Problem>)] {
        self.renderings.get(cluster).map_or(&[], Vec::as_slice)
    }

    /// Whether it was made, for some member at least.
    pub fn has(&self, recipe: &Arc<Recipe>) -> bool {
        let is_made = |(other, made): &(Arc<Recipe>, Result<_, _>)| other == recipe && made.is_ok();
        self.bundles.get(recipe).is_some_and(Result::is_ok) || self.renderings.values().flatten().any(is_made)
    }

    /// Forgets all but these recipes, each for its clusters. Returns whether there was any other.
    pub fn retain(&mut self, wanted: &HashMap<Arc<Recipe>, BTreeSet<Name>>) -> bool {
        let mut forgotten = self.bundles.extract_if(|recipe, _| !wanted.contains_key(recipe)).count();
        self.renderings.retain(|cluster, all| {
            forgotten +=
                all.extract_if(.., |(recipe, _)| !wanted.get(recipe).is_some_and(|it| it.contains(cluster))).count();
            !all.is_empty()
        });
        forgotten > 0
    }

    /// Returns whether that changed anything.
    pub fn set_rendering(&mut self, cluster: &Name, recipe: &Arc<Recipe>, made: Result<Rendering, Problem>) -> bool {
        let (known, entry) = (self.renderings.entry(cluster.clone()).or_default(), (recipe.clone(), made));
        !known.contains(&entry) && {
            known.retain(|(other, _)| other != recipe);
            known.push(entry);
            known.sort_by(|(one, _), (other, _)| one.source.cmp(&other.source));
            true
        }
    }
}
