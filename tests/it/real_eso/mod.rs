//! Secrets arrive through the real External Secrets Operator, which runs on core1. `make test-eso` runs these.

mod access;
mod arrival;
mod ownership;
mod push;
mod rest;
mod restore;
mod web_view;

use std::ops::{Deref, DerefMut};

use serde_json::{Value, json};
use testbed::{Eso, Fleet, eventually};

use crate::{secrets::support::*, support::*};

/// ESO stops before the fleet is given back.
struct WithEso {
    eso: Eso,
    bench: Bench,
}

impl Deref for WithEso {
    type Target = Bench;

    fn deref(&self) -> &Bench {
        &self.bench
    }
}

impl DerefMut for WithEso {
    fn deref_mut(&mut self) -> &mut Bench {
        &mut self.bench
    }
}

impl WithEso {
    async fn start() -> Self {
        let fleet = Fleet::lease().await;
        let eso = fleet.core1().start_eso().await;
        let bench = Bench::on(fleet).await;
        bench.provisioner.apply(platform(&bench)).await;
        Self { eso, bench }
    }

    /// `shop/db` has arrived with the password `start`, and restarts the Deployment `api`.
    async fn delivered() -> Self {
        let this = Self::start().await;
        this.core1().create_namespace("shop").await;
        this.core1().apply(workload("Deployment", "api")).await;
        shop(&this, json!({ "secrets": [{ "name": "db", "restart": [{ "kind": "Deployment", "name": "api" }] }] }))
            .await;
        set_password(&this, "db", "start").await;
        synced(&this).await;
        has_password(this.core1(), "db", "start").await;
        this
    }

    /// Waits until ESO has failed on an ExternalSecret so often that it will not try again by itself for a minute.
    async fn backs_off(&self, name: &str) {
        let failures = || {
            let logs = self.eso.logs();
            logs.lines()
                .filter(|it| it.contains("Reconciler error") && it.contains(&format!("\"name\":\"{name}\"")))
                .count()
        };
        // Its pause doubles from 1 s with each failure, and any change of the object has it fail once more.
        let enough = failures() + 7;
        eventually("ESO backs off", async || {
            let patch = json!({ "metadata": { "annotations": { "example.com/again": jiff::Timestamp::now() } } });
            self.core1().try_patch("ExternalSecret", "shop", name, patch).await.is_ok() && failures() >= enough
        })
        .await;
    }
}
