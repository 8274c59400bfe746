//! Random histories of a Platform. A failure names its seed, and the same seed gives the same history.

use std::{collections::BTreeMap, sync::Arc};

use chandler_api::Name;
use fastrand::Rng;

use super::*;
use crate::{
    object::Category,
    plan::{
        AdmissionState, Assignment, Inputs, Planner, Spec,
        fixtures::{CLUSTERS, admitted},
    },
};

const SEEDS: u64 = 40;
const STEPS: usize = 25;
const INGRESS: &str = "istio-ingress";
const NAMESPACES: [&str; 4] = ["red", "blue", INGRESS, "chandler-system"];
const SERVICES: [&str; 3] = ["a", "b", "c"];

struct History {
    rng: Rng,
    scenario: Scenario,
    /// For each owner, the namespaces and the clusters that its spec names, worked out without the planner.
    placed: BTreeMap<Owner, (Vec<&'static str>, Vec<&'static str>)>,
}

/// Calls `check` with the plan after each step of each history.
fn for_every_step(mut check: impl FnMut(&mut History, &Arc<Plan>, &str)) {
    for seed in 0..SEEDS {
        let mut history = History { rng: Rng::with_seed(seed), scenario: Scenario::new(), placed: BTreeMap::new() };
        for step in 0..STEPS {
            history.step();
            let plan = history.scenario.plan();
            check(&mut history, &plan, &format!("seed {seed}, step {step}"));
            if history.rng.bool() {
                history.scenario.apply_accounts(&plan);
            }
        }
    }
}

impl History {
    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    fn some_of<T: Clone>(&mut self, options: &[T]) -> Vec<T> {
        options.iter().filter(|_| self.rng.bool()).cloned().collect()
    }

    fn rarely(&mut self) -> bool {
        self.rng.u8(..6) == 0
    }

    fn step(&mut self) {
        let (cluster, service) = (self.pick(&CLUSTERS), self.pick(&SERVICES));
        match self.rng.u8(..14) {
            0..3 => self.write_namespace(),
            3..7 => self.write_service(service),
            7 => {
                let owner = Owner::Service(service.into());
                self.scenario.owner_inputs.retain(|owner_input| owner_input.owner != owner);
                self.placed.remove(&owner);
            }
            8 => self.garble(service),
            9 => drop(self.scenario.singles.insert(service.into(), Assignment::held_by(Some(cluster.into())))),
            10 => self.scenario.fleet_mut().primary = Assignment::held_by(Some(cluster.into())),
            11 => {
                let admission_state = self.pick(&[admitted(cluster), AdmissionState::Unknown, AdmissionState::Refused]);
                let suspended = self.rarely();
                let member = self.scenario.fleet_mut().members.get_mut(cluster).unwrap();
                (member.admission_state, member.suspended) = (admission_state, suspended);
            }
            _ => {
                let namespace = self.pick(&NAMESPACES);
                self.scenario.accounts.set(&namespace.into(), &format!("eso-reader-{cluster}").into(), None);
            }
        }
    }

    /// The start of a spec, and the clusters that it selects.
    fn placement(&mut self) -> (Value, Vec<&'static str>) {
        let mut spec = json!({ "suspend": self.rarely() });
        let mut clusters = Vec::new();
        let (by_name, by_label) = (self.rng.bool(), self.rng.bool());
        if by_name {
            clusters = self.some_of(&CLUSTERS);
            let mut names: Vec<_> = clusters.iter().map(|name| name.to_uppercase()).collect();
            names.extend(self.rarely().then(|| "misspelt".to_owned()));
            spec["clusterNames"] = names.into();
        }
        if by_label {
            let tier = self.pick(&["core", "edge"]);
            spec["clusterSelector"] = json!({ "matchLabels": { "tier": tier } });
            clusters.extend(CLUSTERS.iter().filter(|name| name.starts_with(tier)));
        }
        (spec, if by_name || by_label { clusters } else { CLUSTERS.into() })
    }

