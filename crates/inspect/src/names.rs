//! What a user names on the command line or in a URL.

use anyhow::{Context, bail};
use chandler_api::Name;
use chandler_core::{
    clip::{closest, one_line},
    object::Owner,
};

/// Fails unless every name is one of the known.
pub fn require_known<'a>(
    noun: &str,
    given: impl IntoIterator<Item = &'a Name>,
    known: impl IntoIterator<Item = &'a Name>,
) -> anyhow::Result<()> {
    let known: Vec<_> = known.into_iter().map(Name::as_str).collect();
    let Some(name) = given.into_iter().find(|name| !known.contains(&name.as_str())) else { return Ok(()) };
    match closest(name, known.iter().copied()) {
        Some(meant) => bail!("there is no {noun} {name}: did you mean {meant}?"),
        None if known.is_empty() => bail!("there is no {noun} {name}, nor any other"),
        None => {
            bail!("there is no {noun} {name}: choose from {}", one_line(&known.join(", "), 300))
        }
    }
}

/// What a command is about.
pub enum ResourceRef {
    Object(Owner),
    Cluster(Name),
}

/// Reads `KIND NAME` or `KIND/NAME`.
pub fn subject(kind: &str, name: Option<&str>) -> anyhow::Result<ResourceRef> {
    let parts = name.map(|name| (kind, name)).or_else(|| kind.split_once('/'));
    let (kind, name) = parts.context("give a kind and a name, such as: service vault")?;
    let name = Name::from(name.to_ascii_lowercase());
    Ok(match kind.to_ascii_lowercase().trim_end_matches(".chandler.dev") {
        "platform" | "platforms" | "plat" => ResourceRef::Object(Owner::Platform(name)),
        "namespace" | "ns" | "managednamespace" | "managednamespaces" | "mns" => {
            ResourceRef::Object(Owner::Namespace(name))
        }
        "class" | "namespaceclass" | "namespaceclasses" | "nsc" => ResourceRef::Object(Owner::Class(name)),
        "service" | "svc" | "optionalservice" | "optionalservices" | "osvc" => {
            ResourceRef::Object(Owner::Service(name))
        }
        "refresh" | "clustersecretrefresh" | "clustersecretrefreshes" | "csrf" => {
            ResourceRef::Object(Owner::Refresh(name))
        }
        "cluster" | "workloadcluster" | "workloadclusters" | "wlc" => ResourceRef::Cluster(name),
        _ => bail!("{kind:?} is not a kind: use platform, cluster, namespace, class, service or refresh"),
    })
}
