//! The shared view, behind a real OpenID provider, with the chart's arguments and accounts.

mod account;
mod people;
mod sign_ins;
mod teams;

use testbed::{Cluster, Guest, Login, OidcProvider, SharedView};

use super::*;

const ADMIN: Login = Login::new("ada@example.com", "admins");
const VIEWER: Login = Login::new("vera@example.com", "viewers");
const SESSION: &str = "chandler-session";

/// Binds a ClusterRole to a group, in a namespace or with none in all. The binding is named after the role.
pub async fn bind(provisioner: &Cluster, role: &str, group: &str, namespace: &str) {
    let (kind, metadata) = match namespace {
        "" => ("ClusterRoleBinding", json!({ "name": format!("people-{role}") })),
        _ => ("RoleBinding", json!({ "name": format!("people-{role}"), "namespace": namespace })),
    };
    let binding = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": metadata,
        "roleRef": { "kind": "ClusterRole", "name": role },
        "subjects": [{ "kind": "Group", "name": group }],
    });
    provisioner.apply(binding).await;
}

/// For [`ADMIN`] and [`VIEWER`], and with a browser.
async fn share(fleet: &Fleet) -> (SharedView, Browser) {
    bind(&fleet.provisioner, "cluster-admin", "oidc:admins", "").await;
    bind(&fleet.provisioner, "chandler-viewer", "oidc:viewers", "").await;
    tokio::join!(SharedView::start(&fleet.provisioner, BINARY), Browser::start())
}

/// Fills in the provider's form, which the browser is on its way to.
async fn log_in(browser: &Browser, Login { name, groups, seconds }: Login<'_>) {
    for (field, text) in [("login", name), ("groups", groups), ("seconds", &*seconds.to_string())] {
        if !text.is_empty() {
            browser.type_into(field, text).await;
        }
    }
    browser.click("Log in").await;
}

async fn sign_in(browser: &Browser, url: &str, login: Login<'_>) {
    browser.open(url).await;
    log_in(browser, login).await;
    browser.shows("header", &[&format!("oidc:{}", login.name)]).await;
}

/// The form of an action, as the view shows it to someone who may take it.
pub async fn form(guest: &Guest, action: &str, on: &str) -> String {
    let page = guest.get(&guest.next(&format!("/confirm?action={action}&on={on}")).await).await.into_body();
    let shown = page.split_once("name=\"shown\" value=\"").unwrap_or_else(|| panic!("there is no form in {page}")).1;
    format!("action={action}&on={on}&shown={}", shown.split('"').next().unwrap())
}

async fn is_suspended(fleet: &Fleet, kind: &str, name: &str) -> bool {
    present(&fleet.provisioner, kind, "", name).await["spec"]["suspend"] == true
}
