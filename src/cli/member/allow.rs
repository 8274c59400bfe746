//! What `chandler join --allow` adds to the account's rights. Pure.

use std::{collections::BTreeSet, fmt, str::FromStr};

use chandler_api::is_dns_subdomain;
use chandler_core::clip::closest;

/// What a team's namespace usually holds.
const TEAMS: [(&str, &str); 4] = [
    ("limitranges", ""),
    ("networkpolicies", "networking.k8s.io"),
    ("resourcequotas", ""),
    ("rolebindings", "rbac.authorization.k8s.io"),
];
const TEAM_ROLES: [&str; 2] = ["edit", "view"];

/// One value of the flag.
#[derive(Clone, Debug, PartialEq)]
pub enum Allow {
    Teams,
    Bind(String),
    /// A kind or a plural, in lower case, and its API group if that was given.
    Resource {
        name: String,
        group: Option<String>,
    },
}

/// One thing that the account may do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Privilege {
    Manage { plural: String, group: String },
    Bind(String),
}

/// A resource that the cluster serves.
pub struct ServedResource {
    pub kind: String,
    pub plural: String,
    pub group: String,
}

impl FromStr for Allow {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        if text.contains('*') {
            return Err("name each kind and role, or use --any-resource");
        }
        if let Some(role) = text.strip_prefix("bind:") {
            let is_name = !matches!(role, "" | "." | "..") && !role.contains(['/', '%']);
            return is_name.then(|| Self::Bind(role.to_owned())).ok_or("name the role, as in bind:edit");
        }
        let text = text.to_ascii_lowercase();
        Ok(match text.split_once('.') {
            _ if !is_dns_subdomain(&text) => return Err("write it like resourcequotas, deployments.apps or bind:edit"),
            Some((name, group)) => Self::Resource { name: name.to_owned(), group: Some(group.to_owned()) },
            None if text == "teams" => Self::Teams,
            None => Self::Resource { name: text, group: None },
        })
    }
}

/// As `--allow` takes it.
impl fmt::Display for Privilege {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Manage { plural, group } if group.is_empty() => f.write_str(plural),
            Self::Manage { plural, group } => write!(f, "{plural}.{group}"),
            Self::Bind(role) => write!(f, "bind:{role}"),
        }
    }
}

impl Privilege {
    fn manage(plural: &str, group: &str) -> Self {
        Self::Manage { plural: plural.to_owned(), group: group.to_owned() }
    }

    pub fn is_served(&self, served: &[ServedResource]) -> bool {
        matches!(self, Self::Bind(_)) || served.iter().any(|it| Self::manage(&it.plural, &it.group) == *self)
    }
}

pub fn resolve(asked: &[Allow], served: &[ServedResource]) -> Result<BTreeSet<Privilege>, String> {
    let mut privileges = BTreeSet::new();
    for allow in asked {
        match allow {
            Allow::Teams => {
                privileges.extend(TEAMS.map(|(plural, group)| Privilege::manage(plural, group)));
                privileges.extend(TEAM_ROLES.map(|role| Privilege::Bind(role.to_owned())));
            }
            Allow::Bind(role) => privileges.extend([Privilege::Bind(role.clone())]),
            Allow::Resource { name, group } => privileges.extend([find(name, group.as_deref(), served)?]),
        }
    }
    Ok(privileges)
}

/// As [`resolve`], where the cluster cannot be asked. Outside the core group, a resource has to be named in full.
pub fn resolve_unseen(asked: &[Allow]) -> Result<BTreeSet<Privilege>, String> {
    const CORE: &str = "configmaps endpoints events limitranges namespaces nodes persistentvolumeclaims persistentvolumes \
        pods podtemplates replicationcontrollers resourcequotas secrets serviceaccounts services";
    let mut served = Vec::new();
    for allow in asked {
        let Allow::Resource { name, group } = allow else { continue };
        if !name.ends_with('s') || (group.is_none() && !CORE.split(' ').any(|it| it == name)) {
            let given = Privilege::manage(name, group.as_deref().unwrap_or_default());
            return Err(format!(
                "--allow {given}: with --print, give the plural and its API group, as in deployments.apps"
            ));
        }
        served.push(ServedResource {
            kind: name.clone(),
            plural: name.clone(),
            group: group.clone().unwrap_or_default(),
        });
    }
    served.sort_by(|a, b| (&a.plural, &a.group).cmp(&(&b.plural, &b.group)));
    served.dedup_by(|a, b| a.plural == b.plural && a.group == b.group);
    resolve(asked, &served)
}

