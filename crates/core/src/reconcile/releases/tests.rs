//! The operations of a release, with core1 played by a map.

use std::{collections::BTreeMap, sync::Arc};

use chandler_api::Reason;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::{
    object::{Digest, Journal, Key, Kind, Live, Owner, Problem, RenderMode, Served, SigningKey},
    plan::{BundleBuilder, DeleteHooks, RenderCache, Rendering, Target, fixtures::Scenario},
    reconcile::{Action, Deletion, DeletionTarget, DesiredState, Done, Observation, Op, Reconciler, SyncReport},
};

/// The service `app` on core1. Its chart has the ConfigMap `main`, and hooks.
struct Member {
    scenario: Scenario,
    reconciler: Option<Reconciler>,
    signing_key: Arc<SigningKey>,
    journal: Arc<Journal>,
    objects: BTreeMap<Key, Value>,
    version: u64,
    permitted: Vec<DeletionTarget>,
    /// Applies to objects of this name fail.
    refused: &'static str,
    now: Timestamp,
    report: SyncReport,
}

fn app() -> Owner {
    Owner::Service("app".into())
}

fn job_kind() -> Kind {
    Kind::new("batch", "Job")
}

fn key(kind: Kind, name: &str) -> Key {
    Key::new(kind, &"default".into(), name)
}

fn job(name: &str, events: &str) -> Value {
    let metadata = json!({ "name": name, "annotations": { "helm.sh/hook": events } });
    json!({ "apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {} })
}

fn config_map(name: &str, annotations: Value) -> Value {
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name, "annotations": annotations } })
}

impl Member {
    fn new() -> Self {
        let (reconciler, journal, objects, permitted, report) = Default::default();
        let (scenario, signing_key, now) = (Scenario::new(), SigningKey::generate().into(), Timestamp::UNIX_EPOCH);
        let mut member = Self {
            scenario,
            reconciler,
            signing_key,
            journal,
            objects,
            version: 1,
            permitted,
            refused: "",
            now,
            report,
        };
        member.store(&Key::cluster_scoped(Kind::Namespace, "default"), json!({ "metadata": { "name": "default" } }));
        member
    }

    /// `patches` are the service's.
    fn declare(&mut self, mode: RenderMode, hooks: &[Value], patches: Value) {
        let helm = json!({ "repository": "https://charts.example.com", "chart": "app", "version": "1.0.0" });
        let sources = json!([{ "name": "app", "helm": helm }]);
        self.scenario.service("app", json!({ "clusterNames": ["core1"], "sources": sources, "patches": patches }));
        let mut builder = BundleBuilder::new("sha256:0", &"default".into(), true);
        for object in hooks.iter().cloned().chain([config_map("main", json!({}))]) {
            builder.add("the chart", object).unwrap();
        }
        let (id, input, problems, secrets, foreign) = Default::default();
        let rendering = Rendering { bundle: builder.finish().unwrap(), id, input, mode, problems, secrets, foreign };
        let mut cache = RenderCache::default();
        for render_input in self.scenario.plan().owners[&app()].sources.as_ref().unwrap().render_inputs.keys() {
            cache.set_rendering(&"core1".into(), render_input, Ok(rendering.clone()));
        }
        self.scenario.owner_inputs[0].render_cache = Some(cache.into());
    }

    /// Starts the operator anew on the journal that 0.1.0 leaves after an install, or with `is_upgraded` after an upgrade.
    fn move_over(&mut self, hooks: &[Value], is_upgraded: bool, noted: &[Key]) {
        let (mut journal, version) = (Journal::default(), Digest::of(["0.1.0"]));
        journal.note(&app(), Digest::of(["app", "app"]), if is_upgraded { Digest::default() } else { version });
        noted.iter().for_each(|key| journal.note(&app(), key.digest(), version));
        (self.journal, self.reconciler) = (journal.into(), None);
        self.declare(RenderMode::ClientOnly, hooks, json!([]));
    }

