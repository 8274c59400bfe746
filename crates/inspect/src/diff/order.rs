//! In which order a change would arrive.

use std::collections::BTreeMap;

use chandler_api::{Name, RolloutStage, RolloutWindow};
use chandler_core::{
    inputs::{Parsed, parse_spec},
    json::ObjectExt,
    object::Owner,
    plan::{Plan, ResolvedByService, Revision, RolloutStrategy},
};
use serde::Serialize;

use crate::{live::OwnObjects, rollout::rollout_of};

const CLUSTERS_IN_A_LINE: usize = 8;

#[derive(PartialEq, Serialize)]
pub struct ArrivalOrder {
    pub object: Owner,
    /// `None` where it depends on something that was not read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// Why nothing would arrive for now.
    #[serde(skip_serializing_if = "Option::is_none")]
    held: Option<&'static str>,
    stages: Vec<OrderedStage>,
}

#[derive(PartialEq, Serialize)]
struct OrderedStage {
    #[serde(flatten)]
    spec: RolloutStage,
    clusters: Vec<Name>,
}

/// For each service and class whose content would not be on all of its clusters at once.
pub fn arrival_orders(own: &OwnObjects, plan: &Plan, resolved: &ResolvedByService) -> Vec<ArrivalOrder> {
    let fleet = plan.fleet();
    let order = |(owner, object): (&Owner, &serde_json::Value)| {
        let (Ok(Parsed::Spec(spec)), Some(planned)) = (parse_spec(owner, object.spec()), plan.owners.get(owner)) else {
            return None;
        };
        let resolved = resolved.get(owner.name()).filter(|_| matches!(owner, Owner::Service(_)));
        let revision = Revision::of(&spec, fleet.model.as_deref().ok(), resolved)?.id.to_string();
        let status = rollout_of(object).unwrap_or_default();
        let is_everywhere = status.revision.as_ref() == Some(&revision) && status.stage.is_none() && !status.paused;
        let held = match status.withdrawn_revision.as_ref() == Some(&revision) {
            true => Some("this revision was undone or rolled back, and applying it again does not bring it back"),
            false => status.paused.then_some("it is paused, and nothing arrives before `chandler rollout resume`"),
        };
        let mut stages = BTreeMap::new();
        if let RolloutStrategy::Staged(all) = &planned.strategy {
            for member in plan.clusters_of(owner) {
                let at = all.of(member);
                let new = || OrderedStage { spec: all.all[at].spec.clone(), clusters: Vec::new() };
                stages.entry(at).or_insert_with(new).clusters.push(member.name.clone());
            }
        }
        let stages: Vec<_> = stages.into_values().collect();
        (!is_everywhere && (held.is_some() || !stages.is_empty())).then(|| ArrivalOrder {
            object: owner.clone(),
            revision: Some(revision),
            held,
            stages,
        })
    };
    own.owned_by(&fleet.name).filter_map(order).collect()
}

impl ArrivalOrder {
    pub fn text(&self) -> String {
        let stages: String = self.stages().zip(1..).map(|(stage, at)| format!("  {at}. {stage}\n")).collect();
        format!("{}\n{stages}", self.headline())
    }

    pub fn headline(&self) -> String {
        let revision = self.revision.as_ref().map(|id| format!(", revision {id}")).unwrap_or_default();
        format!("{}{revision}: {}", self.object, self.held.unwrap_or("it would arrive in this order"))
    }

    /// A line for each.
    pub fn stages(&self) -> impl Iterator<Item = String> {
        self.stages.iter().map(OrderedStage::text)
    }
}

impl OrderedStage {
    fn text(&self) -> String {
        let (shown, rest) = self.clusters.split_at(self.clusters.len().min(CLUSTERS_IN_A_LINE));
        let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        let RolloutStage { name, soak, approval, max_concurrent, window, .. } = &self.spec;
        let hours = |RolloutWindow { days, from, to, time_zone }: &RolloutWindow| {
            let days: String = days.iter().flatten().map(|day| format!("{day} ")).collect();
            format!("{days}from {from} to {to} {}", time_zone.as_deref().unwrap_or("UTC"))
        };
        let parts = [
            Some(format!("{name}: {}{more}", shown.join(", "))),
            approval.then(|| "after approval".to_owned()),
            window.as_ref().map(hours),
            max_concurrent
                .as_ref()
                .map(|it| format!("{} at a time", serde_json::json!(it).to_string().trim_matches('"'))),
            soak.clone().map(|soak| format!("then a soak of {}", String::from(soak))),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }
}