    fn contents(&mut self) -> Value {
        let secrets = self.some_of(&["shared", "own-${{ cluster.name }}"]);
        json!({
            "labels": { self.pick(&["x", "y"]): self.pick(&["1", "2"]) },
            "secrets": secrets.iter().map(|name| json!({ "name": name })).collect::<Value>(),
            "deletionPolicy": self.pick(&["Retain", "Delete"]),
            "secretStore": {
                "enabled": !self.rarely(),
                "writer": self.rarely(),
                "access": self.pick(&[None, Some("Declared"), Some("Namespace")]),
            },
        })
    }

    fn write_namespace(&mut self) {
        let name = self.pick(&NAMESPACES);
        let (mut spec, clusters) = self.placement();
        json_patch::merge(&mut spec, &self.contents());
        self.placed.insert(self.scenario.namespace(name, spec), (vec![name], clusters));
    }

    fn write_service(&mut self, name: &str) {
        let (mut spec, clusters) = self.placement();
        let mut namespaces = self.some_of(&NAMESPACES);
        let declare = |name: &&str| {
            let mut contents = self.contents();
            contents["name"] = (*name).into();
            contents
        };
        spec["managedNamespaces"] = namespaces.iter().map(declare).collect();
        if self.rng.bool() {
            let host = self.pick(&["a.example.com", "b.example.com"]);
            spec["servers"] = json!([{ "name": "web", "hosts": [host], "credentialName": "tls-${{ cluster.name }}" }]);
            namespaces.push(INGRESS);
        }
        let values = ["plain", "${{ cluster.name }}", "${{ platform.primaryCluster }}", "${{ model.missing }}"];
        spec["resources"] = json!([settings(self.pick(&["Workload", "Provisioner"]), self.pick(&values))]);
        spec["mode"] = self.pick(&["All", "All", "Primary", "Single"]).into();
        if self.rarely() {
            spec["dependsOn"] = json!([self.pick(&SERVICES)]);
        }
        if self.rarely() {
            spec["enabled"] = false.into();
            namespaces.clear();
        }
        self.placed.insert(self.scenario.service(name, spec), (namespaces, clusters));
    }

    /// What an unreadable spec names is not known, so its owner may keep what it has been granted.
    fn garble(&mut self, name: &str) {
        let garbled = Spec::Unreadable(crate::object::Problem::new(chandler_api::Reason::InvalidSpec, "garbled"));
        self.placed.remove(&self.scenario.put(Owner::Service(name.into()), garbled));
    }

    fn may_have(&self, cluster: &str, namespace: &str) -> bool {
        let is_placed =
            |(namespaces, clusters): &(Vec<_>, Vec<_>)| namespaces.contains(&namespace) && clusters.contains(&cluster);
        let Scenario { accounts, fleet, .. } = &self.scenario;
        let record = |role| accounts.last_record(fleet, &namespace.into(), &format!("eso-{role}-{cluster}").into());
        let mut granters = ["reader", "writer"].into_iter().filter_map(record).flat_map(|it| it.grants.keys());
        let is_garbled = |owner: &Owner| {
            self.scenario
                .owner_inputs
                .iter()
                .any(|owner_input| owner_input.owner == *owner && matches!(*owner_input.spec, Spec::Unreadable(_)))
        };
        self.placed.values().any(is_placed) || granters.any(is_garbled)
    }
}

fn targets() -> impl Iterator<Item = Target> {
    CLUSTERS.into_iter().map(on).chain([Target::Provisioner])
}

/// The cluster that an `eso-*` account belongs to.
fn cluster_of(account: &str) -> &str {
    account.rsplit('-').next().unwrap()
}