    /// Carries out all that the reconciler asks for, and returns the names of what it applied.
    fn run(&mut self) -> Vec<String> {
        let permit = |subject: &DeletionTarget| Deletion { subject: subject.clone(), cluster: "core1".into() };
        let (held, gates, provisioner_kinds, provisioner_journal) = Default::default();
        let (plan, permitted) = (self.scenario.plan(), self.permitted.iter().map(permit).collect());
        let desired = Arc::new(DesiredState { plan, permitted, held, gates, provisioner_kinds, provisioner_journal });
        let mut reconciler = self.reconciler.take().unwrap_or_else(|| self.start(desired.clone()));
        reconciler.follow(desired);
        let mut applied = Vec::new();
        loop {
            self.report = reconciler.report(self.now);
            let is_stored = std::mem::replace(&mut self.journal, self.report.journal.clone()) == self.journal;
            reconciler.set_stored_journal(&self.journal);
            match reconciler.next_op(self.now) {
                Some(Op { key, action, .. }) => {
                    let is_applied = matches!(action, Action::Apply(_)) && key.name != self.refused;
                    applied.extend(is_applied.then(|| key.name.to_string()));
                    reconciler.finish(&key, self.carry_out(&key, action), self.now);
                }
                None if is_stored && !reconciler.has_news() => break,
                None => {}
            }
        }
        self.reconciler = Some(reconciler);
        applied
    }

    fn start(&self, desired: Arc<DesiredState>) -> Reconciler {
        let (target, recorded) = (Target::Member("core1".into()), [Kind::ConfigMap, job_kind()].into());
        let mut reconciler =
            Reconciler::new(target, "uid-core1".into(), self.signing_key.clone(), Arc::default(), desired, &recorded)
                .remembering(&self.journal);
        let jobs = Served { plural: "jobs".into(), namespaced: true, versions: vec!["v1".into()] };
        for kind in reconciler.kinds().cloned().collect::<Vec<_>>() {
            let served = Served::fixed(&kind).or_else(|| (kind == job_kind()).then(|| jobs.clone()));
            reconciler.observe(&kind, Observation::Served(served.map(Arc::new)));
            for (key, object) in self.objects.iter().filter(|(key, _)| key.kind == kind) {
                reconciler.observe(&kind, Observation::Apply(key.clone(), Live::read(key, object).into()));
            }
            reconciler.observe(&kind, Observation::InitDone);
        }
        reconciler
    }

    fn carry_out(&mut self, key: &Key, action: Action) -> Done {
        match action {
            Action::Apply(_) if key.name == self.refused => Done::Failed(Problem::new(Reason::ApplyFailed, "refused")),
            Action::Apply(apply) => Done::Written(self.store(key, apply.manifest)),
            Action::Release { .. } => Done::Written(self.store(key, json!({}))),
            Action::Delete { uid, .. } => {
                self.objects.remove(key);
                Done::Deleted(uid)
            }
            Action::ReadDeleteHooks { checksum, .. } => {
                Done::Read(DeleteHooks::read(key, &self.objects[key], &checksum).unwrap().into())
            }
            _ => unreachable!("{key} is no copy, and its record is sealed"),
        }
    }

    fn store(&mut self, key: &Key, mut object: Value) -> Box<Live> {
        self.version += 1;
        object["metadata"]["uid"] = key.to_string().into();
        object["metadata"]["resourceVersion"] = self.version.to_string().into();
        self.objects.insert(key.clone(), object);
        Live::read(key, &self.objects[key]).into()
    }

    fn succeed(&mut self, name: &str) {
        let key = key(job_kind(), name);
        let mut job = self.objects[&key].clone();
        job["status"] = json!({ "conditions": [{ "type": "Complete", "status": "True" }] });
        let live = self.store(&key, job);
        self.reconciler.as_mut().unwrap().observe(&job_kind(), Observation::Apply(key, live));
    }

