//! What one owner wants while its clusters have different revisions of it, or of its classes.
//!
//! The clusters that have the same revisions form a variant, which is evaluated by itself. A variant that fails holds
//! back only its own clusters.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use chandler_api::{Name, Reason};

use super::{
    context::Context,
    intent::{self, Coverage, Declaration, Intent},
};
use crate::{
    object::{Digest, Key, Owner, Problem},
    plan::{
        Accounts, Assignment, Claim, ClassPlacement, Edition, Library, SourcePlan, Spec, Staging, Unit,
        compile::{
            blueprint::Blueprint,
            class::{Classes, CompiledClass, InvalidClass},
        },
    },
};

/// The earlier revisions of classes, compiled.
pub type EarlierClasses = HashMap<(Name, Digest), Result<Arc<CompiledClass>, InvalidClass>>;

pub struct Variants<'a> {
    pub spec: &'a Spec,
    /// Of the spec and the classes as they are now.
    pub current: &'a Blueprint,
    /// Its own and then its classes', as far as they have one.
    pub stagings: &'a [(Owner, Arc<Staging>)],
    pub classes: (&'a Classes, &'a EarlierClasses),
    pub single: Option<&'a Assignment>,
    pub placed_by: Option<&'a Arc<ClassPlacement>>,
    pub library: &'a Library,
    pub context: &'a Context<'a>,
    pub accounts: &'a Accounts,
}

impl Variants<'_> {
    pub fn evaluate(&self) -> Intent {
        if self.stagings.is_empty() {
            return self.intent(self.current, Coverage::Whole);
        }
        let limits = self.intent(self.current, Coverage::Secrets(None));
        let mut groups: BTreeMap<Vec<Edition>, BTreeSet<Name>> = BTreeMap::new();
        for cluster in limits.placed.iter() {
            groups.entry(self.editions(cluster)).or_default().insert(cluster.clone());
        }
        if groups.keys().flatten().all(|edition| *edition == Edition::Current) {
            return self.intent(self.current, Coverage::Whole);
        }
        let mut union = Union::new(&limits);
        for (editions, clusters) in &groups {
            let is_current = editions.iter().all(|edition| *edition == Edition::Current);
            let intent = if editions.contains(&Edition::Lost) {
                // All that it has stays, and no other variant may change what it might share.
                union.intent.doubt = true;
                let owner = &self.current.owner;
                let stand_in = Blueprint::unreadable(owner, "", self.accounts.granted_by(owner));
                let intent =
                    Intent { problems: Vec::new(), ..self.intent(&stand_in, Coverage::Secrets(Some(clusters))) };
                self.as_earlier(intent, editions, &limits)
            } else if let Some(at) = editions.iter().position(|edition| *edition == Edition::Awaited) {
                let mut intent = self.intent(self.current, Coverage::Secrets(Some(clusters)));
                let message = format!("waiting for the rollout of {}", self.stagings[at].0);
                intent.problems.extend(clusters.first().map(|it| Problem::new(Reason::RollingOut, message).on(it)));
                Intent { doubt: true, ..intent }
            } else if let Some(blueprint) = (!is_current).then(|| self.blueprint(editions)).flatten() {
                self.as_earlier(self.intent(&blueprint, Coverage::Clusters(clusters)), editions, &limits)
            } else {
                let intent = self.intent(self.current, Coverage::Clusters(clusters));
                Intent { doubt: intent.doubt || !is_current, ..intent }
            };
            for class in self.classes_of(editions) {
                union.class_clusters.entry(class.clone()).or_default().extend(clusters.iter().cloned());
            }
            union.add(intent, clusters, is_current);
        }
        union.finish()
    }

    fn intent(&self, blueprint: &Blueprint, coverage: Coverage) -> Intent {
        intent::evaluate(blueprint, coverage, self.single, self.placed_by, self.library, self.context)
    }

    /// A class that the cluster's revision does not list holds nothing back there.
    fn editions(&self, cluster: &Name) -> Vec<Edition> {
        let mut editions: Vec<_> = self.stagings.iter().map(|(_, staging)| staging.edition(cluster)).collect();
        let listed = self.classes_of(&editions);
        for ((owner, _), edition) in self.stagings.iter().zip(&mut editions) {
            if matches!(owner, Owner::Class(name) if !listed.contains(&name)) {
                *edition = Edition::Current;
            }
        }
        editions
    }

    fn classes_of(&self, editions: &[Edition]) -> Vec<&Name> {
        match self.stagings.first().zip(editions.first()) {
            Some(((Owner::Service(_), own), Edition::Earlier(at))) => own.earlier[*at].classes().collect(),
            _ => self.current.classes.iter().collect(),
        }
    }

    fn blueprint(&self, editions: &[Edition]) -> Option<Blueprint> {
        let (current, earlier) = self.classes;
        let listed = self.current.classes.iter().filter_map(|name| Some((name.clone(), current.get(name)?.clone())));
        let (mut classes, mut own): (Classes, _) = (listed.collect(), None);
        for ((owner, staging), edition) in self.stagings.iter().zip(editions) {
            let Edition::Earlier(at) = edition else { continue };
            let revision = staging.earlier.get(*at)?;
            match owner {
                Owner::Class(name) => {
                    classes.insert(name.clone(), earlier.get(&(name.clone(), revision.id))?.clone());
                }
                _ => own = Some(revision),
            }
        }
        let owner = &self.current.owner;
        match (self.spec, own) {
            (Spec::Namespace(spec), _) => Some(Blueprint::of_namespace(owner, spec, &classes, self.context)),
            (Spec::Service(spec), None) => Some(Blueprint::of_service(owner, spec, None, &classes, self.context)),
            (Spec::Service(spec), Some(revision)) => {
                // It may list a class that the spec no longer does.
                let classes = current.clone().into_iter().chain(classes).collect();
                let (spec, model) = (revision.service(spec)?, revision.fixed_model());
                let is_rollback = self.stagings.first().is_some_and(|(_, it)| it.gone_back_to == Some(revision.id));
                Some(Blueprint { is_rollback, ..Blueprint::of_service(owner, &spec, model, &classes, self.context) })
            }
            _ => None,
        }
    }

    /// An earlier revision grants no more than the spec does. Where only a class is behind, a namespace may already set
    /// a value that the class's next revision brings.
    fn as_earlier(&self, mut intent: Intent, editions: &[Edition], limits: &Intent) -> Intent {
        if self.stagings.iter().zip(editions).any(|((_, staging), edition)| staging.has_gone_back_to(*edition)) {
            Arc::get_mut(&mut intent.unit).into_iter().for_each(crate::plan::rollout::staging::leave_definitions);
        }
        let behind = self.stagings.iter().zip(editions).filter(|(_, edition)| **edition != Edition::Current);
        let behind: Vec<_> = behind.map(|(staging, _)| staging).collect();
        if behind.iter().any(|(_, staging)| !staging.is_undone) {
            for declaration in &mut intent.declarations {
                let same = limits.declarations.iter().filter(|it| it.namespace == declaration.namespace);
                Arc::make_mut(declaration).limits = Some(same.cloned().collect());
            }
        }
        if let [(class @ Owner::Class(_), _), ..] = &behind[..]
            && !limits.doubt
        {
            for problem in intent.problems.iter_mut().filter(|it| it.reason == Reason::InvalidSpec && intent.doubt) {
                let message = format!("waiting for the rollout of {class}, until which {}", problem.message);
                *problem = Problem::new(Reason::RollingOut, message);
            }
        }
        intent
    }
}

