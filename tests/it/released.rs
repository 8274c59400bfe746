//! A program written against release 0.1.0 still compiles, and still works. These are all of its public paths.

#![allow(deprecated, unused_imports)]

mod api {
    use chandler::api::{
        API_VERSION, Access, Approval, Cert, ClusterEntry, ClusterSecretRefresh, ClusterSecretRefreshSpec,
        ClusterStatus, ConfigMapRef, DeletionPolicy, Discovery, GROUP, Ingress, IngressProvider, Interval, IssuerRef,
        KubeconfigRef, MAX_INDEX, MAX_PROBLEMS, ManagedNamespace, ManagedNamespaceSpec, Mode, ModelSource, Name,
        NamespaceContents, Operator, OptionalService, OptionalServiceSpec, Org, Origin, PROVISIONER, Pairs, PatchEntry,
        PatchTarget, Placement, Platform, PlatformSpec, PlatformStatus, ProblemEntry, Provisioner, Reason,
        RefreshStatus, Requirement, ResourceEntry, Search, SecretEntry, SecretStore, Selector, Server,
        ServiceNamespace, ServiceStatus, Side, Summary, Tokens, VERSION, WorkloadCluster, WorkloadClusterSpec, crds,
        is_dns_label, is_dns_subdomain, reference, row_name,
    };
}

mod api_keys {
    use chandler::api::keys::{
        ADOPT, APPROVE, CLUSTER, CLUSTER_UID, CREATED, CREDENTIAL_TTL, DIGEST, EXPIRES_AT, FORCE, INDEX, ISSUED_AT,
        LEDGER, MANAGED_BY, MANAGER, PLATFORM, PRUNE, RECONCILE, RECORD, RENEW_AFTER, ROLE, SECRET_NAME, SIDE,
        TOKEN_EPOCH,
    };
}

mod apply {
    use chandler::apply::{
        Action, Board, Deletion, Done, Observation, Op, Orders, Rights, Subject, Tally, TokenTally, Work, Writer,
        explain,
    };
}

mod cli {
    use chandler::cli::main;
}

mod cli_target {
    use chandler::cli::target::{KubeArgs, Reading, block_on};
}

mod clip {
    use chandler::clip::one_line;
}

mod connect {
    use chandler::connect::{Cause, ClientError, Connection, Failure, Fence, KubeconfigError, Policy, Target};
}

mod connect_client {
    use chandler::connect::client::{ClientError, Connection, Fence, LIMITS, Limits, build, build_with};
}

mod connect_failure {
    use chandler::connect::failure::{Cause, Failure, MAX_DETAIL_BYTES};
}

mod connect_kubeconfig {
    use chandler::connect::kubeconfig::{KubeconfigError, Policy, Target, USUAL_KEYS, ca_bundle, pick_key, read};
}

mod credential {
    use chandler::credential::{
        Kubeconfig, MEMBER_ACCOUNT, MEMBER_NAMESPACE, Renewal, expiry, mint_member_token, secret_data, sole_context,
    };
}

mod document {
    use chandler::document::{DocumentError, MAX_BYTES, MAX_DEPTH, MAX_NODES, nests_deeper, parse, parse_first};
}

mod expr {
    use chandler::expr::{ExprError, Globals, Predicate, Reads, Scope, Template};
}

mod expr_limits {
    use chandler::expr::limits::{
        MAX_COST, MAX_EXPRESSION_BYTES, MAX_EXPRESSION_DEPTH, MAX_EXPRESSIONS, MAX_MESSAGE_BYTES, MAX_OUTPUT_BYTES,
        MAX_PATCH_OPERATIONS, MAX_PATTERN_BYTES, MAX_VALUE_DEPTH,
    };
}

mod expr_model {
    use chandler::expr::model::{ModelError, merge, parse};
}

mod expr_patch {
    use chandler::expr::patch::{PatchError, apply, parse};
}

mod health {
    use chandler::health::{Health, MAX_MESSAGE_BYTES, Synced, kstatus, synced};
}

mod ledger {
    use chandler::ledger::{
        Address, DATA_KEY, Discovered, Enrolment, Facts, Findings, Found, Ledger, Link, Listing, Mark, Report, Reports,
        Sighting, Waiting, advance, config_map_name, digest, gates, kind_of, locate,
    };
}

mod object {
    use chandler::object::{
        Class, Digest, Fields, Grant, Key, Kind, Lifetime, Live, Owner, Problem, Record, Seats, Share, Stamp,
        annotation, is_terminating, label, other_manager, resource_version,
    };
}