    fn is_ready(&self) -> bool {
        self.report.owner_progress.values().all(|it| !it.unready)
    }

    fn problem(&self, reason: Reason) -> Option<&Problem> {
        self.report.owner_progress.values().flat_map(|it| &it.problems).find(|it| it.reason == reason)
    }
}

/// A member that has the chart's ConfigMap `main`, and none of its hooks.
fn supplied() -> Member {
    let mut member = Member::new();
    member.declare(RenderMode::Install, &[], json!([]));
    assert_eq!(member.run(), ["main"]);
    member
}

#[test]
fn an_inherited_release_that_was_stuck_before_its_post_hook_runs_that_after_its_objects() {
    for (is_upgraded, expected) in [(false, "seed"), (true, "announce")] {
        let hooks =
            [job("migrate", "pre-install,pre-upgrade"), job("seed", "post-install"), job("announce", "post-upgrade")];
        let mut member = Member { refused: "main", ..Member::new() };
        member.move_over(&hooks, is_upgraded, &[key(job_kind(), "migrate")]);
        assert_eq!(member.run(), [""; 0]);

        (member.refused, member.reconciler) = ("", None);
        assert_eq!(member.run(), ["main", expected]);
        assert!(!member.is_ready());
        member.succeed(expected);
        member.run();
        assert!(member.is_ready());
    }
}

#[test]
fn an_inherited_install_that_a_patch_mends_is_still_an_install() {
    let hooks = [job("migrate", "pre-install,pre-upgrade"), job("seed", "post-install")];
    let mut member = Member { refused: "main", ..Member::new() };
    member.move_over(&hooks, false, &[key(job_kind(), "migrate")]);
    member.run();

    member.refused = "";
    let patch = json!({ "target": { "kind": "ConfigMap" }, "patch": { "data": { "mended": "yes" } } });
    member.declare(RenderMode::ClientOnly, &hooks, json!([patch]));
    assert_eq!(member.run(), ["main", "seed"]);
}

#[test]
fn an_inherited_release_runs_only_the_post_hooks_that_are_neither_there_nor_noted() {
    let transient = json!({ "helm.sh/hook": "post-install", "helm.sh/hook-delete-policy": "hook-succeeded" });
    let hooks = [job("first", "post-install"), config_map("second", transient), job("third", "post-install")];
    let noted = [key(job_kind(), "first"), key(Kind::ConfigMap, "second"), key(job_kind(), "third")];
    for (finished, expected) in [(3, &[][..]), (2, &["third"]), (1, &["second", "third"]), (0, &["first"])] {
        let mut member = supplied();
        member.move_over(&hooks, false, &noted[..finished]);
        assert_eq!(member.run().into_iter().filter(|it| it != "main").collect::<Vec<_>>(), expected);
        assert_eq!(member.is_ready(), expected.is_empty());
    }
}

#[test]
fn a_delete_hook_that_has_not_finished_in_five_minutes_keeps_the_objects_until_it_is_skipped() {
    let (mut member, main) = (Member::new(), key(Kind::ConfigMap, "main"));
    member.declare(RenderMode::Install, &[job("backup", "pre-delete")], json!([]));
    member.run();
    member.scenario.owner_inputs.clear();
    member.permitted.push(DeletionTarget::Service("app".into()));
    assert_eq!(member.run(), ["backup"]);

    let skip = DeletionTarget::DeleteHooks("default/app".into());
    for (seconds, is_over) in [(299, false), (1, true)] {
        member.now += SignedDuration::from_secs(seconds);
        member.run();
        assert_eq!(member.report.needs.iter().any(|it| it.subject == skip), is_over);
    }
    let held = member.problem(Reason::DeletionHeld).unwrap();
    assert!(held.message.contains("Job/default/backup") && held.message.contains("within 5 minutes"), "{held:?}");
    assert!(member.objects.contains_key(&main));

    member.permitted.push(skip);
    member.run();
    assert!(!member.objects.contains_key(&main));
}