/// The variants so far. They are added oldest first.
struct Union {
    intent: Intent,
    members: Unit,
    provisioner: Vec<(Key, Claim)>,
    sources: Option<SourcePlan>,
    class_clusters: BTreeMap<Name, BTreeSet<Name>>,
    /// By the spec as it is now.
    retained: BTreeSet<Name>,
    is_sure_somewhere: bool,
}

impl Union {
    fn new(limits: &Intent) -> Self {
        let intent = Intent {
            placed: limits.placed.clone(),
            placed_by: limits.placed_by.clone(),
            requested: limits.requested.clone(),
            problems: limits.problems.clone(),
            retains: limits.retains.clone(),
            ..Intent::default()
        };
        Self {
            intent,
            members: Unit::default(),
            provisioner: Vec::new(),
            sources: None,
            class_clusters: BTreeMap::new(),
            retained: limits.retains.clone(),
            is_sure_somewhere: false,
        }
    }

    fn add(&mut self, mut variant: Intent, clusters: &BTreeSet<Name>, is_current: bool) {
        let all = &mut self.intent;
        let is_awaited = variant.problems.iter().any(|problem| problem.reason == Reason::RollingOut);
        self.is_sure_somewhere |= !variant.doubt || is_awaited;
        all.unsure.extend(variant.unsure.into_iter().chain(clusters.iter().filter(|_| variant.doubt).cloned()));
        // A patch may be for a cluster of another variant.
        variant.problems.retain(|problem| problem.reason != Reason::PatchUnmatched && !all.problems.contains(problem));
        all.problems.append(&mut variant.problems);
        for declaration in &mut variant.declarations {
            let is_older = |older: &Arc<Declaration>| older.namespace == declaration.namespace;
            Arc::make_mut(declaration).yields = all.declarations.iter().any(is_older);
            // A change to `Retain` has to be on record everywhere before the owner may go.
            if declaration.share.delete && self.retained.contains(&declaration.namespace) {
                Arc::make_mut(&mut Arc::make_mut(declaration).share).delete = false;
            }
        }
        all.declarations.append(&mut variant.declarations);
        all.listeners.append(&mut variant.listeners);
        all.renames.append(&mut variant.renames);
        all.retains.append(&mut variant.retains);
        if let Some(edits) = variant.edits.take() {
            all.edits.get_or_insert_default().add(edits);
        }
        all.has_runs |= variant.has_runs;
        all.follows_primary |= variant.follows_primary;
        self.members.members.extend(variant.unit.members.clone());
        self.add_provisioner(&variant.unit.provisioner);
        if let Some(theirs) = variant.sources {
            let sources = self.sources.get_or_insert_default();
            sources.add(&theirs);
            if is_current || sources.resolved.is_empty() {
                (sources.resolved, sources.notes) = (theirs.resolved.clone(), theirs.notes.clone());
            }
        }
    }

    /// An object that clusters share stays as the oldest variant has it, until the last of them has moved on.
    fn add_provisioner(&mut self, claims: &[(Key, Claim)]) {
        let older: HashMap<_, _> =
            self.provisioner.iter().enumerate().map(|(at, (key, _))| (key.clone(), at)).collect();
        for (key, claim) in claims {
            match older.get(key).and_then(|at| self.provisioner.get_mut(*at)) {
                Some((_, kept)) => {
                    let clusters: BTreeSet<_> = kept.clusters.iter().chain(claim.clusters.iter()).cloned().collect();
                    kept.clusters = clusters.into_iter().collect();
                }
                None => self.provisioner.push((key.clone(), claim.clone())),
            }
        }
    }

    fn finish(self) -> Intent {
        Intent {
            unit: Unit { provisioner: self.provisioner.into(), ..self.members }.into(),
            sources: self.sources.map(Arc::new),
            doubt: self.intent.doubt || !self.is_sure_somewhere,
            class_clusters: Some(self.class_clusters.into()),
            ..self.intent
        }
    }
}
