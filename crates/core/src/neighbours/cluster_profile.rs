//! The ClusterProfile of SIG Multicluster, which says where a cluster is and holds no credential.

use chandler_api::{Cloud, Name, is_dns_subdomain};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::exec::CloudUser;
use crate::{
    json::{ObjectExt, items},
    object::Digest,
    plan::KubeconfigLocation,
};

const EXEC_EXTENSION: &str = "client.authentication.k8s.io/exec";
pub const TOKEN_PROVIDER: &str = "secretreader";
const KUBECONFIG_PROVIDER: &str = "kubeconfig-secretreader";
const CLOUD_PROVIDERS: [(&str, Cloud); 3] = [("aws", Cloud::Aws), ("google", Cloud::Gcp), ("azure", Cloud::Azure)];

/// A way in that is no kubeconfig. This is stored in the ledger: fields may be added, never changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ProfileAccess {
    /// The Secret has a token, and this profile has the server. A fleet's CAs would not fit in the ledger, so `digest`
    /// only shows that they changed.
    Token { profile: Name, digest: Name },
    /// There is no Secret.
    Cloud { profile: Name, user: CloudUser },
}

/// The `cluster` of the provider of this name, which is that of a kubeconfig.
pub fn provider<'a>(profile: &'a Value, name: &str) -> Option<&'a Value> {
    let status = profile.status();
    let mut all = items(&status["accessProviders"]).chain(items(&status["credentialProviders"]));
    all.find(|it| it["name"] == name).map(|it| &it["cluster"])
}

/// By the first provider that Chandler knows. Without one, the kubeconfig is in the Secret `<name>-kubeconfig`. Every
/// Secret is one of the profile's own namespace.
pub fn location(profile: &Value, namespace: &Name) -> KubeconfigLocation {
    let at = |name: &str| KubeconfigLocation { namespace: namespace.clone(), name: name.into(), ..Default::default() };
    let kubeconfig = || {
        let cluster = provider(profile, KUBECONFIG_PROVIDER)?;
        let name = setting(cluster, "name").filter(|it| is_dns_subdomain(it))?;
        let (key, context) = (setting(cluster, "key").map(Name::new), setting(cluster, "context").map(str::to_owned));
        let is_beside = setting(cluster, "namespace").is_none_or(|it| it == namespace.as_str());
        is_beside.then(|| KubeconfigLocation { key, context, ..at(name) })
    };
    let token = || {
        let cluster = provider(profile, TOKEN_PROVIDER).filter(|it| !server(it).is_empty())?;
        let name = setting(cluster, "clusterName").filter(|it| is_dns_subdomain(it))?;
        let digest = Digest::of([cluster.to_string()]).to_string().into();
        let access = ProfileAccess::Token { profile: profile.name().into(), digest };
        Some(KubeconfigLocation { profile: Some(access.into()), ..at(name) })
    };
    let cloud = |(name, cloud): (&str, Cloud)| {
        let cluster = provider(profile, name)?;
        let text = |key| setting(cluster, key).map(str::to_owned);
        let user = CloudUser::new(cloud, server(cluster))?;
        let user = CloudUser { cluster: text("clusterName"), region: text("region"), role: text("roleARN"), ..user };
        let access = ProfileAccess::Cloud { profile: profile.name().into(), user };
        Some(KubeconfigLocation { profile: Some(access.into()), ..at("") })
    };
    let known = kubeconfig().or_else(token).or_else(|| CLOUD_PROVIDERS.into_iter().find_map(cloud));
    known.unwrap_or_else(|| at(&format!("{}-kubeconfig", profile.name())))
}

fn server(cluster: &Value) -> &str {
    cluster["server"].as_str().unwrap_or_default()
}

fn setting<'a>(cluster: &'a Value, key: &str) -> Option<&'a str> {
    let extension = items(&cluster["extensions"]).find(|it| it["name"] == EXEC_EXTENSION)?;
    extension["extension"][key].as_str().filter(|it| (1..=253).contains(&it.len()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn located(list: &str, providers: &[(&str, &str, Value)]) -> KubeconfigLocation {
        let provider = |(name, server, extension): &(&str, &str, Value)| {
            let extensions = json!([{ "name": EXEC_EXTENSION, "extension": extension }]);
            json!({ "name": name, "cluster": { "server": server, "extensions": extensions } })
        };
        let providers: Vec<_> = providers.iter().map(provider).collect();
        location(&json!({ "metadata": { "name": "one" }, "status": { list: providers } }), &"fleet".into())
    }

    #[test]
    fn a_profile_names_no_secret_outside_its_namespace() {
        for (provider, extension, name) in [
            (KUBECONFIG_PROVIDER, json!({ "name": "own", "key": "k" }), "own"),
            (KUBECONFIG_PROVIDER, json!({ "name": "own", "namespace": "fleet" }), "own"),
            (KUBECONFIG_PROVIDER, json!({ "name": "theirs", "namespace": "chandler-system" }), "one-kubeconfig"),
            (KUBECONFIG_PROVIDER, json!({ "name": "../../chandler-system/secrets/a" }), "one-kubeconfig"),
            (TOKEN_PROVIDER, json!({ "clusterName": "../../chandler-system/secrets/a" }), "one-kubeconfig"),
            ("open-cluster-management", json!({ "clusterName": "own" }), "one-kubeconfig"),
        ] {
            let location = located("accessProviders", &[(provider, "https://a", extension)]);
            assert_eq!((&*location.namespace, &*location.name, location.profile), ("fleet", name, None));
        }
    }

    #[test]
    fn a_provider_without_a_server_is_passed_over_and_a_new_server_is_a_new_location() {
        let token = |server| (TOKEN_PROVIDER, server, json!({ "clusterName": "own" }));
        let google = located("credentialProviders", &[token(""), ("google", "https://a", Value::Null)]);
        assert!(
            matches!(google.profile.as_deref(), Some(ProfileAccess::Cloud { user, .. }) if user.cloud == Cloud::Gcp)
        );
        let [one, other] = ["https://a", "https://b"].map(|server| located("accessProviders", &[token(server)]));
        assert!(one.name == "own" && one != other);
    }
}