#[test]
fn the_order_of_specs_and_of_claims_does_not_matter() {
    for_every_step(|history, _, at| {
        let plan = Planner::default().plan(&history.scenario.inputs());
        let mut owner_inputs = history.scenario.owner_inputs.clone();
        history.rng.shuffle(&mut owner_inputs);
        assert_eq!(
            Planner::default().plan(&Inputs { owner_inputs: &owner_inputs, ..history.scenario.inputs() }),
            plan,
            "{at}"
        );

        for target in targets() {
            for (key, mut claims) in plan.claims(&target).into_iter().filter(|(_, claims)| claims.len() > 1) {
                let merged = crate::plan::merge(key, &claims, None, &plan, &target, false);
                history.rng.shuffle(&mut claims);
                assert_eq!(crate::plan::merge(key, &claims, None, &plan, &target, false), merged, "{at}");
            }
        }
    });
}

#[test]
fn no_cluster_is_granted_a_namespace_that_it_is_not_placed_in() {
    let mut grants = 0;
    for_every_step(|history, plan, at| {
        let mut granted: Vec<(String, Name)> = Vec::new();
        for target in targets() {
            for (key, claims) in plan.claims(&target) {
                let Merged::Wanted(desired, _) = crate::plan::merge(key, &claims, None, plan, &target, false) else {
                    assert!(
                        claims.iter().all(|claim| claim.body.class() != Category::Access),
                        "{at}: {key} is held up"
                    );
                    continue;
                };
                let manifest = desired.manifest(key, "v1");
                let clusters = match key.kind {
                    Kind::ServiceAccount => vec![cluster_of(&key.name)],
                    Kind::RoleBinding => {
                        let subjects = manifest["subjects"].as_array().unwrap();
                        assert!(subjects.iter().all(|subject| subject["namespace"] == *key.namespace), "{at}");
                        subjects.iter().map(|subject| cluster_of(subject["name"].as_str().unwrap())).collect()
                    }
                    Kind::Secret | Kind::SecretStore | Kind::ExternalSecret => vec![target.member().unwrap().as_str()],
                    _ => Vec::new(),
                };
                granted.extend(clusters.into_iter().map(|cluster| (cluster.to_owned(), key.namespace.clone())));
            }
        }
        for (cluster, namespace) in &granted {
            assert!(history.may_have(cluster, namespace), "{at}: {cluster} is granted {namespace}");
        }
        grants += granted.len();
    });
    assert!(grants > 1000, "the histories grant too little to show anything: {grants}");
}

#[test]
fn a_role_names_only_its_own_clusters_secrets_and_none_opens_a_guarded_namespace() {
    let mut named = 0;
    for_every_step(|_, plan, at| {
        for key in plan.claims(&Target::Provisioner).into_keys().filter(|key| key.kind == Kind::Role) {
            let role = wanted(plan, &Target::Provisioner, key, None).manifest(key, "v1");
            for rule in role["rules"].as_array().unwrap() {
                let Some(names) = rule["resourceNames"].as_array() else {
                    assert_ne!(key.namespace, "chandler-system", "{at}: {role}");
                    continue;
                };
                if names[..] == ["chandler:nothing-declared"] {
                    continue;
                }
                let is_own = |name: &Value| name == "shared" || name.as_str().unwrap().ends_with(cluster_of(&key.name));
                assert!(!names.is_empty() && names.iter().all(is_own), "{at}: {role}");
                named += 1;
            }
        }
    });
    assert!(named > 100, "the histories declare too little to show anything: {named}");
}

#[test]
fn a_planner_that_has_seen_the_history_plans_as_a_fresh_one_does() {
    for_every_step(|history, plan, at| {
        let fresh = Planner::default().plan(&history.scenario.inputs());
        assert_eq!(plan.constraints, fresh.constraints, "{at}");
        assert_eq!(plan.units, fresh.units, "{at}");
        let mut owners = plan.owners.clone();
        owners.values_mut().for_each(|owner| owner.changed_at = fresh.version);
        assert_eq!(owners, fresh.owners, "{at}");
        assert!(Arc::ptr_eq(&history.scenario.plan(), plan), "{at}: nothing changed, yet the plan is new");
    });
}
