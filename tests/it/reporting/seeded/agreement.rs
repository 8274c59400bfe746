//! What the reports must say, worked out from the members' own objects and from what the test has done.

use super::*;

/// One service on one member, read past the proxy.
#[derive(Debug, PartialEq)]
struct Fact {
    cluster: String,
    /// Of the object that is always accepted, and of the one that may be refused.
    first: String,
    second: String,
    is_healthy: bool,
    link: Link,
    is_suspended: bool,
}

impl Fact {
    fn has(&self, version: &str) -> bool {
        self.first == version && self.second == version
    }

    fn is_served(&self) -> bool {
        self.link != Link::Down && !self.is_suspended
    }
}

impl World {
    /// Succeeds once the fleet has settled and all reports are true. Returns a line on what they say.
    pub async fn agrees(&self) -> Result<String> {
        let mut services = Vec::new();
        for name in SERVICES {
            let (facts, object) = (self.facts(name).await?, self.bench.provisioner.try_get(SERVICE, "", name).await?);
            self.check_status(name, &facts, &object)
                .with_context(|| format!("{name}: {facts:?}, {}", object["status"]))?;
            services.push((name, facts, object));
        }
        let (mut status, versions) = tokio::join!(printed(&self.bench, "status"), printed(&self.bench, "versions"));
        let (platform, mut said) = (status["platforms"][0].take(), Vec::new());
        self.check_counts(&platform).await?;
        for (name, facts, object) in &services {
            let column = platform["objects"].as_array().unwrap().iter().find(|it| it["name"] == *name).unwrap();
            let rows: Vec<_> =
                versions["versions"].as_array().unwrap().iter().filter(|it| it["service"] == *name).collect();
            self.check_cells(name, facts, &object["status"], column).with_context(|| format!("{facts:?}, {column}"))?;
            self.check_versions(facts, &rows).with_context(|| format!("{facts:?}, {rows:?}"))?;
            pages::check(&self.view, &platform, column, &object["status"], &rows).await?;
            ensure!(self.facts(name).await? == *facts, "the members changed meanwhile");
            said.push(format!("{name} {} {}", object["status"]["rollout"]["phase"], column["clusters"]));
        }
        Ok(said.join("; ").replace('"', ""))
    }

    async fn facts(&self, name: &str) -> Result<Vec<Fact>> {
        let mut facts = Vec::new();
        for (cluster, link) in self.bench.workloads.iter().zip(self.links) {
            let version = async |part| {
                let object = cluster.try_get("ConfigMap", "default", &format!("{name}-{part}")).await?;
                anyhow::Ok(object["data"]["version"].as_str().unwrap().to_owned())
            };
            let deployment = cluster.try_get("Deployment", "default", name).await?;
            let counts = ["replicas", "updatedReplicas", "availableReplicas"].map(|it| &deployment["status"][it]);
            let is_healthy = !deployment["spec"]["template"].to_string().contains(BAD_IMAGE);
            let is_seen = deployment["status"]["observedGeneration"] == deployment["metadata"]["generation"];
            ensure!(is_seen && is_healthy == counts.iter().all(|it| **it == 1), "the Pods of {name} are on their way");
            let subjects = ["platform/acme".to_owned(), format!("service/{name}"), format!("cluster/{}", cluster.name)];
            facts.push(Fact {
                cluster: cluster.name.to_string(),
                first: version("first").await?,
                second: version("second").await?,
                is_healthy,
                link,
                is_suspended: subjects.iter().any(|it| self.suspended.contains(it)),
            });
        }
        Ok(facts)
    }

    fn is_ready(&self, name: &str, fact: &Fact) -> bool {
        fact.has(&self.specs[name].0) && fact.is_healthy && fact.link != Link::Down && !self.undone.contains(name)
    }

