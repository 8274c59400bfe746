//! A fleet in memory: the real ledger, planner and reconcilers, with each cluster played by a map.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{Name, keys};
use jiff::{SignedDuration, Timestamp};
use parking_lot::RwLock;
use serde_json::{Value, json};

use crate::{
    json::ObjectExt,
    ledger::{self, ClusterInfo, ConnectionState, Ledger, LedgerInputs, Membership, PendingApproval, Report, Reports},
    object::{Key, Kind, Live, Served, SigningKey},
    plan::{Accounts, AdmissionState, Assignment, Fleet, Member, Plan, Target, fixtures::Scenario},
    reconcile::{Action, DesiredState, Done, Observation, Op, Reconciler, SyncReport, VolumeCheck, new_epoch},
    secrets::SourceSecrets,
};

pub struct Simulation {
    pub scenario: Scenario,
    pub listed: Fleet,
    pub ledger: Ledger,
    pub drivers: BTreeMap<Name, Driver>,
    pub waiting: BTreeSet<PendingApproval>,
    pub approved: Option<String>,
    pub now: Timestamp,
    pub budget: u32,
    pub source_secrets: Arc<RwLock<SourceSecrets>>,
    accounts: Arc<RwLock<Accounts>>,
    pub key: Arc<SigningKey>,
    plan: Option<Arc<Plan>>,
}

#[derive(Default)]
pub struct Driver {
    pub report: Report,
    pub reconciler: Option<Reconciler>,
    pub objects: BTreeMap<Key, Value>,
    /// The writes that it has carried out.
    pub log: BTreeSet<String>,
    /// What it has deleted, and whether the writer was to protect its volumes first.
    pub deleted: Vec<(Key, bool)>,
    /// Each source Secret and key that it has been given a `Direct` copy of.
    pub copied: BTreeSet<(Key, Name)>,
    /// It answers no write, and lists only when it likes.
    pub is_hostile: bool,
    version: u64,
}

impl Simulation {
    pub fn new() -> Self {
        let scenario = Scenario::new();
        let listed = Fleet { members: BTreeMap::new(), ..(*scenario.fleet).clone() };
        let (ledger, drivers, waiting, approved, plan, source_secrets, accounts) = Default::default();
        let key = Arc::new(SigningKey::generate());
        let mut simulation = Self {
            scenario,
            listed,
            ledger,
            drivers,
            waiting,
            approved,
            now: Timestamp::UNIX_EPOCH,
            budget: 3,
            source_secrets,
            accounts,
            key,
            plan,
        };
        ["core1", "core2", "edge1"].into_iter().for_each(|name| simulation.join(name));
        simulation.tick();
        simulation
    }

    pub fn join(&mut self, name: &str) {
        let like = Scenario::new().fleet.members["core2"].clone();
        let member = Member { name: name.into(), index: None, admission_state: AdmissionState::Unknown, ..like };
        self.listed.members.insert(name.into(), member);
        let data = json!({ "platform": "acme", "cluster": name, "lastIndex": self.ledger.last_index.to_string() });
        let cluster_info = ClusterInfo {
            identity: format!("uid-{name}").into(),
            membership: Membership::read(&json!({ "data": data })),
            ..ClusterInfo::default()
        };
        self.drivers.entry(name.into()).or_default().report.connection = ConnectionState::Up(cluster_info);
    }

    pub fn leave(&mut self, name: &str) {
        self.listed.members.remove(name);
        self.drivers.remove(name);
    }

    pub fn make_primary(&mut self, name: &str) {
        self.listed.primary = Assignment::held_by(Some(name.into()));
    }

    /// Five seconds pass, in which the coordinator and the workers come to rest.
    pub fn tick(&mut self) {
        for _ in 0..5 {
            let desired_state = self.coordinate();
            let provisioner =
                Provisioner { key: &self.key, source_secrets: &self.source_secrets, accounts: &self.accounts };
            for (name, driver) in &mut self.drivers {
                driver.sync_report(name, &desired_state, &provisioner, self.now);
            }
        }
        self.now += SignedDuration::from_secs(5);
    }

    fn coordinate(&mut self) -> Arc<DesiredState> {
        let plan_version = self.plan.as_ref().map_or(0, |plan| plan.version);
        let mut reports = Reports {
            provisioner: Report { sync_report: Some(SyncReport::default().into()), plan_version, ..Report::default() }
                .into(),
            members: self.drivers.iter().map(|(name, driver)| (name.clone(), driver.report.clone().into())).collect(),
        };
        reports.give_up_on_the_slow(self.now);
        let inputs = LedgerInputs {
            requested: &Default::default(),
            listed: &self.listed,
            order: &Vec::from_iter(self.listed.members.keys().cloned()),
            generation: 1,
            deletion_budget: self.budget,
            approved: self.approved.as_deref(),
            reports: &reports,
            plan: self.plan.as_deref(),
            now: self.now,
        };
        let (next, findings) = ledger::advance(self.ledger.clone(), &inputs);
        let fleet = next.enrol(self.listed.clone(), &reports, &findings.refused, &"uid-provisioner".into());
        if *self.scenario.fleet != fleet {
            self.scenario.fleet = fleet.into();
        }
        self.scenario.singles.clone_from(&next.singles);
        (self.ledger, self.waiting) = (next, findings.waiting);
        self.ledger.restrictions.attach_to(&mut self.scenario.owner_inputs);
        let plan = self.scenario.plan();
        if self.plan.replace(plan.clone()).is_none_or(|before| !Arc::ptr_eq(&before, &plan)) {
            self.scenario.apply_accounts(&plan);
            let mut accounts = self.accounts.write();
            *accounts = Accounts::default();
            for (namespace, name, account) in self.scenario.accounts.iter() {
                accounts.set(namespace, name, Some(account.clone()));
            }
        }
        let (permitted, held, gates) = (self.ledger.permitted(), self.ledger.held(), ledger::gates(&plan, &reports));
        Arc::new(DesiredState {
            plan,
            permitted,
            held,
            gates,
            provisioner_journal: Default::default(),
            provisioner_kinds: BTreeSet::new(),
        })
    }
}

