//! Passwords for the clouds' registries.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use chandler_api::Cloud;
use chandler_core::{neighbours::registry::is_registry_of, object::Problem};
use parking_lot::Mutex;

use super::{aws, azure, gcp, invalid, recent::Recent};

/// Google's password is a token that may have only four minutes left.
const STANDS: Duration = Duration::from_secs(120);

/// A user and a password.
type Login = (String, String);

/// By host.
static LOGINS: Mutex<BTreeMap<String, Arc<Recent<Login>>>> = Mutex::new(BTreeMap::new());

/// The user and the password for this host, which must be one of the cloud's own.
pub async fn registry_login(cloud: Cloud, host: &str) -> Result<Login, Problem> {
    if !is_registry_of(cloud, host) {
        return Err(invalid(format!("auth: {cloud} is only for that cloud's own registries: use secretRef instead")));
    }
    let recent = LOGINS.lock().entry(host.to_owned()).or_default().clone();
    let ask = async {
        match cloud {
            Cloud::Aws => aws::registry_login(host).await,
            Cloud::Gcp => gcp::registry_login().await,
            Cloud::Azure => azure::registry_login(host).await,
        }
    };
    recent.get(STANDS, Box::pin(ask)).await
}
