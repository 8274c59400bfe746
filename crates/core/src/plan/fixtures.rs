//! Inputs for tests of the pure parts.

use std::{collections::BTreeMap, sync::Arc};

use chandler_api::{Name, Pairs, keys};
use internment::ArcIntern;
use serde_json::{Value, json};

use super::{
    Account, Accounts, AdmissionState, Assignment, Endpoint, Fleet, Inputs, Merged, OwnerInput, Plan, Planner, Spec,
    Target, merge,
};
use crate::object::{Category, Key, Kind, Owner, Record};

pub const CLUSTERS: [&str; 3] = ["core1", "core2", "edge1"];

/// The Platform `acme` with three admitted clusters, of which core1 is the primary.
pub struct Scenario {
    pub fleet: Arc<Fleet>,
    pub owner_inputs: Vec<OwnerInput>,
    pub singles: BTreeMap<Name, Assignment>,
    pub accounts: Accounts,
    pub staged: super::StagedNotes,
    planner: Planner,
}

impl Scenario {
    pub fn new() -> Self {
        let clusters = CLUSTERS.map(
            |name| json!({ "name": name, "kubeconfigSecretRef": { "name": name }, "labels": { "tier": &name[..4] } }),
        );
        let spec = json!({
            "provisioner": { "url": "https://provisioner.example.com" },
            "primaryCluster": "core1",
            "clusters": clusters,
        });
        let spec = serde_json::from_value(spec).unwrap();
        let mut fleet = Fleet::from_spec(&"acme".into(), &"uid".into(), &spec, &"chandler-system".into(), None);
        for (member, index) in fleet.members.values_mut().zip(1..) {
            member.admission_state = admitted(&member.name);
            member.index = Some(index);
            member.endpoint = Some(Endpoint {
                url: format!("https://{}.example.com", member.name),
                key: "value".into(),
                tunnel: false,
            });
        }
        Self {
            fleet: fleet.into(),
            owner_inputs: Vec::new(),
            singles: BTreeMap::new(),
            accounts: Accounts::default(),
            staged: BTreeMap::new(),
            planner: Planner::default(),
        }
    }

    /// A changed fleet is a new allocation, as in the operator.
    pub fn fleet_mut(&mut self) -> &mut Fleet {
        self.fleet = Arc::new((*self.fleet).clone());
        Arc::get_mut(&mut self.fleet).unwrap()
    }

    /// Adds or replaces a service, which is enabled unless `spec` says otherwise.
    pub fn service(&mut self, name: &str, mut spec: Value) -> Owner {
        spec["platform"] = "acme".into();
        spec["enabled"] = (spec["enabled"] != false).into();
        self.put(Owner::Service(name.into()), Spec::Service(serde_json::from_value(spec).unwrap()))
    }

    pub fn namespace(&mut self, name: &str, mut spec: Value) -> Owner {
        spec["platform"] = "acme".into();
        self.put(Owner::Namespace(name.into()), Spec::Namespace(serde_json::from_value(spec).unwrap()))
    }

    pub fn class(&mut self, name: &str, mut spec: Value) -> Owner {
        spec["platform"] = "acme".into();
        self.put(Owner::Class(name.into()), Spec::Class(serde_json::from_value(spec).unwrap()))
    }

    /// Adds or replaces a refresh that selects the accounts of [`Self::user_account`], unless `spec` has a selector.
    pub fn refresh(&mut self, name: &str, mut spec: Value) -> Owner {
        spec["platform"] = "acme".into();
        if spec["serviceAccountSelector"].is_null() {
            spec["serviceAccountSelector"] = json!({ "matchLabels": { "deliver": "yes" } });
        }
        self.put(Owner::Refresh(name.into()), Spec::Refresh(serde_json::from_value(spec).unwrap()))
    }

    /// Adds an account that Chandler did not make, with any further `metadata`.
    pub fn user_account(&mut self, namespace: &str, name: &str, mut metadata: Value) {
        metadata["uid"] = format!("uid-{name}").into();
        metadata["labels"]["deliver"] = "yes".into();
        let key = Key::new(Kind::ServiceAccount, &namespace.into(), name);
        self.accounts.set(&key.namespace, &key.name, Account::read(&key, &json!({ "metadata": metadata })));
    }

    pub fn put(&mut self, owner: Owner, spec: Spec) -> Owner {
        self.owner_inputs.retain(|owner_input| owner_input.owner != owner);
        self.owner_inputs.push(OwnerInput {
            owner: owner.clone(),
            created: None,
            spec: spec.into(),
            render_cache: None,
            resolved: None,
            revision_map: None,
            restrictions: Default::default(),
        });
        owner
    }

    pub fn inputs(&self) -> Inputs<'_> {
        Inputs {
            fleet: &self.fleet,
            owner_inputs: &self.owner_inputs,
            singles: &self.singles,
            accounts: &self.accounts,
            staged: &self.staged,
        }
    }

    /// Plans with the one planner that has seen all earlier states.
    pub fn plan(&mut self) -> Arc<Plan> {
        let mut planner = std::mem::take(&mut self.planner);
        let plan = planner.plan(&self.inputs());
        self.planner = planner;
        plan
    }

    /// Makes the `eso-*` accounts what the plan wants, as the provisioner's worker would.
    pub fn apply_accounts(&mut self, plan: &Plan) {
        let mut wanted = BTreeMap::new();
        for (key, claims) in plan.claims(&Target::Provisioner) {
            if let Merged::Wanted(desired, _) = merge(key, &claims, None, plan, &Target::Provisioner, false)
                && key.kind == Kind::ServiceAccount
                && desired.class() == Category::Access
            {
                let cluster = &claims[0].clusters[0];
                wanted.insert(key.clone(), account(cluster, desired.record));
            }
        }
        let existing =
            self.accounts.iter().map(|(namespace, name, _)| Key::new(Kind::ServiceAccount, namespace, name.clone()));
        for key in existing.chain(wanted.keys().cloned()).collect::<Vec<_>>() {
            self.accounts.set(&key.namespace, &key.name, wanted.get(&key).cloned());
        }
        self.accounts.forget_revoked(plan);
    }
}

pub fn admitted(cluster: &str) -> AdmissionState {
    AdmissionState::Admitted { identity: format!("uid-{cluster}").into(), is_provisioner: false, taken_from: None }
}

fn account(cluster: &str, record: Record) -> Account {
    let labels = [(keys::PLATFORM, "acme"), (keys::CLUSTER, cluster)];
    Account {
        live: None,
        uid: "uid".into(),
        labels: ArcIntern::new(labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect::<Pairs>()),
        secret_name: None,
        record: Some(ArcIntern::new(record)),
        cluster_uid: Some(format!("uid-{cluster}").into()),
        applied: true,
        sealed: true,
    }
}
