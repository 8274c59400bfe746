//! Passwords for the clouds' registries.

use chandler_api::Cloud;
use chandler_core::{neighbours::registry::is_registry_of, object::Problem};

use super::{aws, azure, gcp, invalid};

/// The user and the password for this host, which must be one of the cloud's own.
pub async fn registry_login(cloud: Cloud, host: &str) -> Result<(String, String), Problem> {
    if !is_registry_of(cloud, host) {
        return Err(invalid(format!("auth: {cloud} is only for that cloud's own registries: use secretRef instead")));
    }
    match cloud {
        Cloud::Aws => Box::pin(aws::registry_login(host)).await,
        Cloud::Gcp => Box::pin(gcp::registry_login()).await,
        Cloud::Azure => Box::pin(azure::registry_login(host)).await,
    }
}
