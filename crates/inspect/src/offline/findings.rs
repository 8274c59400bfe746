//! Turns a preview's problems into diagnostics, each at the field that it comes from.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Mode, Name, Reason};
use chandler_core::{
    clip::suggest,
    json::ObjectExt,
    object::{Category, Key, Kind, Owner, Problem},
    plan::{CredentialSource, OwnerPlan, RolloutStrategy},
};

use super::{Diagnostic, Preview, Severity, lines::items, preview::Fact};

impl Preview<'_> {
    /// The plan's problems and these further ones. One that several clusters share is reported once.
    pub fn diagnostics(&self, further: Vec<(Owner, Problem)>) -> Vec<Diagnostic> {
        let planned = self
            .plan
            .owners
            .iter()
            .flat_map(|(owner, plan)| plan.problems.iter().map(|it| (owner.clone(), it.clone())));
        let mut clusters: BTreeMap<_, BTreeSet<Name>> = BTreeMap::new();
        for (owner, mut problem) in
            planned.chain(further).filter(|(_, problem)| !self.is_echo(problem)).chain(self.own_problems())
        {
            let cluster = problem.cluster.take();
            clusters.entry((owner, problem)).or_default().extend(cluster);
        }
        let diagnostics = clusters.into_iter().filter_map(|((owner, problem), clusters)| {
            let document = self.input.document(&owner)?;
            let (reason, (field, message)) = (problem.reason, locate(&problem, document.value.spec()));
            if self.input.assumed.contains_key(&self.plan.fleet().name) {
                let severity = self.input.severity_without_platform(reason)?;
                let doubt = if severity == Severity::Error { "" } else { " (the other files may settle this)" };
                return Some(Diagnostic { severity, ..document.error(&field, format!("{message}{doubt}")) });
            }
            let error = document.error(&field, format!("{message}{}", on(&clusters)));
            let is_mild = matches!(
                reason,
                Reason::PatchUnmatched
                    | Reason::StageEmpty
                    | Reason::NoHolder
                    | Reason::NotDiscovered
                    | Reason::NoClustersMatch
                    | Reason::SourceMissing
            ) || (reason == Reason::UnknownCluster && self.is_undiscovered);
            Some(if is_mild { error.warning() } else { error })
        });
        let warnings = self.plan.warnings().into_iter().filter_map(|(owner, warning)| {
            Some(self.input.document(owner)?.error(&warning.field.to_string(), warning.message).warning())
        });
        diagnostics.chain(warnings).chain(self.refused.iter().cloned()).collect()
    }

    /// Whether the cause is reported elsewhere.
    fn is_echo(&self, problem: &Problem) -> bool {
        let is_broken = |owner: Owner| self.input.objects.get(&owner).is_some_and(|entry| entry.parsed.is_none());
        let subject = || problem.object().map(|key| key.name.clone()).unwrap_or_default();
        match problem.reason {
            Reason::Progressing | Reason::InvalidModel => true,
            Reason::NoClustersMatch | Reason::StageEmpty => self.is_undiscovered,
            Reason::InvalidSpec => matches!(problem.owner(), Some(Owner::Platform(_))),
            Reason::DependencyNotPlaced => is_broken(Owner::Service(subject())),
            Reason::ClassUnusable => {
                is_broken(Owner::Class(subject())) || self.plan.owners.contains_key(&Owner::Class(subject()))
            }
            _ => false,
        }
    }

    /// What the operator finds outside the plan: in its ledger, or while it writes statuses.
    fn own_problems(&self) -> Vec<(Owner, Problem)> {
        let fleet = self.plan.fleet();
        let mut own: Vec<_> = fleet.faults().cloned().collect();
        own.extend(RolloutStrategy::platform_fault(fleet));
        let primary = fleet.primary.holder.as_ref();
        if let Some(name) = primary.filter(|name| !fleet.members.contains_key(*name)) {
            let names: Vec<_> = fleet.members.keys().map(Name::as_str).collect();
            let message = format!("{name} is not one of the clusters: {}", suggest(name, &names));
            own.push(Problem::at(Reason::UnknownCluster, "spec.primaryCluster", message));
        }
        for (at, entry) in self.spec.clusters.iter().enumerate() {
            if !fleet.members.contains_key(&entry.name) && !self.is_undiscovered {
                let message = "has no kubeconfigSecretRef or auth, and is not discovered: add one";
                let reason = if self.spec.discovery.is_empty() { Reason::InvalidSpec } else { Reason::NotDiscovered };
                own.push(Problem::at(reason, format!("spec.clusters[{at}]"), message));
            }
            if let Some(CredentialSource::Refused(problem)) = fleet.members.get(&entry.name).map(|it| &it.credential) {
                own.push(Problem::at(Reason::InvalidSpec, format!("spec.clusters[{at}]"), &problem.message));
            }
            let Some(asked) = entry.index else { continue };
            let earlier = self.spec.clusters[..at].iter().find(|earlier| earlier.index == entry.index);
            let cause = match (earlier, fleet.members.get(&entry.name).and_then(|member| member.index)) {
                (Some(earlier), _) => format!("{asked} is {}'s: give another, or omit it", earlier.name),
                (_, Some(recorded)) if recorded != asked => format!("cannot change: set it to {recorded}, or omit it"),
                _ => continue,
            };
            own.push(Problem::at(Reason::IndexConflict, format!("spec.clusters[{at}].index"), cause));
        }
        let mut problems: Vec<_> = own.into_iter().map(|it| (Owner::Platform(fleet.name.clone()), it)).collect();
        for (owner, service) in self.plan.owners.iter().filter(|(_, it)| it.enabled) {
            if service.mode == Mode::Primary && !primary.is_some_and(|primary| service.placed.contains(primary)) {
                let message = "no placed cluster is the primary: set the Platform's primaryCluster to one";
                problems.push((owner.clone(), Problem::at(Reason::NoHolder, "spec.mode", message)));
            }
            let placed = service.placed.len();
            if let Some(least) = service.min_ready.filter(|least| *least as usize > placed) {
                let message = format!("{least} is more than the {placed} placed clusters: lower it");
                problems.push((owner.clone(), Problem::at(Reason::UnknownCluster, "spec.minReadyClusters", message)));
            }
        }
        problems
    }

    fn missing_capabilities(&self, remedy: &str) -> Vec<Diagnostic> {
        let warning = |(owner, plan): (&Owner, &OwnerPlan)| {
            let lacks = |cluster: &&Name| self.facts.clusters.get(*cluster).is_none_or(|it| it.capabilities.is_none());
            let lacking: BTreeSet<_> = plan.placed.iter().filter(lacks).cloned().collect();
            let document = self.input.document(owner).filter(|_| !lacking.is_empty())?;
            let message = format!(
                "charts get Helm's own idea of a cluster, since the fact capabilities is missing{}: {remedy}",
                on(&lacking)
            );
            Some(document.error("spec.sources", message).warning())
        };
        self.plan
            .owners
            .iter()
            .filter(|(_, it)| it.sources.as_ref().is_some_and(|it| it.has_charts()))
            .filter_map(warning)
            .collect()
    }

    /// An error for each fact that the objects depend on, and that is not given.
    pub fn missing_facts(&self) -> Vec<Diagnostic> {
        let fleet = self.plan.fleet();
        let (platform, remedy) = (&fleet.name, "pass --facts with the output of `chandler status -o facts`");
        let mut missing = self.missing_capabilities(remedy);
        let mut report = |owner: &Owner, field: &str, message: String| {
            missing.extend(self.input.document(owner).map(|document| document.error(field, message)));
        };
        let mut claims = self.plan.units.values().flat_map(|unit| unit.members.values()).flat_map(|it| it.iter());
        if fleet.server.as_ref().is_ok_and(|server| server.ca_bundle.is_none())
            && claims.any(|(key, claim)| claim.body.class() == Category::Store && key.kind == Kind::SecretStore)
        {
            let message = format!("the fact caBundle is missing: set this field, or {remedy}");
            report(&Owner::Platform(platform.clone()), "spec.provisioner.caBundle", message);
        }
        for (owner, plan) in &self.plan.owners {
            let unread = plan.problems.iter().filter(|it| it.reason == Reason::SourceMissing);
            for (field, _) in unread.filter_map(Problem::own_field).collect::<BTreeSet<_>>() {
                let message = format!("its values are missing: add their object with -f, or for a ConfigMap {remedy}");
                report(owner, field, message);
            }
        }
        if self.is_undiscovered {
            let message = format!("the fact platforms.{platform}.clusters is missing: {remedy}");
            report(&Owner::Platform(platform.clone()), "spec.discovery", message);
        }
        for service in &self.guessed {
            let message = format!("the fact platforms.{platform}.holders.{service} is missing: {remedy}");
            report(&Owner::Service(service.clone()), "spec.mode", message);
        }
        let waits = |plan: &OwnerPlan| plan.problems.iter().any(|it| it.reason == Reason::Progressing);
        if !self.plan.owners.values().any(waits) {
            return missing;
        }
        // The plan does not say which fact it waits for, so each is withheld in turn.
        for (name, variables, other) in [
            ("index", "cluster.index", Fact::Endpoint),
            ("endpoint", "cluster.apiServer or cluster.kubeconfigSecret.key", Fact::Index),
        ] {
            let trial = Preview::new(self.input, self.setting, platform, self.spec, &[other]).plan;
            let lacking = trial.fleet().members.values().filter(|it| it.index.is_none() || it.endpoint.is_none());
            let lacking = on(&lacking.map(|member| member.name.clone()).collect());
            for (owner, _) in trial.owners.iter().filter(|(_, plan)| waits(plan)) {
                report(owner, "spec", format!("reads {variables}, but the fact {name} is missing{lacking}: {remedy}"));
            }
        }
        missing
    }
}