    fn check_status(&self, name: &str, facts: &[Fact], object: &Value) -> Result<()> {
        let (status, (wanted, quality)) = (&object["status"], &self.specs[name]);
        let ready = facts.iter().filter(|it| self.is_ready(name, it)).count();
        ensure!(status["clusters"] == format!("{ready}/3"), "{ready} are ready");
        ensure!((condition(object, "Ready")?["status"] == "True") == (ready == 3), "{ready} are ready");
        let mut sound = facts.iter().filter(|it| it.is_served() && it.link == Link::Sound);
        ensure!(*quality == Quality::Unpublished || sound.clone().all(|it| it.first == it.second), "it is on its way");
        let has_arrived = facts.iter().any(|it| it.has(wanted));
        let is_proved = facts.iter().any(|it| it.has(wanted) && it.is_healthy);
        let served: Vec<_> = facts.iter().filter(|it| it.is_served()).collect();
        let is_well = !served.is_empty() && served.iter().all(|it| self.is_ready(name, it));
        let is_staged = name == SERVICES[0];
        let is_true = match status["rollout"]["phase"].as_str().unwrap_or_default() {
            phase if self.undone.contains(name) => phase == "RolledBack",
            "Complete" => {
                is_proved
                    && sound.all(|it| it.has(wanted) || is_staged && facts.iter().any(|it| it.link == Link::Refusing))
            }
            "NotApplied" => !is_staged && !facts.iter().any(|it| it.has(wanted) && it.link != Link::Down),
            "Progressing" => !is_staged && has_arrived && ready < 3 && !is_well,
            "Halted" => is_staged && (*quality != Quality::Good || facts.iter().any(|it| it.first != it.second)),
            "Waiting" => is_staged && facts.iter().any(|it| !it.is_served()),
            _ => false,
        };
        ensure!(is_true, "the phase is not true of {wanted}, which is {quality:?}");
        Ok(())
    }

    fn check_cells(&self, name: &str, facts: &[Fact], status: &Value, column: &Value) -> Result<()> {
        let ((wanted, quality), phase) = (&self.specs[name], &status["rollout"]["phase"]);
        for fact in facts {
            let is_undone = self.undone.contains(name);
            let allowed: &[&str] = match () {
                () if fact.is_suspended => &["suspended"],
                () if fact.link == Link::Down || fact.first != fact.second => &["failing"],
                () if self.is_ready(name, fact) => &["ready"],
                () if is_undone && fact.is_healthy && fact.first != *wanted => &["undone"],
                () if is_undone => &[],
                () if phase == "NotApplied" || (phase == "Halted" && fact.has(wanted)) => &["failing"],
                () if *quality == Quality::Unpublished || !fact.is_healthy => &["failing", "pending"],
                () => &["pending"],
            };
            ensure!(
                allowed.iter().any(|it| column["clusters"][&fact.cluster] == *it),
                "{} is {allowed:?}",
                fact.cluster
            );
        }
        let mut cells = column["clusters"].as_object().unwrap().values();
        ensure!(phase != "Halted" || cells.any(|it| it == "failing"), "no cluster has halted it");
        let counts = &column["counts"];
        ensure!(
            status["clusters"] == format!("{}/{}", counts["ready"], counts["total"]),
            "kubectl has {}",
            status["clusters"]
        );
        Ok(())
    }

    fn check_versions(&self, facts: &[Fact], rows: &[&Value]) -> Result<()> {
        ensure!(rows.len() == facts.len(), "each member has one row");
        for (fact, row) in facts.iter().zip(rows) {
            let partly = (fact.first != fact.second).then(|| format!("{:.19}", self.digests[&fact.first]));
            let expected = json!([fact.cluster, self.digests[&fact.second], partly, fact.link != Link::Down]);
            ensure!(
                json!(["cluster", "digest", "updatingTo", "reachable"].map(|it| &row[it])) == expected,
                "{expected}"
            );
        }
        Ok(())
    }

    async fn check_counts(&self, platform: &Value) -> Result<()> {
        for (kind, counts) in [("WorkloadCluster", "clusters"), (SERVICE, "services")] {
            let all = self.bench.provisioner.list(kind, "").await;
            let ready = all.iter().filter(|it| condition(it, "Ready").is_ok_and(|it| it["status"] == "True")).count();
            ensure!(platform["counts"][counts]["ready"] == ready, "{ready} {counts} are ready: {}", platform["counts"]);
        }
        let reached = self.links.iter().filter(|it| **it != Link::Down).count();
        ensure!(platform["counts"]["reached"]["ready"] == reached, "{reached} are reached: {}", platform["counts"]);
        let says_so = platform["health"].to_string().contains("suspended");
        ensure!(says_so != self.suspended.is_empty(), "{:?} are suspended: {}", self.suspended, platform["health"]);
        Ok(())
    }
}
