//! One Platform's specs before and after the files, and the plans that they come to. Each pair is in that order.

use std::{collections::BTreeMap, sync::Arc};

use chandler_api::{ClusterStatus, Name, OptionalServiceSpec};
use chandler_client::kubeconfig;
use chandler_core::{
    decide::{self, Caller, Decision, Forecast, PlanInputs, Rollouts, SourceContent},
    inputs::{Decoded, ProvisionerFacts, Resource, Resources, Snapshot},
    json::ObjectExt,
    ledger::{Ledger, MemberEntry, Reports},
    object::{Owner, Problem},
    plan::{Accounts, Endpoint, Fleet, Plan, Planner, Spec},
};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::{Setting, config_maps::Models, content::Content};
use crate::{
    diff::{change::Verb, requests},
    live::OwnObjects,
};

/// One of Chandler's own objects that the files make, change or delete.
#[derive(Serialize)]
pub struct SpecChange {
    pub action: Verb,
    pub object: Owner,
    /// For an update.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<String>,
}

pub struct Specs {
    pub name: Name,
    pub snapshots: [Snapshot; 2],
    pub fleets: [Fleet; 2],
    /// Something has changed that any expression may read.
    pub has_new_fleet: bool,
    /// With the fields of the spec that differ.
    pub edits: BTreeMap<Owner, (Verb, Vec<String>)>,
    /// The errors of the models that say only that a ConfigMap cannot be read.
    pub unknown_models: Vec<Problem>,
    /// The `Single` services for which the operator might choose another holder.
    pub guessed: Vec<Name>,
    /// The annotations of Chandler's that the files would change, which steer the operator and are no part of a plan.
    pub annotations: Vec<(Owner, String)>,
    decisions: [Decision; 2],
}

impl Specs {
    /// The ManagedNamespaces of the requests among the files are added to `after`.
    pub(super) async fn read(
        setting: &Setting<'_>,
        name: &Name,
        before: &OwnObjects,
        after: &mut OwnObjects,
        statuses: &BTreeMap<Name, ClusterStatus>,
    ) -> anyhow::Result<Self> {
        after.spec(name)?;
        let Models { models: [old_model, new_model], unknown, may_differ } =
            Models::read(setting, name, [before, &*after]).await?;
        let (operator_namespace, live) = (&setting.provisioner.operator_namespace, before.resources());
        let snapshot =
            |resources: &Resources| Snapshot::new(name, operator_namespace, resources, &ProvisionerFacts::default());
        let identity = Name::new(setting.namespaces.get("kube-system").map_or("", |it| it.uid()));
        let own_ca = setting.provisioner.config.root_cert.as_deref().map(kubeconfig::ca_bundle);
        let decide = |snapshot: &Snapshot, ledger: &Ledger, model| {
            decide::decide(&decide::Inputs {
                snapshot,
                model,
                own_ca: own_ca.as_deref(),
                provisioner: &identity,
                ledger,
                reports: &Reports::default(),
                caller: Caller::Offline,
                now: Timestamp::now(),
            })
        };
        let old = snapshot(&live);
        let old_decision = decide(&old, &Ledger::published(&old, statuses), old_model);
        let mut new = snapshot(&sharing(after.resources(), &live));
        let mut new_decision = decide(&new, &old_decision.ledger, new_model);
        new_decision.ledger.follow_modes_of(&old, &new);
        admit_newcomers(&old_decision.listed, &mut new_decision);
        let fleets = [&old_decision, &new_decision].map(Decision::fleet_after_handovers);
        if let Some(namespaces) = &setting.of_teams {
            requests::grant(after, setting.input, namespaces, &fleets[1])?;
            new = snapshot(&sharing(after.resources(), &live));
        }
        let (edits, annotations) = (edits(name, [&old, &new], [before, &*after]), annotations(setting, before, &new));
        Ok(Self {
            name: name.clone(),
            has_new_fleet: may_differ || fleets[0] != fleets[1],
            snapshots: [old, new],
            fleets,
            edits,
            unknown_models: unknown,
            guessed: Vec::new(),
            annotations,
            decisions: [old_decision, new_decision],
        })
    }

    pub fn is_edited(&self, owner: &Owner) -> bool {
        self.edits.contains_key(owner)
    }

    pub fn spec(&self, owner: &Owner) -> [Option<&Arc<Spec>>; 2] {
        self.snapshots.each_ref().map(|snapshot| match &snapshot.resource(owner)?.spec {
            Decoded::Spec(spec) => Some(spec),
            _ => None,
        })
    }

