//! Reads a member's kubeconfig from its Secret.

use chandler_api::{Name, Reason};
use chandler_core::{
    json::ObjectExt,
    object::{Problem, secret_data},
    plan::KubeconfigLocation,
};
use serde_json::Value;

use super::argo_cd;
use crate::{Policy, RestConfig, kubeconfig};

/// The server and credentials that the Secret holds, and the key that they were in.
pub fn read_kubeconfig(
    location: &KubeconfigLocation,
    secret: &Value,
    policy: Policy,
) -> Result<(RestConfig, Name), Problem> {
    let invalid = |cause: String| Problem::new(Reason::KubeconfigInvalid, format!("{}: {cause}", location.secret()));
    let read = |bytes: &[u8]| kubeconfig::read(bytes, location.context.as_deref(), policy);
    if location.argo_cd {
        let converted = argo_cd::kubeconfig(secret).map_err(|cause| invalid(cause.to_owned()))?;
        let rest_config = read(converted.to_string().as_bytes()).map_err(|error| invalid(error.to_string()))?;
        return Ok((rest_config, argo_cd::CONFIG.into()));
    }
    let keys: Vec<_> = secret.entries().map(|(key, _)| key).collect();
    let key = kubeconfig::pick_key(&keys, location.key.as_deref());
    let opened = key.and_then(|key| Ok((read(&secret_data(secret, key))?, key.into())));
    opened.map_err(|error| invalid(argo_cd::mistaken(secret).map_or_else(|| error.to_string(), str::to_owned)))
}
