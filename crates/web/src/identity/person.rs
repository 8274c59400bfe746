//! From the claims of a verified ID token to a user and groups of the provisioner. Pure.

use anyhow::{Context, ensure};
use chandler_core::json::items;
use serde_json::Value;

/// Kubernetes keeps these names for itself, and `system:masters` needs no binding.
const RESERVED: &str = "system:";
const MAX_NAME_BYTES: usize = 256;

#[derive(Clone)]
pub struct ClaimMapping {
    pub username_claim: String,
    pub username_prefix: String,
    pub groups_claim: String,
    pub groups_prefix: String,
}

/// As RBAC names them. Not even `system:authenticated` is among the groups, since the provider may let anyone in.
#[derive(Clone, Debug, PartialEq)]
pub struct Person {
    pub name: String,
    pub groups: Vec<String>,
}

impl ClaimMapping {
    pub fn person(&self, claims: &Value) -> anyhow::Result<Person> {
        let claim = &self.username_claim;
        let given = claims[claim].as_str().filter(|it| !it.is_empty());
        let given = given.with_context(|| {
            format!("the ID token has no claim {claim}: add its scope to ui.oidc.scopes, or set ui.oidc.usernameClaim")
        })?;
        let is_verified = claims.get("email_verified").is_none_or(|it| *it == true || *it == "true");
        ensure!(claim != "email" || is_verified, "the provider has not verified this address: verify it there");
        let name = format!("{}{given}", self.username_prefix);
        ensure!(
            is_usable(&name),
            "a user's name may not begin with {RESERVED}, hold a control character, or pass {MAX_NAME_BYTES} bytes"
        );
        let listed = &claims[&self.groups_claim];
        let groups = listed.as_str().into_iter().chain(items(listed).filter_map(Value::as_str));
        let groups = groups.map(|group| format!("{}{group}", self.groups_prefix)).filter(|group| is_usable(group));
        Ok(Person { name, groups: groups.collect() })
    }
}

fn is_usable(name: &str) -> bool {
    !name.starts_with(RESERVED) && name.len() <= MAX_NAME_BYTES && !name.contains(char::is_control)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn person(prefix: &str, claims: &Value) -> Option<Person> {
        let mapping = ClaimMapping {
            username_claim: "email".into(),
            username_prefix: prefix.into(),
            groups_claim: "groups".into(),
            groups_prefix: prefix.into(),
        };
        mapping.person(claims).ok()
    }

    #[test]
    fn no_claim_and_no_prefix_names_a_user_or_a_group_of_the_system() {
        for (prefix, rest) in [("", "system:"), ("sys", "tem:"), ("system", ":")] {
            assert_eq!(person(prefix, &json!({ "email": format!("{rest}admin") })), None);
            let found = person(prefix, &json!({ "email": "a", "groups": [format!("{rest}masters"), "b", 7] }));
            assert_eq!(found, Some(Person { name: format!("{prefix}a"), groups: vec![format!("{prefix}b")] }));
        }
        let found = person("oidc:", &json!({ "email": "a", "groups": "system:masters" }));
        assert_eq!(found.unwrap().groups, ["oidc:system:masters"]);
    }

    #[test]
    fn a_name_that_is_missing_unverified_or_unfit_for_a_log_is_refused() {
        for claims in [
            json!({}),
            json!({ "email": "" }),
            json!({ "email": ["a"] }),
            json!({ "email": "a", "email_verified": false }),
            json!({ "email": "a", "email_verified": "false" }),
            json!({ "email": "a\nb" }),
            json!({ "email": "a".repeat(300) }),
        ] {
            assert_eq!(person("oidc:", &claims), None, "{claims}");
        }
        assert!(person("oidc:", &json!({ "email": "a", "email_verified": true })).is_some());
    }
}
