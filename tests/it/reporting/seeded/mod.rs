//! A fleet goes through random faults, undos and suspensions. After each step, all that reports on it must agree with
//! the members. `CHANDLER_SEED` chooses the steps, and `CHANDLER_STEPS` how many.

mod agreement;
mod pages;

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use testbed::{Auth, Route, WebView};

use super::*;

/// The first goes out in stages, and the second at once.
const SERVICES: [&str; 2] = ["web", "dns"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Link {
    Sound,
    Down,
    /// It refuses one of each service's objects.
    Refusing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Quality {
    Good,
    BadImage,
    Unpublished,
}

#[derive(Debug)]
enum Step {
    Release(&'static str, Quality),
    Undo(&'static str),
    /// Suspends it, or else resumes it.
    Toggle(String),
    Link(usize, Link),
    Restart,
}

/// What the test has done.
struct World {
    bench: Bench,
    site: Site,
    view: WebView,
    links: [Link; 3],
    /// As the commands name them.
    suspended: BTreeSet<String>,
    /// By service, the version in its spec.
    specs: BTreeMap<&'static str, (String, Quality)>,
    undone: BTreeSet<&'static str>,
    /// By version.
    digests: BTreeMap<String, String>,
}

impl World {
    /// The more faults stand, the likelier one is mended, so that most steps find some cluster at work.
    fn choose(&self, random: &mut fastrand::Rng) -> Step {
        let broken = (0..3).filter(|at| self.links[*at] != Link::Sound).map(|at| Step::Link(at, Link::Sound));
        if let Some(mend) = broken.chain(self.suspended.iter().cloned().map(Step::Toggle)).nth(random.usize(..5)) {
            return mend;
        }
        let (service, at) = (SERVICES[random.usize(..2)], random.usize(..3));
        match random.u8(..18) {
            0..4 => Step::Release(service, Quality::Good),
            4..6 => Step::Release(service, Quality::BadImage),
            6 => Step::Release(service, Quality::Unpublished),
            7..10 => Step::Undo(service),
            10..12 => Step::Toggle(format!("cluster/{}", self.bench.workloads[at].name)),
            12 => Step::Toggle(if random.bool() { format!("service/{service}") } else { "platform/acme".to_owned() }),
            13..15 => Step::Link(at, Link::Down),
            15..17 => Step::Link(at, Link::Refusing),
            _ => Step::Restart,
        }
    }

    async fn take(&mut self, step: Step) {
        match step {
            Step::Release(name, quality) => self.release(name, quality).await,
            Step::Undo(name) => {
                let output = command(&self.bench, &format!("rollout undo service/{name}")).await;
                assert!(output.status.success() || output.stderr.contains("no earlier revision"), "{}", output.stderr);
                self.undone.extend(output.status.success().then_some(name));
            }
            Step::Toggle(subject) => {
                let verb = if self.suspended.remove(&subject) { "resume" } else { "suspend" };
                command(&self.bench, &format!("{verb} {subject}")).await.success();
                self.suspended.extend((verb == "suspend").then_some(subject));
            }
            Step::Link(at, link) => {
                let cluster = &self.bench.workloads[at];
                cluster.proxy.heal().await;
                match link {
                    Link::Sound => {}
                    Link::Down => cluster.proxy.refuse().await,
                    Link::Refusing => refuse_writes(cluster, "-second"),
                }
                is_reachable(&self.bench, cluster, link != Link::Down).await;
                self.links[at] = link;
            }
            Step::Restart => {
                self.bench.operator.kill();
                self.bench.operator.restart();
            }
        }
    }

    async fn release(&mut self, name: &'static str, quality: Quality) {
        let version = format!("v{}", self.digests.len());
        let image =
            if quality == Quality::BadImage { format!("{BAD_IMAGE}:{version}") } else { format!("app:{version}") };
        let settings = |part| config_map("default", &format!("{name}-{part}"), json!({ "version": version }));
        let objects = [settings("first"), settings("second"), deployment(name, &image)];
        let mut source = file(&self.site, "app", objects.map(|it| format!("---\n{it}\n")).concat());
        if quality == Quality::Unpublished {
            source["url"] = missing(&self.site)["url"].take();
        }
        self.digests.insert(version.clone(), source["digest"].as_str().unwrap().to_owned());
        let mut spec = json!({ "sources": [source] });
        if name == SERVICES[0] {
            spec["rollout"] = with_approval();
            (spec["rollout"]["timeout"], spec["rollout"]["stages"][1]["approval"]) = ("3s".into(), false.into());
        }
        self.bench.provisioner.apply(service(name, spec)).await;
        self.specs.insert(name, (version, quality));
        self.undone.remove(name);
    }
}

#[tokio::test]
async fn the_view_the_commands_and_the_statuses_agree_with_the_members_after_each_random_step() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse::<u64>().expect(name));
    let (seed, steps) = (setting("CHANDLER_SEED", 1), setting("CHANDLER_STEPS", 20));
    println!("CHANDLER_SEED={seed}");
    let bench = Bench::start().await;
    let _pods = join_all(bench.workloads.iter().map(Cluster::run_pods)).await;
    let view = WebView::start(BINARY, &bench.provisioner.kubeconfig(Route::Proxied, Auth::AdminToken)).await;
    let (suspended, specs, undone, digests) = Default::default();
    let mut world =
        World { bench, site: Site::http().await, view, links: [Link::Sound; 3], suspended, specs, undone, digests };
    for name in SERVICES {
        world.release(name, Quality::Good).await;
    }
    for name in SERVICES {
        ready(&world.bench, SERVICE, name).await;
    }
    let (mut random, began) = (fastrand::Rng::with_seed(seed), std::time::Instant::now());
    for at in 1..=steps {
        let step = world.choose(&mut random);
        println!("{at}: {step:?}");
        world.take(step).await;
        let states =
            eventually(&format!("all agree after step {at} of seed {seed}"), async || world.agrees().await).await;
        println!("    {states} ({:.0?})", began.elapsed());
    }
}