mod offline {
    use chandler::offline::{
        ClusterFacts, ConfigMaps, Diagnostic, Document, Facts, Input, Model, Parsed, PlatformFacts, Preview, Setting,
        Severity, closest, parse_spec, plan_with_holders,
    };
}

mod offline_render {
    use chandler::offline::render::{GitOps, NAMESPACES, Place, Rendered, component_of, render, yaml};
}

mod offline_render_tree {
    use chandler::offline::render::tree::{Changes, write};
}

mod operator {
    use chandler::operator::{Options, identity, run};
}

mod plan {
    use chandler::plan::{
        Account, AccountRef, Accounts, Body, Claim, Claims, Content, Endpoint, Fleet, Guards, Hold, Inputs, Kubeconfig,
        Member, Merged, Object, OwnerPlan, Plan, Planner, Role, Seat, Source, Spec, Standing, StoreServer, Target,
        Terms, Token, TokenTerms, Unit, UnitId, Version, Want, ca_bundle, mark_key, merge, secret_data, sole_context,
    };
}

mod status {
    use chandler::status::{Assessment, Pace, Status, Stored, View};
}

mod tokens {
    use chandler::tokens::{MintRequest, Minted, Minter, is_epoch_of, new_epoch, renewal_time};
}

mod watch {
    use chandler::watch::{
        Backoff, Document, Event, Page, Served, Signals, Versions, Watch, discover, metadata_suffices,
    };
}

use chandler::{api::PlatformSpec, connect::Cause, plan::Guards, watch::Document};
use serde_json::json;
use testbed::Fleet;

#[test]
fn the_released_functions_give_what_they_gave() {
    assert_eq!(chandler::api::row_name("prod", "core1"), "prod.core1");
    assert_eq!(chandler::plan::mark_key().to_string(), "ConfigMap/kube-system/chandler");
    assert_eq!(chandler::credential::MEMBER_NAMESPACE, "kube-system");
    // These need a whole plan to be called, and only pass their arguments on.
    let _ = chandler::offline::Preview::wants;
    let _ = |view: &chandler::status::View| view.rows(|_| None);
}

#[test]
fn guards_are_added_and_sealed_as_they_were() {
    let spec = json!({
        "provisioner": { "url": "https://provisioner.example.com" },
        "clusters": [{ "name": "core1", "kubeconfigSecretRef": { "namespace": "keys", "name": "core1" } }],
        "discovery": [{ "argoCD": { "namespaces": ["argocd"] } }],
    });
    let (platform, home): (PlatformSpec, _) = (serde_json::from_value(spec.clone()).unwrap(), "home".into());
    let (mut guards, mut made_out) = (Guards::new(&home), Guards::new(&home));
    guards.add(&platform, &home);
    assert!(guards.get("keys").unwrap().contains("core1") && guards.get("argocd").is_some());
    assert!(!guards.is_sealed("argocd"));
    guards.seal(&platform, &home);
    assert!(guards.is_sealed("argocd"));
    made_out.add_unreadable(&spec, &home, true);
    assert_eq!(made_out, guards);
}

#[tokio::test]
async fn the_released_requests_reach_an_api_server() {
    let fleet = Fleet::lease().await;
    let kubeconfig = std::fs::read(fleet.core1().kubeconfig_path()).unwrap();
    let target = chandler::connect::kubeconfig::read(&kubeconfig, None, Default::default()).unwrap();
    let client = chandler::connect::client::build(&target.config(), chandler::connect::Fence::open()).unwrap().client;
    let path = "/api/v1/namespaces/kube-system";
    assert_eq!(Document::get(&client, path).await.unwrap()["metadata"]["name"], "kube-system");
    let request = Ok(http::Request::get(path).body(Vec::new()).unwrap());
    assert_eq!(Document::fetch(&client, request).await.unwrap()["kind"], "Namespace");
    assert_eq!(Document::get_optional(&client, "/api/v1/namespaces/none").await.unwrap(), None);

    let mint = || chandler::credential::mint_member_token(&client, std::time::Duration::from_secs(600));
    assert_eq!(mint().await.unwrap_err().cause, Cause::NotFound);
    let metadata = json!({ "namespace": "kube-system", "name": "chandler-member" });
    fleet.core1().apply(json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata })).await;
    mint().await.unwrap();
}
