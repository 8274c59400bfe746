//! Reads an untrusted kubeconfig.
//!
//! kube's own reader is stricter than kubectl, quotes the source in its errors, and runs the
//! commands and reads the files that a kubeconfig names. This one takes inline values from the
//! chosen context's cluster and user, and nothing else.

mod cluster;
mod error;
mod pem;
mod rest_config;
mod section;
#[cfg(test)]
mod tests;
mod user;
mod write;

use chandler_core::{document, neighbours::exec::CloudUser};
use serde_json::Value;

use section::Section;

pub use error::KubeconfigError;
pub use pem::ca_bundle;
pub use rest_config::RestConfig;
pub use write::sole_context;

/// The keys of a Secret that are tried, in order, when none is named.
pub const USUAL_KEYS: [&str; 5] = ["value", "value.yaml", "kubeconfig", "config", "admin.conf"];

/// What the operator's flags allow a kubeconfig to ask for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Policy {
    /// `--allow-insecure-kubeconfigs`: `insecure-skip-tls-verify` and `http://`.
    pub allow_insecure: bool,
}

/// Which of a Secret's `keys` holds the kubeconfig: the `wanted` one, else a usual one, else the only one.
pub fn pick_key<'a>(keys: &[&'a str], wanted: Option<&str>) -> Result<&'a str, KubeconfigError> {
    let find = |name: &str| keys.iter().copied().find(|key| *key == name);
    let present = || error::listing(keys);
    match (wanted.filter(|key| !key.is_empty()), keys) {
        (Some(key), _) => {
            find(key).ok_or_else(|| KubeconfigError::NoSuchKey { key: error::name(key), present: present() })
        }
        (None, [only]) => Ok(only),
        (None, _) => {
            USUAL_KEYS.into_iter().find_map(find).ok_or_else(|| KubeconfigError::NoUsualKey { present: present() })
        }
    }
}

/// The cluster and credentials of `context`, else of the current context, else of the only one.
pub fn read(bytes: &[u8], context: Option<&str>, policy: Policy) -> Result<RestConfig, KubeconfigError> {
    let document = parse(bytes)?;
    let entry = entries(&document, context)?;
    let (endpoint, login_in_url) = cluster::read(entry("clusters", "cluster")?, policy)?;
    let credentials = user::read(entry("users", "user")?, login_in_url, endpoint.uses_tls())?;
    Ok(RestConfig::new(endpoint, credentials))
}

/// The user of the same context, if it signs in with a cloud's plugin.
pub fn cloud_user(bytes: &[u8], context: Option<&str>) -> Option<CloudUser> {
    let document = parse(bytes).ok()?;
    let entry = entries(&document, context).ok()?;
    let server = entry("clusters", "cluster").ok()?.text("server").ok()??;
    CloudUser::of_exec(server, entry("users", "user").ok()?.raw("exec"))
}

fn parse(bytes: &[u8]) -> Result<Value, KubeconfigError> {
    if bytes.len() > document::MAX_BYTES {
        return Err(document::DocumentError::TooLarge.into());
    }
    Ok(document::parse_first(&document::text(bytes).or(Err(KubeconfigError::NotText))?)?)
}

/// Gives the chosen context's entry of a list.
fn entries<'a>(
    document: &'a Value,
    context: Option<&str>,
) -> Result<impl Fn(&'static str, &'static str) -> Result<Section<'a>, KubeconfigError> + use<'a>, KubeconfigError> {
    let root = Section::root(document)?;
    if root.text("kind")?.is_some_and(|kind| kind != "Config") {
        return Err(KubeconfigError::NotAKubeconfig);
    }
    let context = choose_context(root, context.filter(|name| !name.is_empty()))?;
    Ok(move |list: &'static str, field: &'static str| {
        let name = context.text(field)?.unwrap_or_default();
        root.entry(list, field, name)?.ok_or(KubeconfigError::DanglingContext { field, list })
    })
}

fn choose_context<'a>(root: Section<'a>, wanted: Option<&str>) -> Result<Section<'a>, KubeconfigError> {
    let named = |name| root.entry("contexts", "context", name);
    if let Some(name) = wanted {
        return named(name)?.ok_or_else(|| KubeconfigError::NoSuchContext { name: error::name(name) });
    }
    if let Some(name) = root.text("current-context")? {
        // Falling back to another context here could reach the wrong cluster.
        return named(name)?.ok_or(KubeconfigError::DanglingCurrentContext);
    }
    let contexts: Vec<&Value> = root.items("contexts")?.collect();
    match contexts[..] {
        [only] => Section::within(only, "context"),
        [] => Err(KubeconfigError::NoContext),
        _ => Err(KubeconfigError::SeveralContexts { count: contexts.len() }),
    }
}
