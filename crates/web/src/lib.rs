//! Chandler's web view.
//!
//! ```text
//! watches -> reflector -> view state -> pages        (the provisioner's statuses alone)
//! members -> panels                                  (asked for by a page, again and again while it is seen)
//! form -> action -> one patch
//! ```
//!
//! [`Server`] does all of that with one user's kubeconfig. The shared view splits it: [`serve_shared`] has the pages
//! and no credential, and [`serve_operator_api`] has the panels and the patches.

mod action;
mod api_authority;
mod attention;
mod call;
mod grid;
mod guard;
mod identity;
mod listener;
mod listing;
mod memo;
mod operator_api;
mod pages;
mod panels;
mod reflector;
mod routes;
mod search;
mod selector;
mod shared;
mod view_state;
mod visit;
mod widgets;

use std::sync::Arc;

use anyhow::Context;
use chandler_inspect::live::ProvisionerClient;
use tokio::net::TcpListener;

use guard::AccessGuard;
use visit::{Visit, Visitor};

pub use action::ACTION_LOG;
pub use identity::{ClaimMapping, OidcOptions};
pub use operator_api::serve_operator_api;
pub use shared::{SharedOptions, serve_shared};

/// The web view of one provisioner, on one listener.
pub struct Server {
    listener: TcpListener,
    guard: Arc<AccessGuard>,
    routes: axum::Router,
}

impl Server {
    /// Begins to watch the provisioner.
    pub fn start(provisioner: Arc<ProvisionerClient>, listener: TcpListener) -> anyhow::Result<Self> {
        let guard = AccessGuard::new(listener.local_addr()?)?;
        let view_states = reflector::start(provisioner.clone(), false)?;
        let visit = Visit { view_states, journal: Arc::default(), visitor: Visitor::Local(provisioner) };
        Ok(Self {
            listener,
            guard,
            routes: axum::Router::new().fallback_service(routes::router()).layer(axum::Extension(visit)),
        })
    }

    /// The address with its token.
    pub fn url(&self) -> String {
        self.guard.url()
    }

    /// An address that works once, since a browser's command line is public.
    pub fn one_time_url(&self) -> String {
        self.guard.one_time_url()
    }

    pub async fn serve(self) -> anyhow::Result<()> {
        let app = self.routes.layer(axum::middleware::from_fn_with_state(self.guard, guard::check));
        axum::serve(self.listener, app).await.context("cannot serve")
    }
}
