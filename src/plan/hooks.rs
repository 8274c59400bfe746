//! When each object of a chart has its turn.

use serde_json::Value;

use crate::object::{Digest, annotation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChartStage {
    Definitions,
    Before,
    Main,
    After,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    pub stage: ChartStage,
    /// The last stage that needs the object.
    pub through: ChartStage,
}

/// `None` stands for an occasion on which the object is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HookTiming {
    pub install: Option<Turn>,
    pub upgrade: Option<Turn>,
    pub weight: i32,
    pub is_hook: bool,
    /// It is deleted once it has served.
    pub is_transient: bool,
}

/// An object's place in one revision of a chart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChartStep {
    /// Tells this chart from the others on the cluster.
    pub release: Digest,
    pub revision: Digest,
    pub timing: HookTiming,
    /// The chart has hooks, so something may have to wait.
    pub is_ordered: bool,
}

const MAIN: Option<Turn> = Some(Turn { stage: ChartStage::Main, through: ChartStage::Main });

impl HookTiming {
    /// Reads Helm's annotations. `None` for a hook that is for neither an install nor an upgrade.
    pub(super) fn read(manifest: &Value, is_definition: bool, is_run: bool) -> Option<Self> {
        let has = |key, word: &str| {
            annotation(manifest, key).unwrap_or_default().split(',').any(|it| it.trim().eq_ignore_ascii_case(word))
        };
        if annotation(manifest, "helm.sh/hook").is_none() || (is_definition && has("helm.sh/hook", "crd-install")) {
            let first = Some(Turn { stage: ChartStage::Definitions, through: ChartStage::Main });
            let install = if is_definition { first } else { MAIN };
            return Some(Self { install, upgrade: MAIN, weight: 0, is_hook: false, is_transient: false });
        }
        let [install, upgrade] = ["install", "upgrade"].map(|occasion| {
            let stages = [("pre", ChartStage::Before), ("post", ChartStage::After)].into_iter();
            let stages: Vec<_> =
                stages.filter(|(when, _)| has("helm.sh/hook", &format!("{when}-{occasion}"))).collect();
            Some(Turn { stage: stages.first()?.1, through: stages.last()?.1 })
        });
        install.or(upgrade)?;
        let is_transient = !is_definition && has("helm.sh/hook-delete-policy", "hook-succeeded");
        // What stays is an ordinary object on the other occasion, since the workloads may need it.
        let otherwise = MAIN.filter(|_| !is_run && !is_transient);
        let weight = annotation(manifest, "helm.sh/hook-weight").and_then(|it| it.trim().parse().ok()).unwrap_or(0);
        Some(Self {
            install: install.or(otherwise),
            upgrade: upgrade.or(otherwise),
            weight,
            is_hook: true,
            is_transient,
        })
    }

    /// For an object that a chart has twice, as for its install and for its upgrade.
    pub(super) fn and(self, other: Self) -> Self {
        let both = |one: Option<Turn>, other: Option<Turn>| {
            let span = |(a, b): (Turn, Turn)| Turn { stage: a.stage.min(b.stage), through: a.through.max(b.through) };
            one.zip(other).map(span).or(one).or(other)
        };
        Self {
            install: both(self.install, other.install),
            upgrade: both(self.upgrade, other.upgrade),
            weight: if self.is_hook && other.is_hook {
                self.weight.min(other.weight)
            } else {
                self.weight + other.weight
            },
            is_hook: self.is_hook && other.is_hook,
            is_transient: self.is_transient && other.is_transient,
        }
    }
}