    pub fn service(&self, name: &Name) -> [Option<&OptionalServiceSpec>; 2] {
        self.spec(&Owner::Service(name.clone()))
            .map(|spec| if let Spec::Service(spec) = &**spec? { Some(spec) } else { None })
    }

    /// Of one side, 0 or 1.
    pub fn forecast(
        &self,
        side: usize,
        planner: &mut Planner,
        content: SourceContent,
        accounts: &Accounts,
    ) -> Forecast {
        let inputs = PlanInputs { snapshot: &self.snapshots[side], reports: &Reports::default(), accounts, content };
        self.decisions[side].forecast_with(planner, &Rollouts::default(), &inputs)
    }

    /// One planner makes both, so that what has not changed is planned once.
    pub(super) fn plan(&mut self, planner: &mut Planner, content: &Content, accounts: &Accounts) -> [Arc<Plan>; 2] {
        let before = self.forecast(0, planner, content.of(0), accounts).plan;
        self.decisions[1].ledger.remember(&before);
        let Forecast { plan, guessed } = self.forecast(1, planner, content.of(1), accounts);
        self.guessed = guessed;
        [before, plan]
    }
}

/// The planner knows an unchanged spec by its allocation.
fn sharing(mut resources: Resources, live: &Resources) -> Resources {
    for (id, resource) in &mut resources {
        if let Some(same) = live.get(id).filter(|it| has_same_spec(it, resource)) {
            *resource = same.clone();
        }
    }
    resources
}

fn has_same_spec(one: &Resource, other: &Resource) -> bool {
    match (&one.spec, &other.spec) {
        (Decoded::Spec(one), Decoded::Spec(other)) => one == other,
        (Decoded::Platform(one, None), Decoded::Platform(other, None)) => one == other,
        _ => false,
    }
}

/// A cluster that the files add is planned as if it had answered, with the next index and an address that stands in.
fn admit_newcomers(before: &Fleet, decision: &mut Decision) {
    let Decision { listed, ledger, .. } = decision;
    for member in listed.members.values().filter(|it| !before.members.contains_key(&it.name)) {
        let index = member.index.unwrap_or(ledger.last_index.saturating_add(1));
        ledger.last_index = ledger.last_index.max(index);
        let endpoint = Some(Endpoint::stand_in(&member.name));
        let entry =
            MemberEntry { identity: "not-known-yet".into(), index: Some(index), endpoint, ..MemberEntry::default() };
        ledger.members.insert(member.name.clone(), entry);
    }
}

fn edits(name: &Name, snapshots: [&Snapshot; 2], own: [&OwnObjects; 2]) -> BTreeMap<Owner, (Verb, Vec<String>)> {
    let platform = Owner::Platform(name.clone());
    let edit = |owner: &Owner| {
        let resources = snapshots.map(|it| if *owner == platform { it.platform.as_ref() } else { it.resource(owner) });
        let verb = match resources {
            [Some(old), Some(new)] if !has_same_spec(old, new) => Verb::Update,
            [None, Some(_)] => return Some((owner.clone(), (Verb::Create, Vec::new()))),
            [Some(_), None] => return Some((owner.clone(), (Verb::Delete, Vec::new()))),
            _ => return None,
        };
        let [old, new] = own.map(|it| it.objects.get(owner).map_or(&Value::Null, |object| object.spec()));
        let fields = [old, new].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
        let mut fields: Vec<_> =
            fields.filter(|it| old.get(it) != new.get(it)).map(|it| format!("spec.{it}")).collect();
        fields.sort();
        fields.dedup();
        Some((owner.clone(), (verb, fields)))
    };
    own.iter().flat_map(|own| own.objects.keys()).filter_map(edit).collect()
}

fn annotations(setting: &Setting, live: &OwnObjects, snapshot: &Snapshot) -> Vec<(Owner, String)> {
    let is_own = |owner: &Owner| {
        snapshot.resource(owner).is_some()
            || snapshot.platform.as_ref().is_some_and(|it| *owner == Owner::Platform(it.platform.clone()))
    };
    let mut changed = Vec::new();
    for (owner, given) in setting.input.objects.iter().filter(|(owner, _)| is_own(owner)) {
        let is_live =
            |pair: (&str, &str)| live.objects.get(owner).is_some_and(|it| it.annotations().any(|it| it == pair));
        let own = given.document.value.annotations().filter(|(key, _)| key.contains("chandler.dev/"));
        changed.extend(own.filter(|pair| !is_live(*pair)).map(|(key, _)| (owner.clone(), key.to_owned())));
    }
    changed
}