/// Without a group the core group comes first, as for kubectl. Where kubectl would then guess, this refuses.
fn find(name: &str, group: Option<&str>, served: &[ServedResource]) -> Result<Privilege, String> {
    let candidates: Vec<_> = served.iter().filter(|it| group.is_none_or(|group| it.group == group)).collect();
    let mut found: Vec<_> =
        candidates.iter().filter(|it| it.plural == name || it.kind.eq_ignore_ascii_case(name)).collect();
    found.sort_by_key(|it| &it.group);
    let given = Privilege::manage(name, group.unwrap_or_default());
    match found[..] {
        [first, ..] if found.len() == 1 || first.group.is_empty() => Ok(Privilege::manage(&first.plural, &first.group)),
        [_, ..] => {
            let options: Vec<_> = found.iter().map(|it| Privilege::manage(&it.plural, &it.group).to_string()).collect();
            Err(format!("--allow {given}: several API groups have it: choose from {}", options.join(", ")))
        }
        [] if !candidates.is_empty() => Err(unknown(&given, &candidates, name)),
        // Its definition may be installed later, perhaps by Chandler. The group of a definition has a dot.
        [] if group.is_some_and(|group| group.contains('.')) => Ok(given),
        [] => Err(unknown(&given, &served.iter().collect::<Vec<_>>(), name)),
    }
}

fn unknown(given: &Privilege, candidates: &[&ServedResource], name: &str) -> String {
    let plural = closest(name, candidates.iter().map(|it| it.plural.as_str()));
    let remedy = match candidates.iter().find(|it| Some(it.plural.as_str()) == plural) {
        Some(it) => format!("did you mean {}?", Privilege::manage(&it.plural, &it.group)),
        None => "`kubectl api-resources` lists what it has".to_owned(),
    };
    format!("--allow {given}: the cluster has no such resource: {remedy}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allow(text: &str) -> Result<String, String> {
        let served = [
            ("Event", "events", "events.k8s.io"),
            ("Event", "events", ""),
            ("Deployment", "deployments", "apps"),
            ("NetworkPolicy", "networkpolicies", "networking.k8s.io"),
            ("Gateway", "gateways", "networking.istio.io"),
            ("Gateway", "gateways", "gateway.networking.k8s.io"),
        ];
        let served = served.map(|(kind, plural, group)| ServedResource {
            kind: kind.into(),
            plural: plural.into(),
            group: group.into(),
        });
        let privileges = resolve(&[text.parse()?], &served)?;
        Ok(privileges.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn a_resource_is_named_as_for_kubectl() {
        for (given, expected) in [
            ("NetworkPolicy", "networkpolicies.networking.k8s.io"),
            (" deployments", "deployments.apps"),
            ("Deployment.apps", "deployments.apps"),
            ("events", "events"),
            ("gateways.networking.istio.io", "gateways.networking.istio.io"),
            ("widgets.example.com", "widgets.example.com"),
            ("bind:system:Reader", "bind:system:Reader"),
        ] {
            assert_eq!(allow(given).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn what_is_unknown_or_ambiguous_is_refused_with_a_remedy() {
        for (given, remedy) in [
            ("gateways", "gateways.gateway.networking.k8s.io, gateways.networking.istio.io"),
            ("deploymnts", "did you mean deployments.apps?"),
            ("deployments.app", "did you mean deployments.apps?"),
            ("netwrkpolicies.networking.k8s.io", "did you mean networkpolicies.networking.k8s.io?"),
            ("zebras", "kubectl api-resources"),
            ("*", "--any-resource"),
            ("bind:*", "--any-resource"),
            ("bind:", "bind:edit"),
            ("pods/exec", "write it like"),
            ("", "write it like"),
        ] {
            assert!(allow(given).is_err_and(|error| error.contains(remedy)), "{given}: {:?}", allow(given));
        }
    }
}