fn on(clusters: &BTreeSet<Name>) -> String {
    let first: Vec<_> = clusters.iter().take(3).map(Name::as_str).collect();
    match clusters.len() {
        0 => String::new(),
        1..=3 => format!(" (for {})", first.join(", ")),
        _ => format!(" (for {} and others)", first.join(", ")),
    }
}

/// The field of its owner's `spec` that a problem comes from, and what to say there.
fn locate<'p>(problem: &'p Problem, spec: &serde_json::Value) -> (String, &'p str) {
    if let Some((field, detail)) = problem.own_field() {
        return (field.to_owned(), detail);
    }
    let object = problem.object().filter(|_| problem.owner().is_none());
    (object.and_then(|key| declaring(spec, "spec", key)).unwrap_or_else(|| "spec".into()), &problem.message)
}

/// The part of a spec that declares an object.
fn declaring(spec: &serde_json::Value, path: &str, key: &Key) -> Option<String> {
    let entries = |field: &'static str| items(spec, path, field);
    let (kind, name) = (key.kind.name(), key.name.as_str());
    let is_it = |manifest: &serde_json::Value| manifest.kind() == kind && manifest.name() == name;
    let resource = entries("resources").find(|(entry, _)| is_it(&entry["manifest"]));
    let list = match kind {
        "Namespace" => "managedNamespaces",
        "Certificate" => "certs",
        _ => "secrets",
    };
    let found = resource.or_else(|| entries(list).find(|(entry, _)| entry["name"] == name)).map(|(_, path)| path);
    found.or_else(|| entries("managedNamespaces").find_map(|(entry, path)| declaring(entry, &path, key)))
}

#[cfg(test)]
mod tests {
    use chandler_core::object::Field;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_problem_is_placed_by_its_parts_whatever_its_text() {
        let (spec, reason) = (json!({ "secrets": [{ "name": "team" }, { "name": "db" }] }), Reason::InvalidSpec);
        let (secret, class) = (Key::new(Kind::Secret, &"shop".into(), "db"), Owner::Class("team".into()));
        for (problem, field, message) in [
            (Problem::at(reason, "spec.values.a b", "no"), "spec.values.a b", "no"),
            (Problem::that(reason, "spec.mode", "is wrong"), "spec.mode", "is wrong"),
            (Problem::new(reason, "no").about(&secret), "spec.secrets[1]", "no"),
            (Problem::new(reason, "spec.mode: no"), "spec", "spec.mode: no"),
            (Problem::new(reason, "special case"), "spec", "special case"),
            (Problem::new(reason, "Secret/shop/db: no"), "spec", "Secret/shop/db: no"),
            (
                Problem::at(reason, Field::of(class, "spec"), "no").about(&secret),
                "spec",
                "NamespaceClass/team: spec: no",
            ),
        ] {
            assert_eq!(locate(&problem, &spec), (field.to_owned(), message));
        }
    }
}
