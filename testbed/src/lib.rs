//! Real Kubernetes control planes on loopback, for Chandler's tests, demo and benchmark.
//!
//! ```no_run
//! # async fn example(binary: &str, manifests: &str) {
//! use testbed::{Fleet, eventually};
//!
//! let fleet = Fleet::lease().await;
//! fleet.store_kubeconfigs().await;
//! let _operator = fleet.operator(binary).start().await;
//!
//! fleet.provisioner.apply(manifests).await;
//! eventually("the namespace reaches core1", async || fleet.core1().get("Namespace", "", "payments").await).await;
//! assert!(!fleet.traffic.mints().is_empty());
//! # }
//! ```
//!
//! A [`Fleet`] is one etcd and, for each [`Cluster`], a kube-apiserver, a kube-controller-manager and a
//! [`Proxy`]. The [`Operator`] goes through the proxies, which record its [`Traffic`] and inject faults. The
//! test's own [`Client`] goes direct, so it sees the truth whatever the proxies do.
//!
//! Starting a fleet takes many seconds, so fleets are pooled and reset between tests. Helpers panic with a message
//! when they fail; those named `try_*` return the error.

mod addons;
mod browser;
mod client;
mod clouds;
mod cluster;
mod cosign;
mod crds;
mod demo;
mod eso;
mod etcd;
mod fleet;
mod git;
mod http;
mod node;
mod operator;
mod pki;
mod pods;
mod pool;
mod port;
mod process;
mod proxy;
mod registry;
mod shared_view;
mod site;
pub mod tools;
mod tunnel;
mod wait;
mod web_view;

pub use addons::{ChartRepository, ingress_nginx, kube_prometheus, path_with_helm, tar_gz, upstream_manifests};
pub use browser::Browser;
pub use client::{ApiError, Client, Manifests};
pub use clouds::{CloudFault, Clouds, no_clouds};
pub use cluster::{Auth, Cluster, Controllers, Route};
pub use cosign::{Cosign, SignatureFormat};
pub use crds::Crds;
pub use demo::{Demo, demo};
pub use eso::Eso;
pub use fleet::{Fleet, FleetOptions, NAMESPACE, chart};
pub use git::{GitRepository, GitServer, Sshd};
pub use http::crypto;
pub use node::{Image, Memory, Node, Postgres, Relay};
pub use operator::{Operator, OperatorBuilder};
pub use pods::{BAD_IMAGE, Pods, pod_status};
pub use pool::Lease;
pub use process::{Output, scratch_dir};
pub use proxy::{Proxy, Request, RequestKind, Traffic};
pub use registry::Registry;
pub use shared_view::{Guest, Login, OidcProvider, SharedView, SharedViewPlan};
pub use site::{Page, Site, Visit, hmac_sha256, sha256};
pub use tunnel::{Gateway, RelayProcess, TunnelPort, Wire};
pub use wait::{Outcome, eventually, eventually_within};
pub use web_view::WebView;