/// What the workers know of the provisioner.
struct Provisioner<'a> {
    key: &'a Arc<SigningKey>,
    source_secrets: &'a Arc<RwLock<SourceSecrets>>,
    accounts: &'a Arc<RwLock<Accounts>>,
}

impl Driver {
    fn sync_report(
        &mut self,
        name: &Name,
        desired_state: &Arc<DesiredState>,
        provisioner: &Provisioner,
        now: Timestamp,
    ) {
        let admitted = desired_state.plan.fleet().members[name].identity();
        match self.report.cluster_info().map(|it| &it.identity).filter(|identity| admitted == Some(identity)).cloned() {
            Some(identity) => {
                let mut reconciler =
                    self.reconciler.take().unwrap_or_else(|| self.connect(name, identity, desired_state, provisioner));
                reconciler.follow(desired_state.clone());
                reconciler.report(now);
                while let Some(op) = reconciler.next_op(now) {
                    if !self.is_hostile {
                        reconciler.finish(&op.key.clone(), self.execute(op), now);
                    }
                }
                if reconciler.is_warm() {
                    (self.report.sync_report, self.report.plan_version) =
                        (Some(reconciler.report(now).into()), desired_state.plan.version);
                }
                self.reconciler = Some(reconciler);
            }
            None => (self.reconciler, self.report.plan_version) = (None, 0),
        }
        self.report.keep_time(now);
    }

    fn connect(
        &self,
        name: &Name,
        identity: Name,
        desired_state: &Arc<DesiredState>,
        provisioner: &Provisioner,
    ) -> Reconciler {
        let mut reconciler = Reconciler::new(
            Target::Member(name.clone()),
            identity,
            provisioner.key.clone(),
            provisioner.accounts.clone(),
            desired_state.clone(),
            &[
                Kind::ConfigMap,
                Kind::VolumeClaim,
                Kind::new("apps", "Deployment"),
                Kind::new("apps", "StatefulSet"),
                Kind::new("example.com", "Database"),
            ]
            .into(),
        )
        .with_source_secrets(provisioner.source_secrets.clone());
        let namespaced = || Served { plural: Name::default(), namespaced: true, versions: vec!["v1".into()] };
        for kind in reconciler.kinds().cloned().collect::<Vec<_>>() {
            reconciler
                .observe(&kind, Observation::Served(Some(Served::fixed(&kind).unwrap_or_else(namespaced).into())));
            reconciler.observe(&kind, if self.is_hostile { Observation::Init } else { Observation::InitDone });
        }
        reconciler
    }

    fn execute(&mut self, Op { key, action, .. }: Op) -> Done {
        let (verb, done) = match action {
            Action::Apply(mut apply) => {
                if let Some(mint) = &apply.mint {
                    let (issued, epoch) = (Timestamp::UNIX_EPOCH, new_epoch(Timestamp::UNIX_EPOCH, &mint.account_uid));
                    apply.manifest.set_annotation(keys::ISSUED_AT, issued.to_string());
                    apply.manifest.set_annotation(keys::EXPIRES_AT, (issued + mint.settings.ttl).to_string());
                    apply.manifest.set_annotation(keys::TOKEN_EPOCH, epoch.as_str());
                }
                let keys = apply.manifest.data().as_object().into_iter().flat_map(|data| data.keys());
                self.copied.extend(keys.filter_map(|key| Some((apply.source()?.clone(), key.into()))));
                ("apply", Done::Written(self.store(&key, apply.manifest)))
            }
            Action::Release { .. } => ("release", Done::Written(self.store(&key, json!({})))),
            Action::Delete { volumes, .. } => {
                self.objects.remove(&key);
                self.deleted.push((key.clone(), volumes == VolumeCheck::Required));
                ("delete", Done::Found(None))
            }
            Action::Orphan { .. } => {
                self.objects.remove(&key);
                ("orphan", Done::Found(None))
            }
            _ => unreachable!("nothing is restarted, and every record is sealed"),
        };
        self.log.insert(format!("{verb} {key}"));
        done
    }

    pub fn store(&mut self, key: &Key, mut object: Value) -> Box<Live> {
        self.version += 1;
        object["metadata"]["uid"] = key.to_string().into();
        object["metadata"]["resourceVersion"] = self.version.to_string().into();
        self.objects.insert(key.clone(), object);
        Live::read(key, &self.objects[key]).into()
    }
}
